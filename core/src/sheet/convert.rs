//! The value that a cell gives a field.

use chrono::{NaiveDate, NaiveTime};
use rust_decimal::Decimal;

use super::cell::{Cell, milliseconds};
use super::date::{self, Date, DateOrder};
use super::format::Shown;
use super::guard;
use super::number::{self, DecimalMark, Number};
use super::report::Warnings;
use crate::meta::{Storage, slot};
use crate::text::{fold, quote};
use crate::{Field, FieldType, Json, calendar};

const YES: [&str; 15] = [
    "1",
    "1.0",
    "yes",
    "y",
    "true",
    "t",
    "x",
    "on",
    "✓",
    "✔",
    "ja",
    "wahr",
    "oui",
    "vrai",
    "verdadero",
];
const NO: [&str; 12] =
    ["0", "0.0", "no", "n", "false", "f", "off", "nein", "falsch", "non", "faux", "falso"];
const DOCSTATUSES: [&str; 3] = ["draft", "submitted", "cancelled"];

/// How something that could be read in two ways is read.
#[derive(Clone, Copy)]
pub(super) enum Settled<T> {
    /// By an option, which every value must then follow.
    Chosen(T),
    /// By other values in the file.
    Evident(T),
    /// The file has values of both kinds.
    Mixed,
    Open,
}

/// How one column spells its dates and numbers.
pub(super) struct Spelling {
    pub order: Settled<DateOrder>,
    pub mark: Settled<DecimalMark>,
    pub seems_year_first: bool,
    pub is_comma_separated: bool,
    pub this_year: i32,
}

/// Fails with the rest of a sentence that starts with the cell.
type Reading<T> = Result<T, String>;

impl Cell {
    /// The value in the form that the engine takes, or a sentence on what is wrong.
    pub(super) fn value(
        self,
        field: &Field,
        spelling: &Spelling,
        warnings: &mut Warnings,
    ) -> Result<Json, String> {
        let value = match (self, field.kind.storage()) {
            (Self::Empty | Self::Cleared, _) => return Ok(Json::Null),
            (Self::Failed(error), _) => {
                return Err(format!("its formula failed with {}.", quote(&error)));
            }
            (Self::Uncomputed, _) => {
                return Err(
                    "its formula has no result. Open the file in a spreadsheet, and save it."
                        .into(),
                );
            }
            (Self::Literal(text), Storage::Text | Storage::LongText) => text,
            (Self::Text(text), Storage::Text | Storage::LongText)
                if !guard::is_scientific(&text) =>
            {
                text
            }
            (cell, _) => cell.convert(field, spelling, warnings).map_err(|problem| {
                let is_secret = field.kind == FieldType::Password;
                format!("{} {problem}", if is_secret { "it".into() } else { quote(&cell.show()) })
            })?,
        };
        Ok(value.into())
    }

    fn convert(
        &self,
        field: &Field,
        spelling: &Spelling,
        warnings: &mut Warnings,
    ) -> Reading<String> {
        match field.kind.storage() {
            Storage::Integer if field.kind == FieldType::Check => match fold(&self.show()).as_str() {
                word if YES.contains(&word) => Ok("1".into()),
                word if NO.contains(&word) => Ok("0".into()),
                _ => Err("is neither yes nor no. Write 1 or 0.".into()),
            },
            Storage::Integer
                if field.is_standard
                    && field.slot == slot::DOCSTATUS
                    && let Some(at) = DOCSTATUSES.iter().position(|it| *it == fold(&self.show())) =>
            {
                Ok(at.to_string())
            }
            Storage::Integer | Storage::Decimal => {
                self.number(field, spelling, warnings).map(|it| number::rounded(it).to_string())
            }
            Storage::Date | Storage::Datetime => self.date(field, spelling, warnings),
            Storage::Time => {
                let time = date::time(&self.show()).ok_or("is not a time of day, such as 13:30.")?;
                Ok(calendar::write_time(time))
            }
            _ if matches!(self, Self::Number(float, _) if float.abs() >= 1e15) => Err(
                "is a number to the spreadsheet, which keeps only 15 digits. Enter it there as text.".into(),
            ),
            _ if matches!(self, Self::Text(text) if guard::is_scientific(text)) => Err(
                "looks like a code that a spreadsheet has rounded. Enter it there as text or, if it is right, put an apostrophe in front.".into(),
            ),
            _ => Ok(self.show()),
        }
    }

    fn number(
        &self,
        field: &Field,
        spelling: &Spelling,
        warnings: &mut Warnings,
    ) -> Reading<Decimal> {
        const NO_NUMBER: &str = "is not a number.";
        const NO_PERCENT: &str = "is a percentage, and this field is not. Write the plain number.";
        let (is_money, is_duration) =
            (field.kind == FieldType::Currency, field.kind == FieldType::Duration);
        let text = match self {
            Self::Number(_, Shown::Percent) if field.kind != FieldType::Percent => {
                return Err(NO_PERCENT.into());
            }
            Self::Number(float, shown) => {
                let scale = if *shown == Shown::Percent { 100.0 } else { 1.0 };
                return Ok(number::of_float(float * scale).ok_or("is too large.")?);
            }
            Self::Moment { days, .. } if is_duration => {
                return Ok(Decimal::new(milliseconds(*days), 3));
            }
            _ => self.text().ok_or("is a date or a time, not a number.")?,
        };
        if is_duration && let Some(seconds) = number::duration(text) {
            return Ok(seconds);
        }
        // The accounting format shows zero as a dash.
        if is_money && text.trim_matches(|c: char| c.is_whitespace() || "$€£".contains(c)) == "-"
        {
            return Ok(Decimal::ZERO);
        }
        let number = Number::read(text).ok_or(NO_NUMBER)?;
        match number.unit.as_str() {
            "" => {}
            "%" if field.kind == FieldType::Percent => {}
            "%" => return Err(NO_PERCENT.into()),
            unit if is_money && number::is_currency(unit) => {
                warnings.add(format!(
                    "The sign {unit} in {} was dropped. No amount is converted.",
                    field.name
                ));
            }
            _ => return Err(NO_NUMBER.into()),
        }
        match (spelling.mark, number.with_point, number.with_comma) {
            (_, None, None) => Err(NO_NUMBER.into()),
            (Settled::Chosen(mark), ..) => Ok(number
                .with(mark)
                .ok_or("is not a number with the decimal mark that was set.")?),
            (_, Some(only), None) | (_, None, Some(only)) => Ok(only),
            (_, Some(point), Some(comma)) if point == comma => Ok(point),
            (Settled::Evident(mark), ..) => Ok(number.with(mark).ok_or(NO_NUMBER)?),
            (Settled::Open, Some(point), _)
                if spelling.is_comma_separated && !text.contains(',') =>
            {
                Ok(point)
            }
            (_, Some(point), Some(comma)) => Err(format!(
                "is {} with a decimal point and {} with a decimal comma. Set the decimal mark.",
                point.normalize(),
                comma.normalize()
            )),
        }
    }

    fn date(&self, field: &Field, spelling: &Spelling, warnings: &mut Warnings) -> Reading<String> {
        const NO_DATE: &str = "is not a date, such as 2030-01-31.";
        let text = self.show();
        let Some(date) = Date::read(&text) else {
            let is_serial =
                text.parse().is_ok_and(|days: f64| (10_000.0..100_000.0).contains(&days));
            return Err(match is_serial {
                true => "is a count of days, which differs between spreadsheets. Format the column as dates.",
                false => NO_DATE,
            }
            .into());
        };
        let day = spelling.day(&date)?.ok_or(NO_DATE)?;
        if date.has_short_year {
            // A date that names its month is no example for those that do not.
            let advice = if date.fixed_order().is_none() {
                " If that is wrong, set the date order."
            } else {
                ""
            };
            warnings.add_once(&format!("{}{advice}", field.name), || {
                format!(
                    "{} has years of two digits: {} was read as {}.{advice}",
                    field.name,
                    quote(&text),
                    day.format("%-d %B %Y")
                )
            });
        }
        let (time, offset) = date.time().ok_or("has no time of day such as 13:30.")?;
        match field.kind {
            FieldType::Date if time == NaiveTime::MIN => Ok(day.to_string()),
            FieldType::Date => Err("has a time of day, and this field holds only a date.".into()),
            _ => Ok(format!("{day} {}{offset}", calendar::write_time(time))),
        }
    }
}

impl Spelling {
    fn day(&self, date: &Date) -> Reading<Option<NaiveDate>> {
        let with = |order| date.with(order, self.this_year);
        if let Some(order) = date.fixed_order() {
            return Ok(with(order));
        }
        match (self.order, with(DateOrder::DayFirst), with(DateOrder::MonthFirst)) {
            (Settled::Chosen(order), ..) => {
                Ok(Some(with(order).ok_or("is not a date in the order that was set.")?))
            }
            _ if date.may_start_with_year() || self.seems_year_first => {
                Err("may start or end with its year. Set the date order.".into())
            }
            (_, only, None) | (_, None, only) => Ok(only),
            (_, day_first, month_first) if day_first == month_first => Ok(day_first),
            (Settled::Evident(order), ..) => Ok(with(order)),
            (Settled::Open, day_first, _) if date.is_dotted() => Ok(day_first),
            (_, Some(day_first), Some(month_first)) => Err(format!(
                "is {} or {}. Set the date order.",
                day_first.format("%-d %B"),
                month_first.format("%-d %B")
            )),
        }
    }
}
