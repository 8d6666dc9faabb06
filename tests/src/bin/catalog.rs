//! Regenerates `cc-bro-core/data/catalog.json` from the model tables that pi, OpenCode, Codex and
//! Claude Code ship.

use std::collections::BTreeMap;

use cc_bro_core::json::{at, items};
use cc_bro_core::transport::{Factory, Probe, Transport};
use cc_bro_core::{InputSupport, Modality, Support};
use cc_bro_tests::{World, tools};
use cc_bro_transport_acp::{Acp, AcpAgents};
use cc_bro_transport_claude::Claude;
use regex::Regex;
use serde_json::{Value, json};

/// The makers' own tables in pi, the variable that makes OpenCode list each, and their names.
/// Resellers repeat these models.
const MAKERS: [(&str, &str, &str); 7] = [
    ("anthropic", "ANTHROPIC_API_KEY", "Anthropic"),
    ("deepseek", "DEEPSEEK_API_KEY", "DeepSeek"),
    ("google", "GOOGLE_GENERATIVE_AI_API_KEY", "Google"),
    ("moonshotai", "MOONSHOT_API_KEY", "Moonshot AI"),
    ("openai", "OPENAI_API_KEY", "OpenAI"),
    ("xai", "XAI_API_KEY", "xAI"),
    ("zai", "ZHIPU_API_KEY", "Z.ai"),
];

#[derive(Default)]
struct Facts {
    maker: &'static str,
    inputs: InputSupport,
    reasons: bool,
    context: Option<u64>,
    output: Option<u64>,
    price: Option<f64>,
    sources: Vec<String>,
    aliases: Vec<String>,
}

fn main() {
    let mut world = World::with(&["codex", "opencode", "pi"]);
    let mut models = from_pi(&format!("pi {}", world.sh("pi --version")));
    add_codex(&mut models, &world);
    add_opencode(&mut models, &mut world);
    add_claude(&mut models);
    let dated = Regex::new(r"-20\d\d-?\d\d-?\d\d$").unwrap();
    for id in Vec::from_iter(models.keys().filter(|id| dated.is_match(id)).cloned()) {
        if let Some(undated) = models.get_mut(&*dated.replace(&id, "")) {
            undated.aliases.push(id.clone());
            models.remove(&id);
        }
    }
    let today = jiff::tz::Offset::UTC
        .to_datetime(jiff::Timestamp::now())
        .date();
    let lines: Vec<String> = models
        .iter()
        .map(|(id, facts)| format!("{}: {}", json!(id), entry(id, facts, today)))
        .collect();
    let path = tools::workspace().join("cc-bro-core/data/catalog.json");
    std::fs::write(
        &path,
        format!("{{\"models\": {{\n{}\n}}}}\n", lines.join(",\n")),
    )
    .unwrap();
    println!("{} models in {}", lines.len(), path.display());
}

/// These tables can name only some kinds of input, so their silence on the others is not a no.
fn listed(names: &Value, expressible: &[Modality]) -> InputSupport {
    InputSupport::from_fn(|kind| {
        if expressible.contains(&kind) {
            InputSupport::listed(names).get(kind)
        } else {
            Support::Unknown
        }
    })
}

fn from_pi(source: &str) -> BTreeMap<String, Facts> {
    let mut models = BTreeMap::new();
    for (table, _, maker) in MAKERS {
        let file = tools::modules("pi").join(format!(
            "@earendil-works/pi-ai/dist/providers/data/{table}.json"
        ));
        let table: BTreeMap<String, BTreeMap<String, Value>> =
            cc_bro_core::text_file::read_json(&file).unwrap();
        for (_, row) in table
            .values()
            .flatten()
            .filter(|(key, _)| key.starts_with("chat:"))
        {
            let facts = Facts {
                maker,
                inputs: listed(&row["input"], &[Modality::Text, Modality::Image]),
                reasons: row["reasoning"] == true,
                context: row["contextWindow"].as_u64(),
                output: row["maxTokens"].as_u64(),
                price: row["cost"]["output"].as_f64().filter(|price| *price > 0.0),
                sources: vec![source.to_owned()],
                aliases: Vec::new(),
            };
            models.insert(at(row, "/id").to_owned(), facts);
        }
    }
    models
}

/// Codex's context windows are a subscription's, not the API's, so they are left to the probe.
fn add_codex(models: &mut BTreeMap<String, Facts>, world: &World) {
    let table: Value = world.sh("codex debug models --bundled").parse().unwrap();
    let source = world.sh("codex --version");
    for row in items(&table["models"])
        .iter()
        .filter(|row| row["visibility"] == "list")
    {
        let facts = models.entry(at(row, "/slug").to_owned()).or_insert(Facts {
            maker: "OpenAI",
            ..Facts::default()
        });
        let inputs = listed(
            &row["input_modalities"],
            &[Modality::Text, Modality::Image, Modality::Audio],
        );
        facts.inputs = facts.inputs.combine(inputs, Support::or);
        facts.reasons |= !items(&row["supported_reasoning_levels"]).is_empty();
        facts.sources.push(source.clone());
    }
}

fn add_opencode(models: &mut BTreeMap<String, Facts>, world: &mut World) {
    std::fs::remove_file(world.path("home/.config/opencode/opencode.json")).unwrap();
    for (_, variable, _) in MAKERS {
        world.set(variable, "none");
    }
    let opencode = Acp::new("acp:opencode", &AcpAgents.presets()["opencode"]).unwrap();
    let probe = probe(&opencode, world);
    for model in probe.models {
        let of_maker = model
            .id
            .split_once('/')
            .filter(|(provider, _)| MAKERS.iter().any(|(it, ..)| it == provider));
        if let Some(facts) = of_maker.and_then(|(_, id)| models.get_mut(id)) {
            facts.inputs = facts.inputs.combine(model.inputs, Support::or);
            facts
                .sources
                .push(format!("opencode {}", probe.version.as_ref().unwrap()));
        }
    }
}

fn add_claude(models: &mut BTreeMap<String, Facts>) {
    let probe = probe(&Claude::default(), &World::with(&["claude"]));
    let source = format!("claude {}", probe.version.unwrap());
    for model in probe.models {
        let facts = models.entry(model.id).or_insert(Facts {
            maker: "Anthropic",
            ..Facts::default()
        });
        facts.inputs = facts.inputs.combine(model.inputs, Support::or);
        facts.reasons |= !model.efforts.is_empty();
        facts.sources.push(source.clone());
    }
}

fn probe(transport: &impl Transport, world: &World) -> Probe {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime
        .block_on(transport.probe(&world.spec().host))
        .unwrap()
}

fn entry(id: &str, facts: &Facts, today: jiff::civil::Date) -> Value {
    let tier = facts.price.map(|price| {
        [(5.0, "low"), (25.0, "medium")]
            .iter()
            .find(|(top, _)| price <= *top)
            .map_or("high", |it| it.1)
    });
    // Inputs and limits stay out of the sentence: through a given CLI they may be less than the
    // model's own.
    let kind = if facts.reasons {
        "reasoning"
    } else {
        "non-reasoning"
    };
    let mut summary = format!("A {kind} model from {}", facts.maker);
    if let Some(price) = facts.price {
        summary += &format!(", at ${price} a million API output tokens");
    }
    // `gpt-6.1-sol` is version 6.1 of the line `gpt-#-sol`.
    let numbered = Regex::new(r"^(\D+)(\d{1,2}(?:[.-]\d{1,2})?)(\D*)$")
        .unwrap()
        .captures(id)
        .map(|found| found.extract().1);
    let version = numbered.map(|[_, number, _]| {
        number
            .split(['.', '-'])
            .map(|part| part.parse::<u32>().unwrap())
            .collect::<Vec<_>>()
    });
    let mut entry = json!({
        "summary": summary + ".",
        "aliases": facts.aliases,
        "input": facts.inputs,
        "context_tokens": facts.context,
        "max_output_tokens": facts.output,
        "output_price": facts.price,
        "price_tier": tier,
        "line": numbered.map(|[before, _, after]| format!("{before}#{after}")),
        "version": version,
        "as_of": today,
        "source": facts.sources.join(", "),
    });
    entry
        .as_object_mut()
        .unwrap()
        .retain(|_, value| !value.is_null() && *value != json!([]));
    entry
}
