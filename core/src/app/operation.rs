//! Declared operations: the only methods of a document that a caller can run.

use futures_util::future::BoxFuture;

use super::parameter::{Signature, is_identifier};
use crate::{
    Actor, Arguments, Context, Document, Error, Field, FieldType, Json, Object, Parameter, Result,
    Right, Tx,
};

type Handler = Box<
    dyn for<'a> Fn(Context<'a>, &'a mut Document, &'a Arguments) -> BoxFuture<'a, Result<Json>>
        + Send
        + Sync,
>;

#[non_exhaustive]
pub struct Operation {
    pub name: String,
    pub description: String,
    /// What the user must be allowed on the document.
    pub right: Right,
    pub arguments: Vec<Field>,
    /// The DocType of the document that it creates, whose `name` is a key of its result.
    pub makes: Option<&'static str>,
    is_offered: fn(&Document) -> bool,
    pub(crate) handler: Handler,
}

impl Operation {
    /// The handler's result goes to the caller as it is, so it must hold nothing hidden from them.
    pub fn new<F>(
        name: impl Into<String>,
        description: impl Into<String>,
        right: Right,
        handler: F,
    ) -> Self
    where
        F: for<'a> Fn(Context<'a>, &'a mut Document, &'a Arguments) -> BoxFuture<'a, Result<Json>>
            + Send
            + Sync
            + 'static,
    {
        Self {
            name: name.into(),
            description: description.into(),
            right,
            arguments: Vec::new(),
            makes: None,
            is_offered: |_| true,
            handler: Box::new(handler),
        }
    }

    /// A form then offers it to those who may create a `doctype`, and leads on to the new one.
    pub fn making(self, doctype: &'static str) -> Self {
        Self { makes: Some(doctype), ..self }
    }

    /// Keeps it off the form of a document that it has no use for. The handler still has to refuse.
    pub fn offered_when(self, is_offered: fn(&Document) -> bool) -> Self {
        Self { is_offered, ..self }
    }

    #[doc(hidden)]
    pub fn is_offered(&self, doc: &Document) -> bool {
        (self.is_offered)(doc)
    }

    /// Adds an argument that says more than a type, such as what it links to.
    pub fn taking(mut self, argument: Parameter) -> Self {
        self.arguments.push(argument.0);
        self
    }

    pub fn optional(self, name: &str, kind: FieldType, description: &str) -> Self {
        self.taking(Parameter::new(name, kind, description))
    }

    pub fn required(self, name: &str, kind: FieldType, description: &str) -> Self {
        self.taking(Parameter::new(name, kind, description).required())
    }

    fn signature(&self) -> Signature<'_> {
        Signature { owner: &self.name, noun: "argument", fields: &self.arguments }
    }

    /// Finds the faults of the declaration.
    pub(crate) fn check(&self) -> Result<()> {
        if !is_identifier(&self.name) {
            let problem = "use at most 64 letters, digits and _, starting with a letter.";
            return Err(Error::invalid(problem).on("operation"));
        }
        self.signature().check()
    }

    pub(crate) fn read_arguments(
        &self,
        tx: &Tx,
        actor: &Actor,
        given: &Object,
    ) -> Result<Arguments> {
        self.signature().read(tx, actor, given)
    }
}
