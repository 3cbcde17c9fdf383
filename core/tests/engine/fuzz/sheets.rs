//! Numbers, dates and times in a sheet. The generator spells a value that it has chosen.

use chrono::{Days, NaiveDate, TimeDelta};
use synapse_core::DateStyle;
use synapse_core::sheet::{DateOrder, DecimalMark, ImportOptions, Sheet};

use super::assert_is_a_refusal;
use crate::support::*;

const WORDS: &str = "0 00 0000 1 12 31 99 9999 , . ' - − ( ) E e+ % € USD : T Z +01 -23:59 UTC am p.m. Jan may \
    Monday st 年 d h min";

fn number(fuzzer: &mut Fuzzer, mark: DecimalMark) -> (String, Json) {
    let (point, other) = if mark == DecimalMark::Point { (".", ",") } else { (",", ".") };
    let mut groups = vec![(1 + fuzzer.below(999)).to_string()];
    groups.extend((0..fuzzer.below(4)).map(|_| format!("{:03}", fuzzer.below(1000))));
    let cents = format!("{:02}", fuzzer.below(100));
    let digits =
        format!("{}{point}{cents}", groups.join(fuzzer.pick(&["", other, " ", "\u{a0}", "'"])));
    let (sign, shape) = fuzzer.pick(&[
        ("", "#"),
        ("", "+#"),
        ("", "€ #"),
        ("-", "-#"),
        ("-", "#-"),
        ("-", "(#)"),
        ("-", "−# USD"),
    ]);
    (shape.replace('#', &digits), format!("{sign}{}.{cents}", groups.concat()).into())
}

fn moment(fuzzer: &mut Fuzzer, order: DateOrder, has_time: bool) -> (String, Json) {
    let day =
        NaiveDate::from_ymd_opt(1900, 1, 1).unwrap() + Days::new(fuzzer.below(100_000) as u64);
    let moment = day.and_time(Default::default()) + TimeDelta::seconds(fuzzer.below(86_400) as i64);
    let ordered = if order == DateOrder::DayFirst {
        ["%d/%m/%Y", "%-d.%-m.%Y"]
    } else {
        ["%m/%d/%Y", "%-m-%-d-%Y"]
    };
    let date = fuzzer.pick(&[
        ordered[0],
        ordered[1],
        "%F",
        "%Y%m%d",
        "%-d %b %Y",
        "%A, %B %-d, %Y",
        "%Y年%-m月%-d日",
    ]);
    let (time, iso) = match has_time {
        true => (fuzzer.pick(&[" %T", " %-I:%M:%S %p", " %TZ", " %T+00:00"]), "%F %T"),
        false => ("", "%F"),
    };
    (moment.format(&format!("{date}{time}")).to_string(), moment.format(iso).to_string().into())
}

fn duration(fuzzer: &mut Fuzzer) -> (String, Json) {
    let [hours, minutes, seconds] = [999, 60, 60].map(|bound| fuzzer.below(bound));
    let spellings = [
        format!("{hours}:{minutes:02}:{seconds:02}"),
        format!("{hours}h {minutes} min {seconds}s"),
    ];
    (fuzzer.pick(&spellings), json!((hours * 60 + minutes) * 60 + seconds))
}

#[tokio::test]
async fn a_cell_is_read_as_it_was_meant_or_named_as_a_problem() {
    let kinds = ["Currency", "Date", "Datetime", "Duration"];
    let sample = kinds
        .iter()
        .fold(DocType::prompted("Sample"), |it, kind| it.field(&kind.to_lowercase(), kind));
    let site = TestSite::with(json!(sample)).await;
    let mut fuzzer = Fuzzer::new(400, WORDS);
    while fuzzer.goes_on() {
        let mark = fuzzer.pick(&[DecimalMark::Point, DecimalMark::Comma]);
        let order = fuzzer.pick(&[DateOrder::DayFirst, DateOrder::MonthFirst]);
        let field = fuzzer.pick(&kinds).to_lowercase();
        let (mut cell, meant) = match field.as_str() {
            "currency" => number(&mut fuzzer, mark),
            "duration" => duration(&mut fuzzer),
            _ => moment(&mut fuzzer, order, field == "datetime"),
        };
        let is_spoiled = fuzzer.one_in(2);
        if is_spoiled {
            cell = fuzzer.spoil(&cell, 20_000);
        }
        fuzzer.tries(format!("{field} {mark:?} {order:?} {cell}"));
        let sheet = Sheet::from_bytes(
            format!("name;{field}\na;\"{}\"", cell.replace('"', "\"\"")).as_bytes(),
        );
        let options = ImportOptions {
            decimal_mark: Some(mark),
            date_order: Some(order),
            ..Default::default()
        };

        let mut tx = site.site.write().await.unwrap();
        match tx.import_sheet(&site.actor, "Sample", &sheet, &options, &|_| ()).await {
            Err(error) if is_spoiled => assert_is_a_refusal(&error),
            Ok(report) if is_spoiled && report.problem_count > 0 => {
                let problem = &report.problems[0];
                assert!(
                    problem.kind != Internal && problem.row == 2 && problem.message.len() < 3000,
                    "{problem:?}"
                );
            }
            report => {
                assert_eq!(report.as_ref().unwrap().problem_count, 0, "{report:?}");
                fuzzer.was_accepted();
                // Whatever was stored must be a value that can be sent again, and is then no change.
                let format = tx.format(DateStyle::Iso);
                let stored = tx.get(&site.actor, "Sample", "a").await.unwrap().show(format);
                let again = json!({&field: if is_spoiled { &stored[&field] } else { &meant }});
                let saved = tx.update(&site.actor, "Sample", "a", &object(again)).await.unwrap();
                assert_eq!(saved.changes(format).unwrap_or_default(), Object::new());
            }
        }
    }
    fuzzer.finish();
}
