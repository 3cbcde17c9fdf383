//! Which fields an actor may see and change: by their levels, and under the ceiling.

use std::sync::Arc;

use super::Rule;
use super::guarded::Guarded;
use crate::document::Place;
use crate::text::{quote, suggest};
use crate::{
    Action, Actor, Ceiling, Error, ErrorKind, Field, FieldType, Meta, Result, Right, Table, Tx,
};

/// One actor's access to the fields of one DocType and of its rows.
#[derive(Clone)]
pub struct FieldAccess {
    /// A bit for each permlevel.
    readable: u16,
    writable: u16,
    is_system: bool,
    /// The ceiling allows no reading, so no answer may depend on a stored value.
    pub(crate) is_blind: bool,
    ceiling: Option<Arc<dyn Ceiling>>,
    guarded: Option<Arc<Guarded>>,
}

impl FieldAccess {
    pub(crate) fn unlimited() -> Self {
        Self {
            readable: !0,
            writable: !0,
            is_system: true,
            is_blind: false,
            ceiling: None,
            guarded: None,
        }
    }

    pub(super) fn of(tx: &Tx, actor: &Actor, meta: &Meta) -> Self {
        let Some(user) = actor.user() else { return Self::unlimited() };
        let levels = |right: Right| match user.is_administrator() {
            true => !0,
            false => (meta.permissions.iter())
                .filter(|row| user.has_role(&row.role) && row.rights.contains(&right))
                .filter_map(|row| 1_u16.checked_shl(row.level.try_into().ok()?))
                .fold(1, |levels, level| levels | level),
        };
        Self {
            readable: levels(Right::Read),
            writable: levels(Right::Write),
            is_system: false,
            is_blind: actor.allow(meta, Action::Read).is_err(),
            ceiling: actor.ceiling.clone(),
            guarded: Guarded::of(tx.schema(), &actor.restrictions(), meta).map(Arc::new),
        }
    }

    /// Whether the field exists for this actor. A Password does, although its value is never read.
    pub fn may_know(&self, field: &Field) -> bool {
        self.readable & (1 << field.level) != 0 && !self.is_hidden(field)
    }

    fn is_hidden(&self, field: &Field) -> bool {
        self.guarded.as_ref().is_some_and(|guarded| guarded.hides(field))
    }

    pub(crate) fn is_locked(&self, field: &Field) -> bool {
        self.guarded.as_ref().is_some_and(|guarded| guarded.locks(field))
    }

    pub(crate) fn has_guarded_fields(&self) -> bool {
        self.guarded.is_some()
    }

    pub(crate) fn hides_a_field_called(&self, name: &str) -> bool {
        self.guarded.as_ref().is_some_and(|it| it.hidden_names().any(|hidden| hidden == name))
    }

    /// Fails if the ceiling hides or locks the field.
    pub(crate) fn check_unguarded(&self, field: &Field) -> Result<()> {
        let problem = match (self.is_hidden(field), self.is_locked(field)) {
            (true, _) => "a guardrail hides it from this agent, so only a person can change it.",
            (_, true) => "a guardrail locks it for this agent, so only a person can change it.",
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::NotGranted, problem))
    }

    /// Holds for the documents of any DocType that exist under the ceiling.
    pub(crate) fn within_ceiling(&self, tx: &Tx, meta: &Meta) -> Rule {
        self.ceiling.as_ref().map_or(Rule::Always, |it| tx.within(&it.restrictions(), meta))
    }

    /// Whether its value can be listed, filtered on and sorted by.
    pub fn can_read(&self, field: &Field) -> bool {
        self.may_know(field) && field.kind != FieldType::Password && !field.is_virtual
    }

    pub fn can_read_rows(&self, table: &Table) -> bool {
        self.may_know(&table.field) && self.allow_rows(table, Action::Read).is_ok()
    }

    /// Whether the ceiling keeps the actor from reading this DocType, or this kind of its rows.
    pub(crate) fn is_blind_to(&self, part: &Meta) -> bool {
        let ceiling = self.ceiling.as_ref().filter(|_| part.is_child);
        self.is_blind || ceiling.is_some_and(|it| it.allow_rows(part, Action::Read).is_err())
    }

    /// Whether the actor may read `field` of `part`, which is the document or the row at `place`.
    pub(crate) fn can_read_at(&self, place: Place, part: &Meta, field: &Field) -> bool {
        self.can_read(field)
            && place.0.is_none_or(|(table, _)| self.may_know(table))
            && !self.is_blind_to(part)
    }

    pub fn can_write(&self, field: &Field) -> bool {
        self.check_write(field).is_ok()
    }

    /// Whether rows can be added to the table and changed, as far as their own fields allow.
    pub fn can_write_rows(&self, table: &Table) -> bool {
        self.can_write(&table.field) && self.allow_rows(table, Action::Write).is_ok()
    }

    pub(crate) fn has_level_to_write(&self, field: &Field) -> bool {
        self.readable & self.writable & (1 << field.level) != 0
    }

    pub(crate) fn check_write(&self, field: &Field) -> Result<()> {
        let name = &field.name;
        self.check_unguarded(field).map_err(|error| error.on(name))?;
        if !self.has_level_to_write(field) {
            return Err(Error::not_permitted("this user may not change it. Leave it out.").on(name));
        }
        if !field.is_content() || (field.read_only && !self.is_system) {
            return Err(Error::invalid("it is read-only. Leave it out.").on(name));
        }
        Ok(())
    }

    pub(crate) fn allow_rows(&self, table: &Table, action: Action) -> Result<()> {
        match (&self.ceiling, &table.child) {
            (Some(ceiling), Some(child)) => ceiling.allow_rows(child, action),
            _ => Ok(()),
        }
    }

    /// A field that is named in a request, if it exists for this actor.
    pub(crate) fn known<'m>(&self, meta: &'m Meta, name: &str) -> Result<&'m Field> {
        match meta.field(name) {
            Some(field) if self.may_know(field) => Ok(field),
            Some(field) => Err(self.unknown(meta, field)),
            None if let Some(table) = meta.table(name).filter(|it| self.is_hidden(&it.field)) => {
                Err(self.unknown(meta, &table.field))
            }
            None if meta.table(name).is_some() => Err(Error::input(format!(
                "{name} is a table of {}, not a single value. Read its rows, or filter on {name}.<field>.",
                meta.name
            ))),
            None => {
                let fields = meta.fields_and_tables();
                let hint =
                    suggest(name, fields.filter(|f| self.may_know(f)).map(|f| f.name.as_str()));
                Err(Error::input(format!("{} has no field {}.{hint}", meta.name, quote(name))))
            }
        }
    }

    /// A field whose value is asked for, filtered on, sorted by or expected.
    pub(crate) fn readable<'m>(&self, meta: &'m Meta, name: &str) -> Result<&'m Field> {
        let field = self.known(meta, name)?;
        if !self.can_read(field) {
            let reason =
                if field.kind == FieldType::Password { "a Password" } else { "not stored" };
            return Err(Error::input(format!(
                "{name} is {reason}, so it cannot be read or queried."
            )));
        }
        Ok(field)
    }

    pub(crate) fn known_table<'m>(&self, meta: &'m Meta, name: &str) -> Result<&'m Table> {
        match meta.table(name) {
            Some(table) if self.may_know(&table.field) => Ok(table),
            Some(table) => Err(self.unknown(meta, &table.field)),
            None => {
                let tables = meta.tables.iter().filter(|table| self.can_read_rows(table));
                let hint = suggest(name, tables.map(|table| table.field.name.as_str()));
                Err(Error::input(format!(
                    "{} has no table field {}.{hint}",
                    meta.name,
                    quote(name)
                )))
            }
        }
    }

    pub(crate) fn readable_table<'m>(&self, meta: &'m Meta, name: &str) -> Result<&'m Table> {
        let table = self.known_table(meta, name)?;
        self.allow_rows(table, Action::Read).map(|()| table)
    }

    fn unknown(&self, meta: &Meta, field: &Field) -> Error {
        let what = format!("the field {} of {}", field.name, meta.name);
        match self.is_hidden(field) {
            true => Error::new(
                ErrorKind::NotGranted,
                format!("A guardrail hides {what} from this agent. Leave it out."),
            ),
            false => Error::not_permitted(format!("This user may not read {what}. Leave it out.")),
        }
    }
}
