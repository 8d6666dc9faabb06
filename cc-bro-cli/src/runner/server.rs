//! The runner's life: starting, serving, and ending when idle, replaced or told to.

use std::fs::TryLockError;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use cc_bro_core::transport::Registry;
use cc_bro_core::{Crew, Env, ErrorKind, Result, ResultExt};

use super::{Runner, connection};
use crate::log::Log;
use crate::platform::{self, Listener, Signal, Signals};
use crate::protocol::Build;
use crate::request::to_json;
use crate::service::{Load, Service};
use crate::{board, home};

/// How long an ending runner waits for the answers that it owes to be taken.
const DRAIN_DEADLINE: Duration = Duration::from_secs(2);

/// How often a runner with unfinished turns looks whether its home is still there.
const HOME_CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// Runs the runner in the working directory, which is the home. Its first line of stdout says
/// whether it started.
pub fn serve(registry: Registry, detached: bool) -> Result<()> {
    if !detached {
        return spawn_detached().or_fail(ErrorKind::Internal, "cannot start the runner");
    }
    let log = Log::start();
    platform::detach();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .or_fail(ErrorKind::Internal, "cannot start the runner")?;
    runtime.block_on(async {
        let started = Server::start(registry, log).await;
        let report = to_json(started.as_ref().map(drop))?;
        if let Err(error) = writeln!(io::stdout(), "{report}") {
            tracing::debug!(%error, "the command that started the runner has gone");
        }
        if let Ok(Some(server)) = started {
            server.run().await;
        }
        // Nothing is left to clean up, and a waiting request must not delay the next runner.
        std::process::exit(0)
    })
}

/// This process then exits, so the runner is no descendant of a command that may be killed with
/// its tree.
fn spawn_detached() -> io::Result<()> {
    let mut command = std::process::Command::new(std::env::current_exe()?);
    command.args(["runner", "--detached"]).spawn().map(drop)
}

/// Takes the runner's lock for the life of this process. False if another process has it.
fn take_lock() -> io::Result<bool> {
    let mut lock = platform::open_private(home::RUNNER_LOCK)?;
    match lock.try_lock() {
        // That may be only a client's look at the lock. The client that waits then tries again.
        Err(TryLockError::WouldBlock) => return Ok(false),
        locked => locked?,
    }
    lock.set_len(0)?;
    // On a full disk the runner still starts, to show what is stored.
    if let Err(error) = write!(lock, "{}", std::process::id()) {
        tracing::warn!(%error, "cannot record the runner's process ID");
    }
    std::mem::forget(lock);
    Ok(true)
}

struct Server {
    runner: Arc<Runner>,
    listener: Listener,
    signals: Signals,
}

impl Server {
    /// `None` if another runner was quicker.
    async fn start(registry: Registry, log: Log) -> Result<Option<Self>> {
        let home = std::env::current_dir().or_fail(ErrorKind::Store, "cannot find the home")?;
        let failed = |error| home::unusable(&home, &error);
        let signals = Signals::new().map_err(failed)?;
        if !take_lock().map_err(failed)? {
            return Ok(None);
        }
        let greeting = to_json(Build::current(&registry))? + "\n";
        let crew = Crew::builder(&home)
            .registry(registry)
            .env(Env::default())
            .open()
            .await?;
        let runner = Runner {
            service: Arc::new(Service::new(crew)),
            board: board::Slot::default(),
            log,
            greeting,
        };
        Ok(Some(Self {
            runner: Arc::new(runner),
            listener: platform::listen(home::SOCKET).map_err(failed)?,
            signals,
        }))
    }

    async fn run(mut self) {
        tracing::info!(pid = std::process::id(), "the runner has started");
        self.accept_until_closed().await;
        tracing::info!("the runner is ending");
        let runner = self.runner;
        drop(self.listener);
        let service = &runner.service;
        service.close();
        if let Err(error) = std::fs::remove_file(home::SOCKET) {
            tracing::debug!(%error, "cannot remove the socket");
        }
        runner.board.release();
        // A message that is being accepted gets its receipt.
        drain(service, |load| load.writers == 0).await;
        service.crew.shutdown().await;
        drain(service, |load| load.visitors == 0).await;
    }

    async fn accept_until_closed(&mut self) {
        let service = Arc::clone(&self.runner.service);
        let mut closed = std::pin::pin!(async {
            tokio::select! {
                () = service.close_when_idle() => {}
                () = service.close_when_retired() => {}
                () = service.until(|load| load.closing) => {}
            }
        });
        loop {
            tokio::select! {
                accepted = self.listener.accept() => match accepted {
                    Ok((stream, _)) => self.serve_client(stream),
                    Err(error) => {
                        tracing::warn!(%error, "cannot accept a client");
                        // Most likely out of descriptors. Trying again at once would spin.
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                },
                signal = self.signals.next() => match signal {
                    Signal::Listen => self.restore_socket(),
                    Signal::End => return,
                },
                () = time_to_check_home(&service) => {
                    // With the home deleted, nobody could stop these turns or read their results.
                    if std::env::current_dir().is_err() {
                        return;
                    }
                    self.restore_socket();
                }
                () = &mut closed => return,
            }
        }
    }

    fn serve_client(&self, stream: platform::Accepted) {
        if !platform::is_owner(&stream) {
            tracing::warn!("refused a client of another user");
            return;
        }
        let visitor = self.runner.service.add_visitor();
        tokio::spawn(connection::serve(Arc::clone(&self.runner), stream, visitor));
    }

    /// Listens again if the socket was deleted.
    fn restore_socket(&mut self) {
        if Path::new(home::SOCKET).exists() {
            return;
        }
        match platform::listen(home::SOCKET) {
            Ok(listener) => self.listener = listener,
            Err(error) => tracing::warn!(%error, "cannot make the socket again"),
        }
    }
}

async fn time_to_check_home(service: &Service) {
    service.crew.until(|activity| activity.turns > 0).await;
    tokio::time::sleep(HOME_CHECK_INTERVAL).await;
}

async fn drain(service: &Service, is_drained: impl Fn(&Load) -> bool) {
    let drained = tokio::time::timeout(DRAIN_DEADLINE, service.until(is_drained)).await;
    if drained.is_err() {
        tracing::debug!("ending with clients still connected");
    }
}
