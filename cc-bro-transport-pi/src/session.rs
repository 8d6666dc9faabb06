//! A warm `pi --mode rpc`, in the session and on the model that were asked for.

use std::path::PathBuf;

use cc_bro_core::process::{Process, SessionLock};
use cc_bro_core::transport::{Session, SessionSpec, async_trait};
use cc_bro_core::{Access, ErrorKind, Input, Live, Result};

use crate::turn::{Turn, escape_slash};
use crate::wire::{Command, Image, ListedModel, State, TAG};
use crate::{dialog, file, rpc};

/// Plain names are an allowlist, which also hides the tools of extensions.
const READING_TOOLS: &[&str] = &["--tools", "read,grep,find,ls", "--no-mcp", "--no-approve"];

/// With a plus, they are added to the user's own tools, and to those that the session remembers.
const EDITING_TOOLS: &[&str] = &["--tools", "+read,+bash,+edit,+write"];

pub struct Rpc {
    process: Process,
    id: String,
    /// It exists, and the session can be resumed, only once the first prompt is in it.
    file: PathBuf,
    context_size: Option<u64>,
    /// pi lets two processes write one session, and then keeps only the later one's turn.
    _lock: SessionLock,
}

impl Rpc {
    pub async fn open(program: &str, spec: &SessionSpec) -> Result<Self> {
        let dir = spec.host.data_dir("pi")?;
        let mut launch = spec.host.launch(program).args(["--mode", "rpc"]);
        launch = launch.args(match spec.access {
            Access::ReadOnly => READING_TOOLS,
            Access::Edit | Access::Full => EDITING_TOOLS,
        });
        if let Some(model) = &spec.model {
            let Some((provider, _)) = model.split_once('/') else {
                return Err(ErrorKind::Invalid.because("a pi model is named provider/id"));
            };
            launch = launch.args(["--provider", provider, "--model", model]);
        }
        let mut lock = None;
        if let Some(id) = &spec.resume {
            lock = Some(spec.host.lock_session(id)?);
            let file = file::prepare(&dir, id, spec.host.dir()).await?;
            launch = launch.arg("--session").arg(file);
        }
        let mut process = launch
            .option("--thinking", spec.effort.as_ref())
            .option("--session-dir", Some(&dir))
            .spawn()?
            .tagged_by(TAG);
        let state = rpc::state(&mut process).await?;
        let available = rpc::available_models(&mut process).await?;
        verify(spec, &state, &available.models)?;
        let model = state.model.as_ref().map(crate::probe::model);
        let Some(file) = state.session_file else {
            return Err(ErrorKind::Protocol.because("pi named no file for its session"));
        };
        let lock = match lock {
            Some(lock) => lock,
            None => spec.host.lock_session(&state.session_id)?,
        };
        Ok(Self {
            process,
            id: state.session_id,
            file,
            context_size: model.and_then(|model| model.context_tokens),
            _lock: lock,
        })
    }
}

/// Without failing, pi picks a similar model, invents an unknown one, clamps an effort and opens an
/// empty session.
fn verify(spec: &SessionSpec, state: &State, available: &[ListedModel]) -> Result<()> {
    let model = state.model.as_ref().map(ListedModel::full_id);
    let model = model.unwrap_or_else(|| "its default model".to_owned());
    let wanted = spec.model.as_ref().unwrap_or(&model);
    let provider = wanted.split('/').next().unwrap_or_default();
    if !available.iter().any(|listed| listed.provider == provider) {
        let message = format!("pi has no credential for the provider of {wanted}");
        return Err(ErrorKind::NotLoggedIn.because(message));
    }
    if *wanted != model || !available.iter().any(|listed| listed.full_id() == model) {
        return Err(ErrorKind::Invalid.because(format!("pi does not list the model {wanted}")));
    }
    let effort = &state.thinking_level;
    if let Some(wanted) = &spec.effort
        && wanted != effort
    {
        let message = format!("{model} has no effort {wanted}; pi chose {effort}");
        return Err(ErrorKind::Invalid.because(message));
    }
    if let Some(id) = &spec.resume
        && (state.session_id != *id || state.message_count == 0)
    {
        let message = format!("pi opened an empty session in place of {id}");
        return Err(ErrorKind::SessionLost.because(message));
    }
    Ok(())
}

#[async_trait]
impl Session for Rpc {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        let mut images = Vec::new();
        for file in &input.attachments {
            images.push(Image {
                data: file.base64().await?,
                mime_type: file.mime.clone(),
            });
        }
        let mut turn = Turn::new(images.len());
        turn.context_size = self.context_size;
        self.process.send_json(&Command::Prompt {
            message: escape_slash(&input.text),
            images,
        });
        let mut is_resumable = false;
        while !turn.is_over() {
            tokio::select! {
                control = live.control(), if turn.takes_control() => {
                    for command in turn.control(control) {
                        self.process.send_json(&command);
                    }
                }
                output = self.process.expect() => {
                    if let Some(dialog) = turn.handle(output?, live)? {
                        self.process.send_json(&dialog::answer(dialog, live).await);
                    }
                }
            }
            if !is_resumable && self.file.exists() {
                live.report_session(&self.id)?;
                is_resumable = true;
            }
        }
        if turn.has_late_steers() {
            let cleared = rpc::clear_queue(&mut self.process).await?;
            turn.confirm_all_but(cleared.steering.len(), live);
        }
        turn.outcome()
    }

    fn is_alive(&self) -> bool {
        self.process.is_running()
    }
}
