//! A tool as data, whether it is built in or a site's own.

use std::borrow::Cow;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use synapse_core::{Action, Json, Object, Result, Tx};

use super::{Controls, Effect, Prepared, Tool, Work, arguments, schema};
use crate::policy::Grants;

type Admit = Arc<dyn Fn(&Grants) -> Result<()> + Send + Sync>;
type Read = Arc<dyn Fn(&Json) -> Result<Prepared> + Send + Sync>;

/// A tool as clients see it.
#[derive(Clone)]
#[non_exhaustive]
pub struct ToolSpec {
    pub name: String,
    pub title: String,
    pub description: String,
    pub input_schema: Arc<Object>,
    pub read_only: bool,
    pub destructive: bool,
    pub idempotent: bool,
    pub open_world: bool,
    pub(crate) effect: Effect,
    pub(crate) action: Option<Action>,
    /// As the log names it.
    pub(crate) kind: &'static str,
    pub(crate) is_listed: bool,
    pub(crate) is_brief: bool,
    /// Those that the tool does not declare itself.
    controls: Vec<String>,
    admit: Admit,
    read: Read,
}

/// What a site says of a tool of its own.
pub(crate) struct Declaration {
    pub name: String,
    pub description: String,
    /// An object with `properties`, each of which has a `type`.
    pub schema: Object,
    pub read_only: bool,
}

impl ToolSpec {
    pub(crate) fn of<T: Tool>(tx: Option<&Tx>) -> Self {
        let declaration = Declaration {
            name: T::NAME.to_owned(),
            description: tx.map_or_else(|| T::DESCRIPTION.to_owned(), T::description),
            schema: schema::of::<T>(),
            read_only: T::EFFECT == Effect::Reads,
        };
        let read = |arguments: &Json| {
            let tool: T = arguments::read(arguments)?;
            Ok(Prepared::Inside(Box::new(|call| Box::pin(tool.run(call)))))
        };
        Self {
            title: T::TITLE.to_owned(),
            action: T::ACTION,
            kind: T::KIND.unwrap_or(match T::ACTION {
                Some(Action::Read) => "Read",
                Some(Action::Operate) => "Operate",
                Some(_) => "Write",
                None => "Other",
            }),
            is_listed: T::IS_LISTED,
            is_brief: T::IS_BRIEF,
            ..Self::new(declaration, T::EFFECT, Arc::new(T::admit), Arc::new(read))
        }
    }

    /// A site's own tool. `admit` is its switch and grant, and `read` is given checked arguments.
    pub(crate) fn custom(
        declaration: Declaration,
        admit: impl Fn(&Grants) -> Result<()> + Send + Sync + 'static,
        read: impl Fn(&Json) -> Result<Work> + Send + Sync + 'static,
    ) -> Self {
        let effect = if declaration.read_only { Effect::Reads } else { Effect::Anything };
        let read = move |arguments: &Json| read(arguments).map(Prepared::Inside);
        Self::new(declaration, effect, Arc::new(admit), Arc::new(read))
    }

    /// A custom tool that calls another system. The future that `read` gives must do nothing until
    /// it is polled.
    pub(crate) fn outside(
        declaration: Declaration,
        admit: impl Fn(&Grants) -> Result<()> + Send + Sync + 'static,
        read: impl Fn(&Json) -> Result<BoxFuture<'static, Result<Json>>> + Send + Sync + 'static,
    ) -> Self {
        let effect = if declaration.read_only { Effect::Reads } else { Effect::Anything };
        let read = move |arguments: &Json| read(arguments).map(Prepared::Outside);
        Self { open_world: true, ..Self::new(declaration, effect, Arc::new(admit), Arc::new(read)) }
    }

    fn new(declaration: Declaration, effect: Effect, admit: Admit, read: Read) -> Self {
        let Declaration { name, description, mut schema, read_only } = declaration;
        let mut controls = Vec::new();
        if let Json::Object(own) = schema.entry("properties").or_insert(Object::new().into()) {
            for (name, control) in Controls::schemas() {
                if !read_only && !own.contains_key(&name) {
                    own.insert(name.clone(), control);
                    controls.push(name);
                }
            }
        }
        Self {
            title: name.clone(),
            name,
            description,
            input_schema: Arc::new(schema),
            read_only,
            destructive: !matches!(effect, Effect::Reads | Effect::Adds),
            idempotent: matches!(effect, Effect::Reads | Effect::Changes),
            open_world: false,
            effect,
            action: None,
            kind: "Custom",
            is_listed: true,
            is_brief: false,
            controls,
            admit,
            read,
        }
    }

    /// Whether it is the site's own, which a profile grants by name.
    pub fn is_custom(&self) -> bool {
        self.kind == "Custom"
    }

    /// A tool that only calls others only reads, for a caller who cannot write.
    pub(crate) fn as_offered(self: &Arc<Self>, grants: &Grants) -> Arc<Self> {
        if self.effect != Effect::Composes || grants.check_switch(Action::Write).is_ok() {
            return self.clone();
        }
        Arc::new(Self { read_only: true, destructive: false, ..Self::clone(self) })
    }

    /// The tool's own switch and grant. No custom tool writes while writing is off.
    pub(crate) fn admit(&self, grants: &Grants) -> Result<()> {
        (self.admit)(grants)?;
        if self.is_custom() && !self.read_only {
            grants.check_switch(Action::Write)?;
        }
        Ok(())
    }

    /// Whether its `rows`, or the text in its `value`, go on from the argument `start`.
    pub(crate) fn is_paged(&self) -> bool {
        !self.is_custom() && self.input_schema["properties"].get("start").is_some()
    }

    /// Undoes what clients do to arguments on the way: null for omitted, 5.0 for 5, and JSON
    /// inside a string.
    pub(crate) fn normalise(&self, arguments: &mut Json) {
        arguments::normalise(&self.input_schema, arguments);
    }

    pub(crate) fn prepare(&self, arguments: &Json) -> Result<Prepared> {
        arguments::check(&self.input_schema, arguments, "")?;
        (self.read)(&self.own_arguments(arguments))
    }

    /// The arguments without the controls.
    pub(crate) fn own_arguments<'a>(&self, arguments: &'a Json) -> Cow<'a, Json> {
        let mut own = Cow::Borrowed(arguments);
        for name in self.controls.iter().filter(|name| arguments.get(name).is_some()) {
            own.to_mut().as_object_mut().and_then(|own| own.shift_remove(name));
        }
        own
    }
}
