//! `cargo benchmark [SECTION...]`: every figure in `docs/performance.md`. It reads memory from `/proc`, so it needs Linux.

mod features;
mod measure;
mod rivals;
mod scale;

const SECTIONS: [(&str, fn()); 16] = [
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
    ("roster", features::roster),
    ("attachments", features::attachments),
    ("template", features::template),
    ("confinement", features::confinement),
    ("mcp", features::mcp),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let names = SECTIONS.map(|(name, _)| name);
    assert!(
        wanted.iter().all(|name| names.contains(&name.as_str())),
        "the sections are {names:?}"
    );
    for (name, section) in SECTIONS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name))
    {
        println!("\n## {name}");
        section();
    }
}
