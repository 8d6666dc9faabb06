//! What the runner has in hand, and so when it may end.

use std::time::Duration;

use cc_bro_core::{ErrorKind, Result};
use tokio::sync::watch;

use super::Service;

#[derive(Clone, Copy, Default)]
pub struct Load {
    /// Open connections. They keep an idle runner up.
    pub visitors: usize,
    /// Requests in progress that change something. No runner is replaced under one.
    pub writers: usize,
    /// Whether another binary has asked for the home.
    pub retiring: bool,
    pub closing: bool,
}

/// A visitor or a writer, counted until dropped.
pub struct Presence {
    load: watch::Sender<Load>,
    count: fn(&mut Load) -> &mut usize,
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.load.send_modify(|load| *(self.count)(load) -= 1);
    }
}

impl Service {
    pub fn load(&self) -> Load {
        *self.load.borrow()
    }

    pub fn add_visitor(&self) -> Presence {
        self.load.send_modify(|load| load.visitors += 1);
        Presence {
            load: self.load.clone(),
            count: |load| &mut load.visitors,
        }
    }

    /// `None` if the runner is ending.
    pub(super) fn add_writer(&self) -> Option<Presence> {
        let added = self.load.send_if_modified(|load| {
            if load.closing {
                return false;
            }
            load.writers += 1;
            true
        });
        if !added {
            return None;
        }
        Some(Presence {
            load: self.load.clone(),
            count: |load| &mut load.writers,
        })
    }

    /// Declines every request from now on.
    pub fn close(&self) {
        self.load.send_modify(|load| load.closing = true);
    }

    /// Closes, unless that would lose a result. Returns how many turns it cuts short.
    pub fn shut_down(&self) -> Result<usize> {
        let activity = self.crew.activity();
        if activity.unstored > 0 {
            let pid = std::process::id();
            return Err(ErrorKind::Store
                .because(
                    "the store is failing, and shutting down would lose results that it has not \
                     taken yet",
                )
                .with_hint(format!(
                    "Free some space on its disk. To give them up, run `kill {pid}`."
                )));
        }
        self.load.send_modify(|load| {
            load.closing = true;
            load.retiring = false;
        });
        Ok(activity.turns)
    }

    /// Makes way for another binary once no turn is unfinished. Returns whether that is now.
    pub fn retire(&self) -> bool {
        self.load.send_modify(|load| load.retiring = true);
        self.close_if_free()
    }

    /// Closes if that cuts nothing short. Returns whether the runner is closing.
    fn close_if_free(&self) -> bool {
        self.load.send_if_modified(|load| {
            let is_free = load.writers == 0 && self.crew.activity().turns == 0;
            if is_free {
                load.closing = true;
            }
            is_free
        });
        self.load().closing
    }

    pub async fn until(&self, test: impl Fn(&Load) -> bool) {
        // `self` holds the sender, so this cannot fail.
        let _ = self.load.subscribe().wait_for(test).await;
    }

    /// Closes once nothing has happened for `idle_seconds`.
    pub async fn close_when_idle(&self) {
        loop {
            self.crew
                .until(|activity| activity.tickets + activity.turns == 0)
                .await;
            let mut load = self.load.subscribe();
            let is_quiet = load.borrow_and_update().visitors == 0;
            tokio::select! {
                _ = load.changed() => continue,
                () = tokio::time::sleep(self.idle_limit()), if is_quiet => {}
            }
            if self.close_if_free() {
                return;
            }
        }
    }

    fn idle_limit(&self) -> Duration {
        let setting = self.crew.config().get("idle_seconds");
        let seconds = setting.ok().and_then(|setting| setting.value.as_u64());
        Duration::from_secs(seconds.unwrap_or(0).max(1))
    }

    /// Closes once another binary has asked for the home, and the last turn has ended.
    pub async fn close_when_retired(&self) {
        loop {
            self.until(|load| load.retiring && load.writers == 0).await;
            self.crew.until(|activity| activity.turns == 0).await;
            if self.close_if_free() {
                return;
            }
        }
    }
}
