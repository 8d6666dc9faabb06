//! Asking pi for its models.

use std::collections::HashSet;
use std::path::Path;

use cc_bro_core::process::Host;
use cc_bro_core::transport::{Model, Probe};
use cc_bro_core::{InputSupport, Result, text_file};

use crate::rpc;
use crate::wire::{ListedModel, Settings, TAG};

const EFFORTS: [&str; 7] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

/// What pi reports for a custom model that declares no limits.
const ASSUMED_CONTEXT: u64 = 128_000;
const ASSUMED_OUTPUT: u64 = 16_384;

pub async fn probe(host: &Host, program: &str) -> Result<Probe> {
    let mut launch = host
        .launch(program)
        .args(["--mode", "rpc", "--no-session", "--no-mcp"]);
    // pi keeps compiled code in `TMPDIR`, which is new for each confined launch. This cache is only
    // for confined probes, so code that one of them planted could gain no rights by it.
    if host.sandbox().is_enabled() {
        launch = launch.env("NODE_COMPILE_CACHE", host.data_dir("pi-compiled")?);
    }
    let mut process = launch.spawn()?.tagged_by(TAG);
    let current = rpc::state(&mut process).await?.model;
    let current = current.as_ref().map(ListedModel::full_id);
    let mut listed = rpc::available_models(&mut process).await?.models;
    // Each provider's worker takes its first model as the default, so pi's own goes first.
    listed.sort_by_key(|row| Some(row.full_id()) != current);
    let mut providers = HashSet::new();
    let mut probe = Probe::default().with_login(!listed.is_empty());
    for row in &listed {
        let mut model = model(row);
        model.default = providers.insert(&row.provider);
        probe.models.push(model);
    }

    let dir = host.config_dir("PI_CODING_AGENT_DIR", ".pi/agent");
    let settings = [
        dir.join("settings.json"),
        host.dir().join(".pi/settings.json"),
    ];
    if settings.iter().any(|file| blocks_images(file)) {
        probe.inputs = Some(InputSupport::text_and(&[]));
    }
    let accounts = [dir.join("models.json"), dir.join("auth.json")];
    Ok(probe
        .with_watched_files(settings.into_iter().chain(accounts))
        .with_watched_env(["PI_CODING_AGENT_DIR", "*_API_KEY"]))
}

/// With this setting pi echoes an image as if it were sent, and gives the model a placeholder.
fn blocks_images(settings: &Path) -> bool {
    text_file::read_json::<Settings>(settings)
        .is_ok_and(|settings| settings.images.is_some_and(|images| images.block_images))
}

pub fn model(row: &ListedModel) -> Model {
    let mut model = Model::new(row.full_id()).with_inputs(InputSupport::listed(&row.input));
    if row.reasoning {
        model = model.with_efforts(EFFORTS.into_iter().filter(|it| offers(row, it)));
    }
    model.context_tokens = row.context_window;
    model.max_output_tokens = row.max_tokens;
    // A model whose limits pi only assumed has both figures, or else has no price.
    let same_context = row.context_window == Some(ASSUMED_CONTEXT);
    let same_output = row.max_tokens == Some(ASSUMED_OUTPUT);
    let is_free = row.cost.as_ref().is_some_and(|cost| cost.output == 0.0);
    if same_context && (same_output || is_free) {
        model.context_tokens = None;
    }
    if same_output && (same_context || is_free) {
        model.max_output_tokens = None;
    }
    model
}

/// pi's own rule: the basic levels unless mapped to null, the highest two only if mapped.
fn offers(row: &ListedModel, effort: &str) -> bool {
    match row.thinking_level_map.get(effort) {
        Some(mapped) => mapped.is_some(),
        None => !matches!(effort, "xhigh" | "max"),
    }
}
