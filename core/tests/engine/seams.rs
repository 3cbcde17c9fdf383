//! What a layer above the engine works through: ceilings, the recorder, the tool host and logs.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use synapse_core::{Action, Actor, App, Ceiling, Change, Error, Event, Meta, Origin, ToolHost, Tx};

use crate::support::*;

async fn site() -> TestSite {
    let app = App::new("calls").hook("Bill", Event::OnSubmit, |mut cx, doc| {
        Box::pin(async move { cx.call_tool("Note", json!({"name": doc.name()})).await.map(drop) })
    });
    let fixtures = json!([
        DocType::prompted("Note").field("text", "Data").allow("All", "read create"),
        DocType::child("Line").field("cost", "Int").with(json!({"read_only": 1})),
        DocType::prompted("Bill").submittable().set("track_changes", 1)
            .field("total", "Int")
            .field("paid", "Int").with(json!({"read_only": 1}))
            .link("note", "Note")
            .field("text", "Data").with(json!({"fetch_from": "note.text"}))
            .table("lines", "Line")
            .allow("All", "read write create submit"),
        user(ANN, &[]),
        {"doctype": "Note", "name": "n", "text": "secret"},
        {"doctype": "Bill", "name": "b", "paid": 7, "lines": [{"name": "r", "cost": 3}]},
    ]);
    TestSite::with_apps(vec![app], fixtures).await
}

/// Every tool creates a document of the DocType that it is named after.
struct Creating;

impl ToolHost for Creating {
    fn call<'a>(
        &'a self,
        tx: &'a mut Tx,
        actor: &'a Actor,
        tool: &'a str,
        arguments: Json,
    ) -> BoxFuture<'a, Result<Json>> {
        Box::pin(async move { Ok(tx.insert(actor, tool, &object(arguments)).await?.name().into()) })
    }
}

fn in_a_call(client: Client) -> Client {
    let origin = Origin { client: "Editor".into(), call_id: "call-1".into(), reason: None };
    Client { actor: client.actor.within(origin, Arc::new(Creating)), ..client }
}

#[tokio::test]
async fn a_ceiling_narrows_even_administrator_and_widens_nobody() {
    use Action::*;
    let site = site().await;
    let nothing =
        &[("Bill", Read), ("Bill", Write), ("Bill", Submit), ("Bill", Cancel), ("Bill", Delete)];
    let agent = site.by_agent("Administrator", Denying(nothing)).await;
    agent.get("Bill", "b").await.refused(NotGranted, "no read");
    agent.matching("Bill", json!({})).await.refused(NotGranted, "no read");
    agent.insert("Bill", json!({"name": "c"})).await.refused(NotGranted, "no write");
    agent.update("Bill", "b", json!({})).await.refused(NotGranted, "no write");
    agent.submit("Bill", "b").await.refused(NotGranted, "no submit");
    agent.cancel("Bill", "b").await.refused(NotGranted, "no cancel");
    agent.delete("Bill", "b").await.refused(NotGranted, "no delete");
    site.by_agent(ANN, Denying(&[]))
        .await
        .delete("Bill", "b")
        .await
        .refused(NotPermitted, "delete");
}

#[tokio::test]
async fn an_agent_that_may_only_write_learns_nothing_from_its_guesses() {
    let site = site().await;
    let agent = site.by_agent(ANN, Denying(&[("Bill", Action::Read)])).await;
    for (right, wrong) in [
        (json!({"paid": 7}), json!({"paid": 8})),
        (json!({"note": "n", "text": "secret"}), json!({"note": "n", "text": "other"})),
    ] {
        let answer = agent.update("Bill", "b", wrong).await.refused(InvalidDocument, "");
        agent.update("Bill", "b", right).await.refused(InvalidDocument, &answer);
    }
    let expecting = agent.attempt(async |tx, actor| {
        tx.edit(actor, "Bill", "b", Action::Write).await?.expect(&object(json!({"paid": 7})))
    });
    expecting.await.refused(NotGranted, "no read");
    let saved = agent.update("Bill", "b", json!({"total": 1})).await.unwrap();
    assert_eq!(site.changes(&saved).await, Json::Null);
}

#[tokio::test]
async fn a_ceiling_on_a_child_doctype_holds_inside_its_parent() {
    let site = site().await;
    let agent = site.by_agent(ANN, Denying(&[("Line", Action::Read)])).await;
    assert_eq!(agent.get("Bill", "b").await.unwrap().get("lines"), None);
    agent.matching("Bill", json!({"lines.cost": 3})).await.refused(NotGranted, "no read on Line");
    agent.matching("Bill", json!([["Line", "cost", "=", 3]])).await.refused(NotGranted, "Line");
    let right_guess = json!({"lines": [{"name": "r", "cost": 3}]});
    agent.update("Bill", "b", right_guess).await.refused(InvalidDocument, "read-only");

    let agent = site.by_agent(ANN, Denying(&[("Line", Action::Delete)])).await;
    agent.update("Bill", "b", json!({"lines": []})).await.refused(NotGranted, "no delete on Line");
    agent.update("Bill", "b", json!({"lines": [{"name": "r"}, {}]})).await.unwrap();
}

#[tokio::test]
async fn a_ceiling_judges_the_final_values_of_a_write() {
    struct NoSecrets;
    impl Ceiling for NoSecrets {
        fn allow(&self, _: &Meta, _: Action) -> Result<()> {
            Ok(())
        }

        fn allow_rows(&self, _: &Meta, _: Action) -> Result<()> {
            Ok(())
        }

        fn allow_change(&self, change: &Change) -> Result<()> {
            match change.latest().text("text") {
                Some("secret") => Err(Error::new(NotGranted, "Not that text.")),
                _ => Ok(()),
            }
        }
    }
    let site = site().await;
    let agent = site.by_agent("Administrator", NoSecrets).await;
    agent.update("Bill", "b", json!({"total": 1})).await.unwrap();
    agent.update("Bill", "b", json!({"note": "n"})).await.refused(NotGranted, "Not that text.");
    agent.delete("Note", "n").await.refused(NotGranted, "Not that text.");
}

#[tokio::test]
async fn hooks_call_tools_as_their_caller_and_all_of_it_is_recorded() {
    let site = site().await;
    site.submit("Bill", "b").await.refused(NotGranted, "within an agent's call");
    let narrowed = in_a_call(site.by_agent(ANN, Denying(&[("Note", Action::Write)])).await);
    narrowed.submit("Bill", "b").await.refused(NotGranted, "no write on Note");

    let recorded = in_a_call(site.by(ANN).await)
        .write(async |tx, actor| {
            tx.record_changes();
            tx.submit(actor, "Bill", "b").await?;
            tx.delete(&site.actor, "Note", "n").await?;
            Ok(tx.take_changes())
        })
        .await
        .unwrap();
    let summary = recorded.iter().map(|change| {
        let [before, after] =
            [change.before(), change.after()].map(|doc| doc.map(|doc| doc.docstatus()));
        json!([change.latest().meta().name, before, after])
    });
    assert_eq!(
        Json::from_iter(summary),
        json!([["Bill", 0, 1], ["Note", null, 0], ["Note", 0, null]])
    );

    let query = Query::new(json!({"ref_doctype": "Bill"}), &["owner", "client", "call_id"]);
    let origin = json!({"owner": ANN, "client": "Editor", "call_id": "call-1"});
    assert_eq!(site.list("Version", &query).await.unwrap(), [origin]);
}

#[tokio::test]
async fn a_log_is_only_appended_to_and_outlives_what_it_links_to() {
    let app = App::new("audit").log(DocType::new("Trail").link("user", "User").text());
    let site = TestSite::with_apps(vec![app], json!([user(ANN, &[])])).await;
    let append = async |tx: &Tx, name: &str| {
        let mut entry = tx.new_entry(&site.actor, "Trail").unwrap();
        entry.set("name", name).and(entry.set("user", ANN)).unwrap();
        tx.append(&site.actor, vec![entry]).await.unwrap();
    };
    append(&site.site.read().await.unwrap(), "read").await;
    site.attempt(async |tx, _| append(tx, "undone").await).await;
    site.update("Trail", "read", json!({})).await.refused(NotPermitted, "Nobody");
    site.delete("User", ANN).await.unwrap();
    assert_eq!(site.matching("Trail", json!({"user": ANN})).await.unwrap(), "read");

    let pruned = site.write(async |tx, system| tx.prune(system, "Trail", Query::default()).await);
    assert_eq!(pruned.await.unwrap(), 1);
}

#[tokio::test]
async fn what_an_app_writes_into_its_log_with_sql_is_found_by_a_filter() {
    let trail = DocType::new("Trail").field("seal", "Data").with(json!({"search_index": 1}));
    let site = TestSite::with_apps(vec![App::new("audit").log(trail.text())], json!([])).await;
    let tx = site.site.read().await.unwrap();
    let mut entry = tx.new_entry(&site.actor, "Trail").unwrap();
    entry.set("name", "first").unwrap();
    tx.append(&site.actor, vec![entry]).await.unwrap();

    let seal =
        sea_orm::sea_query::Query::update().table("tabTrail").value("seal", "ABC").to_owned();
    site.write(async |tx, _| tx.db().write_rows(&seal).await).await.unwrap();
    assert_eq!(site.matching("Trail", json!({"seal": "abc"})).await.unwrap(), "first");
}
