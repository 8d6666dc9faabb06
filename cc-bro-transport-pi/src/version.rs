//! Finding pi's version, and refusing one that is too old.

use std::path::Path;

use cc_bro_core::process::{Host, require_version};
use cc_bro_core::{Result, text_file};
use serde::Deserialize;

pub const PACKAGE: &str = "@earendil-works/pi-coding-agent";

/// Earlier versions have no event for the end of a turn, and rewrite the user's settings.
const MINIMUM: &str = "1.1.0";

pub async fn require(host: &Host, program: &str) -> Result<String> {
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

#[derive(Deserialize)]
struct Manifest {
    name: String,
    version: String,
}

/// `pi --version` loads all of pi, for 300 ms, to print this field.
fn of_package(program: &Path) -> Option<String> {
    let script = program.canonicalize().ok()?;
    let manifest: Manifest = script
        .ancestors()
        .skip(1)
        .find_map(|dir| text_file::read_json(&dir.join("package.json")).ok())?;
    if manifest.name != PACKAGE {
        return None;
    }
    Some(manifest.version)
}
