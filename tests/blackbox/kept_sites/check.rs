//! Checking a kept site through commands and HTTP alone. Nothing here depends on the date.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Facts, daily_left, export, present_code};
use crate::support::world::{ADMIN, CLERK};
use crate::support::{Agent, Browser, Fetch, Form, Reply, TestSite};

pub(super) async fn whole(site: &mut TestSite, facts: &Facts) {
    everything_is_as_it_was(site, facts);
    site.cli(&["migrate"]);
    site.start("serve").await;
    let manager = Agent::new(site, &facts.api_token);
    for (tool, arguments, answer) in &facts.reads {
        assert_holds(&manager.ok(tool, arguments.clone()).await, answer, tool);
    }
    credentials_work(site, facts).await;
    the_secret_decrypts(site, &manager).await;
    the_daily_limit_remembers(&manager, facts).await;
    unfinished_work_goes_on(site, &manager, facts).await;
    it_can_be_written(&manager).await;
    let verified = site.cli(&["audit", "verify", "--head", &facts.log_head]);
    assert!(verified.contains("The log starts at entry 2."), "{verified}");
}

/// A later version may add keys, but may not lose or change one.
fn assert_holds(found: &Value, kept: &Value, place: &str) {
    match (found, kept) {
        (Value::Object(found), Value::Object(kept)) => {
            for (key, kept) in kept {
                let place = format!("{place}.{key}");
                assert_holds(
                    found.get(key).unwrap_or_else(|| panic!("{place} is lost")),
                    kept,
                    &place,
                );
            }
        }
        (Value::Array(found), Value::Array(kept)) if found.len() == kept.len() => {
            found.iter().zip(kept).for_each(|(found, kept)| assert_holds(found, kept, place));
        }
        _ => assert_eq!(found, kept, "{place}"),
    }
}

fn everything_is_as_it_was(site: &TestSite, facts: &Facts) {
    let doctypes: BTreeSet<_> =
        facts.documents.iter().filter_map(|it| it["doctype"].as_str()).collect();
    let documents = export(site, &Vec::from_iter(doctypes));
    for kept in &facts.documents {
        let place = format!("{} {}", kept["doctype"], kept["name"]);
        let found = documents
            .iter()
            .find(|it| it["doctype"] == kept["doctype"] && it["name"] == kept["name"]);
        assert_holds(found.unwrap_or_else(|| panic!("{place} is lost")), kept, &place);
    }
    assert_holds(&site.log().into(), &facts.log.clone().into(), "the log");
}

/// A new browser that has given a user's password, and the page that follows.
async fn give_password(site: &TestSite, user: &str, facts: &Facts) -> (Browser, Reply) {
    let browser = site.browser();
    let form = Form::with(&browser.open("/app").await, "pwd");
    let page = browser.submit(&form.set("usr", user).set("pwd", &facts.password)).await;
    (browser, page)
}

async fn credentials_work(site: &TestSite, facts: &Facts) {
    for is_recovery in [false, true] {
        let (browser, page) = give_password(site, CLERK, facts).await;
        let code = if is_recovery {
            facts.recovery_code.clone()
        } else {
            present_code(&facts.two_factor_key)
        };
        let page = browser.submit(&Form::with(&page, "code").set("code", &code)).await;
        assert!(page.text.contains("Signed in as"), "{page:?}");
    }
    let tokens = site.post("/oauth/token").form(&facts.refresh).fetch().await.json();
    let client =
        Agent::new(site, tokens["access_token"].as_str().unwrap_or_else(|| panic!("{tokens}")));
    assert_eq!(client.ok("get_count", json!({"doctype": "Rental"})).await["count"], 4);
}

/// The secret is the clerk's token, so a tool that sends it to the site itself sees what she sees.
async fn the_secret_decrypts(site: &TestSite, manager: &Agent) {
    site.load(json!([
        {
            "doctype": "Synapse HTTP Tool", "tool_name": "as_clerk", "description": "Lists repairs.",
            "read_only": 1, "credential": "Depots", "timeout_seconds": 60,
            "url": format!("{}/api/resource/Repair", site.url),
        },
        {"doctype": "Synapse Profile", "name": "Keeping", "custom_tools": [{"tool": "as_clerk"}]},
    ]));
    // Of the two repairs, one is shared with her.
    let answer = manager.ok("as_clerk", json!({})).await.to_string();
    assert!(answer.contains(r#"[{"name":"2"}]"#), "{answer}");
}

/// The meter has its total, and a document that it was charged for does not count again.
async fn the_daily_limit_remembers(manager: &Agent, facts: &Facts) {
    assert_eq!(daily_left(manager).await, facts.daily_left);
    let lower = json!({"doctype": "Rental", "name": "R-1", "values": {"deposit": 5}});
    manager.ok("update_doc", lower).await;
    assert_eq!(daily_left(manager).await, facts.daily_left);
}

async fn unfinished_work_goes_on(site: &TestSite, manager: &Agent, facts: &Facts) {
    let replay = manager.ok("create_doc", facts.keyed_call.clone()).await;
    assert_holds(
        &replay,
        &json!({"name": "RENT-0001", "first_call_id": facts.keyed_call_id}),
        "the replay",
    );

    manager.ok("undo_call", json!({"call_id": facts.undoable_call_id})).await;
    assert_eq!(get(manager, "Rental", "R-2").await["deposit"], 120);

    let (admin, _) = give_password(site, ADMIN, facts).await;
    let request = admin.open(&format!("/app/-/approvals/{}", facts.change_request)).await;
    admin.submit(&Form::with(&request, "decision").set("decision", "approve")).await;
    assert_eq!(get(manager, "Rental", "R-3").await["docstatus"], 1);

    manager
        .ok("apply_workflow_action", json!({"doctype": "Repair", "name": "1", "action": "Finish"}))
        .await;
}

/// Counters go on, and scripts, unique names, indexes, trees, search and the ledger still do their work.
async fn it_can_be_written(manager: &Agent) {
    let create = |doctype, values| json!({"doctype": doctype, "values": values});
    let rental = create("Rental", json!({"renter": "Øyvind", "depot": "harbour"}));
    assert_eq!(manager.ok("create_doc", rental).await["name"], "RENT-0002");
    assert_eq!(
        manager.ok("search_docs", json!({"text": "øyv"})).await["rows"][0]["name"],
        "RENT-0002"
    );

    manager.ok("create_doc", create("Repair", json!({"hours": 3, "ticket": "sjø-7"}))).await;
    let by_ticket = json!({"doctype": "Repair", "filters": {"ticket": "SJØ-7"}});
    assert_eq!(manager.ok("get_count", by_ticket).await["count"], 2);
    assert_eq!(get(manager, "Repair", "3").await["price"], 120);

    manager.refused("conflict", "create_doc", create("Shelf", json!({"name": "SÜD"}))).await;
    manager.ok("create_doc", create("Shelf", json!({"name": "Top", "parent_shelf": "Süd"}))).await;
    let below = json!({"doctype": "Shelf", "filters": {"name": ["descendants of", "Hall"]}});
    assert_eq!(manager.ok("get_count", below).await["count"], 3);

    assert_eq!(get(manager, "Sales Invoice", "OPEN").await["outstanding_amount"], 20.25);
    manager.ok("cancel_doc", json!({"doctype": "Payment Entry", "name": "PART"})).await;
    assert_eq!(get(manager, "Sales Invoice", "OPEN").await["outstanding_amount"], 30.25);
}

async fn get(agent: &Agent, doctype: &str, name: &str) -> Value {
    agent.ok("get_doc", json!({"doctype": doctype, "name": name})).await["doc"].take()
}
