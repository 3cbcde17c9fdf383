//! Keeping the long texts of a page within bounds, without first reading them all.

use sea_orm::sea_query::{Expr, ExprTrait, Func};

use super::links::Source;
use crate::meta::Storage;
use crate::{Cells, Error, ErrorKind, Result};

const MOST_MIB: i64 = 32;
const MOST_BYTES: i64 = MOST_MIB << 20;

/// Gives the rows of a page that has a `limit` and long texts. `select` runs its statement for some columns.
pub(super) async fn read_within_bounds<F: Future<Output = Result<Vec<Cells>>>>(
    sources: &[Source<'_>],
    limit: u32,
    select: impl Fn(Vec<Expr>) -> F,
) -> Result<Vec<Cells>> {
    let long: Vec<_> = (0..sources.len()).filter(|at| is_long(&sources[*at])).collect();
    let share = MOST_BYTES / (i64::from(limit) + 1) / long.len() as i64;
    // No stored text is empty, so that stands for one which is over its share.
    let if_short = |source: &Source| match is_long(source) {
        true => {
            Expr::case(size(source).gt(share), Expr::cust("''")).finally(source.column()).into()
        }
        false => source.column(),
    };
    let rows = select(sources.iter().map(if_short).collect()).await?;
    let is_withheld = |row: &Cells, at: &usize| row.get(*at).is_ok_and(|it: String| it.is_empty());
    if !rows.iter().any(|row| long.iter().any(|at| is_withheld(row, at))) {
        return Ok(rows);
    }
    drop(rows);
    // The sum makes a bigint of it on PostgreSQL too.
    let sizes = select(long.iter().map(|at| size(&sources[*at]).add(0_i64)).collect()).await?;
    let mut total = 0;
    for (before, row) in sizes.iter().take(limit as usize).enumerate() {
        for at in 0..long.len() {
            total += row.get::<Option<i64>>(at)?.unwrap_or_default();
        }
        // One row can always be read, as its document can.
        if total > MOST_BYTES && before > 0 {
            return Err(too_large(before));
        }
    }
    select(sources.iter().map(Source::column).collect()).await
}

pub(super) fn is_long(source: &Source) -> bool {
    source.field.kind.storage() == Storage::LongText
}

fn size(source: &Source) -> Expr {
    Func::cust("octet_length").arg(source.column()).into()
}

fn too_large(fitting_rows: usize) -> Error {
    let message = format!(
        "These rows have over {MOST_MIB} MiB of text. Ask for fewer fields, or for at most {fitting_rows} of the rows."
    );
    Error::new(ErrorKind::LimitExceeded, message)
}
