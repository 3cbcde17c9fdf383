//! Spreadsheets from agents. The guardrails have it among their roads.

use synapse_mcp::{Decision, Direction, RequestStatus};

use crate::support::*;

const JOBS: &str = "Serial,Client,Hours,Part (Parts),parts.qty
SN-1,Anvil,8,,
007,Anvil,3,Nut,2
,,,Bolt,4
";

/// Gives the answer to the PUT.
async fn upload(shop: &Workshop, agent: &Agent<'_>, bytes: impl Into<Vec<u8>>) -> Json {
    let offer = agent.ok("import_rows", jobs(json!({}))).await;
    let (_, secret) = offer["upload_url"].as_str().unwrap().rsplit_once('/').unwrap();
    let transfer = shop.agents.find_transfer(Direction::Upload, secret).await.unwrap().unwrap();
    let caller = agent.admitted().await.unwrap();
    shop.agents.upload(caller, None, transfer, Ok(bytes.into())).await.unwrap().body
}

#[tokio::test]
async fn an_upload_is_tried_out_imported_once_and_undone() {
    let shop = Workshop::open().await;
    let (owner, fitter) = (shop.agent(OWNER).await, shop.agent(FITTER).await);
    let file = upload(&shop, &owner, JOBS).await["file"].take();
    let call = jobs(json!({"file": file, "key_fields": ["serial"]}));
    fitter.refused("not_found", "import_rows", call.clone()).await;

    let (books, counts) = (shop.books().await, json!({"created": 1, "updated": 1}));
    let tried = owner.ok("import_rows", with(call.clone(), json!({"dry_run": true}))).await;
    assert_has(&tried, counts.clone());
    assert_eq!(shop.books().await, books);

    let keyed = with(call, json!({"idempotency_key": "once"}));
    let first = owner.call("import_rows", keyed.clone()).await;
    assert_has(&first, counts.clone());
    assert_has(&owner.ok("import_rows", keyed).await, with(counts, json!({"replayed": true})));
    let made = owner.ok("get_doc", job(json!({"name": "JOB-001"}))).await["doc"].take();
    assert_has(&made, json!({"serial": "007", "owner": OWNER}));
    assert_eq!(column(&made["parts"], "part"), json!(["Nut", "Bolt"]));
    assert_eq!(owner.job().await["hours"], 8);

    owner.ok("undo_call", json!({"call_id": first["call_id"]})).await;
    assert_eq!(owner.job().await["hours"], 5);
    assert_eq!(shop.count("Job", json!({})).await, 3);
}

#[tokio::test]
async fn a_held_import_is_applied_whole_once_it_is_approved() {
    let shop = Workshop::open().await;
    shop.guard_jobs(json!([{"rule": "Require Approval", "filters": {"hours": 3}}])).await;
    let owner = shop.agent(OWNER).await;
    let file = upload(&shop, &owner, JOBS).await["file"].take();
    let call = jobs(json!({"file": file, "key_fields": ["serial"]}));
    owner.refused("approval_required", "import_rows", call.clone()).await;

    let request = owner.call("import_rows", call).await["change_request"].take();
    let (person, name) = (shop.person(OWNER).await, request.as_str().unwrap());
    let decided = shop.agents.decide(&person, name, Decision::Approve, "").await.unwrap();
    assert_eq!(decided.status, RequestStatus::Applied);
    assert_eq!(shop.count("Job", json!({"serial": "007"})).await, 1);
    assert_eq!(owner.job().await["hours"], 8);
}

#[tokio::test]
async fn errors_come_by_row_and_column_and_nothing_is_written() {
    let shop = Workshop::open().await;
    let (owner, fitter) = (shop.agent(OWNER).await, shop.agent(FITTER).await);
    let call = jobs(json!({"csv": "client,hours\nAnvil,1\nAnvil,soon\nNobody,2\n"}));
    let error = owner.refused("invalid_arguments", "import_rows", call.clone()).await;
    assert_says(&error, "row 3, column B");
    let answer = owner.call("import_rows", call).await;
    assert_eq!(answer["error_count"], 2);
    assert_eq!(column(&answer["errors"], "row"), json!([3, 4]));
    assert_eq!(column(&answer["errors"], "header"), json!(["hours", "client"]));

    let unclear = jobs(json!({"csv": "name,due\nJ-1,04/05/2031"}));
    owner.refused("invalid_arguments", "import_rows", unclear.clone()).await;
    owner.ok("import_rows", with(unclear, json!({"date_order": "mdy"}))).await;
    assert_eq!(owner.job().await["due"], "2031-04-05");

    let foreign = jobs(json!({"csv": "client\nBellows"}));
    fitter.refused("not_permitted", "import_rows", foreign).await;
    let long = jobs(json!({"csv": format!("client\n{}", "Anvil\n".repeat(2001))}));
    assert_says(&owner.refused("limit_exceeded", "import_rows", long).await, "2000");
    assert_eq!(upload(&shop, &owner, vec![b'x'; (4 << 20) + 1]).await["code"], "limit_exceeded");
}

#[tokio::test]
async fn it_tells_nothing_that_the_caller_may_not_read_and_logs_no_password() {
    let shop = Workshop::open().await;
    let (owner, fitter) = (shop.agent(OWNER).await, shop.agent(FITTER).await);
    let sheet = job(json!({"name": "J-3", "file_name": "a.csv", "content": "client\nAnvil"}));
    let attached = jobs(json!({"file": owner.ok("attach_file", sheet).await["file"]}));
    fitter.refused("not_found", "import_rows", attached.clone()).await;
    assert_eq!(owner.ok("import_rows", attached).await["created"], 1);

    let guess = jobs(json!({"csv": "margin,hours\n41.73,2", "key_fields": ["margin"]}));
    assert_eq!(fitter.call("import_rows", guess).await["success"], false);
    shop.grant_on_jobs(&["write"]).await;
    let guess = jobs(json!({"csv": "serial,hours\nSN-1,2", "key_fields": ["serial"]}));
    owner.refused("not_granted", "import_rows", guess).await;

    owner.ok("import_rows", jobs(json!({"csv": "Client,Gate Code\nAnvil,hush"}))).await;
    assert!(!Json::from(shop.log().await).to_string().contains("hush"));
}
