//! A workflow as one actor may know it.

use serde_json::json;

use super::{State, Transition};
use crate::{Action, Actor, Json, Meta, Result, Tx};

#[doc(hidden)]
impl Tx {
    /// The DocType's active workflow, in the keys of a Workflow document. A `condition` or
    /// `update_field` that tells of a hidden field is left out, and `has_condition` remains.
    pub async fn describe_workflow(&self, actor: &Actor, meta: &Meta) -> Result<Option<Json>> {
        let Some(workflow) = self.workflow(meta).await? else { return Ok(None) };
        actor.allow(meta, Action::Read)?;
        let access = self.field_access(actor, meta);
        let is_readable = |name: &str| meta.field(name).is_some_and(|field| access.can_read(field));
        let state = |state: &State| {
            let mut shown = json!({"state": state.name, "doc_status": state.docstatus, "allow_edit": state.editors});
            if let Some((field, value)) =
                state.update.as_ref().filter(|(field, _)| is_readable(field))
            {
                shown["update_field"] = json!(field);
                shown["update_value"] = json!(value);
            }
            shown
        };
        let transition = |transition: &Transition| {
            let mut shown = json!({
                "state": workflow.states[transition.from].name,
                "action": transition.action,
                "next_state": workflow.states[transition.to].name,
                "allowed": transition.role,
                "allow_self_approval": transition.allows_owner,
            });
            if let Some(condition) = &transition.condition {
                match condition.as_ref().ok().and_then(|it| it.text_for(&access, meta, None)) {
                    Some(text) => shown["condition"] = text.into(),
                    None => shown["has_condition"] = true.into(),
                }
            }
            shown
        };
        Ok(Some(json!({
            "name": workflow.name,
            "state_field": is_readable(&workflow.field).then_some(&workflow.field),
            "states": Json::from_iter(workflow.states.iter().map(state)),
            "transitions": Json::from_iter(workflow.transitions.iter().map(transition)),
        })))
    }
}
