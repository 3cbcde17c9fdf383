//! Tools that change some rows of a table. Each runs the parent's real save, so totals follow.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use synapse_core::{Action, Edit, Error, Json, Result, Saved, fold};

use super::result::{effects, joined};
use super::write;
use crate::tool::{Call, Effect, Tool, Values};

#[derive(Deserialize, JsonSchema)]
struct Table {
    parent_doctype: String,
    parent_name: String,
    child_field: String,
}

impl Table {
    async fn open(&self, call: &Call<'_>, expect: &Values) -> Result<Edit> {
        write::open(call, &self.parent_doctype, &self.parent_name, Action::Write, expect).await
    }

    /// Comes after the expectations, as every rule of the document does.
    fn require_draft(&self, edit: &Edit) -> Result<()> {
        match edit.docstatus() {
            0 => Ok(()),
            docstatus => Err(Error::invalid(format!(
                "{} {:?} is {}, and the row tools work only on drafts.",
                self.parent_doctype,
                self.parent_name,
                if docstatus == 1 { "submitted" } else { "cancelled" }
            ))),
        }
    }

    fn result(&self, call: &Call, saved: &Saved, own: Json) -> Json {
        let table = json!({"parent_doctype": saved.doctype(), "parent_name": saved.name(), "child_field": self.child_field});
        joined([table, own, effects(call, saved)])
    }

    /// Checks every edit before it makes any, then saves once.
    async fn change(
        &self,
        call: &mut Call<'_>,
        edits: &[RowEdit],
        expect: &Values,
    ) -> Result<Saved> {
        let mut edit = self.open(call, expect).await?;
        let mut seen = HashSet::new();
        for row in edits {
            if row.changes.0.is_empty() {
                return Err(Error::input(
                    "The argument changes is empty. Give at least one field to change.",
                ));
            }
            if !seen.insert(fold(&row.row_name)) {
                return Err(Error::input(
                    "Two edits have the same row_name. Put a row's changes in one edit.",
                ));
            }
            edit.expect_in_row(&self.child_field, &row.row_name, &row.expect.0)?;
        }
        self.require_draft(&edit)?;
        for row in edits {
            edit.set_row(&self.child_field, &row.row_name, &row.changes.0)?;
        }
        call.tx.finish(edit).await
    }
}

#[derive(Deserialize, JsonSchema)]
struct RowEdit {
    /// The row's `name`, not its position.
    row_name: String,
    changes: Values,
    /// The row's values, as in update_doc.
    #[serde(default)]
    expect: Values,
}

impl RowEdit {
    fn outcome(&self) -> Json {
        json!({"row_name": self.row_name, "updated_fields": Vec::from_iter(self.changes.0.keys())})
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct AddChild {
    #[serde(flatten)]
    table: Table,
    values: Values,
    /// The parent's values, as in update_doc.
    #[serde(default)]
    expect: Values,
}

impl Tool for AddChild {
    const NAME: &str = "add_child";
    const TITLE: &str = "Add a row";
    const DESCRIPTION: &str =
        "Appends a row to a draft's table, recomputes totals and returns `row_name`.";
    const EFFECT: Effect = Effect::Adds;
    const ACTION: Option<Action> = Some(Action::Write);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let table = &self.table;
        let mut edit = table.open(&call, &self.expect).await?;
        table.require_draft(&edit)?;
        let row = edit.add_row(&table.child_field, &self.values.0)?;
        let saved = call.tx.finish(edit).await?;
        Ok(table.result(
            &call,
            &saved,
            json!({"row_name": row, "idx": saved.row_number(&table.child_field, &row)}),
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct SetChildValue {
    #[serde(flatten)]
    table: Table,
    #[serde(flatten)]
    edit: RowEdit,
}

impl Tool for SetChildValue {
    const NAME: &str = "set_child_value";
    const TITLE: &str = "Change a row";
    const DESCRIPTION: &str = "Changes one row of a draft's table and recomputes totals. \
        For several rows use set_child_rows.";
    const EFFECT: Effect = Effect::Changes;
    const ACTION: Option<Action> = Some(Action::Write);

    async fn run(self, mut call: Call<'_>) -> Result<Json> {
        let saved = self
            .table
            .change(&mut call, std::slice::from_ref(&self.edit), &Values::default())
            .await?;
        Ok(self.table.result(&call, &saved, self.edit.outcome()))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct SetChildRows {
    #[serde(flatten)]
    table: Table,
    edits: Vec<RowEdit>,
    /// The parent's values, as in update_doc.
    #[serde(default)]
    expect: Values,
}

impl Tool for SetChildRows {
    const NAME: &str = "set_child_rows";
    const TITLE: &str = "Change several rows";
    const DESCRIPTION: &str = "Changes several rows of a draft's table in one save, all or none.";
    const EFFECT: Effect = Effect::Changes;
    const ACTION: Option<Action> = Some(Action::Write);

    async fn run(self, mut call: Call<'_>) -> Result<Json> {
        if self.edits.is_empty() {
            return Err(Error::input(
                "The argument edits is empty. Give at least one row to change.",
            ));
        }
        let saved = self.table.change(&mut call, &self.edits, &self.expect).await?;
        let rows: Vec<_> = self.edits.iter().map(RowEdit::outcome).collect();
        Ok(self.table.result(&call, &saved, json!({"row_count": rows.len(), "rows": rows})))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct DeleteChild {
    #[serde(flatten)]
    table: Table,
    /// The row's `name`, not its position.
    row_name: String,
    /// The row's values, as in update_doc.
    #[serde(default)]
    expect: Values,
}

impl Tool for DeleteChild {
    const NAME: &str = "delete_child";
    const TITLE: &str = "Remove a row";
    const DESCRIPTION: &str = "Removes a row from a draft's table and recomputes totals.";
    const EFFECT: Effect = Effect::Changes;
    const ACTION: Option<Action> = Some(Action::Write);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let table = &self.table;
        let mut edit = table.open(&call, &Values::default()).await?;
        edit.expect_in_row(&table.child_field, &self.row_name, &self.expect.0)?;
        table.require_draft(&edit)?;
        edit.remove_row(&table.child_field, &self.row_name)?;
        let saved = call.tx.finish(edit).await?;
        Ok(table.result(&call, &saved, json!({"deleted_row": self.row_name})))
    }
}
