//! Bounding what a launched program may write.
//!
//! A [`Sandbox`] is a policy that a [`Host`] carries. [`Host::confined`] applies it at one
//! [`Access`] level, through Landlock on Linux and `sandbox-exec` on macOS.
//!
//! | Level | May write |
//! |---|---|
//! | `ReadOnly` | A temporary directory of its own, and what [`Sandbox::allow`] names |
//! | `Edit` | Those, the checkout, package caches, and what [`Sandbox::writable`] names |
//! | `Full` | Anything |
//!
//! Reading and the network stay open, apart from what [`Sandbox::hide`] names.
//!
//! ```
//! use cc_bro_core::process::Host;
//! use cc_bro_core::{Access, Env};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> cc_bro_core::Result<()> {
//! let host = Host::new(Env::current(), ".", "my-data").confined(Access::ReadOnly);
//! let output = host.launch("touch").arg("new-file").output().await?;
//! assert!(!output.status.success());
//! # Ok(()) }
//! ```
//!
//! [`Host`]: crate::process::Host
//! [`Host::confined`]: crate::process::Host::confined
//! [`Access`]: crate::Access

mod caches;
mod checkout;
#[cfg(target_os = "linux")]
pub(crate) mod linux;
#[cfg(any(not(target_os = "linux"), test))]
pub(crate) mod macos;
pub(crate) mod pattern;
pub(crate) mod programs;
pub(crate) mod refusal;
mod rules;
pub(crate) mod temp_dir;
#[cfg(test)]
mod tests;
mod usual;

use std::path::PathBuf;

pub use checkout::SharedRepository;
#[cfg(target_os = "linux")]
pub(crate) use linux as backend;
#[cfg(not(target_os = "linux"))]
pub(crate) use macos as backend;
pub(crate) use rules::{Bounds, Rules};

use crate::{Error, ErrorKind, Remedy, Result};

/// What confined programs may write beyond their access level, and what they may not read.
///
/// The default confines, and adds nothing.
///
/// ```
/// use cc_bro_core::Env;
/// use cc_bro_core::process::Host;
/// use cc_bro_core::sandbox::Sandbox;
///
/// let sandbox = Sandbox::default().writable("~/datasets");
/// let host = Host::new(Env::current(), "my-repo", "my-data").with_sandbox(sandbox);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Sandbox {
    disabled: bool,
    writable: Vec<String>,
    allowed: Vec<PathBuf>,
    branch: Option<String>,
    hidden: Vec<PathBuf>,
    revealed: Vec<PathBuf>,
    distrusted: Vec<PathBuf>,
}

impl Sandbox {
    /// Confines nothing. A CLI's own sandbox still applies.
    pub fn disabled() -> Self {
        Self {
            disabled: true,
            ..Self::default()
        }
    }

    /// Whether it confines at all.
    pub fn is_enabled(&self) -> bool {
        !self.disabled
    }

    /// Lets `Edit` write this file, or under this directory.
    ///
    /// The path may start with `~` or a `$VARIABLE`. A relative one starts in the host's directory.
    /// A missing directory is created; a missing name with an extension is taken for a file, and
    /// left out.
    pub fn writable(mut self, path: impl Into<String>) -> Self {
        self.writable.push(path.into());
        self
    }

    /// Lets every level write this file, or under this directory, if it exists.
    pub fn allow(mut self, path: impl Into<PathBuf>) -> Self {
        self.allowed.push(path.into());
        self
    }

    /// Names the branch of a linked worktree, which can then move only that branch and others in
    /// its folder: `cc-bro/*` for `cc-bro/fix`. Without this it can move any branch.
    pub fn branch(mut self, name: impl Into<String>) -> Self {
        self.branch = Some(name.into());
        self
    }

    /// Keeps this file, or the files under this directory, from being read or run. Their names can
    /// still be listed. The host's directory and all that is writable stay readable.
    pub fn hide(mut self, path: impl Into<PathBuf>) -> Self {
        self.hidden.push(path.into());
        self
    }

    /// Makes an exception for a file or directory within one that is [hidden](Self::hide).
    /// A symbolic link is no exception for its target.
    pub fn reveal(mut self, path: impl Into<PathBuf>) -> Self {
        self.revealed.push(path.into());
        self
    }

    /// Names a directory, besides the host's, that workers can write. No program that runs
    /// unconfined is taken from it. See [`Host::launch_trusted`].
    ///
    /// [`Host::launch_trusted`]: crate::process::Host::launch_trusted
    pub fn distrust(mut self, dir: impl Into<PathBuf>) -> Self {
        self.distrusted.push(dir.into());
        self
    }
}

/// The name of the mechanism that confines programs here, or a `Blocked` error if it is missing.
pub fn mechanism() -> Result<&'static str> {
    backend::check()?;
    Ok(backend::NAME)
}

fn unavailable(cause: impl std::fmt::Display) -> Error {
    ErrorKind::Blocked
        .because(format!("this system cannot confine a program: {cause}"))
        .with_remedy(Remedy::DoNotConfine)
}
