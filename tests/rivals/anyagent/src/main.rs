//! Sends each line of stdin to Codex through the anyagent crate, and prints each reply on a line.

use anyagent::{AgentInstallation, EventKind, Runtime, SessionOptions};
use futures::StreamExt;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let codex = AgentInstallation::at("codex", std::env::args().nth(1).ok_or("no path to Codex")?);
    let (session, mut events) = Runtime::new().open(&codex, SessionOptions::in_dir(".")).await?;
    for line in std::io::stdin().lines() {
        session.prompt(line?).await?;
        while let Some(event) = events.next().await {
            match event?.kind {
                EventKind::TextDelta { text, .. } => print!("{text}"),
                EventKind::TurnEnded { .. } => break,
                _ => {}
            }
        }
        println!();
    }
    Ok(session.close().await?)
}
