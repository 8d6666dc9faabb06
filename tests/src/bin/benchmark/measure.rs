//! Timing contenders against each other, and reading a process's memory.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use cc_bro_tests::{Ran, World};
use serde_json::{Value, json};

pub type Contender<'a> = (&'a str, &'a mut dyn FnMut());

pub fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1000.0
}

/// A contender that makes itself ready for each round, and returns the milliseconds that count.
pub type SelfTimed<'a> = (&'a str, &'a mut dyn FnMut() -> f64);

const WARM_UP_ROUNDS: usize = 2;

/// Runs the contenders in a shuffled order each round, and compares each with the first.
pub fn race(title: &str, rounds: usize, contenders: &mut [Contender]) {
    race_and_tidy(title, rounds, contenders, || {});
}

/// Like [`race`], with work after each run that is not timed.
pub fn race_and_tidy(
    title: &str,
    rounds: usize,
    contenders: &mut [Contender],
    mut tidy: impl FnMut(),
) {
    let names: Vec<&str> = contenders.iter().map(|(name, _)| *name).collect();
    compare(title, rounds, &names, |index| {
        let time = milliseconds(&mut contenders[index].1);
        tidy();
        time
    });
}

/// Like [`race`], for contenders that have work to do before the clock starts.
pub fn race_self_timed(title: &str, rounds: usize, contenders: &mut [SelfTimed]) {
    let names: Vec<&str> = contenders.iter().map(|(name, _)| *name).collect();
    compare(title, rounds, &names, |index| contenders[index].1());
}

fn compare(title: &str, rounds: usize, names: &[&str], mut time: impl FnMut(usize) -> f64) {
    let mut times = vec![Vec::new(); names.len()];
    let mut order = Vec::from_iter(0..names.len());
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..WARM_UP_ROUNDS + rounds {
        random.shuffle(&mut order);
        for &index in &order {
            let taken = time(index);
            if round >= WARM_UP_ROUNDS {
                times[index].push(taken);
            }
        }
    }
    println!("{title} ({rounds} rounds)");
    for (name, own) in names.iter().zip(&times) {
        let median = percentile(own.clone(), 50);
        let p95 = percentile(own.clone(), 95);
        let ratio = median / percentile(times[0].clone(), 50);
        // Taken round by round, a difference is not swamped by the machine's drift.
        let differences = own.iter().zip(&times[0]).map(|(own, first)| own - first);
        let difference = percentile(differences.collect(), 50);
        println!(
            "  {name:<44} {median:>8.1} ms  p95 {p95:>8.1}  {ratio:>6.2}×  {difference:>+8.1} ms"
        );
    }
}

/// Commits this many small files, a hundred to a directory.
pub fn fill_repository(world: &World, files: usize) {
    for file in 0..files {
        world.write(
            format!("d{}/f{file}", file % (files / 100)),
            file.to_string(),
        );
    }
    // After a second, no file is so new that Git must read it again. Packing is left to no daemon.
    world.sh("git config gc.auto 0; sleep 1; git add . && git commit -qm many && git repack -adq");
}

/// An MCP server that has been through its handshake.
pub fn mcp_server(world: &World) -> Piped {
    let mut server = Piped::start(world.command("mcp"));
    let client = json!({"name": "benchmark", "version": "1"});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let request = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
    server.ask(request, "serverInfo");
    server.tell(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    server
}

fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() * percent).div_ceil(100) - 1]
}

/// Runs a command that must succeed and print `expected`.
pub fn run(mut command: Command, expected: &str) -> String {
    let ran = Ran::from(command.output().unwrap());
    assert!(
        ran.code == 0 && ran.stdout.contains(expected),
        "{command:?}: {:.2000} {:.2000}",
        ran.stdout,
        ran.stderr
    );
    ran.stdout
}

/// A program of the world, with arguments quoted as in a shell.
pub fn line(world: &World, line: &str) -> Command {
    let words = shlex::split(line).unwrap();
    let mut command = world.program(world.path("bin").join(&words[0]));
    command.args(&words[1..]);
    command
}

/// A number from one of a process's files in `/proc`.
pub fn proc_value(pid: u32, file: &str, key: &str) -> f64 {
    let text = std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    text.lines()
        .find_map(|line| {
            line.strip_prefix(key)?
                .split_whitespace()
                .next()?
                .parse()
                .ok()
        })
        .unwrap_or(0.0)
}

/// The runner's resident memory in MB: `VmRSS:` for now, `VmHWM:` for its peak.
pub fn runner_megabytes(world: &World, key: &str) -> f64 {
    proc_value(world.runner(), "status", key) / 1024.0
}

/// A program that takes lines and gives lines.
pub struct Piped(Child, BufReader<ChildStdout>);

impl Piped {
    pub fn start(mut command: Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        Self(child, stdout)
    }

    fn tell(&mut self, message: impl std::fmt::Display) {
        let stdin = self.0.stdin.as_mut().unwrap();
        stdin.write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// Calls a tool of an MCP server, which must succeed.
    pub fn call_tool(&mut self, name: &str, arguments: Value) -> String {
        let params = json!({"name": name, "arguments": arguments});
        let request = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params});
        let answer = self.ask(request, r#""id":2"#);
        assert!(answer.contains(r#""isError":false"#), "{answer}");
        answer
    }

    /// Sends a line, and returns the first line after it that holds `ending`.
    pub fn ask(&mut self, request: impl std::fmt::Display, ending: &str) -> String {
        self.tell(request);
        (&mut self.1)
            .lines()
            .map(Result::unwrap)
            .find(|line| line.contains(ending))
            .expect("it ended early")
    }

    pub fn ask_json(&mut self, request: Value, ending: &str) -> Value {
        self.ask(request, ending).parse().unwrap()
    }
}

impl Drop for Piped {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        let _ = self.0.wait();
    }
}
