//! Recording a turn that works and two that fail, and playing mutants of them to the transport.

use std::sync::Arc;

use cc_bro_core::transport::{Factory, Transport};
use cc_bro_core::{Conversation, ErrorKind, Result};
use cc_bro_transport_acp::AcpAgents;
use tokio::runtime::Runtime;

use super::mutate::Mutator;
use super::{Case, DEADLINE};
use crate::{World, tools};

/// The prompts to record, and whether each one's turn works.
const PROMPTS: [(&str, bool); 3] = [
    (
        "[[note Looking.]] [[run echo hi]] [[write a.txt x]] [[run false]] [[say Done.]]",
        true,
    ),
    ("[[run echo hi]] [[fail 400]]", false),
    ("[[fail 401]]", false),
];

const ANSWER_VERSION: &str = "test \"$1\" = --version && echo 9.9.9 && exit";

struct Player {
    world: World,
    runtime: Runtime,
    transport: Arc<dyn Transport>,
}

impl Player {
    fn new(program: &str) -> Self {
        let transport: Arc<dyn Transport> = match program {
            "codex" => Arc::new(cc_bro_transport_codex::Codex::default()),
            "pi" => Arc::new(cc_bro_transport_pi::Pi::default()),
            "agy" => Arc::new(cc_bro_transport_agy::Agy::default()),
            "cursor-agent" => Arc::new(cc_bro_transport_cursor::Cursor::default()),
            agent => {
                let preset = &AcpAgents.presets()[agent];
                AcpAgents.build("acp:fuzzed", preset).unwrap()
            }
        };
        Self {
            world: World::with(&[program]),
            runtime: Runtime::new().unwrap(),
            transport,
        }
    }

    /// How a turn ends, or `None` if it hangs.
    fn turn(&self, prompt: &str) -> Option<Result<String>> {
        self.runtime.block_on(async {
            let mut chat = Conversation::new(Arc::clone(&self.transport), self.world.spec());
            let outcome = tokio::time::timeout(DEADLINE, chat.say(prompt)).await;
            chat.close().await;
            outcome.ok()
        })
    }
}

pub(super) fn case(program: &str) -> Case {
    let player = Player::new(program);
    let world = &player.world;
    // In the checkout, which is where a confined program may write.
    let tape = world.dir.join("tape");
    let real = world.path(program);
    std::os::unix::fs::symlink(tools::program(program), &real).unwrap();
    let recorder = format!(
        "{ANSWER_VERSION}\n{real:?} \"$@\" | while IFS= read -r line; do \
         printf '%s\\n' \"$line\" | tee -a {tape:?}; done"
    );
    world.script(program, &recorder);
    let originals = PROMPTS.map(|(prompt, works)| {
        world.write(&tape, "");
        assert_eq!(player.turn(prompt).unwrap().is_ok(), works, "{prompt}");
        world.read(&tape)
    });
    let lines = originals.iter().flat_map(|tape| tape.lines());
    let mutator = Mutator::new(lines.filter_map(|line| line.parse().ok()));

    world.script(program, &format!("{ANSWER_VERSION}\nexec cat {tape:?}"));
    Box::new(move |random| {
        let mutant = mutator.lines(random.choice(&originals).unwrap(), random);
        player.world.write(&tape, &mutant);
        let is_sound = match player.turn("hi") {
            Some(Ok(_)) => true,
            Some(Err(error)) => error.kind != ErrorKind::Internal,
            None => false,
        };
        let mutant = String::from_utf8_lossy(&mutant);
        assert!(is_sound, "a panic or a hang on:\n{mutant}");
    })
}
