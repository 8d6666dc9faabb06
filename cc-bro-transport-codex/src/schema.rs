//! Putting a JSON Schema into the form that Codex's provider can enforce.
//!
//! The provider rejects the whole request unless the root is an object, every object is closed with
//! all its properties required, and only basic keywords appear. Core checks the answer against the
//! original, so a keyword that is left out here still holds.

use cc_bro_core::json::items;
use serde_json::{Map, Value, json};

/// The provider's limit on nesting.
const MAX_DEPTH: usize = 10;

/// The schema to give Codex, or `None` if there is none that would let the model answer as asked.
pub fn strict(schema: &Value) -> Option<Value> {
    if schema["type"] != "object" {
        return None;
    }
    let converter = Converter {
        is_derived: schema["$schema"].is_string() && schema["title"].is_string(),
    };
    converter.convert(schema, 0)
}

struct Converter {
    /// Whether the schema has the marks of one that was derived from a type. Such a schema leaves
    /// objects open and nullable fields optional, though the type has no use for either freedom.
    is_derived: bool,
}

impl Converter {
    fn convert(&self, node: &Value, depth: usize) -> Option<Value> {
        if depth > MAX_DEPTH {
            return None;
        }
        if let Some(target) = node["$ref"].as_str() {
            let is_local = target == "#" || target.strip_prefix("#/$defs/").is_some_and(is_name);
            // The provider allows nothing beside a reference, and only annotations can be lost.
            let stands_alone = node
                .as_object()?
                .keys()
                .all(|key| key == "$ref" || is_note(key));
            if !is_local || !stands_alone {
                return None;
            }
            return Some(json!({"$ref": target}));
        }
        let mut strict = Map::new();
        for (keyword, value) in node.as_object()? {
            let (keyword, value) = match keyword.as_str() {
                "type" | "enum" | "description" | "title" => (keyword.as_str(), value.clone()),
                "const" => ("enum", json!([value])),
                "items" => ("items", self.convert(value, depth + 1)?),
                "properties" => ("properties", self.convert_each(value, depth + 1)?),
                "$defs" if depth == 0 => ("$defs", self.convert_each(value, depth + 1)?),
                "anyOf" | "oneOf" => {
                    let options = value.as_array()?.iter();
                    let options = options.map(|option| self.convert(option, depth + 1));
                    ("anyOf", options.collect::<Option<Value>>()?)
                }
                "required" | "additionalProperties" => continue,
                other if is_note(other) || is_bound(other) => continue,
                _ => return None,
            };
            strict.insert(keyword.to_owned(), value);
        }
        if has_type(node, "object") {
            strict.insert("required".into(), self.required(node)?);
            strict.insert("additionalProperties".into(), false.into());
        }
        let lacks_items = has_type(node, "array") && !strict.contains_key("items");
        let is_typed_once = strict.contains_key("type") != strict.contains_key("anyOf");
        if lacks_items || !is_typed_once {
            return None;
        }
        Some(strict.into())
    }

    fn convert_each(&self, nodes: &Value, depth: usize) -> Option<Value> {
        let mut converted = Map::new();
        for (name, node) in nodes.as_object()? {
            converted.insert(name.clone(), self.convert(node, depth)?);
        }
        Some(converted.into())
    }

    /// The names of all an object's properties, if it may be closed with all of them required.
    fn required(&self, object: &Value) -> Option<Value> {
        let properties = object["properties"].as_object()?;
        let required = items(&object["required"]);
        let is_closed = match object.get("additionalProperties") {
            Some(others) => others == false,
            None => self.is_derived,
        };
        let is_described =
            |name: &Value| name.as_str().is_some_and(|it| properties.contains_key(it));
        if !is_closed || !required.iter().all(is_described) {
            return None;
        }
        let mut names = required.to_vec();
        for (name, property) in properties {
            if names.iter().any(|it| it == name) {
                continue;
            }
            if !self.is_derived || !(is_nullable(property) || property.get("default").is_some()) {
                return None;
            }
            names.push(name.as_str().into());
        }
        Some(names.into())
    }
}

fn is_name(text: &str) -> bool {
    !text.contains('/')
}

fn is_note(keyword: &str) -> bool {
    matches!(
        keyword,
        "$schema" | "$comment" | "title" | "description" | "default" | "examples" | "deprecated"
    )
}

/// A keyword that narrows a value without changing its shape. Providers differ on these.
fn is_bound(keyword: &str) -> bool {
    matches!(
        keyword,
        "format"
            | "pattern"
            | "minimum"
            | "maximum"
            | "exclusiveMinimum"
            | "exclusiveMaximum"
            | "multipleOf"
            | "minLength"
            | "maxLength"
            | "minItems"
            | "maxItems"
            | "uniqueItems"
    )
}

fn has_type(node: &Value, name: &str) -> bool {
    node["type"] == name || items(&node["type"]).iter().any(|it| it == name)
}

fn is_nullable(node: &Value) -> bool {
    has_type(node, "null") || items(&node["anyOf"]).iter().any(is_nullable)
}

#[cfg(test)]
#[expect(dead_code, reason = "only the schemas of these types are used")]
mod tests {
    use std::collections::BTreeMap;

    use schemars::{JsonSchema, schema_for};

    use super::*;

    #[derive(JsonSchema)]
    struct Finding {
        line: u32,
        fix: Option<String>,
        /// How bad it is.
        level: Level,
    }

    #[derive(JsonSchema)]
    enum Level {
        /// It must be fixed.
        Fault,
        Remark {
            topic: String,
        },
    }

    #[test]
    fn a_derived_schema_is_enforced() {
        let closed = |properties: Value, required: &[&str]| {
            json!({
                "type": "object",
                "properties": properties,
                "required": required,
                "additionalProperties": false,
            })
        };
        let properties = json!({
            "line": {"type": "integer"},
            "fix": {"type": ["string", "null"]},
            "level": {"$ref": "#/$defs/Level"},
        });
        let remark = closed(json!({"topic": {"type": "string"}}), &["topic"]);
        let mut expected = closed(properties, &["line", "level", "fix"]);
        expected["title"] = json!("Finding");
        expected["$defs"] = json!({"Level": {"anyOf": [
            {"type": "string", "enum": ["Fault"], "description": "It must be fixed."},
            closed(json!({"Remark": remark}), &["Remark"]),
        ]}});
        assert_eq!(strict(schema_for!(Finding).as_value()), Some(expected));
    }

    #[test]
    fn what_the_provider_would_reject_or_distort_is_not_sent() {
        #[derive(JsonSchema)]
        struct Map {
            counts: BTreeMap<String, u8>,
        }
        #[derive(JsonSchema)]
        struct Any {
            value: Value,
        }
        #[derive(JsonSchema)]
        struct Tuple {
            pair: (u8, String),
        }
        let open = json!({"type": "object", "properties": {"a": {"type": "null"}}});
        for schema in [
            schema_for!(Map).to_value(),
            schema_for!(Any).to_value(),
            schema_for!(Tuple).to_value(),
            schema_for!(Vec<u8>).to_value(),
            open,
        ] {
            assert_eq!(strict(&schema), None, "{schema}");
        }
    }
}
