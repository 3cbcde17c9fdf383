//! The MCP server as rmcp sees it: a name, and the tools of whoever is calling.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, CustomRequest,
    CustomResult, ErrorCode, Implementation, ListToolsResult, MetaObject, PaginatedRequestParams,
    ProtocolVersion, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use synapse_mcp::{Agents, Answer, Caller, INSTRUCTIONS, ToolSpec};

use crate::outage::Outage;

/// Spelled out, so that an upgrade of rmcp cannot promise a revision that nobody has tested.
pub(super) const VERSIONS: &[ProtocolVersion] = &[
    ProtocolVersion::V_2024_11_05,
    ProtocolVersion::V_2025_03_26,
    ProtocolVersion::V_2025_06_18,
    ProtocolVersion::V_2025_11_25,
    ProtocolVersion::V_2026_07_28,
];

/// What the HTTP side and the handler tell each other past rmcp, for one request.
pub(super) struct Exchange {
    caller: Caller,
    address: Option<IpAddr>,
    arguments: Mutex<Option<Value>>,
    result: OnceLock<Answer>,
    site_busy: AtomicBool,
}

impl Exchange {
    pub(super) fn new(caller: Caller, address: Option<IpAddr>, arguments: Option<Value>) -> Self {
        let (result, site_busy) = Default::default();
        Self { caller, address, arguments: arguments.into(), result, site_busy }
    }

    /// What a tool gave, which rmcp's answer is then without.
    pub(super) fn result(&self) -> Option<&Answer> {
        self.result.get()
    }

    /// rmcp has no way to answer 503.
    pub(super) fn found_site_busy(&self) -> bool {
        self.site_busy.load(Ordering::Acquire)
    }

    pub(super) async fn call(&self, agents: &Agents, tool: String) -> Result<(), ErrorData> {
        let answer = agents.call(self.caller.clone(), self.address, tool, self.take_arguments());
        let answer = answer.await.map_err(|error| self.fail(error))?;
        if answer.unknown_tool {
            let message = answer.body["error"].as_str().unwrap_or("Unknown tool");
            return Err(ErrorData::invalid_params(message.to_owned(), None));
        }
        self.result.set(answer).map_err(|_| internal_error())
    }

    fn of(context: &RequestContext<RoleServer>) -> Result<&Self, ErrorData> {
        let parts = context.extensions.get::<http::request::Parts>();
        let exchange = parts.and_then(|parts| parts.extensions.get::<Arc<Self>>());
        exchange.map(Arc::as_ref).ok_or_else(internal_error)
    }

    fn take_arguments(&self) -> Value {
        let arguments = self.arguments.lock().ok().and_then(|mut slot| slot.take());
        arguments.unwrap_or_else(|| json!({}))
    }

    fn fail(&self, error: synapse_core::Error) -> ErrorData {
        let outage = Outage::report(error);
        self.site_busy.store(outage == Outage::Busy, Ordering::Release);
        match outage {
            Outage::Unconfirmed => ErrorData::internal_error(outage.to_string(), None),
            _ => internal_error(),
        }
    }
}

pub(super) struct Handler {
    agents: Agents,
}

impl Handler {
    pub(super) fn new(agents: Agents) -> Self {
        Self { agents }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_protocol_version(ProtocolVersion::V_2025_11_25)
            .with_server_info(server_info())
            .with_instructions(INSTRUCTIONS)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        Cow::Borrowed(VERSIONS)
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let exchange = Exchange::of(&context)?;
        let tools = self.agents.list_tools(&exchange.caller).await;
        let tools = tools.map_err(|error| exchange.fail(error))?;
        // The list differs by caller, and an edit to a profile changes it at once.
        let mut list =
            ListToolsResult::with_all_items(tools.iter().map(|it| describe(it)).collect())
                .with_ttl_ms(0)
                .with_cache_scope(CacheScope::Private);
        list.meta = result_meta(&context);
        Ok(list)
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Exchange::of(&context)?.call(&self.agents, call.name.into_owned()).await?;
        let result = CallToolResult::success(Vec::new()).with_meta(result_meta(&context));
        Ok(result.into())
    }

    /// rmcp also sends a method that it knows here, when the params do not fit it.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _context: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        Err(match request.method.as_str() {
            method @ ("initialize" | "tools/list") => {
                ErrorData::invalid_params(format!("The params do not fit {method}."), None)
            }
            _ => ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "Method not found", None),
        })
    }
}

fn describe(tool: &ToolSpec) -> Tool {
    let annotations = ToolAnnotations::new()
        .read_only(tool.read_only)
        .destructive(tool.destructive)
        .idempotent(tool.idempotent)
        .open_world(tool.open_world);
    Tool::new(tool.name.clone(), tool.description.clone(), tool.input_schema.clone())
        .with_title(&tool.title)
        .with_annotations(annotations)
}

fn server_info() -> Implementation {
    Implementation::new("synapse", env!("CARGO_PKG_VERSION"))
}

/// Revisions without `initialize` name the server in every result instead.
fn result_meta(context: &RequestContext<RoleServer>) -> Option<MetaObject> {
    context.protocol_version().filter(|version| !version.has_initialize())?;
    let mut meta = MetaObject::default();
    meta.insert("io.modelcontextprotocol/serverInfo".to_owned(), json!(server_info()));
    Some(meta)
}

fn internal_error() -> ErrorData {
    ErrorData::internal_error("Internal error", None)
}
