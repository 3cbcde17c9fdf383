//! Requests to other systems: HTTP tools and webhooks, and the hosts and secrets that they share.

mod answer;
mod argument;
mod client;
mod conceal;
mod credential;
mod delivery;
mod exact;
mod http;
mod http_tool;
mod oauth;
mod request;
mod template;
mod webhook;

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::json;
use synapse_core::{Actor, App, Error, Event, Result, Settings, Tx};

pub use self::client::Hosts;
use self::credential::Credential;
pub(crate) use self::delivery::DELIVERY;
pub use self::http::{http_client, read_at_most};
pub(crate) use self::http_tool::{HttpTool, check_script};
use self::webhook::Webhook;

const HTTP_TOOL: &str = "Synapse HTTP Tool";
const WEBHOOK: &str = "Synapse Webhook";
const SECRET: &str = "Synapse Secret";

pub(crate) fn declare(app: App) -> App {
    app.configuration(include_str!("../doctypes/synapse_secret.json"))
        .configuration(include_str!("../doctypes/synapse_http_tool.json"))
        .doctype(include_str!("../doctypes/synapse_http_argument.json"))
        .configuration(include_str!("../doctypes/synapse_webhook.json"))
        .doctype(include_str!("../doctypes/synapse_webhook_delivery.json"))
        .hook(SECRET, Event::Validate, |cx, doc| {
            Box::pin(async move { credential::validate(&cx, doc) })
        })
        .hook(HTTP_TOOL, Event::Validate, |cx, doc| Box::pin(http_tool::validate(cx, doc)))
        .hook(WEBHOOK, Event::Validate, |cx, doc| Box::pin(webhook::validate(cx, doc)))
        .job("prune_webhook_deliveries", |site, system| Box::pin(delivery::prune(site, system)))
}

/// The enabled HTTP tools and webhooks, with their secrets opened.
pub(crate) struct Outside {
    pub tools: Vec<Arc<HttpTool>>,
    pub webhooks: Vec<Webhook>,
}

impl Settings for Outside {
    async fn load(tx: &Tx, system: &Actor) -> Result<Self> {
        let mut secrets = HashMap::new();
        for doc in tx.get_all(system, SECRET, json!({})).await? {
            let plain = tx.password(system, &doc, "secret")?.unwrap_or_default();
            secrets.insert(doc.name().to_owned(), Arc::new(Credential::read(&doc, plain)?));
        }
        let secret = |name: &str| {
            secrets.get(name).cloned().ok_or_else(|| Error::internal(format!("no secret {name}")))
        };
        let mut outside = Self { tools: Vec::new(), webhooks: Vec::new() };
        for doc in tx.get_all(system, HTTP_TOOL, json!({"enabled": 1})).await? {
            let credential = doc.text("credential").map(secret).transpose()?;
            outside.tools.push(Arc::new(HttpTool::read(&doc, credential, Hosts::of(tx)?)?));
        }
        for doc in tx.get_all(system, WEBHOOK, json!({"enabled": 1})).await? {
            let key = secret(doc.text("signing_key").unwrap_or_default())?;
            outside.webhooks.push(Webhook::read(&doc, key)?);
        }
        Ok(outside)
    }
}
