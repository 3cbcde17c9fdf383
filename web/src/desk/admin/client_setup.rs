//! How each well-known client is pointed at the endpoint.

use serde_json::json;
use synapse_core::Result;
use synapse_mcp::Agents;

use crate::ENDPOINT_PATH;

pub(super) struct ClientSetup {
    pub(super) endpoint: String,
    /// Those of the site's model provider come first, and among them those that can reach the site.
    pub(super) clients: Vec<Client>,
}

pub(super) struct Client {
    pub(super) name: &'static str,
    provider: Option<&'static str>,
    /// It calls from its vendor's servers, which this site's address will not do for.
    pub(super) is_out_of_reach: bool,
    pub(super) steps: &'static [&'static str],
    pub(super) snippet: String,
}

impl ClientSetup {
    pub(super) async fn of(agents: &Agents) -> Result<Self> {
        let endpoint = format!("{}{ENDPOINT_PATH}", agents.site().public_url());
        let provider = agents.model_provider().await?;
        let mut clients = clients(&endpoint);
        clients.sort_by_key(|client| (client.provider != Some(&provider), client.is_out_of_reach));
        Ok(Self { endpoint, clients })
    }
}

fn clients(url: &str) -> Vec<Client> {
    let local = |name, provider, steps, snippet| Client {
        name,
        provider,
        is_out_of_reach: false,
        steps,
        snippet,
    };
    let hosted = |name, provider, steps| Client {
        is_out_of_reach: !url.starts_with("https://"),
        ..local(name, Some(provider), steps, url.to_owned())
    };
    vec![
        hosted(
            "Claude",
            "Claude",
            &[
                "Open Customize, then Connectors, and add a custom connector. On a Team or Enterprise plan an owner does this.",
                "Name it Synapse and give it this URL.",
                "Choose Connect, sign in here, and allow it.",
            ],
        ),
        local(
            "Claude Code",
            Some("Claude"),
            &["Run this command.", "In Claude Code, enter /mcp and choose synapse to sign in."],
            format!("claude mcp add --transport http synapse {url}"),
        ),
        hosted(
            "ChatGPT",
            "OpenAI",
            &[
                "Open Settings, then Apps, then Advanced settings, and switch on developer mode.",
                "Choose Create app. Give it this URL as the MCP server, and OAuth as the authentication.",
                "Sign in here, and allow it.",
            ],
        ),
        local(
            "Codex",
            Some("OpenAI"),
            &["Run this command.", "If no browser opens, run codex mcp login synapse."],
            format!("codex mcp add synapse --url {url}"),
        ),
        local(
            "Cursor",
            None,
            &[
                "Add this to ~/.cursor/mcp.json, or to .cursor/mcp.json in a project.",
                "Find synapse under Tools & MCP in Cursor's settings, and sign in from there.",
            ],
            format!("{:#}", json!({"mcpServers": {"synapse": {"url": url}}})),
        ),
        local(
            "VS Code",
            None,
            &[
                "Add this to .vscode/mcp.json, or to the file that the command MCP: Open User Configuration shows.",
                "Start the server from that file, and sign in when asked.",
            ],
            format!("{:#}", json!({"servers": {"synapse": {"type": "http", "url": url}}})),
        ),
        local(
            "Gemini CLI",
            Some("Gemini"),
            &["Run this command.", "In Gemini CLI, enter /mcp auth synapse to sign in."],
            format!("gemini mcp add --transport http synapse {url}"),
        ),
    ]
}
