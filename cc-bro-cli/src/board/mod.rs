//! The board: a page on loopback that is one more view of the crew.

mod guard;
mod markdown;
mod page;
mod routes;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use axum::serve::ListenerExt;
use cc_bro_core::{Crew, Env, ErrorKind, Result, ResultExt, text_file};
use serde::{Deserialize, Serialize};

use crate::api::to_json;
use crate::platform;
use crate::runner::Runner;

/// Keeps the port and the token, so that an open page finds the next runner.
const ADDRESS: &str = "board.json";

/// Exists from `ui` until a runner ends with no page open.
const IN_USE: &str = "board.open";

#[derive(Clone, Serialize, Deserialize)]
struct Address {
    port: u16,
    token: String,
}

/// A board that is being served.
pub struct Board {
    address: Address,
    runner: Arc<Runner>,
    /// That of the latest `ui`. Turns sent from the page run in it.
    env: Mutex<Env>,
    /// Calls in progress. An open page always has one, its watch.
    calls: AtomicUsize,
}

/// The runner's board, if it has one.
#[derive(Default)]
pub struct Slot(Mutex<Option<Arc<Board>>>);

impl Slot {
    /// Serves the board if it is not being served, and returns its URL.
    pub fn open(&self, runner: &Arc<Runner>, env: Env) -> Result<String> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let board = match &*slot {
            Some(board) => board,
            None => slot.insert(
                Board::serve(runner).or_fail(ErrorKind::Internal, "cannot serve the board")?,
            ),
        };
        *board.env.lock().unwrap_or_else(PoisonError::into_inner) = env;
        Ok(format!(
            "http://127.0.0.1:{}/?token={}",
            board.address.port, board.address.token
        ))
    }

    /// Serves the board again for a page that the last runner left open.
    pub fn resume(&self, runner: &Arc<Runner>, env: &Env) {
        if self.0.lock().is_ok_and(|slot| slot.is_none()) && std::path::Path::new(IN_USE).exists() {
            let _ = self.open(runner, env.clone());
        }
    }

    /// Called as the runner ends.
    pub fn release(&self) {
        if self.0.lock().is_ok_and(|slot| {
            slot.as_ref()
                .is_some_and(|board| board.calls.load(Ordering::SeqCst) == 0)
        }) {
            let _ = std::fs::remove_file(IN_USE);
        }
    }
}

impl Board {
    fn serve(runner: &Arc<Runner>) -> std::io::Result<Arc<Self>> {
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let earlier = text_file::read_json::<Address>(ADDRESS.as_ref())
            .ok()
            .and_then(|address| Some((bind(address.port).ok()?, address)));
        let (listener, address) = match earlier {
            Some(earlier) => earlier,
            None => {
                let listener = bind(0)?;
                let address = Address {
                    port: listener.local_addr()?.port(),
                    token: uuid::Uuid::new_v4().simple().to_string(),
                };
                platform::write_private(ADDRESS, &to_json(&address).unwrap_or_default())?;
                (listener, address)
            }
        };
        platform::open_private(IN_USE)?;
        listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(listener)?
            .tap_io(|stream| _ = stream.set_nodelay(true));
        let board = Arc::new(Self {
            address,
            runner: Arc::clone(runner),
            env: Mutex::default(),
            calls: AtomicUsize::new(0),
        });
        tokio::spawn(axum::serve(listener, routes::router(Arc::clone(&board))).into_future());
        Ok(board)
    }

    fn env(&self) -> Env {
        self.env
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    fn crew(&self) -> Crew {
        self.runner.crew.with_env(self.env())
    }
}
