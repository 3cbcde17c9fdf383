//! Values as people read them. Inputs take the plain value instead.

use chrono::{NaiveDate, NaiveDateTime, TimeDelta};
use synapse_core::{Decimal, Field, FieldType, Format, Json, Value};

/// The month is a word, which no reader can take for the day.
pub(super) const DAY: &str = "%-d %b %Y";
pub(super) const MINUTE: &str = "%-d %b %Y, %H:%M";

/// `value` is as the engine shows it under [`Visit::format`](super::Visit::format).
pub(super) fn value(field: &Field, value: &Json) -> String {
    typed(field.kind, plain(value))
}

/// A value that belongs to no field, such as a sum. However long, it keeps every digit.
pub(super) fn stored(kind: FieldType, value: &Value, format: Format) -> String {
    let exact = value.as_decimal().map(|number| number.to_string());
    typed(kind, exact.unwrap_or_else(|| plain(&value.show(format))))
}

fn typed(kind: FieldType, text: String) -> String {
    let number = || decimal(&text);
    let shown = match kind {
        _ if text.is_empty() => None,
        FieldType::Check => Some(if text == "0" { "No" } else { "Yes" }.to_owned()),
        FieldType::Currency => number().map(|number| grouped(number, 2)),
        FieldType::Float => number().map(|number| grouped(number, 0)),
        FieldType::Percent => number().map(|number| grouped(number, 0) + "%"),
        FieldType::Duration => number().and_then(|it| it.round().try_into().ok()).map(duration),
        FieldType::Date => Some(date(&text)),
        FieldType::Datetime => Some(moment(&text)),
        _ => None,
    };
    shown.unwrap_or(text)
}

pub(super) fn decimal(text: &str) -> Option<Decimal> {
    // `Decimal` reads text by recursion, so a long one would overflow the stack.
    let text = Some(text).filter(|text| text.len() <= 100)?;
    Decimal::from_str_exact(text).or_else(|_| Decimal::from_scientific(text)).ok()
}

/// The value as it would be typed.
pub(super) fn plain(value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Whether values of this type line up on the right.
pub(super) fn is_number(kind: FieldType) -> bool {
    use FieldType::{Currency, Duration, Float, Int, LongInt, Percent};
    matches!(kind, Currency | Duration | Float | Int | LongInt | Percent)
}

fn date(iso: &str) -> String {
    let date = iso.parse::<NaiveDate>();
    date.map_or_else(|_| iso.to_owned(), |date| date.format(DAY).to_string())
}

fn moment(iso: &str) -> String {
    match NaiveDateTime::parse_and_remainder(iso, "%F %T") {
        Ok((moment, _)) => moment.format(MINUTE).to_string(),
        Err(_) => iso.to_owned(),
    }
}

/// How long ago, in the largest unit that fits.
pub(super) fn age(age: TimeDelta) -> String {
    let days = age.num_days();
    let units = [
        (days / 365, "y"),
        (days / 30, "mo"),
        (days, "d"),
        (age.num_hours(), "h"),
        (age.num_minutes(), "min"),
    ];
    let largest = units.into_iter().find(|(count, _)| *count > 0);
    largest.map_or("just now".into(), |(count, unit)| format!("{count} {unit} ago"))
}

pub(super) fn count(count: impl Into<Decimal>) -> String {
    grouped(count.into(), 0)
}

/// Pads to `decimals`, but never rounds a digit away.
fn grouped(number: Decimal, decimals: usize) -> String {
    let digits = number.abs().normalize().to_string();
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    let mut text = String::from(if number < Decimal::ZERO { "-" } else { "" });
    for (at, digit) in whole.char_indices() {
        if at > 0 && (whole.len() - at).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    if decimals == 0 && fraction.is_empty() {
        text
    } else {
        format!("{text}.{fraction:0<decimals$}")
    }
}

fn duration(seconds: u64) -> String {
    let (minutes, hours) = (seconds / 60, seconds / 3600);
    let parts = [(hours / 24, 'd'), (hours % 24, 'h'), (minutes % 60, 'm'), (seconds % 60, 's')];
    let parts = parts.iter().filter(|(count, unit)| *count > 0 || (seconds == 0 && *unit == 's'));
    parts.map(|(count, unit)| format!("{count}{unit}")).collect::<Vec<_>>().join(" ")
}

/// `net_total` gives `Net total`.
pub(super) fn in_words(name: &str) -> String {
    capitalised(&name.replace('_', " "))
}

pub(super) fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

pub(super) fn shorten(text: &str, most_characters: usize) -> String {
    match text.char_indices().nth(most_characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A word for the state of a document, and the class that colours its badge.
pub(super) struct Status {
    pub(super) label: String,
    pub(super) tone: &'static str,
}

impl Status {
    pub(super) fn of_docstatus(docstatus: i64) -> Self {
        Self::named(match docstatus {
            0 => "Draft",
            1 => "Submitted",
            _ => "Cancelled",
        })
    }

    /// A workflow state, or the value of a `status` field.
    pub(super) fn named(label: &str) -> Self {
        let tone = match label.to_lowercase().as_str() {
            "active" | "approved" | "closed" | "completed" | "done" | "enabled" | "paid"
            | "reconciled" => "good",
            "cancelled" | "error" | "expired" | "failed" | "overdue" | "rejected" => "bad",
            "on hold" | "open" | "partly paid" | "to bill" | "unpaid" | "unreconciled" => "warn",
            "disabled" | "draft" | "inactive" => "",
            other if other.starts_with("pending") => "warn",
            _ => "info",
        };
        Self { label: label.to_owned(), tone }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_grouped_and_padded_but_never_rounded() {
        for (number, decimals, shown) in [
            ("0", 2, "0.00"),
            ("-123456.5", 2, "-123,456.50"),
            ("1000.125", 2, "1,000.125"),
            ("999.000", 0, "999"),
            ("-0.5", 0, "-0.5"),
        ] {
            assert_eq!(grouped(number.parse().unwrap(), decimals), shown);
        }
    }

    #[test]
    fn times_read_as_people_say_them() {
        assert_eq!(moment("2030-10-27 02:30:00.000001+02:00"), "27 Oct 2030, 02:30");
        assert_eq!([0, 60, 90_061].map(duration), ["0s", "1m", "1d 1h 1m 1s"]);
        let ages = [-5, 59, 3599, 86_400].map(|seconds| age(TimeDelta::seconds(seconds)));
        assert_eq!(ages, ["just now", "just now", "59 min ago", "1 d ago"]);
    }
}
