//! Configuration that points each real CLI at the scripted model, and at nothing else.

use serde_json::json;

pub const ENV: [(&str, &str); 11] = [
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("CLAUDE_CODE_MAX_RETRIES", "0"),
    ("DISABLE_AUTOUPDATER", "1"),
    ("DISABLE_ERROR_REPORTING", "1"),
    ("DISABLE_TELEMETRY", "1"),
    ("PI_OFFLINE", "1"),
    ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
    ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
    ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
    ("npm_config_offline", "true"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
];

/// Files for the home directory, by path.
pub fn files(port: u16) -> Vec<(&'static str, String)> {
    let url = format!("http://127.0.0.1:{port}");
    let codex = format!(
        "model_provider = \"scripted\"\ncheck_for_update_on_startup = false\n\n\
         [model_providers.scripted]\nname = \"scripted\"\nbase_url = \"{url}/v1\"\n\
         wire_api = \"responses\"\nrequest_max_retries = 0\nstream_max_retries = 0\n\n\
         [analytics]\nenabled = false\n\n\
         [features]\nplugins = false\napps = false\ndaemon_auto_start = false\n\
         unbounded_connection_retries = false\n"
    );
    let provider = |name: &str, models| {
        json!({
            "baseUrl": format!("{url}/{name}/v1"),
            "api": "openai-responses",
            "apiKey": "none",
            "models": models,
        })
    };
    let pi = json!({"providers": {
        "local": provider("local", json!([
            {
                "id": "sight", "input": ["text", "image"], "reasoning": true,
                "contextWindow": 200_000, "maxTokens": 32_000,
            },
            {"id": "plain", "input": ["text"]},
        ])),
        "other": provider("other", json!([
            {"id": "plain"},
            {"id": "local/routed"},
            {"id": "gpt-5.5", "contextWindow": 50_000},
        ])),
    }});
    let gemini = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
        "general": {
            "enableAutoUpdate": false,
            "enableAutoUpdateNotification": false,
            "maxAttempts": 1,
        },
    });
    let limit = json!({"context": 200_000, "output": 8000});
    let opencode = json!({
        "$schema": "https://opencode.ai/config.json",
        "model": "local/sight", "enabled_providers": ["local"], "share": "disabled",
        "provider": {"local": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": format!("{url}/v1"), "apiKey": "none"},
            "models": {
                "sight": {
                    "attachment": true, "reasoning": true, "limit": limit,
                    "modalities": {"input": ["text", "image", "pdf", "audio"], "output": ["text"]},
                    "variants": {
                        "low": {"reasoningEffort": "low"},
                        "high": {"reasoningEffort": "high"},
                    },
                },
                "plain": {"limit": limit},
            },
        }},
    });
    vec![
        (".codex/config.toml", codex),
        (".pi/agent/models.json", pi.to_string()),
        (
            ".pi/agent/settings.json",
            json!({"retry": {"baseDelayMs": 10}, "compaction": {"keepRecentTokens": 1}})
                .to_string(),
        ),
        (".gemini/settings.json", gemini.to_string()),
        (".config/opencode/opencode.json", opencode.to_string()),
        (
            ".gitconfig",
            "[user]\nname = Tests\nemail = tests@example.invalid\n[init]\ndefaultBranch = main\n"
                .into(),
        ),
    ]
}
