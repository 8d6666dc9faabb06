//! The simplest CLI that a template can describe:
//! `toy --json [--resume ID] [--read-only] [--prompt TEXT]`.

use serde_json::json;

use crate::mind::{self, Act};
use crate::{die, flags};

pub fn main(words: &[&str]) {
    if words == ["--version"] {
        return println!(
            "toy {}",
            std::env::var("TOY_VERSION").unwrap_or("1.0.0".into())
        );
    }
    let flags = flags(
        words,
        &["--json", "--read-only"],
        &["--resume", "--prompt", "--model", "--effort", "--image"],
        "unknown option",
    );
    let prompt = flags.get("--prompt").map_or_else(
        || std::io::read_to_string(std::io::stdin()).unwrap(),
        ToString::to_string,
    );
    let mut id = match flags.get("--resume") {
        Some(id) if !mind::knows(id) => die(1, "no such session"),
        Some(id) if !crate::is("forgetful") => (*id).to_owned(),
        Some(id) => {
            std::fs::write(mind::state_dir().join(id), "").unwrap();
            (*id).to_owned()
        }
        None => mind::begin(),
    };
    let seen = flags.get("--image").and_then(|file| {
        cc_bro_tests::media::describe_sample(&prompt, &std::fs::read(file).unwrap())
    });
    let reply = mind::think(
        &id.clone(),
        &prompt,
        !flags.contains_key("--read-only"),
        |act| {
            match act {
                Act::Fault("new-id") => id = mind::begin(),
                Act::Fault("no-id") => id.clear(),
                Act::Fault(_) => die(3, "the toy is out of order"),
                _ => {}
            }
            true
        },
    );
    println!(
        "{}",
        json!({"session_id": (!id.is_empty()).then_some(id), "reply": seen.or(reply)})
    );
}
