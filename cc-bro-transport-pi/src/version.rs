//! Finding pi's version, and refusing one that is too old.

use std::path::Path;

use cc_bro_core::process::{Host, require_version};
use cc_bro_core::{Result, json, text_file};
use serde_json::Value;

pub(crate) const PACKAGE: &str = "@earendil-works/pi-coding-agent";

/// Earlier versions have no event for the end of a turn, and rewrite the user's settings.
const MINIMUM: &str = "1.1.0";

pub(crate) async fn require(host: &Host, program: &str) -> Result<String> {
    match of_package(&host.find(program)?) {
        Some(version) => require_version(program, version, MINIMUM),
        None => host
            .launch(program)
            .arg("--version")
            .output()
            .await?
            .require_version(MINIMUM),
    }
}

/// `pi --version` loads all of pi, for 300 ms, to print this field.
fn of_package(program: &Path) -> Option<String> {
    let script = program.canonicalize().ok()?;
    let manifest: Value = script
        .ancestors()
        .skip(1)
        .find_map(|dir| text_file::read_json(&dir.join("package.json")).ok())?;
    (json::at(&manifest, "/name") == PACKAGE)
        .then(|| manifest["version"].as_str().map(Into::into))?
}
