//! Workflows: defining and activating one, its transitions, and the inbox.

use futures_util::future::join_all;
use synapse_core::{Action, Inbox, Saved};

use crate::support::*;

const CY: &str = "cy@example.com";

fn claim() -> DocType {
    DocType::prompted("Claim")
        .submittable()
        .set("title_field", "purpose")
        .field("purpose", "Data")
        .field("total", "Currency")
        .field("outcome", "Data")
        .with(json!({"read_only": 1}))
        .field("risk", "Int")
        .with(json!({"permlevel": 1}))
        .allow("Staff", "read write create")
        .allow("Approver", "read write create submit cancel amend")
}

fn review() -> Json {
    json!({
        "doctype": "Workflow", "workflow_name": "Review", "document_type": "Claim", "is_active": 1,
        "states": [
            {"state": "Draft", "allow_edit": "Staff"},
            {"state": "Draft", "allow_edit": "Approver"},
            {"state": "Pending", "allow_edit": "Approver"},
            {"state": "Approved", "doc_status": "1", "allow_edit": "Approver"},
            {"state": "Paid", "doc_status": "1", "update_field": "outcome", "update_value": "Settled"},
            {"state": "Void", "doc_status": "2"},
        ],
        "transitions": [
            {"state": "Draft", "action": "Send", "next_state": "Pending", "allowed": "Staff"},
            {"state": "Pending", "action": "Approve", "next_state": "Approved", "allowed": "Approver",
             "allow_self_approval": 0, "condition": "doc.total < 500"},
            {"state": "Approved", "action": "Pay", "next_state": "Paid", "allowed": "Approver",
             "condition": "doc.risk != 77"},
            {"state": "Approved", "action": "Void", "next_state": "Void", "allowed": "Approver"},
        ],
    })
}

/// The workflow with one value replaced.
fn review_with(pointer: &str, value: impl Into<Json>) -> Json {
    let mut workflow = review();
    *workflow.pointer_mut(pointer).unwrap() = value.into();
    workflow
}

fn claim_in(state: &str, docstatus: u8, name: &str) -> Json {
    json!({"doctype": "Claim", "name": name, "workflow_state": state, "docstatus": docstatus, "owner": ANN})
}

async fn site() -> TestSite {
    let people =
        [user(ANN, &["Staff"]), user(BOB, &["Staff", "Approver"]), user(CY, &["Approver"])];
    TestSite::with(json!([
        claim(),
        review(),
        people[0],
        people[1],
        people[2],
        claim_in("Draft", 0, "c")
    ]))
    .await
}

async fn apply(client: &Client, name: &str, action: &str) -> Result<Saved> {
    let nothing = Object::new();
    client
        .write(async |tx, actor| {
            tx.apply_workflow_action(actor, "Claim", name, action, &nothing).await
        })
        .await
}

async fn open_actions(client: &Client, name: &str) -> String {
    let tx = client.site.read().await.unwrap();
    tx.workflow_actions(&client.actor, "Claim", name).await.unwrap().unwrap().join(" ")
}

async fn standing(client: &Client, name: &str) -> Json {
    let doc = client.get("Claim", name).await.unwrap();
    json!([doc["workflow_state"], doc["docstatus"]])
}

async fn inbox(client: &Client, from: Option<&str>, limit: u32) -> (String, Option<String>) {
    let tx = client.site.read().await.unwrap();
    let Inbox { waiting, next, .. } =
        tx.workflow_inbox(&client.actor, None, from, limit).await.unwrap();
    let entries: Vec<_> =
        waiting.iter().map(|it| format!("{}:{}", it.name, it.actions.join("+"))).collect();
    (entries.join(" "), next)
}

#[tokio::test]
async fn transitions_save_submit_update_and_cancel_and_each_leaves_a_comment() {
    let site = site().await;
    let (ann, bob) = (site.by(ANN).await, site.by(BOB).await);
    ann.insert("Claim", json!({"name": "d"})).await.unwrap();
    assert_eq!(standing(&ann, "d").await, json!(["Draft", 0]));
    assert_eq!(open_actions(&ann, "d").await, "Send");
    apply(&ann, "d", " send").await.unwrap();
    assert_eq!(
        (open_actions(&ann, "d").await, open_actions(&bob, "d").await),
        ("".into(), "Approve".into())
    );
    apply(&bob, "d", "Approve").await.unwrap();
    assert_eq!(standing(&ann, "d").await, json!(["Approved", 1]));
    let paid = apply(&bob, "d", "Pay").await.unwrap();
    assert_eq!(bob.changes(&paid).await["outcome"]["to"], "Settled");

    let moves = ann.comments("Claim", "d").await.unwrap();
    assert_eq!(moves, [[BOB, "→ Paid"], [BOB, "→ Approved"], [ANN, "→ Pending"]]);

    site.import(claim_in("Approved", 1, "e")).await.unwrap();
    apply(&bob, "e", "Void").await.unwrap();
    assert_eq!(standing(&ann, "e").await, json!(["Void", 2]));
    bob.insert("Claim", json!({"amended_from": "e"})).await.unwrap();
    assert_eq!(standing(&ann, "e-1").await, json!(["Draft", 0]));
}

#[tokio::test]
async fn a_refused_action_says_why_but_names_no_hidden_field() {
    let site = site().await;
    let (ann, bob) = (site.by(ANN).await, site.by(BOB).await);
    apply(&bob, "c", "Approve")
        .await
        .refused(InvalidDocument, "\"Draft\", which has no such action. Use one of: Send");
    site.import(
        json!({"doctype": "Claim", "name": "c", "workflow_state": "Pending", "total": 500}),
    )
    .await
    .unwrap();
    apply(&ann, "c", "Approve").await.refused(InvalidDocument, "needs the role Approver");
    apply(&bob, "c", "Approve").await.refused(InvalidDocument, "(doc.total < 500)");
    let blind = site.by_agent(BOB, Denying(&[("Claim", Action::Read)])).await;
    let message = apply(&blind, "c", "Approve").await.refused(InvalidDocument, "now.");
    assert!(!message.contains("total") && !message.contains("Pending"), "{message}");

    site.import(json!({"doctype": "Claim", "name": "c", "total": 1, "risk": 77, "owner": BOB}))
        .await
        .unwrap();
    apply(&bob, "c", "Approve").await.refused(InvalidDocument, "other than its owner");
    site.import(json!({"doctype": "Claim", "name": "c", "owner": "Administrator"})).await.unwrap();
    apply(&site.by("Administrator").await, "c", "Approve").await.unwrap();
    apply(&bob, "c", "Pay").await.refused(InvalidDocument, "its condition does not hold.");

    let tx = site.site.read().await.unwrap();
    let shown =
        tx.describe_workflow(&bob.actor, tx.doctype("Claim").unwrap()).await.unwrap().unwrap();
    assert_eq!(
        column(&shown["transitions"], "condition"),
        json!([null, "doc.total < 500", null, null])
    );
    assert_eq!(shown["transitions"][2]["has_condition"], true);
}

#[tokio::test]
async fn nothing_but_a_transition_changes_the_state_submits_or_cancels() {
    let site = site().await;
    site.import(json!([claim_in("Pending", 0, "p"), claim_in("Approved", 1, "a")])).await.unwrap();
    let (ann, bob) = (site.by(ANN).await, site.by(BOB).await);
    for client in [&bob, &site.by("Administrator").await] {
        for state in [json!("Pending"), Json::Null] {
            let values = json!({"workflow_state": state});
            client
                .update("Claim", "c", values)
                .await
                .refused(InvalidDocument, "only a workflow action");
        }
        let values = json!({"name": "n", "workflow_state": "Pending"});
        client.insert("Claim", values).await.refused(InvalidDocument, "only a workflow action");
        client.submit("Claim", "p").await.refused(InvalidDocument, "can submit");
        client.cancel("Claim", "a").await.refused(InvalidDocument, "can cancel");
    }
    ann.insert("Claim", json!({"name": "n", "workflow_state": "draft"})).await.unwrap();
    ann.update("Claim", "c", json!({"total": 1, "workflow_state": "Draft"})).await.unwrap();
    site.by(CY).await.update("Claim", "c", json!({"total": 2})).await.unwrap();
    ann.update("Claim", "p", json!({"total": 1}))
        .await
        .refused(InvalidDocument, "needs the role Approver");

    site.import(review_with("/transitions/3/next_state", "Paid")).await.unwrap();
    bob.cancel("Claim", "a").await.unwrap();
    assert_eq!(standing(&bob, "a").await, json!(["Void", 2]));
    site.import(review_with("/is_active", 0)).await.unwrap();
    bob.submit("Claim", "p").await.unwrap();
    apply(&bob, "c", "Send").await.refused(InvalidDocument, "no active workflow");
}

#[tokio::test]
async fn a_transition_needs_the_rights_and_grants_of_what_it_does() {
    let site = site().await;
    site.import(json!([claim_in("Pending", 0, "p"), claim_in("Approved", 1, "a")])).await.unwrap();
    let agent =
        site.by_agent(BOB, Denying(&[("Claim", Action::Submit), ("Claim", Action::Cancel)])).await;
    apply(&agent, "p", "Approve").await.refused(NotGranted, "no submit");
    apply(&agent, "a", "Void").await.refused(NotGranted, "no cancel");
    apply(&agent, "a", "Pay").await.unwrap();

    site.import(review_with("/transitions/1/allowed", "Staff")).await.unwrap();
    site.import(json!({"doctype": "Claim", "name": "p", "owner": BOB})).await.unwrap();
    let ann = site.by(ANN).await;
    apply(&ann, "p", "Approve").await.refused(NotPermitted, "submit");
    assert_eq!(open_actions(&ann, "p").await, "");
    assert_eq!(inbox(&ann, None, 9).await.0, "c:Send");
}

#[tokio::test]
async fn of_racing_approvals_one_wins() {
    let site = site().await;
    site.import(claim_in("Pending", 0, "p")).await.unwrap();
    let approvers = [site.by(BOB).await, site.reopen(vec![]).await.by(CY).await];
    let expected = object(json!({"workflow_state": "Pending"}));
    let race = approvers.iter().map(|approver| {
        approver.write(async |tx, actor| {
            tx.apply_workflow_action(actor, "Claim", "p", "Approve", &expected).await
        })
    });
    let losses: Vec<_> =
        join_all(race).await.into_iter().filter_map(|it| Some(it.err()?.kind())).collect();
    assert_eq!(losses, [Conflict]);
}

#[tokio::test]
async fn activating_adds_the_field_gives_documents_a_state_and_retires_the_last_workflow() {
    let old = [0, 1, 2].map(|docstatus| json!({"doctype": "Claim", "name": format!("c{docstatus}"), "docstatus": docstatus}));
    let site = TestSite::with(json!([claim(), old[0], old[1], old[2]])).await;
    site.import(review()).await.unwrap();
    for (docstatus, state) in ["Draft", "Approved", "Void"].into_iter().enumerate() {
        assert_eq!(standing(&site, &format!("c{docstatus}")).await, json!([state, docstatus]));
    }
    assert_eq!(site.names("Workflow Action Master").await, "Approve Pay Send Void");
    site.import(review_with("/workflow_name", "Second")).await.unwrap();
    assert_eq!(site.matching("Workflow", json!({"is_active": 1})).await.unwrap(), "Second");

    site.delete("Custom Field", "Claim-workflow_state").await.unwrap();
    site.submit("Claim", "c0").await.refused(InvalidDocument, "lacks the field workflow_state");
}

#[tokio::test]
async fn an_import_brings_documents_in_any_state_that_fits_their_docstatus() {
    let site = site().await;
    let stateless = json!({"doctype": "Claim", "name": "s", "docstatus": 2});
    let claims = json!([
        claim_in("Paid", 1, "p"),
        claim_in("Void", 2, "v"),
        stateless,
        claim_in("Approved", 1, "c")
    ]);
    for _ in 0..2 {
        site.import(claims.clone()).await.unwrap();
    }
    site.import(claim_in("Void", 2, "c")).await.unwrap();
    assert_eq!(standing(&site, "p").await, json!(["Paid", 1]));
    assert_eq!(
        site.matching("Claim", json!({"workflow_state": "Void", "docstatus": 2})).await.unwrap(),
        "c s v"
    );
    site.import(claim_in("Void", 1, "x"))
        .await
        .refused(InvalidDocument, "is for docstatus 2, not 1");
    site.import(claim_in("Pendng", 0, "x")).await.refused(InvalidDocument, "Did you mean Pending?");
}

#[tokio::test]
async fn a_faulty_workflow_is_refused_and_an_unsupported_condition_closes_its_transition() {
    let site = site().await;
    for (pointer, value, fault) in [
        ("/transitions/0/next_state", "Void", "row 1: docstatus cannot go from 0 to 2"),
        ("/transitions/2/next_state", "Draft", "from 1 to 0"),
        ("/transitions/3/state", "Void", "from 2 to 2"),
        ("/transitions/0/state", "Elsewhere", "is not a state"),
        ("/states/0/state", "Approved", "differ only in allow_edit"),
        ("/states/4/update_field", "outcom", "Did you mean outcome?"),
        ("/states/4/update_field", "total", "is not a number"),
        ("/states/4/update_field", "owner", "the site sets owner"),
        ("/document_type", "User", "cannot have a workflow"),
    ] {
        site.import(review_with(pointer, value)).await.refused(InvalidDocument, fault);
    }
    let in_total =
        json!({"doctype": "Workflow", "name": "Review", "workflow_state_field": "total"});
    site.import(in_total).await.refused(InvalidDocument, "cannot hold a state");

    let unsupported = review_with("/transitions/1/condition", "frappe.db.exists('A')");
    let imported = site.import(json!([unsupported, claim_in("Pending", 0, "p")])).await.unwrap();
    assert!(imported.warnings.iter().any(|text| text.contains("row 2: it is never available")));
    apply(&site.by(BOB).await, "p", "Approve").await.refused(InvalidDocument, "condition");
}

#[tokio::test]
async fn the_inbox_pages_through_what_is_open_while_it_is_worked_off() {
    let site = site().await;
    let mut claims = ["p1", "p2", "p3", "p4"].map(|name| claim_in("Pending", 0, name));
    claims[1]["total"] = 900.into();
    claims[2]["owner"] = CY.into();
    site.import(json!([claims[0], claims[1], claims[2], claims[3], claim_in("Approved", 1, "a")]))
        .await
        .unwrap();
    assert_eq!(inbox(&site.by(ANN).await, None, 9).await, ("c:Send".into(), None));
    let unread = site.by_agent(CY, Denying(&[("Claim", Action::Read)])).await;
    assert_eq!(inbox(&unread, None, 9).await.0, "");

    let cy = site.by(CY).await;
    let (first, next) = inbox(&cy, None, 2).await;
    assert_eq!(first, "a:Pay+Void p1:Approve");
    apply(&cy, "a", "Pay").await.unwrap();
    assert_eq!(inbox(&cy, next.as_deref(), 2).await, ("p4:Approve".into(), None));
}

#[tokio::test]
async fn the_inbox_examines_a_bounded_number_of_documents_for_a_page() {
    let site = TestSite::with(json!([claim(), user(CY, &["Approver"])])).await;
    let claim = |number| json!({"doctype": "Claim", "name": format!("c{number:04}"), "total": 1500 - number});
    site.import((0..=1001).map(claim).collect()).await.unwrap();
    site.import(review_with("/transitions/1/state", "Draft")).await.unwrap();
    let cy = site.by(CY).await;
    let (first, next) = inbox(&cy, None, 9).await;
    assert_eq!(first, "");
    assert_eq!(inbox(&cy, next.as_deref(), 9).await, ("c1001:Approve".into(), None));
}

#[tokio::test]
async fn a_condition_sees_whether_a_table_has_rows_in_the_inbox_too() {
    let with_rows = claim().table("receipts", "Receipt");
    let site = TestSite::with(json!([
        DocType::child("Receipt").field("shop", "Data"),
        with_rows,
        review_with("/transitions/1/condition", "doc.receipts"),
        user(CY, &["Approver"]),
        claim_in("Pending", 0, "bare"),
        {"doctype": "Claim", "name": "full", "workflow_state": "Pending", "receipts": [{}]},
    ]))
    .await;
    let cy = site.by(CY).await;
    assert_eq!(inbox(&cy, None, 9).await.0, "full:Approve");
    assert_eq!(
        (open_actions(&cy, "bare").await, open_actions(&cy, "full").await),
        ("".into(), "Approve".into())
    );
}
