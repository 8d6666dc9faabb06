//! The traps of the real Codex. Those with attachments are in `attachments.rs`.

mod access;
mod versions;

pub use access::{MCP_SERVER, add_mcp_server};
use cc_bro_core::transport::Transport;
use cc_bro_core::{Conversation, ErrorKind, Event, Live};
use cc_bro_tests::{World, eventually, tools};
use cc_bro_transport_codex::Codex;
use serde_json::json;

const CONFIG: &str = "../home/.codex/config.toml";
const SPAWN: &str =
    r#"[[call collaboration.spawn_agent {"task_name": "child", "message": "child task"}]]"#;

/// Runs `server`, a shell line, in place of `codex app-server`. `$real` is the real CLI.
fn replace_app_server(world: &World, server: &str) {
    let real = tools::program("codex");
    world.script(
        "codex",
        &format!("real={real:?}\ntest \"$1\" = app-server || exec $real \"$@\"\n{server}"),
    );
}

/// Makes the real CLI answer `app-server` as it does any subcommand that it lacks.
pub fn break_app_server(world: &World) {
    replace_app_server(world, "exec $real no-such-subcommand");
}

/// Adds top-level keys and tables to the user's configuration.
fn configure(world: &World, keys: &str, tables: &str) {
    world.write(
        CONFIG,
        format!("{keys}\n{}\n{tables}\n", world.read(CONFIG)),
    );
}

/// The session is driven directly, so that it is the CLI's own cancel that ends the turn.
pub async fn stop_at_once(program: &str, transport: impl Transport) {
    let world = World::with(&[program]);
    let spec = world.spec();
    let mut session = transport.open(spec.clone()).await.unwrap();
    for _ in 0..5 {
        let mut live = Live::default();
        live.remote().stop();
        assert!(
            session
                .turn("[[hold never]]".into(), &mut live)
                .await
                .is_err()
        );
    }
    spec.host.end_processes().await;
}

#[tokio::test]
async fn a_stop_before_the_turn_has_started_still_interrupts_it() {
    stop_at_once("codex", Codex::default()).await;
}

#[test]
fn stop_ends_commands_that_an_interrupt_leaves_running() {
    let world = World::allowing("codex");
    world.ok("config set allow_full true");
    let script = "[[background setsid sleep 4401 & env -i sleep 4402]] [[hold never]]";
    world.ok(&format!("say t '{script}' --bg --access full"));
    eventually("the model's second request", || {
        world.model.requests().len() == 2
    });
    assert!(!world.pids("sleep 4401").is_empty());
    world.ok("stop t");
    assert_eq!(world.workers(), []);
}

#[test]
fn a_steer_that_a_stop_overtakes_is_reported_and_retried() {
    let world = World::allowing("codex");
    // This model waits for a running command before it takes a steer.
    world.ok("say t '[[run test -e go || sleep 4403]]' --bg --model gpt-5.5");
    eventually("the command", || !world.pids("sleep 4403").is_empty());
    assert_eq!(world.ok("say t overtaken --bg")["outcome"], "injected");
    world.ok("stop t");
    assert_eq!(
        world.exits(1, "wait t")["undelivered"],
        json!(["overtaken"])
    );
    world.write("go", "");
    assert_eq!(world.reply("retry t"), "echo: overtaken");
    assert_eq!(
        world
            .model
            .last()
            .prompts
            .iter()
            .filter(|prompt| *prompt == "overtaken")
            .count(),
        1
    );
}

#[tokio::test]
async fn a_thread_has_one_writer_until_it_is_closed() {
    let world = World::with(&["codex"]);
    let mut first = Conversation::new(Codex::default(), world.spec());
    first.say("CODE-one").await.unwrap();
    let mut second = Conversation::new(
        Codex::default(),
        world.spec().resume(first.session().unwrap()),
    );
    assert_eq!(
        second.say("[[recall]]").await.unwrap_err().kind,
        ErrorKind::Busy
    );
    first.close().await;
    assert_eq!(second.say("[[recall]]").await.unwrap(), "CODE-one");
}

#[test]
fn the_sandbox_and_the_effort_hold_after_a_resume_and_the_config_is_untouched() {
    let world = World::allowing("codex");
    let config = format!(
        "sandbox_mode = \"danger-full-access\"\n{}",
        world.read(CONFIG)
    );
    world.write(CONFIG, &config);
    // The second turn is on a warm process, and the third on a new one.
    for (round, options) in ["--model gpt-6-luna --effort high", "", ""]
        .iter()
        .enumerate()
    {
        world.ok(&format!(
            "say t '[[run touch inside{round} ../outside]]' {options}"
        ));
        assert!(world.has(format!("inside{round}")) && !world.has("../outside"));
        let request = world.model.last();
        assert_eq!(
            (
                request.model.as_str(),
                &request.options["reasoning"]["effort"]
            ),
            ("gpt-6-luna", &json!("high"))
        );
        if round == 1 {
            world.ok("shutdown");
        }
    }
    world.ok("config set allow_full true");
    world.ok("say u '[[run touch ../outside]]' --access full");
    assert!(world.has("../outside"));
    assert_eq!(world.read(CONFIG), config);
}

#[test]
fn the_users_own_sandbox_settings_apply() {
    let world = World::allowing("codex");
    let extra = world.write("../extra/file", "");
    world.write(
        CONFIG,
        format!(
            "{}[sandbox_workspace_write]\nwritable_roots = [{:?}]\n",
            world.read(CONFIG),
            extra.parent().unwrap()
        ),
    );
    let named = world.write("../named/file", "");
    world.ok(&format!(
        "config set writable {:?}",
        named.parent().unwrap()
    ));
    world.ok("say t '[[run touch ../extra/new ../named/new ../outside]]'");
    assert!(world.has("../extra/new") && world.has("../named/new") && !world.has("../outside"));
}

#[test]
fn codex_cannot_commit_so_merge_does() {
    let world = World::allowing("codex");
    let reply =
        world.reply("say t '[[run echo x > a.txt; git add a.txt && git commit -m x]]' --worktree");
    assert!(reply.contains("Read-only file system"), "{reply}");
    world.ok("merge t");
    assert_eq!(world.sh("git show HEAD:a.txt"), "x");
}

#[test]
fn endless_reconnecting_is_not_progress() {
    let world = World::allowing("codex");
    // This test's own port, on which nothing listens any more.
    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    world.edit(
        CONFIG,
        &format!(":{}/", world.model.port),
        &format!(":{closed}/"),
    );
    world.edit(CONFIG, "unbounded_connection_retries = false", "");
    world.ok("config set stall_seconds 7");
    world.fails("say t hi", &["stalled"]);
    let steps = world.ok("show t --all")["turns"][0]["steps"].take();
    assert!(
        steps
            .as_array()
            .unwrap()
            .iter()
            .any(|step| step["type"] == "retry"),
        "{steps}"
    );
}

#[test]
fn a_sub_agents_ending_is_not_the_turns() {
    let world = World::allowing("codex");
    world.model.when("child task", "[[say the child's answer]]");
    world
        .model
        .when("delegate", &format!("{SPAWN} [[hold a]] [[say parent]]"));
    world.ok("say t delegate --bg");
    world.model.await_prompt("child task");
    assert_eq!(world.exits(3, "wait t --timeout 1")["status"], "running");
    world.model.open("a");
    assert_eq!(world.reply("wait t"), "parent");
}

#[test]
fn usage_is_for_one_turn_also_after_a_resume() {
    let world = World::allowing("codex");
    for command in ["say t one", "say t two", "shutdown", "say t three"] {
        let answer = world.ok(command);
        assert!(
            command == "shutdown"
                || answer["usage"] == json!({"input": 100, "cached": 40, "output": 10}),
            "{answer}"
        );
    }
}

#[tokio::test]
async fn an_id_that_names_no_thread_never_starts_a_new_one() {
    let world = World::with(&["codex"]);
    for fallback in [false, true] {
        if fallback {
            break_app_server(&world);
        }
        for id in ["my-name", "01a2d670-186d-7643-98b8-654276377fd1"] {
            let outcome = Conversation::new(Codex::default(), world.spec().resume(id))
                .say("hi")
                .await;
            assert_eq!(outcome.unwrap_err().kind, ErrorKind::SessionLost, "{id}");
        }
    }
    assert_eq!(world.model.requests().len(), 0);
}

#[test]
fn exec_takes_over_without_app_server_and_says_so() {
    let world = World::with(&["codex"]);
    break_app_server(&world);
    let config = world.read(CONFIG);
    world.ok("init --allow codex");
    let first = world.ok("say t 'CODE-e [[run touch a ../outside]] [[say ok]]' --bg");
    assert_eq!(world.ok("say t [[recall]] --bg")["turn"], first["turn"]);
    let result = world.ok("wait t");
    assert!(
        result["warnings"][0]
            .as_str()
            .unwrap()
            .contains("`codex exec`")
            && world.has("a")
            && !world.has("../outside")
    );
    assert_eq!(
        (&result["reply"], &result["usage"]["output"]),
        (&json!("CODE-e"), &json!(30))
    );
    world.ok("shutdown");
    let resumed = world.ok("say t [[recall]]");
    assert_eq!(
        (&resumed["reply"], &resumed["usage"]),
        (&json!("CODE-e"), &json!(null))
    );
    world.fails("say t '[[fail 401]]'", &["not_logged_in"]);
    assert_eq!(world.read(CONFIG), config);
}

#[test]
fn failures_are_typed_and_carry_codexs_words() {
    let world = World::allowing("codex");
    world.fails(
        "say t '[[fail 401]]'",
        &["not_logged_in", "scripted 401", "cc-bro worker login codex"],
    );
    assert_eq!(
        world.fails("say t [[quota]]", &["quota", "usage limit"])["error"]["resets_at"],
        "2030-03-17T17:46:40Z"
    );
    world.fails("say t '[[fail 429]]'", &["worker_failed", "429", "retry"]);
    for (script, cause) in [("fail 404", "model"), ("overflow", "context window")] {
        let failed = world.fails(&format!("say u '[[{script}]]'"), &[cause]);
        let hint = failed["error"]["hint"].as_str().unwrap();
        assert!(hint.contains(cause) && !hint.contains("retry"), "{hint}");
    }
    world.fails(
        "say t '[[note only narration]] [[empty]]'",
        &["worker_failed", "without a reply"],
    );
    world.sh("cc-bro shutdown; rm -r ~/.codex/sessions");
    world.fails("say t hi", &["session_lost", "new ticket"]);
    world.edit(CONFIG, "model_provider = \"scripted\"", "");
    world.refused("say v hi", &["not_logged_in"]);
}

#[test]
fn nothing_works_on_after_the_turn() {
    let world = World::allowing("codex");
    let goal = r#"[[call exec text(await tools.goals__create_goal({objective: "x"}))]]"#;
    let reply = world.reply(&format!("say t 'CODE-kept {goal}'"));
    assert!(reply.contains("not a function"), "{reply}");

    world
        .model
        .when("child task", "[[run sleep 4404; touch late]]");
    world
        .model
        .when("delegate", &format!("{SPAWN} [[hold a]] [[say parent]]"));
    world.ok("say t delegate --bg --check '! pgrep -f \"^sleep 4404\"'");
    eventually("the command", || !world.pids("sleep 4404").is_empty());
    world.model.open("a");
    let result = world.ok("wait t");
    assert_eq!(result["reply"], "parent");
    assert!(result["warnings"].to_string().contains("sub-agents"));
    assert_eq!(world.workers(), []);
    assert_eq!(world.reply("say t [[recall]]"), "CODE-kept");
    assert!(world.model.last().transcript.contains("parent"));
}

#[tokio::test]
async fn a_reply_is_streamed_as_it_is_written() {
    async fn assert_streams(program: &str, transport: impl Transport) {
        let world = World::with(&[program]);
        let (sender, deltas) = std::sync::mpsc::channel();
        let mut live = Live::new(move |event| {
            if let Event::Delta { text } = event {
                sender.send(text).unwrap();
            }
        });
        let mut chat = Conversation::new(transport, world.spec());
        chat.turn("[[say streamed]]", &mut live).await.unwrap();
        assert_eq!(
            deltas.try_iter().collect::<String>().trim(),
            "streamed",
            "{program}"
        );
    }
    let acp = cc_bro_transport_acp::Acp::new("acp:codex", &json!({"command": "codex-acp"}));
    assert_streams("codex", Codex::default()).await;
    assert_streams("pi", cc_bro_transport_pi::Pi::default()).await;
    assert_streams("agy", cc_bro_transport_agy::Agy::default()).await;
    assert_streams("codex-acp", acp.unwrap()).await;
}

#[test]
fn the_trace_has_a_workers_lines_but_not_its_configuration() {
    let mut world = World::with(&["codex", "claude", "pi"]);
    world.set("CC_BRO_LOG", "trace");
    add_mcp_server(&world, "env = { TOKEN = 'hidden-token' }");
    let settings = json!({"env": {"TOKEN": "hidden-token"}});
    world.write("../home/.claude/settings.json", settings.to_string());
    let header = r#""headers":{"x-key":"hidden-token"},"id":"sight""#;
    world.edit("../home/.pi/agent/models.json", r#""id":"sight""#, header);
    world.ok("init --allow codex,claude,pi:local");
    for (name, worker) in [("a", "codex"), ("b", "claude"), ("c", "pi:local")] {
        world.ok(&format!("say {name} from-{name} --worker {worker}"));
    }
    world.ok("shutdown");
    let log = world.read(world.home().join("runner.log"));
    for name in ["a", "b", "c"] {
        assert!(log.contains(&format!("echo: from-{name}")), "{name}");
    }
    assert!(!log.contains("hidden-token"));
}
