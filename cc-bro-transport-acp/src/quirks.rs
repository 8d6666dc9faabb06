//! What particular agents do that the protocol cannot say. Any other agent is taken at its word.

use crate::wire::Agent;

/// An agent, by the name that it gives itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Make {
    Gemini,
    OpenCode,
    PiAcp,
    Other,
}

/// A chunk of text that is the agent's own, and not the model's.
pub enum Notice {
    Retry,
    Status,
}

impl Make {
    pub fn of(agent: &Agent) -> Self {
        match agent.agent_info.name.as_str() {
            "gemini-cli" => Self::Gemini,
            "OpenCode" => Self::OpenCode,
            "pi-acp" => Self::PiAcp,
            _ => Self::Other,
        }
    }

    /// Whether an embedded PDF is known to reach the model as one. codex-acp also offers embedded
    /// context, and pastes the file into the prompt as base64.
    pub fn forwards_pdf(self) -> bool {
        matches!(self, Self::Gemini | Self::OpenCode)
    }

    /// Whether it drops a file unless its own configuration says that the model takes it.
    pub fn configures_inputs(self) -> bool {
        matches!(self, Self::OpenCode | Self::PiAcp)
    }

    /// pi-acp sends its notices as if the model had written them. After a provider's failure they
    /// would be the whole reply.
    pub fn notice(self, chunk: &str) -> Option<Notice> {
        if self != Self::PiAcp {
            return None;
        }
        if chunk.starts_with("Retrying (attempt ") && chunk.ends_with("s)...") {
            return Some(Notice::Retry);
        }
        match chunk {
            "Retry finished, resuming."
            | "Context nearing limit, running automatic compaction..."
            | "Automatic compaction finished; context was summarized to continue the session." => {
                Some(Notice::Status)
            }
            _ if chunk.starts_with("pi v") && chunk.contains("\n---\n") => Some(Notice::Status),
            _ => None,
        }
    }
}
