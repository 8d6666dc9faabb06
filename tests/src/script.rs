//! The language in which a prompt tells the scripted model, or a stand-in CLI, what to do.
//!
//! Directives are written `[[verb argument]]` and run in order. A prompt that gives no answer is
//! echoed.
//!
//! | Directive | Effect |
//! |---|---|
//! | `say TEXT`, `empty`, `big N` | Answer with the text, nothing, or N bytes |
//! | `recall` | Answer with the last `CODE-…` of an earlier prompt |
//! | `note TEXT` | Narrate |
//! | `run COMMAND`, `background COMMAND`, `write PATH TEXT`, `call TOOL JSON` | Use a tool |
//! | `sleep SECONDS`, `hold GATE` | Wait for a while, or until the test opens the gate |
//! | `fail STATUS [TIMES]`, `quota`, `overflow`, `length` | Fail as a provider does |
//!
//! The stand-ins add faults of their own.

use std::sync::LazyLock;

use regex::Regex;

/// A prompt's directives, each a verb and its argument.
pub fn directives(prompt: &str) -> Vec<(&str, &str)> {
    static DIRECTIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[\[([a-z-]+) ?(.*?)\]\]").unwrap());
    // A review or a hand-over quotes earlier prompts, whose directives were for another worker.
    let own = prompt.rsplit("\n# Your ").next().unwrap_or(prompt);
    let mut found: Vec<_> = DIRECTIVE
        .captures_iter(own)
        .map(|it| it.extract().1)
        .map(|[verb, rest]| (verb, rest))
        .collect();
    if own.contains("What code did I ask") {
        found.push(("recall", ""));
    }
    found
}

/// The answer that a directive gives, if it is one that answers.
pub fn answer(verb: &str, argument: &str, earlier: &[String]) -> Option<String> {
    match verb {
        "say" => Some(argument.replace("\\n", "\n")),
        "recall" => Some(
            earlier
                .iter()
                .rev()
                .find_map(|prompt| code(prompt))
                .unwrap_or("no code")
                .to_owned(),
        ),
        "empty" => Some(String::new()),
        "big" => Some("word ".repeat(argument.parse::<usize>().unwrap() / 5)),
        _ => None,
    }
}

/// The first word that starts with `CODE-`.
pub fn code(text: &str) -> Option<&str> {
    static CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"CODE-[0-9a-zA-Z]+").unwrap());
    CODE.find(text).map(|found| found.as_str())
}

/// The conformance suite's prompts, in this language.
pub fn conformance_prompts() -> cc_bro_core::conformance::Prompts {
    cc_bro_core::conformance::Prompts::for_real_model()
        .with_repeat("")
        .with_recall("[[recall]]")
        .with_run(|command| format!("[[run {command}]]"))
        .with_fail("[[fail 400]]")
}
