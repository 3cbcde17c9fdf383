//! A document as its rows give it, and the way back from its fields to their cells.

use super::columns::Columns;
use super::report::Problem;
use crate::text::fold;
use crate::{Error, Fault, Json, Object, Value};

/// Where the values of a document stand in the file.
pub(super) struct Draft {
    pub row: u64,
    /// For each table of the DocType, the file's row of each of its rows.
    pub table_rows: Vec<Vec<u64>>,
    /// The values of the key fields, unless it has a name to go by.
    pub key: Option<Vec<Value>>,
    /// Some of its cells could not be read, and are left out of its values.
    pub is_incomplete: bool,
}

impl Draft {
    /// Lays each fault of a refused write on its cell.
    pub(super) fn problems(
        &self,
        error: &Error,
        values: &Object,
        columns: &Columns,
    ) -> Vec<Problem> {
        let place = |fault: Fault| {
            let fault = with_field(fault, columns);
            let table = fault
                .row
                .as_ref()
                .and_then(|(table, index)| Some((columns.meta.table(table)?, *index)));
            let (slot, row, given) = match table {
                Some((table, index)) => {
                    let row = self.table_rows[table.field.slot].get(index).copied();
                    let given = values.get(&table.field.name).and_then(|rows| rows.get(index));
                    (Some(table.field.slot), row, given.and_then(Json::as_object))
                }
                None => (None, Some(self.row), Some(values)),
            };
            let field = fault.field.as_deref();
            // Anything else may only follow from a cell that was left out.
            if self.is_incomplete
                && !given.zip(field).is_some_and(|(given, field)| given.contains_key(field))
            {
                return None;
            }
            let column =
                field.and_then(|field| columns.position(slot, field)).filter(|_| row.is_some());
            let mut message = fault.problem.clone();
            if let Some(field) = field.filter(|_| column.is_none()) {
                message = format!("{field}: {message}");
            }
            if let Some((table, index)) = fault.row.as_ref().filter(|_| column.is_none()) {
                message = format!("{table} row {}: {message}", index + 1);
            }
            let problem =
                Problem { kind: error.kind(), ..Problem::new(row.unwrap_or(self.row), message) };
            Some(columns.blame(problem, column))
        };
        error.faults().into_iter().filter_map(place).collect()
    }
}

/// Some messages name their field only by starting with it.
fn with_field(fault: Fault, columns: &Columns) -> Fault {
    let table =
        fault.row.as_ref().and_then(|(table, _)| columns.meta.table(table)).map(|it| it.field.slot);
    match fault.problem.split_once(": ") {
        Some((field, problem))
            if fault.field.is_none() && columns.position(table, field).is_some() =>
        {
            Fault {
                field: Some(field.to_owned()),
                problem: problem.to_owned(),
                row: fault.row.clone(),
            }
        }
        _ => fault,
    }
}

/// Equal for values that the database takes for equal.
pub(super) fn identity<'v>(values: impl IntoIterator<Item = &'v Value>) -> String {
    values.into_iter().map(|value| fold(&value.to_text())).collect::<Vec<_>>().join("\0")
}
