//! Ordinary work needs no setting: a worker and a check each install, build and test a project.

use std::path::Path;

use cc_bro_tests::World;
use serde_json::json;

use super::last_output;

/// Has pi, and then a check, run `script` in a worktree. Before each, `ignored` is removed.
fn worker_and_check_run(world: &World, ignored: &str, script: &str) {
    world.write(".gitignore", ignored.replace(' ', "\n"));
    let script = format!("set -e; rm -rf {ignored}; {script}; echo all went well");
    world.write("work.sh", script);
    world.sh("git add . && git commit -qm project");
    let result = world.ok("say t '[[run sh work.sh]]' --worktree --check 'sh work.sh'");
    let outputs = [last_output(world), result["check"]["output"].to_string()];
    for output in outputs {
        assert!(output.contains("all went well"), "{output}");
        assert!(!output.to_lowercase().contains("denied"), "{output}");
    }
}

#[test]
fn an_npm_project_installs_builds_and_tests() {
    let world = World::allowing("pi:local");
    world.link("npm");
    let dependency = json!({"name": "dep", "version": "1.0.0"});
    world.write("../package/package.json", dependency.to_string());
    world.write("../package/index.js", "module.exports = 2");
    world.sh("tar czf dep.tgz -C .. package");
    let scripts = json!({
        "build": "node -p 'require(\"dep\")' > built",
        "test": "node -e 'assert.equal(fs.readFileSync(\"built\"), 2)'",
    });
    let package = json!({"scripts": scripts, "dependencies": {"dep": "file:dep.tgz"}});
    world.write("package.json", package.to_string());
    let script = "npm install --no-audit --no-fund; npm run build; npm test";
    worker_and_check_run(&world, "node_modules built", script);
    assert!(world.has("../home/.npm/_cacache"));
}

#[test]
fn a_cargo_project_fetches_builds_and_tests() {
    let mut world = World::allowing("pi:local");
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    let path = world.env.get("PATH").unwrap().display().to_string();
    world.set("PATH", format!("{toolchain}:{path}"));
    let manifest = |name: &str| format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n");
    world.write("../dep/Cargo.toml", manifest("dep"));
    world.write("../dep/src/lib.rs", "pub const TWO: u8 = 2;");
    world.sh("cd ../dep && git init -q && git add . && git commit -qm dep");
    let dependency = format!("dep.git = \"file://{}\"", world.path("dep").display());
    let manifest = format!("{}[dependencies]\n{dependency}", manifest("app"));
    world.write("Cargo.toml", manifest);
    world.write("src/lib.rs", "#[test] fn two() { assert_eq!(dep::TWO, 2) }");
    worker_and_check_run(
        &world,
        "target",
        "cargo fetch; cargo build; cargo test --lib",
    );
    assert!(world.has("../home/.cargo/git/checkouts"));
}

#[test]
fn a_python_project_installs_builds_and_tests() {
    let world = World::allowing("pi:local");
    let metadata = "Metadata-Version: 2.1\nName: dep\nVersion: 1\n";
    world.write("../dep/dep.py", "TWO = 2");
    world.write("../dep/dep-1.dist-info/METADATA", metadata);
    world.write(
        "../dep/dep-1.dist-info/WHEEL",
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    );
    world.write("../dep/dep-1.dist-info/RECORD", "");
    world.sh("python3 -m zipfile -c dep-1-py3-none-any.whl ../dep/*");
    world.write(
        "test_app.py",
        "import dep, multiprocessing, os, tempfile, unittest
class Test(unittest.TestCase):
    def test(self):
        with multiprocessing.Lock(), tempfile.TemporaryFile():
            os.openpty()
            self.assertEqual(dep.TWO, 2)",
    );
    let script = "python3 -m venv .venv; . .venv/bin/activate
        python -m pip install --no-index *.whl; python -m compileall test_app.py
        python -m unittest";
    worker_and_check_run(&world, ".venv __pycache__", script);
}

#[test]
fn a_check_runs_what_a_worker_wrote_confined_and_its_hint_names_the_refused_path() {
    let world = World::allowing("codex");
    world.sh("mkdir ../reports; echo true > test.sh");
    world.write("../line", "echo x > ../reports/last\n");
    let say = "say t '[[run cat ../line >> test.sh]]' --check 'sh test.sh'";
    let result = world.exits(1, say);
    assert!(!world.has("../reports/last"));
    let advice = format!(
        "cc-bro config set writable {}",
        world.path("reports").display()
    );
    assert!(result.to_string().contains(&advice), "{result}");
    world.sh(&advice);
    world.ok("say t again");
    assert!(world.has("../reports/last"));
}
