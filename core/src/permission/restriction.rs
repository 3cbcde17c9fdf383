//! What a ceiling keeps from an actor within a DocType that it allows: fields, and documents.

use super::guarded::Hiding;
use super::{Access, FieldAccess, Rule};
use crate::meta::{Naming, Series};
use crate::query::Filters;
use crate::text::{quote, suggest};
use crate::{Error, Field, Json, Meta, Result, Tx};

#[derive(Clone, Copy)]
pub struct Restriction<'a> {
    /// As the site spells it. The fields of a child DocType are restricted under every parent.
    pub doctype: &'a str,
    pub kind: Restricted<'a>,
}

/// A field is named as `cost`, a table as `items`, and a field of its rows as `items.cost`.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Restricted<'a> {
    /// These fields, and the copies that `fetch_from` makes, are neither read nor written.
    Hidden(&'a [String]),
    /// These fields are read, but not written.
    Locked(&'a [String]),
    /// Only the documents that match these filters exist.
    Only(&'a Json),
}

impl Access<'_> {
    /// Holds for the documents that exist under the actor's ceiling.
    pub(crate) fn within_ceiling(&self) -> Rule {
        self.tx.within(&self.actor.restrictions(), self.meta)
    }
}

#[doc(hidden)]
impl Tx {
    pub(super) fn within(&self, restrictions: &[Restriction], meta: &Meta) -> Rule {
        let rule = |restriction: &Restriction| match restriction.kind {
            // Filters that no longer fit the DocType match nothing.
            Restricted::Only(filters) if restriction.doctype == meta.name => {
                self.matches(meta, filters).unwrap_or(Rule::Never)
            }
            _ => Rule::Always,
        };
        restrictions.iter().map(rule).fold(Rule::Always, Rule::and)
    }

    /// Filters that the site has set may test any field, be it hidden from the actor.
    pub(crate) fn matches(&self, meta: &Meta, filters: &Json) -> Result<Rule> {
        Ok(Filters::of_site(self, meta, filters)?.map_or(Rule::Always, Rule::Where))
    }

    /// Fails, saying why, unless the restriction can be kept with the DocTypes as they are now.
    pub fn check_restriction(&self, restriction: Restriction) -> Result<()> {
        let meta = self.schema().get(restriction.doctype)?;
        match restriction.kind {
            Restricted::Only(filters) => {
                meta.require_documents()?;
                self.matches(meta, filters).map(drop)
            }
            Restricted::Locked(paths) => paths.iter().try_for_each(|path| check_path(meta, path)),
            Restricted::Hidden(paths) => {
                paths.iter().try_for_each(|path| check_path(meta, path))?;
                let hiding = Hiding { schema: self.schema(), restrictions: &[restriction] };
                self.doctypes().try_for_each(|meta| check_can_hide(&hiding, meta))
            }
        }
    }
}

fn check_path(meta: &Meta, path: &str) -> Result<()> {
    let (meta, name) = match path.split_once('.') {
        Some((table, name)) => {
            (FieldAccess::unlimited().known_table(meta, table)?.require_child()?.as_ref(), name)
        }
        None => (meta, path),
    };
    let own = meta.fields_and_tables();
    match own.clone().find(|field| field.name == name) {
        Some(field) if !field.is_content() => {
            Err(Error::input(format!("{name} is kept by the site itself, and cannot be named.")))
        }
        Some(_) => Ok(()),
        None => {
            let hint = suggest(name, own.filter(|it| !it.is_standard).map(|it| it.name.as_str()));
            Err(Error::input(format!("{} has no field {}.{hint}", meta.name, quote(name))))
        }
    }
}

/// Names and the shape of a tree show to whoever may read a document at all.
fn check_can_hide(hiding: &Hiding, meta: &Meta) -> Result<()> {
    let is_hidden = |field: &&Field| hiding.hides(meta, meta, &field.name);
    let (field, shown_by) = match naming_fields(meta).into_iter().find(is_hidden) {
        Some(field) => (field, "the name of each document"),
        None => match meta.tree_parent().filter(is_hidden) {
            Some(field) => (field, "the shape of the tree"),
            None => return Ok(()),
        },
    };
    Err(Error::input(format!(
        "{} of {} cannot be hidden, because {shown_by} shows it.",
        field.name, meta.name
    )))
}

fn naming_fields(meta: &Meta) -> Vec<&Field> {
    let of = |series: &Series| Vec::from_iter(series.tokens().filter_map(|it| meta.field(it)));
    match &meta.naming {
        _ if meta.is_child || meta.is_single => Vec::new(),
        Naming::Field(name) => Vec::from_iter(meta.field(name)),
        Naming::Series(series) => of(series),
        Naming::ChosenSeries => {
            let chooser = meta.field("naming_series").into_iter();
            let offered = chooser.flat_map(|it| it.choices().chain(it.default.as_deref()));
            offered.flat_map(|series| of(&Series::dotted(series))).collect()
        }
        _ => Vec::new(),
    }
}
