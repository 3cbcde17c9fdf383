//! Custom tools: functions that an app offers to agents by name.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::parameter::{Signature, is_identifier, label_of, schema_of};
use crate::text::quote;
use crate::{Actor, Arguments, Error, ErrorKind, Field, Json, Object, Parameter, Result, Tx};

type Handler = Box<
    dyn for<'a> Fn(ToolContext<'a>, &'a Arguments) -> BoxFuture<'a, Result<Json>> + Send + Sync,
>;

#[non_exhaustive]
pub struct CustomTool {
    pub name: String,
    /// All that a model knows of the tool.
    pub description: String,
    pub is_read_only: bool,
    pub arguments: Vec<Field>,
    schema: Option<Object>,
    handler: Handler,
}

/// What a custom tool works with. Unlike a hook, it can never act as the system.
#[non_exhaustive]
pub struct ToolContext<'a> {
    pub tx: &'a mut Tx,
    pub actor: &'a Actor,
}

impl ToolContext<'_> {
    /// Calls one of the caller's own tools, in this transaction.
    pub async fn call_tool(&mut self, tool: &str, arguments: Json) -> Result<Json> {
        self.tx.call_tool(self.actor, tool, arguments).await
    }
}

impl CustomTool {
    /// The keys of the object that the handler gives become those of the result. An error undoes
    /// all that it wrote.
    pub fn new<F>(name: impl Into<String>, description: impl Into<String>, handler: F) -> Self
    where
        F: for<'a> Fn(ToolContext<'a>, &'a Arguments) -> BoxFuture<'a, Result<Json>>
            + Send
            + Sync
            + 'static,
    {
        Self {
            name: name.into(),
            description: description.into(),
            is_read_only: false,
            arguments: Vec::new(),
            schema: None,
            handler: Box::new(handler),
        }
    }

    /// The tool is offered to connections that may only read, and any write in it is refused.
    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    pub fn argument(mut self, argument: Parameter) -> Self {
        self.arguments.push(argument.0);
        self
    }

    /// A JSON Schema in place of typed arguments, for lists and nested objects. The layer that
    /// offers the tool checks calls against it, and the handler reads [`Arguments::given`].
    pub fn schema(self, schema: Object) -> Self {
        Self { schema: Some(schema), ..self }
    }

    #[doc(hidden)]
    pub fn title(&self) -> String {
        label_of(&self.name)
    }

    /// The JSON Schema of its arguments.
    #[doc(hidden)]
    pub fn input_schema(&self) -> Object {
        self.schema.clone().unwrap_or_else(|| schema_of(&self.arguments))
    }

    fn signature(&self) -> Signature<'_> {
        Signature { owner: &self.name, noun: "argument", fields: &self.arguments }
    }

    /// Finds the faults of the declaration. `reserved` are the arguments that it may not have.
    pub(super) fn check(&self, reserved: &[&str]) -> Result<()> {
        let name = &self.name;
        if !is_identifier(name) {
            return Err(Error::invalid(format!(
                "{} cannot name a tool. Use at most 64 letters, digits and _, starting with a letter.",
                quote(name)
            )));
        }
        self.signature().check()?;
        let schema = self.input_schema();
        let properties = schema.get("properties").and_then(Json::as_object);
        let is_taken = |key: &&&str| properties.is_some_and(|it| it.contains_key(**key));
        let problem = if self.description.trim().is_empty() {
            "needs a description".into()
        } else if self.schema.is_some() && !self.arguments.is_empty() {
            "has both typed arguments and a schema".into()
        } else if schema.get("type").is_none_or(|it| it != "object") || properties.is_none() {
            r#"needs a schema with "type": "object" and "properties""#.into()
        } else if let Some(key) = reserved.iter().find(is_taken).filter(|_| !self.is_read_only) {
            format!("cannot declare {key}, which every tool that writes takes already")
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!("The tool {name} {problem}.")))
    }
}

impl Tx {
    /// The site's custom tools, in order of name.
    #[doc(hidden)]
    pub async fn custom_tools(&self) -> Result<Vec<Arc<CustomTool>>> {
        let apps = self.site.registry().installed(&self.schema().installed_apps);
        let mut tools: Vec<_> = apps.flat_map(|app| app.tools.iter().cloned()).collect();
        tools.extend(self.schema().scripts.tools.iter().cloned());
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(tools)
    }

    /// Fails if a tool that the site is about to add is malformed, or has the name of one in this
    /// binary.
    #[doc(hidden)]
    pub fn check_tool(&self, tool: &CustomTool) -> Result<()> {
        self.site.registry().check_tool(tool)
    }

    /// Whether the actor may use the tool at all is for the layer that offers it to decide.
    #[doc(hidden)]
    pub async fn run_tool(
        &mut self,
        actor: &Actor,
        tool: &CustomTool,
        arguments: &Object,
    ) -> Result<Json> {
        let arguments = match tool.schema {
            Some(_) => Arguments::untyped(arguments),
            None => tool.signature().read(self, actor, arguments)?,
        };
        let actor = actor.in_tool(true);
        let actor = if tool.is_read_only { &actor.read_only() } else { &actor };
        (tool.handler)(ToolContext { tx: self, actor }, &arguments).await
    }

    /// Calls one of the actor's own tools, in this transaction.
    pub async fn call_tool(&mut self, actor: &Actor, tool: &str, arguments: Json) -> Result<Json> {
        let host = actor.host.clone().ok_or_else(|| {
            Error::new(ErrorKind::NotGranted, "Tools can be called only within an agent's call.")
        })?;
        host.call(self, &actor.in_tool(false), tool, arguments).await
    }
}
