//! How a tool is declared. It says what it needs, and the dispatcher checks, runs and logs it.

mod arguments;
mod controls;
mod schema;
mod spec;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use synapse_core::{Action, Actor, Format, Json, Result, Tx};

pub(crate) use self::arguments::Target;
pub(crate) use self::controls::Controls;
pub(crate) use self::schema::{Filters, Scalar, Values};
pub(crate) use self::spec::Declaration;
pub use self::spec::ToolSpec;
use crate::dispatch::Host;
use crate::policy::Grants;
use crate::{Agents, Caller};

/// The arguments of a tool are its type, and their doc comments are what the model reads.
pub(crate) trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const TITLE: &str;
    const DESCRIPTION: &str;
    const EFFECT: Effect;
    /// What must be granted on the DocType that `doctype` or `parent_doctype` names.
    const ACTION: Option<Action>;
    /// The log's `kind`, where the action does not tell it.
    const KIND: Option<&'static str> = None;
    /// One that is not is hidden from MCP. See [`Agents::call_unlisted`].
    const IS_LISTED: bool = true;
    /// It only reads, and leaves any long work to the database.
    const IS_BRIEF: bool = false;

    /// A switch or grant of the tool's own. Whoever fails it is not offered the tool.
    fn admit(_grants: &Grants) -> Result<()> {
        Ok(())
    }

    fn description(_tx: &Tx) -> String {
        Self::DESCRIPTION.to_owned()
    }

    /// Gives the keys of the result, as an object.
    fn run(self, call: Call<'_>) -> impl Future<Output = Result<Json>> + Send;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Reads,
    /// Adds something, and more of it each time.
    Adds,
    /// Overwrites, cancels or deletes. A repeat has no further effect.
    Changes,
    /// May do any of that, each time.
    Anything,
    /// Does only what the tools that it calls do. It starts in a read, and starts over in a
    /// transaction as soon as one of them would write.
    Composes,
}

/// What a running tool has. Its transaction belongs to the dispatcher.
pub(crate) struct Call<'a> {
    pub tx: &'a mut Tx,
    pub actor: &'a Actor,
    pub caller: &'a Caller,
    pub agents: &'a Agents,
    pub host: &'a Host,
    /// Whether the result goes to a model, and so must fit the size limit.
    pub is_for_model: bool,
}

impl Call<'_> {
    pub(crate) fn format(&self) -> Format {
        self.tx.format(self.caller.grants.policy.settings.date_style())
    }
}

pub(crate) type Work = Box<dyn for<'a> FnOnce(Call<'a>) -> BoxFuture<'a, Result<Json>> + Send>;

/// A tool whose arguments have been read.
pub(crate) enum Prepared {
    Inside(Work),
    /// A request to another system, which nothing can roll back. It is sent when first polled.
    Outside(BoxFuture<'static, Result<Json>>),
}
