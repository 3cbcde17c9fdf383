//! Naming series, as a caller sends one and as a DocType's `format:` rule.

use chrono::{NaiveDate, Utc};
use synapse_core::{Actor, Fixture, Tx};

use super::assert_is_a_refusal;
use crate::support::*;

const WORDS: &str =
    ". .. # ##### { } {} {code} code pin name naming_series YYYY WW timestamp format: field:";
const PIN: &str = "sesame";

/// A series in parts, of which one is the counter.
struct Series {
    parts: Vec<&'static str>,
    code: &'static str,
    day: NaiveDate,
}

impl Series {
    fn new(fuzzer: &mut Fuzzer) -> Self {
        let pieces = ["INV-", "é/", "7", "x y", "YYYY", "YY", "MM", "DD", "code"];
        let mut parts = Vec::from_iter((0..fuzzer.below(5)).map(|_| fuzzer.pick(&pieces)));
        parts.insert(fuzzer.below(parts.len() + 1), fuzzer.pick(&["#", "###", "############"]));
        Self {
            parts,
            code: fuzzer.pick(&["A", "İß", "30", "#", "a.b", ""]),
            day: Utc::now().date_naive(),
        }
    }

    fn braced(&self) -> String {
        format!("format:{}", String::from_iter(self.parts.iter().map(|part| format!("{{{part}}}"))))
    }

    fn name(&self, number: usize) -> String {
        let fill = |part: &&str| match *part {
            "YYYY" => self.day.format("%Y").to_string(),
            "YY" => self.day.format("%y").to_string(),
            "MM" => self.day.format("%m").to_string(),
            "DD" => self.day.format("%d").to_string(),
            "code" => self.code.to_owned(),
            _ if part.starts_with('#') => format!("{number:00$}", part.len()),
            text => text.to_owned(),
        };
        self.parts.iter().map(fill).collect()
    }
}

/// The names of two new documents. One with the name `between` is imported after the first.
async fn two_names(
    tx: &mut Tx,
    actor: &Actor,
    doctype: &str,
    values: &Json,
    between: Option<String>,
) -> Result<[String; 2]> {
    let first = tx.insert(actor, doctype, &object(values.clone())).await?.name().to_owned();
    if let Some(name) = between {
        let mut fixture = values.clone();
        (fixture["doctype"], fixture["name"]) = (doctype.into(), name.into());
        tx.import(actor, &Fixture::read("test", fixture)?).await?;
    }
    assert_eq!(tx.find(actor, doctype, &first).await?.as_ref(), Some(&first));
    Ok([first, tx.insert(actor, doctype, &object(values.clone())).await?.name().to_owned()])
}

fn named_by(doctype: &str, rule: &str) -> Json {
    let doctype = DocType::new(doctype).set("autoname", rule);
    json!(doctype.field("naming_series", "Data").field("code", "Text").field("pin", "Password"))
}

#[tokio::test]
async fn a_series_gives_valid_names_in_order() {
    let site = TestSite::with(named_by("Chosen", "naming_series:")).await;
    let mut fuzzer = Fuzzer::new(250, WORDS);
    while fuzzer.goes_on() {
        let (series, is_rule, is_spoiled) =
            (Series::new(&mut fuzzer), fuzzer.one_in(20), fuzzer.one_in(2));
        let mut text = if is_rule { series.braced() } else { series.parts.join(".") };
        let mut code = series.code.to_owned();
        if is_spoiled {
            text = fuzzer.spoil(&text, 200);
            code = if fuzzer.one_in(2) { fuzzer.spoil(&code, 1000) } else { code };
        }
        fuzzer.tries(json!([text, code]));
        let values = json!({"naming_series": text, "code": code, "pin": PIN});
        let between = (!is_spoiled).then(|| series.name(41));
        let names = async {
            if is_rule {
                site.import(named_by("Ruled", &text)).await?;
            }
            let doctype = if is_rule { "Ruled" } else { "Chosen" };
            site.attempt(async |tx, actor| two_names(tx, actor, doctype, &values, between).await)
                .await
        };
        match names.await {
            _ if series.day != Utc::now().date_naive() => {}
            // A rule without a counter gives its one name once.
            Err(error) if is_spoiled && is_rule && error.kind() == Conflict => {}
            Err(error) if is_spoiled => assert_is_a_refusal(&error),
            names => {
                fuzzer.was_accepted();
                let names = names.unwrap();
                assert!(is_spoiled || names == [1, 42].map(|it| series.name(it)), "{names:?}");
                assert_ne!(names[0], names[1]);
                for name in names {
                    assert!(
                        name == name.trim() && (1..=140).contains(&name.chars().count()),
                        "{name:?}"
                    );
                    assert!(
                        !name.contains(|c: char| c.is_control() || "<>".contains(c)),
                        "{name:?}"
                    );
                    assert!(!name.contains(PIN), "{name:?}");
                }
            }
        }
    }
    fuzzer.finish();
}
