//! Carrying stored values over to a field's new type, if none of them would be lost.

use chrono_tz::Tz;
use sea_orm::ConnectionTrait;
use sea_orm::sea_query::{Cond, Expr, ExprTrait, Func, Query};

use super::scan::Scan;
use super::{DOC, select};
use crate::db::Column;
use crate::meta::{Schema, Storage};
use crate::text::quote;
use crate::{Conn, DateStyle, Error, Field, FieldType, Format, Meta, Result, Value, fold};

/// The value as `field` would hold it, unless that would lose something.
fn converted(value: &Value, field: &Field, zone: Tz) -> Option<Value> {
    let shown = value.show(Format { zone, dates: DateStyle::Iso });
    let text = shown.as_str().map_or_else(|| value.to_text(), str::to_owned);
    let new = match (value, field.kind.storage()) {
        (Value::Null, _) => field.kind.empty(),
        (_, Storage::Text | Storage::LongText) => text.into(),
        // `007` is a code, and 7 would not be the same one.
        (Value::Text(_), Storage::Integer | Storage::Decimal) if has_leading_zero(&text) => {
            return None;
        }
        (_, Storage::Date | Storage::Datetime | Storage::Time) if !value.is_set() => Value::Null,
        _ => field.parse(&shown, zone).ok()?,
    };
    let is_too_long =
        field.length.zip(new.as_text()).is_some_and(|(length, text)| text.chars().count() > length);
    (!is_too_long).then_some(new)
}

fn has_leading_zero(text: &str) -> bool {
    matches!(text.trim().trim_start_matches(['-', '+']).as_bytes(), [b'0', b'0'..=b'9', ..])
}

fn would_lose(field: &Field, name: &str) -> Error {
    let length = field.length.map(|length| format!(" of {length} characters")).unwrap_or_default();
    Error::invalid(format!(
        "field {:?}: it cannot become a {}{length}, because its value in {} would be lost. Correct that, or use a new fieldname.",
        field.name,
        field.kind.name(),
        quote(name)
    ))
}

/// Fails, naming a document, unless `field` can hold every value of `column`.
pub(super) async fn check(
    conn: &Conn,
    meta: &Meta,
    column: &Column,
    field: &Field,
    zone: Tz,
) -> Result<()> {
    let mut scan = Scan::of(meta, column)?;
    while let Some(rows) = scan.next(conn).await? {
        if let Some((name, _)) =
            rows.iter().find(|(_, values)| converted(&values[0], field, zone).is_none())
        {
            return Err(would_lose(field, name));
        }
    }
    Ok(())
}

pub(super) async fn copy(
    conn: &Conn,
    meta: &Meta,
    from: &Column,
    to: &'static str,
    field: &Field,
    zone: Tz,
) -> Result<()> {
    let mut scan = Scan::of(meta, from)?;
    while let Some(rows) = scan.next(conn).await? {
        for (name, values) in rows {
            let value =
                converted(&values[0], field, zone).ok_or_else(|| would_lose(field, &name))?;
            scan.set(conn, &name, to.into(), field.kind.storage(), &value).await?;
        }
    }
    Ok(())
}

/// A key column is kept up only while it is indexed.
pub(super) async fn refill_key(conn: &Conn, meta: &Meta, field: &Field) -> Result<()> {
    let Some(key) = field.key_column() else { return Ok(()) };
    let mut scan =
        Scan::new(meta, vec![(field.column.clone(), Storage::Text), (key.clone(), Storage::Text)]);
    while let Some(rows) = scan.next(conn).await? {
        for (name, values) in rows {
            let wanted = values[0].as_text().map(fold).into();
            if values[1] != wanted {
                scan.set(conn, &name, key.clone(), Storage::Text, &wanted).await?;
            }
        }
    }
    Ok(())
}

/// Fails if `new` has a field that could not hold what its column has now. `old` is what the
/// DocType was, which tells the fields that need no look.
pub(crate) async fn check_values_fit(
    conn: &Conn,
    schema: &Schema,
    old: &Meta,
    new: &Meta,
    zone: Tz,
) -> Result<()> {
    let columns = conn.dialect().columns(conn, &new.table).await?;
    for field in redefined(Some(old), new) {
        let Some(column) = columns.iter().find(|column| column.name == field.column.to_string())
        else {
            continue;
        };
        let was_password =
            old.field(&field.name).is_some_and(|old| old.kind == FieldType::Password);
        if was_password == (field.kind == FieldType::Password) || old.field(&field.name).is_none() {
            check(conn, new, column, field, zone).await?;
            check_targets(conn, schema, new, column, field).await?;
            continue;
        }
        let mut filled = select(new);
        filled
            .column((DOC, "name"))
            .and_where(Expr::col((DOC, field.column.clone())).is_not_null())
            .limit(1);
        if let Some(row) = conn.query_one(&filled).await? {
            return Err(would_lose(field, &row.try_get_by_index::<String>(0)?));
        }
    }
    Ok(())
}

/// A field that becomes a Link, or points elsewhere, must not dangle.
async fn check_targets(
    conn: &Conn,
    schema: &Schema,
    meta: &Meta,
    column: &Column,
    field: &Field,
) -> Result<()> {
    let Some(target) = field.link_target() else { return Ok(()) };
    let mut scan = Scan::of(meta, column)?;
    while let Some(mut rows) = scan.next(conn).await? {
        rows.retain(|(_, values)| !values[0].is_null());
        let mut found = Vec::<String>::new();
        if let Some(target) = schema.stored(target).filter(|_| !rows.is_empty()) {
            let names = rows.iter().map(|(_, values)| values[0].to_text());
            let query = select(target)
                .column((DOC, "name"))
                .and_where(Expr::col((DOC, "name")).is_in(names))
                .take();
            for row in conn.query_all(&query).await? {
                found.push(row.try_get_by_index(0)?);
            }
        }
        if let Some((name, _)) =
            rows.iter().find(|(_, values)| !found.contains(&values[0].to_text()))
        {
            return Err(Error::invalid(format!(
                "field {:?}: it cannot link to {target}, because its value in {} is not the exact name of one.",
                field.name,
                quote(name)
            )));
        }
    }
    Ok(())
}

/// Gives 0 to the empty values of a field whose type now promises that.
pub(crate) async fn fill_empty_numbers(conn: &Conn, old: Option<&Meta>, new: &Meta) -> Result<()> {
    let numbers = redefined(old, new).filter(|field| !field.kind.empty().is_null());
    let (mut update, mut is_empty) = (Query::update(), Cond::any());
    // One statement, since each reads the whole table.
    for column in numbers.map(|field| &field.column) {
        let value = || Expr::col(column.clone());
        update.value(column.clone(), Func::coalesce([value(), Expr::cust("0")]));
        is_empty = is_empty.add(value().is_null());
    }
    if !is_empty.is_empty() {
        conn.execute(update.table(new.table.clone()).cond_where(is_empty)).await?;
    }
    Ok(())
}

fn redefined<'m>(old: Option<&'m Meta>, new: &'m Meta) -> impl Iterator<Item = &'m Field> {
    let is_as_it_was = move |field: &Field| {
        let old = old.and_then(|old| old.field(&field.name));
        old.is_some_and(|old| {
            (old.kind, old.length, old.is_virtual) == (field.kind, field.length, false)
                && old.link_target() == field.link_target()
        })
    };
    new.columns().filter(move |field| !new.is_virtual && !field.is_standard && !is_as_it_was(field))
}
