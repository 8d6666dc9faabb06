//! Starting `pi --mode rpc`, and making sure that it is in the session and on the model that were asked for.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use cc_bro_core::process::Process;
use cc_bro_core::text::{at, items};
use cc_bro_core::transport::{Session, SessionSpec, async_trait};
use cc_bro_core::{Access, ErrorKind, Input, Live, Result};
use serde_json::Value;

use crate::rpc;
use crate::turn::Turn;

pub(crate) struct Rpc {
    pub process: Process,
    pub id: String,
    /// It exists, and the session can be resumed, only once the first prompt is in it.
    pub file: PathBuf,
    /// pi lets two processes write one session, and then keeps only the later one's turn.
    _lock: File,
}

impl Rpc {
    pub async fn open(program: &str, spec: &SessionSpec) -> Result<Self> {
        let dir = spec.host.data_dir("pi")?;
        let file = spec.resume.as_ref().map(|id| session_file(&dir, id, spec.host.dir())).transpose()?;
        let lock = spec.resume.as_ref().map(|id| spec.host.lock_session(id)).transpose()?;
        let unqualified = || ErrorKind::Invalid.because("a pi model is named provider/id");
        let model = spec.model.as_ref().map(|model| model.split_once('/').ok_or_else(unqualified)).transpose()?;
        // The session remembers its tools, so they are named on every start.
        let tools: &[&str] = match spec.access {
            Access::ReadOnly => &["--tools", "read,grep,find,ls", "--no-mcp", "--no-approve"],
            Access::Edit | Access::Full => &["--tools", "read,bash,edit,write"],
        };
        let mut process = (spec.host.launch(program).args(["--mode", "rpc"]).args(tools))
            .option("--provider", model.map(|(provider, _)| provider))
            .option("--model", spec.model.as_ref())
            .option("--thinking", spec.effort.as_ref())
            .option("--session-dir", Some(&dir))
            .option("--session", file)
            .spawn()?;
        let state = rpc::call(&mut process, "get_state").await?;
        verify(spec, &state, &rpc::call(&mut process, "get_available_models").await?)?;
        let id = at(&state, "/sessionId").to_owned();
        let _lock = lock.map_or_else(|| spec.host.lock_session(&id), Ok)?;
        Ok(Self { process, id, file: at(&state, "/sessionFile").into(), _lock })
    }
}

/// pi matches IDs by prefix and starts afresh on a missing file, so the file is found here.
fn session_file(dir: &Path, id: &str, checkout: &Path) -> Result<PathBuf> {
    let suffix = format!("_{id}.jsonl");
    let mut files = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let file = files.find(|path| path.to_string_lossy().ends_with(&suffix));
    let file = file.ok_or_else(|| ErrorKind::SessionLost.because(format!("pi's file for session {id} is gone")))?;
    let header =
        File::open(&file).ok().and_then(|file| BufReader::new(file).lines().next()?.ok()?.parse::<Value>().ok());
    match header.as_ref().map(|header| Path::new(at(header, "/cwd"))) {
        Some(original) if original.canonicalize().ok() != checkout.canonicalize().ok() => Err(ErrorKind::SessionLost
            .because(format!("pi would run session {id} in {}, where it began", original.display()))),
        _ => Ok(file),
    }
}

/// pi picks a similar model, invents an unknown one, clamps an effort and opens an empty session, all without failing.
fn verify(spec: &SessionSpec, state: &Value, available: &Value) -> Result<()> {
    let (model, effort) = (rpc::model_id(&state["model"]), at(state, "/thinkingLevel"));
    let listed: Vec<String> = items(&available["models"]).iter().map(rpc::model_id).collect();
    let wanted = spec.model.as_ref().unwrap_or(&model);
    let provider = wanted.split('/').next();
    if !listed.iter().any(|id| id.split('/').next() == provider) {
        return Err(ErrorKind::NotLoggedIn.because(format!("pi has no credential for the provider of {wanted}")));
    }
    if *wanted != model || !listed.contains(wanted) {
        return Err(ErrorKind::Invalid.because(format!("pi does not list the model {wanted}")));
    }
    if let Some(wanted) = spec.effort.as_ref().filter(|wanted| *wanted != effort) {
        return Err(ErrorKind::Invalid.because(format!("{model} has no effort {wanted}; pi chose {effort}")));
    }
    match &spec.resume {
        Some(id) if state["sessionId"] != **id || state["messageCount"] == 0 => {
            Err(ErrorKind::SessionLost.because(format!("pi opened an empty session in place of {id}")))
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
