//! Asking pi for its models.

use std::collections::HashSet;

use cc_bro_core::json::{at, items};
use cc_bro_core::process::Host;
use cc_bro_core::transport::{Model, Probe};
use cc_bro_core::{InputSupport, Result, text_file};
use serde_json::Value;

use crate::rpc;

pub(crate) async fn probe(host: &Host, program: &str) -> Result<Probe> {
    let mut process = host
        .launch(program)
        .args(["--mode", "rpc", "--no-session", "--no-mcp"])
        .spawn()?;
    let current = rpc::model_id(&rpc::call(&mut process, "get_state").await?["model"]);
    let available = rpc::call(&mut process, "get_available_models").await?;
    let mut probe = Probe::default();
    // pi has one default. Each other provider's worker takes its first model.
    let mut has_default = HashSet::new();
    let rows = items(&available["models"]);
    has_default.extend(
        rows.iter()
            .filter(|row| rpc::model_id(row) == current)
            .map(|row| at(row, "/provider")),
    );
    for row in rows {
        let mut model = model(row);
        model.default = model.id == current || has_default.insert(at(row, "/provider"));
        probe.models.push(model);
    }
    // With an unnamed model pi uses its own default, so that one comes first among the defaults.
    probe.models.sort_by_key(|model| model.id != current);
    probe.login = (!probe.models.is_empty()).into();

    let dir = host.config_dir("PI_CODING_AGENT_DIR", ".pi/agent");
    let settings = [
        dir.join("settings.json"),
        host.dir().join(".pi/settings.json"),
    ];
    // With this setting pi echoes an image as if it were sent, and gives the model a placeholder.
    if settings.iter().any(|file| {
        text_file::read_json(file).is_ok_and(|it: Value| it["images"]["blockImages"] == true)
    }) {
        probe.inputs = Some(InputSupport::text_and(&[]));
    }
    probe.watch_files = settings
        .into_iter()
        .chain([dir.join("models.json"), dir.join("auth.json")])
        .collect();
    probe.watch_env = ["PI_CODING_AGENT_DIR", "*_API_KEY"]
        .map(String::from)
        .into();
    Ok(probe)
}

fn model(row: &Value) -> Model {
    let mut model = Model::new(rpc::model_id(row));
    model.inputs = InputSupport::listed(&row["input"]);
    // pi's own rule: the basic levels unless mapped to null, the highest two only if mapped.
    let offered = |level: &&str| match row["thinkingLevelMap"].get(level) {
        Some(mapped) => !mapped.is_null(),
        None => !matches!(*level, "xhigh" | "max"),
    };
    if row["reasoning"] == true {
        model.efforts = ["off", "minimal", "low", "medium", "high", "xhigh", "max"]
            .into_iter()
            .filter(offered)
            .map(Into::into)
            .collect();
    }
    // pi fills these in for a custom model that declares no limit, and such a model rarely has a price.
    let (context, output) = (row["contextWindow"].as_u64(), row["maxTokens"].as_u64());
    let (usual_context, usual_output) = (context == Some(128_000), output == Some(16_384));
    let undeclared = (usual_context && usual_output) || row["cost"]["output"].as_f64() == Some(0.0);
    model.context_tokens = context.filter(|_| !(usual_context && undeclared));
    model.max_output_tokens = output.filter(|_| !(usual_output && undeclared));
    model
}
