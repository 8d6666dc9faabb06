//! The runner's life: starting, serving, and ending when idle, replaced or told to.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use cc_bro_core::transport::Registry;
use cc_bro_core::{Crew, Env, ErrorKind, Result, ResultExt};
use tokio::sync::watch;

use super::protocol::Build;
use super::{RUNNER_LOCK, Runner, connection, launch};
use crate::api::to_json;
use crate::board;
use crate::platform::{self, Listener, Request, Signals};

/// How long an ending runner waits for the answers that it owes to be taken.
const FAREWELL: Duration = Duration::from_secs(2);

const PATROL_INTERVAL: Duration = Duration::from_secs(2);

/// Runs the runner in the working directory, which is the home. Its first line of stdout says whether it started.
pub fn serve(registry: Registry, detached: bool) -> Result<()> {
    if !detached {
        // This go-between exits, so that the runner is no descendant of a command that may be killed with its tree.
        let again = std::env::current_exe().and_then(|exe| {
            std::process::Command::new(exe)
                .args(["runner", "--detached"])
                .spawn()
        });
        return again
            .map(drop)
            .or_fail(ErrorKind::Internal, "cannot start the runner");
    }
    platform::detach();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build();
    runtime
        .or_fail(ErrorKind::Internal, "cannot start the runner")?
        .block_on(async {
            let started = start(registry).await;
            let _ = writeln!(
                std::io::stdout(),
                "{}",
                to_json(started.as_ref().map(drop))?
            );
            if let Ok(Some((runner, listener, signals))) = started {
                accept(&runner, listener, signals).await;
                finish(&runner).await;
            }
            // Nothing is left to clean up, and a call that is still waiting must not delay the next runner.
            std::process::exit(0)
        })
}

/// `None` if another runner was quicker.
async fn start(registry: Registry) -> Result<Option<(Arc<Runner>, Listener, Signals)>> {
    let home = std::env::current_dir().or_fail(ErrorKind::Store, "cannot find the home")?;
    let failed = |error| launch::unusable(&home, &error);
    let signals = Signals::new().map_err(failed)?;
    let mut lock = platform::open_private(RUNNER_LOCK).map_err(failed)?;
    // The client then looks again, so it is no matter if this only met another client's glance at the lock.
    match lock.try_lock() {
        Err(std::fs::TryLockError::WouldBlock) => return Ok(None),
        locked => locked
            .map_err(Into::into)
            .and_then(|()| lock.set_len(0))
            .map_err(failed)?,
    }
    // On a full disk the runner still starts, to show what is stored.
    let _ = write!(lock, "{}", std::process::id());
    std::mem::forget(lock);
    let greeting = to_json(Build::current(&registry))? + "\n";
    let crew = Crew::builder(&home)
        .registry(registry)
        .env(Env::default())
        .open()
        .await?;
    let runner = Arc::new(Runner {
        crew,
        board: board::Slot::default(),
        greeting,
        load: watch::Sender::default(),
    });
    Ok(Some((runner, platform::listen().map_err(failed)?, signals)))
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
                Request::Listen => listener = restore(listener),
                Request::End => return,
            },
            () = patrol(runner) => match std::env::current_dir() {
                Ok(_) => listener = restore(listener),
                // With the home deleted, nobody could stop these turns or read their results.
                Err(_) => return,
            },
            () = &mut end => return,
        }
    }
}

/// Returns when it is time to see that the running turns can still be reached.
async fn patrol(runner: &Runner) {
    runner.crew.until(|activity| activity.turns > 0).await;
    tokio::time::sleep(PATROL_INTERVAL).await;
}

/// Listens again if the socket was deleted.
fn restore(listener: Listener) -> Listener {
    if std::path::Path::new(platform::SOCKET).exists() {
        listener
    } else {
        platform::listen().unwrap_or(listener)
    }
}

async fn finish(runner: &Runner) {
    runner.load.send_modify(|load| load.closing = true);
    let _ = std::fs::remove_file(platform::SOCKET);
    runner.board.release();
    // A message that is being accepted gets its receipt.
    let _ = tokio::time::timeout(FAREWELL, runner.until(|load| load.writers == 0)).await;
    runner.crew.shutdown().await;
    let _ = tokio::time::timeout(FAREWELL, runner.until(|load| load.visitors == 0)).await;
}
