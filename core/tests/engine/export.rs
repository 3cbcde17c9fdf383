//! Exports hold what their actor may read, and import back to the same documents.

use std::io::Read;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use sea_orm::{ConnectionTrait, DbBackend};
use synapse_core::ExportFormat::{self, Csv, Json as Fixtures, Xlsx};
use synapse_core::sheet::{ImportOptions, ImportReport, Sheet};

use crate::support::*;

#[rustfmt::skip]
const TEXTS: &[&str] = &[
    "007", "0", "1e5", "1,234", "12.50", "TRUE", "null", "03/04/2031", "2031-02-03", "15%", "Total",
    "=1+1", "+49 30 1", "-5", "@all", "'=1", "''+2", "'", "'tis", "' ", "＝1", " =1", "\t=1", "\r=1", "\n",
    " ", " padded ", "\u{a0}wide\u{3000}", "a\r\nb", "a\rb", "a\nb\n", "a\tb", "\"", "say \"hi\", then; go",
    "<empty>", "'<empty>", "<b>&amp;</b>", "_x000D_", "\u{1}\u{1b}", "\u{feff}x", "\u{ffff}", "#N/A",
    "İß🔧 שלום", "e\u{301}", "sep=;", "PK", "4.00638E+12", "'4E+12", "#NV", "#WERT!",
];

const TEXT_TYPES: &str = "Data,Read Only,Color,Autocomplete,Icon,Small Text,Text,Long Text,Code,\
    Text Editor,HTML Editor,Markdown Editor,Attach,Attach Image,Signature,Barcode";

/// Each field type, with values that are hard to carry.
fn samples() -> Vec<(&'static str, Json)> {
    let numbers = json!([0, 1.234, -0.5, 1234.567, 0.000000001, 999999999999.999, 15, 1000]);
    let others = [
        ("Phone", json!(["+49 30 1", "007", "(0) 1"])),
        ("Check", json!([0, 1])),
        ("Int", json!([0, 7, -2147483648, 1000])),
        ("Long Int", json!([0, 999999999999999_i64, -1])),
        ("Currency", numbers.clone()),
        ("Float", numbers.clone()),
        ("Percent", numbers),
        ("Duration", json!([0, 90, 86400.5])),
        ("Rating", json!([0, 0.2, 1])),
        ("Date", json!(["2031-02-03", "0001-01-01", "1900-02-28", "1901-01-01", "9999-12-31"])),
        ("Time", json!(["00:00:00", "23:59:59", "12:34:56.000001", "07:08:09"])),
        (
            "Datetime",
            json!([
                "2031-02-03 00:00:00",
                "2031-07-03 23:59:59",
                "2031-02-03 04:05:06.000007",
                "2030-10-27T00:30:00Z",
                "2030-10-27T01:30:00Z",
                "1850-01-01 12:00:00"
            ]),
        ),
        ("JSON", json!(["{\"a\": [1, \"=\"]}", "[]", "-1"])),
        ("Geolocation", json!(["{\"type\": \"FeatureCollection\", \"features\": []}"])),
        ("Select", json!(["01", "-", "Open"])),
        ("Link", json!(["007", "=A1", "Root"])),
        ("Dynamic Link", json!(["007", "-1"])),
    ];
    TEXT_TYPES.split(',').map(|kind| (kind, json!(TEXTS))).chain(others).collect()
}

fn field_for(kind: &str) -> String {
    format!("a_{}", kind.to_lowercase().replace(' ', "_"))
}

fn schema() -> Json {
    let with_every_type = |doctype: DocType| {
        let doctype = doctype.field("target", "Data").field("pin", "Password");
        let doctype = doctype.field("preset", "Data").with(json!({"default": "usual"}));
        samples().iter().fold(doctype, |doctype, (kind, _)| {
            doctype.field(&field_for(kind), kind).with(match *kind {
                "Select" => json!({"options": "\n01\n-\nOpen"}),
                "Link" => json!({"options": "Place"}),
                "Dynamic Link" => json!({"options": "target"}),
                _ => json!({}),
            })
        })
    };
    let record = DocType::new("Record").submittable().set("autoname", "R-.###");
    let record = with_every_type(record).table("lines", "Line").field("tags", "Table MultiSelect");
    json!([
        {"doctype": "System Settings", "time_zone": "Europe/Berlin"},
        user(ANN, &[]),
        DocType::prompted("Place").set("is_tree", 1).field("is_group", "Check"),
        with_every_type(DocType::child("Line")),
        DocType::child("Tag").link("place", "Place"),
        record.with(json!({"options": "Tag"})),
    ])
}

fn values(random: &mut StdRng) -> Json {
    let mut values = json!({"target": "Place", "pin": "hush"});
    for (kind, choices) in samples().into_iter().chain([("", json!(["usual", "other"]))]) {
        let choice = choices.as_array().unwrap().choose(random).filter(|_| random.random_bool(0.8));
        let field = if kind.is_empty() { "preset".to_owned() } else { field_for(kind) };
        values[field] = choice.cloned().into();
    }
    values
}

/// A tree whose root is its youngest node, and records in every state.
async fn seeded(seed: u64) -> TestSite {
    let (site, mut random) = (TestSite::with(schema()).await, StdRng::seed_from_u64(seed));
    let place = |name, parent: Option<&str>| json!({"doctype": "Place", "name": name, "is_group": 1, "parent_place": parent});
    let mut fixtures = vec![place("007", None), place("=A1", None), place("-1", Some("=A1"))];
    fixtures.extend([place("Root", None), place("=A1", Some("Root")), place("007", Some("-1"))]);
    for number in 0..18 {
        let mut record = values(&mut random);
        record["lines"] = (0..random.random_range(0..4)).map(|_| values(&mut random)).collect();
        record["tags"] = json!([json!({"place": "007"}), json!({"place": "-1"})][..number % 3]);
        (record["doctype"], record["owner"]) = ("Record".into(), ANN.into());
        record["docstatus"] = [2, 1, 0, 1][number % 4].into();
        if number >= 16 {
            record["amended_from"] = ["R-001", "R-005"][number % 2].into();
        }
        if number == 17 {
            record["lines"] = json!([]);
        }
        fixtures.push(record);
    }
    site.import(fixtures.into()).await.unwrap();
    site
}

async fn export(
    by: &Client,
    doctypes: &[&str],
    filters: Json,
    to: ExportFormat,
) -> Result<Vec<u8>> {
    let (tx, mut bytes) = (by.site.read().await?, Vec::new());
    let mut file = tx.export(&by.actor, doctypes, &Query::new(filters, &[]), to).await?;
    file.read_to_end(&mut bytes).unwrap();
    Ok(bytes)
}

async fn import(by: &Client, doctype: &str, bytes: Vec<u8>) -> ImportReport {
    let (sheet, options) = (Sheet::from_bytes(bytes), ImportOptions::default());
    let report = by
        .write(async |tx, actor| tx.import_sheet(actor, doctype, &sheet, &options, &|_| {}).await);
    let report = report.await.unwrap();
    assert!(report.problems.is_empty(), "{:#?}", report.problems);
    assert!(!report.warnings.iter().any(|it| it.contains("modified")), "{:#?}", report.warnings);
    report
}

/// Every stored value but those that an import sets anew, each under its path.
async fn contents(site: &TestSite, doctype: &str) -> Vec<String> {
    let mut all = Vec::new();
    for name in site.names(doctype).await.split(' ') {
        let doc = object(site.get(doctype, name).await.unwrap());
        let is_kept = |key: &str| !["modified", "lft", "rgt", "old_parent"].contains(&key);
        for (key, value) in doc.iter().filter(|(key, _)| is_kept(key)) {
            all.push(format!(
                "{name} {key}: {}",
                value.as_array().map_or(value.clone(), |rows| rows.len().into())
            ));
            for row in value.as_array().into_iter().flatten() {
                all.extend(object(row.clone()).iter().map(|it| format!("{name} {key} {it:?}")));
            }
        }
    }
    all
}

#[tokio::test]
async fn an_export_imports_back_to_the_same_documents() {
    let seeds = std::env::var("ROUND_TRIPS").map_or(1, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let original = seeded(seed).await;
        for format in [Fixtures, Csv, Xlsx] {
            let copy = TestSite::with(schema()).await;
            // The second time, every document is there already.
            for doctype in ["Place", "Record", "Place", "Record"] {
                let bytes = export(&original, &[doctype], Json::Null, format).await.unwrap();
                assert!(!String::from_utf8_lossy(&bytes).contains("pin\""));
                match format {
                    Fixtures => {
                        _ = copy.import(serde_json::from_slice(&bytes).unwrap()).await.unwrap()
                    }
                    _ => _ = import(&copy, doctype, bytes).await,
                }
                let (ours, theirs) =
                    (contents(&original, doctype).await, contents(&copy, doctype).await);
                for (ours, theirs) in ours.iter().zip(&theirs) {
                    assert_eq!(ours, theirs, "seed {seed}, {format:?}");
                }
                assert_eq!(ours.len(), theirs.len(), "seed {seed}, {format:?}");
            }
        }
    }
}

fn notes() -> Json {
    let note = DocType::prompted("Note").field("text", "Long Text").field("pin", "Password");
    let note = note.field("cost", "Currency").with(json!({"permlevel": 1})).table("lines", "Line");
    json!([
        user(ANN, &["Clerk"]),
        user(BOB, &[]),
        note.allow("Clerk", "read write create if_owner"),
        DocType::child("Line").field("qty", "Int").field("margin", "Int").with(json!({"permlevel": 1})),
        {"doctype": "Note", "name": "b", "owner": ANN, "text": "=1+1", "pin": "hush", "cost": 4242,
         "lines": [{"name": "r1", "qty": -1, "margin": 4242}, {"name": "r2", "qty": 2}]},
        {"doctype": "Note", "name": "a", "owner": ANN, "text": "007"},
        {"doctype": "Note", "name": "c", "text": "hush".repeat(8192)},
    ])
}

#[tokio::test]
async fn it_has_only_what_its_actor_may_read_and_they_can_import_it_again() {
    let site = TestSite::with(notes()).await;
    let ann = site.by(ANN).await;
    let csv = export(&ann, &["note"], Json::Null, Csv).await.unwrap();
    let text = String::from_utf8(csv.clone()).unwrap().replace('"', "");
    let lines: Vec<_> = text.lines().collect();
    let headers = "\u{feff}name,text,owner,creation,modified_by,modified,lines.name,lines.qty";
    assert_eq!((lines.len(), lines[0], lines[2]), (4, headers, ",,,,,,r2,2"));
    assert!(lines[1].starts_with("b,'=1+1,") && lines[1].ends_with(",r1,-1"), "{text}");
    assert!(lines[3].starts_with("a,007,"), "{text}");

    let before = site.get("Note", "b").await.unwrap();
    assert_eq!(import(&ann, "Note", csv).await.updated, 2);
    assert_eq!(site.get("Note", "b").await.unwrap(), before);

    let json = export(&ann, &["Note"], json!({"lines.qty": 2}), Fixtures).await.unwrap();
    let json: Json = serde_json::from_slice(&json).unwrap();
    assert_eq!(column(&json, "name"), json!(["b"]));
    assert_eq!(json[0]["lines"], json!([{"name": "r1", "qty": -1}, {"name": "r2", "qty": 2}]));
    assert_eq!((json[0].get("cost"), json[0].get("pin")), (None, None));

    let bob = site.by(BOB).await;
    for (by, doctypes, filters, format, kind, cause) in [
        (&ann, &["Note"][..], json!({"cost": 4242}), Csv, NotPermitted, "cost"),
        (&bob, &["Note"], Json::Null, Xlsx, NotPermitted, BOB),
        (&site, &["Line"], Json::Null, Fixtures, InvalidInput, "child table"),
        (&site, &["Note", "User"], Json::Null, Csv, InvalidInput, "one DocType"),
        (&site, &["Note"], Json::Null, Xlsx, LimitExceeded, "\"c\": text is longer than the 32767"),
    ] {
        let error = export(by, doctypes, filters, format).await.unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(cause), "{error}");
    }
}

#[tokio::test]
async fn many_documents_take_few_statements_and_keep_their_order() {
    let site = TestSite::with(notes()).await;
    // Made behind the engine's back, and all at the same moment.
    let letters = Vec::from_iter(('a'..='z').map(|letter| format!("SELECT '{letter}' AS l")));
    let (letters, tx) = (letters.join(" UNION "), site.site.write().await.unwrap());
    let table = match tx.db().get_database_backend() {
        DbBackend::MySql => "`tabNote`",
        _ => "\"tabNote\"",
    };
    let sql = format!(
        "INSERT INTO {table} (name, creation) SELECT concat(n.name, x.l, y.l, z.l), m.creation \
         FROM {table} n, {table} m, ({letters}) x, ({letters}) y, ({letters}) z \
         WHERE n.name <> 'c' AND m.name = 'c'"
    );
    tx.db().execute_unprepared(&sql).await.unwrap();
    tx.commit().await.unwrap();

    let mut csv = Vec::new();
    let exporting = async { csv = export(&site, &["Note"], Json::Null, Csv).await.unwrap() };
    let statements = statements_in(exporting).await.len();
    let csv = String::from_utf8(csv).unwrap();
    let names = Vec::from_iter(csv.lines().skip(4).map(|line| line.split(',').next().unwrap()));
    assert_eq!(names.len(), 2 * 26 * 26 * 26 + 1);
    assert!(names.is_sorted_by(|a, b| a < b));
    assert!((100..300).contains(&statements), "{statements} statements");
}

#[tokio::test]
async fn no_row_of_an_export_is_taken_for_totals() {
    let site = TestSite::with(notes()).await;
    let lines =
        json!([{"name": "x", "qty": 10}, {"name": "y", "qty": 10}, {"name": "Total", "qty": 20}]);
    let note = json!({"doctype": "Note", "name": "Total", "text": "4.00638E+12", "lines": lines});
    site.import(note).await.unwrap();
    for format in [Csv, Xlsx] {
        let copy = TestSite::with(notes()).await;
        let file = export(&site, &["Note"], json!({"name": "Total"}), format).await.unwrap();
        import(&copy, "Note", file).await;
        let note = copy.get("Note", "Total").await.unwrap();
        assert_eq!(column(&note["lines"], "qty"), json!([10, 10, 20]));
        assert_eq!(note["text"], "4.00638E+12");
    }
}
