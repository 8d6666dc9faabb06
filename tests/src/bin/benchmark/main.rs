//! `cargo benchmark [SECTION...]`: every figure in `docs/performance.md`.
//!
//! It reads memory from `/proc`, so it needs Linux.

mod features;
mod measure;
mod rivals;
mod scale;
mod worktrees;

const SECTIONS: &[(&str, fn())] = &[
    ("codex", rivals::codex),
    ("first", rivals::first_turn),
    ("library", rivals::library),
    ("pi", rivals::pi),
    ("claude", rivals::claude),
    ("acp", rivals::acp),
    ("memory", rivals::memory),
    ("store", scale::store),
    ("crowd", scale::crowd),
    ("large", scale::large_turns),
    ("git", scale::git),
    ("receipt", worktrees::receipt),
    ("setup", worktrees::setup),
    ("landing", worktrees::landing),
    ("verbs", worktrees::verbs),
    ("roster", features::roster),
    ("attachments", features::attachments),
    ("template", features::template),
    ("confinement", features::confinement),
    ("mcp", features::mcp),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let names: Vec<&str> = SECTIONS.iter().map(|(name, _)| *name).collect();
    for name in &wanted {
        assert!(names.contains(&name.as_str()), "the sections are {names:?}");
    }
    for (name, section) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n## {name}");
            section();
        }
    }
}
