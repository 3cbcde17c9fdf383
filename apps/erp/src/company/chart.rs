//! The chart of accounts that a company starts with, and that goes when the company does.

use serde_json::json;
use synapse_core::{Context, Document, Error, ErrorKind, Object, Query, Result};

use super::{DEFAULT_ACCOUNTS, DOCTYPE};
use crate::linked::name_of;
use crate::{account, values};

struct Group {
    name: &'static str,
    root_type: &'static str,
    /// Each with its `account_type`.
    accounts: &'static [(&'static str, &'static str)],
}

const RECEIVABLE: &str = "Debtors";
const PAYABLE: &str = "Creditors";
const BANK: &str = "Bank";
const INCOME: &str = "Sales";
const EXPENSE: &str = "Cost of Goods Sold";
pub(crate) const RETAINED_EARNINGS: &str = "Retained Earnings";

const CHART: [Group; 5] = [
    Group {
        name: "Assets",
        root_type: "Asset",
        accounts: &[
            (RECEIVABLE, "Receivable"),
            (BANK, "Bank"),
            ("Cash", "Cash"),
            ("Input Tax", "Tax"),
            ("Equipment", "Fixed Asset"),
        ],
    },
    Group {
        name: "Liabilities",
        root_type: "Liability",
        accounts: &[(PAYABLE, "Payable"), ("Output Tax", "Tax")],
    },
    Group {
        name: "Equity",
        root_type: "Equity",
        accounts: &[
            ("Capital", "Equity"),
            (RETAINED_EARNINGS, "Equity"),
            ("Temporary Opening", "Temporary"),
        ],
    },
    Group {
        name: "Income",
        root_type: "Income",
        accounts: &[(INCOME, "Income Account"), ("Other Income", "Income Account")],
    },
    Group {
        name: "Expenses",
        root_type: "Expense",
        accounts: &[
            (EXPENSE, "Cost of Goods Sold"),
            ("Operating Expenses", "Expense Account"),
            ("Bank Charges", "Expense Account"),
            ("Write Off", "Expense Account"),
        ],
    },
];

pub(super) async fn create(cx: Context<'_>, company: &Document) -> Result<()> {
    let system = cx.system();
    for group in &CHART {
        let root = values(json!({
            "company": company.name(),
            "account_name": group.name,
            "root_type": group.root_type,
            "is_group": 1,
        }));
        let root = cx.tx.insert(&system, account::DOCTYPE, &root).await?;
        for (name, account_type) in group.accounts {
            let leaf = values(json!({
                "company": company.name(),
                "account_name": name,
                "account_type": account_type,
                "parent_account": root.name(),
            }));
            cx.tx.insert(&system, account::DOCTYPE, &leaf).await?;
        }
    }
    let defaults = values(json!({
        "default_receivable_account": account::full_name(RECEIVABLE, company),
        "default_income_account": account::full_name(INCOME, company),
        "default_payable_account": account::full_name(PAYABLE, company),
        "default_expense_account": account::full_name(EXPENSE, company),
        "default_bank_account": account::full_name(BANK, company),
    }));
    cx.tx.update(&system, DOCTYPE, company.name(), &defaults).await?;
    Ok(())
}

/// A company and its accounts link to each other, so neither could be deleted first.
pub(super) async fn delete(cx: Context<'_>, company: &Document) -> Result<()> {
    let system = cx.system();
    let no_defaults: Object =
        DEFAULT_ACCOUNTS.iter().map(|(field, _)| (field.to_string(), json!(null))).collect();
    cx.tx.update(&system, DOCTYPE, company.name(), &no_defaults).await?;

    let children_first = Query {
        order_by: Some("lft desc".into()),
        ..Query::new(json!({"company": company.name()}), &["name"])
    };
    for row in cx.tx.list(&system, account::DOCTYPE, &children_first).await?.rows {
        let name = name_of(&row);
        // The engine's refusal names whatever the system may read, which the caller may not.
        cx.tx.delete(&system, account::DOCTYPE, name).await.map_err(|error| {
            match error.kind() {
                ErrorKind::InvalidDocument => Error::invalid(
                    "A company cannot be deleted while any of its accounts is in use.",
                ),
                _ => error,
            }
        })?;
    }
    Ok(())
}
