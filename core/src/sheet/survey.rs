//! A first pass through a file, for what no one row can tell.

use std::ops::ControlFlow;

use super::cell::Cell;
use super::columns::Columns;
use super::convert::{Settled, Spelling};
use super::date::{Date, DateOrder, YearFirstSigns};
use super::header::Header;
use super::import::Job;
use super::number::{DecimalMark, Number};
use super::source::{Grid, Row, View};
use crate::meta::{Storage, slot};
use crate::text::folded;
use crate::value::to_float;
use crate::{Error, FieldType, Result};

const TOTALS: [&str; 17] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "summe",
    "gesamt",
    "gesamtsumme",
    "zwischensumme",
    "ergebnis",
    "gesamtergebnis",
    "teilergebnis",
    "sous-total",
    "totale",
    "totaal",
    "合計",
    "合计",
];

pub(super) struct Survey {
    /// One for each column.
    pub spellings: Vec<Spelling>,
    /// Below the header, without the empty ones.
    pub rows: u64,
    last_row: u64,
    ending: Role,
}

/// What a row is.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Data,
    Totals,
    /// It may be either, for this reason.
    Doubtful(&'static str),
}

#[derive(Clone, Copy)]
struct Seen {
    order: Settled<DateOrder>,
    year_first: YearFirstSigns,
    mark: Settled<DecimalMark>,
    /// With a decimal point, and with a decimal comma.
    sums: [f64; 2],
}

impl Survey {
    pub(super) fn of(
        grid: &mut dyn Grid,
        header: &Header,
        columns: &Columns,
        job: &Job,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Self> {
        let blank = Seen {
            order: Settled::Open,
            year_first: YearFirstSigns::default(),
            mark: Settled::Open,
            sums: [0.0; 2],
        };
        let mut seen = vec![blank; columns.width()];
        let (mut rows, mut last) = (0, Row::default());
        grid.read(header.view, &mut |row| {
            if row.number > header.row.number {
                for (at, cell) in row.filled() {
                    if let Some(column) = columns.get(at) {
                        seen[at].note(cell, column.target.field.kind, job.this_year);
                    }
                }
                (rows, last) = (rows + 1, row);
            }
            if let Some(most) = job.options.most_rows.filter(|most| rows > *most) {
                return Err(Error::past_limit(format!(
                    "The file has more than {most} rows. Split it."
                )));
            }
            Ok(if is_wanted() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        let is_comma_separated = grid.views()[header.view] == View::Separator(b',');
        let orders = seen.iter().filter(|it| !it.year_first.are_strong()).map(|it| it.order);
        let (order, mark) = (agreed(orders), agreed(seen.iter().map(|it| it.mark)));
        let spelling = |column: &Seen| Spelling {
            order: settle(job.options.date_order, column.order, order),
            seems_year_first: column.year_first.are_strong(),
            mark: settle(job.options.decimal_mark, column.mark, mark),
            is_comma_separated,
            this_year: job.this_year,
        };
        Ok(Self {
            spellings: seen.iter().map(spelling).collect(),
            rows,
            last_row: last.number,
            ending: ending(&last, rows, columns, &seen),
        })
    }

    pub(super) fn role(&self, row: &Row, columns: &Columns) -> Role {
        if row.number == self.last_row {
            self.ending
        } else if is_labelled(row, columns) && figures(row, columns, true).is_some() {
            Role::Doubtful(
                "it looks like totals, but rows follow it. Remove it and any footer or, if it is a \
                document, put an apostrophe in front of its first cell.",
            )
        } else {
            Role::Data
        }
    }
}

impl Seen {
    fn note(&mut self, cell: &Cell, kind: FieldType, this_year: i32) {
        match (kind.storage(), cell.text()) {
            (Storage::Date | Storage::Datetime, Some(text)) => {
                let Some(date) = Date::read(text) else { return };
                self.order = with(self.order, date.evidence());
                self.year_first.note(&date, this_year);
            }
            (Storage::Integer | Storage::Decimal, _) => {
                let Some((amounts, mark)) = amounts(cell) else { return };
                self.mark = with(self.mark, mark);
                self.sums = [self.sums[0] + amounts[0], self.sums[1] + amounts[1]];
            }
            _ => {}
        }
    }
}

/// A cell's number under each decimal mark, and the mark if it shows which.
fn amounts(cell: &Cell) -> Option<([f64; 2], Option<DecimalMark>)> {
    if let Cell::Number(float, _) = cell {
        return Some(([*float; 2], None));
    }
    let number = Number::read(cell.text()?)?;
    let (point, comma) = (number.with_point, number.with_comma);
    Some(([point.or(comma)?, comma.or(point)?].map(to_float), number.evidence()))
}

fn with<T: Copy + PartialEq>(so_far: Settled<T>, evidence: Option<T>) -> Settled<T> {
    match (so_far, evidence) {
        (Settled::Open, Some(evident)) => Settled::Evident(evident),
        (Settled::Evident(before), Some(now)) if before != now => Settled::Mixed,
        _ => so_far,
    }
}

fn agreed<T: Copy + PartialEq>(columns: impl Iterator<Item = Settled<T>>) -> Settled<T> {
    columns.fold(Settled::Open, |so_far, column| match column {
        Settled::Evident(evident) => with(so_far, Some(evident)),
        Settled::Mixed => Settled::Mixed,
        _ => so_far,
    })
}

fn settle<T>(option: Option<T>, column: Settled<T>, file: Settled<T>) -> Settled<T> {
    match (option, column) {
        (Some(chosen), _) => Settled::Chosen(chosen),
        (None, Settled::Open) => file,
        (None, column) => column,
    }
}

pub(super) fn is_total(text: &str) -> bool {
    text.len() < 20 && TOTALS.contains(&folded(text.trim_end_matches(':')).as_ref())
}

fn is_labelled(row: &Row, columns: &Columns) -> bool {
    // In an export, the name of a table's row is the first cell of a row that continues a document.
    let is_row_name = |at| {
        columns
            .get(at)
            .is_some_and(|it| it.target.table.is_some() && it.target.field.slot == slot::NAME)
    };
    matches!(row.filled().next(), Some((at, Cell::Text(text))) if is_total(text) && !is_row_name(at))
}

fn is_numeric(columns: &Columns, at: usize) -> bool {
    let storage = columns.get(at).map(|column| column.target.field.kind.storage());
    matches!(storage, Some(Storage::Integer | Storage::Decimal))
}

/// The cells of a row besides its label, if it has some and all are numbers.
fn figures<'r>(
    row: &'r Row,
    columns: &Columns,
    is_labelled: bool,
) -> Option<Vec<(usize, &'r Cell)>> {
    let cells = row.filled().skip(usize::from(is_labelled));
    let cells: Vec<_> = cells.filter(|(at, _)| columns.get(*at).is_some()).collect();
    let is_figure = |(at, cell): &(usize, &Cell)| match cell {
        Cell::Uncomputed => is_labelled,
        Cell::Literal(_) if !is_labelled => false,
        _ => amounts(cell).is_some() && (is_labelled || is_numeric(columns, *at)),
    };
    (!cells.is_empty() && cells.iter().all(is_figure)).then_some(cells)
}

fn ending(last: &Row, rows: u64, columns: &Columns, seen: &[Seen]) -> Role {
    let is_labelled = is_labelled(last, columns);
    let Some(figures) = figures(last, columns, is_labelled) else { return Role::Data };
    // The column's sum has this row in it too.
    let is_half =
        |(sum, own): (&f64, f64)| own != 0.0 && (sum - 2.0 * own).abs() < 0.01 + own.abs() * 1e-9;
    let is_sum = |(at, cell): &(usize, &Cell)| {
        amounts(cell).is_none_or(|(own, _)| {
            is_numeric(columns, *at) && seen[*at].sums.iter().zip(own).any(is_half)
        })
    };
    // A row of a table can consist of numbers alone, and happen to equal those above it.
    let has_own_text = || {
        columns.iter().any(|(_, it)| it.target.table.is_none() && it.target.field.kind.is_text())
    };
    let is_of_document = |at| columns.get(at).is_some_and(|it| it.target.table.is_none());
    match is_labelled {
        true if figures.iter().any(is_sum) => Role::Totals,
        true => Role::Doubtful(
            "it looks like totals, but no column adds up to it. Remove it or, if it is a \
            document, put an apostrophe in front of its first cell.",
        ),
        false
            if figures.iter().all(is_sum)
                && rows > 2
                && has_own_text()
                && figures.iter().any(|(at, _)| is_of_document(*at)) =>
        {
            Role::Doubtful(
                "it has only the sums of the rows above. If it is their totals, remove it or start \
                it with Total. If it is a document, move it up or fill in one of its texts.",
            )
        }
        false => Role::Data,
    }
}
