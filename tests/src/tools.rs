//! The real CLIs, installed from npm under `target/tools` on first use.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Once;

/// Each program, and the package that has it.
const PACKAGES: &[(&str, &str)] = &[
    ("node", "node@24.24.0"),
    ("claude", "@anthropic-ai/claude-code@2.1.358"),
    ("codex", "@openai/codex@0.177.4"),
    ("oldest-codex", "@openai/codex@0.153.0"),
    ("pi", "@earendil-works/pi-coding-agent@1.12.0"),
    ("gemini", "@google/gemini-cli@0.72.0"),
    ("opencode", "opencode-ai@1.19.5"),
    ("acpx", "acpx@0.19.1"),
    ("codex-acp", "@agentclientprotocol/codex-acp@2.14.1"),
    ("pi-acp", "pi-acp@0.0.34"),
];

/// The top of the repository.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Whether this is a test's executable, and not the demo, the benchmark or the fault run.
pub fn is_test() -> bool {
    let current = std::env::current_exe().unwrap();
    current.parent().is_some_and(|dir| dir.ends_with("deps"))
}

/// An up-to-date executable of this workspace, in the same profile as the running one.
pub fn built(name: &str) -> PathBuf {
    static BUILD: Once = Once::new();
    BUILD.call_once(build);
    let current = std::env::current_exe().unwrap();
    let found = current
        .ancestors()
        .skip(1)
        .take(2)
        .map(|dir| dir.join(name))
        .find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{name} is not built: run `tests/run`, or `cargo build`"))
}

/// `cargo run` and `cargo test NAME` build only what they run, which would leave the rest stale.
fn build() {
    let Some(mut cargo) = std::env::var_os("CARGO").map(Command::new) else {
        return;
    };
    cargo.args(["build", "--quiet", "--bin", "cc-bro", "--bin", "stand-in"]);
    if is_test() {
        // Examples bring in the dev-dependencies' features, so the tests' libraries are reused.
        cargo.arg("--examples");
    }
    if !cfg!(debug_assertions) {
        cargo.arg("--release");
    }
    cargo.current_dir(workspace());
    // Cargo sets these for what it runs, and build scripts that watch them would run again.
    for (name, _) in std::env::vars() {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    assert!(cargo.status().unwrap().success(), "cargo build failed");
}

/// The `node_modules` that holds a tool, which is installed first if need be.
pub fn modules(tool: &str) -> PathBuf {
    let (_, package) = PACKAGES
        .iter()
        .find(|(name, _)| *name == tool)
        .unwrap_or_else(|| panic!("no package has {tool}"));
    let dir = workspace()
        .join("target/tools")
        .join(package.replace('/', "+"));
    std::fs::create_dir_all(&dir).unwrap();
    let lock = std::fs::File::create(dir.join("lock")).unwrap();
    lock.lock().unwrap();
    if !dir.join("installed").exists() {
        eprintln!("Installing {package} under target/tools");
        let manifest = serde_json::json!({
            "private": true,
            "allowScripts": {"@anthropic-ai/claude-code": true, "node": true, "opencode-ai": true},
        });
        std::fs::write(dir.join("package.json"), manifest.to_string()).unwrap();
        let npm = Command::new("npm")
            .args([
                "install",
                "--no-audit",
                "--no-fund",
                "--no-package-lock",
                package,
            ])
            .current_dir(&dir)
            .output();
        let npm = npm.expect("npm is needed to install the real CLIs");
        assert!(
            npm.status.success(),
            "npm install {package}: {}",
            String::from_utf8_lossy(&npm.stderr)
        );
        std::fs::write(dir.join("installed"), "").unwrap();
    }
    dir.join("node_modules")
}

/// The executable behind a program's name: the real CLI, or the stand-in for one that cannot be
/// installed.
pub fn program(name: &str) -> PathBuf {
    match name {
        "agy" | "cursor-agent" | "toy" => built("stand-in"),
        "oldest-codex" => modules(name).join(".bin/codex"),
        _ => modules(name).join(".bin").join(name),
    }
}
