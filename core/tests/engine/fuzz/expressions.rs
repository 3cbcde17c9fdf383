//! A workflow's conditions and a field's rules. The generator works out each value as it writes.

use crate::support::*;

const WORDS: &str = "doc . doc.a doc.get( parent.a doc.rows doc.day doc.__islocal frappe.session.user ( ) \
    [ ] , ; ! - + * / // % ** == === != < <= && || and or not in is None null True true undefined \
    .includes( in_list( Boolean( 'a' '' 1_0 .5 0";
const FIELDS: [(&str, i128); 3] = [("a", 7), ("b", -3), ("zero", 0)];
const BATCH: usize = 25;

/// The operators of each precedence, from the loosest.
type Language = &'static [&'static [&'static str]];
const PYTHON: Language = &[
    &["or"],
    &["and"],
    &["not"],
    &["==", "!=", "<", "<=", ">", ">="],
    &["+", "-"],
    &["*", "//", "%"],
];
const JAVASCRIPT: Language = &[&["||"], &["&&"], &["==", "!="], &["<", "<=", ">", ">="], &["!"]];

/// A source and its value, in which true is 1. Nothing stands for an error.
type Written = (String, Option<i128>);

fn write(fuzzer: &mut Fuzzer, language: Language, level: usize, depth: usize) -> Written {
    let Some(operators) = language.get(level) else { return operand(fuzzer, language, depth) };
    let (mut source, mut value) = write(fuzzer, language, level + 1, depth);
    let is_chain = language == PYTHON && operators.contains(&"<");
    let mut previous = None;
    for _ in 0..fuzzer.pick(&[0, 0, 0, 0, 0, 0, 1, 2]) {
        let operator = fuzzer.pick(operators);
        if matches!(operator, "not" | "!") {
            (source, value) = (format!("{operator} {source}"), value.map(|it| (it == 0).into()));
            continue;
        }
        let (text, right) = write(fuzzer, language, level + 1, depth);
        source = format!("{source} {operator} {text}");
        value = value.and_then(|left| match (operator, previous) {
            ("or" | "||", _) if left != 0 => Some(left),
            ("and" | "&&", _) if left == 0 => Some(left),
            (_, Some(_)) if is_chain && left == 0 => Some(0),
            (_, Some(previous)) if is_chain => apply(operator, previous, right?),
            _ => apply(operator, left, right?),
        });
        previous = right.or(previous);
    }
    (source, value)
}

fn apply(operator: &str, left: i128, right: i128) -> Option<i128> {
    let floor = || (left * right.signum()).checked_div_euclid(right.abs());
    Some(match operator {
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "<" => (left < right).into(),
        "<=" => (left <= right).into(),
        ">" => (left > right).into(),
        ">=" => (left >= right).into(),
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "//" => floor()?,
        "%" => left - floor()? * right,
        _ => right,
    })
}

fn operand(fuzzer: &mut Fuzzer, language: Language, depth: usize) -> Written {
    let ((field, value), number) = (fuzzer.pick(&FIELDS), fuzzer.pick(&[0, 1, 2, 7]));
    let is_listed = Some([number, -3].contains(&value).into());
    match fuzzer.below(8) {
        0 if depth < 2 => {
            let (source, value) = write(fuzzer, language, 0, depth + 1);
            (format!("({source})"), value)
        }
        1 => (format!("-doc.{field}"), Some(-value)),
        2 if language == PYTHON => (format!("(doc.get('{field}') in ({number}, -3))"), is_listed),
        2 => (format!("[{number}, -3].includes(doc.{field})"), is_listed),
        3 | 4 => (format!("doc.{field}"), Some(value)),
        _ => (number.to_string(), Some(number)),
    }
}

/// Sources, each with whether it holds unless it is spoiled.
fn batch(fuzzer: &mut Fuzzer, language: Language) -> Vec<(String, Option<bool>)> {
    let one = |_| {
        let short = |(source, _): &Written| source.len() < 1000;
        let (source, value) =
            std::iter::repeat_with(|| write(fuzzer, language, 0, 0)).find(short).unwrap();
        match fuzzer.one_in(2) {
            // No stored text holds NUL, and a blank condition is none.
            true => (format!("{} ", fuzzer.spoil(&source, 2100).replace('\0', "\u{1}")), None),
            false => (source, Some(value.is_some_and(|value| value != 0))),
        }
    };
    (0..BATCH).map(one).filter(|(source, _)| !source.trim().is_empty()).collect()
}

/// What is not understood must be warned of with a reason, and must never hold.
fn judge(
    fuzzer: &mut Fuzzer,
    (source, wanted): &(String, Option<bool>),
    holds: bool,
    warning: Option<&String>,
) {
    fuzzer.tries(source);
    match warning {
        Some(warning) => {
            assert!(!holds && wanted.is_none() && warning.contains("because"), "{warning}")
        }
        None => {
            fuzzer.was_accepted();
            assert_eq!(holds, wanted.unwrap_or(holds));
        }
    }
}

fn sample() -> DocType {
    let number = |it: DocType, (name, value): &(&str, i128)| {
        it.field(name, "Int").with(json!({"default": value.to_string()}))
    };
    FIELDS
        .iter()
        .fold(DocType::prompted("Sample"), number)
        .field("day", "Date")
        .table("rows", "Row")
}

#[tokio::test]
async fn a_condition_means_what_it_does_in_python() {
    let site = TestSite::with(json!([
        DocType::child("Row").field("a", "Int"),
        sample().allow("Staff", "read write"),
        user(ANN, &["Staff"]),
        {"doctype": "Sample", "name": "s"},
    ]))
    .await;
    let mut fuzzer = Fuzzer::new(400, WORDS);
    while fuzzer.goes_on() {
        let sources = batch(&mut fuzzer, PYTHON);
        let transition = |(index, (source, _)): (usize, &(String, _))| json!({"state": "Open", "action": format!("A{index}"), "next_state": "Open", "allowed": "Staff", "condition": source});
        let workflow = json!({
            "doctype": "Workflow", "workflow_name": "Trial", "document_type": "Sample", "is_active": 1,
            "states": [{"state": "Open", "allow_edit": "Staff"}],
            "transitions": sources.iter().enumerate().map(transition).collect::<Json>(),
        });
        let warnings = site.import(workflow).await.unwrap().warnings;
        let (ann, tx) = (site.by(ANN).await, site.site.read().await.unwrap());
        let open = tx.workflow_actions(&ann.actor, "Sample", "s").await.unwrap().unwrap();
        for (index, source) in sources.iter().enumerate() {
            let place = format!("row {}: it is never available", index + 1);
            let warning = warnings.iter().find(|warning| warning.contains(&place));
            judge(&mut fuzzer, source, open.contains(&format!("A{index}")), warning);
        }
    }
    fuzzer.finish();
}

#[tokio::test]
async fn a_rule_means_what_it_does_in_javascript() {
    let site = TestSite::with(json!([DocType::child("Row").field("a", "Int")])).await;
    let mut fuzzer = Fuzzer::new(200, WORDS);
    while fuzzer.goes_on() {
        let sources = batch(&mut fuzzer, JAVASCRIPT);
        let ruled = sources.iter().enumerate().fold(sample(), |it, (index, (source, _))| {
            let rule = json!({"mandatory_depends_on": format!("eval:{source}")});
            it.field(&format!("f{index:02}"), "Date").with(rule)
        });
        let warnings = site.import(json!(ruled)).await.unwrap().warnings;
        let empty = object(json!({"name": "s"}));
        let saved =
            site.attempt(async |tx, actor| tx.insert(actor, "Sample", &empty).await.map(drop));
        let missing = saved.await.err().inspect(|error| assert_eq!(error.kind(), InvalidDocument));
        let missing = missing.map(|error| error.to_string()).unwrap_or_default();
        for (index, source) in sources.iter().enumerate() {
            let field = format!("f{index:02}");
            let warning =
                warnings.iter().find(|warning| warning.contains(&format!("field {field:?}")));
            judge(&mut fuzzer, source, missing.contains(&field), warning);
        }
    }
    fuzzer.finish();
}
