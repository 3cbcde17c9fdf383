//! A Server Script, read from its document, and the hook, operation or tool that it makes.

use std::sync::Arc;

use serde_json::json;

use super::capability::Capabilities;
use super::run::Run;
use super::sandbox::failure::Blame;
use super::sandbox::{Program, Wanted};
use super::{Capability, document};
use crate::app::Hook;
use crate::{
    Action, Actor, Arguments, Context, CustomTool, DateStyle, Document, Error, Event, Field,
    FieldAccess, FieldType, Json, Object, Operation, Parameter, Result, Right, Tx,
};

pub(super) struct Script {
    pub name: String,
    pub capabilities: Capabilities,
    program: Arc<Program>,
}

pub(super) const RESULT: Wanted = Wanted { result: true, doc: false };

impl Script {
    pub(super) fn read(doc: &Document) -> Result<Arc<Self>> {
        let capabilities = Capabilities::parse(doc.text("capabilities").unwrap_or_default());
        Ok(Arc::new(Self {
            name: doc.name().to_owned(),
            capabilities: capabilities.map_err(|error| error.on("capabilities"))?,
            program: Arc::new(Program::new(doc.text("script").unwrap_or_default())),
        }))
    }

    pub(super) fn run<'a>(
        &'a self,
        tx: &Tx,
        actor: &'a Actor,
        variables: Json,
        wanted: Wanted,
    ) -> Run<'a> {
        Run {
            program: &self.program,
            capabilities: &self.capabilities,
            actor,
            variables: if let Json::Object(variables) = variables {
                variables
            } else {
                Object::new()
            },
            wanted,
            blame: self.blame(self.capabilities.has(Capability::System)),
            seconds: tx.site.options().script_seconds,
            shares_time: false,
        }
    }

    pub(super) fn blame(&self, sees_more: bool) -> Blame {
        Blame { script: Some(self.name.clone()), sees_more }
    }

    pub(super) fn hook(self: Arc<Self>, event: Event) -> Hook {
        Arc::new(move |cx, doc| Box::pin(self.clone().run_hook(cx, doc, event)))
    }

    /// A hook has the whole document, since a rule must hold whatever its caller may read.
    async fn run_hook(
        self: Arc<Self>,
        cx: Context<'_>,
        doc: &mut Document,
        event: Event,
    ) -> Result<()> {
        let everything = FieldAccess::unlimited();
        let shown = Json::from(document::show(cx.tx, doc, &everything));
        let old = cx.stored.map(|stored| document::show(cx.tx, stored, &everything));
        let variables = json!({"doc": shown, "old": old, "event": event.name()});
        let run = self.run(cx.tx, cx.actor, variables, Wanted { result: false, doc: true });
        let left = Run { blame: self.blame(true), ..run }.start(cx.tx).await?.doc;
        // After these the engine checks the name, and takes it to wherever it is kept.
        let may_name = matches!(
            event,
            Event::BeforeInsert | Event::BeforeNaming | Event::Autoname | Event::BeforeRename
        );
        let applied = if may_name {
            document::apply(&cx, doc, &everything, &shown, &left)
        } else if left == shown || event.can_change_document() {
            document::apply_keeping_name(&cx, doc, &everything, &shown, &left)
        } else {
            Err(Error::invalid(format!(
                "doc cannot change in {}, when it would no longer be stored. Use validate.",
                event.name()
            )))
        };
        applied.map_err(|error| self.blame(true).place(error, None))
    }

    pub(super) fn operation(self: Arc<Self>, doc: &Document) -> Result<Operation> {
        let text = |field: &str| doc.text(field).unwrap_or_default().to_owned();
        let right = Right::ALL.into_iter().find(|right| Some(right.name()) == doc.text("needs"));
        let (name, right) = (text("operation"), right.unwrap_or(Right::Write));
        let operation =
            Operation::new(name, text("description"), right, move |cx, doc, arguments| {
                Box::pin(self.clone().run_operation(cx, doc, arguments))
            });
        Ok(parameters(doc)?.into_iter().fold(operation, Operation::taking))
    }

    /// Its result goes to the caller, so it has the document as they may read it.
    async fn run_operation(
        self: Arc<Self>,
        cx: Context<'_>,
        doc: &mut Document,
        arguments: &Arguments,
    ) -> Result<Json> {
        let access = if self.capabilities.has(Capability::System) {
            FieldAccess::unlimited()
        } else {
            let user = super::run::user_behind(cx.tx, cx.actor).await?;
            user.allow(&doc.meta, Action::Read)?;
            cx.tx.field_access(&user, &doc.meta)
        };
        let shown = Json::from(document::show(cx.tx, doc, &access));
        let variables = json!({"doc": shown, "args": show_arguments(cx.tx, arguments)});
        let run = self.run(cx.tx, cx.actor, variables, Wanted { result: true, doc: true });
        let finished = run.start(cx.tx).await?;
        let applied = document::apply_keeping_name(&cx, doc, &access, &shown, &finished.doc);
        applied.map(|()| finished.result).map_err(|error| self.blame(false).place(error, None))
    }

    pub(super) fn tool(self: Arc<Self>, doc: &Document) -> Result<CustomTool> {
        let description = doc.text("description").unwrap_or_default();
        let tool = CustomTool::new(doc.name(), description, move |cx, arguments| {
            let script = self.clone();
            Box::pin(async move {
                let variables = json!({"args": show_arguments(cx.tx, arguments)});
                let run = script.run(cx.tx, cx.actor, variables, RESULT);
                let run = Run { shares_time: true, ..run };
                Ok(match run.start(cx.tx).await?.result {
                    keys @ Json::Object(_) => keys,
                    result => json!({"result": result}),
                })
            })
        });
        let tool = if doc.flag("read_only") { tool.read_only() } else { tool };
        Ok(parameters(doc)?.into_iter().fold(tool, CustomTool::argument))
    }
}

pub(super) fn show_arguments(tx: &Tx, arguments: &Arguments) -> Object {
    let format = tx.format(DateStyle::Iso);
    arguments.iter().map(|(name, value)| (name.to_owned(), value.show(format))).collect()
}

pub(super) fn parameters(doc: &Document) -> Result<Vec<Parameter>> {
    Ok(fields(doc, "arguments")?.into_iter().map(Parameter).collect())
}

/// The rows of `arguments` or `columns`.
pub(super) fn fields(doc: &Document, table: &str) -> Result<Vec<Field>> {
    let read = |row: &Document| {
        let text = |field: &str| row.text(field).map(str::to_owned);
        let kind = row.text("fieldtype").unwrap_or("Data");
        let kind = FieldType::named(kind).map_err(|it| Error::invalid(it).on("fieldtype"))?;
        let name = row.text("fieldname").unwrap_or_default();
        let plain = Parameter::new(name, kind, row.text("description").unwrap_or_default()).0;
        Ok(Field {
            label: text("label").unwrap_or_else(|| plain.label.clone()),
            options: text("options"),
            default: text("default"),
            required: row.flag("reqd"),
            ..plain
        })
    };
    let rows = doc.rows(table).iter().enumerate();
    rows.map(|(index, row)| read(row).map_err(|error: Error| error.in_row(table, index))).collect()
}
