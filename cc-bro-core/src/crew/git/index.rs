//! Finding the files that differ from an index, and bringing it up to date.

use std::path::Path;

use super::{Git, items};
use crate::{Result, platform};

impl Git {
    /// The files that differ from the index, and the untracked ones. Run it at the top of the checkout.
    ///
    /// `git status` and `git add` would run Git in each submodule, with whatever configuration that has.
    /// Each half of the search takes one core, so with `many` files they run side by side.
    pub(super) async fn stale_files(
        &self,
        exclude: Option<&str>,
        many: bool,
    ) -> Result<Vec<StaleFile>> {
        let list = async |kinds: &[&str]| {
            let mut args = [&["ls-files", "-z", "-t", "--exclude-standard"], kinds].concat();
            args.extend(exclude.iter().flat_map(|pattern| ["--exclude", pattern]));
            self.bytes(&args, Vec::new()).await
        };
        let listing = if many {
            <[_; 2]>::from(tokio::try_join!(
                list(&["--modified"]),
                list(&["--others"])
            )?)
            .concat()
        } else {
            list(&["--modified", "--others"]).await?
        };
        let read = |item: &[u8]| {
            Some(StaleFile {
                untracked: item.first()? == &b'?',
                name: item.get(2..)?.to_vec(),
            })
        };
        Ok(items(&listing).filter_map(read).collect())
    }

    /// Brings the index up to date with these files, and returns its tree.
    pub(super) async fn write_tree(&self, files: &[StaleFile]) -> Result<String> {
        // Git will not look at a path that now lies behind a link, even to find it gone.
        let behind_link = |file: &&StaleFile| {
            file.path()
                .ancestors()
                .skip(1)
                .any(|dir| dir != Path::new("") && self.dir.join(dir).is_symlink())
        };
        let (gone, mut rest): (Vec<_>, Vec<_>) = files.iter().partition(behind_link);
        // A file that became a directory must leave the index before what is in it enters.
        rest.sort_by_key(|file| file.untracked);
        for (mode, files) in [("--force-remove", gone), ("--remove", rest)]
            .into_iter()
            .filter(|(_, files)| !files.is_empty())
        {
            let names = files
                .iter()
                .flat_map(|file| file.name.iter().chain(&[0]))
                .copied()
                .collect();
            self.bytes(
                &["update-index", "--add", mode, "--replace", "-z", "--stdin"],
                names,
            )
            .await?;
        }
        self.run(&["write-tree", "--missing-ok"]).await
    }

    /// The paths with uncommitted changes, staged or not, and the untracked ones. Run it at the top of the checkout.
    pub async fn dirty_paths(&self) -> Result<Vec<String>> {
        let mut paths = self
            .list(&["diff-index", "--cached", "--name-only", "-z", "HEAD", "--"])
            .await?;
        paths.extend(
            self.stale_files(None, false)
                .await?
                .iter()
                .map(StaleFile::display),
        );
        paths.sort();
        paths.dedup();
        Ok(paths)
    }
}

pub(super) struct StaleFile {
    name: Vec<u8>,
    pub untracked: bool,
}

impl StaleFile {
    pub fn path(&self) -> &Path {
        platform::path_from_bytes(&self.name)
    }

    pub fn display(&self) -> String {
        self.path().to_string_lossy().into_owned()
    }

    /// Git lists a nested repository as a directory, without its files.
    pub fn is_repository(&self) -> bool {
        self.name.ends_with(b"/")
    }
}

/// Copies an index with its time, from which Git tells which files may have changed unnoticed.
pub(super) fn copy_index(from: &Path, to: &Path) -> std::io::Result<()> {
    let mut source = std::fs::File::open(from)?;
    let mut copy = platform::open_private(to)?;
    copy.set_len(0)?;
    std::io::copy(&mut source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)
}
