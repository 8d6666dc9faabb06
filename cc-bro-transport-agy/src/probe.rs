//! Asking agy for its version, login and models.

use cc_bro_core::Result;
use cc_bro_core::process::Launch;
use cc_bro_core::transport::{Model, Probe};

use crate::errors::SIGNED_OUT;
use crate::wire::ModelAnswer;

/// The first with `--settings` and `finished_reason`.
const MINIMUM_VERSION: &str = "1.4.11";

pub async fn probe(agy: Launch) -> Result<Probe> {
    let (version, models) = tokio::try_join!(
        agy.clone().arg("--version").output(),
        agy.clone().arg("models").output()
    )?;
    let probe = Probe::default().with_version(version.require_version(MINIMUM_VERSION)?);
    let words = format!("{} {}", models.stderr, models.text());
    if !models.status.success() && SIGNED_OUT.matches(&words) {
        return Ok(probe.with_login(false));
    }
    let listing = models.success()?.text();
    let rows = listing.lines().filter_map(|line| line.split_once('\t'));
    let mut probe = probe
        .with_login(true)
        .with_models(rows.map(|(id, _label)| Model::variant(id.trim())));
    // This calls no model. Signed out it would open a browser, which is why the list comes first.
    let ask_model = agy.args(["-p", "/model", "--output-format", "json"]);
    match serde_json::from_str::<ModelAnswer>(&ask_model.output().await?.text()) {
        Ok(answer) => {
            let id = answer.command.data.id;
            if probe.models.iter().any(|model| model.id == id) {
                probe.set_default(&id);
            }
        }
        Err(error) => tracing::debug!(%error, "agy did not name its default model"),
    }
    Ok(probe)
}
