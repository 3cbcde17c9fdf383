//! The actions that a form offers: those that the engine would let this user take now.

use synapse_core::{Document, Operation, Result, Right, Rights};

use super::actions::ARGUMENT;
use super::control::Control;
use crate::desk::display::in_words;
use crate::desk::{Visit, admin};

pub(super) struct Offers<'a> {
    pub(super) rights: Rights,
    pub(super) write: bool,
    pub(super) submit: bool,
    pub(super) cancel: bool,
    pub(super) amend: bool,
    pub(super) duplicate: bool,
    pub(super) rename: bool,
    pub(super) delete: bool,
    pub(super) workflow_actions: Vec<String>,
    pub(super) operations: Vec<OperationForm<'a>>,
    /// Another page about the document, as label and address.
    pub(super) page: Option<(&'static str, String)>,
    /// The document is the definition of a built-in DocType, which is customised, never edited.
    pub(super) is_built_in: bool,
}

pub(super) struct OperationForm<'a> {
    pub(super) operation: &'a Operation,
    pub(super) label: String,
    pub(super) arguments: Vec<Control<'a>>,
}

impl<'a> Offers<'a> {
    pub(super) async fn on(visit: &Visit, doc: &'a Document) -> Result<Self> {
        let (tx, meta, name) = (&visit.tx, doc.meta(), doc.name());
        let rights = tx.rights(visit.user(), &meta.name, name).await?;
        let is_built_in =
            meta.name == "DocType" && tx.doctype(name).is_some_and(|it| it.is_built_in());
        let can = |right| rights.usable.contains(&right);
        let write = can(Right::Write) && !is_built_in;
        let operations = meta.operations().filter(|operation| {
            let may_make = |doctype| tx.doctype(doctype).is_some_and(|it| visit.may_create(it));
            rights.held.contains(&operation.right)
                && !meta.is_written_by_the_system()
                && operation.is_offered(doc)
                && operation.makes.is_none_or(may_make)
        });
        let workflow_actions = tx.workflow_actions(&visit.actor, &meta.name, name).await?;
        Ok(Self {
            write,
            submit: can(Right::Submit),
            cancel: can(Right::Cancel),
            amend: can(Right::Amend),
            duplicate: can(Right::Create),
            rename: write && meta.allow_rename && !meta.is_single,
            delete: can(Right::Delete) && !is_built_in,
            workflow_actions: workflow_actions.unwrap_or_default(),
            operations: operations.map(OperationForm::new).collect(),
            page: admin::page_beside(visit, doc),
            is_built_in,
            rights,
        })
    }
}

impl<'a> OperationForm<'a> {
    fn new(operation: &'a Operation) -> Self {
        let arguments = operation.arguments.iter().map(|field| {
            let mut control = Control::new(field, true);
            control.id = Some(format!("operation-{}-{}", operation.name, field.name));
            control.form_name = Some(format!("{ARGUMENT}{}", field.name));
            control.cell.required = field.required;
            control
        });
        Self { operation, label: in_words(&operation.name), arguments: arguments.collect() }
    }
}
