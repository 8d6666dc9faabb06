//! Paths that depend on the environment, written as in a shell: `~/.npm`, `${GOPATH:-~/go}/pkg`.

use std::path::PathBuf;

use crate::Env;

/// The values that the XDG Base Directory Specification gives to unset variables.
const XDG_DEFAULTS: [(&str, &str); 4] = [
    ("XDG_CACHE_HOME", "~/.cache"),
    ("XDG_CONFIG_HOME", "~/.config"),
    ("XDG_DATA_HOME", "~/.local/share"),
    ("XDG_STATE_HOME", "~/.local/state"),
];

/// The path that `pattern` stands for, or `None` if its variable is unset and has no default.
///
/// Only the start of a pattern is expanded. `{home}`, as templates spell it, is the same as `~`.
pub(crate) fn expand(pattern: &str, env: &Env) -> Option<PathBuf> {
    let Some(start) = Start::parse(pattern) else {
        return Some(pattern.into());
    };
    let base = match env.get(start.variable) {
        Some(value) => PathBuf::from(value),
        None => expand(start.default?, env)?,
    };
    let rest = start.rest.trim_start_matches('/');
    if rest.is_empty() {
        Some(base)
    } else {
        Some(base.join(rest))
    }
}

/// A pattern that begins with a variable.
struct Start<'a> {
    variable: &'a str,
    default: Option<&'a str>,
    rest: &'a str,
}

impl<'a> Start<'a> {
    fn parse(pattern: &'a str) -> Option<Self> {
        if let Some(braced) = pattern.strip_prefix("${") {
            let (inside, rest) = braced.split_once('}')?;
            return Some(match inside.split_once(":-") {
                Some((variable, default)) => Self {
                    variable,
                    default: Some(default),
                    rest,
                },
                None => Self::new(inside, rest),
            });
        }
        let (first, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
        match first {
            "~" | "{home}" => Some(Self::new("HOME", rest)),
            _ => Some(Self::new(first.strip_prefix('$')?, rest)),
        }
    }

    fn new(variable: &'a str, rest: &'a str) -> Self {
        let xdg = XDG_DEFAULTS.iter().find(|(name, _)| *name == variable);
        Self {
            variable,
            default: xdg.map(|(_, default)| *default),
            rest,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_start_is_expanded() {
        let env = Env::default().with("HOME", "/h").with("SET", "/set");
        for (pattern, path) in [
            ("~", Some("/h")),
            ("{home}/.a", Some("/h/.a")),
            ("$SET/a", Some("/set/a")),
            ("${SET:-~/b}/a", Some("/set/a")),
            ("${UNSET:-~/b}/a", Some("/h/b/a")),
            ("${UNSET:-$XDG_CACHE_HOME/b}", Some("/h/.cache/b")),
            ("$UNSET/a", None),
            ("/a/~/$SET", Some("/a/~/$SET")),
            ("~other/a", Some("~other/a")),
        ] {
            assert_eq!(expand(pattern, &env), path.map(PathBuf::from), "{pattern}");
        }
    }
}
