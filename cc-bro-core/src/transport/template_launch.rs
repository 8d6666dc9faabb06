//! Launching a CLI from a user's definition. This is the I/O that the template engine leaves out.

use super::{Probe, SessionSpec};
use crate::process::{Host, Launch};
use crate::template::{Invocation, Setup, Values};
use crate::token::digest;
use crate::{ErrorKind, Remedy, Result, ResultExt, platform};

impl Setup {
    /// The values for a call under `spec`, without a prompt or a session. The support files are
    /// written first.
    pub fn prepare(&self, spec: &SessionSpec) -> Result<Values> {
        let mut values = values(&spec.host);
        values.access = spec.access;
        values.model = spec.model.clone();
        values.effort = spec.effort.clone();
        if self.files.is_empty() {
            return Ok(values);
        }
        values.files = spec
            .host
            .protected_dir(&format!("files/{}", digest(format!("{:?}", self.files))))?;
        // CLIs split lists of paths at commas, and ignore a policy file that they then cannot find.
        if values.files.to_string_lossy().contains(',') {
            let error = ErrorKind::Invalid.because(format!(
                "support files cannot lie in {}, which has a comma",
                values.files.display()
            ));
            return Err(error.with_remedy(Remedy::MoveHome));
        }
        for (name, content) in &self.files {
            let path = values.files.join(name);
            platform::replace_file(&path, content.as_bytes())
                .or_fail(ErrorKind::Store, format!("cannot write {}", path.display()))?;
        }
        Ok(values)
    }

    /// The declared models, and the version if the definition has `versionArgs`. The login is
    /// unknown.
    pub async fn probe(&self, host: &Host) -> Result<Probe> {
        let files = self
            .config_files
            .iter()
            .map(|pattern| values(host).fill(pattern, None).map(Into::into));
        let mut probe = Probe {
            models: self.models.clone(),
            watch_files: files.collect::<Result<_>>()?,
            ..Probe::default()
        };
        if !self.version_args.is_empty() {
            let output = host
                .launch(&self.command)
                .args(&self.version_args)
                .output()
                .await?
                .success()?;
            probe.version = output.version().or_else(|| {
                output
                    .text()
                    .lines()
                    .next()
                    .map(|line| crate::text::head(line, 80))
            });
        }
        Ok(probe)
    }
}

fn values(host: &Host) -> Values {
    Values {
        cwd: host.dir().to_owned(),
        home: host.env().get("HOME").unwrap_or_default().into(),
        ..Values::default()
    }
}

impl Invocation {
    /// The launch of this call. Writing [`stdin`](Self::stdin) is left to the caller.
    pub fn launch(&self, host: &Host) -> Launch {
        self.env.iter().fold(
            host.launch(&self.program).args(&self.args),
            |launch, (name, value)| launch.env(name, value),
        )
    }
}
