//! Sending mutants of requests to a world's own runner.

use std::fs::File;
use std::io::Write;
use std::os::unix::net::UnixStream;

use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use serde_json::{Value, json};

use super::mutate::Mutator;
use super::{Case, DEADLINE};
use crate::World;

/// These leave out the calls that run a command of the caller's choosing.
fn calls() -> Vec<Value> {
    let message = json!({
        "text": "hi",
        "model": "gemini-3.8-flash",
        "effort": "low",
        "title": "T",
        "fix": 0,
        "schema": {"type": "string", "pattern": "a+"},
    });
    let timeout = json!({"secs": 0, "nanos": 1});
    let changes = json!([["workers.agy.hidden", "a,b"], ["stall_seconds", 100]]);
    let definition = json!({"command": "x", "modes": {"edit": "a"}});
    vec![
        json!({"say": {"name": "t", "message": message}}),
        json!({"wait": {"turns": [["t", 1]], "timeout": timeout, "follow": true}}),
        json!({"show": {"name": "t", "all": false}}),
        json!({"list": {"done": false, "limit": 1}}),
        json!({"diff": {"name": "t", "turn": 1}}),
        json!({"review": {"name": "t", "request": {"worker": "pi:x"}}}),
        json!({"roster": {"query": {"worker": "agy", "full": true}, "global": false}}),
        json!({"note": {"worker": "agy", "text": "x"}}),
        json!({"decide_note": {"id": 1, "accept": true}}),
        json!({"configure": {"changes": changes, "revision": null, "global": false}}),
        json!({"validate": {"id": "acp:x", "definition": definition}}),
        json!({"stop": {"name": "t"}}),
    ]
}

/// Locks a byte in the home, as the user's clients do. The runner takes any other for a worker's.
fn lock_as_client(world: &World) -> File {
    let path = world.home().join("clients.lock");
    let file = File::options().write(true).open(path).unwrap();
    let lock = libc::flock {
        l_type: libc::F_WRLCK as _,
        l_whence: libc::SEEK_SET as _,
        l_start: 0,
        l_len: 1,
        l_pid: 0,
    };
    fcntl(&file, FcntlArg::F_SETLK(&lock)).unwrap();
    file
}

/// The runner's last line in answer to `ask`. The directory and the environment are never mutated.
fn exchange(world: &World, ask: &[u8]) -> String {
    let mut env = Vec::new();
    for (name, value) in world.env.iter() {
        env.push([name.to_str(), value.to_str()]);
    }
    let _lock = lock_as_client(world);
    let dir = json!(world.dir);
    let head = format!(r#"{{"dir":{dir},"env":{},"claim":0,"ask":"#, json!(env));
    let mut stream = UnixStream::connect(world.home().join("runner.sock")).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    let request = [head.as_bytes(), ask, b"}\n"].concat();
    stream.write_all(&request).unwrap();
    let answer = std::io::read_to_string(stream).unwrap_or_default();
    answer.lines().last().unwrap_or_default().to_owned()
}

pub(super) fn case() -> Case {
    let world = World::allowing("agy");
    world.ok("say t hi");
    let runner = world.runner();
    let calls = calls();
    let mutator = Mutator::new(calls.clone());
    let say = json!({"crew": calls[0]}).to_string();
    let answer = exchange(&world, say.as_bytes());
    assert!(answer.starts_with('='), "the seed is refused: {answer}");
    Box::new(move |random| {
        let original = json!({"crew": random.choice(&calls)}).to_string();
        let mutant = mutator.lines(&original, random);
        let ask = mutant.split(|byte| *byte == b'\n').next().unwrap();
        let answer = exchange(&world, ask);
        let is_sound = answer.starts_with(['=', '!']) && !answer.contains(r#""kind":"internal""#);
        let ask = String::from_utf8_lossy(ask);
        assert!(is_sound, "{answer} for {ask}");
        assert_eq!(world.runner(), runner, "the runner ended on {ask}");
    })
}
