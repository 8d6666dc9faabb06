//! The MCP server. It is one more client of the runner, so tickets outlive their manager.

mod roots;
mod tool;

use std::convert::Infallible;
use std::time::{Duration, Instant};

use cc_bro_core::{ErrorKind, Result, ResultExt};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::watch;
pub use tool::{Effect, Manager, Tool, ToolAnswer, ToolArguments, misuse};

use crate::client::Client;
use crate::output::error_json;

const INSTRUCTIONS: &str = "Delegate to coding agents as named tickets. Read `roster`, follow the \
    user's notes and rules, then `say`. A reply is only a claim: look at `changes`, `check` and \
    `diff`, and `review` before you `merge` and `done`.";

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

struct Server {
    client: Client,
    tools: Vec<Tool>,
}

/// Serves on stdin and stdout until the manager hangs up.
pub fn serve(client: Client, tools: Vec<Tool>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .or_fail(ErrorKind::Internal, "cannot start")?;
    let server = Server {
        client: client.with_inherited_marker(),
        tools,
    };
    let served = runtime.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            Ok(service) => service.waiting().await.map(drop),
            // A manager that hangs up during the handshake has simply finished.
            Err(_) => Ok(()),
        }
    });
    runtime.shutdown_background();
    served.or_fail(ErrorKind::Internal, "the MCP server failed")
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
        let tools = self.tools.iter().map(|tool| (tool.describe)()).collect();
        Ok(ListToolsResult::with_all_items(tools))
    }

    /// Cancelling only stops the waiting.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(&tool) = self.tools.iter().find(|tool| tool.name == request.name) else {
            let message = format!("there is no tool {:?}", request.name);
            return Err(ErrorData::invalid_params(message, None));
        };
        let (progress, latest_progress) = watch::channel("waiting".to_owned());
        let manager = Manager {
            called_at: Instant::now(),
            client: roots::client_in_project(&self.client, &context.peer).await,
            progress,
        };
        let arguments = request.arguments.unwrap_or_default();
        let work = tokio::task::spawn_blocking(move || (tool.call)(arguments, &manager));
        let outcome = tokio::select! {
            outcome = work => outcome.or_fail(ErrorKind::Internal, "the call failed").flatten(),
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("cancelled", None)),
            never = report_progress(&context, latest_progress) => match never {},
        };
        let answer = outcome.unwrap_or_else(|error| ToolAnswer {
            json: error_json(error),
            is_error: true,
        });
        let content = vec![ContentBlock::text(answer.json)];
        if answer.is_error {
            Ok(CallToolResult::error(content).into())
        } else {
            Ok(CallToolResult::success(content).into())
        }
    }
}

async fn report_progress(
    context: &RequestContext<RoleServer>,
    latest: watch::Receiver<String>,
) -> Infallible {
    if let Some(token) = context.meta.get_progress_token() {
        for tick in 1.. {
            tokio::time::sleep(PROGRESS_INTERVAL).await;
            let progress = ProgressNotificationParam::new(token.clone(), f64::from(tick))
                .with_message(latest.borrow().clone());
            if context.peer.notify_progress(progress).await.is_err() {
                break;
            }
        }
    }
    std::future::pending().await
}
