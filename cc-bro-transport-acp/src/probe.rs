//! Asking an agent what it takes and which models it has.
//!
//! Only a session tells, so one is opened and never prompted.

use std::path::Path;
use std::time::Duration;

use cc_bro_core::process::Host;
use cc_bro_core::transport::{Model, Probe, SessionSpec};
use cc_bro_core::{ErrorKind, InputSupport, Modality, Result, Support};

use crate::Acp;
use crate::connection::{connect, failure};
use crate::quirks::Make;
use crate::wire::{Agent, ModelFacts, NewSession, SessionOptions};

pub async fn probe(acp: &Acp, host: &Host) -> Result<Probe> {
    // Not in the checkout: an agent may write to a project's configuration as it starts.
    let dir = host.data_dir("acp-probe")?;
    let spec = SessionSpec::new(host.clone());
    let ask = async {
        let (mut peer, agent) = connect(acp, &spec, &dir).await?;
        let session = peer.ask(&NewSession::at(&dir)).await?;
        // Gemini leaves a lock behind, which stalls its next start, if it is ended in a hurry.
        peer.end(Duration::from_secs(2)).await;
        Ok((agent, session.map_err(failure)))
    };
    let ((agent, session), mut probe) = tokio::try_join!(ask, acp.setup.probe(host))?;
    let make = Make::of(&agent);
    probe.inputs = Some(inputs(&agent, &probe.models));
    probe.configures_inputs = make.configures_inputs();
    probe.version = probe.version.or(agent.agent_info.version);
    probe.watch_env = vec!["*_API_KEY".into()];
    let session = match session {
        Ok(session) => session,
        Err(error) if error.kind == ErrorKind::NotLoggedIn => return Ok(probe.with_login(false)),
        Err(error) => return Err(error),
    };
    if !acp.options.models_args.is_empty() {
        let values = acp.setup.prepare(&spec)?;
        let call = acp.setup.expand(&acp.options.models_args, &values)?;
        let output = call.launch(host).dir(&dir).output().await?.success()?;
        probe.models.extend(described(&output.text()));
    }
    add_offered(&mut probe, &session.options);
    if make == Make::PiAcp
        && let Err(error) = add_pi_inputs(&mut probe, host, &dir).await
    {
        tracing::debug!(%error, "pi did not say which of its models take images");
    }
    // The project's own configuration was not in effect here. Its models are checked on opening.
    let mut files = probe.watch_files.iter();
    if files.any(|file| file.parent() == Some(host.dir()) && file.exists()) {
        probe.models.clear();
    }
    Ok(probe)
}

/// What the agent carries. `declared` are the models in its definition.
fn inputs(agent: &Agent, declared: &[Model]) -> InputSupport {
    let offered = &agent.agent_capabilities.prompt_capabilities;
    let is_declared = declared.iter().any(|it| it.inputs.pdf == Support::Yes);
    let pdf = if !offered.embedded_context {
        Support::No
    } else if Make::of(agent).forwards_pdf() || is_declared {
        Support::Yes
    } else {
        Support::Unknown
    };
    InputSupport {
        image: offered.image.into(),
        audio: offered.audio.into(),
        pdf,
        ..InputSupport::text_and(&[])
    }
}

/// Adds the session's models to those that are already described.
fn add_offered(probe: &mut Probe, session: &SessionOptions) {
    let (ids, current): (Vec<&str>, _) = match session.get("model") {
        Some(option) => (option.values().collect(), &option.current_value),
        None => {
            let listed = session.models.available_models.iter();
            let ids = listed.map(|model| model.model_id.as_str());
            (ids.collect(), &session.models.current_model_id)
        }
    };
    for id in ids {
        if !probe.models.iter().any(|known| known.id == id) {
            let mut model = Model::new(id);
            model.any_effort = session.config_options.is_some();
            probe.models.push(model);
        }
    }
    if !current.is_empty() && !probe.models.iter().any(|model| model.default) {
        probe.set_default(current);
    }
    // A session lists the efforts of its current model only.
    if let Some(efforts) = session.get("thought_level")
        && let Some(model) = probe.models.iter_mut().find(|it| it.id == *current)
    {
        model.efforts = efforts.values().map(Into::into).collect();
        model.any_effort = false;
    }
}

/// pi-acp offers images whatever the model, and pi drops them for some. Its table says for which:
/// a row begins with the provider and the model, and ends with `yes` or `no`.
async fn add_pi_inputs(probe: &mut Probe, host: &Host, dir: &Path) -> Result<()> {
    let program = host.env().get("PI_ACP_PI_COMMAND");
    let program = program.map_or("pi".into(), |name| name.to_string_lossy());
    let launch = host.launch(&program).arg("--list-models").dir(dir);
    let table = launch.output().await?.success()?.text();
    let mut rows = table.lines();
    if !rows.next().is_some_and(|it| it.trim().ends_with("images")) {
        return Err(ErrorKind::Protocol.because("the last column is not `images`"));
    }
    for row in rows {
        let cells: Vec<&str> = row.split_whitespace().collect();
        let [provider, name, .., images] = cells[..] else {
            continue;
        };
        let id = format!("{provider}/{name}");
        if let Some(model) = probe.models.iter_mut().find(|model| model.id == id) {
            model.inputs.image = (images == "yes").into();
        }
    }
    Ok(())
}

/// Reads a listing in which each model is a line with its ID, then an indented JSON object.
fn described(listing: &str) -> impl Iterator<Item = Model> {
    listing.split("\n}").filter_map(|block| {
        let (id, json) = block.trim().split_once('\n')?;
        let facts: ModelFacts = serde_json::from_str(&format!("{json}}}")).ok()?;
        let takes = |kind: Modality| facts.capabilities.takes(kind).map(Support::from);
        let mut model = Model::new(id.trim())
            .with_inputs(InputSupport::from_fn(|kind| {
                takes(kind).unwrap_or_default()
            }))
            .with_efforts(facts.variants.keys());
        if facts.limit.context > 0 {
            model.context_tokens = Some(facts.limit.context);
        }
        if facts.limit.output > 0 {
            model.max_output_tokens = Some(facts.limit.output);
        }
        Some(model)
    })
}
