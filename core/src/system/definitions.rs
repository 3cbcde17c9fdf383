//! Hooks of the documents that define DocTypes. A change to one takes effect in its transaction.

use crate::text::quote;
use crate::{App, Context, Document, Error, Event, Json, Object, Result};

/// Each customising DocType, with its field that names the DocType customised.
const CUSTOMISING: [(&str, &str); 3] =
    [("Custom Field", "dt"), ("Property Setter", "doc_type"), ("Custom DocPerm", "parent")];

pub(super) fn hooks(app: App) -> App {
    let app = app
        .hook("DocType", Event::BeforeValidate, |cx, doc| {
            Box::pin(async move { prepare_doctype(&cx, doc) })
        })
        .hook("DocType", Event::OnUpdate, |cx, doc| Box::pin(redefine_doctype(cx, doc)))
        .hook("DocType", Event::OnTrash, |cx, doc| Box::pin(check_unused(cx, doc)))
        .hook("DocType", Event::AfterDelete, |cx, doc| Box::pin(redefine_doctype(cx, doc)))
        .hook("Property Setter", Event::Validate, |cx, doc| {
            Box::pin(async move { check_setter(&cx, doc) })
        });
    CUSTOMISING.into_iter().fold(app, |app, (doctype, field)| {
        [Event::OnUpdate, Event::AfterDelete].into_iter().fold(app, |app, event| {
            app.hook(doctype, event, move |cx, doc| {
                Box::pin(cx.tx.redefine(doc.text(field).unwrap_or_default()))
            })
        })
    })
}

fn refuse_built_in(cx: &Context, doc: &Document) -> Result<()> {
    match cx.tx.doctype(doc.name()).and_then(|meta| meta.controller.app) {
        Some(app) if !cx.tx.is_installing => Err(Error::invalid(format!(
            "{} is built in, as part of {app}. Change it with a Custom Field, Property Setter or Custom DocPerm.",
            doc.name()
        ))),
        _ => Ok(()),
    }
}

/// Applies a file's `field_order` once, so that the rows' own order is the truth from then on.
fn prepare_doctype(cx: &Context, doc: &mut Document) -> Result<()> {
    refuse_built_in(cx, doc)?;
    let Some(mut other_keys) =
        doc.text("other_keys").and_then(|text| serde_json::from_str::<Object>(text).ok())
    else {
        return Ok(());
    };
    if let Some(Json::Array(order)) = other_keys.shift_remove("field_order") {
        let place =
            |row: &Document| order.iter().position(|name| name.as_str() == row.text("fieldname"));
        doc.rows_mut("fields")?.sort_by_cached_key(|row| place(row).unwrap_or(order.len()));
        doc.set("other_keys", Json::from(other_keys).to_string())?;
    }
    Ok(())
}

async fn redefine_doctype(cx: Context<'_>, doc: &mut Document) -> Result<()> {
    // An app's DocTypes are in the schema before their documents are written.
    if cx.tx.is_installing && cx.tx.doctype(doc.name()).is_some_and(|meta| meta.is_built_in()) {
        return Ok(());
    }
    cx.tx.redefine(doc.name()).await
}

async fn check_unused(cx: Context<'_>, doc: &mut Document) -> Result<()> {
    refuse_built_in(&cx, doc)?;
    match cx.tx.doctype(doc.name()) {
        Some(meta) if cx.tx.has_documents(meta).await? => {
            Err(Error::invalid(format!("{} has documents. Delete them first.", doc.name())))
        }
        _ => Ok(()),
    }
}

fn check_setter(cx: &Context, doc: &Document) -> Result<()> {
    let property = doc.text("property").unwrap_or_default();
    let is_for_field = doc.text("doctype_or_field") == Some("DocField");
    if is_for_field && doc.text("field_name").is_none() {
        return Err(Error::invalid("a Property Setter for a DocField needs it.").on("field_name"));
    }
    let target = doc.text("doc_type").and_then(|name| cx.tx.doctype(name));
    if target.is_some_and(|meta| meta.relies_on(property)) {
        return Err(Error::invalid(format!(
            "the code of a built-in DocType relies on its {}.",
            quote(property)
        ))
        .on("property"));
    }
    Ok(())
}
