//! Asking Cursor for its version and models. The list is also the only sound test of the login.

use cc_bro_core::Result;
use cc_bro_core::process::Host;
use cc_bro_core::transport::{Model, Probe};

use crate::errors::SIGNED_OUT;

pub async fn probe(host: &Host, program: &str) -> Result<Probe> {
    let run = |arg| host.launch(program).arg(arg).output();
    let (version, models) = tokio::try_join!(run("--version"), run("models"))?;
    let mut probe = Probe::default().with_watched_env(["CURSOR_API_KEY", "CURSOR_CONFIG_DIR"]);
    probe.version = version.success()?.version();
    if SIGNED_OUT.matches(&format!("{} {}", models.stderr, models.text())) {
        return Ok(probe.with_login(false));
    }
    let listing = models.success()?.text();
    let rows: Vec<(&str, &str)> = listing.lines().filter_map(row).collect();
    let models = rows.iter().map(|(id, _)| Model::variant(id));
    let mut probe = probe.with_login(true).with_models(models);
    // Each run saves its model as the user's own, so the saved one disturbs least.
    let marked = |marker: &str| {
        rows.iter()
            .find(|(_, label)| markers(label).any(|it| it == marker))
    };
    if let Some((id, _)) = marked("current").or_else(|| marked("default")) {
        probe.set_default(id);
    }
    Ok(probe)
}

/// `id - Label (markers)`, in which the label is optional.
fn row(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let (id, rest) = line.split_once(' ').unwrap_or((line, ""));
    let is_id = !id.is_empty()
        && id
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter));
    let is_label = rest.is_empty() || rest.trim_start().starts_with(['-', '(']);
    if is_id && is_label {
        Some((id, rest))
    } else {
        None
    }
}

fn markers(label: &str) -> impl Iterator<Item = &str> {
    label
        .split('(')
        .skip(1)
        .flat_map(|group| group.split([',', ')']))
        .map(str::trim)
}
