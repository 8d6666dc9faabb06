//! One task, from its brief to the current branch: `brief_to_merge`, in a repository.

use cc_bro_core::{Crew, Message, Result};
use cc_bro_transport_codex::Codex;

#[tokio::main]
async fn main() -> Result<()> {
    let crew = Crew::builder("../tickets").transport(Codex::default());
    let crew = crew.open().await?;
    let project = crew.init(".", ["codex"]).await?;

    let brief = Message::new("Make the login test pass.");
    let brief = brief.worktree().check("./test.sh").fix(2);
    let turn = project.say("login", brief).await?;
    println!("{}", turn.await?.into_reply()?);
    project.merge("login").await?;
    crew.shutdown().await;
    Ok(())
}
