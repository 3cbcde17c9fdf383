//! Renaming a document.

use synapse_core::{App, DateStyle, Error, Event, Happening, Recipient, Saved};

use crate::support::*;

async fn site() -> TestSite {
    let app = App::new("names")
        .hook("Area", Event::BeforeRename, |_, doc| {
            Box::pin(async move { doc.set("name", doc.name().replace('&', "and")) })
        })
        .hook("Area", Event::AfterRename, |cx, doc| {
            let old = cx.stored.map(|stored| stored.name().to_owned()).unwrap_or_default();
            let refusal =
                (doc.name() == "Nowhere").then(|| Error::invalid(format!("{old} stays.")));
            Box::pin(async { refusal.map_or(Ok(()), Err) })
        });
    let fixtures = json!([
        DocType::child("Stop").link("area", "Area"),
        DocType::new("Area").set("autoname", "field:title").set("is_tree", 1)
            .set("allow_rename", 1).set("track_changes", 1)
            .field("title", "Data").with(json!({"unique": 1}))
            .table("stops", "Stop")
            .allow("All", "read").allow("Lead", "write share"),
        DocType::new("Trip").submittable().set("autoname", "T-.##").set("allow_rename", 1)
            .link("area", "Area").with(json!({"unique": 1}))
            .field("kind", "Data")
            .field("about", "Dynamic Link").with(json!({"options": "kind"}))
            .table("stops", "Stop"),
        DocType::prompted("Tag"),
        user(ANN, &["Lead"]),
        user(BOB, &[]),
        {"doctype": "Area", "title": "North"},
        {"doctype": "Area", "title": "Hill", "parent_area": "North"},
        {"doctype": "Area", "title": "North", "stops": [{"area": "North"}]},
        {"doctype": "Tag", "name": "North"},
        {"doctype": "Trip", "docstatus": 2, "area": "North", "kind": "area", "about": "North", "stops": [{"area": "North"}]},
        {"doctype": "Trip", "kind": "Tag", "about": "North"},
        {"doctype": "User Permission", "user": ANN, "allow": "Area", "for_value": "North"},
    ]);
    TestSite::with_apps(vec![app], fixtures).await
}

async fn rename(client: &Client, doctype: &str, old: &str, new: &str) -> Result<Saved> {
    client.write(async |tx, actor| tx.rename(actor, doctype, old, new).await).await
}

#[tokio::test]
async fn everything_that_refers_to_a_document_follows_its_name() {
    let site = site().await;
    let (ann, before) = (site.by(ANN).await, site.get("Area", "North").await.unwrap());
    let new = "Far and Wide";
    let recorded = ann.write(async |tx, actor| {
        tx.add_comment(actor, "Area", "North", "Cold").await?;
        tx.attach(actor, "Area", "North", None, "map.txt", b"here").await?;
        tx.share(actor, "Area", "North", Recipient::User(BOB), &[]).await?;
        tx.record_changes();
        tx.rename(actor, "Area", "north", " Far & Wide").await.map(|_| tx.take_changes())
    });
    let [change] = &recorded.await.unwrap()[..] else { panic!("one change is recorded") };
    assert_eq!((change.before().unwrap().name(), change.latest().name()), ("North", new));

    let ann = site.by(ANN).await;
    let (area, hill) =
        (ann.get("Area", new).await.unwrap(), ann.get("Area", "Hill").await.unwrap());
    let trip = site.get("Trip", "T-01").await.unwrap();
    let references = [
        &area["title"],
        &area["stops"][0]["area"],
        &hill["parent_area"],
        &hill["old_parent"],
        &trip["area"],
        &trip["about"],
        &trip["stops"][0]["area"],
    ];
    assert_eq!(references, [new; 7]);
    assert!(area["modified"].as_str() > before["modified"].as_str());
    assert_eq!(site.get("Trip", "T-02").await.unwrap()["about"], "North");
    site.insert("Trip", json!({"area": new})).await.refused(Conflict, "unique");

    let (tx, actor) = (site.site.read().await.unwrap(), &site.actor);
    let history = tx.history(actor, "Area", new, 0, 9).await.unwrap().entries;
    let versions = Vec::from_iter(history.iter().filter_map(|entry| match &entry.what {
        Happening::Changed(revision) => Some(revision.describe(tx.format(DateStyle::Iso))),
        _ => None,
    }));
    assert_eq!(versions[0]["name"], json!({"from": "North", "to": "Far and Wide"}));
    let attached = [tx.files(actor, "Area", new).await, tx.shares(actor, "Area", new).await];
    assert_eq!((versions.len(), attached.map(|page| page.unwrap().rows.len())), (2, [1; 2]));
    assert_eq!(site.comments("Area", new).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_name_can_change_in_case_alone_and_a_series_passes_over_a_new_one() {
    let site = site().await;
    rename(&site, "Area", "North", "NORTH").await.unwrap();
    assert_eq!(site.get("Trip", "T-01").await.unwrap()["area"], "NORTH");
    rename(&site, "Trip", "T-02", "T-40").await.unwrap();
    assert_eq!(site.insert("Trip", json!({})).await.unwrap(), "T-41");
}

#[tokio::test]
async fn renaming_needs_the_flag_the_right_and_a_free_name() {
    let site = site().await;
    rename(&site, "Tag", "North", "South").await.refused(InvalidDocument, "cannot be renamed");
    rename(&site.by(BOB).await, "Area", "North", "South").await.refused(NotPermitted, "write");
    rename(&site, "Area", "North", "hill").await.refused(Conflict, "taken");
    rename(&site, "Area", "North", "North").await.refused(InvalidDocument, "already");
    rename(&site, "Area", "North", "<b>").await.refused(InvalidDocument, "cannot hold");
    rename(&site, "Trip", "T-01", "T-09").await.refused(InvalidDocument, "cancelled");
    rename(&site, "Area", "North", "Nowhere").await.refused(InvalidDocument, "North stays.");
    assert_eq!(site.names("Area").await, "Hill North");
}
