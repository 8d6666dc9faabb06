//! Seeded mutation fuzzing of the parsers: each transport's events, templates, and the runner's protocol.
//!
//! The seeds are recorded afresh from the CLIs. A mutant may be refused in any way, but must never panic or hang.

mod mutate;

use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cc_bro_core::template::{Template, Values};
use cc_bro_core::transport::{Factory, Transport};
use cc_bro_core::{Conversation, ErrorKind};
use fastrand::Rng;
use mutate::Mutator;
use serde_json::{Value, json};

use crate::{World, tools};

/// What can be fuzzed.
pub const TARGETS: [&str; 7] = [
    "codex",
    "pi",
    "agy",
    "cursor-agent",
    "gemini",
    "template",
    "runner",
];

/// Fuzzes one target for at least `time` and 30 cases, and returns how many cases it tried. Panics on a finding.
pub fn run(target: &str, seed: u64, time: Duration) -> usize {
    let (mut random, start) = (Rng::with_seed(seed), Instant::now());
    let mut case = match target {
        "template" => templates(),
        "runner" => runner(),
        program => transport(program),
    };
    (0..)
        .take_while(|cases| *cases < 30 || start.elapsed() < time)
        .map(|_| case(&mut random))
        .count()
}

type Case = Box<dyn FnMut(&mut Rng)>;

/// Records a turn that works and two that fail, then plays mutants of them to the transport from a script.
fn transport(program: &str) -> Case {
    let transport: Arc<dyn Transport> = match program {
        "codex" => Arc::new(cc_bro_transport_codex::Codex::default()),
        "pi" => Arc::new(cc_bro_transport_pi::Pi::default()),
        "agy" => Arc::new(cc_bro_transport_agy::Agy::default()),
        "cursor-agent" => Arc::new(cc_bro_transport_cursor::Cursor::default()),
        agent => cc_bro_transport_acp::AcpAgents
            .build(
                "acp:fuzzed",
                &cc_bro_transport_acp::AcpAgents.presets()[agent],
            )
            .unwrap(),
    };
    let (world, runtime) = (
        World::with(&[program]),
        tokio::runtime::Runtime::new().unwrap(),
    );
    let tape = world.path("tape").display().to_string();
    let version = "test \"$1\" = --version && echo 9.9.9 && exit";
    std::os::unix::fs::symlink(tools::program(program), world.path(program)).unwrap();
    world.script(
        program,
        &format!(
            "{version}\n{} \"$@\" | while IFS= read -r line; do printf '%s\\n' \"$line\" | tee -a {tape}; done",
            world.path(program).display()
        ),
    );
    let turn = move |world: &World, prompt: &str| {
        runtime.block_on(async {
            let mut chat = Conversation::new(Arc::clone(&transport), world.spec());
            let outcome = tokio::time::timeout(Duration::from_secs(60), chat.say(prompt)).await;
            chat.close().await;
            outcome
        })
    };
    let record = |(prompt, works)| {
        world.write(&tape, "");
        assert_eq!(turn(&world, prompt).unwrap().is_ok(), works, "{prompt}");
        world.read(&tape)
    };
    let story = "[[note Looking.]] [[run echo hi]] [[write a.txt x]] [[run false]] [[say Done.]]";
    let originals = [
        (story, true),
        ("[[run echo hi]] [[fail 400]]", false),
        ("[[fail 401]]", false),
    ]
    .map(record);
    let mutator = Mutator::new(
        originals
            .iter()
            .flat_map(|tape| tape.lines())
            .filter_map(|line| line.parse().ok()),
    );
    world.script(program, &format!("{version}\nexec cat {tape}"));
    Box::new(move |random| {
        let mutant = mutator.lines(random.choice(&originals).unwrap(), random);
        world.write(&tape, &mutant);
        let sound = turn(&world, "hi").is_ok_and(|outcome| {
            outcome.is_ok() || outcome.is_err_and(|error| error.kind != ErrorKind::Internal)
        });
        assert!(
            sound,
            "a panic or a hang on:\n{}",
            String::from_utf8_lossy(&mutant)
        );
    })
}

fn templates() -> Case {
    let mut seeds: Vec<Value> = cc_bro_transport_template::Templates
        .presets()
        .into_values()
        .collect();
    let simple = |format: &str, selector: Value| json!({"command": "x", "newArgs": ["{prompt}"], "resumeArgs": ["{session}", "--", "{prompt}"], "format": format, "reply": selector, "session": selector});
    seeds.extend([
        simple("text", json!({"regex": "text\":\"(.+)"})),
        simple(
            "jsonl",
            json!({"path": "$..item[?@.text != 'a'].text", "when": {"$.list[-1:]": 1}}),
        ),
    ]);
    let events = [
        json!({"type": "thread.started", "thread_id": "t", "list": [1]}),
        json!({"type": "item.completed", "item": {"type": "agent_message", "text": "hi"}}),
    ];
    let mutator = Mutator::new(seeds.iter().chain(&events).cloned());
    let output = events.map(|event| event.to_string()).join("\n");
    Box::new(move |random| {
        let mut json = random.choice(&seeds).unwrap().clone();
        (0..random.u8(..3)).for_each(|_| mutator.value(&mut json, random));
        let lines = mutator.lines(&output, random);
        let exercise = || {
            let template = Template::parse(&json)?;
            let _ = template.describe("custom:x");
            let _ = template.expand(&Values::default());
            let mut extractor = template.extractor();
            lines
                .split(|byte| *byte == b'\n')
                .for_each(|line| _ = extractor.feed(line));
            extractor.finish()
        };
        assert!(
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(exercise)).is_ok(),
            "a panic on {json} with {}",
            String::from_utf8_lossy(&lines)
        );
    })
}

/// The seeds leave out the calls that run a command of the caller's choosing, and the environment is never mutated.
fn runner() -> Case {
    let world = World::allowing("agy");
    world.ok("say t hi");
    let (env, pid): (Vec<_>, _) = (
        world
            .env
            .iter()
            .map(|(name, value)| json!([name.to_str(), value.to_str()]))
            .collect(),
        world.runner(),
    );
    let calls = [
        json!({"say": {"name": "t", "message": {"text": "hi", "model": "gemini-3.8-flash", "effort": "low", "title": "T", "fix": 0, "schema": {"type": "string", "pattern": "a+"}}}}),
        json!({"wait": {"turns": [["t", 1]], "timeout": {"secs": 0, "nanos": 1}, "follow": true}}),
        json!({"show": {"name": "t", "all": false}}),
        json!({"list": {"done": false, "limit": 1}}),
        json!({"diff": {"name": "t", "turn": 1}}),
        json!({"review": {"name": "t", "request": {"worker": "pi:x"}}}),
        json!({"roster": {"query": {"worker": "agy", "full": true}, "global": false}}),
        json!({"note": {"worker": "agy", "text": "x"}}),
        json!({"decide_note": {"id": 1, "accept": true}}),
        json!({"configure": {"changes": [["workers.agy.hidden", "a,b"], ["stall_seconds", 100]], "revision": null, "global": false}}),
        json!({"validate": {"id": "acp:x", "definition": {"command": "x", "modes": {"edit": "a"}}}}),
        json!({"stop": {"name": "t"}}),
    ];
    let mutator = Mutator::new(calls.clone());
    Box::new(move |random| {
        let ask = mutator.lines(&json!({"crew": random.choice(&calls)}).to_string(), random);
        let ask = ask.split(|byte| *byte == b'\n').next().unwrap();
        let request = [
            format!(
                r#"{{"dir":{},"env":{},"ask":"#,
                json!(world.dir),
                json!(env)
            )
            .as_bytes(),
            ask,
            b"}\n",
        ]
        .concat();
        let mut stream =
            std::os::unix::net::UnixStream::connect(world.home().join("runner.sock")).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(60)))
            .and_then(|()| stream.write_all(&request))
            .unwrap();
        let answer = std::io::read_to_string(stream).unwrap_or_default();
        let sound = answer.lines().last().is_some_and(|line| {
            line.starts_with(['=', '!']) && !line.contains(r#""kind":"internal""#)
        });
        assert!(
            sound && world.runner() == pid,
            "{answer} for {}",
            String::from_utf8_lossy(ask)
        );
    })
}
