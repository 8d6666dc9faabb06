//! A user who edits, stages and commits in the checkout of the target all the while.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::time::Duration;

use fastrand::Rng;

use super::{MEND, Run};

/// The files that the user never commits: one tracked, one staged and one untracked.
const PRIVATE: [&str; 3] = ["user/draft", "user/staged", "user/untracked"];

pub(super) struct User<'a> {
    run: &'a Run,
    random: Rng,
    /// The lines that the user has added to each file.
    written: BTreeMap<&'static str, Vec<String>>,
    /// The files with edits that the user has yet to commit, and means to.
    pending: BTreeSet<&'static str>,
    commits: Vec<String>,
}

impl<'a> User<'a> {
    pub fn new(run: &'a Run, random: Rng) -> Self {
        let mut user = Self {
            run,
            random,
            written: BTreeMap::new(),
            pending: BTreeSet::new(),
            commits: Vec::new(),
        };
        for path in PRIVATE {
            user.append(path);
        }
        run.git(&["add", "user/staged"]);
        user
    }

    /// Pauses, and then does one thing.
    pub fn act(&mut self) {
        // A merge starts again whenever the branch moves, so the user keeps to the machine's pace.
        let pace = self.run.durations.lock().unwrap().get("diff").copied();
        let pace = pace.unwrap_or(Duration::from_millis(100));
        let pause = pace.mul_f64(8.0 * self.random.f64());
        std::thread::sleep(pause.min(Duration::from_secs(2)));
        if !self.pending.is_empty() {
            self.commit();
            return;
        }
        match self.random.u8(..12) {
            0 => self.edit_shared_file(),
            1 => {
                self.append("user/log");
                self.pending.insert("user/log");
            }
            _ => {
                let path = self.random.choice(PRIVATE).unwrap();
                self.append(path);
            }
        }
    }

    fn append(&mut self, path: &'static str) {
        let lines = self.written.entry(path).or_default();
        let line = format!("user {}", lines.len());
        let path = self.run.world.dir.join(path);
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(path)
            .unwrap();
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
        lines.push(line);
        self.run.tally.count("user: edits");
    }

    /// Git itself overwrites an edit that is saved between its look at a file and its write.
    /// Holding the index's lock, as `git apply --index` does, keeps the edit out of that moment.
    fn edit_shared_file(&mut self) {
        let lock = self.run.world.dir.join(".git/index.lock");
        if File::create_new(&lock).is_err() {
            return;
        }
        self.append("shared.txt");
        self.pending.insert("shared.txt");
        if std::fs::remove_file(lock).is_err() {
            let violation = "the user's lock on the index was taken away";
            self.run.tally.violation(violation.into());
        }
    }

    /// This fails while a merge holds Git's locks, and is then tried again later.
    fn commit(&mut self) {
        let subject = format!("user {} {MEND}", self.commits.len());
        let mut args = vec!["commit", "--quiet", "--message", &subject, "--"];
        args.extend(&self.pending);
        if self.run.try_git(&args).code == 0 {
            self.pending.clear();
            self.commits.push(subject);
            self.run.tally.count("user: commits");
        }
    }

    /// Checks that the user's commits, edits and index are all there, and that nothing else is.
    pub fn audit(&mut self) {
        let Run { world, tally, .. } = self.run;
        // After a violation the managers stop at once, perhaps in the middle of a merge.
        if tally.has_violations() {
            return;
        }
        if !self.pending.is_empty() {
            self.commit();
        }
        let log = self.run.git(&["log", "--format=%s", "main"]);
        for subject in &self.commits {
            if !log.lines().any(|line| line == subject) {
                tally.violation(format!("lost: the commit {subject:?}"));
            }
        }
        for (path, written) in &self.written {
            let content = world.read(path);
            let present: BTreeSet<&str> = content.lines().collect();
            for line in written {
                if !present.contains(line.as_str()) {
                    tally.violation(format!("lost: the edit {line:?} to {path}"));
                }
            }
        }
        let status = self.run.git(&["status", "--porcelain"]);
        if status.replace("AM ", "A  ") != " M user/draft\nA  user/staged\n?? user/untracked\n" {
            tally.violation(format!("the user's checkout changed:\n{status}"));
        }
    }
}
