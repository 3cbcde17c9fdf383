//! What a log row holds, and what it must not.

use crate::support::*;

#[tokio::test]
async fn every_call_leaves_one_true_row() {
    let shop = Workshop::open().await;
    let fitter = shop.agent(FITTER).await;
    let key = fitter.token.split(':').next();
    let long = "x".repeat(100_000);
    let calls = [
        ("whoami", json!({}), json!({"kind": "Other", "status": "Success", "code": null})),
        (
            "get_list",
            json!({"doctype": "job"}),
            json!({"kind": "Read", "reference_doctype": "Job", "row_count": 2}),
        ),
        ("get_doc", job(json!({"name": "j-1"})), json!({"reference_name": "J-1", "changes": null})),
        (
            "create_doc",
            jobs(json!({"values": {"client": "Anvil"}})),
            json!({"kind": "Write", "reference_name": "JOB-001"}),
        ),
        (
            "set_child_value",
            parts(json!({"row_name": "p3", "changes": {"remarks": long}})),
            json!({"reference_name": "J-1", "changes": {"parts[p3].remarks": {"from": null, "to": long}}}),
        ),
        (
            "submit_doc",
            job(json!({})),
            json!({"status": "Rejected", "code": "not_permitted", "reference_name": "J-1"}),
        ),
        (
            "no_such_tool",
            json!({"a": 1}),
            json!({"kind": "Other", "status": "Rejected", "code": "not_found"}),
        ),
    ];
    for (number, (tool, arguments, row)) in calls.into_iter().enumerate() {
        let answer = fitter.call(tool, arguments.clone()).await;
        let log = shop.log().await;
        assert_eq!(log.len(), number + 1);
        assert_has(&log[number], row);
        assert_has(
            &log[number],
            json!({"name": answer["call_id"], "tool": tool, "payload": arguments, "reason": answer["error"]}),
        );
        assert_has(
            &log[number],
            json!({"user": FITTER, "credential": "API Key", "client": key, "ip_address": "127.0.0.1"}),
        );
        assert!(log[number]["execution_time"].as_f64() > Some(0.0));
    }

    let deleted = fitter.call("delete_child", parts(json!({"row_name": "p1"}))).await;
    assert_eq!(
        shop.last_row().await["changes"]["parts[p1].cost"]["from"],
        13.57,
        "the log hides no field"
    );
    assert_eq!(
        shop.count("Version", json!({"call_id": deleted["call_id"], "client": key})).await,
        1
    );
}

#[tokio::test]
async fn a_call_is_logged_although_nobody_waits_for_it() {
    let shop = Workshop::open().await;
    let started = std::time::Instant::now();
    let caller = shop.agent(OWNER).await.admitted().await.unwrap();
    for (tool, arguments) in [("get_count", jobs(json!({}))), ("set_value", set("hours", 8))] {
        let call = shop.agents.call(caller.clone(), None, tool.into(), arguments);
        assert!(futures_util::FutureExt::now_or_never(call).is_none());
        while shop.count("Synapse Log", json!({"tool": tool, "status": "Success"})).await == 0 {
            assert!(started.elapsed().as_secs() < 120, "{tool} was never logged");
            tokio::task::yield_now().await;
        }
    }
}

#[tokio::test]
async fn secrets_are_masked_wherever_a_call_puts_them() {
    let shop = Workshop::open().await;
    let owner = shop.agent(OWNER).await;
    for (tool, arguments) in [
        ("submit_doc", job(json!({"expect": {"portal_token": null}}))),
        ("submit_doc", job(json!({"expect": {"portal_token": "hush"}}))),
        ("set_value", set("gate_code", "hush")),
        ("set_value", set("portal_token", "hush")),
        (
            "replace_in_field",
            job(json!({"field": "portal_token", "find": "hush", "replace": "hush!"})),
        ),
        ("update_doc", job(json!({"values": "{\"gate_code\": \"hush\", \"hours\": 77}"}))),
        ("update_doc", job(json!({"values": "{\"gate_code\": \"hush\""}))),
        ("get_count", jobs(json!({"filters": [["portal_token", "=", "hush"]]}))),
        ("get_count", jobs(json!({"filters": [["portal_token", "hush"]]}))),
        ("sign_in", json!({"Password": "hush"})),
        ("delete_doc", job(json!({}))),
    ] {
        owner.call(tool, arguments).await;
        let row = shop.last_row().await.to_string();
        assert!(!row.contains("hush") && !row.contains("tok-of-j1"), "{row}");
    }
    assert_eq!(shop.log().await[5]["changes"]["hours"]["to"], 77);
}

#[tokio::test]
async fn without_payloads_no_value_reaches_the_log() {
    let shop = Workshop::open().await;
    shop.settings(json!({"log_payloads": 0})).await;
    let owner = shop.agent(OWNER).await;
    owner.ok("set_value", set("notes", "private")).await;
    for (code, tool, arguments) in [
        ("invalid_arguments", "set_value", set("hours", "private")),
        ("invalid_document", "set_value", set("client", "private")),
        ("conflict", "submit_doc", job(json!({"expect": {"notes": "other"}}))),
    ] {
        assert_says(&owner.refused(code, tool, arguments).await, "private");
    }
    for row in shop.log().await {
        assert_has(&row, json!({"payload": null, "changes": null, "reference_name": "J-1"}));
        assert!(!row.to_string().contains("private"), "{row}");
    }
}

#[tokio::test]
async fn nobody_can_write_a_row_by_hand() {
    let shop = Workshop::open().await;
    let name = shop.agent(OWNER).await.call("whoami", json!({})).await["call_id"].take();
    for row in [json!({"user": OWNER}), json!({"name": name, "user": FITTER})] {
        let refusal = shop.try_import(with(row, json!({"doctype": "Synapse Log"}))).await;
        assert_says(&refusal.unwrap_err().to_string(), "Nobody may");
    }
    let mut tx = shop.site.write().await.unwrap();
    assert!(tx.delete(&shop.system, "Synapse Log", name.as_str().unwrap()).await.is_err());
}
