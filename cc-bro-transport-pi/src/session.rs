//! Starting `pi --mode rpc`, and making sure that it is in the session and on the model that were asked for.

use std::path::PathBuf;

use cc_bro_core::json::{at, items};
use cc_bro_core::process::{Process, SessionLock};
use cc_bro_core::transport::{Session, SessionSpec, async_trait};
use cc_bro_core::{Access, ErrorKind, Input, Live, Result};
use serde_json::Value;

use crate::turn::Turn;
use crate::{file, rpc};

pub(crate) struct Rpc {
    pub process: Process,
    pub id: String,
    /// It exists, and the session can be resumed, only once the first prompt is in it.
    pub file: PathBuf,
    /// pi lets two processes write one session, and then keeps only the later one's turn.
    _lock: SessionLock,
}

impl Rpc {
    pub async fn open(program: &str, spec: &SessionSpec) -> Result<Self> {
        let dir = spec.host.data_dir("pi")?;
        let lock = spec
            .resume
            .as_ref()
            .map(|id| spec.host.lock_session(id))
            .transpose()?;
        let file = spec
            .resume
            .as_ref()
            .map(|id| file::prepare(&dir, id, spec.host.dir()))
            .transpose()?;
        let unqualified = || ErrorKind::Invalid.because("a pi model is named provider/id");
        let model = spec
            .model
            .as_ref()
            .map(|model| model.split_once('/').ok_or_else(unqualified))
            .transpose()?;
        // The session remembers its tools, so they are named on every start.
        let tools: &[&str] = match spec.access {
            Access::ReadOnly => &["--tools", "read,grep,find,ls", "--no-mcp", "--no-approve"],
            Access::Edit | Access::Full => &["--tools", "read,bash,edit,write"],
        };
        let mut process = (spec
            .host
            .launch(program)
            .args(["--mode", "rpc"])
            .args(tools))
        .option("--provider", model.map(|(provider, _)| provider))
        .option("--model", spec.model.as_ref())
        .option("--thinking", spec.effort.as_ref())
        .option("--session-dir", Some(&dir))
        .option("--session", file)
        .spawn()?;
        let state = rpc::call(&mut process, "get_state").await?;
        verify(
            spec,
            &state,
            &rpc::call(&mut process, "get_available_models").await?,
        )?;
        let id = at(&state, "/sessionId").to_owned();
        let _lock = lock.map_or_else(|| spec.host.lock_session(&id), Ok)?;
        Ok(Self {
            process,
            id,
            file: at(&state, "/sessionFile").into(),
            _lock,
        })
    }
}

/// pi picks a similar model, invents an unknown one, clamps an effort and opens an empty session, all without failing.
fn verify(spec: &SessionSpec, state: &Value, available: &Value) -> Result<()> {
    let (model, effort) = (rpc::model_id(&state["model"]), at(state, "/thinkingLevel"));
    let listed: Vec<String> = items(&available["models"])
        .iter()
        .map(rpc::model_id)
        .collect();
    let wanted = spec.model.as_ref().unwrap_or(&model);
    let provider = wanted.split('/').next();
    if !listed.iter().any(|id| id.split('/').next() == provider) {
        return Err(ErrorKind::NotLoggedIn
            .because(format!("pi has no credential for the provider of {wanted}")));
    }
    if *wanted != model || !listed.contains(wanted) {
        return Err(ErrorKind::Invalid.because(format!("pi does not list the model {wanted}")));
    }
    if let Some(wanted) = spec.effort.as_ref().filter(|wanted| *wanted != effort) {
        return Err(ErrorKind::Invalid
            .because(format!("{model} has no effort {wanted}; pi chose {effort}")));
    }
    match &spec.resume {
        Some(id) if state["sessionId"] != **id || state["messageCount"] == 0 => {
            Err(ErrorKind::SessionLost
                .because(format!("pi opened an empty session in place of {id}")))
        }
        _ => Ok(()),
    }
}

#[async_trait]
impl Session for Rpc {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        Turn::run(self, input, live).await
    }

    fn is_alive(&self) -> bool {
        self.process.is_running()
    }
}
