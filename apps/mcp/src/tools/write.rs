//! Tools that create a document or change its fields.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use synapse_core::{Action, Edit, Error, Json, Object, Result};

use super::result::written;
use crate::tool::{Call, Effect, Scalar, Tool, Values};

/// Opens a document, and checks the caller's expectations under its lock.
pub(super) async fn open(
    call: &Call<'_>,
    doctype: &str,
    name: &str,
    action: Action,
    expect: &Values,
) -> Result<Edit> {
    let edit = call.tx.edit(call.actor, doctype, name, action).await?;
    edit.expect(&expect.0).map(|()| edit)
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct CreateDoc {
    doctype: String,
    /// Values by fieldname. A table is a list of objects: {"customer": "Acme", "items": [{"item_code": "A", "qty": 2}]}.
    values: Values,
}

impl Tool for CreateDoc {
    const NAME: &str = "create_doc";
    const TITLE: &str = "Create a document";
    const DESCRIPTION: &str = "Creates a document and returns its `name` and, in `changes`, its values. A \
        submittable document starts as a draft, and takes effect only with submit_doc. Leave out read-only fields, \
        and `name` unless describe_doctype says `name_required`. Give any write an `idempotency_key` and resend it \
        after a timeout, so that it happens once.";
    const EFFECT: Effect = Effect::Adds;
    const ACTION: Option<Action> = Some(Action::Write);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let saved = call.tx.insert(call.actor, &self.doctype, &self.values.0).await?;
        Ok(written(&call, &saved, json!({"docstatus": saved.docstatus()})))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct UpdateDoc {
    doctype: String,
    name: String,
    /// New values by fieldname. null clears a field.
    values: Values,
    /// Values that you last read, by fieldname, such as `modified`. If any differs now, nothing is changed.
    #[serde(default)]
    expect: Values,
}

impl Tool for UpdateDoc {
    const NAME: &str = "update_doc";
    const TITLE: &str = "Update a document";
    const DESCRIPTION: &str = "Changes only the given fields. A table that you send REPLACES the \
        stored one: a row with its `name` is updated, one without is added, and all others are \
        removed. To change only some rows use the row tools. After submit, only `allow_on_submit` fields can change.";
    const EFFECT: Effect = Effect::Changes;
    const ACTION: Option<Action> = Some(Action::Write);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        if self.values.0.is_empty() {
            return Err(Error::input(
                "The argument values is empty. Give at least one field to change.",
            ));
        }
        let mut edit = open(&call, &self.doctype, &self.name, Action::Write, &self.expect).await?;
        edit.set(&self.values.0)?;
        let own = json!({"updated_fields": Vec::from_iter(self.values.0.keys()), "removed_rows": edit.removed_rows()});
        let saved = call.tx.finish(edit).await?;
        Ok(written(&call, &saved, own))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct SetValue {
    doctype: String,
    name: String,
    fieldname: String,
    /// null clears the field.
    value: Scalar,
    /// As in update_doc.
    #[serde(default)]
    expect: Values,
}

impl Tool for SetValue {
    const NAME: &str = "set_value";
    const TITLE: &str = "Set one field";
    const DESCRIPTION: &str =
        "Changes one field, as update_doc would. For a row's field use set_child_value.";
    const EFFECT: Effect = Effect::Changes;
    const ACTION: Option<Action> = Some(Action::Write);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let Self { doctype, name, fieldname, value, expect } = self;
        UpdateDoc {
            doctype,
            name,
            values: Values(Object::from_iter([(fieldname, value.0)])),
            expect,
        }
        .run(call)
        .await
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ReplaceInField {
    doctype: String,
    name: String,
    field: String,
    /// Literal text. Case matters.
    find: String,
    replace: String,
    #[schemars(range(min = 1))]
    expect_count: Option<u32>,
    /// As in update_doc.
    #[serde(default)]
    expect: Values,
}

impl Tool for ReplaceInField {
    const NAME: &str = "replace_in_field";
    const TITLE: &str = "Replace text in a field";
    const DESCRIPTION: &str = "Edits a long text without resending it: replaces every occurrence in \
        one field, only if there are exactly `expect_count` (default 1).";
    const EFFECT: Effect = Effect::Anything;
    const ACTION: Option<Action> = Some(Action::Write);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        if self.find.is_empty() {
            return Err(Error::input(
                "The argument find is empty. To replace the whole value, use set_value.",
            ));
        }
        let mut edit = open(&call, &self.doctype, &self.name, Action::Write, &self.expect).await?;
        let text = edit.text(&self.field)?;
        let (found, expected) = (text.matches(&self.find).count(), self.expect_count.unwrap_or(1));
        if found != expected as usize {
            return Err(Error::conflict(format!(
                "The text occurs {found} times in {}, not {expected}. Nothing was changed. Read the field, then adjust find or expect_count.",
                self.field
            )));
        }
        // Many short matches and a long replacement could make more than any request may hold.
        let most = call.tx.site().options().max_body_bytes;
        if text.len() - found * self.find.len() + found.saturating_mul(self.replace.len()) > most {
            return Err(Error::input(format!(
                "With these replacements {} would be longer than {most} bytes.",
                self.field
            )));
        }
        let replaced = text.replace(&self.find, &self.replace);
        edit.set(&Object::from_iter([(self.field.clone(), replaced.into())]))?;
        let saved = call.tx.finish(edit).await?;
        Ok(written(&call, &saved, json!({"field": self.field, "replaced": found})))
    }
}
