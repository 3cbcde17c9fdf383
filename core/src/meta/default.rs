//! The value that a field starts with.

use chrono::{NaiveDate, SubsecRound};
use chrono_tz::Tz;

use super::slot;
use crate::{Document, Field, FieldType, Result, Value, calendar};

impl Document {
    /// The row of a Single that was never saved cannot hold the defaults that depend on the moment.
    pub(crate) fn complete_if_unsaved(&mut self, user: &str, zone: Tz) -> Result<()> {
        if self.meta.is_single && self.at(slot::MODIFIED_BY).is_null() {
            for field in self.meta.columns().filter(|field| field.has_changing_default()) {
                self.values[field.slot] =
                    field.default_value(Some(user), zone, calendar::today(zone))?;
            }
        }
        Ok(())
    }
}

impl Field {
    /// The default, evaluated for `user` at this moment.
    pub(crate) fn default_value(
        &self,
        user: Option<&str>,
        zone: Tz,
        today: NaiveDate,
    ) -> Result<Value> {
        match self.default.as_deref() {
            None if self.kind != FieldType::Select => return Ok(self.kind.empty()),
            Some("__user") => return self.accept(user.into()),
            _ => {}
        }
        if !self.defaults_to_the_present() {
            return self.written_default(zone);
        }
        Ok(match self.kind {
            FieldType::Date => today.into(),
            FieldType::Time => calendar::now().with_timezone(&zone).time().trunc_subsecs(0).into(),
            _ => calendar::now().into(),
        })
    }

    /// The default where it depends on neither the user nor the clock, and otherwise nothing.
    pub(crate) fn fixed_default(&self) -> Result<Value> {
        if self.has_changing_default() {
            return Ok(self.kind.empty());
        }
        self.written_default(Tz::UTC)
    }

    fn has_changing_default(&self) -> bool {
        self.default.as_deref() == Some("__user") || self.defaults_to_the_present()
    }

    fn defaults_to_the_present(&self) -> bool {
        let default = self.default.as_deref().unwrap_or_default();
        matches!(self.kind, FieldType::Date | FieldType::Datetime | FieldType::Time)
            && ["today", "now"].iter().any(|word| default.eq_ignore_ascii_case(word))
    }

    fn written_default(&self, zone: Tz) -> Result<Value> {
        let first_choice = match self.kind {
            FieldType::Select if self.name == "naming_series" => self.choices().next(),
            FieldType::Select => self.options.as_deref().and_then(|options| options.lines().next()),
            _ => None,
        };
        // `:Company` names a look-up, which is left to hooks.
        let default = self.default.as_deref().filter(|default| !default.starts_with(':'));
        self.parse(&default.or(first_choice).into(), zone)
    }
}
