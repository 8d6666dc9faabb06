//! The fallback for a build of Codex that has no app-server: one `codex exec` for each turn.

use cc_bro_core::process::{Host, Launch};
use cc_bro_core::transport::{Session, SessionSpec, async_trait};
use cc_bro_core::{
    Error, ErrorKind, Event, Input, Live, Modality, Result, ResultExt, Usage, text_file,
};

use crate::access::Settings;
use crate::wire::{Config, ExecEvent};
use crate::{errors, items};

pub struct Exec {
    /// The command line up to the session and the attachments.
    launch: Launch,
    notice: String,
    /// The thread's lifetime total. After a resume it is unknown until a turn has ended, and so is
    /// that turn's usage.
    total: Option<Usage>,
}

impl Exec {
    pub fn open(program: &str, spec: SessionSpec, cause: &Error) -> Result<Self> {
        let Settings {
            profile,
            mut overrides,
        } = Settings::new(&spec, &read_config(&spec.host)?, None)?;
        overrides.insert("default_permissions".into(), profile.into());
        overrides.insert("approval_policy".into(), "never".into());
        if let Some(effort) = spec.effort {
            overrides.insert("model_reasoning_effort".into(), effort.into());
        }
        let mut launch = spec
            .host
            .launch(program)
            .args(["exec", "--json", "--skip-git-repo-check"])
            .option("-C", Some(spec.host.dir()))
            .option("-m", spec.model);
        for (key, value) in overrides {
            let value = toml::Value::try_from(value).or_fail(ErrorKind::Internal, &key)?;
            launch = launch.arg("-c").arg(format!("{key}={value}"));
        }
        Ok(Self {
            launch,
            notice: format!(
                "used `codex exec`, which cannot be steered, because this Codex has no \
                 app-server: {cause}"
            ),
            total: match spec.resume {
                Some(_) => None,
                None => Some(Usage::default()),
            },
        })
    }

    fn launch(&self, input: &Input, session: Option<&str>) -> Result<Launch> {
        let mut launch = self.launch.clone().option("resume", session);
        for file in &input.attachments {
            let path = file.path.to_string_lossy();
            if file.modality != Modality::Image || path.contains(',') {
                return Err(ErrorKind::UnsupportedInput.because(format!(
                    "`codex exec` would drop {}: it takes only images, at paths without a comma",
                    file.name
                )));
            }
            launch = launch.arg(format!("--image={path}"));
        }
        Ok(launch.arg("-"))
    }
}

/// Only the server can merge all of Codex's layers of configuration. This reads the user's.
fn read_config(host: &Host) -> Result<Config> {
    let path = host.config_dir("CODEX_HOME", ".codex").join("config.toml");
    if !path.exists() {
        return Ok(Config::default());
    }
    // The error's own text quotes the line, which could hold a token.
    toml::from_str(&text_file::read(&path)?)
        .map_err(|error| error.message().to_owned())
        .or_fail(ErrorKind::Invalid, path.display())
}

#[async_trait]
impl Session for Exec {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        live.emit(Event::warning(&self.notice));
        let mut process = self
            .launch(&input, live.session())?
            .spawn()?
            .tagged_by("type");
        process.send_last(input.text);
        let mut reply = String::new();
        let mut ending = None;
        while let Some(event) = process.receive().await? {
            match event {
                ExecEvent::ThreadStarted { thread_id } => live.report_session(&thread_id)?,
                ExecEvent::ItemStarted { item } => items::report(&item, false, live),
                ExecEvent::ItemCompleted { item } => {
                    items::report(&item, true, live);
                    if let Some(answer) = items::answer(&item) {
                        answer.clone_into(&mut reply);
                    }
                }
                ExecEvent::Retry(error) => live.emit(Event::retry(error.message)),
                ExecEvent::TurnFailed { error } => {
                    ending = Some(Err(errors::from_words(&error.message)));
                }
                ExecEvent::TurnCompleted { usage } => {
                    let total = usage.map(Usage::from);
                    if let (Some(total), Some(earlier)) = (total, self.total) {
                        live.emit(total.since(earlier));
                    }
                    self.total = total;
                    ending = Some(Ok(()));
                }
                ExecEvent::Other => {}
            }
        }
        // The thread stays locked until the process has gone.
        let output = process.finish().await?;
        match ending {
            Some(Ok(())) => Ok(reply),
            Some(Err(error)) => Err(error),
            None => Err(errors::from_words(&output.error().message)),
        }
    }
}
