//! Refusing a definition that holds a credential, as it would be stored and shown.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::Problem;

/// The endings of the names of variables and flags that take a secret.
const SECRET_NAMES: [&str; 6] = [
    "apikey",
    "accesskey",
    "token",
    "secret",
    "password",
    "passwd",
];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"\b(sk-|sk_live_|gh[pousr]_|github_pat_|xox[abp]-|AIza|AKIA|hf_|glpat-)[\w-]{16}",
        r"\beyJ[\w-]{10,}\.[\w-]{10}",
        r"(?i:\bbearer [\w.~+/-]{12})",
        r#"(?i:(api[-_]?key|access[-_]key|token|secret|password)"?[=:] ?"?[\w.~+/-]{8})"#,
        r"://[\w.-]+:[\w.%~+-]+@",
    ];
    Regex::new(&format!("(?-u){}", shapes.join("|"))).expect("a valid regex")
});

/// Adds a problem for each credential within `value`. No message repeats the credential.
pub(super) fn find_credentials(value: &Value, path: &str, problems: &mut Vec<Problem>) {
    match value {
        Value::Object(object) => {
            for (key, item) in object {
                let field = format!("{path}.{key}");
                inspect(key, item, field.trim_start_matches('.'), problems);
            }
        }
        Value::Array(items) => {
            let mut flag = "";
            for (index, item) in items.iter().enumerate() {
                inspect(flag, item, &format!("{path}[{index}]"), problems);
                flag = item.as_str().filter(|it| it.starts_with('-')).unwrap_or("");
            }
        }
        _ => {}
    }
}

/// `name` is the key of `item`, or the flag that precedes it.
fn inspect(name: &str, item: &Value, field: &str, problems: &mut Vec<Problem>) {
    let Some(text) = item.as_str() else {
        return find_credentials(item, field, problems);
    };
    let name = name.replace(['-', '_'], "").to_lowercase();
    let names_secret = SECRET_NAMES.iter().any(|end| name.ends_with(end));
    let is_literal = text.len() >= 4 && !text.starts_with(['-', '{']);
    if (names_secret && is_literal) || TOKEN.is_match(text) {
        problems.push(Problem {
            field: field.to_owned(),
            message: "looks like a credential; keep it in your environment or the CLI's own login"
                .to_owned(),
        });
    }
}
