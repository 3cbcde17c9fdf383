//! Spreadsheets: documents as the rows of a CSV or XLSX file.
//!
//! The `reader` of an import is a thread of its own. A `Grid` gives it cells, `columns` ties them
//! to fields, a `survey` of the whole file learns how it spells dates and numbers, `line` turns a
//! row into values, and `gather` those into documents. `import` writes them a batch at a time.

mod cell;
mod columns;
mod convert;
mod csv;
mod date;
mod draft;
mod format;
mod gather;
pub(crate) mod guard;
mod header;
mod import;
mod keys;
mod line;
mod merged;
mod number;
mod reader;
mod report;
mod source;
mod survey;
mod write;
mod xlsx;
mod xlsx_limits;

pub use self::date::DateOrder;
pub use self::import::{ImportOptions, Progress};
pub use self::number::DecimalMark;
pub use self::report::{ImportReport, Problem};
pub use self::source::Sheet;
