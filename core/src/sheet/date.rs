//! Dates and times as people write them.

use std::str::FromStr;

use chrono::{Datelike, NaiveDate, NaiveTime, Timelike};

use super::guard::is_digits;
use crate::text::quote;
use crate::{Error, Result, calendar};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A year of two digits is the one that is at most this far ahead.
const YEARS_AHEAD: i32 = 20;

/// The order in a date such as `01/02/03`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
    YearFirst,
}

impl FromStr for DateOrder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            "ymd" => Ok(Self::YearFirst),
            _ => {
                Err(Error::input(format!("{} is not a date order: dmy, mdy or ymd.", quote(text))))
            }
        }
    }
}

/// A date in a text, with the time that may follow it.
pub(super) struct Date<'t> {
    parts: [u32; 3],
    /// Where the spelling leaves no doubt.
    order: Option<DateOrder>,
    pub has_short_year: bool,
    separator: Option<char>,
    time: Option<&'t str>,
}

impl<'t> Date<'t> {
    pub(super) fn read(text: &'t str) -> Option<Self> {
        let (date, time) = match text.find(':') {
            Some(colon) => {
                let at = text[..colon].rfind([' ', 'T'])?;
                (&text[..at], Some(&text[at + 1..]))
            }
            None => (text, None),
        };
        if let Some(parts) = iso_parts(date) {
            let order = Some(DateOrder::YearFirst);
            return Some(Self { parts, order, has_short_year: false, separator: Some('-'), time });
        }
        let date = date.to_lowercase();
        let mut words = words(&date);
        if let [digits] = words[..]
            && digits.len() == 8
            && digits.starts_with(['1', '2'])
        {
            words = vec![&digits[..4], &digits[4..6], &digits[6..]];
        }
        let words: [&str; 3] = words.try_into().ok()?;
        let month = |word: &str| (1..).zip(MONTHS).find(|(_, name)| abbreviates(word, name));
        let order = match words.map(|word| month(word).is_some()) {
            [false, _, false] if words[0].len() == 4 => Some(DateOrder::YearFirst),
            [false, true, false] => Some(DateOrder::DayFirst),
            [true, false, false] => Some(DateOrder::MonthFirst),
            [false, false, false] => None,
            _ => return None,
        };
        let year = if order == Some(DateOrder::YearFirst) { words[0] } else { words[2] };
        let [first, second, third] =
            words.map(|word| month(word).map(|(number, _)| number).or_else(|| word.parse().ok()));
        matches!(year.len(), 2 | 4).then_some(Self {
            parts: [first?, second?, third?],
            order,
            has_short_year: year.len() == 2,
            separator: date.chars().find(|c| matches!(c, '-' | '/' | '.')),
            time,
        })
    }

    /// Whether no order needs to be known for it.
    pub(super) fn fixed_order(&self) -> Option<DateOrder> {
        self.order
    }

    /// `24-01-15` is as likely to start with its year as to end with it.
    pub(super) fn may_start_with_year(&self) -> bool {
        self.has_short_year && self.separator == Some('-')
    }

    /// Whoever writes points puts the day first.
    pub(super) fn is_dotted(&self) -> bool {
        self.separator == Some('.')
    }

    /// The order, if this date could have had either and only one fits.
    pub(super) fn evidence(&self) -> Option<DateOrder> {
        match self.parts {
            _ if self.order.is_some() || self.may_start_with_year() => None,
            [13..=31, 1..=12, _] => Some(DateOrder::DayFirst),
            [1..=12, 13..=31, _] => Some(DateOrder::MonthFirst),
            _ => None,
        }
    }

    pub(super) fn with(&self, order: DateOrder, this_year: i32) -> Option<NaiveDate> {
        let (year, month, day) = match (order, self.parts) {
            (DateOrder::DayFirst, [day, month, year])
            | (DateOrder::MonthFirst, [month, day, year])
            | (DateOrder::YearFirst, [year, month, day]) => (i32::try_from(year).ok()?, month, day),
        };
        let latest = this_year + YEARS_AHEAD;
        let year =
            if self.has_short_year { latest - (latest - year).rem_euclid(100) } else { year };
        NaiveDate::from_ymd_opt(year, month, day)
    }

    /// The time of day, and its offset as the engine reads it.
    pub(super) fn time(&self) -> Option<(NaiveTime, String)> {
        let Some(text) = self.time else { return Some((NaiveTime::MIN, String::new())) };
        let text = text.to_uppercase().replace("UTC", "Z").replace("GMT", "Z");
        let (clock, offset) = text.split_at(text.find(['Z', '+', '-']).unwrap_or(text.len()));
        let offset = match offset.strip_prefix('Z').filter(|it| !it.is_empty()).unwrap_or(offset) {
            hours if hours.len() == 3 => format!("{hours}:00"),
            offset => offset.to_owned(),
        };
        Some((time(clock)?, offset))
    }
}

/// Tells a column of `24/01/15` and `24/02/03` from one with the day first. Nearly any such date is
/// valid both ways, but the years of a column lie closer together than its days.
#[derive(Clone, Copy, Default)]
pub(super) struct YearFirstSigns {
    /// The least and the greatest of the first numbers, and of the last.
    spans: Option<[(u32, u32); 2]>,
    is_ruled_out: bool,
}

impl YearFirstSigns {
    pub(super) fn note(&mut self, date: &Date, this_year: i32) {
        if date.order.is_some() {
            return;
        }
        let [first, _, last] = date.parts;
        let day = date.with(DateOrder::YearFirst, this_year);
        let is_recent =
            first > 12 && day.is_some_and(|day| (2000..=this_year + 1).contains(&day.year()));
        self.is_ruled_out |= !date.has_short_year || !is_recent;
        let [firsts, lasts] = self.spans.unwrap_or([(first, first), (last, last)]);
        let widened =
            |(least, greatest): (u32, u32), number: u32| (least.min(number), greatest.max(number));
        self.spans = Some([widened(firsts, first), widened(lasts, last)]);
    }

    pub(super) fn are_strong(&self) -> bool {
        !self.is_ruled_out
            && self.spans.is_some_and(|[firsts, lasts]| firsts.1 - firsts.0 < lasts.1 - lasts.0)
    }
}

/// `13:30`, `13:30:15.5`, `1:30 PM` or `1 pm`.
pub(super) fn time(text: &str) -> Option<NaiveTime> {
    let text = text.to_lowercase().replace(".m.", "m");
    let text = text.trim();
    let Some(clock) = text.strip_suffix("am").or(text.strip_suffix("pm")).map(str::trim) else {
        return calendar::parse_time(text);
    };
    let time =
        calendar::parse_time(clock).or_else(|| calendar::parse_time(&format!("{clock}:00")))?;
    let afternoon = if text.ends_with("pm") { 12 } else { 0 };
    time.with_hour(time.hour() % 12 + afternoon).filter(|_| (1..=12).contains(&time.hour()))
}

/// A short cut for `2030-01-31`, which is what programs write.
fn iso_parts(text: &str) -> Option<[u32; 3]> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text.as_bytes() else { return None };
    let number = |digits: &str| digits.parse().ok().filter(|_| is_digits(digits));
    Some([number(&text[..4])?, number(&text[5..7])?, number(&text[8..])?])
}

/// The runs of digits and of letters that say something about the date.
fn words(text: &str) -> Vec<&str> {
    let is_filler = |word: &str| {
        ["st", "nd", "rd", "th", "of", "at"].contains(&word)
            || WEEKDAYS.iter().any(|day| abbreviates(word, day))
    };
    let mut words = Vec::new();
    for mut rest in text.split(|c: char| c.is_whitespace() || "-/.,年月日년월일".contains(c))
    {
        while !rest.is_empty() {
            let is_digit = rest.starts_with(|c: char| c.is_ascii_digit());
            let end = rest.find(|c: char| c.is_ascii_digit() != is_digit).unwrap_or(rest.len());
            words.extend(Some(&rest[..end]).filter(|word| !is_filler(word)));
            rest = &rest[end..];
        }
    }
    words
}

fn abbreviates(word: &str, name: &str) -> bool {
    word.len() >= 3 && name.starts_with(word)
}
