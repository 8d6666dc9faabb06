//! Finding, in a failed command's output, the path that confinement kept it from.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::{Rules, Sandbox};
use crate::Remedy;

/// Cargo names the path three lines above the cause.
const LINES_OF_CONTEXT: usize = 3;

/// The errors of a refused access under Landlock and on macOS, as programs word them.
static REFUSED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)permission denied|operation not permitted|EACCES|EPERM")
        .expect("a valid regex")
});

/// A path that starts with `/` or `../`, up to a colon or a quotation mark.
static PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:^|[ '"`‘(])((?:\.\.)?/[^:'"`’)]+)"#).expect("a valid regex"));

/// What to do about the first refusal in `output` that `rules` explain. The command ran in `dir`.
pub(crate) fn remedy(output: &str, dir: &Path, rules: &Rules, sandbox: &Sandbox) -> Option<Remedy> {
    let lines: Vec<&str> = output.lines().collect();
    for (index, line) in lines.iter().enumerate() {
        if !REFUSED.is_match(line) {
            continue;
        }
        let context = &lines[index.saturating_sub(LINES_OF_CONTEXT)..=index];
        let Some((line, path)) = context.iter().rev().find_map(|line| {
            let found = PATH.captures_iter(line).last()?.get(1)?;
            Some((*line, resolve(&dir.join(found.as_str().trim_end()))))
        }) else {
            continue;
        };
        let is_in = |roots: &[PathBuf]| roots.iter().any(|root| path.starts_with(root));
        let shown = path.display().to_string();
        if is_in(&rules.hidden) && !is_in(&rules.revealed) {
            return Some(Remedy::KeepToWorktree { path: shown });
        }
        if rules.writable.as_ref().is_some_and(|roots| !is_in(roots)) {
            let mut writable = sandbox.writable.clone();
            writable.push(least_grant(&path, line).display().to_string());
            return Some(Remedy::MakeWritable {
                path: shown,
                writable,
            });
        }
    }
    None
}

/// The canonical form of a path whose end may not exist.
fn resolve(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            resolved.pop();
            continue;
        }
        resolved.push(component);
        if let Ok(real) = resolved.canonicalize() {
            resolved = real;
        }
    }
    resolved
}

/// The narrowest path that can be granted so that `path` can be written. `line` reported it.
fn least_grant<'a>(path: &'a Path, line: &str) -> &'a Path {
    let first_missing = path.ancestors().take_while(|step| !step.exists()).last();
    let Some(missing) = first_missing else {
        return path;
    };
    let is_dir = missing != path || line.contains("mkdir") || line.contains("directory");
    if is_dir && missing.extension().is_none() {
        return missing;
    }
    missing.parent().unwrap_or(missing)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_refused_path_is_read_from_each_kind_of_message() {
        let rules = Rules {
            writable: Some(vec!["/usr/work".into()]),
            hidden: vec!["/usr/main".into()],
            ..Rules::default()
        };
        let sandbox = Sandbox::default().writable("~/kept");
        let read = |output| remedy(output, Path::new("/usr/work"), &rules, &sandbox);
        for (output, path, grant) in [
            (
                "/bin/sh: 1: cannot create /usr/a b: Permission denied",
                "/usr/a b",
                "/usr",
            ),
            (
                "mkdir: cannot create directory ‘../new’: Permission denied",
                "/usr/new",
                "/usr/new",
            ),
            (
                "Error: EACCES: permission denied, open '/usr/a/b.txt'",
                "/usr/a/b.txt",
                "/usr/a",
            ),
            (
                "failed to open `/usr/bin`\n\nCaused by:\n  Permission denied",
                "/usr/bin",
                "/usr/bin",
            ),
        ] {
            let expected = Remedy::MakeWritable {
                path: path.into(),
                writable: vec!["~/kept".into(), grant.into()],
            };
            assert_eq!(read(output), Some(expected));
        }
        let path = "/usr/main/a.py".into();
        assert_eq!(
            read("PermissionError: [Errno 13] Permission denied: '/usr/main/a.py'"),
            Some(Remedy::KeepToWorktree { path })
        );
        assert_eq!(read("sh: /usr/work/run.sh: Permission denied"), None);
        assert_eq!(read("/usr/a: No such file or directory"), None);
    }
}
