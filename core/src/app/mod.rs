//! Apps: DocTypes, and the code that goes with them.

mod folder;
mod hook;
mod operation;
mod parameter;
mod registry;
mod report;
mod tool;

use std::sync::Arc;

use futures_util::future::BoxFuture;

pub use self::folder::{FolderApp, Installation, InstalledApp};
pub(crate) use self::hook::Hook;
pub use self::hook::{Context, Event};
pub use self::operation::Operation;
pub use self::parameter::{Arguments, Parameter};
pub(crate) use self::registry::{Controller, Registry};
pub use self::report::{
    Chart, ChartKind, Column, Figure, Report, ReportContext, ReportOutput, ReportRow, Series,
};
pub use self::tool::{CustomTool, ToolContext};
use crate::{Actor, Document, Json, Result, Right, Site, User};

pub(crate) type RowCondition = Arc<dyn Fn(&User, Right) -> Option<Json> + Send + Sync>;
pub(crate) type Job =
    Arc<dyn for<'a> Fn(&'a Site, &'a Actor) -> BoxFuture<'a, Result<()>> + Send + Sync>;

/// What the documents of a DocType are to the engine.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Nature {
    #[default]
    Data,
    Configuration,
    Derived,
    Log,
}

/// Declares an app. Definitions are the text of DocType files in Frappe's format.
pub struct App {
    pub(crate) name: &'static str,
    pub(crate) is_optional: bool,
    pub(crate) definitions: Vec<(&'static str, Nature)>,
    pub(crate) fixtures: Vec<&'static str>,
    pub(crate) jobs: Vec<(&'static str, Job)>,
    additions: Vec<(&'static str, Addition)>,
    tools: Vec<Arc<CustomTool>>,
    reports: Vec<Arc<Report>>,
    reserved_tools: Vec<String>,
    reserved_arguments: Vec<&'static str>,
}

/// Something that an app attaches to a DocType, its own or another's.
enum Addition {
    Hook(Event, Hook),
    Operation(Arc<Operation>),
    RowCondition(RowCondition),
    CancelDespite(&'static str),
    UpdatesLinked(&'static str),
}

impl App {
    /// An app that every site has.
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            is_optional: false,
            definitions: Vec::new(),
            fixtures: Vec::new(),
            jobs: Vec::new(),
            additions: Vec::new(),
            tools: Vec::new(),
            reports: Vec::new(),
            reserved_tools: Vec::new(),
            reserved_arguments: Vec::new(),
        }
    }

    /// An app that does nothing on a site until it is installed.
    pub fn optional(name: &'static str) -> Self {
        Self { is_optional: true, ..Self::new(name) }
    }

    pub fn doctype(self, definition: &'static str) -> Self {
        self.define(definition, Nature::Data)
    }

    /// A DocType that [`Settings`](crate::Settings) are read from. Writing one of its documents
    /// renews the caches of every process.
    #[doc(hidden)]
    pub fn configuration(self, definition: &'static str) -> Self {
        self.define(definition, Nature::Configuration)
    }

    /// A DocType that only hooks write, through [`Context::system`]. No caller or import can.
    pub fn derived(self, definition: &'static str) -> Self {
        self.define(definition, Nature::Derived)
    }

    /// A DocType whose documents are [appended](crate::Tx::append) and never change.
    #[doc(hidden)]
    pub fn log(self, definition: &'static str) -> Self {
        self.define(definition, Nature::Log)
    }

    /// A JSON array of documents, imported when the app is first installed.
    pub fn fixtures(mut self, documents: &'static str) -> Self {
        self.fixtures.push(documents);
        self
    }

    /// Hooks run in the order in which they and their apps were declared. An error undoes the
    /// whole transaction. The DocType `*` stands for every one.
    pub fn hook<F>(self, doctype: &'static str, event: Event, hook: F) -> Self
    where
        F: for<'a> Fn(Context<'a>, &'a mut Document) -> BoxFuture<'a, Result<()>>
            + Send
            + Sync
            + 'static,
    {
        self.add(doctype, Addition::Hook(event, Arc::new(hook)))
    }

    pub fn operation(self, doctype: &'static str, operation: Operation) -> Self {
        self.add(doctype, Addition::Operation(Arc::new(operation)))
    }

    /// Limits a user's right to the documents that match the filters returned. It binds shares too.
    pub fn row_condition<F>(self, doctype: &'static str, filters: F) -> Self
    where
        F: Fn(&User, Right) -> Option<Json> + Send + Sync + 'static,
    {
        self.add(doctype, Addition::RowCondition(Arc::new(filters)))
    }

    /// Lets `doctype` be cancelled although submitted documents of `linking` point to it.
    pub fn cancel_despite(self, doctype: &'static str, linking: &'static str) -> Self {
        self.add(doctype, Addition::CancelDespite(linking))
    }

    /// Says that the hooks of `doctype` change the documents of `target` that it links to. A write
    /// then locks those for itself from the start. Two that first shared the lock would deadlock.
    pub fn updates_linked(self, doctype: &'static str, target: &'static str) -> Self {
        self.add(doctype, Addition::UpdatesLinked(target))
    }

    /// Work to do once a day, on one node. It is given the system actor. A server that stops
    /// breaks it off, so it must be safe to run again.
    pub fn job<F>(mut self, name: &'static str, job: F) -> Self
    where
        F: for<'a> Fn(&'a Site, &'a Actor) -> BoxFuture<'a, Result<()>> + Send + Sync + 'static,
    {
        self.jobs.push((name, Arc::new(job)));
        self
    }

    pub fn tool(mut self, tool: CustomTool) -> Self {
        self.tools.push(Arc::new(tool));
        self
    }

    pub fn report(mut self, report: Report) -> Self {
        self.reports.push(Arc::new(report));
        self
    }

    /// For the layer that offers tools: the names of its own, and the arguments that it adds to
    /// every tool that writes. No custom tool may take either.
    #[doc(hidden)]
    pub fn reserve(
        mut self,
        tools: impl IntoIterator<Item = String>,
        arguments: &[&'static str],
    ) -> Self {
        self.reserved_tools.extend(tools);
        self.reserved_arguments.extend(arguments);
        self
    }

    fn define(mut self, definition: &'static str, nature: Nature) -> Self {
        self.definitions.push((definition, nature));
        self
    }

    fn add(mut self, doctype: &'static str, addition: Addition) -> Self {
        self.additions.push((doctype, addition));
        self
    }
}
