//! The floor: what the same libraries do on the same tables with no token, permissions, metadata
//! or validation. It is a server of its own, which the benchmark starts by running itself.

mod columns;
mod log;
mod tools;

use std::env;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use actix_web::error::ErrorInternalServerError;
use actix_web::http::StatusCode;
use actix_web::web::{self, Bytes, Data};
use actix_web::{App, HttpRequest, HttpResponse, HttpServer};
use http_body_util::{BodyExt, Full};
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};

pub(crate) use self::log::LOG_TABLE;
use self::tools::Tools;
use crate::process::{Server, free_address};

pub(crate) const COMMAND: &str = "serve-the-floor";
const DATABASE_URL: &str = "FLOOR_DATABASE_URL";
const ADDRESS: &str = "FLOOR_ADDRESS";

/// Longer than any other contender's turn.
const KEEP_ALIVE: Duration = Duration::from_secs(3600);

type Mcp = StreamableHttpService<Handler, NeverSessionManager>;

pub(crate) async fn start(database_url: &str) -> Server {
    let address = free_address();
    let mut command = Command::new(env::current_exe().expect("the benchmark's own file"));
    command.arg(COMMAND).env(DATABASE_URL, database_url).env(ADDRESS, address.to_string());
    Server::start(&mut command, address).await
}

pub(crate) async fn serve() {
    let [url, address] = [DATABASE_URL, ADDRESS].map(|name| env::var(name).expect(name));
    let tools = Arc::new(Tools::connect(&url).await.expect("the floor's database"));
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    let mcp = Data::new(Mcp::new(move || Ok(Handler(tools.clone())), Arc::default(), config));
    let app = move || App::new().app_data(mcp.clone()).route("/mcp", web::post().to(answer));
    let server = HttpServer::new(app).tcp_nodelay(true).keep_alive(KEEP_ALIVE);
    server.bind(address).expect("a free port").run().await.expect("the floor serves");
}

/// actix and rmcp have different types for a request and its answer.
async fn answer(
    mcp: Data<Mcp>,
    request: HttpRequest,
    body: Bytes,
) -> actix_web::Result<HttpResponse> {
    let mut passed = http::Request::post("/mcp");
    for (name, value) in request.headers() {
        passed = passed.header(name.as_str(), value.as_bytes());
    }
    let passed = passed.body(Full::new(body)).map_err(ErrorInternalServerError)?;
    let (head, body) = mcp.handle(passed).await.into_parts();
    let Ok(body) = body.collect().await;
    let status = StatusCode::from_u16(head.status.as_u16()).map_err(ErrorInternalServerError)?;
    Ok(HttpResponse::build(status).content_type("application/json").body(body.to_bytes()))
}

struct Handler(Arc<Tools>);

impl ServerHandler for Handler {
    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        match self.0.call(&call.name, &call.arguments.unwrap_or_default().into()).await {
            Ok(answer) => Ok(CallToolResult::structured(answer).into()),
            Err(error) => Err(ErrorData::internal_error(error.to_string(), None)),
        }
    }
}
