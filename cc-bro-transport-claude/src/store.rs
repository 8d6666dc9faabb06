//! Where the CLI and its sandbox put files.

use std::path::{Path, PathBuf};

use cc_bro_core::transport::Host;

pub(crate) fn config_dir(host: &Host) -> PathBuf {
    host.config_dir("CLAUDE_CONFIG_DIR", ".claude")
}

/// Whether the CLI has saved a message, and so could resume its session.
///
/// It names a new session a moment before it saves it.
pub(crate) async fn is_saved(host: &Host, session: &str, message: &str) -> bool {
    let projects = config_dir(host).join("projects");
    let name = format!("{session}.jsonl");
    let entry = format!(r#""uuid":"{message}""#);
    let search = move || {
        let mut dirs = std::fs::read_dir(projects).into_iter().flatten().flatten();
        dirs.any(|dir| {
            std::fs::read(dir.path().join(&name))
                .is_ok_and(|saved| String::from_utf8_lossy(&saved).contains(&entry))
        })
    };
    tokio::task::spawn_blocking(search).await.unwrap_or(false)
}

/// The directories in which the sandbox keeps placeholders while a command runs.
pub(crate) fn placeholder_dirs(checkout: &Path) -> Vec<PathBuf> {
    vec![
        checkout.to_owned(),
        checkout.join(".claude"),
        common_git_dir(checkout),
    ]
}

/// The directory that has the repository's `config`, where the sandbox puts a `config.lock`.
fn common_git_dir(checkout: &Path) -> PathBuf {
    let pointer = |file: PathBuf| {
        // A pipe in its place would never answer.
        if !file.is_file() {
            return None;
        }
        let text = std::fs::read_to_string(file).ok()?;
        Some(PathBuf::from(text.trim_start_matches("gitdir:").trim()))
    };
    let git_dir = checkout.join(pointer(checkout.join(".git")).unwrap_or(".git".into()));
    match pointer(git_dir.join("commondir")) {
        Some(common) => git_dir.join(common),
        None => git_dir,
    }
}
