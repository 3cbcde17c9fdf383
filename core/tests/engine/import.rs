//! Loading fixtures.

use synapse_core::Fixture;

use crate::support::*;

fn books() -> Json {
    json!([
        {"doctype": "User", "email": ANN, "send_welcome_email": 0},
        {"doctype": "Item", "code": "Nail"},
        {"doctype": "Bill", "name": "draft", "owner": "ANN@example.com", "creation": "2020-01-02 03:04",
         "modified": "2020-01-03", "_user_tags": null, "total": 5},
        {"doctype": "Bill", "name": "submitted", "docstatus": 1,
         "lines": [{"doctype": "Line", "parent": "submitted", "idx": 1, "item": "Nail"}]},
        {"doctype": "Bill", "name": "cancelled", "docstatus": 2},
        DocType::new("Item").set("autoname", "field:code").field("code", "Data"),
        DocType::new("Bill").submittable().field("total", "Currency").field("note", "Data").table("lines", "Line"),
        DocType::child("Line").link("item", "Item"),
    ])
}

#[tokio::test]
async fn an_import_keeps_names_owners_and_docstatus_and_can_be_repeated() {
    let site = TestSite::with(json!([])).await;
    let first = site.import(books()).await.unwrap();
    assert_eq!((first.created, first.updated), (8, 0));
    assert!(
        first.warnings.iter().eq([r#"User has no field "send_welcome_email", so it was skipped."#])
    );
    let submitted = site.get("Bill", "submitted").await.unwrap();

    let second = site.import(books()).await.unwrap();
    assert_eq!((second.created, second.updated), (0, 8));
    assert_eq!(site.get("Bill", "submitted").await.unwrap(), submitted);
    let by_docstatus = Query { order_by: Some("docstatus".into()), ..Query::default() };
    assert_eq!(site.listed("Bill", &by_docstatus).await.unwrap(), "draft submitted cancelled");

    site.import(json!({"doctype": "Bill", "name": "DRAFT", "note": "n"})).await.unwrap();
    let draft = site.get("Bill", "draft").await.unwrap();
    let kept = ["owner", "creation", "total", "note"].map(|field| &draft[field]);
    assert_eq!(json!(kept), json!([ANN, "2020-01-02 03:04:00", 5, "n"]));
}

#[tokio::test]
async fn one_bad_document_fails_the_import_and_is_named() {
    let site = TestSite::with(books()).await;
    for (bad, kind, cause) in [
        (json!({"doctype": "Bill", "totl": 1}), InvalidInput, "Did you mean total?"),
        (json!({"doctype": "Bil"}), NotFound, "Did you mean Bill?"),
        (json!({"doctype": "Bill", "lines": [{"item": "Bolt"}]}), InvalidDocument, "any Item"),
        (json!({"doctype": "Bill", "name": "submitted", "total": 1}), InvalidDocument, "submitted"),
        (
            json!({"doctype": "Bill", "name": "cancelled", "docstatus": 0}),
            InvalidDocument,
            "go back",
        ),
        (json!({"doctype": "Item", "code": "x", "docstatus": 1}), InvalidDocument, "docstatus"),
        (json!("Item"), InvalidInput, "an object"),
    ] {
        let fixtures = json!([{"doctype": "Item", "code": "Screw"}, bad, DocType::new("Extra")]);
        let message = site.import(fixtures).await.refused(kind, cause);
        assert!(message.starts_with("test, document 2"), "{message}");
    }
    assert_eq!(site.names("Item").await, "Nail");
    site.get("DocType", "Extra").await.refused(NotFound, "Extra");
}

#[tokio::test]
async fn not_even_administrator_imports_with_the_systems_powers() {
    let site = TestSite::with(json!([])).await;
    let administrator = site.by("Administrator").await;
    let import = administrator
        .write(async |tx, actor| tx.import(actor, &Fixture::read("test", books())?).await);
    import.await.refused(NotPermitted, "Only the system");
}

#[tokio::test]
async fn a_rule_without_a_name_is_not_doubled_by_a_second_import() {
    let rules = json!([
        user_permission(ANN, "User", ANN),
        share(ANN, "User", "Guest", "read"),
        {"doctype": "Custom DocPerm", "parent": "Role", "role": "All", "read": 1},
        {"doctype": "Custom DocPerm", "parent": "Role", "role": "All", "permlevel": 1, "read": 1},
        {"doctype": "Property Setter", "doc_type": "Role", "field_name": "disabled", "property": "label", "value": "Off"},
    ]);
    let site = TestSite::with(json!([user(ANN, &[])])).await;
    assert_eq!(site.import(rules.clone()).await.unwrap().created, 5);
    assert_eq!(site.import(rules).await.unwrap().updated, 5);
}

fn shop() -> Json {
    json!([
        DocType::prompted("Client").field("city", "Data"),
        DocType::new("Sale").set("autoname", "S-.###").submittable().set("search_fields", "city")
            .link("client", "Client").link("follows", "Sale").table("lines", "Line")
            .field("city", "Data").with(json!({"fetch_from": "client.city"})),
        DocType::child("Line").link("client", "Client"),
        {"doctype": "Client", "name": "Ada", "city": "Oslo"},
    ])
}

#[tokio::test]
async fn each_document_of_an_import_sees_what_those_before_it_did() {
    let site = TestSite::with(shop()).await;
    let imported = site.import(json!([
        {"doctype": "Sale", "client": "ada"},
        {"doctype": "Client", "name": "Ada", "city": "Bern"},
        {"doctype": "Client", "name": "Bo", "city": "Rome"},
        {"doctype": "Sale", "client": "Ada", "follows": "s-001"},
        {"doctype": "Sale", "name": "S-007", "client": "Bo"},
        {"doctype": "Sale", "name": "s-009"},
        {"doctype": "Sale", "lines": [{"client": "bo"}]},
        {"doctype": "Sale", "name": "S-009", "client": "Bo"},
    ]));
    let imported = imported.await.unwrap();
    assert_eq!((imported.created, imported.updated), (6, 2));
    let next = site.insert("Sale", json!({})).await.unwrap();
    let query = Query {
        order_by: Some("creation".into()),
        ..Query::new(json!({"name": ["!=", next]}), &["name", "city"])
    };
    let sales = json!(site.list("Sale", &query).await.unwrap());
    assert_eq!(column(&sales, "city"), json!(["Oslo", "Bern", "Rome", "Rome", null]));
    let names = column(&sales, "name");
    assert_eq!(names.as_array().unwrap()[..4], ["S-001", "S-002", "S-007", "s-009"]);
    assert!(names[4].as_str().unwrap() > "S-007" && next.as_str() > "S-009", "{names} {next}");

    let sale = |name: &str, values: Json| {
        let mut sale = values;
        (sale["doctype"], sale["name"]) = ("Sale".into(), name.into());
        sale
    };
    let cancelled_meanwhile = json!([
        sale("A", json!({"docstatus": 1})),
        sale("B", json!({"follows": "A"})),
        sale("A", json!({"docstatus": 2})),
        sale("C", json!({"follows": "A"})),
    ]);
    let message = site.import(cancelled_meanwhile).await.refused(InvalidDocument, "cancelled");
    assert!(message.starts_with("test, document 4"), "{message}");
    let row = json!({"lines": [{"name": "row"}]});
    let same_row = json!([sale("A", row.clone()), sale("B", row), sale("C", json!({}))]);
    let message = site.import(same_row).await.refused(Conflict, "already in use");
    assert!(message.starts_with("test, document 2"), "{message}");
}

#[tokio::test]
async fn a_named_record_keeps_what_it_once_fetched() {
    let site = TestSite::with(shop()).await;
    let mut sale = json!({"doctype": "Sale", "docstatus": 1, "client": "Ada", "city": "Bergen"});
    site.import(sale.clone()).await.refused(InvalidDocument, "cannot differ");
    sale["name"] = "S-001".into();
    site.import(sale).await.unwrap();
    assert_eq!(site.get("Sale", "S-001").await.unwrap()["city"], "Bergen");
}

#[tokio::test]
async fn a_doctype_may_have_the_name_of_a_fixed_table() {
    let name = "synapse_search_token";
    let site = TestSite::with(json!([DocType::prompted(name), {"doctype": name, "name": "a b"}]));
    assert_eq!(site.await.names(name).await, "a b");
}

#[tokio::test]
async fn an_import_takes_far_fewer_statements_than_documents() {
    let site = TestSite::with(shop()).await;
    let sale = json!({"doctype": "Sale", "client": "Ada", "lines": [{"client": "Ada"}, {}]});
    let import = async { drop(site.import(json!(vec![sale; 600])).await.unwrap()) };
    let statements = statements_in(import).await.len();
    assert!(statements < 150, "{statements}");
    let last = site.get("Sale", "S-600").await.unwrap();
    assert_eq!((&last["city"], last["lines"].as_array().unwrap().len()), (&json!("Oslo"), 2));
}
