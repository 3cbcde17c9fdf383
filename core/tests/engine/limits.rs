//! The largest inputs that are taken, and the first that are not.

use synapse_core::sheet::{ImportOptions, Sheet};

use crate::support::*;

async fn site() -> TestSite {
    TestSite::with(json!([
        DocType::child("Line").field("qty", "Int").link("role", "Role"),
        DocType::prompted("Order").submittable().set("track_changes", 1).table("lines", "Line"),
    ]))
    .await
}

#[tokio::test]
async fn ten_thousand_rows_take_few_statements_over_a_documents_whole_life() {
    let site = site().await;
    let lines = |count| Json::from_iter((0..count).map(|qty| json!({"qty": qty, "role": "all"})));
    let too_many = json!({"name": "o", "lines": lines(10_001)});
    site.insert("Order", too_many).await.refused(InvalidDocument, "at most 10000 rows");

    let life = async {
        let mut order = site.stored("Order", json!({"name": "o", "lines": lines(10_000)})).await;
        order["lines"].as_array_mut().unwrap().remove(0);
        site.update("Order", "o", json!({"lines": order["lines"]})).await.unwrap();
        site.submit("Order", "o").await.unwrap();
        let last = json!({"lines.qty": 9999, "lines.idx": 9999, "lines.docstatus": 1, "lines.role": "All"});
        assert_eq!(site.matching("Order", last).await.unwrap(), "o");
        site.cancel("Order", "o").await.unwrap();
        site.delete("Order", "o").await.unwrap();
    };
    let statements = statements_in(life).await.len();
    assert!((10..100).contains(&statements), "{statements}");
}

#[tokio::test]
async fn filters_are_limited_in_number_and_in_values() {
    let site = site().await;
    let filters =
        |count, values| json!(vec![json!(["lines.qty", "in", Vec::from_iter(0..values)]); count]);
    for (count, values) in [(100, 1), (4, 5000)] {
        assert_eq!(site.matching("Order", filters(count, values)).await.unwrap(), "");
    }
    site.matching("Order", filters(101, 1)).await.refused(InvalidInput, "100 filters");
    site.matching("Order", filters(1, 5001)).await.refused(InvalidInput, "5000 values");
    site.matching("Order", filters(5, 5000)).await.refused(InvalidInput, "20000 values");
}

#[tokio::test]
async fn an_error_stays_short_however_much_is_wrong() {
    let site = site().await;
    let row =
        Object::from_iter((0..100).map(|index| (format!("{index}{}", "x".repeat(500)), json!(1))));
    let message = site
        .insert("Order", json!({"lines": vec![row; 100]}))
        .await
        .refused(InvalidInput, "And more.");
    assert!(message.len() < 20_000, "{}", message.len());
}

#[tokio::test]
async fn many_user_permissions_on_many_links_fit_in_one_statement() {
    let shop = |index| format!("it's \\ shop ? ${index}");
    let links = (0..100)
        .fold(DocType::new("Sale"), |sale, index| sale.link(&format!("shop{index}"), "Shop"));
    let mut fixtures = vec![
        json!(DocType::prompted("Shop")),
        json!(links.allow("All", "read write")),
        user(ANN, &[]),
    ];
    fixtures.extend((0..=170).map(|index| json!({"doctype": "Shop", "name": shop(index)})));
    fixtures.extend((1..=170).map(|index| user_permission(ANN, "Shop", &shop(index))));
    fixtures.extend(
        (0..2).map(|index| json!({"doctype": "Sale", "name": index, "shop99": shop(index)})),
    );
    let site = TestSite::with(fixtures.into()).await;
    let ann = site.by(ANN).await;
    assert_eq!(ann.names("Sale").await, "1");
    ann.update("Sale", "1", json!({"shop0": shop(170)})).await.unwrap();
}

#[tokio::test]
async fn a_very_long_number_is_refused_wherever_one_is_read() {
    let site =
        TestSite::with(json!([DocType::new("Lap").field("time", "Duration").field("km", "Float")]))
            .await;
    for filler in ["0", "_"] {
        let number = format!("0{}1", filler.repeat(1_000_000));
        site.insert("Lap", json!({"km": number})).await.refused(InvalidInput, "is not a number");
        site.matching("Lap", json!({"km": [">", number]}))
            .await
            .refused(InvalidInput, "is not a number");

        let sheet =
            Sheet::from_bytes(format!("km;time\n{0:.30000};{0:.30000}:00", number).as_bytes());
        let options = ImportOptions::default();
        let import = site.attempt(async |tx, actor| {
            tx.import_sheet(actor, "Lap", &sheet, &options, &|_| ()).await
        });
        assert_eq!(import.await.unwrap().problem_count, 2);

        let (mut tx, args) = (site.site.read().await.unwrap(), object(json!({"number": number})));
        let script = "try { parse_decimal(args.number) } catch { return parse_decimal(`1.5e1`) }";
        assert_eq!(tx.run_script(&site.actor, script, args).await.unwrap(), 15);
    }
}

#[tokio::test]
async fn a_page_has_its_long_texts_whole_or_says_how_many_rows_would_fit() {
    let note = DocType::prompted("Note").field("text", "Long Text").allow("All", "read");
    let site = TestSite::with(json!([note, user(ANN, &[])])).await;
    // Four of these are 32 MiB.
    let large = "é".repeat(4 << 20);
    for name in ["a", "b", "c", "d"] {
        site.insert("Note", json!({"name": name, "text": large})).await.unwrap();
    }
    site.insert("Note", json!({"name": "e"})).await.unwrap();
    site.insert("Note", json!({"name": "f", "text": "x"})).await.unwrap();

    let ann = site.by(ANN).await;
    let page = async |start, limit| {
        let (order_by, limit) = (Some("name".into()), Some(limit));
        let query = Query { order_by, start, limit, ..Query::new(Json::Null, &["text"]) };
        ann.list("Note", &query).await.map(|rows| column(&rows.into(), "text"))
    };
    assert!(page(0, 5).await.unwrap() == json!([large, large, large, large, null]));
    page(0, 6).await.map(drop).refused(LimitExceeded, "at most 5 of the rows");
    assert!(page(3, 100).await.unwrap() == json!([large, null, "x"]));
    assert_eq!(page(4, 100).await.unwrap(), json!([null, "x"]));
}
