//! Lists: filters, order and paging in the address, bulk actions, and trees.

use serde_json::json;

use crate::support::world::{CLERK, MANAGER};
use crate::support::{Fetch, Form, Reply, TestSite};

/// The text of each row's link.
fn titles(page: &Reply) -> Vec<&str> {
    let rows = page.text.split("<th scope=\"row\"><a ").skip(1);
    rows.filter_map(|row| Some(row.split_once('>')?.1.split_once("</a>")?.0)).collect()
}

#[tokio::test]
async fn the_address_filters_and_sorts() {
    let site = TestSite::open().await;
    site.load(json!({
        "doctype": "Rental", "name": "R-4", "renter": "Liv", "depot": "Hilltop", "docstatus": 1,
        "lines": [{"tool": "Saw"}],
    }));
    let manager = site.browser_of(MANAGER).await;
    for (query, expected) in [
        ("", "Ingrid Jonas Kaia Liv"),
        ("depot=Harbour", "Ingrid Jonas"),
        ("depot-ne=Harbour&docstatus=0", "Kaia"),
        ("deposit-gt=50&deposit-le=120", "Jonas"),
        ("deposit-ge=50&deposit-lt=120", "Ingrid"),
        ("renter-has=ONA", "Jonas"),
        ("renter-lacks=i", "Jonas"),
        ("name-in=R-1,R-3", "Ingrid Kaia"),
        ("name-out=R-1,R-3", "Jonas Liv"),
        ("starts-unset=1", "Liv"),
        ("starts-set=1&starts-from=2031-05-17&starts-before=2031-05-18", "Ingrid Jonas Kaia"),
        ("creation-during=last+7+days&lines.tool=Saw", "Liv"),
        ("-q=kai", "Kaia"),
        ("-q=r-2&depot=", "Jonas"),
        ("depot=Harbour&-field=depot&-test=eq&-value=Hilltop&-replace=0", "Kaia Liv"),
        ("-page=4000000000&-size=0", "Ingrid Jonas Kaia Liv"),
    ] {
        let page = manager.open(&format!("/app/rental?-sort=renter&{query}")).await;
        assert_eq!(titles(&page).join(" "), expected, "{query}");
    }
    let page = manager.open("/app/rental?-sort=-deposit").await;
    assert_eq!(titles(&page), ["Kaia", "Jonas", "Ingrid", "Liv"]);
}

#[tokio::test]
async fn a_query_that_is_refused_says_why_and_shows_no_rows() {
    let site = TestSite::open().await;
    let clerk = site.browser_of(CLERK).await;
    for (query, reason) in [
        ("discount-gt=1", "may not read the field discount"),
        ("-sort=discount", "may not read the field discount"),
        ("lines.wear-gt=1", "may not read the field wear"),
        ("locker_pin-has=1", "Password"),
        ("rentr=Liv", "renter"),
        ("deposit=plenty", "plenty"),
    ] {
        let page = clerk.open(&format!("/app/rental?{query}")).await;
        let (_, alert) = page.text.split_once("role=\"alert\">").expect(query);
        assert!(alert.split_once("</p>").unwrap().0.contains(reason), "{query}: {alert}");
        assert!(page.status == 422 && titles(&page).is_empty(), "{query}");
        assert!(!page.text.contains("Discount"), "{query}");
    }
}

#[tokio::test]
async fn huge_texts_cost_a_list_their_column_and_not_its_rows() {
    let site = TestSite::open().await;
    site.load(json!({
        "doctype": "Custom Field", "dt": "Rental", "fieldname": "story", "fieldtype": "Long Text",
        "label": "Life Story", "in_list_view": 1,
    }));
    for name in ["R-1", "R-2"] {
        site.load(json!({"doctype": "Rental", "name": name, "story": "x".repeat(17 << 20)}));
    }
    let manager = site.browser_of(MANAGER).await;
    for (query, rows, has_column) in [("", 3, false), ("name-in=R-1,R-3", 2, true)] {
        let page = manager.open(&format!("/app/rental?{query}")).await;
        assert_eq!((titles(&page).len(), page.text.contains("xxxx")), (rows, has_column));
    }
}

#[tokio::test]
async fn markup_stays_text() {
    const MARKUP: &str = "\"><mark>";
    let site = TestSite::open().await;
    site.load(json!([
        {"doctype": "Custom Field", "dt": "Rental", "fieldname": "grade", "fieldtype": "Select",
         "label": MARKUP, "options": MARKUP, "in_list_view": 1, "in_standard_filter": 1},
        {"doctype": "Rental", "name": "R-1", "renter": MARKUP, "grade": MARKUP},
    ]));
    let manager = site.browser_of(MANAGER).await;
    let markup = "%22%3E%3Cmark%3E";
    for query in ["", "-q=@", "renter=@", "grade=@", "@=@", "-sort=@"] {
        let page = manager.open(&format!("/app/rental?{}", query.replace('@', markup))).await;
        assert!(page.text.contains("&#60;mark") && !page.text.contains("<mark"), "{query}");
    }
    let form = Form::with(&manager.open("/app/rental").await, "action");
    let outcome = manager.submit(&form.set("action", "delete").set("name", MARKUP)).await;
    assert!(outcome.text.contains("&#60;mark") && !outcome.text.contains("<mark"));
}

#[tokio::test]
async fn a_bulk_action_takes_the_users_own_rights() {
    let site = TestSite::open().await;
    let clerk = site.browser_of(CLERK).await;
    let list = clerk.open("/app/rental").await;
    assert!(!list.text.contains("name=\"action\""), "nothing is offered");
    let (_, token) = list.text.split_once("name=\"csrf-token\" content=\"").unwrap();
    let form = Form { action: "/app/rental/-/bulk".into(), values: Default::default() };
    let form = form.set("csrf_token", token.split_once('"').unwrap().0);
    for (action, name) in [("submit", "R-1"), ("delete", "R-1"), ("delete", "R-3")] {
        let outcome = clerk.submit(&form.clone().set("action", action).set("name", name)).await;
        assert!(outcome.text.contains("0 of 1 document.") && !outcome.text.contains("Kaia"));
    }
    let unknown = form.clone().set("action", "shred").set("name", "R-1");
    assert_eq!(clerk.post(&unknown).fetch().await.status, 422);
    assert!(clerk.submit(&form.set("action", "delete")).await.text.contains("Tick between 1"));
    let drafts = site.browser_of(MANAGER).await.open("/app/rental?docstatus=0").await;
    assert_eq!(titles(&drafts).len(), 3);
}

#[tokio::test]
async fn a_large_tree_goes_on_under_its_ancestors() {
    let site = TestSite::open().await;
    let doctype = json!({
        "doctype": "DocType", "name": "Shelf", "module": "Custom", "autoname": "prompt",
        "is_tree": 1, "fields": [{"fieldname": "is_group", "fieldtype": "Check"}],
        "permissions": [{"role": "Rental Clerk", "read": 1}],
    });
    let top = json!({"doctype": "Shelf", "name": "Top", "is_group": 1});
    let shelf = |n| json!({"doctype": "Shelf", "name": format!("S{n}"), "parent_shelf": "Top"});
    site.load(Vec::from_iter([doctype, top].into_iter().chain((1..=1001).map(shelf))));
    let nodes = |page: &Reply| -> Vec<String> {
        let links = page.text.split('"').filter_map(|part| part.strip_prefix("/app/shelf/"));
        let nodes = links.filter(|link| *link != "-/tree" && !link.starts_with("-/export"));
        nodes.map(str::to_owned).collect()
    };
    let clerk = site.browser_of(CLERK).await;
    let mut first = nodes(&clerk.open("/app/shelf/-/tree").await);
    let next = first.pop().unwrap();
    assert_eq!((first.len(), first[999].as_str()), (1000, "S999"));
    assert_eq!(nodes(&clerk.open(&format!("/app/shelf/{next}")).await), ["Top", "S1000", "S1001"]);
    assert_eq!(clerk.open("/app/rental/-/tree").await.status, 404);
}

#[tokio::test]
async fn a_bulk_action_leaves_what_has_changed_since_it_was_listed() {
    let site = TestSite::open().await;
    let manager = site.browser_of(MANAGER).await;
    let form = Form::with(&manager.open("/app/rental").await, "action").set("action", "submit");
    site.load(json!({"doctype": "Rental", "name": "R-1", "deposit": 10_000}));
    assert!(
        manager.submit(&form.clone().set("name", "R-1")).await.text.contains("has changed since")
    );
    manager.submit(&form.set("name", "R-2")).await;
    assert_eq!(titles(&manager.open("/app/rental?docstatus=1").await), ["Jonas"]);
}

#[tokio::test]
async fn a_bulk_action_stops_at_a_fault_of_the_site_and_does_not_call_it_a_refusal() {
    let site = TestSite::open().await;
    let manager = site.browser_of(MANAGER).await;
    let form = Form::with(&manager.open("/app/rental").await, "action").set("action", "delete");
    site.execute("DROP TABLE synapse_search_token").await;
    let list = manager.submit(&form.set("name", "R-1")).await;
    assert!(list.text.contains("Deleted 0 of 1 document, and stopped at R-1."), "{list:?}");
    assert_eq!(titles(&list).len(), 3);
}
