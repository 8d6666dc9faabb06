//! Filling in placeholders.

use std::path::{Path, PathBuf};

use super::{Setup, Template};
use crate::{Access, ErrorKind, Modality, Result};

pub(super) const PLACEHOLDERS: [&str; 9] = [
    "prompt", "session", "model", "effort", "cwd", "home", "files", "file", "fileDir",
];

/// The placeholders that any pattern may use.
pub(super) const EVERYWHERE: [&str; 3] = ["cwd", "home", "files"];

/// What the placeholders stand for in one call.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Values {
    /// `{prompt}`.
    pub prompt: String,
    /// `{session}`. With one, the call is a resume.
    pub session: Option<String>,
    /// `{model}`.
    pub model: Option<String>,
    /// `{effort}`.
    pub effort: Option<String>,
    /// `{cwd}`: the checkout.
    pub cwd: PathBuf,
    /// `{home}`: the user's home directory.
    pub home: PathBuf,
    /// `{files}`: the directory that holds the support files.
    pub files: PathBuf,
    /// Chooses among the definition's access levels.
    pub access: Access,
    /// Each is `{file}` in the route for its kind.
    pub attachments: Vec<(Modality, PathBuf)>,
}

/// One call of a program. No shell is involved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invocation {
    /// The executable.
    pub program: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// Variables to set for it.
    pub env: Vec<(String, String)>,
    /// What to write to its standard input before closing that.
    pub stdin: String,
}

impl Values {
    /// One pass: a value is never searched for further placeholders.
    pub(crate) fn fill(&self, pattern: &str, file: Option<&Path>) -> Result<String> {
        let mut filled = String::new();
        let mut rest = pattern;
        while let Some((before, after)) = rest.split_once('{') {
            filled += before;
            let placeholder = after
                .split_once('}')
                .filter(|(name, _)| PLACEHOLDERS.contains(name));
            let Some((name, tail)) = placeholder else {
                filled.push('{');
                rest = after;
                continue;
            };
            let Some(value) = self.value(name, file) else {
                return Err(ErrorKind::Invalid.because(format!(
                    "the template uses {{{name}}}, and no {name} is chosen"
                )));
            };
            filled += value;
            rest = tail;
        }
        Ok(filled + rest)
    }

    fn value<'a>(&'a self, name: &str, file: Option<&'a Path>) -> Option<&'a str> {
        match name {
            "prompt" => Some(&self.prompt),
            "session" => self.session.as_deref(),
            "model" => self.model.as_deref(),
            "effort" => self.effort.as_deref(),
            "cwd" => self.cwd.to_str(),
            "home" => self.home.to_str(),
            "files" => self.files.to_str(),
            "file" => file?.to_str(),
            _ => file?.parent()?.to_str(),
        }
    }

    fn fill_all(&self, patterns: &[String], file: Option<&Path>) -> Result<Vec<String>> {
        patterns
            .iter()
            .map(|pattern| self.fill(pattern, file))
            .collect()
    }
}

impl Setup {
    /// The call with these arguments, followed by those of the access level.
    pub fn expand(&self, args: &[String], values: &Values) -> Result<Invocation> {
        self.expand_with(args, Vec::new(), values)
    }

    /// Added options go before any `--`, after which they would not be options.
    fn expand_with(
        &self,
        patterns: &[String],
        options: Vec<String>,
        values: &Values,
    ) -> Result<Invocation> {
        let level = match (values.access, self.access.get(&values.access)) {
            (Access::ReadOnly, None) => {
                return Err(ErrorKind::NotAllowed.because("the definition has no read-only form"));
            }
            (_, level) => level.or(self.access.get(&Access::Edit)),
        };
        let dashes = patterns.iter().position(|arg| arg == "--");
        let (flags, operands) = patterns.split_at(dashes.unwrap_or(patterns.len()));
        let mut args = values.fill_all(flags, None)?;
        for (arg, pattern) in args.iter_mut().zip(flags) {
            if pattern.starts_with("{prompt}") && arg.starts_with('-') {
                arg.insert(0, ' ');
            }
        }
        args.extend(values.fill_all(level.map_or(&[], |level| &level.args), None)?);
        args.extend(options);
        args.extend(values.fill_all(operands, None)?);
        let env = self
            .env
            .iter()
            .chain(level.iter().flat_map(|level| &level.env));
        let env = env
            .map(|(name, pattern)| Ok((name.clone(), values.fill(pattern, None)?)))
            .collect::<Result<_>>()?;
        Ok(Invocation {
            program: self.command.clone(),
            args,
            env,
            stdin: String::new(),
        })
    }
}

impl Template {
    /// The call that starts or resumes a session.
    ///
    /// The prompt is passed on unchanged, but for one leading space where it would otherwise act as
    /// a flag (it starts with `-` and starts an argument that no `--` precedes) or, with
    /// `guardSlash`, as a slash command.
    pub fn expand(&self, values: &Values) -> Result<Invocation> {
        let mut values = values.clone();
        let mut options = Vec::new();
        if self.guard_slash && values.prompt.starts_with('/') {
            values.prompt.insert(0, ' ');
        }
        if values.model.is_some() {
            options.extend(values.fill_all(&self.model_args, None)?);
        }
        if values.effort.is_some() {
            options.extend(values.fill_all(&self.effort_args, None)?);
        }
        for (kind, file) in std::mem::take(&mut values.attachments) {
            let route = self.routes.iter().find(|route| route.kind == kind);
            let route = route.ok_or_else(|| {
                ErrorKind::UnsupportedInput.because(format!("the template has no route for {kind}"))
            })?;
            options.extend(values.fill_all(&route.args, Some(&file))?);
            if !route.prompt.is_empty() {
                values.prompt += &format!("\n{}", values.fill(&route.prompt, Some(&file))?);
            }
        }
        let args = if values.session.is_some() {
            &self.resume_args
        } else {
            &self.new_args
        };
        Ok(Invocation {
            stdin: values.fill(&self.stdin, None)?,
            ..self.setup.expand_with(args, options, &values)?
        })
    }
}
