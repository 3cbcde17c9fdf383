//! Queries whose answer is known, which the rewrite must keep, and spoiled ones for the guard.

use synapse_core::{DateStyle, ErrorKind};

use super::workshop;
use crate::support::*;

const QUERIES: &[&str] = &[
    "SELECT * FROM tabJob j WHERE j . hours > 1 AND client IN ( SELECT name FROM tabClient ) ORDER BY 1 LIMIT 5",
    "WITH a ( x ) AS ( SELECT name FROM tabJob ) SELECT x , 'a\\' || x FROM a UNION ALL SELECT name , town FROM tabClient",
    "SELECT part , SUM ( rate ) OVER ( PARTITION BY parent ORDER BY idx ROWS 1 PRECEDING ) FROM `tabJob Part` p",
    "SELECT CASE WHEN due IS NULL THEN - 1 ELSE CAST ( hours AS DECIMAL ( 9 , 2 ) ) END FROM tabJob LEFT JOIN tabClient USING ( name )",
    "SELECT client , COUNT ( * ) , MAX ( TRIM ( SUBSTR ( notes , 1 , 9 ) ) ) FROM tabJob GROUP BY client HAVING MIN ( total ) BETWEEN 0 AND 99",
];

const WORDS: &str = "SELECT FROM WHERE WITH AS ON JOIN LATERAL UNION VALUES TABLE INTO DELETE FOR UPDATE NOT IN \
    EXISTS ANY LIKE ESCAPE COLLATE INTERVAL DAY DATE EXTRACT POSITION DISTINCT FILTER OVER OFFSET NULL ARRAY DIV \
    ( ) ( ) , . * ; - -- /* */ # :: || -> = ? $1 $$ @a [ ] { } \\ ' \" ` '' '\\' E'\\'' 0x1 1e 1. .5 1e999 é 语 😀 \
    `a``b` \"a\"\"b\" `` tabJob tabUser `table:1` doc j margin cost gate_code name NOW()";

/// `name`, `hours` and whether `due` is set, of the jobs that the fitter sees.
const JOBS: [(&str, i64, bool); 2] = [("J-1", 5, true), ("J-2", 2, false)];

/// A sum of products, and its value for each job.
fn number(fuzzer: &mut Fuzzer) -> (String, [i64; 2]) {
    let (mut text, mut sum) = ("0".to_owned(), [0, 0]);
    for _ in 0..=fuzzer.below(3) {
        let (operator, sign) = fuzzer.pick(&[("+", 1), ("-", -1), ("- -", 1), ("+ -", -1)]);
        let (factor, values) = fuzzer.pick(&[
            ("hours", JOBS.map(|job| job.1)),
            ("j.`HOURS` * 2", JOBS.map(|job| job.1 * 2)),
            ("(1 - hours) * 3", JOBS.map(|job| (1 - job.1) * 3)),
            ("(SELECT COUNT(*) FROM tabJob)", [2, 2]),
            ("(SELECT COUNT(*) FROM `tabJob Part` WHERE parent = j.name)", [3, 1]),
            ("CASE WHEN due IS NULL THEN 4 ELSE 1 END", [1, 4]),
        ]);
        text = format!("{text} {operator} {factor}");
        sum = [0, 1].map(|job| sum[job] + sign * values[job]);
    }
    (text, sum)
}

/// A condition, and its truth for each job: 0 is false, 1 unknown and 2 true.
fn condition(fuzzer: &mut Fuzzer, depth: usize) -> (String, [u8; 2]) {
    let ((left, a), (right, b)) = (number(fuzzer), number(fuzzer));
    let known = |test: fn(i64, i64) -> bool| [0, 1].map(|job| 2 * u8::from(test(a[job], b[job])));
    match fuzzer.below(if depth < 2 { 7 } else { 4 }) {
        0 => (format!("{left} < {right}"), known(|a, b| a < b)),
        1 => (format!("{left} NOT BETWEEN 0 AND {right}"), known(|a, b| a < 0 || a > b)),
        2 => (format!("{left} IN (2, {right})"), known(|a, b| a == 2 || a == b)),
        3 => ("due > '2030-01-01'".into(), JOBS.map(|job| 1 + u8::from(job.2))),
        _ => {
            let [(p, x), (q, y), (r, z)] = [(); 3].map(|()| condition(fuzzer, depth + 1));
            let truth = [0, 1].map(|job| x[job].max((2 - y[job]).min(z[job])));
            (format!("({p} OR NOT {q} AND {r})"), truth)
        }
    }
}

/// A query with an awkward text under an awkward name, and its rows.
fn known_query(fuzzer: &mut Fuzzer) -> (String, Json) {
    let text = String::from_iter((0..3).map(|_| fuzzer.word())).replace('\0', "");
    let (label, (test, truth)) = (format!("x{text}"), condition(fuzzer, 0));
    let query = format!(
        "SELECT name || '{}' AS `{}` FROM tabJob j WHERE {test} ORDER BY name",
        text.replace('\'', "''"),
        label.replace('`', "``")
    );
    let rows = JOBS.iter().zip(truth).filter(|(_, truth)| *truth == 2);
    (query, rows.map(|(job, _)| json!({&label: format!("{}{text}", job.0)})).collect())
}

#[tokio::test]
async fn no_text_makes_the_guard_panic_or_shows_what_is_hidden() {
    let shop = workshop("allow_scoped_sql").await;
    let tx = shop.site.read().await.unwrap();
    let fitter = tx.user(FITTER).await.unwrap().unwrap().into();
    let guard = |text: &str| tx.guard_sql(&fitter, text, 100, &|_| Ok(()));

    // The longest and deepest that fit, closed and left open.
    for (open, close) in [
        ("(", ")"),
        ("(SELECT ", ")"),
        ("1 FROM (SELECT ", ")"),
        ("CAST(", " AS int)"),
        ("CASE WHEN ", " THEN 1 END"),
        ("POSITION(", ")"),
        ("ABS(", ")"),
        ("1 IN (", ")"),
        ("NOT ", ""),
        ("- ", ""),
        ("INTERVAL ", ""),
        ("1+", ""),
        ("1||", ""),
        ("1||1=", ""),
        ("1 UNION SELECT ", ""),
        ("", "::int"),
        ("", " IS NULL"),
        ("", "[1]"),
    ] {
        for count in [20, 45, 4970 / (open.len() + close.len())] {
            let (open, close) = (open.repeat(count), close.repeat(count));
            for end in [format!("1{close}"), format!("1{close} DIV 1 INTO a"), "1".into()] {
                let refusal = guard(&format!("SELECT {open}{end}")).err();
                assert!(refusal.is_none_or(|error| error.kind() == ErrorKind::InvalidInput));
            }
        }
    }

    let mut fuzzer = Fuzzer::new(1500, WORDS);
    while fuzzer.goes_on() {
        let (query, rows) = match (fuzzer.below(6), fuzzer.pick(QUERIES), known_query(&mut fuzzer))
        {
            (0, _, (query, rows)) => (query, Some(rows)),
            (1, _, (query, _)) => (fuzzer.spoil(&query, 5010), None),
            (_, query, _) => (fuzzer.spoil(query, 5010), None),
        };
        fuzzer.tries(&query);
        let outcome = match guard(&query) {
            Ok(sql) => sql.run(DateStyle::Iso, 80_000).await,
            Err(error) => Err(error),
        };
        let shown = match outcome {
            Ok(found) => {
                fuzzer.was_accepted();
                assert!(rows.is_none_or(|rows| rows == json!(found.rows)), "{:?}", found.rows);
                json!(found.rows).to_string()
            }
            Err(error) => {
                assert!(rows.is_none() && error.kind() != ErrorKind::Internal, "{error:?}");
                error.to_string()
            }
        };
        for hidden in ["J-3", "Bellows", "York", "41.73", "13.57"] {
            // The clock can show any digits.
            assert!(
                !shown.contains(hidden)
                    || shown.contains(&format!(":{hidden}")) && query.contains("NOW"),
                "{shown}"
            );
        }
    }
    fuzzer.finish();
}

#[tokio::test]
async fn a_name_that_mariadb_could_not_hold_works_everywhere() {
    let shop = workshop("allow_scoped_sql").await;
    let query = "SELECT * FROM (SELECT 1 AS `😀`, 2 AS `a `, 3 AS a) AS `🔧 `";
    let answer = shop.agent(FITTER).await.ok("run_sql_query", json!({"query": query})).await;
    assert_eq!(answer["rows"], json!([{"😀": 1, "a ": 2, "a": 3}]));
}
