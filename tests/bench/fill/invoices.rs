//! Copies of the imported invoices, with their rows and their search tokens.

use chrono::{TimeDelta, Utc};
use sea_orm::{ConnectionTrait, DatabaseConnection, DbErr};

use super::bulk::{Table, time};
use crate::dataset::{DISTINCT, INVOICE, INVOICE_TABLE, ROW_TABLE, SERIES, invoice_name};

const TOKENS: &str = "synapse_search_token";

/// Repeats the invoices until there are `count`, each modified after the one before.
pub(super) async fn multiply(db: &DatabaseConnection, count: usize) -> Result<(), DbErr> {
    let start = Utc::now() - TimeDelta::days(365);
    let modified =
        |offset: usize| time(db, start + TimeDelta::seconds(offset as i64), "substr(name, 6)");
    let first = modified(0);
    let backdate =
        format!(r#"UPDATE "{INVOICE_TABLE}" SET creation = {first}, modified = {first}"#);
    db.execute_unprepared(&backdate).await?;

    let invoices = Table::open(db, INVOICE_TABLE).await?;
    let (rows, tokens) = (Table::open(db, ROW_TABLE).await?, Table::open(db, TOKENS).await?);
    for offset in (DISTINCT..count).step_by(DISTINCT) {
        let last = invoice_name(DISTINCT.min(count - offset));
        let number = |of: &str| format!("(CAST(substr({of}, 5) AS INTEGER) + {offset})");
        let digits = |of: &str| format!("substr('' || (10000000 + {}), 2)", number(of));
        let (name, parent) = (digits("name"), digits("parent"));
        let (key, po_no) = (format!("'inv-' || {name}"), format!("'PO-' || {}", number("name")));
        let (name, parent) = (format!("'INV-' || {name}"), format!("'INV-' || {parent}"));
        let modified = modified(offset);

        let changes: [(&str, &str); _] = [
            ("name", &name),
            ("name:key", &key),
            ("po_no", &po_no),
            ("creation", &modified),
            ("modified", &modified),
        ];
        invoices.copy(&changes, &format!("name <= '{last}'")).await?;

        // Imported rows have names of ten characters. These sort after them, and in order.
        let row = format!("'~{:04}' || name", offset / DISTINCT);
        let changes: [(&str, &str); _] = [("name", &row), ("parent", &parent)];
        rows.copy(&changes, &format!("name < '~' AND parent <= '{last}'")).await?;

        // A number is a token both with and without its leading zeros, if it has any.
        let is_padded = "token = substr(name, 5)";
        let token = format!(
            "CASE WHEN field = 'customer' OR token IN ('inv', 'po') THEN token \
             WHEN {is_padded} THEN {} ELSE '' || {} END",
            digits("name"),
            number("name")
        );
        let first_unpadded = invoice_name(1_000_000_usize.saturating_sub(offset));
        let originals = format!(
            "doctype = '{INVOICE}' AND name <= '{last}' \
             AND NOT ({is_padded} AND name >= '{first_unpadded}')"
        );
        tokens.copy(&[("name", name.as_str()), ("token", token.as_str())], &originals).await?;
    }
    for table in [invoices, rows, tokens] {
        table.close().await?;
    }
    end_at(db, count).await
}

/// Removes the invoices after this number, and has the series go on from it.
pub(super) async fn end_at(db: &DatabaseConnection, count: usize) -> Result<(), DbErr> {
    let last = invoice_name(count);
    for sql in [
        format!(r#"DELETE FROM "{INVOICE_TABLE}" WHERE name > '{last}'"#),
        format!(r#"DELETE FROM "{ROW_TABLE}" WHERE parent > '{last}'"#),
        format!("DELETE FROM {TOKENS} WHERE doctype = '{INVOICE}' AND name > '{last}'"),
        format!(r#"UPDATE synapse_series SET "current" = {count} WHERE prefix = '{SERIES}'"#),
    ] {
        db.execute_unprepared(&sql).await?;
    }
    Ok(())
}
