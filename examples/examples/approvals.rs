//! A worker that may ask, and a person who answers on standard input: `approvals HOME TASK`.

use cc_bro_core::{Answer, Crew, Message, Question, QuestionKind, Result};
use cc_bro_transport_codex::Codex;

async fn decide(question: Question) -> Answer {
    println!("{question}");
    let line = tokio::task::spawn_blocking(|| std::io::stdin().lines().next());
    let Ok(Some(Ok(line))) = line.await else {
        return Answer::Deny;
    };
    match (question.kind, line.trim()) {
        (QuestionKind::Permission, "yes") => Answer::Allow,
        (QuestionKind::Permission, _) | (_, "") => Answer::Deny,
        (_, text) => Answer::Text(text.to_owned()),
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let mut args = std::env::args().skip(1);
    let home = args.next().expect("usage: approvals HOME TASK");
    let task = args.next().expect("usage: approvals HOME TASK");

    let crew = Crew::builder(home)
        .transport(Codex::default())
        .open()
        .await?;
    let project = crew.init(".", ["codex"]).await?;
    let turn = project.say("deps", Message::new(task).ask(true)).await?;
    let result = turn.answering(decide).await?;
    crew.shutdown().await;

    println!("{}", result.into_reply()?);
    Ok(())
}
