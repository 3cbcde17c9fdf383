//! The Activity page's address: which calls it shows.

use chrono::{DateTime, Datelike, Days, NaiveDate};
use synapse_core::{Error, Result};
use synapse_mcp::{Activity, Place, Span};

use crate::desk::{Visit, urls};

/// Each as the address and the menu name it, with its number of days.
pub(super) const PERIODS: [(&str, &str, u64); 4] = [
    ("24h", "Last 24 hours", 0),
    ("7d", "Last 7 days", 7),
    ("30d", "Last 30 days", 30),
    ("90d", "Last 90 days", 90),
];
const USUAL_PERIOD: &str = "7d";

/// The chart has a bar for each.
const MOST_DAYS: u64 = 731;

const KEYS: [&str; 8] = ["period", "from", "to", "user", "tool", "status", "doctype", "document"];

pub(super) struct Filters(Vec<(&'static str, String)>);

impl Filters {
    pub(super) fn of(visit: &Visit) -> Self {
        Self(KEYS.into_iter().filter_map(|key| Some((key, visit.parameter(key)?))).collect())
    }

    /// Empty if it is not set.
    pub(super) fn get(&self, key: &str) -> &str {
        self.0.iter().find(|(its, _)| *its == key).map_or("", |(_, value)| value)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn is(&self, key: &str, value: &str) -> bool {
        self.get(key) == value
    }

    pub(super) fn is_period(&self, period: &str) -> bool {
        self.period() == period
    }

    /// `dates` where the address gives days of its own and no period.
    fn period(&self) -> &str {
        match (self.get("period"), self.get("from"), self.get("to")) {
            ("", "", "") => USUAL_PERIOD,
            ("", ..) => "dates",
            (period, ..) => period,
        }
    }

    /// `path` with these filters, and with `more` in place of those that it names.
    pub(super) fn url(&self, path: &str, more: &[(&'static str, &str)]) -> String {
        let kept = self.0.iter().filter(|(key, _)| !more.iter().any(|(other, _)| other == key));
        let kept = kept.map(|(key, value)| (*key, value.as_str()));
        urls::with_query(path, &Vec::from_iter(kept.chain(more.iter().copied())))
    }

    pub(super) fn activity(&self, today: NaiveDate) -> Result<Activity> {
        let value = |key| Some(self.get(key).to_owned()).filter(|value| !value.is_empty());
        Ok(Activity {
            span: self.span(today)?,
            user: value("user"),
            tool: value("tool"),
            status: value("status"),
            doctype: value("doctype"),
            document: value("document"),
        })
    }

    fn span(&self, today: NaiveDate) -> Result<Span> {
        match PERIODS.iter().find(|(key, ..)| *key == self.period()) {
            Some((.., 0)) => return Ok(Span::LastDay),
            Some((.., days)) => return Ok(Span::Days(today - Days::new(days - 1), today)),
            None => {}
        }
        let last = self.day("to")?.unwrap_or(today);
        let first = self.day("from")?.unwrap_or(last - Days::new(6));
        match first <= last && last < first + Days::new(MOST_DAYS) {
            true => Ok(Span::Days(first, last)),
            false => Err(Error::input("From must come before To, and by two years at most.")),
        }
    }

    fn day(&self, key: &str) -> Result<Option<NaiveDate>> {
        let day = self.get(key).parse::<NaiveDate>().ok();
        match day.filter(|day| (1971..9999).contains(&day.year())) {
            None if !self.get(key).is_empty() => Err(Error::input("Write a day as 2031-05-17.")),
            day => Ok(day),
        }
    }
}

pub(super) fn write_place(place: &Place) -> String {
    format!("{}_{}", place.time.timestamp_micros(), place.name)
}

pub(super) fn read_place(text: &str) -> Option<Place> {
    let (micros, name) = text.split_once('_')?;
    let time = DateTime::from_timestamp_micros(micros.parse().ok()?)?;
    (1971..9999).contains(&time.year()).then(|| Place { time, name: name.to_owned() })
}
