//! The crew's layers point one way.

use std::path::Path;

use walkdir::WalkDir;

/// Each layer, and those that it may name.
const LAYERS: [(&str, &[&str]); 7] = [
    (
        "api",
        &["engine", "workers", "review", "git", "store", "model"],
    ),
    ("engine", &["workers", "review", "git", "store", "model"]),
    ("workers", &["store", "model"]),
    ("review", &["git", "store", "model"]),
    ("git", &["model"]),
    ("store", &["model"]),
    ("model", &[]),
];

#[test]
fn a_layer_imports_only_from_those_below_it() {
    let import = regex::Regex::new(r"(?m)^use crate::crew::(\w+|\{[^;]*)").unwrap();
    let word = regex::Regex::new(r"\w+").unwrap();
    let is_layer = |name: &str| LAYERS.iter().any(|(layer, _)| *layer == name);
    let crew = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/crew");
    let mut imports = 0;
    for (layer, allowed) in LAYERS {
        for entry in WalkDir::new(crew.join(layer)) {
            let path = entry.unwrap().into_path();
            if path.extension().is_none_or(|extension| extension != "rs") {
                continue;
            }
            let source = std::fs::read_to_string(&path).unwrap();
            for found in import.captures_iter(&source) {
                imports += 1;
                for name in word.find_iter(&found[1]).map(|name| name.as_str()) {
                    let is_upward = is_layer(name) && name != layer && !allowed.contains(&name);
                    assert!(!is_upward, "{} imports {name}", path.display());
                }
            }
        }
    }
    assert!(imports > 50);
}
