//! The control that fits a field.

use askama::Template;
use synapse_core::{Field, FieldType, Meta};

use super::sheet::Cell;
use super::typed;
use crate::desk::display::{self, in_words};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Widget {
    /// An `<input>` with this `type` and `inputmode`.
    Input(&'static str, &'static str),
    Link,
    DynamicLink,
    Suggestions,
    Select,
    Check,
    Prose,
    Code,
    Color,
    Password,
    File,
}

#[derive(Template)]
#[template(path = "desk/form/control.html")]
pub(super) struct Control<'a> {
    pub(super) field: &'a Field,
    /// Nothing in a grid, where each row has a copy and the column's heading is the label.
    pub(super) id: Option<String>,
    /// Its name in a form that the browser itself sends.
    pub(super) form_name: Option<String>,
    pub(super) help: Option<String>,
    pub(super) has_input: bool,
    pub(super) cell: Cell,
}

impl<'a> Control<'a> {
    pub(super) fn new(field: &'a Field, has_input: bool) -> Self {
        let help = field.description.clone();
        Self { field, id: None, form_name: None, help, has_input, cell: Cell::default() }
    }

    pub(super) fn label(&self) -> String {
        label(self.field)
    }

    pub(super) fn is_number(&self) -> bool {
        display::is_number(self.field.kind)
    }

    pub(super) fn widget(&self) -> Widget {
        use FieldType as Type;
        match (self.field.kind, self.options()) {
            (Type::Link, doctype) if !doctype.is_empty() => Widget::Link,
            (Type::DynamicLink, _) => Widget::DynamicLink,
            (Type::Select, "") => Widget::Input("text", "text"),
            (Type::Select | Type::Rating, _) => Widget::Select,
            (Type::Autocomplete, _) => Widget::Suggestions,
            (Type::Check, _) => Widget::Check,
            (Type::Date, _) => Widget::Input("date", "text"),
            (Type::Datetime, _) => Widget::Input("datetime-local", "text"),
            (Type::Time, _) => Widget::Input("time", "text"),
            (Type::Data, "Email") => Widget::Input("text", "email"),
            (Type::Data, "URL") => Widget::Input("text", "url"),
            (Type::Data, "Phone") | (Type::Phone, _) => Widget::Input("tel", "tel"),
            (Type::Int | Type::LongInt, _) => Widget::Input("text", "numeric"),
            (Type::Currency | Type::Float | Type::Percent, _) => Widget::Input("text", "decimal"),
            (Type::SmallText | Type::Text | Type::LongText | Type::TextEditor, _) => Widget::Prose,
            (Type::Code | Type::Json | Type::HtmlEditor | Type::MarkdownEditor, _) => Widget::Code,
            (Type::Geolocation | Type::Signature, _) => Widget::Code,
            (Type::Color, _) => Widget::Color,
            (Type::Password, _) => Widget::Password,
            (Type::Attach | Type::AttachImage, _) => Widget::File,
            _ => Widget::Input("text", "text"),
        }
    }

    /// The class that sizes it in a grid.
    pub(super) fn width(&self) -> &'static str {
        match self.widget() {
            Widget::Check => "is-check",
            _ if self.is_number() => "is-number",
            _ => "is-text",
        }
    }

    fn options(&self) -> &str {
        self.field.options.as_deref().unwrap_or_default()
    }

    /// Values and their labels.
    fn choices(&self) -> Vec<(String, String)> {
        let mut choices: Vec<_> = match self.field.kind {
            FieldType::Rating => (1..=5_u8)
                .map(|stars| ((f64::from(stars) / 5.0).to_string(), "★".repeat(stars.into())))
                .collect(),
            _ => self.field.choices().map(|choice| (choice.into(), choice.into())).collect(),
        };
        choices.insert(0, Default::default());
        choices
    }

    fn placeholder(&self) -> Option<String> {
        match self.field.kind {
            FieldType::Duration => Some("1h 30m".into()),
            _ if typed::is_zero_when_empty(self.field) => {
                Some(display::value(self.field, &0.into()))
            }
            _ => None,
        }
    }

    fn lines(&self) -> u8 {
        match self.field.kind {
            _ if self.id.is_none() => 1,
            FieldType::Code if self.field.options.as_deref() == Some("Rhai") => 20,
            FieldType::SmallText | FieldType::Code => 2,
            _ => 6,
        }
    }

    fn is_image(&self) -> bool {
        self.field.kind == FieldType::AttachImage
    }
}

/// A field's label or, failing that, its name in words.
pub(super) fn label(field: &Field) -> String {
    if field.label == field.name { in_words(&field.name) } else { field.label.clone() }
}

/// Descriptions serve agents too, and so call fields by name. People know `net_total` by its label.
pub(super) fn with_labels(text: &str, meta: &Meta, is_known: impl Fn(&Field) -> bool) -> String {
    let words = text.split(' ').map(|word| {
        let name = word.trim_end_matches(['.', ',', ';']);
        match meta.field(name).filter(|field| name.contains('_') && is_known(field)) {
            Some(field) => label(field) + &word[name.len()..],
            None => word.to_owned(),
        }
    });
    words.collect::<Vec<_>>().join(" ")
}
