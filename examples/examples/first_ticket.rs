//! A durable ticket in the current directory: `first_ticket HOME MESSAGE`. Run it again to follow
//! up.

use cc_bro_core::{Crew, Result};
use cc_bro_transport_codex::Codex;

#[tokio::main]
async fn main() -> Result<()> {
    let mut args = std::env::args().skip(1);
    let (home, message) = args
        .next()
        .zip(args.next())
        .expect("usage: first_ticket HOME MESSAGE");

    let crew = Crew::builder(home)
        .transport(Codex::default())
        .open()
        .await?;
    let project = crew.init(".", ["codex"]).await?;
    let result = project.say("fix", message).await?.wait().await?;
    crew.shutdown().await;

    println!("{}", result.into_reply()?);
    Ok(())
}
