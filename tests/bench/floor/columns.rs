//! The columns of an invoice and of its rows, and their values in JSON.

use chrono::{NaiveDate, NaiveDateTime};
use sea_orm::prelude::Decimal;
use sea_orm::sea_query::Expr;
use sea_orm::{DbErr, QueryResult};
use serde_json::{Map, Value, json};

use self::Kind::{Date, Number, Text, Time, Whole};

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Text,
    Whole,
    Number,
    Date,
    Time,
}

pub(super) type Column = (&'static str, Kind);

/// What `create_doc` is given.
pub(super) const GIVEN: [Column; 12] = [
    ("customer", Text),
    ("territory", Text),
    ("posting_date", Date),
    ("due_date", Date),
    ("po_no", Text),
    ("contact_email", Text),
    ("total_qty", Number),
    ("net_total", Number),
    ("tax_total", Number),
    ("grand_total", Number),
    ("outstanding_amount", Number),
    ("remarks", Text),
];
pub(super) const GIVEN_IN_A_ROW: [Column; 5] = [
    ("item_code", Text),
    ("description", Text),
    ("qty", Number),
    ("rate", Number),
    ("amount", Number),
];

/// What `get_doc` shows as well.
pub(super) const ADDED: [Column; 10] = [
    ("name", Text),
    ("owner", Text),
    ("creation", Time),
    ("modified", Time),
    ("modified_by", Text),
    ("docstatus", Whole),
    ("status", Text),
    ("currency", Text),
    ("is_return", Whole),
    ("amended_from", Text),
];
pub(super) const ADDED_IN_A_ROW: [Column; 3] = [("name", Text), ("idx", Whole), ("uom", Text)];

pub(super) const LISTED: [Column; 5] = [
    ("name", Text),
    ("customer", Text),
    ("posting_date", Date),
    ("grand_total", Number),
    ("status", Text),
];

/// Of a row that was selected with these columns.
pub(super) fn to_json(row: &QueryResult, columns: &[Column]) -> Result<Value, DbErr> {
    let mut object = Map::with_capacity(columns.len());
    for (at, (name, kind)) in columns.iter().enumerate() {
        let value = match kind {
            Text => row.try_get_by_index::<Option<String>>(at)?.into(),
            Whole => row.try_get_by_index::<i64>(at)?.into(),
            Number => f64::try_from(row.try_get_by_index::<Decimal>(at)?).ok().into(),
            Date => json!(row.try_get_by_index::<NaiveDate>(at)?),
            Time => json!(row.try_get_by_index::<NaiveDateTime>(at)?),
        };
        object.insert((*name).to_owned(), value);
    }
    Ok(object.into())
}

pub(super) fn from_json(object: &Value, &(name, kind): &Column) -> (&'static str, Expr) {
    let (value, text) = (&object[name], object[name].as_str());
    let value = match kind {
        Text => text.into(),
        Whole => value.as_i64().into(),
        Number => value.as_f64().and_then(|number| Decimal::try_from(number).ok()).into(),
        Date => text.and_then(|text| text.parse::<NaiveDate>().ok()).into(),
        Time => text.and_then(|text| text.parse::<NaiveDateTime>().ok()).into(),
    };
    (name, value)
}
