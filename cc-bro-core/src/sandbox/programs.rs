//! Finding programs that will run unconfined, and so must not be ones that a worker wrote.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Sandbox, caches, checkout};
use crate::{Env, ErrorKind, Result};

/// Searched last, in case nothing of the user's `PATH` is left.
const SYSTEM_DIRS: [&str; 2] = ["/usr/bin", "/bin"];

/// What CLIs, and the start-up files of the shells that they open, run by name outside a sandbox.
/// Interpreters that a project may rightly bring its own of, such as Python, are left out.
const HELPERS: &str = "awk basename bash bwrap cat cut date dircolors dirname env expr find \
    getconf git git-lfs grep head hostname id kill ldd lesspipe locale ls lsb_release mkdir \
    mktemp node npx pgrep printenv ps readlink rg rm sed sh socat sort ssh stty tail tput tr \
    tty uname uvx which whoami xargs zsh";

/// The directories that workers can write.
pub(crate) struct Untrusted<'a> {
    env: &'a Env,
    dir: &'a Path,
    home: Option<PathBuf>,
    places: Vec<PathBuf>,
}

impl<'a> Untrusted<'a> {
    /// The checkout `dir`, the package caches, and what `sandbox` names.
    pub fn new(sandbox: &Sandbox, env: &'a Env, dir: &'a Path) -> Self {
        let mut places = vec![checkout::top(dir, env)];
        places.extend(sandbox.distrusted.iter().map(|dir| checkout::top(dir, env)));
        places.extend(sandbox.writable_paths(env, dir));
        places.extend(caches::all(env));
        let home = env.home();
        // Whoever can write the whole home can change the user's shell, and so needs no program.
        let holds_home = |place: &Path| {
            place.parent().is_none() || home.as_ref().is_some_and(|home| home.starts_with(place))
        };
        // Most caches are absent, and asking that costs less than making a path canonical.
        let places = places
            .iter()
            .filter(|place| place.exists())
            .filter_map(|place| place.canonicalize().ok())
            .filter(|place| !holds_home(place))
            .collect();
        Self {
            env,
            dir,
            home,
            places,
        }
    }

    /// Whether `path` lies in one of the places, or leads through one.
    fn contains(&self, path: &Path) -> bool {
        let is_inside = |path: &Path| self.places.iter().any(|place| path.starts_with(place));
        // Each step is looked at, as the end of the path may not exist until a worker makes it.
        path.ancestors()
            .filter_map(|step| step.canonicalize().ok())
            .any(|real| is_inside(&real))
    }

    /// Whether `dir` is open to the workers of other projects: it lies in some checkout, or in a
    /// temporary directory, which CLIs' own sandboxes leave writable.
    fn is_shared(&self, dir: &Path) -> bool {
        let Ok(dir) = dir.canonicalize() else {
            return true;
        };
        let mut temp_dirs = self.env.temp_dirs().into_iter();
        // A home of dotfiles and Homebrew's prefix are repositories, but nobody's checkout.
        let is_checkout = |top: &Path| {
            checkout::is_top(top)
                && Some(top) != self.home.as_deref()
                && !top.join("bin/brew").exists()
        };
        temp_dirs.any(|temp| dir.starts_with(temp)) || dir.ancestors().any(is_checkout)
    }

    /// The entries of `PATH` outside the places.
    fn search_dirs(&self) -> Vec<PathBuf> {
        std::env::split_paths(self.env.get("PATH").unwrap_or_default())
            .filter(|dir| dir.is_absolute() && !self.contains(dir))
            .collect()
    }

    /// A `PATH` that no worker of any project can write.
    pub fn trusted_path(&self) -> OsString {
        let mut dirs = self.search_dirs();
        dirs.retain(|dir| !self.is_shared(dir));
        for dir in SYSTEM_DIRS.map(PathBuf::from) {
            if !dirs.contains(&dir) {
                dirs.push(dir);
            }
        }
        join(dirs)
    }

    /// The trusted copies of the programs that a CLI runs outside its own sandbox, by name.
    /// Empty unless `PATH` leads to a place where a worker could plant others.
    pub fn helpers(&self) -> Vec<(&'static str, PathBuf)> {
        let entries = std::env::split_paths(self.env.get("PATH").unwrap_or_default());
        let trusted = self.search_dirs();
        if trusted.len() == entries.count() {
            return Vec::new();
        }
        let find = |name: &'static str| {
            let mut candidates = trusted.iter().map(|dir| dir.join(name));
            Some((
                name,
                candidates.find(|path| path.is_file() && !self.contains(path))?,
            ))
        };
        HELPERS.split_whitespace().filter_map(find).collect()
    }

    /// Finds one of cc-bro's own programs, such as Git.
    pub fn find_own(&self, program: &str) -> Result<PathBuf> {
        self.find_in(program, self.trusted_path())
    }

    /// Finds a CLI that has a sandbox of its own, or the interpreter of one.
    pub fn find_cli(&self, program: &str) -> Result<PathBuf> {
        self.find_in(program, join(self.search_dirs()))
    }

    fn find_in(&self, program: &str, search_path: OsString) -> Result<PathBuf> {
        let found = which::which_in_all(program, Some(search_path), self.dir);
        // A path is the caller's own choice.
        let is_trusted = |path: &PathBuf| program.contains('/') || !self.contains(path);
        if let Some(path) = found.into_iter().flatten().find(is_trusted) {
            return Ok(path);
        }
        let path = crate::process::program::find(program, self.env, self.dir)?;
        Err(ErrorKind::NotInstalled
            .because(format!(
                "`{program}` is installed only at {}, which a worker could replace",
                path.display()
            ))
            .with_hint(format!("Install `{program}` outside the project.")))
    }
}

fn join(dirs: Vec<PathBuf>) -> OsString {
    // The entries come from splitting a `PATH`, so none has a separator in it.
    std::env::join_paths(dirs).unwrap_or_default()
}
