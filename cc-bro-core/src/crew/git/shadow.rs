//! The shadow repository, which holds snapshots so that the user's repository need not.

use std::io;
use std::path::{Path, PathBuf};

use super::run::{Git, quoted};
use super::{Checkout, Repo};
use crate::crew::model::Span;
use crate::{ErrorKind, Result, ResultExt, platform};

/// An object above this size is worth storing as a difference from its other versions at once.
const LARGE_OBJECT_BYTES: u64 = 1 << 20;

/// Each pack is two files, and every lookup may search them all.
const MAX_PACK_FILES: usize = 100;

impl Repo {
    pub(super) fn shadow_dir(&self) -> PathBuf {
        self.data.join("snapshots")
    }

    pub(super) fn shadow_objects(&self) -> PathBuf {
        self.shadow_dir().join("objects")
    }

    /// Git in the shadow repository, whose configuration names no program.
    pub(super) fn shadow(&self) -> Git {
        Git::new(&self.host, &self.shadow_dir())
            .with("GIT_DIR", self.shadow_dir())
            .with("GIT_CONFIG_NOSYSTEM", "1")
            .with("GIT_CONFIG_GLOBAL", "/dev/null")
            .remembering(&self.shared.memo)
    }

    /// Git with the settings and refs of `checkout`, which writes its objects to the shadow.
    pub(super) fn overlay(&self, checkout: &Checkout) -> Git {
        let git = checkout.git(&self.host);
        git.with("GIT_OBJECT_DIRECTORY", self.shadow_objects())
    }

    /// Creates the shadow repository if need be, and points it at the user's objects.
    pub async fn open_shadow(&self) -> Result<()> {
        let checkout = self.checkout()?;
        let shadow = self.shadow_dir();
        let mut config = None;
        if !shadow.join("config").exists() {
            config = Some(self.format_config().await?);
        }
        let create = || {
            for dir in ["objects/info", "objects/pack", "refs", "indexes"] {
                platform::create_private_dir(&shadow.join(dir))?;
            }
            platform::replace_file(&shadow.join("HEAD"), b"ref: refs/heads/none\n")?;
            borrow_objects(&shadow, &checkout.common_dir.join("objects"))?;
            if let Some(config) = &config {
                platform::replace_file(&shadow.join("config"), config.as_bytes())?;
            }
            io::Result::Ok(())
        };
        create().or_fail(ErrorKind::Store, "cannot set up snapshots")
    }

    /// The configuration that makes a repository's objects like the user's.
    pub(super) async fn format_config(&self) -> Result<String> {
        let hash = self
            .git()?
            .run(&["rev-parse", "--show-object-format"])
            .await?;
        Ok(format!(
            "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = {hash}\n"
        ))
    }

    /// Copies into the shadow all that a diff of `span` reads, since the user's Git may prune it.
    pub async fn keep(&self, span: &Span) -> Result<()> {
        if span.before.tree == span.after.tree {
            return Ok(());
        }
        let objects = self.shadow_objects();
        // A turn's diff and its ticket's are kept side by side, and mostly read the same objects.
        let keeping = self.shared.keeping.hold(objects.to_string_lossy()).await;
        let theirs = self.checkout()?.common_dir.join("objects");
        let mut packed = Vec::new();
        let mut has_large = false;
        for id in self.objects_in(span).await? {
            let note = format!("{} has {id}", objects.display());
            if self.shared.memo.get(&note).is_some() {
                continue;
            }
            match link_loose(&id, &theirs, &objects) {
                Ok(bytes) => {
                    has_large |= bytes > LARGE_OBJECT_BYTES;
                    self.shared.memo.insert(note, [].into());
                }
                Err(_) => packed.push((id, note)),
            }
        }
        if !packed.is_empty() {
            let ids: String = packed.iter().map(|(id, _)| format!("{id}\n")).collect();
            let git = self.shadow().setting("core.fsync=none");
            let args = ["pack-objects", "--quiet", "objects/pack/pack"];
            git.bytes(&args, ids.into_bytes()).await?;
            for (_, note) in packed {
                self.shared.memo.insert(note, [].into());
            }
        }
        drop(keeping);
        let packs = objects.join("pack").read_dir().map_or(0, Iterator::count);
        if has_large || packs > MAX_PACK_FILES {
            self.compact().await?;
        }
        Ok(())
    }

    /// Stores the versions of each file as differences from one another. Nothing is dropped.
    pub async fn compact(&self) -> Result<()> {
        if !self.shadow_dir().exists() {
            return Ok(());
        }
        let _one_at_a_time = self.shared.compaction.lock().await;
        let git = self.shadow().setting("repack.writeBitmaps=false");
        // Until Git 2.49, `repack` passes over loose objects unless there is a pack already.
        let empty_tree = git.run(&["mktree"]).await?;
        let args = ["pack-objects", "--quiet", "objects/pack/pack"];
        git.bytes(&args, format!("{empty_tree}\n").into_bytes())
            .await?;
        git.run(&["repack", "-a", "-d", "-n", "--quiet", "--keep-unreachable"])
            .await?;
        Ok(())
    }

    /// Copies `commit` from the shadow into the user's repository.
    pub async fn publish(&self, commit: &str) -> Result<()> {
        let objects = self.checkout()?.common_dir.join("objects");
        let git = self.git()?.confined([objects.clone()]);
        let range = [commit, "--not", "--branches", "--remotes"];
        git.copy_objects(&range, &self.shadow_objects(), &objects)
            .await
    }
}

impl Git {
    /// Packs the objects in `range`, found in `source`, into this Git's `own` object directory.
    pub(super) async fn copy_objects(
        &self,
        range: &[&str],
        source: &Path,
        own: &Path,
    ) -> Result<()> {
        let git = self
            .clone()
            .with("GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted(source));
        let args = [&["rev-list", "--objects"], range, &["--"]].concat();
        let objects = git.bytes(&args, Vec::new()).await?;
        let pack = own.join("pack/pack");
        let args = ["pack-objects", "--quiet", "--non-empty"].map(Path::new);
        git.bytes(&[&args[..], &[&pack]].concat(), objects).await?;
        Ok(())
    }
}

/// Makes sure that `own` has an object as a file of its own, and returns that file's size.
///
/// This fails if the object is only in a pack, or on another file system.
fn link_loose(id: &str, source: &Path, own: &Path) -> io::Result<u64> {
    let (fan_out, rest) = id.split_at_checked(2).unwrap_or_default();
    let file = own.join(fan_out).join(rest);
    if !file.exists() {
        std::fs::create_dir_all(own.join(fan_out))?;
        std::fs::hard_link(source.join(fan_out).join(rest), &file)?;
    }
    Ok(file.metadata()?.len())
}

/// Lets the repository at `git_dir` read the objects in `source`.
pub(super) fn borrow_objects(git_dir: &Path, source: &Path) -> io::Result<()> {
    let line = format!("{}\n", quoted(source));
    platform::replace_file(&git_dir.join("objects/info/alternates"), line.as_bytes())
}
