//! Copying a table from one database to another, whichever kinds they are.

use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{self, DynIden, Expr, ExprTrait, Order, Query, Table};

use crate::db::{Column, ColumnType, Dialect};
use crate::meta::{DEFAULT_LENGTH, Storage};
use crate::{Cells, Conn, Error, Result, Value};

/// Roughly how much is read at a time, and written in one statement.
const BATCH_BYTES: usize = 2 << 20;
const MOST_ROWS: usize = 1000;

#[derive(Clone)]
enum Cell {
    Value(Value),
    Bytes(Option<Vec<u8>>),
}

/// Copies every row, creating the table, without its indexes, if `to` lacks it. Counts the rows.
pub(crate) async fn copy_table(from: &Conn, to: &Conn, table: &str) -> Result<u64> {
    let table = DynIden::from(table.to_owned());
    let source = from.dialect().columns(from, &table).await?;
    let target = target_columns(to, &table, &source).await?;
    let keys: Vec<_> = (0..source.len()).filter(|at| source[*at].is_primary).collect();
    if keys.is_empty() {
        return Err(Error::invalid(format!(
            "The table {table} has no primary key, so it was not made by Synapse."
        )));
    }
    // Rows can be large, so pages start small and grow only while they stay light.
    let (mut last, mut page_size, mut count) = (None::<Vec<Cell>>, 1, 0);
    loop {
        let mut query = Query::select();
        query
            .from(table.clone())
            .columns(source.iter().map(|column| column.name.clone()))
            .limit(page_size as u64);
        query.order_by_columns(keys.iter().map(|at| (source[*at].name.clone(), Order::Asc)));
        query.and_where_option(
            last.as_ref().map(|row| is_after(from.dialect(), &source, &keys, row)),
        );
        let rows = from.rows(&query).await?;
        let rows = rows
            .iter()
            .map(|row| read(from.dialect(), &source, row))
            .collect::<Result<Vec<_>>>()?;
        let Some(row) = rows.last() else { break };
        last = Some(row.clone());
        count += rows.len() as u64;
        let heaviest = rows.iter().map(|row| weight(row)).max().unwrap_or(1);
        page_size = (BATCH_BYTES / heaviest).clamp(1, MOST_ROWS.min(page_size * 2));
        for rows in
            rows.chunks((BATCH_BYTES / heaviest).clamp(1, Dialect::MOST_VALUES / target.len()))
        {
            write(to, &table, &target, rows).await?;
        }
    }
    if let [key] = keys[..]
        && target[key].kind == ColumnType::Of(Storage::Integer)
    {
        to.dialect().resume_numbering(to, &table.to_string(), &target[key].name).await?;
    }
    Ok(count)
}

/// The target's own description of each source column.
async fn target_columns(to: &Conn, table: &DynIden, source: &[Column]) -> Result<Vec<Column>> {
    let existing = to.dialect().columns(to, table).await?;
    if !existing.is_empty() {
        let find =
            |column: &Column| existing.iter().find(|other| other.name == column.name).cloned();
        let missing = || Error::internal(format!("the table {table} lacks a column of its copy"));
        return source.iter().map(|column| find(column).ok_or_else(missing)).collect();
    }
    let width = |column: &Column| column.is_primary.then_some(DEFAULT_LENGTH);
    let columns: Vec<_> =
        source.iter().map(|column| Column { width: width(column), ..column.clone() }).collect();
    let (mut create, mut key) = (Table::create(), sea_query::Index::create());
    for column in &columns {
        create.col(to.dialect().define(column));
        if column.is_primary {
            key.col(column.name.clone());
        }
    }
    to.execute(create.table(table.clone()).primary_key(&mut key)).await?;
    Ok(columns)
}

/// `(a, b) > (x, y)`, in the form for which every database uses the key's index.
fn is_after(dialect: Dialect, columns: &[Column], keys: &[usize], row: &[Cell]) -> Expr {
    let mut later: Option<Expr> = None;
    for &at in keys.iter().rev() {
        let (column, value) =
            (Expr::col(columns[at].name.clone()), encode(dialect, columns[at].kind, &row[at]));
        let beyond = column.clone().gt(value.clone());
        later = Some(later.map_or(beyond.clone(), |later| column.gte(value).and(beyond.or(later))));
    }
    later.unwrap_or_else(|| Expr::val(true))
}

fn read(dialect: Dialect, columns: &[Column], row: &Cells) -> Result<Vec<Cell>> {
    let cell = |(at, column): (usize, &Column)| {
        Ok(match column.kind {
            ColumnType::Of(storage) => Cell::Value(dialect.decode(storage, row, at)?),
            ColumnType::Boolean => Cell::Value(row.get::<Option<bool>>(at)?.into()),
            ColumnType::Int32 => Cell::Value(row.get::<Option<i32>>(at)?.map(i64::from).into()),
            ColumnType::Bytes => Cell::Bytes(row.get(at)?),
        })
    };
    columns.iter().enumerate().map(cell).collect()
}

fn encode(dialect: Dialect, kind: ColumnType, cell: &Cell) -> sea_query::Value {
    match (cell, kind) {
        (Cell::Bytes(bytes), _) => bytes.clone().into(),
        (Cell::Value(value), ColumnType::Of(storage)) => dialect.encode(storage, value),
        (Cell::Value(value), ColumnType::Boolean) => value.as_int().map(|flag| flag != 0).into(),
        (Cell::Value(value), _) => dialect.encode(Storage::Integer, value),
    }
}

fn weight(row: &[Cell]) -> usize {
    let length = |cell: &Cell| match cell {
        Cell::Value(value) => value.as_text().map_or(0, str::len),
        Cell::Bytes(bytes) => bytes.as_ref().map_or(0, Vec::len),
    };
    row.iter().map(|cell| length(cell) + 8).sum()
}

async fn write(to: &Conn, table: &DynIden, columns: &[Column], rows: &[Vec<Cell>]) -> Result<()> {
    let mut insert = Query::insert();
    insert.into_table(table.clone()).columns(columns.iter().map(|column| column.name.clone()));
    for row in rows {
        let values = columns
            .iter()
            .zip(row)
            .map(|(column, cell)| encode(to.dialect(), column.kind, cell).into());
        insert.values(values).map_err(Error::internal)?;
    }
    to.execute(&insert).await?;
    Ok(())
}
