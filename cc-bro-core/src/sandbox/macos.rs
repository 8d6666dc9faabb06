//! Confinement by `sandbox-exec`, which applies a profile and then runs the program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Rules;

const PROGRAM: &str = "/usr/bin/sandbox-exec";

#[cfg(not(target_os = "linux"))]
pub(crate) const NAME: &str = "sandbox-exec";

#[cfg(not(target_os = "linux"))]
pub(crate) fn check() -> crate::Result<()> {
    if Path::new(PROGRAM).exists() {
        Ok(())
    } else {
        Err(super::unavailable(format!("{PROGRAM} is missing")))
    }
}

/// Calls `spawn`, whose command already begins with the [`wrapper`].
#[cfg(not(target_os = "linux"))]
pub(crate) fn spawn_within<T>(_: &Rules, spawn: impl FnOnce() -> T) -> crate::Result<T> {
    check()?;
    Ok(spawn())
}

/// The command to put before the program. In a profile, the last rule that matches decides.
pub(crate) fn wrapper(rules: &Rules) -> Vec<OsString> {
    let mut profile = Profile::default();
    profile.add("(version 1)");
    profile.add("(allow default)");
    if let Some(writable) = &rules.writable {
        profile.add("(deny file-write*)");
        profile.add(r#"(allow file-write* (regex #"^/dev/(fd/|ttys|dtracehelper$)"))"#);
        profile.add_each("(allow file-write* PATH)", writable);
        profile.add_each(
            "(allow file-write* (require-all PATH (vnode-type DIRECTORY)))",
            &rules.lock_dirs,
        );
    }
    profile.add_each(
        "(deny file-read-data (require-all PATH (vnode-type REGULAR-FILE)))",
        &rules.hidden,
    );
    profile.add_each("(allow file-read-data PATH)", &rules.revealed);

    let mut command = vec![PROGRAM.into(), "-p".into(), profile.lines.join("\n").into()];
    command.extend(profile.definitions);
    command.push("--".into());
    command
}

/// Paths travel as parameters, so that no name can be read as part of the profile.
#[derive(Default)]
struct Profile {
    lines: Vec<String>,
    definitions: Vec<OsString>,
}

impl Profile {
    fn add(&mut self, rule: &str) {
        self.lines.push(rule.to_owned());
    }

    /// Adds `rule` once for each path, which takes the place of `PATH`.
    fn add_each(&mut self, rule: &str, paths: &[PathBuf]) {
        for path in paths {
            let name = self.define(path);
            self.add(&rule.replace("PATH", &format!(r#"(subpath (param "{name}"))"#)));
        }
    }

    fn define(&mut self, path: &Path) -> String {
        let name = format!("P{}", self.definitions.len());
        let mut definition = OsString::from(format!("-D{name}="));
        definition.push(path);
        self.definitions.push(definition);
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_profile_denies_first_and_keeps_paths_out_of_its_text() {
        let rules = Rules {
            writable: Some(vec!["/work/a \"b\")".into()]),
            lock_dirs: vec!["/state".into()],
            hidden: vec!["/main".into()],
            revealed: vec!["/main/node_modules".into()],
        };
        let profile = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(fd/|ttys|dtracehelper$)"))
(allow file-write* (subpath (param "P0")))
(allow file-write* (require-all (subpath (param "P1")) (vnode-type DIRECTORY)))
(deny file-read-data (require-all (subpath (param "P2")) (vnode-type REGULAR-FILE)))
(allow file-read-data (subpath (param "P3")))"#;
        let expected = [
            PROGRAM,
            "-p",
            profile,
            "-DP0=/work/a \"b\")",
            "-DP1=/state",
            "-DP2=/main",
            "-DP3=/main/node_modules",
            "--",
        ];
        assert_eq!(wrapper(&rules), expected);
    }

    #[test]
    fn full_access_denies_no_write() {
        assert_eq!(
            wrapper(&Rules::default())[2],
            "(version 1)\n(allow default)"
        );
    }
}
