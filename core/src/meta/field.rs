//! One field of a DocType.

use std::sync::Arc;

use sea_orm::sea_query::DynIden;

use super::conditional::Conditional;
use super::definition::FieldDefinition;
use super::{FieldType, Storage};
use crate::db::identifier;
use crate::error::Faults;
use crate::text::{fold, quote, suggest};
use crate::{Error, Result};

pub(crate) const DEFAULT_LENGTH: usize = 140;
const LONGEST: i64 = 1000;
const HIGHEST_LEVEL: i64 = 9;

#[derive(Clone)]
#[non_exhaustive]
pub struct Field {
    pub name: String,
    pub label: String,
    pub description: Option<String>,
    pub kind: FieldType,
    /// A Select's choices, the DocType of a Link or table, or the field that names a Dynamic Link's.
    pub options: Option<String>,
    pub default: Option<String>,
    pub required: bool,
    pub unique: bool,
    pub read_only: bool,
    pub allow_on_submit: bool,
    /// The decimals that a computed value is rounded to.
    pub precision: u32,
    /// Left off forms and lists. It protects nothing: that is what a permlevel is for.
    pub hidden: bool,
    /// A column of the list or, in a child table, of the grid.
    pub in_list_view: bool,
    pub in_standard_filter: bool,
    /// A section that starts folded.
    pub collapsible: bool,
    /// Left off the printed page, always or while it is 0.
    pub print_hide: bool,
    pub print_hide_if_no_value: bool,
    /// Set by the engine on every document: `name`, `owner`, `docstatus` and so on.
    pub is_standard: bool,
    /// The name of the DocType that it belongs to.
    pub(crate) doctype: Arc<str>,
    /// Where a document keeps this field's value, or this table's rows.
    pub(crate) slot: usize,
    pub(crate) column: DynIden,
    pub(crate) length: Option<usize>,
    pub(crate) non_negative: bool,
    pub(crate) set_only_once: bool,
    pub(crate) no_copy: bool,
    pub(crate) level: u8,
    pub(crate) ignore_user_permissions: bool,
    pub(crate) fetch: Option<Fetch>,
    pub(crate) conditional: Conditional,
    pub(crate) search_index: bool,
    pub(crate) is_virtual: bool,
    pub(crate) create_missing: bool,
    /// Kept by the engine, like a tree's `lft`, so that not even the system may set it.
    #[doc(hidden)]
    pub is_maintained: bool,
}

/// A `fetch_from` rule: copy the field `source` of the document that the field `link` names.
#[derive(Clone)]
pub(crate) struct Fetch {
    pub link: String,
    pub source: String,
    pub only_if_empty: bool,
}

impl Field {
    pub(crate) fn new(name: &str, kind: FieldType) -> Self {
        Self {
            name: name.to_owned(),
            label: name.to_owned(),
            description: None,
            kind,
            options: None,
            default: None,
            required: false,
            unique: false,
            read_only: kind == FieldType::ReadOnly,
            allow_on_submit: false,
            hidden: false,
            in_list_view: false,
            in_standard_filter: false,
            collapsible: false,
            print_hide: false,
            print_hide_if_no_value: false,
            is_standard: false,
            doctype: Arc::default(),
            slot: 0,
            column: identifier(name),
            length: (kind.storage() == Storage::Text).then_some(DEFAULT_LENGTH),
            precision: if kind == FieldType::Currency { 2 } else { 3 },
            non_negative: false,
            set_only_once: false,
            no_copy: false,
            level: 0,
            ignore_user_permissions: false,
            fetch: None,
            conditional: Conditional::default(),
            search_index: false,
            is_virtual: false,
            create_missing: false,
            is_maintained: false,
        }
    }

    /// Builds a field and adds each of its faults to `faults`.
    pub(super) fn build(from: FieldDefinition, faults: &mut Faults) -> Option<Self> {
        let mut fault = |message: String| {
            faults.push(Error::invalid(format!("field {}: {message}", quote(&from.fieldname))));
        };
        let kind = FieldType::named(&from.fieldtype).map_err(&mut fault).ok()?;
        let mut field = Self::new(&from.fieldname, kind);
        if kind.is_layout() {
            field.label.clear();
        } else if !is_field_name(&field.name) {
            fault("a fieldname is lower-case letters, digits and _, and is not doctype.".into());
        }
        field.options = from.options.filter(|options| !options.trim().is_empty());
        if kind.is_link() || kind.storage() == Storage::Rows {
            field.options = field.options.map(|options| options.trim().to_owned());
            if field.options.is_none() {
                fault(format!("a {} needs options that name its target.", kind.name()));
            }
        }
        match (from.length, kind.storage()) {
            (1..=LONGEST, Storage::Text) | (1.., Storage::LongText) => {
                field.length = usize::try_from(from.length).ok();
            }
            (length, storage) if length == 0 || !storage.is_text() => {}
            _ => fault(format!("length must be between 1 and {LONGEST}.")),
        }
        match from.precision.as_deref().filter(|text| !text.is_empty()).map(str::parse) {
            Some(Ok(precision @ 0..=9)) => field.precision = precision,
            Some(_) => fault("precision must be between 0 and 9.".into()),
            None => {}
        }
        match from.permlevel {
            level @ 0..=HIGHEST_LEVEL => field.level = level as u8,
            _ => fault(format!("permlevel must be between 0 and {HIGHEST_LEVEL}.")),
        }
        if from.unique.0 && matches!(kind.storage(), Storage::LongText | Storage::Rows) {
            fault(format!("a {} cannot be unique.", kind.name()));
        }
        field.label = from.label.unwrap_or(field.label);
        field.description = from.description;
        field.default = from.default.filter(|default| !default.is_empty());
        field.hidden = from.hidden.0;
        field.in_list_view = from.in_list_view.0;
        field.in_standard_filter = from.in_standard_filter.0;
        field.collapsible = from.collapsible.0;
        field.print_hide = from.print_hide.0;
        field.print_hide_if_no_value = from.print_hide_if_no_value.0;
        field.required = from.reqd.0;
        field.unique = from.unique.0;
        field.is_virtual = from.is_virtual.0;
        field.read_only |= from.read_only.0 || (field.is_virtual && kind != FieldType::Password);
        field.allow_on_submit = from.allow_on_submit.0;
        field.non_negative = from.non_negative.0;
        field.set_only_once = from.set_only_once.0;
        field.no_copy = from.no_copy.0;
        field.ignore_user_permissions = from.ignore_user_permissions.0;
        field.search_index = from.search_index.0;
        field.create_missing = from.create_missing.0;
        field.fetch = from.fetch_from.filter(|rule| !rule.trim().is_empty()).map(|rule| {
            let (link, source) = rule.trim().split_once('.').unwrap_or_default();
            Fetch { link: link.into(), source: source.into(), only_if_empty: from.fetch_if_empty.0 }
        });
        if !kind.is_layout()
            && let Err(error) = field.fixed_default()
        {
            fault(format!("its default is not valid ({error})"));
        }
        Some(field)
    }

    /// The choices of a Select, without the empty one.
    pub fn choices(&self) -> impl Iterator<Item = &str> {
        let options = self.options.as_deref().filter(|_| self.kind == FieldType::Select);
        options.unwrap_or_default().lines().map(str::trim).filter(|choice| !choice.is_empty())
    }

    /// The stored spelling of a Select's choice.
    pub(crate) fn choice(&self, text: &str) -> Option<&str> {
        if self.kind != FieldType::Select {
            return None;
        }
        (self.choices().find(|choice| *choice == text))
            .or_else(|| self.choices().find(|choice| fold(choice) == fold(text)))
    }

    /// Fails, naming the choices, if the field is limited to some and `text` is not among them.
    pub(crate) fn check_choice(&self, text: &str) -> Result<(), String> {
        let is_open = || self.name == "naming_series" || self.choices().next().is_none();
        if self.kind != FieldType::Select || self.choice(text).is_some() || is_open() {
            return Ok(());
        }
        Err(format!("is not one of its options.{}", suggest(text, self.choices())))
    }

    /// Whether it holds what callers and hooks put there, and not the engine's bookkeeping.
    pub(crate) fn is_content(&self) -> bool {
        !self.is_standard && !self.is_maintained
    }

    /// Whether every save copies it anew from a Link's target.
    pub(crate) fn is_fetched(&self) -> bool {
        self.fetch.as_ref().is_some_and(|rule| !rule.only_if_empty)
    }

    /// The DocType that a Link points to.
    pub(crate) fn link_target(&self) -> Option<&str> {
        self.options.as_deref().filter(|_| self.kind == FieldType::Link && !self.is_virtual)
    }

    /// The column that holds this field folded, where an index must ignore case.
    pub(crate) fn key_column(&self) -> Option<DynIden> {
        self.is_keyed().then(|| identifier(&format!("{}:key", self.name)))
    }

    pub(crate) fn is_keyed(&self) -> bool {
        let is_indexed = self.unique || self.search_index && self.is_free_text();
        is_indexed && self.kind.is_text() && !self.is_virtual
    }

    /// Short text that may be in any case. Links and choices have one spelling.
    pub(crate) fn is_free_text(&self) -> bool {
        self.kind.storage() == Storage::Text
            && !self.kind.is_link()
            && self.kind != FieldType::Select
    }
}

fn is_field_name(name: &str) -> bool {
    let is_allowed = |c: char| c == '_' || (c.is_alphanumeric() && !c.is_uppercase());
    !name.is_empty() && name != "doctype" && name.chars().all(is_allowed)
}
