//! What is reached through a document: comments, Versions, files and shares.

use sea_orm::ConnectionTrait;
use sea_orm::sea_query;
use synapse_core::{Action, DateStyle, Happening, Page, Recipient, Right};

use crate::support::*;

const CY: &str = "cy@example.com";

/// Ann may do nearly anything, Bob may read and write without the hidden fields, and Cy has no role.
async fn site() -> TestSite {
    let hidden = json!({"permlevel": 1});
    TestSite::with(json!([
        DocType::child("Line").field("qty", "Int").field("cost", "Int").with(hidden.clone()),
        DocType::prompted("Bill").submittable().set("track_changes", 1)
            .field("total", "Int")
            .field("contract", "Attach").with(hidden.clone())
            .table("lines", "Line")
            .table("audits", "Line").with(hidden)
            .allow("Clerk", "read write")
            .allow("Lead", "read write delete share").allow_at(1, "Lead", "read write"),
        user(ANN, &["Lead"]),
        user(BOB, &["Clerk"]),
        user(CY, &[]),
        {"doctype": "Bill", "name": "b", "lines": [{"name": "r", "cost": 771}, {"name": "s", "cost": 772}]},
        {"doctype": "Bill", "name": "c"},
    ]))
    .await
}

fn values(page: Result<Page>, field: &str) -> Json {
    page.unwrap().rows.iter().map(|row| json!(row.get(field))).collect()
}

async fn comment(client: &Client, text: &str) -> Result<String> {
    client.write(async |tx, actor| tx.add_comment(actor, "Bill", "b", text).await).await
}

async fn attach(client: &Client, field: Option<&str>, name: &str, bytes: &[u8]) -> Result<String> {
    client.write(async |tx, actor| tx.attach(actor, "Bill", "b", field, name, bytes).await).await
}

async fn detach(client: &Client, file: &str) -> Result<()> {
    client.write(async |tx, actor| tx.detach(actor, "Bill", "b", file).await).await
}

async fn read_file(client: &Client, bill: &str, file: &str) -> Result<Vec<u8>> {
    Ok(client.site.read().await?.read_file(&client.actor, "Bill", bill, file).await?.1)
}

async fn chunks(site: &TestSite) -> usize {
    let query = sea_query::Query::select().column("position").from("synapse_file_chunk").take();
    site.site.db().query_all(&query).await.unwrap().len()
}

async fn share_with(client: &Client, to: Recipient<'_>, rights: &[Right]) -> Result<()> {
    client.write(async |tx, actor| tx.share(actor, "Bill", "b", to, rights).await).await
}

#[tokio::test]
async fn comments_are_for_those_who_may_read_their_document() {
    let site = site().await;
    let (ann, bob, cy) = (site.by(ANN).await, site.by(BOB).await, site.by(CY).await);
    for text in ["one", "two", "three"] {
        comment(&ann, text).await.unwrap();
    }
    comment(&ann, " ").await.refused(InvalidInput, "some text");
    comment(&cy, "four").await.refused(NotFound, "may read");
    let reader = site.by_agent(ANN, Denying(&[("Bill", Action::Write)])).await;
    comment(&reader, "four").await.refused(NotGranted, "no write");
    let about_hidden = json!({"reference_doctype": "Bill", "reference_name": "b", "about_field": "contract", "content": "x"});
    site.insert("Comment", about_hidden).await.unwrap();

    let said = async |by: &Client, name| -> Result<Vec<String>> {
        Ok(by.comments("Bill", name).await?.into_iter().map(|[_, text]| text).collect())
    };
    assert_eq!(said(&ann, "B").await.unwrap(), ["x", "three", "two", "one"]);
    assert_eq!(said(&bob, "b").await.unwrap(), ["three", "two", "one"]);
    assert!(said(&bob, "c").await.unwrap().is_empty());
    said(&cy, "b").await.refused(NotFound, "may read");
    for doctype in ["Comment", "Version", "File"] {
        ann.matching(doctype, json!({})).await.refused(NotPermitted, "read");
    }
}

#[tokio::test]
async fn a_version_tells_only_of_readable_fields() {
    let site = site().await;
    let lines = json!([{"name": "r", "qty": 2, "cost": 773}, {"qty": 3, "cost": 774}]);
    let change = json!({"total": 5, "contract": "775", "lines": lines, "audits": [{"qty": 776}]});
    site.update("Bill", "b", change).await.unwrap();
    let tx = site.site.read().await.unwrap();
    let changes = async |user| {
        let history = tx.history(&site.by(user).await.actor, "Bill", "b", 0, 9).await.unwrap();
        let Happening::Changed(revision) = &history.entries[0].what else { panic!("no change") };
        Json::from(revision.describe(tx.format(DateStyle::Iso)))
    };
    let (whole, reduced) = (changes(ANN).await.to_string(), changes(BOB).await);
    for hidden in [":772", ":773", ":774", "\"775\"", ":776"] {
        assert!(whole.contains(hidden) && !reduced.to_string().contains(hidden), "{hidden}");
    }
    assert_eq!(reduced["total"], json!({"from": 0, "to": 5}));
    assert_eq!(reduced["lines[r].qty"], json!({"from": 0, "to": 2}));
    let added = json!({"from": null, "to": 3});
    assert!(reduced.as_object().unwrap().values().any(|change| *change == added), "{reduced}");
}

#[tokio::test]
async fn a_file_reads_back_on_any_node_and_goes_with_its_document() {
    let site = site().await;
    let ann = site.by(ANN).await;
    let large: Vec<_> = (0..(2 << 20) + 1).map(|index: u32| (index % 251) as u8).collect();
    let other = site.reopen(vec![]).await.by(BOB).await;
    let mut files = Vec::new();
    for bytes in [&large[..], b"\0\xff", b""] {
        files.push(attach(&ann, None, "scan ü.pdf", bytes).await.unwrap());
        assert!(read_file(&other, "b", files.last().unwrap()).await.unwrap() == bytes);
    }
    assert_eq!(chunks(&site).await, 4);
    detach(&other, &files[1]).await.unwrap();
    read_file(&ann, "b", &files[1]).await.refused(NotFound, "has no file");
    assert_eq!(chunks(&site).await, 3);

    comment(&ann, "Signed").await.unwrap();
    ann.delete("Bill", "b").await.unwrap();
    assert_eq!(
        (chunks(&site).await, site.names("File").await + site.names("Comment").await.as_str()),
        (0, String::new())
    );
}

#[tokio::test]
async fn a_file_follows_the_rights_to_its_document_and_the_level_of_its_field() {
    let site = site().await;
    let (ann, bob, cy) = (site.by(ANN).await, site.by(BOB).await, site.by(CY).await);
    let open = attach(&bob, None, "open.txt", b"a").await.unwrap();
    let secret = attach(&ann, Some("contract"), "secret.txt", b"b").await.unwrap();
    attach(&bob, Some("contract"), "x", b"").await.refused(NotPermitted, "contract");
    read_file(&bob, "b", &secret).await.refused(NotFound, "has no file");
    detach(&bob, &secret).await.refused(NotFound, "has no file");
    read_file(&ann, "c", &open).await.refused(NotFound, "has no file");
    read_file(&cy, "b", &open).await.refused(NotFound, "may read");
    let tx = site.site.read().await.unwrap();
    assert_eq!(values(tx.files(&bob.actor, "Bill", "b").await, "file_name"), json!(["open.txt"]));
    assert_eq!(
        values(tx.files(&ann.actor, "Bill", "b").await, "file_name"),
        json!(["secret.txt", "open.txt"])
    );

    for name in ["", "..", "a/b", "a\\b", "a\r\nb", &"x".repeat(256)] {
        attach(&ann, None, name, b"").await.refused(InvalidInput, "cannot name a file");
    }
    let mut options = site.site.options().clone();
    options.max_file_bytes = 3;
    let strict = site.reopen_with(vec![], options).await.unwrap();
    attach(&strict, None, "x", b"1234").await.refused(LimitExceeded, "at most 3 bytes");
    attach(&strict, None, "x", b"123").await.unwrap();

    site.submit("Bill", "b").await.unwrap();
    detach(&bob, &open).await.refused(NotPermitted, "submit");
    site.cancel("Bill", "b").await.unwrap();
    detach(&ann, &open).await.refused(InvalidDocument, "cancelled");
}

#[tokio::test]
async fn a_user_shares_what_they_hold_without_a_role_on_docshare() {
    let site = site().await;
    let (ann, to_cy) = (site.by(ANN).await, Recipient::User(CY));
    let edit = async || site.by(CY).await.update("Bill", "b", json!({"total": 1})).await;
    share_with(&site.by(BOB).await, to_cy, &[]).await.refused(NotPermitted, "share");
    share_with(&ann, to_cy, &[Right::Submit]).await.refused(NotPermitted, "submit");
    share_with(&ann, to_cy, &[Right::Delete]).await.refused(InvalidInput, "cannot be shared");
    share_with(&ann, Recipient::User("no@example.com"), &[]).await.refused(InvalidDocument, "User");
    let agent = site.by_agent(ANN, Denying(&[("DocShare", Action::Write)])).await;
    share_with(&agent, to_cy, &[]).await.refused(NotGranted, "no write");

    share_with(&ann, to_cy, &[Right::Write]).await.unwrap();
    edit().await.unwrap();
    share_with(&ann, to_cy, &[Right::Share]).await.unwrap();
    edit().await.refused(NotPermitted, "write");
    let cy = site.by(CY).await;
    share_with(&cy, Recipient::Everyone, &[Right::Write]).await.refused(NotPermitted, "write");
    share_with(&cy, Recipient::Everyone, &[]).await.unwrap();
    let tx = site.site.read().await.unwrap();
    assert_eq!(values(tx.shares(&ann.actor, "Bill", "b").await, "user"), json!([null, CY]));

    let unshare = async |client: &Client, from| {
        client.write(async move |tx, actor| tx.unshare(actor, "Bill", "b", from).await).await
    };
    unshare(&site.by(BOB).await, to_cy).await.refused(NotPermitted, "share");
    unshare(&ann, to_cy).await.unwrap();
    site.by(CY).await.get("Bill", "b").await.unwrap();
    unshare(&ann, Recipient::Everyone).await.unwrap();
    site.by(CY).await.get("Bill", "b").await.refused(NotFound, "may read");
}

#[tokio::test]
async fn a_file_in_a_row_is_hidden_with_its_field() {
    let line = DocType::child("Slip").field("scan", "Attach").with(json!({"permlevel": 1}));
    let bill = DocType::prompted("Bill").table("slips", "Slip").allow("All", "read write");
    let site = TestSite::with(json!([
        line,
        bill.allow_at(1, "Payroll", "read write"),
        user(ANN, &["Payroll"]),
        user(BOB, &[]),
        {"doctype": "Bill", "name": "b"},
    ]))
    .await;
    let (ann, bob) = (site.by(ANN).await, site.by(BOB).await);
    let file = attach(&ann, Some("slips.scan"), "pay.pdf", b"a").await.unwrap();
    assert_eq!(read_file(&ann, "b", &file).await.unwrap(), b"a");
    read_file(&bob, "b", &file).await.refused(NotFound, "has no file");
    attach(&bob, Some("slips.scan"), "x", b"").await.refused(NotPermitted, "scan");
}
