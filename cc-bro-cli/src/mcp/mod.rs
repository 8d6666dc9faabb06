//! The MCP server: one more client of the runner, so tickets outlive the manager that made them.

mod arguments;
mod tools;

use std::time::{Duration, Instant};

use cc_bro_core::crew::{Receipt, TurnResult, Update};
use cc_bro_core::{ErrorKind, Result, ResultExt};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;
use tokio::sync::watch;

use crate::api::{Call, failed_after};
use crate::render;
use crate::runner::Client;

const INSTRUCTIONS: &str = "Delegate to coding agents as named tickets. Read `roster`, follow the user's notes and rules, \
    then `say`. A reply is only a claim: look at `changes`, `check` and `diff`, and `review` before you `merge` and `done`.";

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

struct Server(Client);

pub fn serve(client: Client) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .or_fail(ErrorKind::Internal, "cannot start")?;
    // A client that hangs up, at any point, has simply finished.
    runtime.block_on(async {
        if let Ok(service) = Server(client.mindful_of_ancestors())
            .serve(rmcp::transport::stdio())
            .await
        {
            let _ = service.waiting().await;
        }
    });
    runtime.shutdown_background();
    Ok(())
}

/// The answer's JSON, and whether it reports success. `doing` gets what the worker is doing meanwhile.
fn run(
    client: &Client,
    request: CallToolRequestParams,
    doing: &watch::Sender<String>,
) -> Result<(String, bool)> {
    let start = Instant::now();
    let wait = |call: Call| {
        let follow = |line: &str| {
            let text = serde_json::from_str::<Update>(line)
                .ok()
                .and_then(|update| render::update(&update));
            text.is_none_or(|text| doing.send(text).is_ok())
        };
        client.stream(call, follow)?.parse::<TurnResult>()
    };
    let result =
        match arguments::plan(&request.name, request.arguments.unwrap_or_default(), client)? {
            (call, Some(limit)) => {
                let receipt: Receipt = client.call(call)?.parse()?;
                let (turns, timeout) = (
                    vec![(receipt.name.clone(), Some(receipt.turn))],
                    limit.saturating_sub(start.elapsed()),
                );
                let waited = wait(Call::Wait {
                    turns,
                    timeout: Some(timeout),
                    follow: true,
                });
                let mut result = waited.map_err(|error| failed_after(&receipt, error))?;
                result.warnings.extend(receipt.warnings);
                result
            }
            (call @ Call::Wait { .. }, None) => wait(call)?,
            (call, None) => return Ok((client.call(call)?.0, true)),
        };
    Ok((
        crate::api::to_json(&result)?,
        result.succeeded() || !result.status.is_finished(),
    ))
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("cc-bro", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::list()))
    }

    /// Cancelling only stops the waiting.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (client, (sender, doing)) = (self.0.clone(), watch::channel("waiting".to_owned()));
        let work = tokio::task::spawn_blocking(move || run(&client, request, &sender));
        let report = async {
            for tick in 1.. {
                tokio::time::sleep(PROGRESS_INTERVAL).await;
                let Some(token) = context.meta.get_progress_token() else {
                    break;
                };
                let progress = ProgressNotificationParam::new(token, f64::from(tick))
                    .with_message(doing.borrow().clone());
                let _ = context.peer.notify_progress(progress).await;
            }
            std::future::pending().await
        };
        let outcome = tokio::select! {
            outcome = work => outcome.or_fail(ErrorKind::Internal, "the call failed").flatten(),
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("cancelled", None)),
            never = report => never,
        };
        let (json, fine) =
            outcome.unwrap_or_else(|error| (json!({"error": error}).to_string(), false));
        let content = vec![ContentBlock::text(json)];
        Ok(if fine {
            CallToolResult::success(content)
        } else {
            CallToolResult::error(content)
        }
        .into())
    }
}
