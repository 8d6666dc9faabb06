//! The manual says only what is true.

use std::path::PathBuf;

use cc_bro_core::Support;
use cc_bro_core::transport::{Factory, Level, Transport};
use cc_bro_tests::tools;

use crate::managers::{blocks, documented_world};

fn files(dir: &str, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(tools::workspace().join(dir))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .filter(|path| path.extension().is_some_and(|it| it == extension))
        .collect()
}

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    files("docs", "md")
        .into_iter()
        .chain(files(".", "md"))
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
}

#[test]
fn every_shell_block_runs() {
    let mut ran = 0;
    for (_, page) in pages().filter(|(_, page)| page.contains("```sh\n")) {
        let world = documented_world();
        if page.contains("config set setup") {
            crate::landing::npm_project(&world);
        }
        world.ok("init --allow codex,pi:anthropic --default-worker codex");
        world.script(
            "my-agent",
            &format!("exec {} \"$@\"", tools::program("toy").display()),
        );
        world
            .model
            .when("constant time", r#"[[say {"safe": true}]]"#);
        for (info, code) in blocks(&page) {
            match info.split_once(' ') {
                Some(("json", file)) => {
                    world.write(file.replace('~', "../home"), code);
                }
                None if info == "sh" => ran += world.sh(&format!("set -e\n{code}")).len().min(1),
                _ => {}
            }
        }
    }
    assert!(ran > 10);
}

#[test]
fn every_rust_block_is_part_of_an_example() {
    let squeezed = |code: &str| code.split_whitespace().collect::<String>();
    let sources = files("examples/examples", "rs")
        .into_iter()
        .chain(files("examples/src", "rs"));
    let examples: String = sources
        .map(|path| squeezed(&std::fs::read_to_string(path).unwrap()))
        .collect();
    for (path, page) in pages() {
        assert!(
            blocks(&page).all(|(info, code)| info != "rust" || examples.contains(&squeezed(code))),
            "{path:?}"
        );
    }
}

#[test]
fn every_link_leads_somewhere() {
    let link = regex::Regex::new(r"\]\(([^)#]*)#?([^)]*)\)").unwrap();
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            let (whole, [file, anchor]) = found.extract();
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            assert!(target.exists(), "{path:?}: {whole}");
            if !anchor.is_empty() {
                let target = std::fs::read_to_string(target).unwrap();
                assert!(anchors(&target).any(|it| it == anchor), "{path:?}: {whole}");
            }
        }
    }
}

/// The anchors of a page's headings, as GitHub makes them.
fn anchors(page: &str) -> impl Iterator<Item = String> {
    page.lines()
        .filter(|line| line.starts_with('#'))
        .map(|line| {
            let mut title = line.trim_start_matches(['#', ' ']).to_lowercase();
            title.retain(|letter| letter.is_alphanumeric() || " -_".contains(letter));
            title.replace(' ', "-")
        })
}

#[test]
fn the_command_reference_is_the_parsers_and_has_an_example_for_each() {
    let path = tools::workspace().join("docs/commands.md");
    let reference = cc_bro_cli::command_reference();
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write(&path, &reference).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == reference,
        "run `INSTA_UPDATE=always cargo test docs`"
    );
    assert!(blocks(&reference).all(|(_, help)| help.contains("Example:")));
}

#[test]
fn the_table_of_workers_is_what_the_transports_declare() {
    let preset = |factory: &dyn Factory, name: &str| {
        factory
            .build(
                &format!("{}:{name}", factory.prefix()),
                &factory.presets()[name],
            )
            .unwrap()
            .describe()
    };
    let workers = [
        cc_bro_transport_claude::Claude::default().describe(),
        cc_bro_transport_codex::Codex::default().describe(),
        cc_bro_transport_pi::Pi::default().describe(),
        cc_bro_transport_agy::Agy::default().describe(),
        cc_bro_transport_cursor::Cursor::default().describe(),
        preset(&cc_bro_transport_acp::AcpAgents, "gemini"),
        preset(&cc_bro_transport_acp::AcpAgents, "opencode"),
        preset(&cc_bro_transport_template::Templates, "codex"),
    ];
    for it in workers {
        let features = [
            it.level == Level::Native,
            it.steering,
            it.access.contains(&cc_bro_core::Access::ReadOnly),
            it.is_confined(&Default::default()),
        ];
        let cells = features.map(Support::from).into_iter().chain([
            it.inputs.image,
            it.inputs.audio,
            it.inputs.pdf,
        ]);
        let cells: String = cells
            .map(|cell| format!("{cell:?} | ").to_lowercase())
            .collect();
        let row = format!(
            "| `{}` | {cells}{}",
            it.id,
            it.tested_version.unwrap_or_default()
        );
        assert!(
            include_str!("../../docs/workers.md").contains(&row),
            "docs/workers.md lacks: {row}"
        );
    }
}
