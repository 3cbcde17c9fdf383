//! Filters, against the manual's table of operators written as plain loops.

use std::cmp::Ordering;

use synapse_core::Decimal;

use super::assert_is_a_refusal;
use crate::support::*;

const WORDS: &str = "title total count due at state area lines lines.item lines.qty area.name \
    area.parent_area.name margin lines.cost pin name owner modified docstatus Line Bill = != < >= in \
    like between is set timespan today descendants Süd Open 2030-01-31";
const HIDDEN: [&str; 3] = ["margin", "cost", "pin"];
const TEXTS: [&str; 4] = ["title", "state", "area", "lines.item"];
const NUMBERS: [&str; 3] = ["total", "count", "lines.qty"];
const DATES: [&str; 2] = ["due", "at"];

fn value_of(fuzzer: &mut Fuzzer, field: &str) -> Json {
    fuzzer.item_of(&match field {
        "title" | "lines.item" => {
            json!(["Café", "CAFÉ", "cafe", "cafe ", "Z\\!", "5%", "a_b", "it's", "语", "😀", null])
        }
        "state" => json!(["Open", "Paid", null]),
        "area" => json!(["World", "Süd", "Ulm", null]),
        "total" => json!([0, 0.1, 0.3, -3, 10, 999_999_999_999.999, 0.000_000_001]),
        "count" | "lines.qty" => json!([0, 1, 2, -1, 10, i32::MAX]),
        "due" => json!(["0001-01-01", "2030-01-31", "2030-02-01", "9999-12-31", null]),
        _ => json!([
            "2030-01-31 00:00:00",
            "2030-01-31 23:59:59.999999",
            "9999-12-31 23:59:59",
            null
        ]),
    })
}

fn bill(fuzzer: &mut Fuzzer, index: usize) -> Json {
    let line = |_| json!({"item": value_of(fuzzer, "lines.item"), "qty": value_of(fuzzer, "lines.qty"), "cost": 7});
    let mut bill = json!({
        "doctype": "Bill", "name": format!("b{index:02}"), "margin": index,
        "owner": if index.is_multiple_of(4) { BOB } else { ANN },
        "lines": (0..index % 3).map(line).collect::<Json>(),
    });
    for field in ["title", "state", "area", "total", "count", "due", "at"] {
        bill[field] = value_of(fuzzer, field);
    }
    bill
}

/// `[field, operator, value]`
fn term(fuzzer: &mut Fuzzer) -> Json {
    let field = fuzzer.pick(&[&TEXTS[..], &NUMBERS, &DATES].concat());
    let bound = |fuzzer: &mut Fuzzer| match field {
        "count" if fuzzer.one_in(2) => {
            fuzzer.item_of(&json!([1.5, -0.5, "1.00000000000000000001"]))
        }
        _ => std::iter::repeat_with(|| value_of(fuzzer, field)).find(|it| !it.is_null()).unwrap(),
    };
    let (operators, value): (&[_], _) = match fuzzer.below(7) {
        0 => (&["in", "not in"], (0..fuzzer.below(4)).map(|_| value_of(fuzzer, field)).collect()),
        1 | 2 => (&["<", "<=", ">", ">="], bound(fuzzer)),
        3 => (&["between"], json!([bound(fuzzer), bound(fuzzer)])),
        4 => (&["is"], fuzzer.pick(&["set", "not set"]).into()),
        5 if TEXTS.contains(&field) => {
            let pieces = ["%", "%", "%", "_", "caf", "É", "\\", "!", "'", "ü", "p"];
            let pattern: String = (0..fuzzer.below(4)).map(|_| fuzzer.pick(&pieces)).collect();
            (&["like", "not like"], pattern.into())
        }
        _ => (&["=", "!="], value_of(fuzzer, field)),
    };
    json!([field, fuzzer.pick(operators), value])
}

fn is_like(text: &[char], pattern: &[char]) -> bool {
    match pattern {
        [] => text.is_empty(),
        ['%', rest @ ..] => (0..=text.len()).any(|skipped| is_like(&text[skipped..], rest)),
        [first, rest @ ..] => {
            text.first().is_some_and(|it| it == first || *first == '_') && is_like(&text[1..], rest)
        }
    }
}

fn holds(term: &Json, bill: &Json, line: &Json) -> bool {
    let (field, operator, given) = (term[0].as_str().unwrap(), term[1].as_str().unwrap(), &term[2]);
    let value = field.strip_prefix("lines.").map_or(&bill[field], |field| &line[field]);
    let is_number = NUMBERS.contains(&field);
    let text = |json: &Json| json.as_str().map_or(json.to_string(), str::to_lowercase);
    let number =
        |json: &Json| text(json).parse().or(Decimal::from_scientific(&text(json))).unwrap();
    let order = |other: &Json| match value {
        Json::Null => None,
        _ if is_number => Some(number(value).cmp(&number(other))),
        _ => Some(text(value).cmp(&text(other))),
    };
    let is = |test: fn(Ordering) -> bool, other: &Json| order(other).is_some_and(test);
    let is_empty = value.is_null() || *value == 0;
    let equals = |other: &Json| if other.is_null() { is_empty } else { is(Ordering::is_eq, other) };
    let letters = |json: &Json| Vec::from_iter(text(json).chars());
    let matches = match operator.trim_start_matches("not ").trim_start_matches('!') {
        "=" => equals(given),
        "in" => given.as_array().unwrap().iter().any(equals),
        "like" => !value.is_null() && is_like(&letters(value), &letters(given)),
        "<" => is(Ordering::is_lt, given) || (value.is_null() && !is_number),
        "<=" => is(Ordering::is_le, given) || (value.is_null() && !is_number),
        ">" => is(Ordering::is_gt, given),
        ">=" => is(Ordering::is_ge, given),
        "between" => is(Ordering::is_ge, &given[0]) && is(Ordering::is_le, &given[1]),
        _ => is_empty == (given == "not set"),
    };
    matches != (operator.starts_with("not ") || operator == "!=")
}

fn is_match(bill: &Json, all: &[Json], any: &[Json]) -> bool {
    let lines = bill["lines"].as_array().unwrap();
    lines.iter().chain(lines.is_empty().then_some(&Json::Null)).any(|line| {
        let holds = |term| holds(term, bill, line);
        all.iter().all(holds) && (any.is_empty() || any.iter().any(holds))
    })
}

/// The terms, each in one of the forms that mean the same.
fn written(fuzzer: &mut Fuzzer, terms: &[Json]) -> Json {
    let write = |term: &Json| {
        let field = term[0].as_str().unwrap();
        match (fuzzer.below(4), field.strip_prefix("lines.")) {
            (0, _) if term[1] == "=" => json!({field: term[2]}),
            (0 | 1, _) => json!({field: [term[1], term[2]]}),
            (2, Some(field)) => json!(["Line", field, term[1], term[2]]),
            _ => term.clone(),
        }
    };
    terms.iter().map(write).collect()
}

#[tokio::test]
async fn a_filter_matches_what_the_model_does_and_shows_nothing_hidden() {
    let mut fuzzer = Fuzzer::new(500, WORDS);
    let bills: Vec<_> = (0..20).map(|index| bill(&mut fuzzer, index)).collect();
    let hidden = json!({"permlevel": 1});
    let site = TestSite::with(json!([
        DocType::prompted("Area").set("is_tree", 1).allow("All", "read"),
        DocType::child("Line").field("item", "Data").field("qty", "Int").field("cost", "Int").with(hidden.clone()),
        DocType::prompted("Bill")
            .field("title", "Data").field("total", "Float").field("count", "Int")
            .field("due", "Date").field("at", "Datetime").field("pin", "Password")
            .field("state", "Select").with(json!({"options": "\nOpen\nPaid"}))
            .field("margin", "Int").with(hidden)
            .link("area", "Area").table("lines", "Line").allow("All", "read if_owner"),
        user(ANN, &[]),
        user(BOB, &[]),
        {"doctype": "Area", "name": "World"},
        {"doctype": "Area", "name": "Süd", "parent_area": "World"},
        {"doctype": "Area", "name": "Ulm", "parent_area": "Süd"},
    ]))
    .await;
    site.import(bills.clone().into()).await.unwrap();
    let ann = site.by(ANN).await;
    let of_ann = |is_wanted: &dyn Fn(&Json) -> bool| {
        let wanted = bills.iter().filter(|bill| bill["owner"] == ANN && is_wanted(bill));
        Vec::from_iter(wanted.map(|bill| bill["name"].as_str().unwrap())).join(" ")
    };

    while fuzzer.goes_on() {
        let [all, any] = [fuzzer.below(3), fuzzer.pick(&[0, 0, 1, 3])]
            .map(|count| Vec::from_iter((0..count).map(|_| term(&mut fuzzer))));
        let mut filters = [&all, &any].map(|terms| written(&mut fuzzer, terms));
        let is_spoiled = fuzzer.one_in(2);
        if is_spoiled {
            let which = fuzzer.pick(&[0, 0, 1]);
            fuzzer.spoil_json(&mut filters[which]);
        }
        fuzzer.tries(json!(filters));
        let [filters, or_filters] = filters;
        let query =
            Query { filters, or_filters, order_by: Some("name".into()), ..Query::default() };
        let listed = match ann.listed("Bill", &query).await {
            Err(error) if is_spoiled => {
                assert_is_a_refusal(&error);
                continue;
            }
            listed => listed.unwrap(),
        };
        fuzzer.was_accepted();
        if !is_spoiled {
            assert_eq!(listed, of_ann(&|bill| is_match(bill, &all, &any)));
            continue;
        }
        let whole = site.listed("Bill", &query).await.unwrap();
        assert_eq!(listed, of_ann(&|bill| whole.contains(bill["name"].as_str().unwrap())));
        for term in [&query.filters, &query.or_filters]
            .map(Query::listed_filters)
            .into_iter()
            .flat_map(Result::unwrap)
        {
            let field = term[term.len() - 3].as_str().unwrap();
            assert!(!HIDDEN.iter().any(|hidden| field.ends_with(hidden)), "{field} was tested");
        }
    }
    fuzzer.finish();
}
