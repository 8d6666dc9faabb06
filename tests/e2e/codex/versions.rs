//! Which installations of Codex are used, and how.

use cc_bro_core::transport::Transport;
use cc_bro_tests::{World, tools};
use cc_bro_transport_codex::Codex;

use super::{CONFIG, access, replace_app_server};

#[test]
fn the_oldest_supported_version_resumes_and_is_confined() {
    let world = World::with(&[]);
    let oldest = tools::program("oldest-codex");
    world.script("codex", &format!("exec {oldest:?} \"$@\""));
    world.ok("init --allow codex");
    world.ok("say old CODE-old");
    world.ok("shutdown");
    assert_eq!(world.reply("say old [[recall]]"), "CODE-old");
    access::assert_allow_rules_are_confined(&world);
    access::assert_the_profile_is_kept(&world);
    assert!(!world.read(CONFIG).contains("trust_level"));
}

#[test]
fn an_older_version_is_refused() {
    let world = World::with(&["codex"]);
    let disguise = "$real app-server | sed -u 's|cc-bro/[0-9.]*|cc-bro/0.150.0|'";
    replace_app_server(&world, disguise);
    world.ok("init --allow codex");
    world.refused("say t hi", &["0.150.0 is too old", "0.153.0"]);
    let doctor = world.run("doctor");
    assert!(doctor.stdout.contains("too old"), "{doctor:?}");
}

#[tokio::test]
async fn every_page_of_models_is_read() {
    let world = World::with(&["codex"]);
    let host = world.spec().host;
    let whole = Codex::default().probe(&host).await.unwrap();
    let paged = r#"sed -u 's/"includeHidden"/"limit":2,&/' | $real app-server"#;
    replace_app_server(&world, paged);
    let pages = Codex::default().probe(&host).await.unwrap();
    host.end_processes().await;
    assert!(whole.models.len() > 2);
    assert_eq!(pages.models, whole.models);
}

#[test]
fn a_server_that_fails_is_not_replaced_by_exec() {
    let world = World::with(&["codex"]);
    replace_app_server(&world, "echo 'cannot open the state database' >&2; exit 1");
    world.ok("init --allow codex");
    world.fails("say t hi", &["worker_failed", "state database"]);
    assert_eq!(world.model.requests().len(), 0);
}
