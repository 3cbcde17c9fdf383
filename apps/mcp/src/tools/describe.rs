//! `describe_doctype`: a DocType as this caller may know it.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use synapse_core::{
    Action, Ceiling, Error, ErrorKind, Field, FieldAccess, Json, Meta, Object, Operation, Result,
    Right,
};

use crate::tool::{Call, Effect, Tool};

#[derive(Deserialize, JsonSchema)]
pub(super) struct DescribeDoctype {
    doctype: String,
}

impl Tool for DescribeDoctype {
    const NAME: &str = "describe_doctype";
    const TITLE: &str = "Describe a DocType";
    const DESCRIPTION: &str = "Shows a DocType's fields, tables, operations and workflow. Call it before you filter or write: \
        other tools take each `fieldname`, never the label. `options` is \
        a Link's DocType, or a Select's choices, one a line. The site fills in `read_only` fields and \
        defaults. `standard_fields` are only read and filtered on.";
    const EFFECT: Effect = Effect::Reads;
    const ACTION: Option<Action> = Some(Action::Read);

    async fn run(self, call: Call<'_>) -> Result<Json> {
        let meta = call
            .tx
            .doctype(&self.doctype)
            .ok_or_else(|| Error::not_found("There is no such DocType."))?;
        let (access, is_writable) = if meta.is_child {
            access_through_parent(&call, meta)?
        } else {
            (own_access(&call, meta)?, true)
        };
        let title = meta
            .title_field
            .as_deref()
            .filter(|name| meta.field(name).is_some_and(|field| access.may_know(field)));
        let standard: Vec<_> = meta
            .fields()
            .iter()
            .filter(|field| field.is_standard)
            .map(|field| &field.name)
            .collect();
        let mut operations = Vec::new();
        for operation in
            meta.operations().filter(|_| call.caller.grants.allow(meta, Action::Operate).is_ok())
        {
            operations.extend(
                call.tx
                    .may(call.actor, meta, operation.right)?
                    .then(|| describe_operation(operation)),
            );
        }
        Ok(json!({
            "doctype": meta.name,
            "description": meta.description,
            "is_submittable": meta.is_submittable,
            "is_tree": meta.is_tree(),
            "is_single": meta.is_single,
            "name_required": meta.is_named_by_caller(),
            "title_field": title,
            "standard_fields": standard,
            "fields": describe_fields(meta, (!meta.is_child).then_some(meta), &access, is_writable),
            "operations": operations,
            "workflow": call.tx.describe_workflow(call.actor, meta).await?,
        }))
    }
}

fn own_access(call: &Call, meta: &Meta) -> Result<FieldAccess> {
    call.caller.grants.allow(meta, Action::Read)?;
    if !call.tx.may(call.actor, meta, Right::Read)?
        && !call.tx.may(call.actor, meta, Right::Create)?
    {
        return Err(Error::not_permitted(format!(
            "{} has no permission to read {}.",
            call.actor.name(),
            meta.name
        )));
    }
    Ok(call.tx.field_access(call.actor, meta))
}

/// Also says whether the rows can be written there.
fn access_through_parent(call: &Call, child: &Meta) -> Result<(FieldAccess, bool)> {
    call.caller.grants.allow_rows(child, Action::Read)?;
    let through = |parent: &Meta| {
        let mut tables = parent
            .tables()
            .iter()
            .filter(|table| table.child.as_ref().is_some_and(|meta| meta.name == child.name));
        let access = own_access(call, parent).ok()?;
        let is_writable = access.can_write_rows(tables.find(|table| access.can_read_rows(table))?);
        Some((access, is_writable))
    };
    call.tx.doctypes().find_map(|parent| through(parent)).ok_or_else(|| {
        Error::new(
            ErrorKind::NotGranted,
            format!("{} is a child table of no DocType that you may read.", child.name),
        )
    })
}

/// `top` is the DocType of the whole document, if it is known. No field of a row can be written
/// unless its table `is_writable`.
fn describe_fields(
    meta: &Meta,
    top: Option<&Meta>,
    access: &FieldAccess,
    is_writable: bool,
) -> Vec<Object> {
    let describe = |field: &Field, is_writable: bool| {
        let mut described = describe_field(field, is_writable && access.can_write(field));
        for (key, text) in field.conditional_rules(access, meta, top) {
            described.insert(key.into(), text.unwrap_or("a field that you may not read").into());
        }
        described
    };
    let values = meta.fields().iter().filter(|field| !field.is_standard && access.may_know(field));
    let tables = meta.tables().iter().filter(|table| access.can_read_rows(table)).map(|table| {
        let is_writable = access.can_write_rows(table);
        let mut described = describe(&table.field, is_writable);
        let rows =
            table.child.as_ref().map(|child| describe_fields(child, top, access, is_writable));
        described.insert("fields".into(), rows.unwrap_or_default().into());
        described
    });
    values.map(|field| describe(field, is_writable)).chain(tables).collect()
}

/// Leaves out what is empty or false, since a model reads every byte.
fn describe_field(field: &Field, is_writable: bool) -> Object {
    let default =
        field.default.as_ref().filter(|_| field.kind != synapse_core::FieldType::Password);
    let keys = [
        ("fieldname", json!(field.name)),
        ("label", json!(field.label)),
        ("fieldtype", json!(field.kind.name())),
        ("options", json!(field.options)),
        ("required", json!(field.required)),
        ("read_only", json!(!is_writable)),
        ("unique", json!(field.unique)),
        ("allow_on_submit", json!(field.allow_on_submit && is_writable)),
        ("default", json!(default)),
        ("description", json!(field.description)),
    ];
    keys.into_iter()
        .filter(|(_, value)| !value.is_null() && *value != false)
        .map(|(key, value)| (key.into(), value))
        .collect()
}

fn describe_operation(operation: &Operation) -> Json {
    let arguments: Vec<_> =
        operation.arguments.iter().map(|argument| describe_field(argument, true)).collect();
    json!({"operation": operation.name, "description": operation.description, "args": arguments})
}
