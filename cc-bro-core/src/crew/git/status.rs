//! How a checkout's files differ from an index.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::run::{Git, items, lossy};
use crate::{Result, platform};

/// One answer of `git status`. Paths are from the top of the checkout.
#[derive(Clone, Debug, Default)]
pub(super) struct Status {
    pub head: Option<String>,
    pub branch: Option<String>,
    /// The paths at which the index differs from `HEAD`.
    pub staged: Vec<PathBuf>,
    /// The files that differ from the index.
    pub modified: Vec<PathBuf>,
    pub untracked: Vec<PathBuf>,
    /// Untracked repositories, whose files Git does not list.
    pub nested: Vec<PathBuf>,
    /// Ignored files, and ignored directories with a final slash.
    pub ignored: BTreeSet<String>,
}

impl Status {
    /// Everything that a commit of all the files would change.
    pub fn dirty_paths(&self) -> Vec<String> {
        let lists = [&self.staged, &self.modified, &self.untracked, &self.nested];
        let paths = lists.into_iter().flatten();
        let paths: BTreeSet<String> = paths.map(|path| path.to_string_lossy().into()).collect();
        paths.into_iter().collect()
    }

    /// Whether `path` itself is among the ignored files and directories.
    pub fn lists_as_ignored(&self, path: &Path, is_dir: bool) -> bool {
        match path.to_str() {
            Some(dir) if is_dir => self.ignored.contains(&format!("{dir}/")),
            Some(file) => self.ignored.contains(file),
            None => false,
        }
    }
}

impl Git {
    /// The status of the files under `scope`, which may be empty, apart from those under `home`.
    ///
    /// Of a submodule it sees only the commit: to see more, Git would use that one's settings.
    pub(super) async fn status(&self, scope: &Path, home: &Path) -> Result<Status> {
        let mut args: Vec<OsString> = [
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "--untracked-files=all",
            "--ignored=matching",
            "--ignore-submodules=dirty",
            "--",
        ]
        .map(Into::into)
        .into();
        if scope != Path::new("") {
            args.push(pathspec(":(literal)", scope));
        }
        if let Ok(inside) = home.strip_prefix(self.dir())
            && inside != Path::new("")
        {
            args.push(pathspec(":(literal,exclude)", inside));
        }
        let git = self.clone().with("GIT_LITERAL_PATHSPECS", "0");
        Ok(parse(&git.bytes(&args, Vec::new()).await?))
    }
}

fn pathspec(magic: &str, path: &Path) -> OsString {
    let mut spec = OsString::from(magic);
    spec.push(path);
    spec
}

pub(super) fn parse(output: &[u8]) -> Status {
    let mut status = Status::default();
    for line in items(output) {
        // The path follows a fixed number of words, and may itself have spaces.
        let after = |words: usize| line.splitn(words + 1, |byte| *byte == b' ').nth(words);
        let path = |words| platform::path_from_bytes(after(words).unwrap_or_default()).to_owned();
        match line {
            [b'1', b' ', staged, modified, ..] => {
                if *staged != b'.' {
                    status.staged.push(path(8));
                }
                if *modified != b'.' {
                    status.modified.push(path(8));
                }
            }
            [b'u', ..] => status.modified.push(path(10)),
            [b'?', .., b'/'] => status.nested.push(path(1)),
            [b'?', ..] => status.untracked.push(path(1)),
            [b'!', ..] => status.ignored.extend(after(1).map(lossy)),
            _ => match lossy(line).splitn(3, ' ').collect::<Vec<_>>()[..] {
                [_, "branch.oid", id] if id != "(initial)" => status.head = Some(id.into()),
                [_, "branch.head", name] if name != "(detached)" => {
                    status.branch = Some(name.into());
                }
                _ => {}
            },
        }
    }
    status
}
