//! The board: a page on loopback that is one more view of the crew.

mod changes;
mod columns;
mod guard;
mod markdown;
mod page;
mod routes;
mod send;
#[cfg(test)]
mod types;

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::serve::ListenerExt;
use cc_bro_core::{Crew, Env, ErrorKind, Result, ResultExt, text_file};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::platform;
use crate::request::to_json;
use crate::service::Service;

/// How many runners' tokens stay valid, for pages that are still open.
const MAX_TOKENS: usize = 16;

/// Keeps the port, so that an open page finds the next runner. Workers can read the home, so it
/// has only the digests of tokens.
const ADDRESS: &str = "board.json";

/// Exists from `ui` until a runner ends with no page open.
const IN_USE: &str = "board.open";

#[derive(Clone, Serialize, Deserialize)]
struct Address {
    port: u16,
    digests: Vec<String>,
}

/// A board that is being served.
pub struct Board {
    port: u16,
    /// Those of the tokens that are valid, oldest first.
    digests: Mutex<Vec<String>>,
    /// The token that this runner hands out, once it has been asked for one.
    token: Mutex<Option<String>>,
    service: Arc<Service>,
    /// That of the latest `ui`. Turns sent from the page run in it.
    env: Mutex<Env>,
    /// Calls in progress. A browser with a page open always has one, for changes.
    calls: AtomicUsize,
    /// Whether the runner is ending.
    released: watch::Sender<bool>,
}

/// The runner's board, if it has one.
#[derive(Default)]
pub struct Slot(Mutex<Option<Arc<Board>>>);

impl Slot {
    /// Serves the board if it is not being served, and returns its URL.
    pub fn open(&self, service: &Arc<Service>, env: Env) -> Result<String> {
        let board = self.serve(service, env)?;
        let token = board
            .token()
            .or_fail(ErrorKind::Store, "cannot store the board's address")?;
        Ok(format!("http://127.0.0.1:{}/?token={token}", board.port))
    }

    fn serve(&self, service: &Arc<Service>, env: Env) -> Result<Arc<Board>> {
        let mut slot = lock(&self.0);
        let board = match &*slot {
            Some(board) => board,
            None => {
                let board =
                    Board::serve(service).or_fail(ErrorKind::Internal, "cannot serve the board")?;
                slot.insert(board)
            }
        };
        *lock(&board.env) = env;
        Ok(Arc::clone(board))
    }

    /// Serves the board again for a page that the last runner left open.
    pub fn resume(&self, service: &Arc<Service>, env: &Env) {
        if lock(&self.0).is_some() || !Path::new(IN_USE).exists() {
            return;
        }
        if let Err(error) = self.serve(service, env.clone()) {
            tracing::warn!(%error, "an open page cannot reconnect");
        }
    }

    /// Called as the runner ends.
    pub fn release(&self) {
        let Some(board) = &*lock(&self.0) else {
            return;
        };
        let is_in_use = board.calls.load(Ordering::SeqCst) > 0;
        board.released.send_replace(true);
        if is_in_use {
            return;
        }
        if let Err(error) = std::fs::remove_file(IN_USE) {
            tracing::debug!(%error, "cannot record that no page is open");
        }
    }
}

impl Board {
    fn serve(service: &Arc<Service>) -> std::io::Result<Arc<Self>> {
        let (listener, address) = bind()?;
        platform::open_private(IN_USE)?;
        listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| {
            if let Err(error) = stream.set_nodelay(true) {
                tracing::debug!(%error, "a page's updates may lag");
            }
        });
        let board = Arc::new(Self {
            port: address.port,
            digests: Mutex::new(address.digests),
            token: Mutex::default(),
            service: Arc::clone(service),
            env: Mutex::default(),
            calls: AtomicUsize::new(0),
            released: watch::Sender::default(),
        });
        tokio::spawn(axum::serve(listener, routes::router(Arc::clone(&board))).into_future());
        Ok(board)
    }

    fn token(&self) -> std::io::Result<String> {
        let mut current = lock(&self.token);
        if let Some(token) = &*current {
            return Ok(token.clone());
        }
        let token = uuid::Uuid::new_v4().simple().to_string();
        let mut digests = lock(&self.digests);
        if digests.len() >= MAX_TOKENS {
            digests.remove(0);
        }
        digests.push(guard::digest(&token));
        let address = Address {
            port: self.port,
            digests: digests.clone(),
        };
        platform::write_private(ADDRESS, &to_json(address).unwrap_or_default())?;
        Ok(current.insert(token).clone())
    }

    fn env(&self) -> Env {
        lock(&self.env).clone()
    }

    fn crew(&self) -> Crew {
        self.service.crew.with_env(self.env())
    }
}

/// Listens at the last runner's address if it is free, or else at a new one with no valid token.
fn bind() -> std::io::Result<(TcpListener, Address)> {
    if let Ok(address) = text_file::read_json::<Address>(ADDRESS.as_ref())
        && let Ok(listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, address.port))
    {
        return Ok((listener, address));
    }
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = Address {
        port: listener.local_addr()?.port(),
        digests: Vec::new(),
    };
    Ok((listener, address))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
