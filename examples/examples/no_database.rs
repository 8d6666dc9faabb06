//! One transport, no crew and no database: each argument is a turn of one read-only conversation.

use cc_bro_core::process::Host;
use cc_bro_core::transport::SessionSpec;
use cc_bro_core::{Access, Conversation, Env, Result};
use cc_bro_transport_codex::Codex;

#[tokio::main]
async fn main() -> Result<()> {
    let host = Host::new(Env::current(), ".", std::env::temp_dir());
    let mut chat = Conversation::new(
        Codex::default(),
        SessionSpec::new(host).access(Access::ReadOnly),
    );
    for prompt in std::env::args().skip(1) {
        println!("{}", chat.say(prompt).await?);
    }
    chat.close().await;
    Ok(())
}
