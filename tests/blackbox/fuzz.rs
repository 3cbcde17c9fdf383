//! The JSON-RPC edge, with messages that are spoiled as JSON, as text or in their headers.

use std::collections::BTreeMap;

use reqwest::header::HeaderValue;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::support::world::CLERK;
use crate::support::{Fetch, Fuzzer, Reply, TestSite};

const WORDS: &str = "jsonrpc id method params name arguments _meta cursor progressToken task \
    requestState inputResponses protocolVersion capabilities io.modelcontextprotocol/clientInfo \
    io.modelcontextprotocol/logLevel 2.0 2026-07-28 2025-11-25 initialize tools/call discount R-3 \
    null true {} [] \"id\":7, \\ud800 \\u0000 =?base64?/w==?= $serde_json::private::RawValue";
const IDS: [&str; 10] = [
    "1",
    "-0",
    "1.50",
    "1e999",
    "9223372036854775808",
    "123456789012345678901234567890123456789012",
    r#""""#,
    r#""a\u0062\n""#,
    r#""\ud800""#,
    r#""语😀""#,
];
const OTHER_METHODS: [&str; 10] = [
    "ping",
    "server/discover",
    "resources/read",
    "prompts/get",
    "completion/complete",
    "logging/setLevel",
    "subscriptions/listen",
    "tasks/get",
    "notifications/initialized",
    "notifications/cancelled",
];
const MODERN: &str = "2026-07-28";

/// A request without its id, and its headers.
fn request(fuzzer: &mut Fuzzer) -> (Value, Vec<(&'static str, String)>) {
    let version = fuzzer.pick(&["2024-11-05", "2025-11-25", MODERN, MODERN]);
    let client = json!({"name": "fuzzer", "version": "1"});
    let call = |tool, arguments| ("tools/call", json!({"name": tool, "arguments": arguments}));
    let (method, mut params) = match fuzzer.below(12) {
        0 | 1 => (
            "initialize",
            json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client}),
        ),
        2 => ("tools/list", json!({"cursor": null})),
        3..6 => call(
            "get_list",
            json!({"doctype": "Rental", "fields": ["*"], "filters": {"deposit": [">", 1]}}),
        ),
        6 | 7 => {
            call("get_doc", json!({"doctype": "Rental", "name": fuzzer.pick(&["R-1", "R-3"])}))
        }
        _ => (
            fuzzer.pick(&OTHER_METHODS),
            json!({"uri": "a:b", "name": "a", "level": "info", "requestId": 1, "taskId": "t", "notifications": {}}),
        ),
    };
    let mut headers = vec![("MCP-Protocol-Version", version.to_owned())];
    params["_meta"] = json!({"progressToken": 1});
    if version == MODERN {
        headers.push(("Mcp-Method", method.into()));
        headers.extend(params["name"].as_str().map(|name| ("Mcp-Name", name.into())));
        params["_meta"]["io.modelcontextprotocol/protocolVersion"] = version.into();
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    }
    (json!({"jsonrpc": "2.0", "method": method, "params": params}), headers)
}

/// The members of an object, each as it was written.
fn members(json: &[u8]) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_slice(json).ok()
}

/// Checks the reply to any `body`, and says whether it has a result.
fn check(body: &[u8], reply: &Reply) -> bool {
    let sent = members(body);
    let id = sent.as_ref().and_then(|members| Some(members.get("id")?.get()));
    if reply.status == 202 {
        assert!(sent.is_some() && id.is_none() && reply.text.is_empty(), "{reply:?}");
        return false;
    }
    assert!(matches!(reply.status, 200 | 400 | 404), "{reply:?}");
    let response = members(reply.text.as_bytes()).unwrap_or_else(|| panic!("{reply:?}"));
    let part = |name| response.get(name).map(|raw| raw.get().parse::<Value>().unwrap());
    assert!(response["jsonrpc"].get() == r#""2.0""# && response.len() == 3, "{reply:?}");

    let error = part("error").unwrap_or_default();
    let cause = error["message"].as_str().unwrap_or_default();
    let is_valid = |id: &&str| id.starts_with(|first| matches!(first, '"' | '-' | '0'..='9'));
    let echo = id.filter(|id| is_valid(id) && !cause.contains("duplicate field"));
    assert_eq!(response["id"].get(), echo.unwrap_or("null"), "{reply:?}");

    let Some(result) = part("result") else {
        assert!(
            error["code"].is_i64() && error["code"] != -32603 && !cause.is_empty(),
            "{reply:?}"
        );
        assert!(sent.is_none() || !cause.contains("Batches"), "{reply:?}");
        return false;
    };
    assert!(reply.status == 200 && echo.is_some(), "{reply:?}");
    assert_ne!(result["structuredContent"]["code"], "internal");
    for hidden in ["Kaia", r#""discount":8.75"#, r#""wear":1.37"#] {
        assert!(!reply.text.contains(hidden), "{reply:?}");
    }
    true
}

#[tokio::test]
async fn every_message_gets_a_json_rpc_answer_with_its_own_id() {
    let site = TestSite::open().await;
    site.load(json!({"doctype": "Synapse Settings", "calls_per_minute": 0}));
    let (clerk, mut fuzzer) = (site.agent(CLERK), Fuzzer::new(600, WORDS));
    while fuzzer.goes_on() {
        let (mut message, mut headers) = request(&mut fuzzer);
        let way = fuzzer.below(10);
        match way {
            0 | 1 => fuzzer.spoil_json(&mut message),
            2 | 3 => fuzzer.spoil_json(&mut message["params"]),
            4 => fuzzer.spoil_json(&mut message["params"]["_meta"]),
            5 => {
                let (name, value) = headers.remove(fuzzer.below(headers.len()));
                headers.extend((0..fuzzer.below(3)).map(|_| (name, fuzzer.spoil(&value, 1000))));
            }
            _ => {}
        }
        let id = format!(r#"{{"id":{},"#, fuzzer.pick(&IDS));
        let text = message.to_string().replacen('{', if fuzzer.one_in(20) { "{" } else { &id }, 1);
        let mut body =
            if matches!(way, 6 | 7) { fuzzer.spoil(&text, 100_000) } else { text }.into_bytes();
        if way == 8 && fuzzer.one_in(3) {
            body.insert(fuzzer.below(body.len()), 0xFF);
        }
        fuzzer.tries(format!("{headers:?} {}", String::from_utf8_lossy(&body)));

        let mut request = clerk.request().header("Content-Type", "application/json");
        for (name, value) in headers {
            if let Ok(value) = HeaderValue::from_bytes(value.as_bytes()) {
                request = request.header(name, value);
            }
        }
        if check(&body, &request.body(body.clone()).fetch().await) {
            fuzzer.was_accepted();
        }
    }
    fuzzer.finish();
}
