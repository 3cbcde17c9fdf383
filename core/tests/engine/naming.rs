//! How documents get their names.

use synapse_core::{App, Event};

use crate::support::*;

fn named_by(doctype: &str, rule: &str) -> DocType {
    DocType::new(doctype).set("autoname", rule).field("code", "Data")
}

async fn next(site: &TestSite, doctype: &str) -> String {
    site.insert(doctype, json!({"code": "X"})).await.unwrap()
}

#[tokio::test]
async fn each_rule_gives_its_names() {
    let series = json!({"options": "\nA-.##\nB-"});
    let site = TestSite::with(json!([
        named_by("Counted", "autoincrement"),
        named_by("Dotted", "EV.code.-.{code}.-.###.-end"),
        named_by("Also Dotted", "ev.code.-.code.-.#"),
        named_by("Braced", "format:{code}/{##}"),
        named_by("Also Braced", "format:Z{#}"),
        named_by("Chosen", "naming_series:").field("naming_series", "Select").with(series),
    ]))
    .await;
    for (doctype, name) in [
        ("Counted", "1"),
        ("Counted", "2"),
        ("Dotted", "EVX-X-001-end"),
        ("Also Dotted", "evX-X-2"),
        ("Braced", "X/01"),
        ("Also Braced", "Z2"),
        ("Chosen", "A-01"),
    ] {
        assert_eq!(next(&site, doctype).await, name);
    }
    assert_eq!(site.insert("Chosen", json!({"naming_series": "b-"})).await.unwrap(), "B-00001");
    site.insert("Counted", json!({"name": "9"})).await.refused(InvalidInput, "the site sets it");
}

#[tokio::test]
async fn without_a_known_rule_a_name_is_random() {
    for rule in ["", "hash", "by magic"] {
        let site = TestSite::with(json!([named_by("Note", rule)])).await;
        let name = next(&site, "Note").await;
        assert!(name.len() == 10 && name.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        assert_ne!(name, next(&site, "Note").await);
    }
}

#[tokio::test]
async fn a_series_takes_todays_date() {
    let site = TestSite::with(json!([named_by("Note", "YYYY.-.MM.-.DD./.YY./.#")])).await;
    let today = async || site.site.read().await.unwrap().today().format("%F/%y/1").to_string();
    let (before, name) = (today().await, next(&site, "Note").await);
    assert!([before, today().await].contains(&name), "{name}");
}

#[tokio::test]
async fn a_naming_field_is_required_and_then_fixed() {
    let site = TestSite::with(json!([named_by("Item", "field:code")])).await;
    site.insert("Item", json!({})).await.refused(InvalidDocument, "code is required");
    let item = site.stored("Item", json!({"code": " Nail "})).await;
    assert_eq!([&item["name"], &item["code"]], ["Nail", "Nail"]);
    let renamed = site.update("Item", "Nail", json!({"code": "Screw"})).await;
    renamed.refused(InvalidDocument, "names the document");
}

#[tokio::test]
async fn a_chosen_name_is_checked_and_unique_in_any_case() {
    let site = TestSite::with(json!([DocType::prompted("Town")])).await;
    let create = async |name: &str| site.insert("Town", json!({"name": name})).await;
    assert_eq!(create(" Évry ").await.unwrap(), "Évry");
    create("éVRY").await.refused(Conflict, "taken");
    create("Evry").await.unwrap();
    create(&"é".repeat(140)).await.unwrap();
    for bad in ["", " ", "a<b", "a\nb", "town", &"é".repeat(141)] {
        create(bad).await.refused(InvalidDocument, "name");
    }
    assert_eq!(site.get("town", "éVRY").await.unwrap()["name"], "Évry");
    site.get("Town", "a\0b").await.refused(NotFound, "no Town");
}

#[tokio::test]
async fn a_counter_rolls_back_with_its_write_but_never_reuses_a_committed_number() {
    let site = TestSite::with(json!([named_by("Bill", "B-.#").with(json!({"reqd": 1}))])).await;
    site.insert("Bill", json!({})).await.refused(InvalidDocument, "needs a value");
    assert_eq!(next(&site, "Bill").await, "B-1");
    site.delete("Bill", "B-1").await.unwrap();
    assert_eq!(next(&site, "Bill").await, "B-2");
}

#[tokio::test]
async fn counters_move_past_imported_names() {
    let site = TestSite::with(json!([
        named_by("Bill", "B-.code.-.###"),
        named_by("Counted", "autoincrement"),
        named_by("Braced", "format:G-{YYYY}-{#}"),
        {"doctype": "Bill", "name": "B-X-041", "code": "X"},
        {"doctype": "Bill", "name": "B-X-007", "code": "X"},
        {"doctype": "Bill", "name": "legacy 99"},
        {"doctype": "Counted", "name": 9},
        {"doctype": "Braced", "name": "G-1999-12"},
    ]))
    .await;
    assert_eq!(next(&site, "Bill").await, "B-X-042");
    assert_eq!(next(&site, "Counted").await, "10");
    assert!(next(&site, "Braced").await.ends_with("-13"));
    assert_eq!(site.names("Counted").await, "9 10");
}

#[tokio::test]
async fn an_autoname_hook_outranks_all_but_autoincrement_and_a_fixture() {
    let app =
        ["Counted", "Series", "Prompted"].into_iter().fold(App::new("names"), |app, doctype| {
            app.hook(doctype, Event::Autoname, |_, doc| {
                Box::pin(async move { doc.set("name", format!("hooked{}", doc.name())) })
            })
        });
    let fixtures = json!([
        named_by("Counted", "autoincrement"),
        named_by("Series", "S-.#"),
        DocType::prompted("Prompted"),
        {"doctype": "Prompted", "name": "kept"},
    ]);
    let site = TestSite::with_apps(vec![app], fixtures).await;
    assert_eq!(next(&site, "Counted").await, "1");
    assert_eq!(next(&site, "Series").await, "hooked");
    site.insert("Prompted", json!({"name": "!"})).await.unwrap();
    assert_eq!(site.names("Prompted").await, "hooked! kept");
}

#[tokio::test]
async fn a_series_of_the_callers_making_is_read_with_care() {
    let site =
        TestSite::with(json!([named_by("Note", "naming_series:").field("naming_series", "Data")]))
            .await;
    let named = async |series: &str, code: &str| {
        site.insert("Note", json!({"naming_series": series, "code": code})).await
    };
    let large = "x".repeat(100_000);
    named(&"code.".repeat(100_000), &large)
        .await
        .refused(InvalidInput, "a series may have at most 140");
    named(&"code.".repeat(28), &large)
        .await
        .refused(InvalidDocument, "a name may have at most 140");

    // Spaces in front are no part of the name, nor of its counter's key.
    assert_eq!(
        named(&format!("{}code.#", " .".repeat(60)), &format!("{:>100}", "a")).await.unwrap(),
        "a1"
    );

    site.import(
        json!({"doctype": "Note", "name": "B00730", "naming_series": "B.###.code", "code": "30"}),
    )
    .await
    .unwrap();
    assert_eq!(named("B.###.code", "30").await.unwrap(), "B00830");
}
