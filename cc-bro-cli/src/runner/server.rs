//! The runner's life: starting, serving, and ending when idle, replaced or told to.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use cc_bro_core::transport::Registry;
use cc_bro_core::{Context, Crew, Env, ErrorKind, Result};
use tokio::sync::watch;

use super::protocol::Build;
use super::{RUNNER_LOCK, connection, launch};
use crate::api::to_json;
use crate::board;
use crate::platform::{self, Listener, Request, Signals};

/// How long an ending runner waits for the answers that it owes to be taken.
const FAREWELL: Duration = Duration::from_secs(2);

/// What the runner's tasks share.
pub struct Runner {
    pub crew: Crew,
    pub(super) board: board::Slot,
    pub(super) greeting: String,
    pub(super) load: watch::Sender<Load>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    /// Open connections. They keep an idle runner up.
    pub visitors: usize,
    /// Calls in progress that change something. No runner is replaced under one.
    pub writers: usize,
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

impl Runner {
    pub fn visitor(&self) -> Presence {
        self.load.send_modify(|load| load.visitors += 1);
        Presence { load: self.load.clone(), count: |load| &mut load.visitors }
    }

    /// `None` if the runner is ending.
    pub(super) fn writer(&self) -> Option<Presence> {
        let admitted = self.load.send_if_modified(|load| {
            load.writers += usize::from(!load.closing);
            !load.closing
        });
        admitted.then(|| Presence { load: self.load.clone(), count: |load| &mut load.writers })
    }

    /// Begins to close if that cuts nothing short. Returns whether the runner is closing.
    pub(super) fn close_if_free(&self) -> bool {
        self.load.send_if_modified(|load| {
            let free = load.writers == 0 && self.crew.activity().turns == 0;
            load.closing |= free;
            free
        });
        self.load.borrow().closing
    }

    async fn until(&self, test: impl Fn(&Load) -> bool) {
        let _ = self.load.subscribe().wait_for(test).await;
    }

    /// Returns once nothing has happened for `idle_seconds`. Until then it sleeps on events, not on a clock.
    async fn idle(&self) {
        loop {
            self.crew.until(|activity| activity.tickets + activity.turns == 0).await;
            let mut load = self.load.subscribe();
            let quiet = load.borrow_and_update().visitors == 0;
            let seconds = self.crew.config().get("idle_seconds").ok().and_then(|it| it.value.as_u64()).unwrap_or(0);
            tokio::select! {
                _ = load.changed() => {}
                () = tokio::time::sleep(Duration::from_secs(seconds.max(1))), if quiet => if self.close_if_free() { return },
            }
        }
    }

    /// Returns once a newer binary has asked for the home, and the last turn has ended.
    async fn retired(&self) {
        loop {
            self.until(|load| load.retiring && load.writers == 0).await;
            self.crew.until(|activity| activity.turns == 0).await;
            if self.close_if_free() {
                return;
            }
        }
    }
}

/// Runs the runner in the working directory, which is the home. Its first line of stdout says whether it started.
pub fn serve(registry: Registry, detached: bool) -> Result<()> {
    if !detached {
        // This go-between exits, so that the runner is no descendant of a command that may be killed with its tree.
        let again = std::env::current_exe()
            .and_then(|exe| std::process::Command::new(exe).args(["runner", "--detached"]).spawn());
        return again.map(drop).context(ErrorKind::Internal, "cannot start the runner");
    }
    platform::detach();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    runtime.context(ErrorKind::Internal, "cannot start the runner")?.block_on(async {
        let started = start(registry).await;
        let _ = writeln!(std::io::stdout(), "{}", to_json(started.as_ref().map(drop))?);
        if let Ok((runner, listener, signals)) = started {
            accept(&runner, listener, signals).await;
            finish(&runner).await;
        }
        // Nothing is left to clean up, and a call that is still waiting must not delay the next runner.
        std::process::exit(0)
    })
}

async fn start(registry: Registry) -> Result<(Arc<Runner>, Listener, Signals)> {
    let home = std::env::current_dir().context(ErrorKind::Store, "cannot find the home")?;
    let failed = |error| launch::unusable(&home, &error);
    let signals = Signals::new().map_err(failed)?;
    let mut lock = platform::open_private(RUNNER_LOCK).map_err(failed)?;
    lock.lock().and_then(|()| lock.set_len(0)).map_err(failed)?;
    // On a full disk the runner still starts, to show what is stored.
    let _ = write!(lock, "{}", std::process::id());
    std::mem::forget(lock);
    let greeting = to_json(Build::current(&registry))? + "\n";
    let crew = Crew::builder(&home).registry(registry).env(Env::default()).open().await?;
    let runner = Arc::new(Runner { crew, board: board::Slot::default(), greeting, load: watch::Sender::default() });
    Ok((runner, platform::listen().map_err(failed)?, signals))
}

async fn accept(runner: &Arc<Runner>, mut listener: Listener, mut signals: Signals) {
    let mut end = std::pin::pin!(async {
        tokio::select! {
            () = runner.idle() => {}
            () = runner.retired() => {}
            () = runner.until(|load| load.closing) => {}
        }
    });
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) if platform::is_owner(&stream) => {
                    tokio::spawn(connection::serve(Arc::clone(runner), stream, runner.visitor()));
                }
                Ok(_) => {}
                // Out of descriptors, most likely. Trying again at once would spin.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            },
            request = signals.next() => match request {
                Request::Listen if std::path::Path::new(platform::SOCKET).exists() => {}
                Request::Listen => listener = platform::listen().unwrap_or(listener),
                Request::End => return,
            },
            () = &mut end => return,
        }
    }
}

async fn finish(runner: &Runner) {
    runner.load.send_modify(|load| load.closing = true);
    let _ = std::fs::remove_file(platform::SOCKET);
    runner.board.release();
    // A merge that has begun gets the time to end.
    let _ = tokio::time::timeout(FAREWELL * 5, runner.until(|load| load.writers == 0)).await;
    runner.crew.shutdown().await;
    let _ = tokio::time::timeout(FAREWELL, runner.until(|load| load.visitors == 0)).await;
}
