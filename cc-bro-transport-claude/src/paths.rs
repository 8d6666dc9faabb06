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
pub(crate) fn placeholder_dirs(host: &Host) -> Vec<PathBuf> {
    let dir = host.dir();
    let mut dirs = vec![dir.to_owned(), dir.join(".claude")];
    // It puts a `config.lock` beside the repository's `config`.
    match host.shared_repository() {
        Some(repository) => dirs.push(repository.git_dir),
        None => dirs.push(own_git_dir(dir)),
    }
    dirs
}

/// The Git directory of a main checkout, or of a submodule, that `dir` is in.
fn own_git_dir(dir: &Path) -> PathBuf {
    let has_git = |top: &&Path| top.join(".git").is_file() || top.join(".git/HEAD").exists();
    let top = dir.ancestors().find(has_git).unwrap_or(dir);
    let dot_git = top.join(".git");
    // A pipe in its place would never answer.
    if dot_git.is_file()
        && let Ok(pointer) = std::fs::read_to_string(&dot_git)
    {
        return top.join(pointer.trim_start_matches("gitdir:").trim());
    }
    dot_git
}
