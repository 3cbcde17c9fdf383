//! Changing the DocTypes of a site that has documents.

use sea_orm::ConnectionTrait;
use sea_orm::sea_query::Table;
use synapse_core::App;

use crate::support::*;

fn thing(kind: &str, keys: Json) -> Json {
    json!(DocType::prompted("Thing").field("value", kind).with(keys))
}

async fn value(site: &TestSite) -> Json {
    site.get("Thing", "a").await.unwrap()["value"].take()
}

#[tokio::test]
async fn a_type_changes_only_if_no_value_is_lost() {
    let site =
        TestSite::with(json!({"doctype": "System Settings", "time_zone": "Asia/Tokyo"})).await;
    let kept = [
        ("Data", json!("12"), "Int", json!(12)),
        ("Data", json!("-0.50"), "Currency", json!(-0.5)),
        ("Data", json!(null), "Float", json!(0)),
        ("Data", json!("03-02-2030"), "Date", json!("2030-02-03")),
        ("Int", json!(7), "Float", json!(7)),
        ("Int", json!(0), "Date", json!(null)),
        ("Long Int", json!(null), "Int", json!(0)),
        ("Float", json!(2), "Int", json!(2)),
        ("Float", json!(0.000_000_001), "Data", json!("0.000000001")),
        ("Date", json!("2030-02-03"), "Datetime", json!("2030-02-03 00:00:00")),
        ("Datetime", json!("2030-02-03 00:00:00"), "Date", json!("2030-02-03")),
        ("Time", json!("10:30:00.000001"), "Data", json!("10:30:00.000001")),
        ("Data", json!("short"), "Long Text", json!("short")),
        ("Text", json!("short"), "Data", json!("short")),
    ];
    let refused = [
        ("Data", json!("twelve"), "Int"),
        ("Data", json!("007"), "Int"),
        ("Float", json!(2.5), "Int"),
        ("Int", json!(2), "Check"),
        ("Long Int", json!(5_000_000_000_i64), "Int"),
        ("Datetime", json!("2030-02-03 10:00:00"), "Date"),
        ("Text", json!("x".repeat(141)), "Data"),
        ("Data", json!("secret"), "Password"),
    ];
    let start = async |kind: &str, stored: &Json| {
        let _ = site.delete("Thing", "a").await;
        let document = json!({"doctype": "Thing", "name": "a", "value": stored});
        site.import(json!([thing(kind, json!({"search_index": 1})), document])).await.unwrap();
        assert_eq!(value(&site).await, *stored);
    };
    for (from, stored, to, expected) in kept {
        start(from, &stored).await;
        site.import(thing(to, json!({"search_index": 1}))).await.unwrap();
        assert_eq!(value(&site).await, expected, "{from} to {to}");
        assert_eq!(site.matching("Thing", json!({"value": expected})).await.unwrap(), "a");
    }
    for (from, stored, to) in refused {
        start(from, &stored).await;
        site.import(thing(to, json!({})))
            .await
            .refused(InvalidDocument, r#"value in "a" would be lost"#);
        assert_eq!(value(&site).await, stored, "{from} to {to}");
    }
}

#[tokio::test]
async fn a_change_that_fails_later_leaves_the_old_definition_working() {
    let things = [("a", "1"), ("b", "2")]
        .map(|(name, value)| json!({"doctype": "Thing", "name": name, "value": value}));
    let site = TestSite::with(json!([thing("Data", json!({})), things[0], things[1]])).await;
    let twin = json!({"doctype": "Thing", "name": "c", "value": 1});
    site.import(json!([thing("Int", json!({"unique": 1})), twin]))
        .await
        .refused(Conflict, "unique");

    assert_eq!(value(&site).await, "1");
    site.insert("Thing", json!({"name": "c", "value": "1"})).await.unwrap();
    site.insert("Thing", json!({"name": "d", "value": "text"})).await.unwrap();
    site.import(thing("Data", json!({"unique": 1}))).await.refused(InvalidDocument, "unique");
    assert_eq!(site.names("Thing").await, "a b c d");
}

#[tokio::test]
async fn a_field_can_grow_be_indexed_and_become_unique() {
    let site = TestSite::with(
        json!([thing("Data", json!({})), {"doctype": "Thing", "name": "a", "value": "Ünï"}]),
    )
    .await;
    site.import(thing("Data", json!({"unique": 1, "search_index": 1}))).await.unwrap();
    site.insert("Thing", json!({"name": "b", "value": "üNÏ"})).await.refused(Conflict, "unique");
    site.import(thing("Data", json!({"unique": 1, "search_index": 1, "length": 600})))
        .await
        .unwrap();
    site.update("Thing", "a", json!({"value": "é".repeat(600)})).await.unwrap();
    site.import(thing("Data", json!({"length": 599})))
        .await
        .refused(InvalidDocument, "599 characters");
    site.import(thing("Long Text", json!({}))).await.unwrap();
    site.update("Thing", "a", json!({"value": "é".repeat(100_000)})).await.unwrap();
    assert_eq!(value(&site).await, "é".repeat(100_000));
}

#[tokio::test]
async fn indexed_text_is_found_in_any_case_whatever_was_written_without_the_index() {
    let things = json!([
        thing("Data", json!({})),
        {"doctype": "Thing", "name": "a", "value": "Ünï"},
        {"doctype": "Thing", "name": "b", "value": "üNÏ"},
    ]);
    let site = TestSite::with(things).await;
    let found = async |value| site.matching("Thing", json!({"value": value})).await.unwrap();
    site.import(thing("Data", json!({"search_index": 1}))).await.unwrap();
    let statements = statements_in(async { assert_eq!(found("ÜNÏ").await, "a b") }).await;
    assert!(statements.iter().any(|sql| sql.contains(r#""value:key" IN ("#)), "{statements:#?}");

    site.import(thing("Data", json!({}))).await.unwrap();
    site.update("Thing", "a", json!({"value": "Other"})).await.unwrap();
    site.import(thing("Data", json!({"search_index": 1}))).await.unwrap();
    assert_eq!([found("ünï").await, found("OTHER").await], ["b", "a"]);
    site.update("Thing", "b", json!({"value": "oTHER"})).await.unwrap();
    assert_eq!([found("ünï").await, found("other").await], ["", "a b"]);
}

#[tokio::test]
async fn documents_get_the_default_of_a_field_that_is_added_later() {
    let site =
        TestSite::with(json!([DocType::prompted("Thing"), {"doctype": "Thing", "name": "a"}]))
            .await;
    let defaults = [
        ("Data", r"it's a \ ? $1 ü"),
        ("Small Text", "one\ntwo"),
        ("Currency", "-1.25"),
        ("Check", "1"),
        ("Date", "2030-02-03"),
        ("Datetime", "2030-02-03 10:00:00"),
        ("Time", "10:30:00"),
    ];
    for (index, (kind, default)) in defaults.into_iter().enumerate() {
        let name = format!("added_{index}");
        let field = json!({"doctype": "Custom Field", "dt": "Thing", "fieldname": name, "fieldtype": kind, "default": default});
        site.import(field).await.unwrap();
        assert_eq!(site.matching("Thing", json!({name: default})).await.unwrap(), "a", "{kind}");
    }
}

#[tokio::test]
async fn a_wide_doctype_with_long_names_fits_every_database() {
    let name = "A DocType whose name is a good deal longer than any database would allow";
    let long = |n: usize| format!("{}_{n}", "a_long_fieldname".repeat(5));
    let wide = (0..70).fold(DocType::prompted(name), |doctype, n| doctype.link(&long(n), "User"));
    let wide = (70..200).fold(wide, |doctype, n| doctype.field(&long(n), "Data"));
    let site = TestSite::with(json!([wide])).await;
    let values =
        (0..200).map(|n| (long(n), json!(if n < 70 { "Guest".into() } else { "😀".repeat(140) })));
    let stored = site.stored(name, values.chain([("name".into(), json!("a"))]).collect()).await;
    assert_eq!(
        (&stored[long(69)], &stored[long(199)]),
        (&json!("Guest"), &json!("😀".repeat(140)))
    );
}

#[tokio::test]
#[ignore = "only the database servers keep dropped columns"]
async fn a_field_can_change_its_type_again_and_again() {
    let indexed = |kind| thing(kind, json!({"length": 8, "search_index": 1}));
    let site =
        TestSite::with(json!([indexed("Data"), {"doctype": "Thing", "name": "a", "value": "7"}]))
            .await;
    for kind in ["Int", "Data"].repeat(35) {
        site.import(indexed(kind)).await.unwrap();
    }
    assert_eq!(site.get("Thing", "a").await.unwrap()["value"], "7");
}

#[tokio::test]
async fn a_field_becomes_a_link_only_if_it_would_not_dangle() {
    let site = TestSite::with(
        json!([thing("Data", json!({})), {"doctype": "Thing", "name": "a", "value": "Guest"}]),
    )
    .await;
    site.import(thing("Link", json!({"options": "User"}))).await.unwrap();
    for target in ["DocType", "Missing"] {
        site.import(thing("Link", json!({"options": target})))
            .await
            .refused(InvalidDocument, r#"value in "a" is not"#);
    }
    assert_eq!(site.matching("Thing", json!({"value": "guest"})).await.unwrap(), "a");
}

#[tokio::test]
async fn the_rows_of_a_removed_table_block_nothing() {
    let site = TestSite::with(json!([
        DocType::prompted("Target"),
        DocType::child("Line").link("to", "Target"),
        DocType::prompted("Thing").table("lines", "Line"),
        {"doctype": "Target", "name": "t"},
        {"doctype": "Thing", "name": "a", "lines": [{"to": "t"}]},
    ]))
    .await;
    site.delete("Target", "t").await.refused(InvalidDocument, "Thing");
    site.import(json!(DocType::prompted("Thing"))).await.unwrap();
    site.delete("Target", "t").await.unwrap();
}

#[tokio::test]
async fn a_deleted_doctype_returns_only_under_its_own_spelling() {
    let site = TestSite::with(json!([DocType::new("Item type")])).await;
    site.delete("DocType", "Item type").await.unwrap();
    site.import(json!(DocType::new("Item Type"))).await.refused(InvalidDocument, "tabItem type");
    site.import(json!(DocType::new("Item type"))).await.unwrap();
}

#[tokio::test]
async fn a_binary_whose_doctypes_have_been_superseded_is_refused() {
    let version =
        |kind| vec![App::new("shop").doctype(DocType::new("Bill").field("total", kind).text())];
    let site = TestSite::with_apps(version("Int"), json!([])).await;
    site.reopen(version("Currency")).await.insert("Bill", json!({"total": 1})).await.unwrap();
    let reopened = site.reopen_with(version("Int"), site.site.options().clone()).await;
    reopened.map(drop).refused(Conflict, "newer Synapse");
}

#[tokio::test]
async fn a_new_binary_completes_the_tables_of_the_sites_own_doctypes_too() {
    let version =
        |kind| vec![App::new("shop").doctype(DocType::new("Bill").field("total", kind).text())];
    let site = TestSite::with_apps(version("Int"), thing("Data", json!({}))).await;
    let lacking = Table::alter().table("tabThing").drop_column("value").take();
    site.write(async |tx, _| Ok(tx.db().execute(&lacking).await?)).await.unwrap();

    let site = site.reopen(version("Currency")).await;
    site.insert("Thing", json!({"name": "a", "value": "kept"})).await.unwrap();
    assert_eq!(value(&site).await, "kept");
}
