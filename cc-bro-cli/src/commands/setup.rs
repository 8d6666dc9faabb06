//! Installing the skill that teaches a manager agent to use cc-bro.

use std::path::PathBuf;

use cc_bro_core::{Env, ErrorKind, Result, ResultExt, text_file};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::output::{Exit, Output};

const SKILL: &str = include_str!("../../assets/SKILL.md");
const SEAL: &str = "\n<!-- cc-bro setup ";

/// The skill with a last line that later shows whether anyone has edited it.
fn sealed(skill: &str) -> String {
    let digest: String = Sha256::digest(skill)
        .iter()
        .take(8)
        .map(|byte| format!("{byte:02x}"))
        .collect();
    format!("{skill}{SEAL}{digest} -->\n")
}

pub(super) fn setup(print: bool, force: bool, output: Output) -> Result<Exit> {
    if print {
        return output.local(json!({"skill": SKILL}), SKILL.to_owned());
    }
    let usual = || std::env::home_dir().map(|home| home.join(".claude"));
    let config = Env::current()
        .get("CLAUDE_CONFIG_DIR")
        .map(PathBuf::from)
        .or_else(usual);
    let nowhere = || {
        ErrorKind::Invalid
            .because("there is no home directory")
            .with_hint("Set CLAUDE_CONFIG_DIR.")
    };
    let dir = config.ok_or_else(nowhere)?.join("skills/cc-bro");
    let (path, wanted) = (dir.join("SKILL.md"), sealed(SKILL));
    // An editor's line endings are no edit.
    let found = path.exists().then(|| {
        text_file::read(&path)
            .unwrap_or_default()
            .replace("\r\n", "\n")
    });
    let is_ours = |found: &str| {
        found
            .rsplit_once(SEAL)
            .is_some_and(|(skill, _)| sealed(skill) == found)
    };
    let (outcome, backup) = match found {
        None => ("installed", None),
        Some(found) if found == wanted => ("unchanged", None),
        Some(found) if is_ours(&found) => ("updated", None),
        Some(_) if force => (
            "replaced",
            (1..)
                .map(|number| dir.join(format!("SKILL.md.edited-{number}")))
                .find(|free| !free.exists()),
        ),
        Some(_) => {
            return Err(ErrorKind::Invalid
                .because(format!("{} has been edited, so it was left as it is", path.display()))
                .with_hint("`cc-bro setup --force` replaces it and keeps a copy. `cc-bro setup --print` shows the current skill."));
        }
    };
    let write = || {
        std::fs::create_dir_all(&dir)?;
        backup
            .iter()
            .try_for_each(|backup| std::fs::copy(&path, backup).map(drop))?;
        if outcome == "unchanged" {
            Ok(())
        } else {
            std::fs::write(&path, wanted)
        }
    };
    write()
        .or_fail(
            ErrorKind::Invalid,
            format!("cannot write {}", path.display()),
        )
        .with_hint("Make it writable.")?;
    let kept = backup
        .as_ref()
        .map(|backup| format!("\nYour version is in {}.", backup.display()))
        .unwrap_or_default();
    let backup = backup.as_ref().map(|backup| backup.to_string_lossy());
    let json = json!({"path": path.to_string_lossy(), "outcome": outcome, "backup": backup});
    output.local(json, format!("Skill {outcome}: {}{kept}", path.display()))
}
