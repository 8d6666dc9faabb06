//! Asking the CLI for its version, login and models.

use cc_bro_core::transport::{Host, InputSupport, Modality, Model, Probe, Result};

use crate::wire::{Account, ModelRow};
use crate::{MINIMUM_VERSION, launch, paths};

/// The variables that choose the account, the provider, the model or the effort.
const WATCHED_ENV: [&str; 11] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_PROFILE",
    "CLAUDE_CODE_EFFORT_LEVEL",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CONFIG_DIR",
    "*_MODEL",
];

pub(crate) async fn probe(host: &Host, program: &str) -> Result<Probe> {
    // An old version fails to start for an unknown flag, which would not name the cause.
    let output = host.launch(program).arg("--version").output().await?;
    let version = output.require_version(MINIMUM_VERSION)?;

    // Safe mode runs none of the user's hooks or MCP servers either.
    let launch = launch::base(host, program)
        .args(["--safe-mode", "--no-session-persistence"])
        .args(["--permission-mode", "dontAsk"])
        .args(["--settings", r#"{"sandbox": {"enabled": false}}"#]);
    let started = launch::start(launch).await?;
    let applied = started.settings.applied;
    let config = paths::config_dir(host);
    let mut probe = Probe::default()
        .with_version(version)
        .with_login(has_login(&started.initialized.account))
        .with_models(models(started.initialized.models))
        // The `default` row ignores the user's own choice.
        .with_default_model(&applied.model)
        .with_watched_files([
            config.join("settings.json"),
            config.join(".credentials.json"),
        ])
        .with_watched_env(WATCHED_ENV);
    probe.default_effort = applied.effort;
    for model in &mut probe.models {
        // The CLI does not say, and a gateway may put any model behind another name.
        if model.id.contains("claude") {
            model.inputs = InputSupport::text_and(&[Modality::Image, Modality::Pdf]);
        }
    }
    Ok(probe)
}

/// A cloud provider's credentials are not the CLI's to report, so they are taken on trust.
fn has_login(account: &Account) -> bool {
    account.token_source.as_deref() != Some("none")
        || account.api_key_source.is_some()
        || account.subscription_type.is_some()
        || account.api_provider.as_deref() != Some("firstParty")
}

/// One model for each ID, with the rows that resolve to it as its aliases.
fn models(rows: Vec<ModelRow>) -> Vec<Model> {
    let mut models: Vec<Model> = Vec::new();
    for row in rows {
        let id = row.resolved_model.unwrap_or_else(|| row.value.clone());
        let index = models.iter().position(|model| model.id == id);
        let index = index.unwrap_or_else(|| {
            models.push(Model::new(&id).with_efforts(row.supported_effort_levels));
            models.len() - 1
        });
        if row.value != id && row.value != "default" {
            models[index].aliases.push(row.value);
        }
    }
    models
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn aliases_are_folded_into_their_models() {
        let rows = json!([
            {"value": "default", "resolvedModel": "big-2", "supportedEffortLevels": ["low"]},
            {"value": "big", "resolvedModel": "big-2", "supportedEffortLevels": ["low"]},
            {"value": "old-1", "resolvedModel": "old-1"},
        ]);
        let big = Model::new("big-2")
            .with_efforts(["low"])
            .with_aliases(["big"]);
        assert_eq!(
            models(from_value(rows).unwrap()),
            [big, Model::new("old-1")]
        );
    }

    #[test]
    fn only_an_account_with_no_credential_is_signed_out() {
        let signed_in = |account| has_login(&from_value(account).unwrap());
        assert!(!signed_in(
            json!({"tokenSource": "none", "apiProvider": "firstParty"})
        ));
        assert!(signed_in(
            json!({"tokenSource": "none", "apiProvider": "bedrock"})
        ));
        assert!(signed_in(
            json!({"subscriptionType": "max", "apiProvider": "firstParty"})
        ));
    }
}
