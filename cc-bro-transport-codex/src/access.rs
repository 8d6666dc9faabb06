//! An access level as Codex's own settings.
//!
//! Naming a sandbox mode would replace the user's permission profile, with its deny rules. So each
//! confined level is a profile that extends the user's.

use std::path::{Path, PathBuf};

use cc_bro_core::transport::{Host, SessionSpec};
use cc_bro_core::{Access, ErrorKind, Result};
use serde_json::{Map, Value, json};

use crate::wire::{Config, Layer, Sandbox, WorkspaceWrite};

const PROFILE: &str = "cc-bro";
const READ_ONLY: &str = ":read-only";
const WORKSPACE: &str = ":workspace";
const FULL_ACCESS: &str = ":danger-full-access";
const CHECKOUT: &str = ":workspace_roots";

/// The permission profile to select, and the configuration that goes with it.
pub struct Settings {
    pub profile: &'static str,
    /// Values by dotted key, which Codex merges over the user's for this thread only.
    pub overrides: Map<String, Value>,
}

impl Settings {
    /// `layers` are the sources of `config`, where Codex has named them.
    pub fn new(spec: &SessionSpec, config: &Config, layers: Option<&[Layer]>) -> Result<Self> {
        let host = &spec.host;
        let mut overrides = Map::new();
        // Both call the model between turns.
        overrides.insert("features.goals".into(), false.into());
        overrides.insert("features.memories".into(), false.into());
        if spec.takes_questions {
            let feature = "features.default_mode_request_user_input";
            overrides.insert(feature.into(), true.into());
            // Otherwise every result warns that this feature is unfinished.
            overrides.insert("suppress_unstable_features_warning".into(), true.into());
        }
        let mut profile = match spec.access {
            Access::ReadOnly => {
                disable_mcp(config, &mut overrides);
                read_only_profile(config)
            }
            Access::Edit => {
                let home = Path::new(host.env().get("HOME").unwrap_or_default());
                edit_profile(config, &host.writable_paths(), home)
            }
            Access::Full => {
                return Ok(Self {
                    profile: FULL_ACCESS,
                    overrides,
                });
            }
        };
        if spec.network {
            profile["network"] = json!({"enabled": true});
        }
        // A command that matches one of the user's allow rules runs outside the sandbox, unless the
        // profile denies some path. A denial also costs each turn 30 ms, so it is not always there.
        if layers.is_none_or(|layers| has_rules(host, layers)) {
            let empty = host.data_dir("codex-denied")?;
            profile["filesystem"][empty.to_string_lossy().as_ref()] = "deny".into();
        }
        overrides.insert(format!("permissions.{PROFILE}"), profile);
        Ok(Self {
            profile: PROFILE,
            overrides,
        })
    }
}

/// The `-c` options that define the profile which a saved thread names, and without which Codex's
/// own interface will not resume it. A person is at the keys, so it adds nothing to the user's
/// profile.
pub fn interactive_options(access: Access, config: &Config) -> [String; 2] {
    let base = match access {
        Access::ReadOnly => READ_ONLY,
        Access::Edit | Access::Full => WORKSPACE,
    };
    // A JSON string is a TOML string too.
    let base = json!(users_profile(config).unwrap_or(base));
    [
        format!("permissions.{PROFILE}.extends={base}"),
        format!("default_permissions={PROFILE}"),
    ]
}

/// Fails unless the sandbox that Codex made of the profile is within `access`.
pub fn verify(access: Access, sandbox: Sandbox) -> Result<()> {
    match (access, sandbox) {
        (Access::Full, _) | (_, Sandbox::ReadOnly) | (Access::Edit, Sandbox::WorkspaceWrite) => {
            Ok(())
        }
        _ => Err(ErrorKind::Blocked
            .because(format!(
                "Codex's permission profile allows more than {access} access"
            ))
            .with_hint("Narrow `default_permissions` in Codex's config.toml.")),
    }
}

/// Whether Codex may find command rules, which lie beside each layer of its configuration.
fn has_rules(host: &Host, layers: &[Layer]) -> bool {
    let home = host.config_dir("CODEX_HOME", ".codex");
    let folders = layers.iter().filter_map(|layer| match &layer.name.file {
        Some(file) => file.parent(),
        None => layer.name.dot_codex_folder.as_deref(),
    });
    folders
        .chain([home.as_path()])
        .any(|folder| folder.join("rules").exists())
}

/// MCP servers run outside the sandbox, and the user may have approved their tools in advance.
/// Plugins and apps bring more of them.
fn disable_mcp(config: &Config, overrides: &mut Map<String, Value>) {
    let mut servers = Map::new();
    for name in config.mcp_servers.iter().flat_map(|all| all.keys()) {
        servers.insert(name.clone(), json!({"enabled": false}));
    }
    overrides.insert("mcp_servers".into(), servers.into());
    overrides.insert("features.plugins".into(), false.into());
    overrides.insert("features.apps".into(), false.into());
}

fn read_only_profile(config: &Config) -> Value {
    let base = users_profile(config).unwrap_or(READ_ONLY);
    json!({
        "extends": base,
        "filesystem": writes_as_reads(&filesystem_of(base, config)),
        "network": {"enabled": false},
    })
}

/// It may also write each of `writable` that the user's profile says nothing against.
fn edit_profile(config: &Config, writable: &[PathBuf], home: &Path) -> Value {
    let mut profile = match (users_profile(config), &config.sandbox_workspace_write) {
        (Some(base), _) => json!({"extends": base, "filesystem": {CHECKOUT: {".": "write"}}}),
        (None, Some(settings)) => workspace_profile(settings),
        (None, None) => json!({"extends": WORKSPACE}),
    };
    // The most specific entry wins, so a write below one of these would undo it.
    let mut restricted = Vec::new();
    for (path, access) in filesystem_of(users_profile(config).unwrap_or(WORKSPACE), config) {
        if access == "write" || access == "read" {
            continue;
        }
        let path = match path.strip_prefix('~') {
            Some(rest) => home.join(rest.trim_start_matches('/')),
            None if path == ":root" => PathBuf::from("/"),
            None => PathBuf::from(path),
        };
        restricted.extend(path.canonicalize());
        restricted.push(path);
    }
    for path in writable {
        if !restricted.iter().any(|denied| path.starts_with(denied)) {
            profile["filesystem"][path.to_string_lossy().as_ref()] = "write".into();
        }
    }
    profile
}

/// Codex ignores `[sandbox_workspace_write]` once a profile is selected.
fn workspace_profile(settings: &WorkspaceWrite) -> Value {
    let mut filesystem = Map::new();
    if settings.exclude_slash_tmp {
        filesystem.insert(":slash_tmp".into(), "read".into());
    }
    if settings.exclude_tmpdir_env_var {
        filesystem.insert(":tmpdir".into(), "read".into());
    }
    for root in &settings.writable_roots {
        filesystem.insert(root.clone(), "write".into());
    }
    json!({
        "extends": WORKSPACE,
        "filesystem": filesystem,
        "network": {"enabled": settings.network_access},
    })
}

/// The profile that the user selected, unless it is built in: those have no rules to keep.
fn users_profile(config: &Config) -> Option<&str> {
    let name = config.default_permissions.as_deref();
    name.filter(|name| !name.starts_with(':'))
}

/// The entries of a profile, with those that it inherits.
fn filesystem_of(name: &str, config: &Config) -> Map<String, Value> {
    let mut entries = Map::new();
    let mut seen = Vec::new();
    let mut next = Some(name);
    while let Some(name) = next.filter(|name| !seen.contains(name)) {
        seen.push(name);
        if name == WORKSPACE {
            let built_in = [
                (CHECKOUT.to_owned(), json!({".": "write"})),
                (":tmpdir".to_owned(), json!("write")),
                (":slash_tmp".to_owned(), json!("write")),
            ];
            inherit(&mut entries, &built_in.into_iter().collect());
        }
        let Some(profile) = config.permissions.as_ref().and_then(|all| all.get(name)) else {
            break;
        };
        if let Some(filesystem) = &profile.filesystem {
            inherit(&mut entries, filesystem);
        }
        next = profile.extends.as_deref();
    }
    entries
}

fn inherit(entries: &mut Map<String, Value>, parent: &Map<String, Value>) {
    for (path, inherited) in parent {
        let own = entries.entry(path).or_insert_with(|| inherited.clone());
        if let (Value::Object(own), Value::Object(inherited)) = (own, inherited) {
            inherit(own, inherited);
        }
    }
}

/// The entries that take back each write among `entries`.
fn writes_as_reads(entries: &Map<String, Value>) -> Map<String, Value> {
    let mut reads = Map::new();
    for (path, access) in entries {
        if access == "write" {
            reads.insert(path.clone(), "read".into());
        } else if let Value::Object(below) = access {
            let below = writes_as_reads(below);
            if !below.is_empty() {
                reads.insert(path.clone(), below.into());
            }
        }
    }
    reads
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(config: &str) -> Config {
        toml::from_str(config).unwrap()
    }

    #[test]
    fn read_only_takes_back_inherited_writes_and_no_denial() {
        let config = r#"
            default_permissions = "child"
            permissions.child.extends = "parent"
            permissions.child.filesystem = { "/cache" = "deny", ":tmpdir" = "deny" }
            permissions.parent.extends = ":workspace"
            [permissions.parent.filesystem]
            "/cache" = "write"
            "/out" = "write"
            ":workspace_roots" = { "**/*.env" = "deny" }
        "#;
        let expected = json!({
            "extends": "child",
            "filesystem": {
                "/out": "read",
                ":slash_tmp": "read",
                ":workspace_roots": {".": "read"},
            },
            "network": {"enabled": false},
        });
        assert_eq!(read_only_profile(&parse(config)), expected);
    }

    #[test]
    fn a_profile_that_extends_itself_is_left_for_codex_to_refuse() {
        let config = "default_permissions = 'a'\npermissions.a.extends = 'a'";
        assert_eq!(read_only_profile(&parse(config))["extends"], "a");
    }

    #[test]
    fn an_unconfined_default_is_not_inherited() {
        let config = "default_permissions = ':danger-full-access'";
        let profile = edit_profile(&parse(config), &[], Path::new("/home"));
        assert_eq!(profile["extends"], WORKSPACE);
        assert!(verify(Access::Edit, Sandbox::Other).is_err());
        assert!(verify(Access::ReadOnly, Sandbox::WorkspaceWrite).is_err());
    }

    #[test]
    fn a_cache_is_not_opened_below_a_denial() {
        let config = "default_permissions = 'a'\npermissions.a.filesystem = {'~/.cargo' = 'deny'}";
        let caches = ["/home/.cargo/registry".into(), "/home/.npm".into()];
        let profile = edit_profile(&parse(config), &caches, Path::new("/home"));
        let expected = json!({":workspace_roots": {".": "write"}, "/home/.npm": "write"});
        assert_eq!(profile["filesystem"], expected);
    }
}
