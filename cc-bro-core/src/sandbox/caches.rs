//! The places outside a checkout that package managers and compilers write in ordinary work.
//!
//! Each is named singly. `~/.cache` as a whole also holds files that shells source, and `~/.cargo`
//! holds programs on `PATH`.

use std::path::PathBuf;

use super::pattern::expand;
use crate::Env;

/// Each tool and its directories. These are created if the tool is installed, because a confined
/// program cannot create them.
const BY_TOOL: [(&str, &[&str]); 15] = [
    (
        "npm",
        &[
            "${npm_config_cache:-~/.npm}",
            "$XDG_CACHE_HOME/node",
            "$XDG_CACHE_HOME/node-gyp",
        ],
    ),
    (
        "pnpm",
        &[
            "${PNPM_HOME:-$XDG_DATA_HOME/pnpm}/store",
            "$XDG_CACHE_HOME/pnpm",
            "$XDG_STATE_HOME/pnpm",
        ],
    ),
    (
        "yarn",
        &[
            "${YARN_CACHE_FOLDER:-$XDG_CACHE_HOME/yarn}",
            "~/.yarn/berry",
        ],
    ),
    ("bun", &["${BUN_INSTALL:-~/.bun}/install/cache"]),
    ("deno", &["${DENO_DIR:-$XDG_CACHE_HOME/deno}"]),
    (
        "cargo",
        &[
            "${CARGO_HOME:-~/.cargo}/registry",
            "${CARGO_HOME:-~/.cargo}/git",
            "$CARGO_TARGET_DIR",
        ],
    ),
    ("python3", &["${PIP_CACHE_DIR:-$XDG_CACHE_HOME/pip}"]),
    ("uv", &["${UV_CACHE_DIR:-$XDG_CACHE_HOME/uv}"]),
    ("poetry", &["${POETRY_CACHE_DIR:-$XDG_CACHE_HOME/pypoetry}"]),
    (
        "go",
        &[
            "${GOCACHE:-$XDG_CACHE_HOME/go-build}",
            "${GOPATH:-~/go}/pkg",
            "$GOMODCACHE",
        ],
    ),
    (
        "java",
        &[
            "~/.m2/repository",
            "~/.m2/wrapper",
            "${GRADLE_USER_HOME:-~/.gradle}/.tmp",
            "${GRADLE_USER_HOME:-~/.gradle}/caches",
            "${GRADLE_USER_HOME:-~/.gradle}/daemon",
            "${GRADLE_USER_HOME:-~/.gradle}/native",
            "${GRADLE_USER_HOME:-~/.gradle}/notifications",
            "${GRADLE_USER_HOME:-~/.gradle}/workers",
            "${GRADLE_USER_HOME:-~/.gradle}/wrapper",
        ],
    ),
    (
        "dotnet",
        &[
            "${NUGET_PACKAGES:-~/.nuget/packages}",
            "$XDG_DATA_HOME/NuGet",
        ],
    ),
    ("composer", &["$XDG_CACHE_HOME/composer"]),
    ("ccache", &["${CCACHE_DIR:-$XDG_CACHE_HOME/ccache}"]),
    ("zig", &["$XDG_CACHE_HOME/zig"]),
];

/// Files and directories that are writable where they exist.
const IF_PRESENT: [&str; 14] = [
    "${CARGO_HOME:-~/.cargo}/.package-cache",
    "${CARGO_HOME:-~/.cargo}/.package-cache-mutate",
    "$NPM_CONFIG_CACHE",
    "${SCCACHE_DIR:-$XDG_CACHE_HOME/sccache}",
    "$XDG_CACHE_HOME/Cypress",
    "$XDG_CACHE_HOME/bazel",
    "$XDG_CACHE_HOME/golangci-lint",
    "$XDG_CACHE_HOME/ms-playwright",
    "$XDG_CACHE_HOME/pipenv",
    "$XDG_CACHE_HOME/pre-commit",
    "$XDG_CACHE_HOME/puppeteer",
    "$XDG_DATA_HOME/virtualenv",
    "~/.bundle/cache",
    "~/Library/Caches",
];

/// Every cache, whether or not it exists.
pub(super) fn all(env: &Env) -> Vec<PathBuf> {
    let by_tool = BY_TOOL.iter().flat_map(|(_, patterns)| *patterns);
    by_tool
        .chain(&IF_PRESENT)
        .filter_map(|pattern| expand(pattern, env))
        .filter(|path| path.is_absolute())
        .collect()
}

/// The caches that are missing although their tool is installed.
pub(super) fn missing(env: &Env) -> Vec<PathBuf> {
    let search_path = env.get("PATH").unwrap_or_default();
    let mut missing = Vec::new();
    for (tool, patterns) in BY_TOOL {
        let absent: Vec<PathBuf> = patterns
            .iter()
            .filter_map(|pattern| expand(pattern, env))
            .filter(|path| path.is_absolute() && !path.exists())
            .collect();
        if !absent.is_empty()
            && std::env::split_paths(search_path).any(|dir| dir.join(tool).exists())
        {
            missing.extend(absent);
        }
    }
    missing
}
