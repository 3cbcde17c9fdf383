//! Where sums and calendar periods differ between the three databases.

use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::Tz;
use rust_decimal::Decimal;
use sea_orm::DatabaseBackend::{MySql, Postgres, Sqlite};
use sea_orm::sea_query::{Expr, ExprTrait, Func};

use super::{Cells, Dialect, sqlite};
use crate::{Error, Interval, Result};

impl Dialect {
    /// To spare itself a sort, SQLite would walk the column's index and fetch every row at random,
    /// which takes several times as long as a scan. A plus sign hides the index.
    pub(crate) fn group_key(self, column: Expr) -> Expr {
        if self.0 == Sqlite { Expr::cust_with_expr("+(?)", column) } else { column }
    }

    /// Exact, and NULL over no values. Its result can be summed again.
    pub(crate) fn sum(self, number: Expr) -> Expr {
        match self.0 {
            Sqlite => Func::cust(sqlite::functions::SUM).arg(number).into(),
            _ => number.sum(),
        }
    }

    /// SQLite has no number that holds a [`sum`](Self::sum), which is therefore text there.
    pub(crate) fn sortable_sum(self, sum: Expr) -> Expr {
        if self.0 == Sqlite { sum.cast_as("REAL") } else { sum }
    }

    pub(crate) fn decode_sum(self, row: &Cells, index: usize) -> Result<Decimal> {
        let sum = match self.0 {
            Sqlite => (row.get::<Option<String>>(index)?)
                .map(|text| text.parse::<Decimal>().map_err(Error::internal))
                .transpose()?,
            _ => row.decimal(index)?,
        };
        Ok(sum.unwrap_or_default().normalize())
    }

    /// A whole number, as a count is.
    pub(crate) fn sum_of_counts(self, count: Expr) -> Expr {
        count.sum().cast_as(if self.0 == MySql { "SIGNED" } else { "BIGINT" })
    }

    /// The first day of the week (from Sunday), month, quarter or year that holds `day`.
    pub(crate) fn first_day(self, day: Expr, of: Interval) -> Expr {
        use Interval::{Day, Month, Quarter, Week, Year};
        let sql = match (self.0, of) {
            (_, Day) => return day,
            (Postgres, Week) => "(date_trunc('week', ($1 + 1)::timestamp)::date - 1)",
            (Postgres, Month) => "date_trunc('month', ($1)::timestamp)::date",
            (Postgres, Quarter) => "date_trunc('quarter', ($1)::timestamp)::date",
            (Postgres, Year) => "date_trunc('year', ($1)::timestamp)::date",
            (MySql, Week) => "(? - INTERVAL (DAYOFWEEK(?) - 1) DAY)",
            (MySql, Month) => "(? - INTERVAL (DAYOFMONTH(?) - 1) DAY)",
            (MySql, Quarter) => {
                "(? - INTERVAL (DAYOFYEAR(?) - 1) DAY + INTERVAL (QUARTER(?) - 1) QUARTER)"
            }
            (MySql, Year) => "(? - INTERVAL (DAYOFYEAR(?) - 1) DAY)",
            (_, Week) => "date(?, '-6 days', 'weekday 0')",
            (_, Month) => "date(?, 'start of month')",
            (_, Quarter) => {
                "date(?, 'start of year', ((substr(?, 6, 2) - 1) / 3 * 3) || ' months')"
            }
            (_, Year) => "date(?, 'start of year')",
        };
        Expr::cust_with_exprs(sql, vec![day; 3])
    }

    /// The date in `zone` of a stored moment. SQLite knows no zones and MariaDB often has none
    /// loaded, so the statement carries the zone's offsets.
    pub(crate) fn local_day(self, moment: Expr, zone: Tz) -> Expr {
        let sql = match self.0 {
            Postgres => "($1 + ($2) * INTERVAL '1 second')::date",
            MySql => "DATE(? + INTERVAL (?) SECOND)",
            // Without the fraction, which would be rounded.
            _ => "date(substr(?, 1, 19), (?) || ' seconds')",
        };
        let offset = self.offset_at(&moment, &offsets(zone));
        Expr::cust_with_exprs(sql, [moment, offset])
    }

    /// A binary search, so that a row costs a few comparisons however often the clocks change.
    fn offset_at(self, moment: &Expr, offsets: &[(i64, i32)]) -> Expr {
        if let [(_, only)] = offsets {
            return Expr::Constant((*only).into());
        }
        let (earlier, later) = offsets.split_at(offsets.len() / 2);
        let change = self.literal(&DateTime::from_timestamp_secs(later[0].0).into());
        Expr::case(moment.clone().lt(change), self.offset_at(moment, earlier))
            .finally(self.offset_at(moment, later))
            .into()
    }
}

/// Each Unix time from which a zone has another offset from UTC, and that offset in seconds.
fn offsets(zone: Tz) -> Vec<(i64, i32)> {
    const YEAR_1900: i64 = -2_208_988_800;
    const YEAR_2100: i64 = 4_102_444_800;
    // No zone has changed its clocks and changed them back within this time.
    const STEP: i64 = 6 * 24 * 60 * 60;
    let offset = |time| {
        let moment = DateTime::from_timestamp_secs(time).unwrap_or_default();
        zone.offset_from_utc_datetime(&moment.naive_utc()).fix().local_minus_utc()
    };
    let (mut time, mut current) = (YEAR_1900, offset(YEAR_1900));
    let mut offsets = vec![(time, current)];
    while time < YEAR_2100 {
        let mut next = time + STEP;
        if offset(next) != current {
            while next - time > 1 {
                let middle = time.midpoint(next);
                if offset(middle) == current { time = middle } else { next = middle }
            }
            current = offset(next);
            offsets.push((next, current));
        }
        time = next;
    }
    offsets
}
