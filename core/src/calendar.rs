//! Reading and writing dates and times.

use chrono::{
    DateTime, Datelike, LocalResult, NaiveDate, NaiveTime, SubsecRound, TimeZone, Timelike, Utc,
};
use chrono_tz::Tz;

/// How dates are written. Both spellings are always read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DateStyle {
    /// `YYYY-MM-DD`
    #[default]
    Iso,
    /// `DD-MM-YYYY`
    DayFirst,
}

/// The present, at the precision that is stored.
pub(crate) fn now() -> DateTime<Utc> {
    Utc::now().trunc_subsecs(6)
}

pub(crate) fn today(zone: Tz) -> NaiveDate {
    Utc::now().with_timezone(&zone).date_naive()
}

/// `03/02/2030` is not read: it means February to some and March to others.
pub(crate) fn parse_date(text: &str) -> Option<NaiveDate> {
    let separator = text.chars().find(|c| matches!(c, '-' | '/' | '.'))?;
    let (first, rest) = text.split_once(separator)?;
    let (second, third) = rest.split_once(separator)?;
    let (year, month, day) = match [first, second, third] {
        [year, month, day] if year.len() == 4 => (year, month, day),
        [day, month, year] if year.len() == 4 && separator != '/' => (year, month, day),
        _ => return None,
    };
    let number =
        |part: &str| part.bytes().all(|b| b.is_ascii_digit()).then(|| part.parse().ok())?;
    let year: u32 = number(year).filter(|year| *year > 0)?;
    NaiveDate::from_ymd_opt(year.try_into().ok()?, number(month)?, number(day)?)
}

pub(crate) fn parse_time(text: &str) -> Option<NaiveTime> {
    let time = NaiveTime::parse_from_str(text, "%H:%M:%S%.f")
        .or_else(|_| NaiveTime::parse_from_str(text, "%H:%M"))
        .ok()?;
    is_storable(time).then_some(time)
}

/// Whole microseconds, and no leap second.
fn is_storable(time: NaiveTime) -> bool {
    time.nanosecond().is_multiple_of(1000) && time.nanosecond() < 1_000_000_000
}

/// Reads a date with an optional time and offset. Without an offset it is local to `zone`.
pub(crate) fn parse_datetime(text: &str, zone: Tz) -> Option<DateTime<Utc>> {
    let Some((date, rest)) = text.split_once([' ', 'T']) else {
        return start_of_day(parse_date(text)?, zone);
    };
    let (time, offset) = rest.split_at(rest.find(['Z', '+', '-']).unwrap_or(rest.len()));
    let local = parse_date(date)?.and_time(parse_time(time.trim())?);
    let moment = match offset {
        "" => zone.from_local_datetime(&local).earliest()?.to_utc(),
        "Z" => local.and_utc(),
        _ => DateTime::parse_from_str(&format!("{local} {offset}"), "%F %T%.f %:z").ok()?.to_utc(),
    };
    (1..=9999).contains(&moment.year()).then_some(moment)
}

/// The first moment of a day, which is not midnight where the clocks skip it.
pub(crate) fn start_of_day(day: NaiveDate, zone: Tz) -> Option<DateTime<Utc>> {
    (0..24)
        .filter_map(|hour| day.and_hms_opt(hour, 0, 0))
        .find_map(|local| zone.from_local_datetime(&local).earliest())
        .map(|moment| moment.to_utc())
        .filter(|moment| (1..=9999).contains(&moment.year()))
}

pub(crate) fn write_date(date: NaiveDate, style: DateStyle) -> String {
    let (year, month, day) = (date.year(), date.month(), date.day());
    match style {
        DateStyle::Iso => format!("{year:04}-{month:02}-{day:02}"),
        DateStyle::DayFirst => format!("{day:02}-{month:02}-{year:04}"),
    }
}

pub(crate) fn write_time(time: NaiveTime) -> String {
    let seconds = format!("{:02}:{:02}:{:02}", time.hour(), time.minute(), time.second());
    match time.nanosecond() / 1000 {
        0 => seconds,
        micros => format!("{seconds}.{micros:06}"),
    }
}

/// Local time. In the hour that repeats when the clocks go back it has an offset, so that it reads
/// back as the same moment.
pub(crate) fn write_datetime(moment: DateTime<Utc>, zone: Tz, style: DateStyle) -> String {
    let local = moment.with_timezone(&zone);
    let text = format!("{} {}", write_date(local.date_naive(), style), write_time(local.time()));
    match zone.from_local_datetime(&local.naive_local()) {
        LocalResult::Ambiguous(..) => format!("{text}{}", local.format("%:z")),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use chrono_tz::Europe::Berlin;

    use super::*;

    #[test]
    fn day_and_month_are_never_guessed() {
        let february = NaiveDate::from_ymd_opt(2030, 2, 3);
        for text in ["2030-02-03", "2030/2/3", "03-02-2030", "3.2.2030"] {
            assert_eq!(parse_date(text), february, "{text}");
        }
        for text in ["03/02/2030", "03-02-30", "31-02-2030", "0000-01-01", "2030-+2-03", ""] {
            assert_eq!(parse_date(text), None, "{text}");
        }
    }

    #[test]
    fn every_moment_around_a_clock_change_reads_back() {
        let start = parse_datetime("2030-10-26T22:00:00.000001Z", Berlin).unwrap();
        for step in 0..12 {
            let moment = start + chrono::Duration::minutes(30 * step);
            for style in [DateStyle::Iso, DateStyle::DayFirst] {
                let text = write_datetime(moment, Berlin, style);
                assert_eq!(parse_datetime(&text, Berlin), Some(moment), "{text}");
            }
        }
    }

    #[test]
    fn a_time_that_cannot_be_stored_is_refused() {
        for text in ["2030-03-31 02:30", "2030-01-01 10:00:00.0000001", "2030-06-30 23:59:60"] {
            assert_eq!(parse_datetime(text, Berlin), None, "{text}");
        }
    }
}
