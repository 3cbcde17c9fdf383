//! Tools that submit, cancel, delete or operate on a document.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use synapse_core::{Action, Json, Result, Saved};

use super::result::{joined, written};
use super::write;
use crate::tool::{Call, Effect, Tool, Values};

#[derive(Deserialize, JsonSchema)]
struct Subject {
    doctype: String,
    name: String,
    /// As in update_doc.
    #[serde(default)]
    expect: Values,
}

impl Subject {
    async fn apply(&self, call: &mut Call<'_>, action: Action) -> Result<Saved> {
        let edit = write::open(call, &self.doctype, &self.name, action, &self.expect).await?;
        call.tx.finish(edit).await
    }

    async fn change_docstatus(&self, mut call: Call<'_>, action: Action) -> Result<Json> {
        let saved = self.apply(&mut call, action).await?;
        Ok(written(&call, &saved, json!({"docstatus": saved.docstatus()})))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct SubmitDoc(Subject);

impl Tool for SubmitDoc {
    const NAME: &str = "submit_doc";
    const TITLE: &str = "Submit a document";
    const DESCRIPTION: &str = "Makes a draft final (docstatus 1) and lets it take effect, as when an invoice is posted to \
        the ledger. After that it cannot be edited or deleted, only cancelled.";
    const EFFECT: Effect = Effect::Changes;
    const ACTION: Option<Action> = Some(Action::Submit);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        self.0.change_docstatus(call, Action::Submit).await
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct CancelDoc(Subject);

impl Tool for CancelDoc {
    const NAME: &str = "cancel_doc";
    const TITLE: &str = "Cancel a document";
    const DESCRIPTION: &str = "Cancels a submitted document (docstatus 2) and reverses its effects. It cannot be undone, \
        and is refused while other submitted documents link to it.";
    const EFFECT: Effect = Effect::Changes;
    const ACTION: Option<Action> = Some(Action::Cancel);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        self.0.change_docstatus(call, Action::Cancel).await
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct AmendDoc {
    doctype: String,
    name: String,
    /// As in update_doc. Rows may have their names in the cancelled document.
    #[serde(default)]
    values: Values,
}

impl Tool for AmendDoc {
    const NAME: &str = "amend_doc";
    const TITLE: &str = "Amend a document";
    const DESCRIPTION: &str = "Corrects a cancelled document: copies it to a new draft with `values` applied, \
        and returns its `name`. Works once per document.";
    const EFFECT: Effect = Effect::Adds;
    const ACTION: Option<Action> = Some(Action::Write);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let mut edit = call.tx.amend(call.actor, &self.doctype, &self.name).await?;
        edit.set(&self.values.0)?;
        let saved = call.tx.finish(edit).await?;
        Ok(written(&call, &saved, json!({"docstatus": saved.docstatus()})))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct DeleteDoc(Subject);

impl Tool for DeleteDoc {
    const NAME: &str = "delete_doc";
    const TITLE: &str = "Delete a document";
    const DESCRIPTION: &str =
        "Deletes a document and its rows. Refused if it is submitted or others link to it.";
    const EFFECT: Effect = Effect::Changes;
    const ACTION: Option<Action> = Some(Action::Delete);

    async fn run(self, mut call: Call<'_>) -> Result<Json> {
        let saved = self.0.apply(&mut call, Action::Delete).await?;
        Ok(written(&call, &saved, json!({"deleted": true})))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct RunOperation {
    #[serde(flatten)]
    subject: Subject,
    operation: String,
    #[serde(default)]
    args: Values,
    /// Also save what it changes in this document.
    #[serde(default)]
    save: bool,
}

impl Tool for RunOperation {
    const NAME: &str = "run_operation";
    const TITLE: &str = "Run an operation";
    const DESCRIPTION: &str = "Runs an operation from describe_doctype on a document, and returns \
        its `result`. It may write other documents.";
    const EFFECT: Effect = Effect::Anything;
    const ACTION: Option<Action> = Some(Action::Operate);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let Subject { doctype, name, expect } = &self.subject;
        let edit = call.tx.edit_for(call.actor, doctype, name, &self.operation, self.save).await?;
        edit.expect(&expect.0)?;
        let (result, saved) = call.tx.operate(edit, &self.operation, &self.args.0).await?;
        let own = json!({"operation": self.operation, "docstatus": saved.docstatus()});
        Ok(written(&call, &saved, joined([own, Json::from_iter([("result", result)])])))
    }
}
