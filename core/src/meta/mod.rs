//! DocTypes: what documents may hold, and who may do what with them.

mod build;
mod conditional;
mod default;
mod definition;
mod field;
mod field_type;
mod layout;
mod naming;
mod schema;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use sea_orm::sea_query::DynIden;

pub(crate) use self::definition::{Customisations, Definition, Permission};
pub(crate) use self::field::DEFAULT_LENGTH;
pub use self::field::Field;
pub use self::field_type::FieldType;
pub(crate) use self::field_type::Storage;
pub(crate) use self::naming::{Naming, Series};
pub(crate) use self::schema::Schema;
use crate::app::{Controller, Nature};
use crate::store::Texts;
use crate::{Error, Operation, Result};

/// The DocTypes that definitions and scripts are stored in. They are needed to read any
/// customisation, so they can have none.
pub(crate) const FOUNDATION: [&str; 9] = [
    "DocType",
    "DocField",
    "DocPerm",
    "Custom Field",
    "Property Setter",
    "Custom DocPerm",
    "Server Script",
    "Server Script Argument",
    "Server Script Column",
];

/// The Link from an amendment to the cancelled document that it replaces.
pub(crate) const AMENDED_FROM: &str = "amended_from";

/// Definitions alone put keys in it, so it can do with a hash that is quick.
type ByName<T> = HashMap<String, T, foldhash::fast::RandomState>;

/// The slots of the standard fields, which come first in every DocType.
pub(crate) mod slot {
    pub(crate) const NAME: usize = 0;
    pub(crate) const OWNER: usize = 1;
    pub(crate) const CREATION: usize = 2;
    pub(crate) const MODIFIED: usize = 3;
    pub(crate) const MODIFIED_BY: usize = 4;
    pub(crate) const DOCSTATUS: usize = 5;
    pub(crate) const IDX: usize = 6;
    pub(crate) const PARENT: usize = 7;
    pub(crate) const PARENTTYPE: usize = 8;
    pub(crate) const PARENTFIELD: usize = 9;
}

/// A DocType with the site's customisations applied.
#[derive(Clone)]
#[non_exhaustive]
pub struct Meta {
    pub name: String,
    /// The group that it is listed under.
    pub module: Option<String>,
    pub description: Option<String>,
    /// Its documents are rows in the tables of other DocTypes.
    pub is_child: bool,
    pub is_single: bool,
    pub is_submittable: bool,
    /// It has no table and no documents.
    pub is_virtual: bool,
    pub title_field: Option<String>,
    pub(crate) table: DynIden,
    pub(crate) naming: Naming,
    pub allow_rename: bool,
    pub(crate) track_changes: bool,
    pub(crate) search_fields: Vec<usize>,
    pub(crate) tree: Option<Tree>,
    pub(crate) sort_field: usize,
    pub(crate) sort_descending: bool,
    /// The slots of each index that the definition asks for.
    pub(crate) indexes: Vec<Vec<usize>>,
    pub(crate) fields: Vec<Field>,
    pub(crate) tables: Vec<Table>,
    pub(crate) permissions: Vec<Permission>,
    pub(crate) controller: Controller,
    /// What the definition asks for but the engine does not enforce.
    pub(crate) warnings: Vec<String>,
    pub(crate) texts: OnceLock<Texts>,
    slots: ByName<usize>,
    layout: Vec<layout::Entry>,
}

/// A field that holds child rows.
#[derive(Clone)]
#[non_exhaustive]
pub struct Table {
    pub field: Field,
    /// Nothing while the DocType that `options` names is missing.
    pub child: Option<Arc<Meta>>,
}

/// The slots of a tree's nested-set fields.
#[derive(Clone, Copy)]
pub(crate) struct Tree {
    pub parent: usize,
    pub old_parent: usize,
    pub lft: usize,
    pub rgt: usize,
}

impl Meta {
    /// The fields that hold a value, standard ones first.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.slots.get(name).map(|slot| &self.fields[*slot])
    }

    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    pub fn table(&self, name: &str) -> Option<&Table> {
        self.tables.iter().find(|table| table.field.name == name)
    }

    pub fn is_tree(&self) -> bool {
        self.tree.is_some()
    }

    /// The Link from a tree's node to the one above it.
    pub fn tree_parent(&self) -> Option<&Field> {
        self.tree.map(|tree| &self.fields[tree.parent])
    }

    /// The fields that a search looks in besides the name.
    pub fn search_fields(&self) -> impl Iterator<Item = &Field> {
        self.search_fields.iter().map(|slot| &self.fields[*slot])
    }

    /// Whether the caller chooses the name of a new document.
    #[doc(hidden)]
    pub fn is_named_by_caller(&self) -> bool {
        matches!(self.naming, Naming::Prompt)
    }

    /// Whether only hooks and the engine write its documents, so that no caller can.
    #[doc(hidden)]
    pub fn is_written_by_the_system(&self) -> bool {
        matches!(self.controller.nature, Nature::Derived | Nature::Log)
    }

    /// Whether an app's code defines it, so that a site customises it rather than edits it.
    #[doc(hidden)]
    pub fn is_built_in(&self) -> bool {
        self.controller.app.is_some()
    }

    /// Whether Custom Fields, Property Setters and Custom DocPerms may change it.
    #[doc(hidden)]
    pub fn is_customisable(&self) -> bool {
        !FOUNDATION.contains(&self.name.as_str())
    }

    /// Whether an app's code relies on this property of the DocType, or of its fields.
    #[doc(hidden)]
    pub fn relies_on(&self, property: &str) -> bool {
        const STRUCTURAL: [&str; 6] =
            ["fieldtype", "is_virtual", "istable", "issingle", "is_tree", "is_submittable"];
        self.is_built_in() && STRUCTURAL.contains(&property)
    }

    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.controller.operations.iter().map(Arc::as_ref)
    }

    /// The field whose value is the name of a new document.
    pub(crate) fn naming_field(&self) -> Option<&str> {
        match &self.naming {
            Naming::Field(field) => Some(field),
            _ => (self.name == "User").then_some("email"),
        }
    }

    pub(crate) fn fields_and_tables(&self) -> impl Iterator<Item = &Field> + Clone {
        self.fields.iter().chain(self.tables.iter().map(|table| &table.field))
    }

    /// The fields that have a column.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| !field.is_virtual)
    }

    pub(crate) fn column(&self, slot: usize) -> DynIden {
        self.fields[slot].column.clone()
    }

    /// The tables that can hold rows, each with its child DocType.
    pub(crate) fn children(&self) -> impl Iterator<Item = (&Field, &Arc<Meta>)> {
        self.tables.iter().filter_map(|table| Some((&table.field, table.child.as_ref()?)))
    }

    /// Fails unless the DocType has documents of its own.
    pub(crate) fn require_documents(&self) -> Result<()> {
        let problem = match self {
            Self { is_child: true, .. } => "is a child table: reach its rows through their parent",
            Self { is_virtual: true, .. } => "is virtual: it has no documents",
            _ => return Ok(()),
        };
        Err(Error::input(format!("{} {problem}.", self.name)))
    }
}

impl Table {
    pub(crate) fn require_child(&self) -> Result<&Arc<Meta>> {
        self.child.as_ref().ok_or_else(|| {
            let target = self.field.options.as_deref().unwrap_or_default();
            Error::invalid(format!(
                "{} cannot hold rows: {target} is not a child table on this site.",
                self.field.name
            ))
        })
    }
}
