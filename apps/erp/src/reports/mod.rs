//! The reports. Each sums in the database, as its reader, so it covers what they may read.

mod accounts;
mod ageing;
mod balance_sheet;
mod general_ledger;
mod periods;
mod profit_and_loss;
mod sales;
mod scope;
mod tax_summary;
mod trial_balance;

use synapse_core::{App, Column, Decimal, FieldType, Row};

use crate::account::DOCTYPE as ACCOUNT;
use crate::gl_entry::DOCTYPE as LEDGER;
use crate::period_closing_voucher::DOCTYPE as CLOSING;

/// The metrics of which [`net_debit`] is made.
const BOTH_SIDES: [&str; 2] = ["sum:debit", "sum:credit"];

pub(crate) fn declare(app: App) -> App {
    let reports = [
        ageing::receivable(),
        ageing::payable(),
        general_ledger::report(),
        trial_balance::report(),
        profit_and_loss::report(),
        balance_sheet::report(),
        tax_summary::report(),
        sales::report(),
    ];
    reports.into_iter().fold(app, App::report)
}

fn money(name: &str) -> Column {
    Column::new(name, FieldType::Currency)
}

fn number(row: &Row, column: &str) -> Decimal {
    row.get(column).as_decimal().unwrap_or_default()
}

fn text<'r>(row: &'r Row, column: &str) -> &'r str {
    row.get(column).as_text().unwrap_or_default()
}

fn net_debit(row: &Row) -> Decimal {
    number(row, "sum_debit") - number(row, "sum_credit")
}

fn add(sums: &mut [Decimal], amounts: &[Decimal]) {
    sums.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += amount);
}
