//! Asking Codex for its version, login and models.

use cc_bro_core::process::{Host, Peer};
use cc_bro_core::transport::{Model, Probe};
use cc_bro_core::{ErrorKind, InputSupport, Modality, Result, Support};

use crate::server;
use crate::wire::{ListModels, ListedModel, ModelRow, ModelTable, ReadAccount, ReadConfig};

/// Bounds a server whose cursor never ends.
const MAX_PAGES: usize = 100;

pub async fn probe(host: &Host, program: &str) -> Result<Probe> {
    let (codex, table) = tokio::try_join!(server::connect(host, program), table(host, program))?;
    let mut probe = match codex.server {
        Ok(peer) => ask_server(peer, host).await?,
        Err(_) => Probe::default()
            .with_inputs(InputSupport::text_and(&[Modality::Image]))
            .with_models(table.models.iter().map(from_table)),
    };
    for model in &mut probe.models {
        let row = table.models.iter().find(|row| row.slug == model.id);
        model.context_tokens = row.and_then(|row| row.context_window);
        // Codex drops audio for a model that it does not know, whatever that model can hear.
        model.inputs.audio = model.inputs.audio.or(Support::No);
    }
    let home = host.config_dir("CODEX_HOME", ".codex");
    Ok(probe
        .with_version(codex.version)
        .with_watched_files([
            home.join("config.toml"),
            home.join("auth.json"),
            host.dir().join(".codex/config.toml"),
        ])
        .with_watched_env(["CODEX_HOME", "*_API_KEY"]))
}

/// Only this table has the context windows. It is a debugging aid, so the probe can do without.
async fn table(host: &Host, program: &str) -> Result<ModelTable> {
    let launch = host.launch(program).args(["debug", "models"]);
    let output = launch.output().await?;
    Ok(
        serde_json::from_slice(&output.stdout).unwrap_or_else(|error| {
            tracing::debug!(%error, "cannot read `codex debug models`");
            ModelTable::default()
        }),
    )
}

async fn ask_server(mut peer: Peer, host: &Host) -> Result<Probe> {
    let read = ReadConfig {
        cwd: host.dir(),
        include_layers: false,
    };
    let config = peer.ask_concealed(&read).await??.config;
    let account = peer.ask(&ReadAccount {}).await??;
    let mut probe = Probe::default()
        .with_login(account.account.is_some() || !account.requires_openai_auth)
        .with_models(list_models(&mut peer).await?);
    // The list's own default ignores the configuration.
    if let Some(model) = &config.model {
        probe.set_default(model);
    }
    probe.default_effort = config.model_reasoning_effort;
    Ok(probe)
}

async fn list_models(peer: &mut Peer) -> Result<Vec<Model>> {
    let mut models = Vec::new();
    let mut request = ListModels {
        include_hidden: true,
        cursor: None,
    };
    for _ in 0..MAX_PAGES {
        let page = peer.ask(&request).await??;
        models.extend(page.data.into_iter().map(from_list));
        if page.next_cursor.is_none() {
            return Ok(models);
        }
        request.cursor = page.next_cursor;
    }
    Err(ErrorKind::Protocol.because(format!("Codex lists over {MAX_PAGES} pages of models")))
}

fn from_list(listed: ListedModel) -> Model {
    let efforts = listed.supported_reasoning_efforts;
    let mut model = Model::new(listed.id)
        .with_efforts(efforts.into_iter().map(|it| it.effort))
        .with_inputs(InputSupport::listed(&listed.input_modalities));
    model.default = listed.is_default;
    model.unlisted = listed.hidden;
    model.superseded_by = listed.upgrade;
    model
}

fn from_table(row: &ModelRow) -> Model {
    let mut model = Model::new(&row.slug)
        .with_efforts(row.supported_reasoning_levels.iter().map(|it| &it.effort))
        .with_inputs(InputSupport::listed(&row.input_modalities));
    model.unlisted = row.visibility != "list";
    model
}
