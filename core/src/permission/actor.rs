//! On whose behalf the engine works, and the seams by which a layer above narrows that.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::{ADMINISTRATOR, Restriction, User};
use crate::{Change, Error, ErrorKind, Json, Meta, Result, Tx};

/// What the engine does with a document. An agent is granted these one by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    Read,
    /// Creating or changing.
    Write,
    Submit,
    Cancel,
    Delete,
    /// Running a declared operation.
    Operate,
}

impl Action {
    #[doc(hidden)]
    pub const ALL: [Self; 6] =
        [Self::Read, Self::Write, Self::Submit, Self::Cancel, Self::Delete, Self::Operate];

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Submit => "submit",
            Self::Cancel => "cancel",
            Self::Delete => "delete",
            Self::Operate => "operate",
        }
    }
}

/// Narrows an actor below their permissions. It can never widen them.
pub trait Ceiling: Send + Sync {
    fn allow(&self, doctype: &Meta, action: Action) -> Result<()>;

    /// Asked instead where a custom tool itself uses the engine, rather than calling other tools.
    fn allow_in_tool(&self, doctype: &Meta, action: Action) -> Result<()> {
        self.allow(doctype, action)
    }

    /// The fields and documents that are kept from the actor. All of them apply.
    fn restrictions(&self) -> Vec<Restriction<'_>> {
        Vec::new()
    }

    /// Asked about a child DocType once its parent has been allowed.
    fn allow_rows(&self, child: &Meta, action: Action) -> Result<()>;

    /// Asked with the final values of each write.
    fn allow_change(&self, change: &Change) -> Result<()>;

    /// Filters to try on a document before and after each write. See [`Change::matched`].
    fn watched(&self, _doctype: &Meta) -> Vec<Json> {
        Vec::new()
    }
}

/// Lets code inside the engine call the tools of the layer above.
pub trait ToolHost: Send + Sync {
    fn call<'a>(
        &'a self,
        tx: &'a mut Tx,
        actor: &'a Actor,
        tool: &'a str,
        arguments: Json,
    ) -> BoxFuture<'a, Result<Json>>;
}

/// The agent's call that a write belongs to. Versions record it.
pub struct Origin {
    pub client: String,
    pub call_id: String,
    /// Why, in the agent's words.
    pub reason: Option<String>,
}

#[derive(Clone)]
pub struct Actor {
    who: Who,
    /// The user's own actor, where this one was [elevated](Self::elevated) from it.
    elevated_from: Option<Arc<Actor>>,
    is_read_only: bool,
    is_in_tool: bool,
    pub(crate) ceiling: Option<Arc<dyn Ceiling>>,
    pub(crate) host: Option<Arc<dyn ToolHost>>,
    pub(crate) origin: Option<Arc<Origin>>,
}

#[derive(Clone)]
enum Who {
    User(Arc<User>),
    /// The command line or a job.
    System,
    /// A hook that posts on the system's behalf, in a write by the user named.
    Hook(String),
}

impl From<Arc<User>> for Actor {
    fn from(user: Arc<User>) -> Self {
        Self::new(Who::User(user))
    }
}

impl Actor {
    fn new(who: Who) -> Self {
        Self {
            who,
            elevated_from: None,
            is_read_only: false,
            is_in_tool: false,
            ceiling: None,
            host: None,
            origin: None,
        }
    }

    pub(crate) fn system() -> Self {
        Self::new(Who::System)
    }

    pub(crate) fn elevated(&self) -> Self {
        let elevated_from = self.behind().cloned().map(Arc::new);
        Self {
            elevated_from,
            origin: self.origin.clone(),
            ..Self::new(Who::Hook(self.name().to_owned()))
        }
    }

    /// The user whose write this is, under their ceiling, even while the system posts for them.
    pub(crate) fn behind(&self) -> Option<&Self> {
        self.user().map(|_| self).or(self.elevated_from.as_deref())
    }

    /// The user as an agent. Only a user can be narrowed, and only once, so a ceiling cannot be
    /// swapped for a wider one.
    #[doc(hidden)]
    pub fn agent(user: Arc<User>, ceiling: Arc<dyn Ceiling>) -> Self {
        Self { ceiling: Some(ceiling), ..user.into() }
    }

    #[doc(hidden)]
    pub fn within(self, origin: Origin, host: Arc<dyn ToolHost>) -> Self {
        Self { origin: Some(Arc::new(origin)), host: Some(host), ..self }
    }

    /// The same actor, with every action but reading refused.
    pub fn read_only(&self) -> Self {
        Self { is_read_only: true, ..self.clone() }
    }

    /// See [`Ceiling::allow_in_tool`].
    pub(crate) fn in_tool(&self, is_in_tool: bool) -> Self {
        Self { is_in_tool, ..self.clone() }
    }

    /// The name that writes are attributed to.
    pub fn name(&self) -> &str {
        match &self.who {
            Who::User(user) => &user.name,
            Who::System => ADMINISTRATOR,
            Who::Hook(name) => name,
        }
    }

    /// The user whose permissions apply. The system has none.
    pub fn user(&self) -> Option<&Arc<User>> {
        match &self.who {
            Who::User(user) => Some(user),
            Who::System | Who::Hook(_) => None,
        }
    }

    /// Whether the user acts through an agent, under the limits of its profiles.
    pub fn is_agent(&self) -> bool {
        self.ceiling.is_some()
    }

    /// The same actor, after their user's permissions have changed.
    pub(crate) fn reloaded(&self, user: Arc<User>) -> Self {
        Self { who: Who::User(user), ..self.clone() }
    }

    pub(crate) fn restrictions(&self) -> Vec<Restriction<'_>> {
        self.ceiling.as_ref().map(|ceiling| ceiling.restrictions()).unwrap_or_default()
    }

    #[doc(hidden)]
    pub fn origin(&self) -> Option<&Origin> {
        self.origin.as_deref()
    }

    pub(crate) fn is_hook(&self) -> bool {
        matches!(self.who, Who::Hook(_))
    }

    pub(crate) fn require_system(&self, what: &str) -> Result<()> {
        match self.user() {
            Some(_) => Err(Error::not_permitted(format!("Only the system may {what}."))),
            None => Ok(()),
        }
    }

    pub(crate) fn allow(&self, doctype: &Meta, action: Action) -> Result<()> {
        if self.is_read_only && action != Action::Read {
            let (action, name) = (action.name(), &doctype.name);
            let message = format!("A report or read-only tool may not {action} {name}.");
            return Err(Error::new(ErrorKind::NotGranted, message));
        }
        self.ceiling.as_ref().map_or(Ok(()), |ceiling| match self.is_in_tool {
            true => ceiling.allow_in_tool(doctype, action),
            false => ceiling.allow(doctype, action),
        })
    }
}
