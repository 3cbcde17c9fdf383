//! Checking a definition and turning it into a [`Meta`].

use std::collections::HashSet;
use std::sync::Arc;

use super::conditional::Conditional;
use super::layout::Entry;
use super::{
    AMENDED_FROM, Definition, Field, FieldType, Meta, Naming, Permission, Storage, Table, Tree,
    slot,
};
use crate::app::{Controller, Nature};
use crate::db::identifier;
use crate::error::Faults;
use crate::text::{fold, quote, suggest};
use crate::{Error, Result};

/// Within the narrowest of the three databases, with room for fields that were removed.
const MOST_FIELDS: usize = 500;

impl Meta {
    /// Fails with every fault of the definition. Tables are linked to their DocTypes later.
    pub(crate) fn build(mut from: Definition, controller: Controller) -> Result<Self> {
        let mut faults = Faults::default();
        let mut fields = standard_fields(from.istable.0);
        let mut tables = Vec::new();
        let mut layout = Vec::new();
        let mut seen = HashSet::new();
        for definition in std::mem::take(&mut from.fields) {
            let conditional = Conditional::read(&definition, &mut from.warnings);
            let Some(field) = Field::build(definition, &mut faults) else { continue };
            let field = Field { conditional, ..field };
            if field.kind.is_layout() {
                layout.push(Entry::Layout(Box::new(field)));
            } else if !seen.insert(field.name.clone()) {
                faults.push(Error::invalid(format!("field {} appears twice.", quote(&field.name))));
            } else if let Some(standard) = fields.iter_mut().find(|f| f.name == field.name) {
                standard.label = field.label;
            } else if field.kind.storage() == Storage::Rows {
                layout.push(Entry::Table(tables.len()));
                tables.push(Table { field: Field { slot: tables.len(), ..field }, child: None });
            } else {
                layout.push(Entry::Value(fields.len()));
                fields.push(Field { slot: fields.len(), ..field });
            }
        }
        let declared = fields.len();
        let tree = from.is_tree.0.then(|| add_tree_fields(&from, &mut fields, &mut faults));
        if from.is_submittable.0 {
            add_amended_from(&from.name, &mut fields, &mut faults);
        }
        layout.extend((declared..fields.len()).map(Entry::Value));
        let doctype = Arc::<str>::from(from.name.as_str());
        for field in fields.iter_mut().chain(tables.iter_mut().map(|table| &mut table.field)) {
            field.doctype = doctype.clone();
            // A log's app completes its rows with SQL of its own, which knows of no key column.
            field.search_index &= !(controller.nature == Nature::Log && field.is_free_text());
        }
        let mut meta = Self {
            table: identifier(&format!("tab{}", from.name)),
            is_child: from.istable.0,
            is_single: from.issingle.0,
            is_submittable: from.is_submittable.0,
            is_virtual: from.is_virtual.0,
            naming: Naming::parse(from.autoname.as_deref().unwrap_or_default()),
            allow_rename: from.allow_rename.0,
            track_changes: from.track_changes.0,
            permissions: from.permissions.iter().map(Permission::from).collect(),
            slots: fields.iter().map(|field| (field.name.clone(), field.slot)).collect(),
            name: from.name.clone(),
            module: from.module.take(),
            description: from.description.take(),
            title_field: None,
            search_fields: Vec::new(),
            sort_field: slot::MODIFIED,
            sort_descending: true,
            indexes: Vec::new(),
            warnings: std::mem::take(&mut from.warnings),
            texts: Default::default(),
            tree,
            fields,
            tables,
            layout,
            controller,
        };
        meta.check_shape(&mut faults);
        meta.resolve_field_references(&from, &mut faults);
        meta.drop_unusable_fetches();
        faults.finish()?;
        Ok(meta)
    }

    fn check_shape(&self, faults: &mut Faults) {
        let mut fault = |message: String| faults.push(Error::invalid(message));
        let is_allowed = |c: char| c.is_alphanumeric() || matches!(c, ' ' | '_' | '-');
        if !self.name.starts_with(char::is_alphabetic) || !self.name.chars().all(is_allowed) {
            fault("a DocType's name starts with a letter, and has only letters, digits, spaces, _ and -.".into());
        }
        let kinds = [self.is_child, self.is_single, self.is_tree() || self.is_submittable];
        if kinds.into_iter().filter(|on| *on).count() > 1 {
            fault(
                "a child table or Single cannot also be the other, a tree or submittable.".into(),
            );
        }
        if self.fields.len() > MOST_FIELDS {
            fault(format!("a DocType may have at most {MOST_FIELDS} fields."));
        }
        for field in self.fields.iter().filter(|field| field.kind == FieldType::DynamicLink) {
            let holder = field.options.as_deref().and_then(|name| self.field(name));
            if field.options.is_some() && !holder.is_some_and(|holder| holder.kind.is_text()) {
                let name = quote(&field.name);
                fault(format!("field {name}: options must name the field that holds its DocType."));
            }
        }
    }

    fn resolve_field_references(&mut self, from: &Definition, faults: &mut Faults) {
        let mut find = |key: &str, name: &str| faults.keep(self.stored_field(key, name));
        let names = |list: &str| -> Vec<String> {
            list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect()
        };
        let listed = |list: &Option<String>| names(list.as_deref().unwrap_or_default());

        let title = listed(&from.title_field).first().and_then(|name| find("title_field", name));
        let search_fields = listed(&from.search_fields)
            .iter()
            .filter_map(|name| find("search_fields", name))
            .collect();
        // Some files write a whole ORDER BY here. Its first field decides.
        let sort = listed(&from.sort_field).into_iter().next().unwrap_or_else(|| "modified".into());
        let (sort_field, direction) = sort.split_once(' ').unzip();
        let sort_field = find("sort_field", sort_field.unwrap_or(&sort));
        let indexes = (from.indexes.as_deref().unwrap_or_default().lines())
            .map(|line| names(line).iter().filter_map(|name| find("indexes", name)).collect())
            .filter(|index: &Vec<_>| !index.is_empty())
            .collect();
        let naming_field = match &self.naming {
            Naming::Field(name) => find("autoname", name),
            Naming::ChosenSeries => find("autoname", "naming_series"),
            _ => None,
        };

        self.title_field = title.map(|slot| self.fields[slot].name.clone());
        self.search_fields = search_fields;
        self.sort_field = sort_field.unwrap_or(slot::MODIFIED);
        let direction = direction.or(from.sort_order.as_deref()).unwrap_or_default();
        self.sort_descending = !direction.trim().eq_ignore_ascii_case("asc");
        self.indexes = indexes;
        if let Some(slot) = naming_field.filter(|_| !self.is_single) {
            self.fields[slot].required = true;
        }
        if self
            .indexes
            .iter()
            .flatten()
            .any(|slot| self.fields[*slot].kind.storage() == Storage::LongText)
        {
            faults.push(Error::invalid("indexes: a long text field cannot be indexed."));
        }
    }

    fn stored_field(&self, key: &str, name: &str) -> Result<usize> {
        let usable = || self.columns().filter(|field| field.kind != FieldType::Password);
        usable().find(|field| field.name == name).map(|field| field.slot).ok_or_else(|| {
            let hint = suggest(name, usable().map(|field| field.name.as_str()));
            Error::invalid(format!("{key}: {} is not a stored field.{hint}", quote(name)))
        })
    }

    fn drop_unusable_fetches(&mut self) {
        for slot in 0..self.fields.len() {
            let Some(fetch) = &self.fields[slot].fetch else { continue };
            let link = self.field(&fetch.link).filter(|link| link.kind.is_link());
            if link.is_none() || fetch.source.is_empty() {
                let field = &mut self.fields[slot];
                field.fetch = None;
                self.warnings.push(format!(
                    "field {}: fetch_from is not of the form link.field, and is not enforced.",
                    quote(&field.name)
                ));
            }
        }
    }
}

fn standard_fields(is_child: bool) -> Vec<Field> {
    use FieldType::{Data, Datetime, Int};
    let all = [
        ("name", Data),
        ("owner", Data),
        ("creation", Datetime),
        ("modified", Datetime),
        ("modified_by", Data),
        ("docstatus", Int),
        ("idx", Int),
        ("parent", Data),
        ("parenttype", Data),
        ("parentfield", Data),
    ];
    let count = if is_child { all.len() } else { slot::PARENT };
    let standard = |(slot, (name, kind))| Field {
        slot,
        is_standard: true,
        read_only: true,
        unique: slot == slot::NAME && !is_child,
        ..Field::new(name, kind)
    };
    all.into_iter().take(count).enumerate().map(standard).collect()
}

/// The field that the engine needs: the declared one if it fits, or else a new one.
fn ensure<'a>(fields: &'a mut Vec<Field>, wanted: Field, faults: &mut Faults) -> &'a mut Field {
    let slot = fields.iter().position(|field| field.name == wanted.name).unwrap_or(fields.len());
    if slot == fields.len() {
        fields.push(Field { slot, ..wanted });
    } else if fields[slot].kind.storage() != wanted.kind.storage() || fields[slot].is_virtual {
        let (name, kind) = (quote(&wanted.name), wanted.kind.name());
        faults.push(Error::invalid(format!("field {name}: this DocType needs it to be a {kind}.")));
    }
    &mut fields[slot]
}

fn link_to(doctype: &str, name: &str) -> Field {
    let field = Field::new(name, FieldType::Link);
    Field { options: Some(doctype.to_owned()), ignore_user_permissions: true, ..field }
}

fn add_tree_fields(from: &Definition, fields: &mut Vec<Field>, faults: &mut Faults) -> Tree {
    let usual = format!("parent_{}", fold(&from.name).replace([' ', '-'], "_"));
    let name = from.nsm_parent_field.as_deref().filter(|name| !name.is_empty()).unwrap_or(&usual);
    let wanted = Field { label: format!("Parent {}", from.name), ..link_to(&from.name, name) };
    let parent = ensure(fields, wanted, faults);
    if parent.link_target().map(fold) != Some(fold(&from.name)) {
        let name = quote(name);
        faults
            .push(Error::invalid(format!("field {name}: a tree's parent is a Link to the tree.")));
    }
    let parent = parent.slot;
    let mut maintained = |name: &str, kind: FieldType| {
        let field = ensure(fields, Field::new(name, kind), faults);
        // `old_parent` is often declared as a Link, but must not block or restrict like one.
        *field = Field {
            slot: field.slot,
            read_only: true,
            is_maintained: true,
            ..Field::new(name, kind)
        };
        field.search_index = name == "lft";
        field.slot
    };
    Tree {
        parent,
        lft: maintained("lft", FieldType::Int),
        rgt: maintained("rgt", FieldType::Int),
        old_parent: maintained("old_parent", FieldType::Data),
    }
}

fn add_amended_from(doctype: &str, fields: &mut Vec<Field>, faults: &mut Faults) {
    let wanted = Field { label: "Amended From".into(), ..link_to(doctype, AMENDED_FROM) };
    let field = ensure(fields, wanted, faults);
    field.read_only = true;
    field.no_copy = true;
    field.set_only_once = true;
}
