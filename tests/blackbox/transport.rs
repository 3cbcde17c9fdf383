//! The MCP endpoint: who gets in, both generations of the protocol, and every way to get it wrong.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use sea_orm::sea_query::Table;
use sea_orm::{ConnectionTrait, TransactionTrait};
use serde_json::{Value, json};

use crate::support::world::{self, CLERK, MANAGER};
use crate::support::{Agent, Fetch, Reply, TestSite};

const PATHS: [&str; 2] = ["/mcp", "/api/method/synapse.mcp.handle_mcp"];
const VERSIONS: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];
const MODERN: &str = VERSIONS[4];
const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
const MAX_BODY: usize = 8 * 1024 * 1024;

const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
const SERVER_KEY: &str = "io.modelcontextprotocol/serverInfo";

fn count_rentals() -> Value {
    json!({"name": "get_count", "arguments": {"doctype": "Rental"}})
}

/// A correct request of revision 2026-07-28, until a test changes it.
struct Modern {
    message: Value,
    headers: Vec<(&'static str, String)>,
}

impl Modern {
    fn new(method: &str, mut params: Value) -> Self {
        let mut headers =
            vec![("MCP-Protocol-Version", MODERN.into()), ("Mcp-Method", method.into())];
        headers.extend(params["name"].as_str().map(|name| ("Mcp-Name", name.into())));
        params["_meta"] = json!({VERSION_KEY: MODERN, CAPABILITIES_KEY: {}});
        Self {
            message: json!({"jsonrpc": "2.0", "id": "m", "method": method, "params": params}),
            headers,
        }
    }

    fn header(mut self, name: &'static str, value: Option<&str>) -> Self {
        self.headers.retain(|(other, _)| *other != name);
        self.headers.extend(value.map(|value| (name, value.into())));
        self
    }

    fn meta(mut self, meta: Value) -> Self {
        self.message["params"]["_meta"] = meta;
        self
    }

    async fn send(self, agent: &Agent) -> Reply {
        let request = agent.request().json(&self.message);
        self.headers.into_iter().fold(request, |request, (k, v)| request.header(k, v)).fetch().await
    }
}

#[tokio::test]
async fn only_a_valid_token_in_the_header_gets_in() {
    let site = TestSite::open().await;
    let token = site.agent(CLERK).token;
    let (key, _) = token.split_once(':').unwrap();
    for path in PATHS {
        let post = || site.post(path).body(PING);
        let with = |header: String| post().header("Authorization", header);
        let challenge = format!(
            r#"Bearer resource_metadata="{}/.well-known/oauth-protected-resource{path}", scope="mcp:read mcp:write""#,
            site.url
        );
        for (request, token_sent) in [
            (post(), false),
            (post().query(&[("access_token", &token)]), false),
            (post().header("Cookie", format!("synapse_session={token}")), false),
            (with("Bearer".into()), true),
            (with("Bearer unknown".into()), true),
            (with(format!("Bearer {key}")), true),
            (with(format!("Bearer {key}:")), true),
            (with(format!("Bearer {key}:wrong")), true),
            (with(format!("Basic {}", BASE64_STANDARD.encode(&token))), true),
        ] {
            let reply = request.fetch().await;
            let error = if token_sent { r#", error="invalid_token""# } else { "" };
            assert_eq!(reply.status, 401);
            assert_eq!(reply.header("WWW-Authenticate").unwrap(), format!("{challenge}{error}"));
        }
        for scheme in ["Bearer", "bearer", "token"] {
            let reply =
                with(format!("{scheme} {token}")).header("Mcp-Session-Id", "7").fetch().await;
            assert_eq!(reply.json(), json!({"jsonrpc": "2.0", "id": 1, "result": {}}));
            assert_eq!(reply.header("Content-Type"), Some("application/json"));
            assert_eq!(reply.header("Mcp-Session-Id"), None);
        }
    }
    site.cli(&["token", "revoke", key]);
    assert_eq!(Agent::new(&site, &token).post(PING).await.status, 401);
    assert!(site.log().is_empty());
}

#[tokio::test]
async fn host_and_origin_come_first_then_the_token_the_method_and_the_size() {
    let mut site = TestSite::open().await;
    site.set_env("SYNAPSE_HOST_ALIASES", "books.internal");
    site.start("serve").await;
    let agent = site.agent(CLERK);
    for (header, value, status) in [
        ("Host", "evil.example", 403),
        ("Host", "127.0.0.1:1", 403),
        ("Host", "books.internal.evil.example", 403),
        ("Host", "Books.Internal", 200),
        ("Host", "books.internal:80", 200),
        ("Origin", "https://evil.example", 403),
        ("Origin", "https://claude.ai.evil.example", 403),
        ("Origin", "http://claude.ai", 403),
        ("Origin", "null", 403),
        ("Origin", &site.url, 200),
        ("Origin", "https://claude.ai", 200),
        ("Origin", "https://chatgpt.com", 200),
    ] {
        let reply = agent.request().header(header, value).body(PING).fetch().await;
        assert_eq!(reply.status, status, "{header}: {value}");
        let stranger = site.get("/mcp").header(header, value).fetch().await;
        assert_eq!(stranger.status, if status == 200 { 401 } else { 403 }, "{header}: {value}");
    }
    site.load(json!({"doctype": "OAuth Settings", "allowed_origins": "https://tools.example"}));
    for (origin, status) in [("https://tools.example", 200), ("https://claude.ai", 403)] {
        assert_eq!(
            agent.request().header("Origin", origin).body(PING).fetch().await.status,
            status
        );
    }

    for method in [Method::GET, Method::DELETE] {
        let request = site.http.request(method, format!("{}/mcp", site.url));
        let reply = request.bearer_auth(&agent.token).fetch().await;
        assert_eq!((reply.status, reply.header("Allow")), (405, Some("POST")));
    }
    let padded = |size: usize| PING.to_owned() + " ".repeat(size - PING.len()).as_str();
    assert_eq!(agent.post(padded(MAX_BODY)).await.status, 200);
    let reply = agent.post(padded(MAX_BODY + 1)).await;
    assert!(reply.status == 413 && reply.text.contains(&MAX_BODY.to_string()), "{reply:?}");
}

#[tokio::test]
async fn initialize_settles_on_a_version_and_is_optional() {
    let site = TestSite::open().await;
    let agent = site.agent(CLERK);
    let echoed = VERSIONS[..4].iter().map(|&version| (version, version));
    for (asked, settled) in echoed.chain([(MODERN, "2025-11-25"), ("1999-01-01", "2025-11-25")]) {
        let client = json!({"name": "test", "version": "1"});
        let params = json!({"protocolVersion": asked, "capabilities": {}, "clientInfo": client});
        let result = &agent.rpc("initialize", params).await["result"];
        assert_eq!(result["protocolVersion"], settled);
        assert_eq!(result["capabilities"], json!({"tools": {}}));
        assert_eq!(result["serverInfo"]["name"], "synapse");
        assert!(result["instructions"].is_string());
    }

    // No handshake, no version header, and an Accept that names no type.
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": count_rentals()});
    let response = agent.request().header("Accept", "*/*").json(&call).fetch().await.json();
    let result = response["result"].as_object().unwrap();
    assert_eq!(result["structuredContent"]["count"], 2);
    assert_eq!(result.keys().collect::<Vec<_>>(), ["content", "structuredContent", "isError"]);
    let list = agent.rpc("tools/list", json!({})).await;
    assert_eq!(list["result"].as_object().unwrap().keys().collect::<Vec<_>>(), ["tools"]);
}

#[tokio::test]
async fn modern_results_describe_themselves() {
    let site = TestSite::open().await;
    let agent = site.agent(CLERK);
    let encoded = format!("=?base64?{}?=", BASE64_STANDARD.encode("get_count"));
    let mut results = Vec::new();
    for request in [
        Modern::new("server/discover", json!({})),
        Modern::new("tools/list", json!({})),
        Modern::new("tools/call", count_rentals()).header("Mcp-Name", Some(&encoded)),
    ] {
        let result = request.send(&agent).await.json()["result"].take();
        assert_eq!(result["resultType"], "complete", "{result}");
        assert_eq!(result["_meta"][SERVER_KEY]["name"], "synapse");
        results.push(result);
    }
    for cacheable in &results[..2] {
        assert!(cacheable["ttlMs"] == 0 && cacheable["cacheScope"] == "private");
    }
    assert_eq!(results[0]["supportedVersions"], json!(VERSIONS));
    assert_eq!(results[0]["capabilities"], json!({"tools": {}}));
    assert_eq!(results[1]["tools"], json!(agent.tools().await));
    assert_eq!(results[2]["structuredContent"]["count"], 2);
}

#[tokio::test]
async fn a_modern_request_must_agree_with_its_headers() {
    let site = TestSite::open().await;
    let agent = site.agent(CLERK);
    let call = || Modern::new("tools/call", count_rentals());
    let future = || call().header("MCP-Protocol-Version", Some("2099-01-01"));
    for (case, request, status, code) in [
        ("no _meta", call().meta(json!({})), 400, -32602),
        ("no capabilities", call().meta(json!({VERSION_KEY: MODERN})), 400, -32602),
        ("no version", call().meta(json!({CAPABILITIES_KEY: {}})), 400, -32602),
        ("no version header", call().header("MCP-Protocol-Version", None), 400, -32020),
        ("other version", call().header("MCP-Protocol-Version", Some("2025-11-25")), 400, -32020),
        ("no method header", call().header("Mcp-Method", None), 400, -32020),
        ("other method", call().header("Mcp-Method", Some("tools/list")), 400, -32020),
        ("no name header", call().header("Mcp-Name", None), 400, -32020),
        ("other name", call().header("Mcp-Name", Some("whoami")), 400, -32020),
        ("bad Base64", call().header("Mcp-Name", Some("=?base64?!?=")), 400, -32020),
        ("future header", future().meta(json!({})), 400, -32022),
        (
            "future",
            future().meta(json!({VERSION_KEY: "2099-01-01", CAPABILITIES_KEY: {}})),
            400,
            -32022,
        ),
        ("unknown method", Modern::new("no/such", json!({})), 404, -32601),
        ("initialize is gone", Modern::new("initialize", json!({})), 404, -32601),
        ("ping is gone", Modern::new("ping", json!({})), 404, -32601),
    ] {
        let reply = request.send(&agent).await;
        let response = reply.json();
        assert_eq!((reply.status, &response["error"]["code"]), (status, &json!(code)), "{case}");
        assert_eq!(response["id"], "m", "{case}");
        if code == -32022 {
            let data = json!({"requested": "2099-01-01", "supported": VERSIONS});
            assert_eq!(response["error"]["data"], data, "{case}");
        }
    }
    assert!(site.log().is_empty());
}

#[tokio::test]
async fn a_malformed_message_gets_its_code_and_runs_nothing() {
    let site = TestSite::open().await;
    let agent = site.agent(MANAGER);
    let create = json!({"name": "create_doc", "arguments": world::new_rental()});
    let with = |head: &str| format!(r#"{{{head},"method":"tools/call","params":{create}}}"#);
    let whole = with(r#""jsonrpc":"2.0","id":1"#);
    let request = |rest: &str| format!(r#"{{"jsonrpc":"2.0","id":1,{rest}}}"#);
    for (body, status, code, id) in [
        (String::new(), 400, -32700, None),
        ("{oops".into(), 400, -32700, None),
        (format!("{whole}{whole}"), 400, -32700, None),
        ("[".repeat(100_000), 400, -32700, None),
        ("7".into(), 400, -32600, None),
        ("{}".into(), 400, -32600, None),
        (format!("[{whole}]"), 400, -32600, None),
        (r#"["2.0",1,"ping",{}]"#.into(), 400, -32600, None),
        (with(r#""jsonrpc":"2.0","id":null"#), 400, -32600, None),
        (with(r#""jsonrpc":"2.0","id":[1]"#), 400, -32600, None),
        (with(r#""jsonrpc":"2.0","id":1,"id":2"#), 400, -32600, None),
        (with(r#""jsonrpc":"1.0","id":1"#), 400, -32600, Some(1)),
        (with(r#""jsonrpc":2.0,"id":1"#), 400, -32600, Some(1)),
        (request(r#""method":7"#), 400, -32600, Some(1)),
        (with(r#""id":1"#), 400, -32600, Some(1)),
        (request(r#""result":{}"#), 400, -32600, Some(1)),
        (request(r#""method":"tools/call","params":[]"#), 400, -32600, Some(1)),
        (request(r#""method":"initialize""#), 200, -32602, Some(1)),
        (request(r#""method":"no/such""#), 200, -32601, Some(1)),
        (request(r#""method":"resources/list""#), 200, -32601, Some(1)),
        (request(r#""method":"prompts/list""#), 200, -32601, Some(1)),
    ] {
        let reply = agent.post(body.clone()).await;
        let response = reply.json();
        let got = (reply.status, &response["error"]["code"], &response["id"]);
        assert_eq!(got, (status, &json!(code), &json!(id)), "{body:.80}");
    }
    assert_eq!(agent.post(&b"{\"method\":\"\xff\"}"[..]).await.status, 400);

    let initialized = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
    for notification in [initialized.to_owned(), with(r#""jsonrpc":"2.0""#)] {
        let reply = agent.post(notification).await;
        assert_eq!((reply.status, reply.text.as_str()), (202, ""));
    }
    assert!(site.log().is_empty());
    assert_eq!(agent.ok("get_count", json!({"doctype": "Rental"})).await["count"], 3);
}

#[tokio::test]
async fn a_message_may_nest_sixty_four_levels() {
    let site = TestSite::open().await;
    let agent = site.agent(CLERK);
    let nested = |levels: usize| {
        let (open, close) = ("[".repeat(levels - 3), "]".repeat(levels - 3));
        let params = format!(r#"{{"name":"get_count","arguments":{{"doctype":{open}{close}}}}}"#);
        agent.post(format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#))
    };
    assert_eq!(nested(64).await.json()["result"]["isError"], true);
    for levels in [65, 1_000_000] {
        let reply = nested(levels).await;
        assert!(reply.status == 400 && reply.text.contains("limit of 64"), "{reply:?}");
    }
    assert_eq!(site.log().len(), 1);
}

#[tokio::test]
async fn ids_come_back_exactly() {
    let site = TestSite::open().await;
    let agent = site.agent(CLERK);
    let huge = "9".repeat(400);
    for id in ["0", "-7", "18446744073709551616", &huge, "1.50", r#""""#, r#""7""#, r#""\u00e9\"""#]
    {
        for (method, outcome) in [("ping", "result"), ("no/such", "error")] {
            let reply =
                agent.post(format!(r#"{{"jsonrpc":"2.0","id": {id} ,"method":"{method}"}}"#));
            let text = reply.await.text;
            assert!(
                text.starts_with(&format!(r#"{{"jsonrpc":"2.0","id":{id},"{outcome}":"#)),
                "{text}"
            );
        }
    }
}

#[tokio::test]
async fn every_call_is_logged_however_it_is_misshapen() {
    let site = TestSite::open().await;
    let agent = site.agent(CLERK);
    let call = |params| agent.rpc("tools/call", params);
    for params in [json!({"name": "no_such"}), json!({"name": 7}), json!({})] {
        assert_eq!(call(params).await["error"]["code"], -32602);
    }
    let reply = Modern::new("tools/call", json!({"name": "no_such"})).send(&agent).await;
    assert_eq!((reply.status, &reply.json()["error"]["code"]), (200, &json!(-32602)));

    for (arguments, named) in [
        (json!(null), "doctype"),
        (json!({"doctype": null}), "doctype"),
        (json!({"doctype": 7}), "doctype"),
        (json!({"doctype": "Rental", "colour": "red"}), "colour"),
        (json!(["Rental"]), "arguments"),
        (json!(7), "arguments"),
    ] {
        let error = agent.refused("invalid_arguments", "get_count", arguments).await;
        assert!(error.to_lowercase().contains(named), "{error}");
    }
    for params in [
        json!({"name": "whoami"}),
        json!({"name": "whoami", "arguments": null, "_meta": null, "inputResponses": 7}),
        json!({"name": "get_count", "arguments": {"doctype": "Rental", "filters": null}}),
    ] {
        assert_eq!(call(params).await["result"]["isError"], false);
    }
    let statuses: Vec<_> = site.log().iter().map(|row| row["status"].clone()).collect();
    assert_eq!(statuses, [&["Rejected"; 10][..], &["Success"; 3]].concat());
}

#[tokio::test]
async fn the_log_believes_a_forwarded_address_only_from_a_trusted_proxy() {
    let mut site = TestSite::open().await;
    let agent = site.agent(CLERK);
    let call = || {
        let forwarded = Some("192.0.2.1, 198.51.100.7");
        Modern::new("tools/call", count_rentals()).header("X-Forwarded-For", forwarded).send(&agent)
    };
    call().await;
    site.set_env("SYNAPSE_TRUSTED_PROXIES", "127.0.0.1/32");
    site.start("serve").await;
    call().await;
    let addresses: Vec<_> = site.log().iter().map(|row| row["ip_address"].clone()).collect();
    assert_eq!(addresses, ["127.0.0.1", "198.51.100.7"]);
}

#[tokio::test]
async fn a_busy_database_answers_503_and_a_broken_one_gives_no_details() {
    let mut site = TestSite::open().await;
    site.set_env("SYNAPSE_WRITE_WAIT_SECONDS", "5");
    site.start("serve").await;
    let agent = site.agent(CLERK);
    let create = || {
        Modern::new("tools/call", json!({"name": "create_doc", "arguments": world::new_rental()}))
    };

    let database = site.database().await;
    let hog = database.begin().await.unwrap();
    hog.execute_unprepared("INSERT INTO synapse_series VALUES ('rent-', 0)").await.unwrap();
    let reply = create().send(&agent).await;
    assert_eq!((reply.status, reply.header("Retry-After")), (503, Some("5")), "{reply:?}");
    hog.rollback().await.unwrap();
    assert_eq!(agent.ok("get_count", json!({"doctype": "Rental"})).await["count"], 2);

    database.execute(Table::rename().table("tabSynapse Log", "moved_away")).await.unwrap();
    let reply = create().send(&agent).await;
    assert_eq!(reply.status, 200);
    assert_eq!(reply.json()["error"], json!({"code": -32603, "message": "Internal error"}));
    assert!(site.server_output().contains("tabSynapse Log"));
}

#[tokio::test]
async fn every_tool_suits_the_strictest_client() {
    let site = TestSite::open().await;
    let agent = site.agent(MANAGER);
    let tools = agent.tools().await;
    assert!(tools.len() >= 18);
    assert_eq!(agent.tool_names().await, site.agent(MANAGER).tool_names().await);
    for tool in &tools {
        let name = tool["name"].as_str().unwrap();
        assert!(is_portable_name(name) && tool["title"].is_string(), "{name}");
        assert!((1..2000).contains(&tool["description"].as_str().unwrap().len()), "{name}");
        for hint in ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"] {
            assert!(tool["annotations"][hint].is_boolean(), "{name}: {hint}");
        }
        let root = &tool["inputSchema"];
        assert_eq!(root["type"], "object", "{name}");
        for keyword in ["oneOf", "anyOf", "allOf", "if"] {
            assert_eq!(root.get(keyword), None, "{name}");
        }
        let arguments = root["properties"].as_object().expect(name);
        assert!(arguments.keys().all(|argument| is_portable_name(argument)), "{name}");
        assert_plain_schema(root, name);
    }
}

fn is_portable_name(name: &str) -> bool {
    name.len() <= 40
        && name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'))
}

fn assert_plain_schema(schema: &Value, place: &str) {
    assert!(schema.as_object().is_some_and(|keywords| !keywords.is_empty()), "{place}: {schema}");
    for keyword in ["$ref", "$defs", "definitions", "prefixItems"] {
        assert_eq!(schema.get(keyword), None, "{place}");
    }
    assert!(schema["description"].as_str().unwrap_or_default().len() < 2000, "{place}");
    let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    if schema["type"] == "array" || list("type").any(|kind| kind == "array") {
        assert_plain_schema(&schema["items"], &format!("{place}[]"));
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        assert_plain_schema(property, &format!("{place}.{name}"));
    }
    for option in list("anyOf").chain(list("oneOf")).chain(list("allOf")) {
        assert_plain_schema(option, place);
    }
}
