//! The part of a definition that says how to start a CLI, whatever protocol it then speaks.

use std::collections::BTreeMap;

use serde_json::Value;

use super::fields::Fields;
use crate::transport::{Actions, Confinement, Descriptor, Model};
use crate::{Access, InputSupport, Modality, Result};

/// The part of a definition that says how to start its CLI.
///
/// Its keys are `command`, `env`, `files`, `access`, `state`, `sandboxed`, `models`, `configFiles`,
/// `versionArgs` and `actions`.
///
/// Every [`Template`](super::Template) has one. A [`Factory`](crate::transport::Factory) for
/// another protocol can [`parse`](Self::parse) the same keys, and so get the same validation and
/// the same way of launching.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub(crate) command: String,
    pub(super) env: BTreeMap<String, String>,
    /// Support files, by name.
    pub(crate) files: BTreeMap<String, String>,
    pub(super) access: BTreeMap<Access, Level>,
    pub(crate) models: Vec<Model>,
    pub(crate) config_files: Vec<String>,
    pub(crate) version_args: Vec<String>,
    actions: Actions,
    confinement: Confinement,
}

/// What one access level adds to a launch.
#[derive(Clone, Debug, Default)]
pub(super) struct Level {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

impl Setup {
    /// Validates these keys of `json`. Any key that is not one of them, or among `other_keys`, is a
    /// problem.
    pub fn parse(json: &Value, other_keys: &[&'static str]) -> Result<Self> {
        let mut fields = Fields::root(json);
        let setup = Self::read(&mut fields);
        for key in other_keys {
            fields.get(key);
        }
        fields.finish()?;
        Ok(setup)
    }

    /// A worker that takes text. It is confined only if the definition has `state` or `sandboxed`.
    pub fn describe(&self, id: &str) -> Descriptor {
        let mut worker = Descriptor::new(id, &self.command);
        if self.access.contains_key(&Access::ReadOnly) {
            worker = worker.with_read_only();
        }
        worker.confinement = self.confinement.clone();
        worker.actions = self.actions.clone();
        worker
    }

    pub(super) fn read(fields: &mut Fields) -> Self {
        fields.require(&["command"]);
        let command: Option<String> = fields.typed("command", "a string");
        match command.as_deref() {
            Some(path) if path.starts_with('/') => {}
            Some(name) if name.is_empty() || name.contains(['/', ' ', '{', '\0']) => {
                fields.problem(
                    "command",
                    "must be an absolute path or one name on PATH, without arguments",
                );
            }
            _ => {}
        }
        Self {
            command: command.unwrap_or_default(),
            env: read_env(fields),
            files: fields.nested("files", read_files).unwrap_or_default(),
            access: fields.nested("access", read_levels).unwrap_or_default(),
            models: read_models(fields),
            config_files: fields.patterns("configFiles", &[]),
            version_args: fields
                .typed("versionArgs", "an array of strings")
                .unwrap_or_default(),
            actions: fields.nested("actions", read_actions).unwrap_or_default(),
            confinement: read_confinement(fields),
        }
    }
}

fn read_confinement(fields: &mut Fields) -> Confinement {
    let sandboxed = fields.typed("sandboxed", "true or false") == Some(true);
    let Some(state) = fields.get("state") else {
        return if sandboxed {
            Confinement::Own
        } else {
            Confinement::Unconfined
        };
    };
    if sandboxed {
        fields.problem("state", "has no use beside sandboxed");
    }
    if state == "usual" {
        return Confinement::UsualPlaces;
    }
    let paths: Vec<String> = fields
        .typed(
            "state",
            r#"an array of paths, such as ["~/.my-agent"], or "usual""#,
        )
        .unwrap_or_default();
    for (index, path) in paths.iter().enumerate() {
        let is_anchored = ["/", "~/", "{home}/", "$"]
            .iter()
            .any(|start| path.starts_with(start));
        if !is_anchored || path.contains('\0') {
            fields.problem(
                &format!("state[{index}]"),
                "must be a path that starts with /, ~/ or a $VARIABLE",
            );
        }
    }
    Confinement::State(paths)
}

fn read_env(fields: &mut Fields) -> BTreeMap<String, String> {
    let read = |fields: &mut Fields| {
        let mut env = BTreeMap::new();
        for name in fields.keys() {
            if name.is_empty() || name.contains(['=', '\0']) {
                fields.problem(name, "is not a variable's name");
            }
            env.insert(name.to_owned(), fields.pattern(name, &[]));
        }
        env
    };
    fields.nested("env", read).unwrap_or_default()
}

fn read_files(fields: &mut Fields) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for name in fields.keys() {
        if name.is_empty() || name.starts_with('.') || name.contains(['/', '\\', '\0']) {
            fields.problem(name, "must be a plain file name");
        }
        files.insert(
            name.to_owned(),
            fields.typed(name, "the file's text").unwrap_or_default(),
        );
    }
    files
}

fn read_levels(fields: &mut Fields) -> BTreeMap<Access, Level> {
    let read = |(access, key)| {
        let level = fields.nested(key, |fields| Level {
            args: fields.patterns("args", &[]),
            env: read_env(fields),
        })?;
        if access == Access::ReadOnly && level.args.is_empty() && level.env.is_empty() {
            fields.problem(
                key,
                "must have the args or env that keep the CLI from writing",
            );
        }
        Some((access, level))
    };
    Access::ALL
        .into_iter()
        .zip(["read-only", "edit", "full"])
        .filter_map(read)
        .collect()
}

fn read_models(fields: &mut Fields) -> Vec<Model> {
    let Some(list) = fields.get("models") else {
        return Vec::new();
    };
    if !list.is_array() {
        fields.problem("models", "must be an array of objects");
    }
    let read = |fields: &mut Fields| {
        fields.require(&["id"]);
        let inputs: Option<Vec<Modality>> =
            fields.typed("inputs", "an array of text, image, audio, video and pdf");
        Model {
            any_effort: fields.get("efforts").is_none(),
            default: fields.typed("default", "true or false").unwrap_or_default(),
            efforts: fields
                .typed("efforts", "an array of strings")
                .unwrap_or_default(),
            inputs: inputs.map_or(InputSupport::unknown_media(), |media| {
                InputSupport::text_and(&media)
            }),
            ..Model::new(fields.typed::<String>("id", "a string").unwrap_or_default())
        }
    };
    let items = crate::json::items(list).iter().enumerate();
    items
        .filter_map(|(index, model)| fields.within(&format!("models[{index}]"), model, read))
        .collect()
}

fn read_actions(fields: &mut Fields) -> Actions {
    let [login, install, upgrade] = ["login", "install", "upgrade"].map(|key| {
        let command: Option<Vec<String>> =
            fields.typed(key, "an array that begins with an executable");
        if command
            .as_ref()
            .is_some_and(|command| command.first().is_none_or(String::is_empty))
        {
            fields.problem(key, "must begin with an executable");
        }
        command.unwrap_or_default()
    });
    Actions {
        login,
        install,
        upgrade,
    }
}
