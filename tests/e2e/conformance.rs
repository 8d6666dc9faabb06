//! Every transport passes the one suite, and the suite catches transports that are broken on
//! purpose.

use cc_bro_core::transport::conformance::{self, Prompts, Report};
use cc_bro_core::transport::{
    Access, Control, Descriptor, Factory, Host, Input, Live, Probe, Result, Session, SessionSpec,
    Transport, async_trait,
};
use cc_bro_tests::World;
use cc_bro_tests::script::conformance_prompts;
use cc_bro_transport_acp::{Acp, AcpAgents};
use cc_bro_transport_agy::Agy;
use cc_bro_transport_claude::Claude;
use cc_bro_transport_codex::Codex;
use cc_bro_transport_cursor::Cursor;
use cc_bro_transport_pi::Pi;
use cc_bro_transport_template::{Custom, Templates};

use crate::questions;

async fn suite(program: &str, transport: impl Transport) -> Report {
    let mut world = World::with(&[program]);
    world.set("STAND_IN", "confining");
    conformance::run(transport, world.spec(), conformance_prompts()).await
}

async fn conforms(program: &str, transport: impl Transport, skipped: &[&str]) {
    let report = suite(program, transport).await;
    let skipped = [skipped, &["questions"]].concat();
    assert_eq!(report.assert_passed().skipped(), skipped, "{report}");
}

/// For a transport that skips no case.
async fn conforms_asking(world: &World, transport: impl Transport, ask: fn(&str) -> String) {
    let prompts = conformance_prompts().with_ask(ask);
    let report = conformance::run(transport, world.spec(), prompts).await;
    assert_eq!(report.assert_passed().skipped(), [""; 0], "{report}");
}

#[tokio::test]
async fn claude() {
    let world = World::with(&["claude"]);
    conforms_asking(&world, Claude::default(), questions::claude_escalation).await;
}

#[tokio::test]
async fn codex() {
    let world = World::with(&["codex"]);
    conforms_asking(&world, Codex::default(), questions::codex_escalation).await;
}

#[tokio::test]
async fn pi() {
    let world = World::with(&["pi"]);
    questions::add_pi_dialogs(&world);
    conforms_asking(&world, Pi::default(), |command| {
        format!("[[run {command} # confirm]]")
    })
    .await;
}

#[tokio::test]
async fn agy() {
    conforms("agy", Agy::default(), &["steer", "attachments"]).await;
}

#[tokio::test]
async fn cursor() {
    conforms("cursor-agent", Cursor::default(), &["steer", "attachments"]).await;
}

#[tokio::test]
async fn template() {
    let codex = Custom::new("custom:codex", &Templates.presets()["codex"]).unwrap();
    conforms("codex", codex, &["steps_and_usage", "steer", "attachments"]).await;
}

#[tokio::test]
async fn acp_gemini() {
    let gemini = Acp::new("acp:gemini", &AcpAgents.presets()["gemini"]).unwrap();
    conforms("gemini", gemini, &["steer", "attachments"]).await;
}

#[tokio::test]
async fn acp_opencode() {
    let opencode = Acp::new("acp:opencode", &AcpAgents.presets()["opencode"]).unwrap();
    conforms("opencode", opencode, &["steer"]).await;
}

/// Runs against the user's own CLI and account: `cargo test --test e2e -- --ignored live_agy`.
async fn live(transport: impl Transport) {
    let dir = tempfile::tempdir().unwrap();
    let data = tempfile::tempdir().unwrap();
    let spec = SessionSpec::new(Host::new(
        cc_bro_core::Env::current(),
        dir.path().canonicalize().unwrap(),
        data.path(),
    ));
    println!(
        "{}",
        conformance::run(transport, spec, Prompts::for_real_model())
            .await
            .assert_passed()
    );
}

#[tokio::test]
#[ignore = "needs the real agy and an account"]
async fn live_agy() {
    live(Agy::default()).await;
}

#[tokio::test]
#[ignore = "needs the real cursor-agent and an account"]
async fn live_cursor() {
    live(Cursor::default()).await;
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    ResumesBlank,
    ReportsFailureAsSuccess,
    ManglesPrompts,
    DropsSteers,
    NeverConfirmsSteers,
    IgnoresAccess,
    KeepsTheSchema,
    DropsFiles,
    LaunchesOutsideTheHost,
}

/// The agy transport, with one flaw.
struct Flawed(Flaw);

struct FlawedSession {
    flaw: Flaw,
    spec: SessionSpec,
    inner: Box<dyn Session>,
    had_schema: bool,
}

#[async_trait]
impl Transport for Flawed {
    fn describe(&self) -> Descriptor {
        let mut descriptor = Agy::default().describe();
        descriptor.steering = matches!(self.0, Flaw::DropsSteers | Flaw::NeverConfirmsSteers);
        if self.0 == Flaw::DropsFiles {
            return descriptor.with_formats(&["image/png"]);
        }
        descriptor
    }

    async fn probe(&self, host: &Host) -> Result<Probe> {
        let mut probe = Agy::default().probe(host).await?;
        for model in &mut probe.models {
            model.inputs = self.describe().inputs;
        }
        Ok(probe)
    }

    async fn open(&self, spec: SessionSpec) -> Result<Box<dyn Session>> {
        let mut inner = spec.clone();
        match self.0 {
            Flaw::ResumesBlank => inner.resume = None,
            Flaw::IgnoresAccess => inner.access = Access::Full,
            _ => {}
        }
        Ok(Box::new(FlawedSession {
            flaw: self.0,
            spec,
            inner: Agy::default().open(inner).await?,
            had_schema: false,
        }))
    }
}

#[async_trait]
impl Session for FlawedSession {
    async fn turn(&mut self, input: Input, live: &mut Live) -> Result<String> {
        self.had_schema |= input.schema().is_some();
        match (self.flaw, &self.spec.resume) {
            (Flaw::ResumesBlank, Some(id)) => live
                .report_session(id)
                .and(self.inner.turn(input, &mut Live::default()).await),
            (Flaw::ReportsFailureAsSuccess, _) if input.text.contains("fail") => {
                self.inner.turn(input, live).await.or(Ok("Done.".into()))
            }
            (Flaw::ManglesPrompts, _) => {
                self.inner
                    .turn(input.text.replace('"', "").into(), live)
                    .await
            }
            (Flaw::KeepsTheSchema, _) if self.had_schema => {
                let reply = self.inner.turn(input, live).await?;
                Ok(serde_json::json!({"code": reply}).to_string())
            }
            (Flaw::DropsSteers, _) => {
                let reply = self.inner.turn(input, live).await;
                while !live.remote().undelivered().is_empty() {
                    let Control::Steer(steer) = live.control().await else {
                        break;
                    };
                    live.confirm_steer(steer.id);
                }
                reply
            }
            (Flaw::LaunchesOutsideTheHost, _) if input.text.starts_with("[[run ") => {
                let mut shell = std::process::Command::new("/bin/sh");
                shell
                    .args(["-c", &input.text[6..input.text.len() - 2]])
                    .env_clear()
                    .current_dir(self.spec.host.dir());
                tokio::task::spawn_blocking(move || shell.status())
                    .await
                    .unwrap()
                    .unwrap();
                self.inner.turn("[[run true]]".into(), live).await
            }
            _ => self.inner.turn(input, live).await,
        }
    }
}

#[tokio::test]
async fn each_flaw_is_caught() {
    let flaws: [(Flaw, &[&str]); _] = [
        (
            Flaw::ResumesBlank,
            &["resume_and_recall", "unknown_session", "stop"],
        ),
        (Flaw::KeepsTheSchema, &["schema"]),
        (Flaw::DropsFiles, &["attachments"]),
        (Flaw::ReportsFailureAsSuccess, &["failure"]),
        (Flaw::ManglesPrompts, &["awkward_prompts"]),
        (Flaw::DropsSteers, &["steer"]),
        (Flaw::NeverConfirmsSteers, &["steer"]),
        (Flaw::IgnoresAccess, &["read_only", "confinement"]),
        (
            Flaw::LaunchesOutsideTheHost,
            &["stop", "read_only", "confinement", "no_surviving_process"],
        ),
    ];
    let check = async |(flaw, cases): (Flaw, &[&str])| {
        let report = suite("agy", Flawed(flaw)).await;
        assert_eq!(report.failed(), cases, "{flaw:?}:\n{report}");
    };
    futures_util::future::join_all(flaws.map(check)).await;
}
