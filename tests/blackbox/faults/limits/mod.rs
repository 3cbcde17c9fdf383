//! Each stated limit, from just under and just over, amid traffic and with the memory capped.

mod table;

use reqwest::Method;
use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement};
use serde_json::{Value, json};

use self::table::{Attempt, HEAVY, LIMITS, Limit};
use super::{Manners, Traffic, company, setting};
use crate::support::{Agent, Fetch, Reply, TestSite, empty_database};

/// It counts what is reserved and never used, such as the 256 MiB of a script's stack.
const MEMORY_MIB: u64 = 1024;

/// Those that an attempt can add to, and the traffic does not.
const TABLES: [&str; 8] = [
    "tabCrate",
    "tabCrate Line",
    "tabFile",
    "tabDocType",
    "tabUser",
    "synapse_file_chunk",
    "synapse_oauth_client",
    "synapse_password",
];

#[tokio::test(flavor = "multi_thread")]
async fn each_limit_holds_from_both_sides() {
    let mut site = TestSite::missing();
    if cfg!(target_os = "linux") {
        site.cap_memory(MEMORY_MIB);
    }
    company::found(&site, &empty_database());
    site.load(serde_json::from_str::<Value>(include_str!("crates.json")).unwrap());
    site.start("serve").await;
    let (packer, database) = (site.agent("pia@example.com"), site.database().await);
    let traffic = Traffic::start(&[&site], Manners::Polite);

    let heavy = if setting("HEAVY", 0) > 0 { HEAVY } else { &[] };
    let mut broken = Vec::new();
    for Limit(what, most, words, attempt) in LIMITS.iter().chain(heavy) {
        let before = rows(&database).await;
        match make(&site, &packer, attempt(most + 1)).await {
            Err(refusal) if refusal.contains(words) => {}
            outcome => broken.push(format!("{what}, just over: {outcome:?}")),
        }
        if rows(&database).await != before {
            broken.push(format!("{what}, just over: something was written"));
        }
        if let Err(refusal) = make(&site, &packer, attempt(*most)).await {
            broken.push(format!("{what}, just under: {refusal}"));
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    results_are_cut_and_say_so(&packer).await;

    traffic.goes_on().await;
    let refusals = (LIMITS.len() + heavy.len()) as u64;
    traffic.finish(&mut site).await.assert_kept(&site, "limits", refusals).await;
}

/// By now there are over 200 crates.
async fn results_are_cut_and_say_so(packer: &Agent) {
    for limit in [100, 101] {
        let page = packer.ok("get_list", json!({"doctype": "Crate", "limit": limit})).await;
        assert!(page["row_count"] == 100 && page["next_start"] == 100, "{page}");
    }
    for (length, is_cut) in [(79_000, false), (80_000, true)] {
        let name = format!("of {length}");
        let values = json!({"name": name, "notes": "x".repeat(length)});
        packer.ok("create_doc", json!({"doctype": "Crate", "values": values})).await;
        let read = packer.ok("get_doc", json!({"doctype": "Crate", "name": name})).await;
        assert!(read.to_string().len() <= 80_000);
        assert_eq!(read["truncated"] == true, is_cut, "{length}");
    }
}

/// Fails with the words of the refusal.
async fn make(site: &TestSite, agent: &Agent, attempt: Attempt) -> Result<(), String> {
    match attempt {
        Attempt::Call(tool, arguments) => {
            let params = json!({"name": tool, "arguments": arguments});
            let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
            let reply = agent.post(call.to_string()).await;
            let result = &reply.json()["result"];
            if result["isError"] == false { Ok(()) } else { Err(refusal(&reply)) }
        }
        Attempt::Post(path, body) => {
            let request = site.post(path).bearer_auth(&agent.token);
            accepted(request.header("Content-Type", "application/json").body(body).fetch().await)
        }
        Attempt::Form(path, body) => {
            let request =
                site.post(path).header("Content-Type", "application/x-www-form-urlencoded");
            // It was read whole if the server goes on to ask who sent it.
            let reply = request.body(body).fetch().await;
            if reply.status == 401 { Ok(()) } else { Err(refusal(&reply)) }
        }
        Attempt::Upload(tool, arguments, bytes) => {
            let offer = agent.ok(tool, arguments).await;
            let request = site.http.request(Method::PUT, offer["upload_url"].as_str().unwrap());
            accepted(request.body(bytes).fetch().await)
        }
        Attempt::Import(document) => {
            let output = site.try_load(document);
            let said = String::from_utf8_lossy(&output.stderr).into_owned();
            if output.status.success() { Ok(()) } else { Err(said) }
        }
    }
}

fn accepted(reply: Reply) -> Result<(), String> {
    if reply.status < 300 { Ok(()) } else { Err(refusal(&reply)) }
}

fn refusal(reply: &Reply) -> String {
    assert!(reply.status < 500, "{reply:?}");
    format!("{} {:.1000}", reply.status, reply.text)
}

async fn rows(database: &DatabaseConnection) -> i64 {
    let backend = database.get_database_backend();
    let quote = if backend == DbBackend::MySql { '`' } else { '"' };
    let counts = TABLES.map(|table| format!("(SELECT COUNT(*) FROM {quote}{table}{quote})"));
    let comments = format!("{quote}tabComment{quote} WHERE reference_doctype = 'Crate'");
    let sum = format!("SELECT {} + (SELECT COUNT(*) FROM {comments})", counts.join(" + "));
    let sum = Statement::from_string(backend, sum);
    database.query_one_raw(sum).await.unwrap().unwrap().try_get_by_index(0).unwrap()
}
