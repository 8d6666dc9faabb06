//! Seeing a world as a person does: in a browser or a terminal.

use std::io::{Read, Write};
use std::process::Stdio;

use super::{Ran, World, installed};
use crate::tools;

impl World {
    /// Runs one of the scripts in `tests/web`, which must succeed, and returns its stdout.
    #[track_caller]
    pub fn node(&self, script: &str) -> String {
        let names = [
            std::env::var("CHROMIUM").unwrap_or("chromium".into()),
            "chromium-browser".into(),
            "google-chrome".into(),
        ];
        let browser = names
            .iter()
            .find_map(|name| installed(name))
            .expect("Chromium is needed: run tests/run");
        let mut node = self.program(self.path("bin/node"));
        let ran = Ran::from(
            node.arg(tools::workspace().join("tests/web").join(script))
                .env("CHROMIUM", browser)
                .output()
                .unwrap(),
        );
        assert_eq!(ran.code, 0, "{}", ran.stderr);
        ran.stdout
    }

    /// Runs a shell line on a terminal, typing each answer once its cue has appeared. Returns all
    /// that was shown.
    pub fn in_terminal(&self, line: &str, answers: &[(&str, &str)]) -> String {
        let size = nix::pty::Winsize {
            ws_row: 40,
            ws_col: 120,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        let pty = nix::pty::openpty(&size, None).unwrap();
        // Unlike the originals, these copies are closed on exec, so they leak into no other test's
        // child.
        let mut screen = std::fs::File::from(pty.master.try_clone().unwrap());
        let keyboard = pty.slave.try_clone().unwrap();
        drop(pty);
        let end = || Stdio::from(keyboard.try_clone().unwrap());
        let mut shell = self.program("/bin/sh");
        shell
            .args(["-c", &format!("{line}; echo \"[exit $?]\"")])
            .env("TERM", "xterm");
        let mut child = shell
            .stdin(end())
            .stdout(end())
            .stderr(end())
            .spawn()
            .unwrap();
        let mut shown = Vec::new();
        let mut answers = answers.iter().peekable();
        let mut chunk = [0; 4096];
        while !String::from_utf8_lossy(&shown).contains("[exit ") {
            let count = screen.read(&mut chunk).unwrap();
            shown.extend(&chunk[..count]);
            if let Some((_, keys)) =
                answers.next_if(|(cue, _)| String::from_utf8_lossy(&shown).contains(cue))
            {
                screen.write_all(keys.as_bytes()).unwrap();
            }
        }
        child.wait().unwrap();
        String::from_utf8_lossy(&shown).into_owned()
    }

    /// A command's output as a user sees it, with what differs between runs replaced.
    pub fn screen(&self, arguments: &str) -> String {
        let ran = self.run(arguments);
        let text = format!(
            "$ cc-bro {arguments}\n{}{}[exit {}]\n",
            ran.stdout, ran.stderr, ran.code
        );
        let masks = [
            (r"\b\d+\.\ds\b", "0.0s"),
            (r"worktrees/([\w.]+)-\w{10}", "worktrees/$1-XXXXXX"),
            (r"as [0-9a-f]{10}", "as COMMIT"),
            (r"process \d+", "process PID"),
            (r"git: [\d.]+", "git: VERSION"),
            (r"(, )?catalog entry is stale", ""),
            (r"(?m) +$", ""),
        ];
        let mask = |text: String, (pattern, with): &(&str, &str)| {
            regex::Regex::new(pattern)
                .unwrap()
                .replace_all(&text, *with)
                .into_owned()
        };
        masks
            .iter()
            .fold(text.replace(self.root.to_str().unwrap(), "$WORLD"), mask)
    }
}
