//! Making a command in one of cc-bro's checkouts use that checkout, and not the user's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::run::items;
use super::{Checkout, Repo};
use crate::process::Host;
use crate::{Env, Result, platform};

impl Repo {
    /// A host in `dir` of the checkout at `top`, with the sender's variables pointed there.
    ///
    /// A path into the user's checkout stays if `top` lacks it, as it may a virtual environment.
    /// Once confined, it may write all of `top`, and move the worktree's `branch`.
    pub fn host_in(&self, top: &Path, dir: &Path, branch: Option<&str>) -> Result<Host> {
        let host = &self.host;
        let user = self.checkout()?;
        let counterpart = |path: &Path| {
            if !path.is_absolute() {
                return None;
            }
            // The last part may be a link that leaves the checkout, as an interpreter often is.
            let resolved = path.parent()?.canonicalize().ok()?.join(path.file_name()?);
            let inside = resolved.strip_prefix(&user.top).ok()?;
            let is_project =
                !resolved.starts_with(&self.home) && self.is_in_reach(&user, &resolved);
            let twin: PathBuf = top.iter().chain(inside).collect();
            (is_project && twin.exists()).then_some(twin)
        };
        let mut env = host.env().clone();
        for (name, value) in host.env().iter().filter(|(name, _)| *name != "HOME") {
            let mut paths: Vec<PathBuf> = std::env::split_paths(value).collect();
            let mut is_changed = false;
            for path in &mut paths {
                if let Some(twin) = counterpart(path) {
                    *path = twin;
                    is_changed = true;
                }
            }
            if let (true, Ok(value)) = (is_changed, std::env::join_paths(paths)) {
                env = env.with(name, value);
            }
        }
        let mut sources: Vec<PathBuf> = editable_installs(&env)
            .filter_map(|it| counterpart(&it))
            .collect();
        if !sources.is_empty() {
            sources.extend(
                env.get("PYTHONPATH")
                    .into_iter()
                    .flat_map(std::env::split_paths),
            );
            if let Ok(value) = std::env::join_paths(sources) {
                env = env.with("PYTHONPATH", value);
            }
        }
        let mut sandbox = host.sandbox().clone().allow(top);
        if let Some(branch) = branch {
            sandbox = sandbox.branch(branch);
        }
        Ok(host.moved(env, dir).with_sandbox(sandbox))
    }

    /// In a repository of dotfiles, only the project's own directory is the project.
    fn is_in_reach(&self, user: &Checkout, path: &Path) -> bool {
        !self.holds_home_dir(user) || path.starts_with(self.dir())
    }

    /// `host`, unable to read the tracked files of the user's checkout. Ignored ones stay usable.
    pub async fn hide_checkout(&self, host: Host) -> Result<Host> {
        let user = self.checkout()?;
        let scope = self.scope(&user, self.dir()).await?;
        let (ignored, untracked) = tokio::try_join!(
            self.ignored_entries(&user),
            self.other_files(&user, &["--exclude-standard", "--directory"]),
        )?;
        let mut open: Vec<PathBuf> = ignored.iter().map(|path| user.top.join(path)).collect();
        // Python runs what is in this directory without reading the source.
        open.retain(|path| !path.ends_with("__pycache__"));
        // An untracked source file would not be in the commit either, but dependencies may be here.
        let untracked =
            items(&untracked).map(|path| user.top.join(platform::path_from_bytes(path)));
        open.extend(
            untracked
                .filter(|dir| dir.ends_with("node_modules") || dir.join("pyvenv.cfg").exists()),
        );
        open.extend([user.git_dir, user.common_dir, self.home.clone()]);
        let sandbox = host.sandbox().clone().hide(user.top.join(scope));
        Ok(host.with_sandbox(open.into_iter().fold(sandbox, |all, path| all.reveal(path))))
    }
}

/// The directories that editable installs add to the path of the active Python environment.
fn editable_installs(env: &Env) -> impl Iterator<Item = PathBuf> {
    let children = |dir: PathBuf| {
        dir.read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path())
    };
    let roots = ["VIRTUAL_ENV", "CONDA_PREFIX"].map(|name| env.get(name).map(OsString::from));
    roots
        .into_iter()
        .flatten()
        .flat_map(move |root| children(Path::new(&root).join("lib")))
        .flat_map(move |python| children(python.join("site-packages")))
        .flat_map(|file| source_dirs(&file))
}

/// The directories that a `.pth` file lists, or that hold the packages which setuptools maps.
fn source_dirs(file: &Path) -> Vec<PathBuf> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_finder = name.starts_with("__editable__") && name.ends_with("_finder.py");
    if !is_finder && !name.ends_with(".pth") {
        return Vec::new();
    }
    let text = std::fs::read_to_string(file).unwrap_or_default();
    if !is_finder {
        return text.lines().map(PathBuf::from).collect();
    }
    let mapping = text.lines().filter(|line| line.starts_with("MAPPING"));
    let packages = mapping
        .flat_map(|line| line.split('\''))
        .filter(|part| part.starts_with('/'));
    packages
        .filter_map(|package| Some(Path::new(package).parent()?.to_owned()))
        .collect()
}
