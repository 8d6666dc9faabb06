//! A copy of a launch's marker that lasts where the environment does not.
//!
//! A daemon that sets its title overwrites its environment, and `env -i` clears it. On Linux the
//! marker is therefore also hashed into two resource limits, which descendants inherit.

use crate::platform;

/// Set in both limits. It makes them far too large to restrict anything, were they enforced.
const HIGH_BIT: u64 = 1 << 62;
const HASH_BITS: u32 = 31;
const HASH_MASK: u64 = (1 << HASH_BITS) - 1;

/// The hashes of a marker's first four prefixes: of `a`, `a.1`, `a.1.2` and `a.1.2.3`.
/// Those that it is too short for are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tag([u64; 4]);

impl Tag {
    pub fn new(marker: &str) -> Self {
        let ends = marker.match_indices('.').map(|(at, _)| at);
        let mut hashes = [0; 4];
        for (hash, end) in hashes.iter_mut().zip(ends.chain([marker.len()])) {
            let digest = blake3::hash(&marker.as_bytes()[..end]);
            let [a, b, c, d, ..] = *digest.as_bytes();
            *hash = (u64::from(u32::from_le_bytes([a, b, c, d])) & HASH_MASK).max(1);
        }
        Self(hashes)
    }

    /// The tag that the processes of `scope` begin with, unless it is too deep to tell them apart.
    pub fn of_scope(scope: &str) -> Option<Self> {
        if scope.split('.').count() > 4 {
            return None;
        }
        Some(Self::new(scope))
    }

    pub fn of_process(pid: u32) -> Option<Self> {
        let [first, second] = platform::read_unused_limits(pid)?;
        if first & second & HIGH_BIT == 0 {
            return None;
        }
        let halves = [first >> HASH_BITS, first, second >> HASH_BITS, second];
        Some(Self(halves.map(|half| half & HASH_MASK)))
    }

    pub fn is_within(self, scope: Self) -> bool {
        let mut pairs = self.0.into_iter().zip(scope.0);
        pairs.all(|(own, wanted)| wanted == 0 || own == wanted)
    }

    /// Tags a process that has just started.
    pub fn apply(self, pid: u32) {
        let [a, b, c, d] = self.0;
        let limits = [(a, b), (c, d)].map(|(high, low)| HIGH_BIT | high << HASH_BITS | low);
        if let Err(error) = platform::set_unused_limits(pid, limits) {
            tracing::debug!(pid, %error, "cannot tag a process");
        }
    }
}
