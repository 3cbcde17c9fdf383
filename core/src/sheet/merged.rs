//! Merged cells, which show a value in several places and hold it only in the first.

use std::cmp::Reverse;
use std::fmt;

use super::source::{Row, letter};

/// Rows count from 1 and columns from 0, and both ends belong to it.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub top: u64,
    pub bottom: u64,
    pub left: usize,
    pub right: usize,
}

pub(super) struct Merged {
    /// Those not reached yet, the next one last.
    ahead: Vec<Range>,
    /// For each column, the latest one that has a value.
    latest: Vec<Option<Range>>,
}

impl Merged {
    pub(super) fn new(mut ranges: Vec<Range>, width: usize) -> Self {
        ranges.sort_unstable_by_key(|range| Reverse(range.top));
        Self { latest: vec![None; if ranges.is_empty() { 0 } else { width }], ahead: ranges }
    }

    /// The columns in which a row only seems to have a value. Rows must come in order.
    pub(super) fn gaps(&mut self, row: &Row) -> Vec<(usize, Range)> {
        let is_filled = |at: usize| row.cells.get(at).is_some_and(|cell| !cell.is_empty());
        while let Some(range) = self.ahead.pop_if(|range| range.top <= row.number) {
            if range.top == row.number && is_filled(range.left) {
                let columns = self.latest.iter_mut().take(range.right.saturating_add(1));
                columns.skip(range.left).for_each(|latest| *latest = Some(range));
            }
        }
        let ranges = self.latest.iter().enumerate().filter_map(|(at, range)| Some((at, (*range)?)));
        ranges.filter(|(at, range)| range.bottom >= row.number && !is_filled(*at)).collect()
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}:{}{}", letter(self.left), self.top, letter(self.right), self.bottom)
    }
}
