//! End-to-end tests, in one executable. Each runs in a [`cc_bro_tests::World`], which checks that
//! no process survives it.

mod access;
mod acp;
mod agy;
mod attachments;
mod board;
mod changes;
mod claude;
mod codex;
mod conformance;
mod cursor;
mod docs;
mod examples;
mod faults;
mod home;
mod landing;
mod library;
mod machine;
mod managers;
mod open;
mod pi;
mod questions;
mod roster;
mod runner;
mod screens;
mod spending;
mod templates;
mod tickets;
mod upgrades;
mod walkthrough;
mod worktrees;

#[test]
fn every_file_is_a_module() {
    let files = std::fs::read_dir(cc_bro_tests::tools::workspace().join("tests/e2e"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    for file in files
        .filter(|file| file.extension().is_some_and(|it| it == "rs") && !file.ends_with("main.rs"))
    {
        let module = format!("mod {};", file.file_stem().unwrap().display());
        assert!(
            include_str!("main.rs").contains(&module),
            "main.rs lacks `{module}`"
        );
    }
}
