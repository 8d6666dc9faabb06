//! Three tickets side by side, each in its own worktree, with their events as they happen:
//! `three_tickets HOME`.

use cc_bro_core::crew::Happening;
use cc_bro_core::{Crew, Event, Message, Result};
use cc_bro_transport_codex::Codex;

const WORK: [(&str, &str); 3] = [
    ("docs", "Proofread the README."),
    ("tests", "Add a missing test."),
    ("lint", "Fix the warnings."),
];

#[tokio::main]
async fn main() -> Result<()> {
    let home = std::env::args().nth(1).expect("usage: three_tickets HOME");
    let crew = Crew::builder(home)
        .transport(Codex::default())
        .open()
        .await?;
    let project = crew.init(".", ["codex"]).await?;

    let mut updates = project.updates();
    let printer = tokio::spawn(async move {
        while let Some(update) = updates.next().await {
            match update.what {
                Happening::Worker(Event::Step(step)) => {
                    println!("{}: {step} ({:?})", update.name, step.state)
                }
                Happening::Finished { status, .. } => println!("{}: {status}", update.name),
                _ => {}
            }
        }
    });

    let mut turns = Vec::new();
    for (name, text) in WORK {
        turns.push(project.say(name, Message::new(text).worktree()).await?);
    }
    for turn in turns {
        let result = turn.wait().await?.success()?;
        println!(
            "{} changed {} files",
            result.name,
            result.changes.unwrap_or_default().len()
        );
    }
    // This also ends the stream of updates.
    crew.shutdown().await;
    printer.await.expect("the printer panicked");
    Ok(())
}
