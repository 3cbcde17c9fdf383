//! Input schemas, kept to the plain subset that every client accepts.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use synapse_core::{Json, Object};

pub(super) fn of<T: JsonSchema>() -> Object {
    let settings = SchemaSettings::draft2020_12()
        .with_transform(RecursiveTransform(simplify))
        .with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
    let mut schema = settings
        .into_generator()
        .into_root_schema_for::<T>()
        .as_object()
        .cloned()
        .unwrap_or_default();
    schema.shift_remove("title");
    schema.entry("properties").or_insert_with(|| Object::new().into());
    schema.insert("additionalProperties".into(), false.into());
    schema
}

/// An optional argument is one that is left out, so its type need not mention null.
fn simplify(schema: &mut Schema) {
    if let Some(Json::Array(types)) = schema.get("type")
        && let [only, null] = types.as_slice()
        && null == "null"
    {
        schema.insert("type".into(), only.clone());
    }
    if let Some(Json::String(text)) = schema.get_mut("description") {
        *text = text.replace('\n', " ");
    }
    schema.remove("format");
    schema.remove("default");
}

macro_rules! argument_type {
    ($(#[$doc:meta])* $name:ident($inner:ty) = $schema:tt) => {
        $(#[$doc])*
        #[derive(Default, Deserialize, serde::Serialize)]
        pub(crate) struct $name(pub $inner);

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

argument_type! {
    /// Field values by field name.
    Values(Object) = {"type": "object", "additionalProperties": true}
}

argument_type! {
    /// The value of one field.
    Scalar(Json) = {"anyOf": [{"type": "string"}, {"type": "number"}, {"type": "boolean"}, {"type": "null"}]}
}

argument_type! {
    /// Filters in either form. The engine says what is wrong with their insides.
    Filters(Json) = {"anyOf": [
        {"type": "object", "additionalProperties": true},
        {"type": "array", "items": {"description": "[field, operator, value]"}}
    ]}
}

impl Filters {
    pub(crate) fn is_empty(&self) -> bool {
        match &self.0 {
            Json::Object(filters) => filters.is_empty(),
            Json::Array(filters) => filters.is_empty(),
            _ => true,
        }
    }
}
