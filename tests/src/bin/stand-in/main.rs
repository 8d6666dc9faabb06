//! Stand-ins for CLIs that cannot be installed, and for faults that a real one will not produce.
//!
//! The name that it is started under says which it plays. Each is stricter about its flags than
//! the real one.

mod agy;
mod cursor;
mod mind;
mod toy;

use std::collections::BTreeMap;

fn main() {
    let mut words = std::env::args();
    let name = words.next().unwrap();
    let words: Vec<String> = words.collect();
    mind::append(
        &mind::state_dir().join("launches"),
        &serde_json::json!(words),
    );
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match name.rsplit('/').next().unwrap() {
        "agy" => agy::main(&words),
        "cursor-agent" => cursor::main(&words),
        _ => toy::main(&words),
    }
}

fn die(code: i32, message: &str) -> ! {
    eprintln!("{message}");
    std::process::exit(code)
}

/// How a test wants the CLI to be out of order: `signed-out`, `old`, `no-sandbox` and so on.
fn is(condition: &str) -> bool {
    std::env::var("STAND_IN").is_ok_and(|value| value == condition)
}

/// Reads flags, of which `switches` take no value, and ends the process on any other word.
fn flags<'a>(
    words: &[&'a str],
    switches: &[&str],
    options: &[&str],
    complaint: &str,
) -> BTreeMap<&'a str, &'a str> {
    let mut words = words.iter().copied();
    let mut flags = BTreeMap::new();
    while let Some(word) = words.next() {
        let value = match word {
            _ if switches.contains(&word) => Some(""),
            _ if options.contains(&word) => words
                .next()
                .filter(|value| !value.is_empty() && !value.starts_with('-')),
            _ => None,
        };
        if value.is_none_or(|value| flags.insert(word, value).is_some()) {
            die(2, &format!("{complaint}: {word}"));
        }
    }
    flags
}
