//! Follows one turn as it runs, then asks for an answer of a Rust type: `triage HOME`.

use cc_bro_core::crew::Happening;
use cc_bro_core::{Crew, Event, Project, Result};
use cc_bro_transport_codex::Codex;
use schemars::JsonSchema;
use serde::Deserialize;

async fn investigate(project: &Project) -> Result<String> {
    let turn = project.say("triage", "Run the tests.").await?;
    let mut events = turn.events();
    while let Some(happening) = events.next().await {
        if let Happening::Worker(Event::Step(step)) = happening {
            println!("{step}");
        }
    }
    turn.await?.into_reply()
}

#[derive(Deserialize, JsonSchema)]
struct Triage {
    /// The names of the tests that fail.
    failing: Vec<String>,
}

async fn failing_tests(project: &Project) -> Result<Vec<String>> {
    let triage: Triage = project.ask("triage", "Which tests fail?").await?;
    Ok(triage.failing)
}

#[tokio::main]
async fn main() -> Result<()> {
    let home = std::env::args().nth(1).expect("usage: triage HOME");
    let crew = Crew::builder(home)
        .transport(Codex::default())
        .open()
        .await?;
    let project = crew.init(".", ["codex"]).await?;
    println!("{}", investigate(&project).await?);
    println!("{:?}", failing_tests(&project).await?);
    crew.shutdown().await;
    Ok(())
}

#[tokio::test]
async fn the_failing_tests_are_read_from_the_answer() -> Result<()> {
    use cc_bro_core::transport::mock::Mock;

    let home = tempfile::tempdir().unwrap();
    let dir = tempfile::tempdir().unwrap();
    let mock = Mock::new("mock");
    let crew = Crew::builder(home.path())
        .transport(mock.clone())
        .env(Default::default());
    let project = crew.open().await?.init(&dir, ["mock"]).await?;

    mock.push(r#"{"failing": ["login"]}"#);

    assert_eq!(failing_tests(&project).await?, ["login"]);
    Ok(())
}
