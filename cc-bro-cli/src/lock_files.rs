//! Suggesting a `setup` command from a project's lock files.

use std::path::Path;

use cc_bro_core::{Project, Result};

/// For each ecosystem, its lock files in order of preference, with the command that installs each.
///
/// Cargo and Go fetch what they need as they build.
const INSTALLERS: [&[(&str, &str)]; 5] = [
    &[
        ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
        (".yarnrc.yml", "yarn install --immutable"),
        ("yarn.lock", "yarn install --frozen-lockfile"),
        ("bun.lock", "bun install --frozen-lockfile"),
        ("bun.lockb", "bun install --frozen-lockfile"),
        ("package-lock.json", "npm ci"),
        ("npm-shrinkwrap.json", "npm ci"),
    ],
    &[
        ("uv.lock", "uv sync --frozen"),
        ("poetry.lock", "poetry install"),
        ("pdm.lock", "pdm sync"),
        ("Pipfile.lock", "pipenv sync --dev"),
        (
            "requirements.txt",
            "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
        ),
    ],
    &[("Gemfile.lock", "bundle install")],
    &[("composer.lock", "composer install")],
    &[("mix.lock", "mix deps.get")],
];

/// The command that would ready a worktree of `project`, unless it has a `setup` or needs none.
pub fn suggested_setup(project: &Project) -> Result<Option<String>> {
    if !project.config().get("setup")?.value.is_null() {
        return Ok(None);
    }
    Ok(install_command(project.root()))
}

/// What to tell the user of a suggested command.
pub fn advice(command: &str) -> String {
    format!("To install dependencies in each worktree: cc-bro config set setup '{command}'")
}

fn install_command(dir: &Path) -> Option<String> {
    let mut commands = Vec::new();
    for installers in INSTALLERS {
        if let Some((_, command)) = installers.iter().find(|(file, _)| dir.join(file).exists()) {
            commands.push(*command);
        }
    }
    if commands.is_empty() {
        return None;
    }
    Some(commands.join(" && "))
}
