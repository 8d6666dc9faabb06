//! Which JSON Schemas Codex may be given.

use cc_bro_core::json::{at, items};
use serde_json::Value;

/// Whether the provider can enforce a schema. It rejects the whole request unless the root is an object, every
/// object is closed with all its properties required, and only basic keywords appear.
pub(crate) fn is_strict(schema: &Value) -> bool {
    fn strict(node: &Value) -> bool {
        const BASIC: [&str; 8] = [
            "type",
            "properties",
            "required",
            "additionalProperties",
            "items",
            "enum",
            "description",
            "title",
        ];
        let closed = |properties: &serde_json::Map<String, Value>| {
            let required = |name: &String| items(&node["required"]).iter().any(|it| it == name);
            node["additionalProperties"] == false
                && properties
                    .iter()
                    .all(|(name, it)| required(name) && strict(it))
        };
        node.as_object()
            .is_some_and(|keys| keys.keys().all(|key| BASIC.contains(&key.as_str())))
            && match at(node, "/type") {
                "object" => node["properties"].as_object().is_some_and(closed),
                "array" => strict(&node["items"]),
                other => !other.is_empty(),
            }
    }
    schema["type"] == "object" && strict(schema)
}
