//! On SQLite, statements run in two ways on one transaction, and checkpoints run beside it.

use futures_util::FutureExt;
use sea_orm::sea_query::{Expr, ExprTrait, Query};
use sea_orm::{ConnectionTrait, DbBackend};

use crate::support::*;

async fn site_with_notes() -> Option<TestSite> {
    let note = DocType::new("Note").set("autoname", "prompt").field("text", "Long Text");
    let site = TestSite::with(json!([note])).await;
    (site.site.db().get_database_backend() == DbBackend::Sqlite).then_some(site)
}

/// Far more steps than a query may take in place.
fn slow_count() -> Expr {
    Expr::cust(
        "(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300000) \
         SELECT count(*) FROM n)",
    )
}

#[tokio::test]
async fn a_long_query_is_handed_on_without_harm_to_its_transaction() {
    let Some(site) = site_with_notes().await else { return };
    let query = &Query::select().column("name").expr(slow_count()).from("tabNote").take();
    let inside = site.write(async |tx, system| {
        tx.insert(system, "Note", &object(json!({"name": "before"}))).await?;
        let row = tx.db().row(query).await?.unwrap();
        tx.insert(system, "Note", &object(json!({"name": "after"}))).await?;
        Ok((row.get::<String>(0)?, row.get::<i64>(1)?))
    });
    assert_eq!(inside.await.unwrap(), ("before".into(), 300_000));
    assert_eq!(site.names("Note").await, "after before");
    assert_eq!(site.site.db().rows(query).await.unwrap().len(), 2);
}

#[tokio::test]
async fn a_long_text_is_matched_like_a_short_one() {
    let Some(site) = site_with_notes().await else { return };
    for (name, padding) in [("long", 5000), ("short", 5)] {
        let text = format!("{}NEEDLE", "x".repeat(padding));
        site.insert("Note", json!({"name": name, "text": text})).await.unwrap();
    }
    let query = &synapse_core::Query::new(json!({"text": ["like", "%needle"]}), &["name"]);
    let found = site.write(async |tx, system| tx.list(system, "Note", query).await);
    assert_eq!(found.await.unwrap().rows.len(), 2);
}

#[tokio::test]
async fn a_statement_whose_caller_left_is_rolled_back_from_a_shared_commit() {
    let Some(site) = site_with_notes().await else { return };
    site.insert("Note", json!({"name": "kept"})).await.unwrap();
    let mut update = Query::update();
    update.table("tabNote").value("text", "spoiled").and_where(slow_count().gt(0));
    let leave = async {
        let tx = site.site.write().await.unwrap();
        assert!(tx.db().execute(&update).now_or_never().is_none());
    };
    let note = |name: &str| site.insert("Note", json!({"name": name}));
    let (first, (), last) = tokio::join!(note("first"), leave, note("last"));
    assert_eq!([first.unwrap(), last.unwrap()], ["first", "last"]);
    assert_eq!(site.get("Note", "kept").await.unwrap()["text"], Json::Null);
}

#[tokio::test]
async fn the_write_ahead_log_starts_over_while_writes_go_on() {
    let Some(site) = site_with_notes().await else { return };
    site.insert("Note", json!({"name": "n"})).await.unwrap();
    let log = site.site.options().folder.join("site.db-wal");
    let mut written = 0;
    // Unless it starts over, the log holds all that was ever written.
    while written < 2 * log.metadata().unwrap().len() {
        assert!(written < 2 << 30, "the log only grows");
        let mut update = Query::update();
        let update =
            &*update.table("tabNote").value("text", Expr::cust("hex(randomblob(1 << 19))"));
        site.write(async |tx, _| Ok(tx.db().execute(update).await?)).await.unwrap();
        written += 1 << 20;
    }
}
