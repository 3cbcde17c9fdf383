//! A document's history, comments and files, and its place in the search index.

use sea_orm::sea_query::Query;
use synapse_mcp::{Direction, Transfer};

use crate::support::*;

#[tokio::test]
async fn history_tells_who_did_what_and_why_but_nothing_hidden() {
    let shop = Workshop::open().await;
    let (fitter, owner) = (shop.agent(FITTER).await, shop.agent(OWNER).await);
    shop.import(job(json!({"hours": 6}))).await;
    let values = json!({"due": "2031-03-04", "margin": 50, "parts": [{"name": "p1", "qty": 2}]});
    let saved = owner.call("update_doc", job(json!({"values": values, "reason": "Delayed"}))).await;
    owner.ok("set_value", with(set("margin", 61.5), json!({"reason": "Raised to 61.5"}))).await;
    fitter.ok("add_comment", job(json!({"text": "<b>Rang</b> them"}))).await;
    owner.ok("submit_doc", job(json!({}))).await;

    let rows = owner.ok("get_history", job(json!({}))).await["rows"].take();
    let events = ["submitted", "commented", "changed", "changed", "changed", "created"];
    assert_eq!(column(&rows, "event"), json!(events));
    assert_has(&rows[1], json!({"user": FITTER, "text": "<b>Rang</b> them"}));
    let client = owner.token.split_once(':').unwrap().0;
    assert_has(&rows[3], json!({"user": OWNER, "client": client, "reason": "Delayed"}));
    assert_has(&rows[3], json!({"call_id": saved["call_id"], "changes": saved["changes"]}));
    assert_eq!((rows[4].get("client"), &rows[4]["user"]), (None, &json!("Administrator")));

    shop.settings(json!({"date_format": "DD-MM-YYYY"})).await;
    let (mut seen, mut start) = (Vec::new(), json!(0));
    while !start.is_null() {
        let mut page = fitter.ok("get_history", job(json!({"limit": 2, "start": start}))).await;
        seen.append(page["rows"].as_array_mut().unwrap());
        start = page["next_start"].take();
    }
    assert_has(&seen[2], json!({"changes": {}, "reason": null}));
    assert_eq!(seen[3]["changes"]["due"], json!({"from": "03-02-2031", "to": "04-03-2031"}));
    let seen = Json::from(seen);
    assert_eq!(column(&seen, "event"), json!(events));
    let changes = column(&seen, "changes").to_string();
    assert!(!changes.contains("margin") && !changes.contains("cost"), "{changes}");
}

#[tokio::test]
async fn search_follows_a_deletion_and_its_undoing_and_says_when_there_is_more() {
    let shop = Workshop::open().await;
    let owner = shop.agent(OWNER).await;
    let search =
        async |limit: u32| owner.ok("search_docs", json!({"text": "bell", "limit": limit})).await;
    let deleted = owner.call("delete_doc", job(json!({"name": "J-3"}))).await;
    let client = json!({"doctype": "Client", "name": "Bellows", "title": "Bellows"});
    assert_eq!(search(1).await, json!({"rows": [client], "row_count": 1, "truncated": false}));

    owner.ok("undo_call", json!({"call_id": deleted["call_id"]})).await;
    assert_eq!(search(2).await["rows"][1], jobs(json!({"name": "J-3", "title": "Bellows"})));
    let cut = search(1).await;
    assert_eq!(cut["truncated"], true);
    assert_says(cut["note"].as_str().unwrap(), "get_list");
}

async fn redeem(shop: &Workshop, direction: Direction, url: &Json) -> Option<Transfer> {
    let (_, secret) = url.as_str().unwrap().rsplit_once('/').unwrap();
    let transfer = shop.agents.find_transfer(direction, secret).await.unwrap()?;
    shop.agents.spend_transfer(direction, secret).await.unwrap().then_some(transfer)
}

#[tokio::test]
async fn small_text_comes_inline_and_anything_else_by_an_address() {
    let shop = Workshop::open().await;
    let fitter = shop.agent(FITTER).await;
    let long = "x".repeat(32_001);
    for (file_name, content, inline) in [
        ("Notes.csv", "\u{feff}part,qty\r\nNüt,1\r\n", Some("part,qty\r\nNüt,1\r\n")),
        ("empty.txt", "", Some("")),
        ("bell.bin", "\u{7}", None),
        ("long.txt", &long, None),
    ] {
        let file = job(json!({"file_name": file_name, "content": content}));
        let attached = fitter.ok("attach_file", file).await;
        for file in [&attached["file"], &json!(file_name.to_uppercase())] {
            let got = fitter.ok("get_file", job(json!({"file": file}))).await;
            assert_has(&got, json!({"file": attached["file"], "file_size": content.len()}));
            assert_eq!(
                (got["content"].as_str(), got["download_url"].is_null()),
                (inline, inline.is_some())
            );
        }
    }
    let listed = fitter.ok("get_file", job(json!({"start": 3}))).await;
    assert_has(&listed["rows"][0], json!({"file_name": "Notes.csv", "media_type": "text/csv"}));
    let elsewhere = job(json!({"name": "J-2", "file": listed["rows"][0]["file"]}));
    fitter.refused("not_found", "get_file", elsewhere).await;
    let misspelt = job(json!({"file": "note.csv"}));
    assert_says(&fitter.refused("not_found", "get_file", misspelt).await, "Notes.csv");
    fitter.refused("invalid_arguments", "attach_file", job(json!({"file_name": "../a"}))).await;
    fitter.refused("not_found", "attach_file", job(json!({"name": "J-3", "file_name": "a"}))).await;
    fitter.refused("not_found", "upload_file", job(json!({"file_name": "a"}))).await;
    let rehearsed = fitter.ok("attach_file", job(json!({"file_name": "a", "dry_run": true}))).await;
    assert_eq!(rehearsed.get("upload_url"), None);

    // An address can be asked for inside a transaction, and several who race for it get it once.
    let long = job(json!({"file": "long.txt"}));
    let steps = json!([{"tool": "set_value", "arguments": set("hours", 2)}, {"tool": "get_file", "arguments": long}]);
    let url =
        fitter.ok("run_batch", json!({"steps": steps})).await["results"][1]["download_url"].take();
    let racers = (0..4).map(|_| redeem(&shop, Direction::Download, &url));
    let mut winners =
        Vec::from_iter(futures_util::future::join_all(racers).await.into_iter().flatten());
    assert_eq!(winners.len(), 1);

    // What counts is what its caller may do when it is used.
    let url = fitter.ok("get_file", long).await["download_url"].take();
    shop.import(job(json!({"client": "Bellows"}))).await;
    let caller = fitter.admitted().await.unwrap();
    let (answer, bytes) = shop.agents.download(caller, None, winners.remove(0)).await.unwrap();
    assert_eq!((&answer.body["code"], bytes.len()), (&json!("not_found"), 0));
    assert_has(&shop.last_row().await, json!({"tool": "download_file", "status": "Rejected"}));

    shop.execute(Query::update().table("synapse_transfer").value("expires_at", 1_i64)).await;
    assert!(redeem(&shop, Direction::Download, &url).await.is_none());
}
