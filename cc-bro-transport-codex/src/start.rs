//! A session from its launch to its first turn.
//!
//! Codex reads the checkout's instructions and starts its MCP servers when a thread is opened. So
//! that waits for the first turn, and the launch need not.

use cc_bro_core::process::Peer;
use cc_bro_core::transport::{Session, SessionSpec, async_trait};
use cc_bro_core::{ErrorKind, Input, Live, Result};

use crate::exec::Exec;
use crate::server;
use crate::session::AppServer;

pub struct Starting {
    program: String,
    /// Until the first turn.
    launched: Option<(Peer, SessionSpec)>,
    session: Option<Box<dyn Session>>,
}

impl Starting {
    pub fn launch(program: &str, spec: SessionSpec) -> Result<Self> {
        Ok(Self {
            program: program.to_owned(),
            launched: Some((server::launch(&spec.host, program)?, spec)),
            session: None,
        })
    }
}

async fn open(peer: Peer, spec: SessionSpec, program: &str) -> Result<Box<dyn Session>> {
    let codex = server::shake_hands(peer, &spec.host, program).await?;
    Ok(match codex.server {
        Ok(peer) => Box::new(AppServer::open(peer, spec).await?),
        Err(cause) => Box::new(Exec::open(program, spec, &cause)?),
    })
}

#[async_trait]
impl Session for Starting {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        if let Some((peer, spec)) = self.launched.take() {
            self.session = Some(open(peer, spec, &self.program).await?);
        }
        match &mut self.session {
            Some(session) => session.turn(input, live).await,
            None => Err(ErrorKind::WorkerFailed.because("Codex did not start")),
        }
    }

    fn is_alive(&self) -> bool {
        match &self.launched {
            Some((peer, _)) => peer.is_running(),
            None => self.session.as_ref().is_some_and(|it| it.is_alive()),
        }
    }
}
