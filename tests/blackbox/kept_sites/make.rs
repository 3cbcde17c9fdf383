//! Making a site with a little of everything that is stored, in which nothing will expire.

use std::fs;

use serde_json::{Value, json};
use url::Url;

use super::{BACKUP, FACTS, Facts, archive_for, daily_left, export, present_code, tar};
use crate::support::world::{self, CLERK, MANAGER};
use crate::support::{Agent, Fetch, Form, PASSWORD, Reply, TestSite};

const CENTURIES: i64 = 10_000_000_000;

pub(super) async fn keep() {
    let mut site = TestSite::missing();
    site.cli(&["init", "--url", &site.url]);
    site.cli(&["app", "install", "erp"]);
    site.load([world::rentals(), world::open_doors()].concat());
    site.load(serde_json::from_str::<Value>(include_str!("contents.json")).unwrap());
    // Nothing shows a secret again, so this one is a token, which the site itself can recognise.
    let secret = site.agent(CLERK).token;
    site.load(json!({"doctype": "Synapse Secret", "secret_name": "Depots", "kind": "Header Key", "header_prefix": "Bearer", "secret": secret}));
    site.start("serve").await;
    let manager = site.agent(MANAGER);

    leave_a_retention_anchor(&site, &manager).await;
    let rental = |name: &str, more: Value| {
        let mut arguments = json!({"doctype": "Rental", "name": name});
        arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        arguments
    };
    let mut keyed_call = world::new_rental();
    keyed_call["idempotency_key"] = "first".into();
    let keyed = manager.ok("create_doc", keyed_call.clone()).await;
    let values = json!({"values": {"notes": "Ünï \\ ' \" 😀\r\n", "deposit": 123_456.789, "locker_pin": "4711"}});
    manager.ok("update_doc", rental("R-1", values)).await;
    manager.ok("add_comment", rental("R-1", json!({"text": "Rang Ingrid."}))).await;
    manager
        .ok("attach_file", rental("R-1", json!({"file_name": "terms.txt", "content": "Båt ⚓\n"})))
        .await;
    manager
        .ok("apply_workflow_action", json!({"doctype": "Repair", "name": "1", "action": "Start"}))
        .await;
    let undoable =
        manager.ok("update_doc", rental("R-2", json!({"values": {"deposit": 150}}))).await;
    let held = manager.call("submit_doc", rental("R-3", json!({}))).await;

    let mut reads = Vec::new();
    for (tool, arguments) in [
        ("get_doc", rental("R-1", json!({}))),
        ("get_history", rental("R-1", json!({}))),
        ("get_file", rental("R-1", json!({"file": "terms.txt"}))),
        ("search_docs", json!({"text": "ingr"})),
        ("search_docs", json!({"text": "fjord café", "doctypes": ["Customer"]})),
        (
            "get_list",
            json!({"doctype": "Shelf", "filters": {"name": ["descendants of", "HALL"]}, "order_by": "name"}),
        ),
        (
            "aggregate",
            json!({"doctype": "GL Entry", "group_by": ["account"], "metrics": ["sum:debit", "sum:credit"]}),
        ),
    ] {
        let mut answer = manager.ok(tool, arguments.clone()).await;
        answer.as_object_mut().unwrap().remove("call_id");
        reads.push((tool.to_owned(), arguments, answer));
    }
    let daily_left = daily_left(&manager).await;
    assert!(daily_left.as_f64().is_some_and(|left| left < 900_000.0), "{daily_left}");
    let refresh = connect_a_client(&site).await;
    let (two_factor_key, recovery_code) = enrol_the_clerk(&site).await;
    site.signal("TERM");
    assert_eq!(site.exit_code().await, Some(0));
    put_off_every_expiry(&site).await;

    let verified = site.cli(&["audit", "verify"]);
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let facts = Facts {
        documents: documents(&site),
        log: site.log(),
        log_head: verified.lines().find_map(|line| line.strip_prefix("Head: ")).unwrap().into(),
        password: PASSWORD.into(),
        api_token: manager.token,
        two_factor_key,
        recovery_code,
        refresh,
        reads,
        keyed_call,
        keyed_call_id: text(&keyed["call_id"]),
        undoable_call_id: text(&undoable["call_id"]),
        change_request: text(&held["change_request"]),
        daily_left,
    };
    fs::write(site.path(FACTS), serde_json::to_vec_pretty(&facts).unwrap()).unwrap();
    site.cli(&["backup", site.path(BACKUP).to_str().unwrap()]);
    tar(&site, "-czf", &archive_for(&site).await, &["--numeric-owner", "site", BACKUP, FACTS]);
}

/// Rows cannot be made old without breaking their hashes, so retention is forced.
async fn leave_a_retention_anchor(site: &TestSite, agent: &Agent) {
    agent.ok("whoami", json!({})).await;
    site.cli(&["audit", "verify"]);
    site.execute("UPDATE `tabSynapse Log` SET creation = '2020' || substr(creation, 5)").await;
    assert_eq!(site.cli(&["audit", "prune", "--days", "1", "--force"]), "Rows dropped: 1.\n");
}

async fn connect_a_client(site: &TestSite) -> Value {
    // The example of RFC 7636, appendix B.
    const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
    const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
    const BACK: &str = "https://app.example/callback";
    let client =
        site.post("/oauth/register").json(&json!({"redirect_uris": [BACK]})).fetch().await.json();
    let (id, secret) = (client["client_id"].as_str().unwrap(), &client["client_secret"]);
    let browser = site.browser_of(MANAGER).await;
    let ask = format!(
        "/oauth/authorize?response_type=code&client_id={id}&redirect_uri={BACK}&code_challenge={CHALLENGE}&code_challenge_method=S256"
    );
    let allow = Form::with(&browser.open(&ask).await, "decision").set("decision", "allow");
    let back = Url::parse(browser.submit(&allow).await.header("Location").unwrap()).unwrap();
    let (_, code) = back.query_pairs().find(|(name, _)| name == "code").unwrap();
    let exchange = json!({
        "grant_type": "authorization_code", "client_id": id, "client_secret": secret,
        "code": code, "code_verifier": VERIFIER, "redirect_uri": BACK,
    });
    let tokens = site.post("/oauth/token").form(&exchange).fetch().await.json();
    json!({"grant_type": "refresh_token", "client_id": id, "client_secret": secret, "refresh_token": tokens["refresh_token"]})
}

/// Gives the key and a recovery code.
async fn enrol_the_clerk(site: &TestSite) -> (String, String) {
    let first_line = |page: &Reply, id: &str| {
        let (_, rest) = page.text.split_once(&format!("id=\"{id}\">")).unwrap();
        rest.split(['<', '\n']).next().unwrap().to_owned()
    };
    let browser = site.browser_of(CLERK).await;
    let begin = Form::with(&browser.open("/app/-/connections/two-factor").await, "password");
    let page = browser.submit(&begin.set("do", "begin").set("password", PASSWORD)).await;
    let key = first_line(&page, "key").replace(' ', "");
    let codes = browser.submit(&Form::with(&page, "ticket").set("code", &present_code(&key))).await;
    (key, first_line(&codes, "recovery-codes"))
}

/// Done here, by a version that knows its tables, so that the check needs no SQL and no clock.
async fn put_off_every_expiry(site: &TestSite) {
    for table in ["oauth_grant", "oauth_token", "idempotency_key", "change_request"] {
        let later = format!("UPDATE synapse_{table} SET expires_at = expires_at + {CENTURIES}");
        assert!(site.execute(&later).await > 0, "{table}");
    }
    for table in ["meter", "charge"] {
        let later = format!("UPDATE synapse_{table} SET charged_at = charged_at + {CENTURIES}");
        assert!(site.execute(&later).await > 0, "{table}");
    }
    site.execute(&format!(
        "UPDATE synapse_undo SET recorded_at = recorded_at + {CENTURIES} * 1000000"
    ))
    .await;
    site.execute("UPDATE synapse_totp SET last_step = 0").await;
}

/// Every document but those that follow the binary: its DocTypes, and Singles that were never saved.
fn documents(site: &TestSite) -> Vec<Value> {
    let definitions = export(site, &["DocType"]);
    let stored =
        definitions.iter().filter(|it| it["istable"] == 0).filter_map(|it| it["name"].as_str());
    let mut documents = export(site, &Vec::from_iter(stored));
    documents.retain(|it| it["doctype"] != "DocType" || it["module"] == "Custom");
    documents.retain(|it| !it["modified_by"].is_null());
    documents
}
