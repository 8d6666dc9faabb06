//! The places outside a checkout that package managers and compilers write in ordinary work.
//!
//! Each is named singly. `~/.cache` as a whole also holds files that shells source, and `~/.cargo`
//! holds programs on `PATH`.

use std::path::{Path, PathBuf};

use super::pattern::expand;
use crate::Env;

/// Each tool and its directories. These are created if the tool is installed, because a confined
/// program cannot create them.
const BY_TOOL: [(&str, &[&str]); 14] = [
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

/// Tools that projects bring with them, known by their build files. These directories are created
/// only for such a project, as each one that exists adds to the cost of every turn of Codex's.
const BY_BUILD_FILE: [(&[&str], &[&str]); 2] = [
    (&["pom.xml", "mvnw"], &["~/.m2/repository", "~/.m2/wrapper"]),
    (
        &[
            "gradlew",
            "build.gradle",
            "build.gradle.kts",
            "settings.gradle",
            "settings.gradle.kts",
        ],
        &[
            "${GRADLE_USER_HOME:-~/.gradle}/.tmp",
            "${GRADLE_USER_HOME:-~/.gradle}/caches",
            "${GRADLE_USER_HOME:-~/.gradle}/daemon",
            "${GRADLE_USER_HOME:-~/.gradle}/native",
            "${GRADLE_USER_HOME:-~/.gradle}/notifications",
            "${GRADLE_USER_HOME:-~/.gradle}/workers",
            "${GRADLE_USER_HOME:-~/.gradle}/wrapper",
        ],
    ),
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
    let by_build_file = BY_BUILD_FILE.iter().flat_map(|(_, patterns)| *patterns);
    by_tool
        .chain(by_build_file)
        .chain(&IF_PRESENT)
        .filter_map(|pattern| expand(pattern, env))
        .filter(|path| path.is_absolute())
        .collect()
}

/// The caches that are missing although their tool is installed, or the checkout `dir` uses it.
pub(super) fn missing(env: &Env, dir: &Path) -> Vec<PathBuf> {
    let search_path = env.get("PATH").unwrap_or_default();
    let absent_of = |patterns: &[&str]| -> Vec<PathBuf> {
        patterns
            .iter()
            .filter_map(|pattern| expand(pattern, env))
            .filter(|path| path.is_absolute() && !path.exists())
            .collect()
    };
    let mut missing = Vec::new();
    for (tool, patterns) in BY_TOOL {
        let absent = absent_of(patterns);
        if !absent.is_empty()
            && std::env::split_paths(search_path).any(|dir| dir.join(tool).exists())
        {
            missing.extend(absent);
        }
    }
    for (files, patterns) in BY_BUILD_FILE {
        if files.iter().any(|file| dir.join(file).exists()) {
            missing.extend(absent_of(patterns));
        }
    }
    missing
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_maven_project_lacks_mavens_caches() {
        let root = tempfile::tempdir().unwrap();
        let env = Env::from_iter([("HOME", root.path())]);
        assert_eq!(missing(&env, root.path()), Vec::<PathBuf>::new());
        std::fs::write(root.path().join("pom.xml"), "").unwrap();
        let caches = [".m2/repository", ".m2/wrapper"].map(|path| root.path().join(path));
        assert_eq!(missing(&env, root.path()), caches);
    }
}
