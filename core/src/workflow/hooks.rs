//! Hooks of Workflow: checking one, and putting it to work.

use sea_orm::sea_query::{Expr, ExprTrait};
use serde_json::json;

use super::{DOCTYPE, State, Workflow, can_have_workflow};
use crate::db::Lock;
use crate::error::Faults;
use crate::meta::Storage;
use crate::store::{self, DOC};
use crate::text::{fold, quote};
use crate::{
    App, Context, Document, Error, Event, Field, FieldAccess, FieldType, Meta, Object, Query,
    Result, Tx,
};

const STATE: &str = "Workflow State";

pub(crate) fn hooks(app: App) -> App {
    app.hook(DOCTYPE, Event::Validate, |cx, doc| Box::pin(async move { validate(cx.tx, doc) }))
        .hook(DOCTYPE, Event::OnUpdate, |cx, doc| Box::pin(activate(cx, doc)))
}

fn validate(tx: &mut Tx, doc: &Document) -> Result<()> {
    // The engine reports a required field that is empty, once the hooks have run.
    let Some(doctype) = doc.text("document_type") else { return Ok(()) };
    let meta = tx.schema().get(doctype)?.clone();
    if !can_have_workflow(&meta) {
        return Err(Error::invalid(format!(
            "{doctype} cannot have a workflow, which is for the documents that people write."
        ))
        .on("document_type"));
    }
    let workflow = Workflow::read(doc)?;
    let mut faults = Faults::default();
    if let Some(field) = meta.field(&workflow.field) {
        faults.keep(
            check_state_field(&workflow, field).map_err(|error| error.on("workflow_state_field")),
        );
    }
    if workflow.states[0].docstatus != 0 {
        faults.push(
            Error::invalid("new documents start in the first, so its doc_status is 0.")
                .on("states"),
        );
    }
    for state in &workflow.states {
        let checked = check_state(tx, &workflow, &meta, state);
        faults.keep(checked.map_err(|error| error.at(format!("state {}", quote(&state.name)))));
    }
    for (transition, number) in workflow.transitions.iter().zip(1..) {
        let place = format!("transitions row {number}");
        let [from, to] =
            [transition.from, transition.to].map(|state| workflow.states[state].docstatus);
        if !matches!((from, to), (0, 0 | 1) | (1, 1 | 2)) {
            faults
                .push(Error::invalid(format!("{place}: docstatus cannot go from {from} to {to}.")));
        }
        let is_unknown = |name: &&str| {
            *name != "doctype" && meta.field(name).is_none() && meta.table(name).is_none()
        };
        let warning = match &transition.condition {
            Some(Err(reason)) => {
                Some(format!("it is never available, because in its condition {reason}."))
            }
            Some(Ok(condition)) => (condition
                .fields()
                .find(|name| is_unknown(name) && *name != workflow.field))
            .map(|name| {
                format!("its condition reads {}, which {doctype} does not have.", quote(name))
            }),
            None => None,
        };
        tx.warnings
            .extend(warning.map(|text| format!("Workflow {}: {place}: {text}", workflow.name)));
    }
    faults.finish()
}

fn check_state_field(workflow: &Workflow, field: &Field) -> Result<()> {
    let fits = match field.kind {
        FieldType::Link => field.link_target().map(fold) == Some(fold(STATE)),
        kind => kind.storage() == Storage::Text && !kind.is_link(),
    };
    if !fits || field.is_standard || field.is_virtual || field.unique || field.fetch.is_some() {
        let name = &field.name;
        return Err(Error::invalid(format!(
            "{name} cannot hold a state. Use a Data, a Select or a Link to {STATE}."
        )));
    }
    workflow.states.iter().try_for_each(|state| {
        (field.check_choice(&state.name))
            .map_err(|fault| Error::invalid(format!("{} {fault}", quote(&state.name))))
    })
}

fn check_state(tx: &Tx, workflow: &Workflow, meta: &Meta, state: &State) -> Result<()> {
    if state.docstatus > 0 && !meta.is_submittable {
        return Err(Error::invalid(format!(
            "{} is not submittable, so doc_status is 0.",
            meta.name
        )));
    }
    let Some((name, text)) = &state.update else { return Ok(()) };
    let refused = |error: Error| Error::invalid(error.to_string()).at("update_field");
    let field = FieldAccess::unlimited().readable(meta, name).map_err(refused)?;
    if !field.is_content() || *name == workflow.field {
        return Err(Error::invalid(format!("the site sets {name}.")).on("update_field"));
    }
    let value = field.parse(&json!(text), tx.zone()).map_err(refused)?;
    value.as_text().map_or(Ok(()), |text| {
        field
            .check_choice(text)
            .map_err(|fault| Error::invalid(format!("{} {fault}", quote(text))).on("update_value"))
    })
}

async fn activate(cx: Context<'_>, doc: &mut Document) -> Result<()> {
    if !doc.flag("is_active") {
        return Ok(());
    }
    let (workflow, doctype) = (Workflow::read(doc)?, doc.get("document_type").to_text());
    let system = cx.system();
    let tx = cx.tx;

    // Two activations at once would each miss the other, so they queue on the DocType.
    store::load_checked(&tx.conn, tx.schema().get("DocType")?, &doctype, &[], Lock::Exclusive)
        .await?;
    let rivals = json!({"document_type": doctype, "is_active": 1, "name": ["!=", doc.name()]});
    for rival in tx.list(&system, DOCTYPE, &Query::new(rivals, &["name"])).await?.rows {
        let inactive = Object::from_iter([("is_active".to_owned(), false.into())]);
        tx.update(&system, DOCTYPE, &rival.get("name").to_text(), &inactive).await?;
    }

    if tx.schema().get(&doctype)?.field(&workflow.field).is_none() {
        let field = json!({
            "dt": doctype, "fieldname": workflow.field, "label": STATE, "fieldtype": "Link",
            "options": STATE, "no_copy": 1, "ignore_user_permissions": 1,
        });
        let field = serde_json::from_value(field).map_err(Error::internal)?;
        tx.insert(&system, "Custom Field", &field).await?;
    }

    let meta = tx.schema().get(&doctype)?;
    let field = workflow.state_field(meta)?;
    for state in (0..=2).filter_map(|docstatus| workflow.first_state_with(docstatus)) {
        let has_docstatus = Expr::col((DOC, "docstatus")).eq(state.docstatus);
        store::replace(&tx.conn, meta, field, None, &state.name, has_docstatus).await?;
    }
    Ok(())
}
