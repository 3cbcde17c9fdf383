//! Moments that belong to no field, as the site's clocks showed them.

use chrono::{DateTime, NaiveDateTime, Utc};
use synapse_core::Value;

use super::{Visit, display};

pub(super) fn local(visit: &Visit, moment: DateTime<Utc>) -> NaiveDateTime {
    let shown = display::plain(&Value::from(moment).show(visit.format()));
    NaiveDateTime::parse_and_remainder(&shown, "%F %T").map_or(moment.naive_utc(), |(time, _)| time)
}

pub(super) fn day(visit: &Visit, moment: DateTime<Utc>) -> String {
    local(visit, moment).format(display::DAY).to_string()
}

pub(super) fn minute(visit: &Visit, moment: DateTime<Utc>) -> String {
    local(visit, moment).format(display::MINUTE).to_string()
}

/// For lists of recent calls, where seconds matter more than the year.
pub(super) fn second(visit: &Visit, moment: DateTime<Utc>) -> String {
    local(visit, moment).format("%-d %b, %H:%M:%S").to_string()
}
