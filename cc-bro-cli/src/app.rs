//! What a command implements, and what it is given to run with.

use std::cell::OnceCell;
use std::io::IsTerminal;

use cc_bro_core::transport::Registry;
use cc_bro_core::{ErrorKind, Result};

use crate::client::Client;
use crate::mcp::Tool;
use crate::output::{self, Exit, Output};
use crate::request::Request;

/// The arguments of one subcommand.
pub trait Command {
    /// Its MCP tool. There is no default, so that no command is left out by accident.
    ///
    /// No tool may change policy, accept a note, or run a command of the caller's choosing.
    const TOOL: Option<Tool>;

    fn run(self, app: &App) -> Result<Exit>;
}

/// One run of a command.
pub struct App {
    pub output: Output,
    registry: Registry,
    client: OnceCell<Client>,
}

impl App {
    pub fn new(registry: Registry, output: Output) -> Self {
        Self {
            output,
            registry,
            client: OnceCell::new(),
        }
    }

    /// The first call creates the home and moves this process into it.
    pub fn client(&self) -> Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let client = Client::new(&self.registry)?;
        Ok(self.client.get_or_init(|| client))
    }

    /// Sends a request, and returns its answer.
    pub fn call<R: Request>(&self, request: R) -> Result<R::Answer> {
        self.client()?.call(request)?.parse()
    }

    /// Sends a request, and prints its answer: as JSON, or as the text that `render` makes of it.
    pub fn show<R: Request>(
        &self,
        request: R,
        render: impl FnOnce(R::Answer) -> String,
    ) -> Result<Exit> {
        let answer = self.client()?.call(request)?;
        if self.output.json {
            output::print_json(answer.text());
        } else {
            output::print(&render(answer.parse()?));
        }
        Ok(Exit::Done)
    }
}

/// Whether a person is there to ask.
pub fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Refuses what only a person may do, when no person is there.
pub fn require_terminal(action: &str, hint: impl Into<String>) -> Result<()> {
    if has_terminal() {
        return Ok(());
    }
    Err(ErrorKind::NotAllowed
        .because(format!("{action} needs a terminal"))
        .with_hint(hint))
}
