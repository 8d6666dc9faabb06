//! Asking agy for its version, login and models.

use cc_bro_core::process::Launch;
use cc_bro_core::transport::{Model, Probe};
use cc_bro_core::{Result, Support};

/// The first with `--settings` and `finished_reason`.
const MINIMUM_VERSION: &str = "1.4.11";

pub(crate) async fn probe(agy: Launch) -> Result<Probe> {
    let (version, models) = tokio::try_join!(
        agy.clone().arg("--version").output(),
        agy.clone().arg("models").output()
    )?;
    let mut probe = Probe::default();
    probe.version = Some(version.require_version(MINIMUM_VERSION)?);
    if !models.status.success()
        && format!("{} {}", models.stderr, models.text()).contains("sign in")
    {
        probe.login = Support::No;
        return Ok(probe);
    }
    probe.login = Support::Yes;
    let listing = models.success()?.text();
    probe.models = listing
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .map(|(id, _)| Model::variant(id.trim()))
        .collect();
    // This calls no model. Signed out it would open a browser, which is why the list comes first.
    let current = agy
        .args(["-p", "/model", "--output-format", "json"])
        .output()
        .await?;
    let current: serde_json::Value = current.text().parse().unwrap_or_default();
    if let Some(id) = current["command"]["data"]["id"]
        .as_str()
        .filter(|id| probe.models.iter().any(|it| it.id == *id))
    {
        probe.set_default(id);
    }
    Ok(probe)
}
