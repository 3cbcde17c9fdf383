//! What each filter matches, NULL and case included.

use crate::support::*;

/// Document `d` is empty throughout.
async fn site() -> TestSite {
    TestSite::with(json!([
        DocType::prompted("Area").set("is_tree", 1),
        DocType::child("Line").field("item", "Data").field("qty", "Int").field("wait", "Duration"),
        DocType::prompted("Bill")
            .field("title", "Data").field("total", "Currency").field("count", "Int")
            .field("due", "Date").field("at", "Datetime").field("time", "Time")
            .field("state", "Select").with(json!({"options": "\nOpen\nPaid"}))
            .link("area", "Area").table("lines", "Line"),
        {"doctype": "Area", "name": "World"},
        {"doctype": "Area", "name": "Süd", "parent_area": "World"},
        {"doctype": "Area", "name": "Ulm", "parent_area": "Süd"},
        {"doctype": "Bill", "name": "a", "title": "Café", "total": 0.1, "count": 1, "state": "Open",
         "due": "2030-01-01", "at": "2030-01-01 00:00", "time": "09:00", "area": "World",
         "lines": [{"item": "nail", "qty": 1, "wait": 5}, {"item": "bolt", "qty": 9, "wait": 5}]},
        {"doctype": "Bill", "name": "b", "title": "cafe", "total": 10, "count": 2, "state": "Paid",
         "due": "2030-01-31", "at": "2030-01-31 23:59:59.999999", "time": "09:00:00.5", "area": "Süd",
         "lines": [{"item": "Nail", "qty": 9}, {"item": "nail", "qty": 8}]},
        {"doctype": "Bill", "name": "c", "title": "Z\\!", "total": -3, "count": 10,
         "due": "2030-02-01", "at": "2030-02-01 00:00", "area": "Ulm"},
        {"doctype": "Bill", "name": "d"},
    ]))
    .await
}

async fn assert_matches(site: &TestSite, doctype: &str, cases: Json) {
    for case in cases.as_array().unwrap() {
        assert_eq!(site.matching(doctype, case[0].clone()).await.unwrap(), case[1], "{}", case[0]);
    }
}

#[tokio::test]
async fn equality_and_patterns_ignore_case_but_not_accents() {
    let cases = json!([
        [{"title": "CAFÉ"}, "a"],
        [{"title": "cafe "}, ""],
        [{"name": "A"}, "a"],
        [{"state": "open"}, "a"],
        [{"area": "SÜD"}, "b"],
        [{"area": "Nowhere"}, ""],
        [{"total": "0.10"}, "a"],
        [{"due": "31-01-2030"}, "b"],
        [{"title": null}, "d"],
        [{"title": ""}, "d"],
        [{"count": null}, "d"],
        [{"title": ["!=", "CAFE"]}, "a c d"],
        [{"area": ["!=", "ulm"]}, "a b d"],
        [{"title": ["!=", ""]}, "a b c"],
        [{"area": ["!=", null]}, "a b c"],
        [{"title": ["in", ["CAFE", null]]}, "b d"],
        [{"title": ["in", "café, cafe"]}, "a b"],
        [{"title": ["in", []]}, ""],
        [{"area": ["in", []]}, ""],
        [{"count": ["in", "1,10"]}, "a c"],
        [{"count": [">=", "1.00000000000000000001"]}, "b c"],
        [{"state": ["not in", ["paid"]]}, "a c d"],
        [{"state": ["not in", ["paid", ""]]}, "a"],
        [{"area": ["not in", []]}, "a b c d"],
        [{"title": ["like", "%É"]}, "a"],
        [{"title": ["like", "CAF_"]}, "a b"],
        [{"title": ["like", "%\\!"]}, "c"],
        [{"title": ["like", "%"]}, "a b c"],
        [{"title": ["not like", "c%"]}, "c d"],
        [{"title": ["is", "set"]}, "a b c"],
        [{"state": ["is", "not set"]}, "c d"],
        [{"total": ["is", "not set"]}, "d"],
    ]);
    assert_matches(&site().await, "Bill", cases).await;
}

#[tokio::test]
async fn comparisons_follow_the_sort_order() {
    let cases = json!([
        [{"title": ["<", "CAFÉ"]}, "b d"],
        [{"title": [">", "d"]}, "c"],
        [{"total": ["<=", 0.1]}, "a c d"],
        [{"total": [">=", "0.1"]}, "a b"],
        [{"count": [">", 1.5]}, "b c"],
        [{"due": ["<", "2030-01-31"]}, "a d"],
        [{"due": [">", "2030-01-01"]}, "b c"],
        [{"time": [">", "09:00"]}, "b"],
        [{"at": ["<=", "2030-01-31 23:59:59.5"]}, "a d"],
        [{"count": ["between", [2, 10]]}, "b c"],
        [{"due": ["between", ["2030-01-01", "2030-01-31"]]}, "a b"],
        [{"at": ["between", ["2030-01-01", "2030-01-31"]]}, "a b"],
        [{"at": ["between", ["2030-01-01", "2030-01-31 12:00"]]}, "a"],
        [{"at": ["between", ["2030-01-02", "9999-12-31"]]}, "b c"],
        [{"creation": ["timespan", "last 1 days"]}, "a b c d"],
        [{"creation": ["timespan", "next year"]}, ""],
    ]);
    assert_matches(&site().await, "Bill", cases).await;
}

#[tokio::test]
async fn tree_operators_work_on_links_and_on_names() {
    let site = site().await;
    let cases = json!([
        [{"area": ["descendants of", "world"]}, "b c"],
        [{"area": ["descendants of", "Ulm"]}, ""],
        [{"area": ["descendants of (inclusive)", "SÜD"]}, "b c"],
        [{"area": ["not descendants of", "Süd"]}, "a b d"],
        [{"area": ["ancestors of", "Ulm"]}, "a b"],
        [{"area": ["not ancestors of", "Süd"]}, "b c d"],
    ]);
    assert_matches(&site, "Bill", cases).await;
    assert_matches(&site, "Area", json!([[{"name": ["ancestors of", "Ulm"]}, "Süd World"]])).await;
}

#[tokio::test]
async fn one_row_must_meet_all_filters_on_its_table() {
    let cases = json!([
        [[["Line", "item", "=", "nail"]], "a b"],
        [[["Line", "item", "=", "nail"], ["lines.qty", ">", 5]], "b"],
        [[["Bill", "count", "<", 2], {"lines.qty": 9}], "a"],
        [{"lines.item": ["!=", "nail"]}, "a c d"],
        [{"lines.item": ["is", "not set"]}, "c d"],
        [{"lines.item": ["<", "c"]}, "a c d"],
        [{"lines.qty": ["<", 5]}, "a"],
        [{"lines.wait": ["<", 5]}, "b"],
    ]);
    assert_matches(&site().await, "Bill", cases).await;
}

#[tokio::test]
async fn one_of_the_or_filters_must_hold_as_well() {
    let site = site().await;
    for (filters, or_filters, names) in [
        (json!(null), json!({"count": 1, "state": "Paid"}), "a b"),
        (json!({"total": [">", 1]}), json!({"count": 1, "state": "Paid"}), "b"),
        (json!([]), json!({"count": 10, "lines.item": "bolt"}), "a c"),
        (json!({"lines.item": "nail"}), json!({"lines.qty": 9, "count": 10}), "b"),
        (json!({"count": 1}), json!([]), "a"),
    ] {
        let query =
            Query { filters, or_filters, order_by: Some("name".into()), ..Query::default() };
        assert_eq!(site.listed("Bill", &query).await.unwrap(), names, "{}", query.or_filters);
    }
}

#[tokio::test]
async fn a_malformed_filter_is_refused_with_its_cause() {
    let site = site().await;
    for (filters, cause) in [
        (json!({"titel": "x"}), "Did you mean title"),
        (json!({"title": ["lik", "x"]}), "Did you mean like"),
        (json!({"title": ["a", "b", "c"]}), "neither a value nor"),
        (json!({"state": "Pad"}), "Did you mean Paid?"),
        (json!({"total": "abc"}), "not a number"),
        (json!({"total": ["like", "1%"]}), "for text"),
        (json!({"due": ["between", ["2030-01-01"]]}), "two bounds"),
        (json!({"due": [">", null]}), "empty value"),
        (json!({"due": ["timespan", "soon"]}), "needs a timespan"),
        (json!({"title": ["is", "empty"]}), "not set"),
        (json!({"title": ["descendants of", "x"]}), "needs a tree"),
        (json!({"lines": 1}), "is a table"),
        (json!([["User", "name", "=", "x"]]), "not a table of Bill"),
        (json!([["title", "="]]), "an operator and a value"),
        (json!("title = 1"), "an object or a list"),
    ] {
        site.matching("Bill", filters).await.refused(InvalidInput, cause);
    }
}

#[tokio::test]
async fn any_field_operator_and_value_gives_an_answer_or_a_refusal() {
    let site = site().await;
    let fields = "name title total count at time state area lines.qty lines.item";
    let operators = "=,not in,like,<,between,is,timespan,not descendants of";
    let values = json!([
        null,
        true,
        -1,
        1e308,
        "",
        "'; --",
        "\0",
        "é",
        "0001-01-01",
        "last 65535 days",
        "1e-28",
        [],
        [null, null],
        [[]],
        ["9999-12-31", "9999-12-31"],
        {},
    ]);
    let tx = site.site.read().await.unwrap();
    for field in fields.split(' ') {
        for operator in operators.split(',') {
            for value in values.as_array().unwrap() {
                let query = Query::new(json!([[field, operator, value]]), &[]);
                if let Err(error) = tx.count(&site.actor, "Bill", &query).await {
                    assert_eq!(error.kind(), InvalidInput, "{}: {error:?}", query.filters);
                }
            }
        }
    }
}
