//! `cc-bro setup`

use std::path::{Path, PathBuf};

use cc_bro_core::{Env, ErrorKind, Result, ResultExt, text_file};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::app::{App, Command};
use crate::mcp::Tool;
use crate::output::Exit;

const SKILL: &str = include_str!("../../assets/SKILL.md");
const CHECKSUM_PREFIX: &str = "\n<!-- cc-bro setup ";

/// Install or update the skill that teaches Claude Code to use cc-bro
#[derive(clap::Args)]
#[command(after_help = example!("setup", "setup --print >> AGENTS.md"))]
pub struct Setup {
    /// Print the skill, for another agent
    #[arg(long, conflicts_with = "force")]
    print: bool,
    /// Replace a skill that was edited, keeping a copy
    #[arg(long)]
    force: bool,
}

/// What is where the skill belongs.
#[derive(Clone, Copy, PartialEq)]
enum Found {
    Nothing,
    Current,
    Outdated,
    Edited,
}

impl Command for Setup {
    const TOOL: Option<Tool> = None;

    fn run(self, app: &App) -> Result<Exit> {
        if self.print {
            return app.output.show(json!({"skill": SKILL}), SKILL);
        }
        let path = claude_config_dir()?.join("skills/cc-bro/SKILL.md");
        let shown = path.display().to_string();
        let found = inspect(&path);
        if found == Found::Edited && !self.force {
            return Err(ErrorKind::Invalid
                .because(format!("{shown} has been edited, so it was left as it is"))
                .with_hint(
                    "`cc-bro setup --force` replaces it and keeps a copy. `cc-bro setup --print` \
                     shows the current skill.",
                ));
        }
        let backup = install(&path, found)
            .or_fail(ErrorKind::Invalid, format!("cannot write {shown}"))
            .with_hint("Make it writable.")?;
        let backup = backup.map(|backup| backup.display().to_string());
        let outcome = match found {
            Found::Nothing => "installed",
            Found::Current => "unchanged",
            Found::Outdated => "updated",
            Found::Edited => "replaced",
        };
        let mut text = format!("Skill {outcome}: {shown}");
        if let Some(backup) = &backup {
            text += &format!("\nYour version is in {backup}.");
        }
        let json = json!({"path": shown, "outcome": outcome, "backup": backup});
        app.output.show(json, &text)
    }
}

fn claude_config_dir() -> Result<PathBuf> {
    if let Some(dir) = Env::current().get("CLAUDE_CONFIG_DIR") {
        return Ok(dir.into());
    }
    match std::env::home_dir() {
        Some(home) => Ok(home.join(".claude")),
        None => Err(ErrorKind::Invalid
            .because("there is no home directory")
            .with_hint("Set CLAUDE_CONFIG_DIR.")),
    }
}

/// A skill with a last line that later shows whether anyone has edited it.
fn with_checksum(skill: &str) -> String {
    let digest = Sha256::digest(skill);
    let hex = digest.iter().take(8).map(|byte| format!("{byte:02x}"));
    format!("{skill}{CHECKSUM_PREFIX}{} -->\n", hex.collect::<String>())
}

fn inspect(path: &Path) -> Found {
    if !path.exists() {
        return Found::Nothing;
    }
    // An editor's line endings are no edit.
    let text = text_file::read(path)
        .unwrap_or_default()
        .replace("\r\n", "\n");
    match text.rsplit_once(CHECKSUM_PREFIX) {
        Some((skill, _)) if with_checksum(skill) != text => Found::Edited,
        Some((SKILL, _)) => Found::Current,
        Some(_) => Found::Outdated,
        None => Found::Edited,
    }
}

/// Returns where an edited skill was copied to.
fn install(path: &Path, found: Found) -> std::io::Result<Option<PathBuf>> {
    if found == Found::Current {
        return Ok(None);
    }
    if let Some(dir) = path.parent() {
        std::fs::create_dir_all(dir)?;
    }
    let mut backup = None;
    if found == Found::Edited {
        let mut names = (1..).map(|number| path.with_extension(format!("md.edited-{number}")));
        backup = names.find(|name| !name.exists());
    }
    if let Some(backup) = &backup {
        std::fs::copy(path, backup)?;
    }
    std::fs::write(path, with_checksum(SKILL))?;
    Ok(backup)
}
