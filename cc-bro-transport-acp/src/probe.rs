//! Asking an agent what it takes and which models it has. Only a session tells, so one is opened and never prompted.

use std::time::Duration;

use cc_bro_core::json::{at, items};
use cc_bro_core::process::Host;
use cc_bro_core::transport::{Model, Probe, SessionSpec};
use cc_bro_core::{ErrorKind, InputSupport, Modality, Result, Support};
use serde_json::{Value, json};

use crate::Acp;
use crate::connection::{choices, connect, failure, option};

pub(crate) async fn probe(acp: &Acp, host: &Host) -> Result<Probe> {
    // Not in the checkout: an agent may write to a project's configuration as it starts.
    let dir = host.data_dir("acp-probe")?;
    let ask = async {
        let (mut peer, agent) = connect(acp, &SessionSpec::new(host.clone()), &dir).await?;
        let session = peer
            .call(
                "session/new",
                json!({"cwd": dir.to_string_lossy(), "mcpServers": []}),
            )
            .await?;
        // Gemini leaves a lock behind, which stalls its next start, if it is ended in a hurry.
        peer.end(Duration::from_secs(2)).await;
        Ok((agent, session.map_err(failure)))
    };
    let ((agent, session), mut probe) = tokio::try_join!(ask, acp.setup.probe(host))?;
    probe.version = probe
        .version
        .or(agent["agentInfo"]["version"].as_str().map(Into::into));
    let offers = |capability: &str| {
        Support::from(agent["agentCapabilities"]["promptCapabilities"][capability] == true)
    };
    probe.inputs = Some(InputSupport {
        image: offers("image"),
        audio: offers("audio"),
        pdf: offers("embeddedContext"),
        ..InputSupport::text_and(&[])
    });
    probe.watch_env = vec!["*_API_KEY".into()];
    let session = match session {
        Err(error) if error.kind == ErrorKind::NotLoggedIn => {
            probe.login = Support::No;
            return Ok(probe);
        }
        session => session?,
    };
    if !acp.options.models_args.is_empty() {
        let call = acp.setup.expand(
            &acp.options.models_args,
            &acp.setup.prepare(&SessionSpec::new(host.clone()))?,
        )?;
        probe.models.extend(described(
            &call
                .launch(host)
                .dir(&dir)
                .output()
                .await?
                .success()?
                .text(),
        ));
    }
    add_offered(&mut probe, &session);
    // The project has a configuration of its own, which was not in effect here. Its models are checked on opening.
    if probe
        .watch_files
        .iter()
        .any(|file| file.parent() == Some(host.dir()) && file.exists())
    {
        probe.models.clear();
    }
    Ok(probe)
}

/// Adds the session's models to those that are already described.
fn add_offered(probe: &mut Probe, session: &Value) {
    let (ids, current): (Vec<&str>, _) = match option(session, "model") {
        Some(option) => (choices(option).collect(), at(option, "/currentValue")),
        None => {
            let listed = items(&session["models"]["availableModels"])
                .iter()
                .map(|model| at(model, "/modelId"));
            (listed.collect(), at(session, "/models/currentModelId"))
        }
    };
    probe.configures_inputs = option(session, "model").is_some();
    for id in ids {
        if !probe.models.iter().any(|known| known.id == id) {
            let mut model = Model::new(id);
            model.any_effort = session["configOptions"].is_array();
            probe.models.push(model);
        }
    }
    if !current.is_empty() && !probe.models.iter().any(|model| model.default) {
        probe.set_default(current);
    }
    // A session lists the efforts of its current model only.
    let current = probe.models.iter_mut().find(|model| model.id == current);
    if let Some((model, efforts)) = current.zip(option(session, "thought_level")) {
        (model.efforts, model.any_effort) = (choices(efforts).map(Into::into).collect(), false);
    }
}

/// Reads a listing in which each model is a line with its ID, then an indented JSON object.
fn described(listing: &str) -> Vec<Model> {
    let read = |block: &str| {
        let (id, json) = block.trim().split_once('\n')?;
        let facts: Value = format!("{json}}}").parse().ok()?;
        let mut model = Model::new(id.trim());
        let takes = |kind: Modality| {
            facts["capabilities"]["input"][kind.name()]
                .as_bool()
                .map(Support::from)
        };
        model.inputs = InputSupport::from_fn(|kind| takes(kind).unwrap_or_default());
        let limit = |name: &str| facts["limit"][name].as_u64().filter(|tokens| *tokens > 0);
        (model.context_tokens, model.max_output_tokens) = (limit("context"), limit("output"));
        model.efforts = facts["variants"]
            .as_object()
            .into_iter()
            .flat_map(|variants| variants.keys().cloned())
            .collect();
        Some(model)
    };
    listing.split("\n}").filter_map(read).collect()
}
