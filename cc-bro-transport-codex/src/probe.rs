//! Asking Codex for its version, login and models.

use cc_bro_core::json::{at, items};
use cc_bro_core::process::{Host, Peer};
use cc_bro_core::transport::{Model, Probe};
use cc_bro_core::{InputSupport, Modality, Result, Support};
use serde_json::{Value, json};

use crate::server;

pub(crate) async fn probe(host: &Host, program: &str) -> Result<Probe> {
    let from_server = async {
        let Ok((peer, version)) = server::connect(host, program).await else {
            return Ok(None);
        };
        ask(peer, version, host).await.map(Some)
    };
    // Only this table has the context windows.
    let table = async {
        let output = host
            .launch(program)
            .args(["debug", "models"])
            .output()
            .await?;
        Ok(serde_json::from_slice::<Value>(&output.stdout).unwrap_or_default())
    };
    let (from_server, table): (_, Value) = tokio::try_join!(from_server, table)?;
    let rows = items(&table["models"]);
    let mut probe = match from_server {
        Some(probe) => probe,
        None => {
            let mut probe = Probe::default();
            probe.version = host
                .launch(program)
                .arg("--version")
                .output()
                .await?
                .success()?
                .version();
            probe.inputs = Some(InputSupport::text_and(&[Modality::Image]));
            probe.models = rows.iter().map(from_table).collect();
            probe
        }
    };
    for model in &mut probe.models {
        model.context_tokens = rows
            .iter()
            .find(|row| row["slug"] == *model.id)
            .and_then(|row| row["context_window"].as_u64());
    }
    // Codex drops audio for a model that it does not know, whatever that model can hear.
    probe
        .models
        .iter_mut()
        .for_each(|model| model.inputs.audio = model.inputs.audio.or(Support::No));
    let home = host.config_dir("CODEX_HOME", ".codex");
    probe.watch_files = vec![
        home.join("config.toml"),
        home.join("auth.json"),
        host.dir().join(".codex/config.toml"),
    ];
    probe.watch_env = ["CODEX_HOME", "*_API_KEY"].map(String::from).into();
    Ok(probe)
}

async fn ask(mut peer: Peer, version: Option<String>, host: &Host) -> Result<Probe> {
    let mut probe = Probe::default();
    probe.version = version;
    let config = peer
        .call("config/read", json!({"cwd": host.dir().to_string_lossy()}))
        .await??;
    let account = peer.call("account/read", json!({})).await??;
    probe.login = (account["account"].is_object() || account["requiresOpenaiAuth"] == false).into();
    let list = peer
        .call("model/list", json!({"includeHidden": true}))
        .await??;
    probe.models = items(&list["data"]).iter().map(from_list).collect();
    // The list's own default ignores the configuration.
    if let Some(configured) = config["config"]["model"].as_str() {
        probe.set_default(configured);
    }
    probe.default_effort = config["config"]["model_reasoning_effort"]
        .as_str()
        .map(Into::into);
    Ok(probe)
}

fn from_list(row: &Value) -> Model {
    let mut model = Model::new(at(row, "/id"));
    (model.default, model.unlisted) = (row["isDefault"] == true, row["hidden"] == true);
    model.superseded_by = row["upgrade"].as_str().map(Into::into);
    model.efforts = items(&row["supportedReasoningEfforts"])
        .iter()
        .map(|it| at(it, "/reasoningEffort").into())
        .collect();
    model.inputs = InputSupport::listed(&row["inputModalities"]);
    model
}

fn from_table(row: &Value) -> Model {
    let mut model = Model::new(at(row, "/slug"));
    model.unlisted = row["visibility"] != "list";
    model.efforts = items(&row["supported_reasoning_levels"])
        .iter()
        .map(|it| at(it, "/effort").into())
        .collect();
    model.inputs = InputSupport::listed(&row["input_modalities"]);
    model
}
