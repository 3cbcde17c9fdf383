//! Daily limits, and calls that wait for a person.

use futures_util::future::join_all;
use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{Expr, ExprTrait, Query};
use synapse_core::{ErrorKind, Result};
use synapse_mcp::{Decision, RequestStatus};

use crate::support::*;

/// Approves, and sees all of every job.
const BOSS: &str = "bea@example.com";
/// Approves, but sees only Bellows' jobs, and no margins.
const CHECKER: &str = "carl@example.com";

async fn shop_with(rules: Json) -> Workshop {
    let shop = Workshop::open().await;
    let user = |email, roles: &[&str]| {
        let roles: Json = roles.iter().map(|role| json!({"role": role})).collect();
        json!({"doctype": "User", "email": email, "first_name": "A", "roles": roles})
    };
    shop.import(json!([
        {"doctype": "Role", "role_name": "Approver"},
        {"doctype": "Role", "role_name": "Auditor"},
        user(BOSS, &["Approver", "Shop Owner"]),
        user(CHECKER, &["Approver", "Auditor", "Fitter"]),
        user(OWNER, &["Approver", "Shop Owner"]),
        {"doctype": "User Permission", "user": CHECKER, "allow": "Client", "for_value": "Bellows"},
    ]))
    .await;
    shop.guard_jobs(rules).await;
    shop
}

fn approval(more: Json) -> Json {
    with(json!({"rule": "Require Approval", "approver_role": "Approver"}), more)
}

fn new_job(values: Json) -> Json {
    jobs(json!({"values": with(json!({"client": "Anvil"}), values)}))
}

/// Asserts that the call is held and leaves nothing. Gives its request.
async fn held(agent: &Agent<'_>, tool: &str, arguments: Json) -> String {
    agent.refused("approval_required", tool, arguments.clone()).await;
    agent.call(tool, arguments).await["change_request"].as_str().unwrap().to_owned()
}

async fn decide(
    shop: &Workshop,
    user: &str,
    request: &str,
    decision: Decision,
) -> Result<RequestStatus> {
    Ok(shop.agents.decide(&shop.person(user).await, request, decision, "Noted.").await?.status)
}

async fn approve(shop: &Workshop, user: &str, request: &str) -> RequestStatus {
    decide(shop, user, request, Decision::Approve).await.unwrap()
}

async fn refusal(shop: &Workshop, user: &str, request: &str) -> ErrorKind {
    decide(shop, user, request, Decision::Approve).await.unwrap_err().kind()
}

#[tokio::test]
async fn a_rule_holds_what_the_engine_does_whichever_tool_asks() {
    let shop = shop_with(json!([])).await;
    let owner = shop.agent(OWNER).await;
    let (long, nothing) = (json!({"hours": [">", 4]}), json!({}));
    let batch = |steps: &[(&str, Json)]| json!({"steps": Json::from_iter(steps.iter().map(|(tool, it)| json!({"tool": tool, "arguments": it})))});
    let on_j2 = |field, value: u32| with(set(field, value), json!({"name": "J-2"}));
    let relay = job(
        json!({"operation": "relay", "args": {"calls": json!([["submit_doc", job(json!({}))]]).to_string()}}),
    );
    let quote = job(json!({"operation": "quote", "args": {"factor": 1}}));
    let hurry = job(json!({"operation": "hurry", "save": true}));
    let qty = parts(json!({"row_name": "p1", "changes": {"qty": 2}}));
    for (rule, tool, arguments, is_held) in [
        (json!({"action": "submit"}), "submit_doc", job(nothing.clone()), true),
        (json!({"action": "submit"}), "run_operation", relay, true),
        (json!({"action": "submit"}), "set_value", set("hours", 1), false),
        (json!({"action": "write"}), "submit_doc", job(nothing.clone()), false),
        (json!({"action": "write"}), "create_doc", new_job(nothing.clone()), true),
        (json!({"action": "write"}), "delete_doc", job(nothing.clone()), false),
        (json!({"action": "delete", "filters": long}), "delete_doc", job(nothing.clone()), true),
        (json!({"action": "operate", "filters": long}), "run_operation", quote.clone(), true),
        (json!({"action": "write"}), "run_operation", quote, false),
        (json!({"action": "operate", "fields": "urgent"}), "run_operation", hurry.clone(), true),
        (json!({"action": "operate", "fields": "hours"}), "run_operation", hurry, false),
        // It matches before, after, in between, and never.
        (json!({"filters": long}), "set_value", set("hours", 1), true),
        (json!({"filters": long}), "set_value", on_j2("hours", 9), true),
        (
            json!({"filters": long}),
            "run_batch",
            batch(&[("set_value", on_j2("hours", 9)), ("set_value", on_j2("hours", 2))]),
            true,
        ),
        (json!({"filters": long}), "set_value", on_j2("hours", 3), false),
        (json!({"fields": "hours"}), "set_value", set("hours", 0), true),
        (json!({"fields": "hours"}), "set_value", set("hours", 5), false),
        (json!({"fields": "hours"}), "set_child_value", qty.clone(), false),
        (json!({"fields": "total"}), "set_child_value", qty.clone(), true),
        (json!({"fields": "parts.rate"}), "set_child_value", qty, false),
        (json!({"fields": "parts.rate"}), "delete_child", parts(json!({"row_name": "p1"})), true),
        (json!({"document_type": "Client"}), "set_value", set("notes", "hook: post"), false),
    ] {
        shop.guard_jobs(json!([approval(rule.clone())])).await;
        let tried = owner.ok(tool, with(arguments.clone(), json!({"dry_run": true}))).await;
        assert_eq!(tried["approval_required"] == true, is_held, "{rule} and {tool} {arguments}");
    }
    assert!(shop.agents.requests_awaiting(&shop.person(BOSS).await).await.unwrap().is_empty());
}

#[tokio::test]
async fn only_another_holder_of_the_role_releases_a_call_and_it_applies_once() {
    let shop = shop_with(json!([approval(json!({"action": "submit"}))])).await;
    let owner = shop.agent(OWNER).await;
    let submit = job(json!({"reason": "It is done.", "idempotency_key": "k"}));
    let request = held(&owner, "submit_doc", submit.clone()).await;
    let other = held(&owner, "submit_doc", job(json!({"idempotency_key": "another"}))).await;
    assert_ne!(other, request);
    let follow = json!({"name": request});
    assert_has(
        &owner.ok("get_change_request", follow.clone()).await,
        json!({"status": "Pending", "summary": "Submit Job"}),
    );
    shop.agent(BOSS).await.refused("not_found", "get_change_request", follow.clone()).await;

    assert_eq!(refusal(&shop, OWNER, &request).await, ErrorKind::NotPermitted);
    assert_eq!(refusal(&shop, ADMIN, &request).await, ErrorKind::NotPermitted);
    assert_eq!(refusal(&shop, FITTER, &request).await, ErrorKind::NotFound);
    shop.settings(json!({"enable_write_tools": 0})).await;
    assert_eq!(refusal(&shop, BOSS, &request).await, ErrorKind::NotGranted);
    shop.settings(json!({"enable_write_tools": 1})).await;

    let racers =
        [BOSS, "Administrator", BOSS].map(|user| decide(&shop, user, &request, Decision::Approve));
    let mut outcomes = join_all(racers).await;
    outcomes.retain(|it| !it.as_ref().is_err_and(|error| error.kind() == ErrorKind::Conflict));
    assert!(matches!(outcomes[..], [Ok(RequestStatus::Applied)]), "{outcomes:?}");
    assert_has(&owner.job().await, json!({"docstatus": 1, "modified_by": OWNER}));

    let followed = owner.ok("get_change_request", follow).await;
    assert_has(&followed, json!({"status": "Applied", "note": "Noted."}));
    assert_has(&followed["result"], json!({"name": "J-1", "docstatus": 1}));
    let applied = json!({
        "name": followed["result"]["call_id"], "change_request": request, "approver": followed["decided_by"],
        "status": "Success", "user": OWNER, "stated_reason": "It is done.",
    });
    assert_eq!(shop.count("Synapse Log", applied).await, 1);
    assert_has(&owner.ok("submit_doc", submit).await, json!({"replayed": true, "docstatus": 1}));
}

#[tokio::test]
async fn a_request_that_is_rejected_withdrawn_expired_or_stale_changes_nothing() {
    let shop = shop_with(json!([approval(json!({"action": "submit"}))])).await;
    let owner = shop.agent(OWNER).await;
    let mut requests = Vec::new();
    for status in ["Rejected", "Withdrawn", "Expired", "Stale", "Stale when sent again"] {
        let request = held(&owner, "submit_doc", job(json!({}))).await;
        assert!(!requests.contains(&request));
        let follow = json!({"name": request});
        match status {
            "Rejected" => drop(decide(&shop, BOSS, &request, Decision::Reject).await.unwrap()),
            "Withdrawn" => drop(owner.ok("withdraw_change_request", follow.clone()).await),
            "Expired" => {
                shop.execute(
                    Query::update().table("synapse_change_request").value("expires_at", 1_i64),
                )
                .await
            }
            "Stale" => {
                owner
                    .ok(
                        "set_child_value",
                        parts(json!({"row_name": "p2", "changes": {"remarks": "Bent"}})),
                    )
                    .await;
                assert_eq!(approve(&shop, BOSS, &request).await, RequestStatus::Stale);
            }
            _ => {
                owner.ok("set_value", set("hours", 6)).await;
                let again = owner.call("submit_doc", job(json!({}))).await;
                assert!(
                    again["code"] == "approval_required" && again["change_request"] != *request
                );
            }
        }
        assert!(
            status.starts_with(
                owner.ok("get_change_request", follow).await["status"].as_str().unwrap()
            )
        );
        assert_eq!(refusal(&shop, BOSS, &request).await, ErrorKind::Conflict);
        assert_eq!(owner.job().await["docstatus"], 0);
        requests.push(request);
    }
    for (request, ends) in requests.iter().zip([1, 0, 0, 1, 1]) {
        let ended = json!({"change_request": request, "code": ["!=", "approval_required"]});
        assert_eq!(shop.count("Synapse Log", ended).await, ends);
    }

    shop.site.run_due_jobs(&shop.system).await.unwrap();
    owner.refused("not_found", "get_change_request", json!({"name": requests[0]})).await;
    owner.ok("get_change_request", json!({"name": requests[4]})).await;
}

#[tokio::test]
async fn generated_names_and_times_may_differ_when_a_batch_is_applied() {
    let shop = shop_with(json!([approval(json!({"action": "submit"}))])).await;
    let field = |name, kind, more| {
        with(
            json!({"doctype": "Custom Field", "dt": "Job", "fieldname": name, "label": name, "fieldtype": kind}),
            more,
        )
    };
    let now = json!({"default": "Now"});
    shop.import(json!([
        field("opened", "Datetime", now.clone()),
        field("at", "Time", now),
        field("follows", "Link", json!({"options": "Job"}))
    ]))
    .await;
    let owner = shop.agent(OWNER).await;
    let batch = |first: Json| {
        json!({"steps": [
            {"tool": "create_doc", "arguments": new_job(json!({"parts": [{"part": "Rim", "qty": 1, "rate": 9}]}))},
            {"tool": "create_doc", "arguments": new_job(json!({"follows": first}))},
            {"tool": "submit_doc", "arguments": jobs(json!({"name": {"from_step": 1, "key": "name"}}))},
        ]})
    };
    let by_reference =
        held(&owner, "run_batch", batch(json!({"from_step": 0, "key": "name"}))).await;
    let by_guess = held(&owner, "run_batch", batch("JOB-001".into())).await;
    assert_eq!(owner.ok("create_doc", new_job(json!({}))).await["name"], "JOB-001");

    assert_eq!(approve(&shop, BOSS, &by_guess).await, RequestStatus::Stale);
    assert_eq!(approve(&shop, BOSS, &by_reference).await, RequestStatus::Applied);
    assert_eq!(
        shop.count("Job", json!({"name": "JOB-003", "follows": "JOB-002", "docstatus": 1})).await,
        1
    );
    let review = shop.agents.review(&shop.person(BOSS).await, &by_reference).await.unwrap();
    assert_eq!(review.request.summary, "Create Job, create and submit Job");
    assert_eq!(Vec::from_iter(review.documents.iter().map(|it| &it.name)), ["JOB-002", "JOB-003"]);
}

#[tokio::test]
async fn a_value_that_the_agent_can_change_afterwards_is_not_approved_with_it() {
    let shop = shop_with(json!([approval(json!({"fields": "notes"}))])).await;
    let access = [grant("Client", &ACTIONS), grant("Job", &ACTIONS)];
    shop.profile("Shop", json!({"doctype_access": access})).await;
    let owner = shop.agent(OWNER).await;
    let step = |tool, arguments| json!({"tool": tool, "arguments": arguments});
    let town = json!({"from_step": 0, "key": "doc.town"});
    let anvil = |more| with(json!({"doctype": "Client", "name": "Anvil"}), more);
    let (read, note) =
        (step("get_doc", anvil(json!({}))), |text| step("set_value", set("notes", text)));
    let namesake = step("create_doc", json!({"doctype": "Client", "values": {"name": town}}));
    let file = step("attach_file", job(json!({"file_name": "a.txt", "content": town})));
    let comment = step("add_comment", job(json!({"text": town})));
    for (moved_to, steps) in [
        ("Derby", json!([read, namesake, note(town.clone())])),
        ("Luton", json!([read, file, note("Filed".into())])),
        ("Poole", json!([read, comment, note("Said".into())])),
    ] {
        let first = held(&owner, "run_batch", json!({"steps": steps})).await;
        let review = shop.agents.review(&shop.person(BOSS).await, &first).await.unwrap();
        assert_eq!(review.documents.iter().filter(|it| it.is_by_caller).count(), 2);
        owner.ok("set_value", anvil(json!({"fieldname": "town", "value": moved_to}))).await;
        assert_eq!(approve(&shop, BOSS, &first).await, RequestStatus::Stale, "{steps}");
        let second = held(&owner, "run_batch", json!({"steps": steps})).await;
        assert_eq!(approve(&shop, BOSS, &second).await, RequestStatus::Applied, "{steps}");
    }
}

#[tokio::test]
async fn an_approver_sees_only_what_they_may_read_and_approves_only_what_they_see() {
    let shop = shop_with(json!([approval(json!({}))])).await;
    let (owner, checker) = (shop.agent(OWNER).await, shop.person(CHECKER).await);
    let on_j3 = |field, value: Json| with(set(field, value), json!({"name": "J-3"}));
    for (tool, arguments, shown, is_whole) in [
        ("set_value", set("hours", 7), 0, false),
        ("create_doc", new_job(json!({})), 0, false),
        ("set_value", on_j3("client", "Anvil".into()), 0, false),
        ("set_value", set("client", "Bellows"), 0, false),
        ("set_value", on_j3("margin", 12.5.into()), 1, false),
        (
            "create_doc",
            new_job(json!({"client": "Bellows", "parts": [{"part": "Rim", "cost": 3}]})),
            1,
            false,
        ),
        ("create_doc", new_job(json!({"client": "Bellows", "notes": "hook: post"})), 1, true),
        ("set_value", on_j3("hours", 7.into()), 1, true),
    ] {
        let request =
            held(&owner, tool, with(arguments.clone(), json!({"reason": "Because."}))).await;
        let review = shop.agents.review(&checker, &request).await.unwrap();
        let seen = (review.documents.len(), review.may_approve, review.reason.is_some());
        assert_eq!(seen, (shown, is_whole, is_whole), "{arguments}");
        for document in &review.documents {
            let cells = document.tables.iter().flat_map(|it| &it.rows).flat_map(|it| &it.fields);
            assert!(
                document
                    .fields
                    .iter()
                    .chain(cells)
                    .all(|it| !["margin", "cost"].contains(&&*it.field.name))
            );
        }
        match is_whole {
            true => assert_eq!(approve(&shop, CHECKER, &request).await, RequestStatus::Applied),
            false => assert_eq!(refusal(&shop, CHECKER, &request).await, ErrorKind::NotPermitted),
        }
    }
    assert_eq!(shop.agents.requests_awaiting(&checker).await.unwrap().len(), 6);
}

#[tokio::test]
async fn each_matching_rule_is_approved_and_without_a_role_by_the_user() {
    let rules = json!([
        approval(json!({})),
        approval(json!({"approver_role": "Auditor"})),
        approval(json!({"approver_role": null}))
    ]);
    let shop = shop_with(rules).await;
    let owner = shop.agent(OWNER).await;
    let request = held(&owner, "set_value", with(set("hours", 8), json!({"name": "J-3"}))).await;
    for user in [BOSS, CHECKER] {
        assert_eq!(approve(&shop, user, &request).await, RequestStatus::Pending);
    }
    assert_eq!(refusal(&shop, BOSS, &request).await, ErrorKind::NotPermitted);
    let roles = |roles| json!({"doctype": "User", "email": CHECKER, "roles": roles});
    shop.import(roles(json!([{"role": "Fitter"}]))).await;
    assert_eq!(approve(&shop, OWNER, &request).await, RequestStatus::Pending);
    assert_eq!(shop.count("Job", json!({"hours": 8})).await, 0);
    shop.import(roles(json!([{"role": "Fitter"}, {"role": "Auditor"}]))).await;
    assert_eq!(approve(&shop, CHECKER, &request).await, RequestStatus::Applied);
    assert_eq!(shop.last_row().await["approver"], format!("{BOSS}, {CHECKER}, {OWNER}"));
}

#[tokio::test]
async fn a_daily_limit_counts_each_document_once_at_its_largest_and_is_exact_in_a_race() {
    let limit = |more| {
        with(
            json!({"rule": "Daily Limit", "action": "write", "amount_field": "hours", "limit": 20}),
            more,
        )
    };
    let shop = shop_with(json!([limit(json!({}))])).await;
    let (owner, fitter) = (shop.agent(OWNER).await, shop.agent(FITTER).await);
    let left = async || owner.ok("whoami", json!({})).await["limits"]["daily"][0]["left"].take();
    for (hours, expected) in [(1, 15), (-8, 12), (2, 12)] {
        owner.ok("set_value", set("hours", hours)).await;
        assert_eq!(left().await, expected);
    }
    let five = new_job(json!({"hours": 5}));
    owner.ok("create_doc", with(five.clone(), json!({"dry_run": true}))).await;
    let answers = join_all((0..8).map(|_| owner.call("create_doc", five.clone()))).await;
    let count = |code: Json| answers.iter().filter(|it| it["code"] == code).count();
    assert_eq!((count(Json::Null), count("limit_exceeded".into()), left().await), (2, 6, json!(2)));
    fitter.ok("create_doc", five.clone()).await;

    shop.guard_jobs(json!([limit(json!({"approver_role": "Approver"}))])).await;
    let request = held(&owner, "create_doc", five.clone()).await;
    let age = || Query::update().table("synapse_charge").value("charged_at", 1_i64).to_owned();
    shop.execute(&age()).await;
    assert_eq!(
        held(&owner, "create_doc", five.clone()).await,
        request,
        "it slipped past its own request"
    );
    assert_eq!(approve(&shop, BOSS, &request).await, RequestStatus::Applied);
    assert_eq!(left().await, 15);

    shop.guard_jobs(json!([
        limit(json!({"amount_field": null, "limit": 1})),
        limit(json!({"amount_field": "margin", "limit": 41.5}))
    ]))
    .await;
    let refusal = fitter.refused("limit_exceeded", "set_value", set("hours", 3)).await;
    let known = format!("{refusal} {}", fitter.ok("whoami", json!({})).await["limits"]);
    assert!(!known.contains("41.5") && !known.contains("margin"), "{known}");
    fitter.ok("create_doc", five.clone()).await;
    fitter.refused("limit_exceeded", "create_doc", five).await;
}

#[tokio::test]
async fn each_amount_leaves_a_daily_limit_24_hours_after_it_was_last_seen() {
    let limit = json!({"rule": "Daily Limit", "amount_field": "hours", "limit": 100});
    let shop = shop_with(json!([limit])).await;
    let owner = shop.agent(OWNER).await;
    let left = async || owner.ok("whoami", json!({})).await["limits"]["daily"][0]["left"].take();
    // J-1 starts at 5 hours, and J-2 below 10.
    for (hours_later, write, expected) in [
        (0, Some(("J-1", 40)), 60),
        (1, Some(("J-1", 20)), 60),
        (10, Some(("J-1", 7)), 60),
        (0, Some(("J-2", 10)), 50),
        // The 40 has run out, and the 20 stands in for it.
        (15, None, 70),
        (0, Some(("J-2", 30)), 50),
        (0, Some(("J-1", 8)), 50),
        (10, None, 62),
        (0, Some(("J-1", 9)), 61),
        (25, None, 100),
        (0, Some(("J-1", 1)), 91),
        (0, Some(("J-2", 1)), 61),
    ] {
        for table in ["synapse_charge", "synapse_meter"] {
            let earlier = Expr::col("charged_at").sub(hours_later * 3600_i64);
            shop.execute(Query::update().table(table).value("charged_at", earlier)).await;
        }
        if let Some((name, hours)) = write {
            owner.ok("set_value", with(set("hours", hours), json!({"name": name}))).await;
        }
        assert_eq!(left().await, expected, "after {write:?}");
    }
    let kept = Query::select().column("digest").from("synapse_charge").take();
    assert_eq!(shop.site.db().query_all(&kept).await.unwrap().len(), 2);
}

#[tokio::test]
async fn a_held_rest_request_is_applied_whole_once_it_is_approved() {
    let shop = shop_with(json!([approval(json!({"action": "submit"}))])).await;
    let owner = shop.agent(OWNER).await;
    let values = json!({"hours": 9, "docstatus": 1});
    for (tool, arguments, name) in [
        ("rest_update", job(json!({"values": values})), "J-1"),
        ("rest_create", new_job(values.clone()), "JOB-001"),
    ] {
        let (books, caller) = (shop.books().await, owner.admitted().await.unwrap());
        let answer = shop.agents.call_unlisted(caller, None, tool.into(), arguments).await.unwrap();
        assert_eq!(answer.body["code"], "approval_required");
        assert_eq!(shop.books().await, books);

        let request = answer.body["change_request"].as_str().unwrap();
        assert_eq!(approve(&shop, BOSS, request).await, RequestStatus::Applied);
        assert_has(&shop.last_row().await, json!({"tool": tool, "approver": BOSS, "user": OWNER}));
        let stored = with(values.clone(), json!({"name": name}));
        assert_eq!(shop.count("Job", stored.clone()).await, 1);
        let followed = owner.ok("get_change_request", json!({"name": request})).await;
        assert_has(&followed["result"]["doc"], stored);
    }
}
