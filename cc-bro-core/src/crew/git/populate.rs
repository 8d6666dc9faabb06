//! Giving a new checkout what the user's has besides its tracked files.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::provided::Provided;
use super::run::{Git, items, lossy};
use super::turn::is_ignored;
use super::{Checkout, Repo, files};
use crate::{ErrorKind, Result, ResultExt, platform};

/// Lists, as `.gitignore` would, the ignored files that a new checkout needs.
const INCLUDE_FILE: &str = ".worktreeinclude";

/// Instructions that workers read, and that are kept out of Git by convention.
const INSTRUCTION_FILES: [&str; 2] = ["AGENTS.override.md", "CLAUDE.local.md"];

impl Repo {
    /// Makes the user's filters work in `checkout`. Call it before any file is checked out.
    pub(super) fn share_filter_state(&self, user: &Checkout, checkout: &Checkout) -> Result<()> {
        let share = || {
            // git-crypt looks for its keys in each checkout's own Git directory.
            let keys = [&user.git_dir, &user.common_dir].map(|dir| dir.join("git-crypt"));
            if let Some(keys) = keys.iter().find(|dir| dir.exists()) {
                let link = checkout.git_dir.join("git-crypt");
                files::remove(&link)?;
                platform::symlink(keys, &link)?;
            }
            // A confined filter may write in this directory, but cannot create it.
            let attributes = std::fs::read(user.top.join(".gitattributes")).unwrap_or_default();
            if memchr::memmem::find(&attributes, b"filter=lfs").is_some() {
                std::fs::create_dir_all(user.lfs_dir())?;
            }
            io::Result::Ok(())
        };
        share().or_fail(ErrorKind::Store, "cannot prepare the repository's filters")
    }

    /// Once `check_out` has written the tracked files, adds the included ones and the submodules.
    ///
    /// Returns warnings of what is missing.
    pub(super) async fn populate(
        &self,
        checkout: &Checkout,
        check_out: impl Future<Output = Result<impl Sized>>,
        provided: &mut Provided,
    ) -> Result<Vec<String>> {
        let user = self.checkout()?;
        let (_, included) = tokio::try_join!(check_out, self.included_files(&user))?;
        let from = user.top.clone();
        let to = checkout.top.clone();
        provided.private =
            crate::sync::blocking(move || copy_included(&included, &from, &to)).await?;
        self.update_submodules(&user, checkout, provided).await
    }

    /// The ignored files and directories of the user's checkout, the latter with a final slash.
    pub(super) async fn ignored_entries(&self, user: &Checkout) -> Result<BTreeSet<String>> {
        let options = ["--ignored", "--exclude-standard", "--directory"];
        let listing = self.other_files(user, &options).await?;
        Ok(items(&listing).map(lossy).collect())
    }

    pub(super) async fn other_files(&self, user: &Checkout, options: &[&str]) -> Result<Vec<u8>> {
        let scope = Path::new(".").join(self.scope(user, self.dir()).await?);
        let scope = scope.to_string_lossy();
        let args = [&["ls-files", "-z", "--others"], options, &["--", &scope]].concat();
        user.git(&self.host).bytes(&args, Vec::new()).await
    }

    async fn included_files(&self, user: &Checkout) -> Result<Vec<PathBuf>> {
        let ignored = self.ignored_entries(user).await?;
        let mut included: Vec<PathBuf> = ignored.iter().map(PathBuf::from).collect();
        included.retain(|path| INSTRUCTION_FILES.iter().any(|name| path.ends_with(name)));
        if [self.dir(), &user.top]
            .iter()
            .any(|dir| dir.join(INCLUDE_FILE).exists())
        {
            let patterns = format!("--exclude-per-directory={INCLUDE_FILE}");
            let listing = self.other_files(user, &["--ignored", &patterns]).await?;
            let matched = items(&listing).map(platform::path_from_bytes);
            included.extend(
                matched
                    .filter(|path| is_ignored(&ignored, path))
                    .map(Into::into),
            );
        }
        included.retain(|path| !user.top.join(path).starts_with(&self.home));
        Ok(included)
    }

    /// Brings each submodule that the user has checked out to the commit that the index names.
    pub(super) async fn update_submodules(
        &self,
        user: &Checkout,
        checkout: &Checkout,
        provided: &mut Provided,
    ) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        let mut pending = Vec::new();
        if checkout.top.join(".gitmodules").exists() {
            pending = checkout.git(&self.host).submodules().await?;
        }
        while let Some((path, commit)) = pending.pop() {
            let dir = checkout.top.join(&path);
            let Some(copy) = Checkout::at(&user.top.join(&path)) else {
                continue;
            };
            // A sparse checkout has no directory for it.
            if !dir.is_dir() || dir.is_symlink() || files::is_behind_link(&checkout.top, &path) {
                continue;
            }
            match self.check_out_submodule(&copy, &dir, &commit).await {
                Ok(inner) => {
                    provided
                        .submodules
                        .insert(path.to_string_lossy().into_owned());
                    pending.extend(inner.into_iter().map(|(name, id)| (path.join(name), id)));
                }
                Err(error) => warnings.push(format!(
                    "the submodule {} is not checked out: {error}",
                    path.display()
                )),
            }
        }
        Ok(warnings)
    }

    /// Clones the user's `copy` into `dir`, borrowing its objects. Returns its own submodules.
    async fn check_out_submodule(
        &self,
        copy: &Checkout,
        dir: &Path,
        commit: &str,
    ) -> Result<Vec<(PathBuf, String)>> {
        let git = Git::new(&self.host, dir).confined([dir.to_owned(), copy.lfs_dir()]);
        let is_new = !dir.join(".git").exists();
        let check_out = async {
            if is_new {
                let source = copy.common_dir.to_string_lossy();
                let storage = format!("--config=lfs.storage={}", copy.lfs_dir().display());
                let args = [
                    "clone",
                    "--quiet",
                    "--shared",
                    "--no-checkout",
                    "--template=",
                ];
                let git = git.clone().setting("protocol.file.allow=always");
                git.run(&[&args[..], &[&storage, "--", &source, "."]].concat())
                    .await?;
            }
            git.run(&["checkout", "--quiet", "--detach", commit, "--"])
                .await?;
            git.submodules().await
        };
        let outcome = check_out.await;
        if outcome.is_err() && is_new {
            files::remove_all(&dir.join(".git")).await?;
        }
        outcome
    }
}

impl Git {
    /// The path and the commit of each submodule in the index.
    pub(super) async fn submodules(&self) -> Result<Vec<(PathBuf, String)>> {
        let entries = self.list(&["ls-files", "-z", "--stage"]).await?;
        let submodules = entries.iter().filter_map(|entry| {
            let (details, path) = entry.strip_prefix("160000 ")?.split_once('\t')?;
            Some((path.into(), details.split(' ').next()?.to_owned()))
        });
        Ok(submodules.collect())
    }
}

/// Copies files from one checkout to another, where nothing is in their way. Returns their paths.
fn copy_included(paths: &[PathBuf], from: &Path, to: &Path) -> Result<BTreeSet<String>> {
    let mut copied = BTreeSet::new();
    for path in paths {
        let source = from.join(path);
        let copy = to.join(path);
        let is_blocked = copy.ancestors().any(Path::is_file) || copy.symlink_metadata().is_ok();
        if is_blocked || files::is_behind_link(to, path) {
            continue;
        }
        let outcome = match source.canonicalize() {
            // A relative link that leaves the checkout would lead nowhere from the new one.
            Ok(target) if source.is_symlink() && !target.starts_with(from) => {
                std::fs::create_dir_all(copy.parent().unwrap_or(to))
                    .and_then(|()| platform::symlink(&target, &copy))
            }
            _ if source.is_symlink() || source.is_file() => files::copy(&source, &copy),
            _ => continue,
        };
        outcome.or_fail(
            ErrorKind::Store,
            format!("cannot copy {}", source.display()),
        )?;
        copied.insert(path.to_string_lossy().into_owned());
    }
    Ok(copied)
}
