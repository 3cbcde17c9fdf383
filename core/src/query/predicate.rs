//! One filter as SQL, with the same meaning for case and NULL on every database.

use chrono::NaiveDate;
use sea_orm::sea_query::{DynIden, Expr, ExprTrait, LikeExpr, Query};

use super::operator::{Operator, Test};
use super::timespan;
use crate::app::Nature;
use crate::meta::{Storage, slot};
use crate::permission::Rule;
use crate::store::{self, DOC, Kin};
use crate::text::{fold, quote};
use crate::value::parse_decimal;
use crate::{
    Decimal, Error, Field, FieldAccess, FieldType, Json, Meta, Result, Tx, Value, calendar,
};

const MOST_IN_VALUES: usize = 5000;
const LONGEST_PATTERN: usize = 1000;

pub(super) struct Predicate<'a> {
    pub tx: &'a Tx,
    pub access: &'a FieldAccess,
    pub meta: &'a Meta,
    pub field: &'a Field,
    /// The DocType that the field links to, where that is known.
    pub target: Option<&'a str>,
    pub alias: DynIden,
}

/// A condition on the values that are not NULL, and whether NULL matches as well.
type Matches = (Expr, bool);

impl Predicate<'_> {
    pub(super) fn compile(&self, operator: Operator, value: &Json) -> Result<Expr> {
        let (test, matches_null) = match operator.test {
            Test::Equals => self.any_of(std::slice::from_ref(value))?,
            Test::In => self.any_of(&self.list(value)?)?,
            Test::Like => (self.like(value)?, false),
            Test::Below => self.or_empty(self.sort_key().lt(self.bound(value)?)),
            Test::AtMost => self.or_empty(self.sort_key().lte(self.bound(value)?)),
            Test::Above => (self.sort_key().gt(self.bound(value)?), false),
            Test::AtLeast => (self.sort_key().gte(self.bound(value)?), false),
            Test::Between => (self.between(value)?, false),
            Test::Is => self.is(value)?,
            Test::Timespan => (self.timespan(value)?, false),
            Test::Related(kin) => (self.related(operator, kin, value)?, false),
        };
        let (test, matches_null) =
            if operator.is_negated { (test.not(), !matches_null) } else { (test, matches_null) };
        Ok(match matches_null {
            true => self.column().is_null().or(test),
            // `NOT (NULL IN (nothing))` is true.
            false if operator.is_negated => self.column().is_not_null().and(test),
            false => test,
        })
    }

    /// NULL sorts lowest, but the row of NULLs that stands in for an empty table has no number.
    fn or_empty(&self, below: Expr) -> Matches {
        if !self.field.kind.empty().is_null() {
            return (below, false);
        }
        if !self.meta.is_child || !self.is_number() {
            return (below, true);
        }
        let is_real_row = Expr::col((self.alias.clone(), "name")).is_not_null();
        (below.or(is_real_row.and(self.column().is_null())), false)
    }

    fn is_number(&self) -> bool {
        matches!(self.field.kind.storage(), Storage::Integer | Storage::Decimal)
    }

    fn column(&self) -> Expr {
        Expr::col((self.alias.clone(), self.field.column.clone()))
    }

    fn sort_key(&self) -> Expr {
        match self.field.kind.is_text() {
            true => store::folded(self.tx.dialect(), self.alias.clone(), self.field),
            false => self.column(),
        }
    }

    fn fault(&self, message: impl std::fmt::Display) -> Error {
        Error::input(format!("The filter on {} {message}", self.field.name))
    }

    fn parse(&self, json: &Json) -> Result<Value> {
        match json {
            // A name can be all digits.
            Json::Number(number) if self.field.slot == slot::NAME && !number.is_f64() => {
                Ok(number.to_string().into())
            }
            _ => self.field.parse(json, self.tx.zone()),
        }
    }

    fn encode(&self, value: &Value) -> Expr {
        let folded = value.as_text().map(|text| Value::from(fold(text)));
        self.tx.dialect().encode(self.field.kind.storage(), folded.as_ref().unwrap_or(value)).into()
    }

    fn bound(&self, json: &Json) -> Result<Expr> {
        if self.field.is_blank(json) {
            return Err(self.fault(
                r#"compares with an empty value. Use ["is", "set"] or ["is", "not set"]."#,
            ));
        }
        match parse_decimal(json).filter(|_| self.field.kind.storage() == Storage::Integer) {
            // A whole number can be above 1.5. Bound as a parameter, that would have the text of a
            // statement that was prepared for whole numbers.
            // Any fraction compares with whole numbers as .5 does, which SQLite cannot round away.
            Some(number) if !number.is_integer() => {
                Ok(self.tx.dialect().literal(&(number.floor() + Decimal::new(5, 1)).into()))
            }
            _ => Ok(self.encode(&self.parse(json)?)),
        }
    }

    fn list(&self, json: &Json) -> Result<Vec<Json>> {
        let values = match json {
            Json::Array(values) => values.clone(),
            Json::String(text) => text.split(',').map(|value| value.trim().into()).collect(),
            Json::Number(_) | Json::Null => vec![json.clone()],
            _ => return Err(self.fault("needs a list of values.")),
        };
        if values.len() > MOST_IN_VALUES {
            return Err(self.fault(format!("may list at most {MOST_IN_VALUES} values.")));
        }
        Ok(values)
    }

    fn any_of(&self, given: &[Json]) -> Result<Matches> {
        let mut values = given.iter().map(|json| self.parse(json)).collect::<Result<Vec<_>>>()?;
        values.retain(|value| !value.is_null());
        let texts: Vec<_> = values.iter().filter_map(Value::as_text).collect();
        for text in &texts {
            self.field
                .check_choice(text)
                .map_err(|fault| self.fault(format!("has {}, which {fault}", quote(text))))?;
        }
        // Links and choices are stored in one spelling, so they compare exactly and use their index.
        let is_choice = self.field.kind == FieldType::Select
            && texts.iter().all(|text| self.field.choice(text).is_some());
        // What a log links to may have been deleted since.
        let target = self.target.filter(|_| self.meta.controller.nature != Nature::Log);
        let test = match target.and_then(|target| self.tx.schema().stored(target)) {
            Some(target) => self.column().in_subquery(
                Query::select()
                    .column(("target", "name"))
                    .from_as(target.table.clone(), "target")
                    .and_where(store::is_named(self.tx.dialect(), "target", target, &texts))
                    .take(),
            ),
            None if is_choice => self.column().is_in(texts),
            None => self.sort_key().is_in(values.iter().map(|value| self.encode(value))),
        };
        Ok((test, given.iter().any(|json| self.field.is_blank(json))))
    }

    /// A backslash is an ordinary character, so another one serves as the escape.
    fn like(&self, json: &Json) -> Result<Expr> {
        if !self.field.kind.is_text() {
            return Err(self.fault("uses like, which is for text. Use between or a comparison."));
        }
        let pattern = (json.as_str())
            .filter(|pattern| pattern.chars().count() <= LONGEST_PATTERN && !pattern.contains('\0'))
            .ok_or_else(|| {
                self.fault(format!("needs a text pattern of at most {LONGEST_PATTERN} characters."))
            })?;
        Ok(self.sort_key().like(LikeExpr::new(fold(pattern).replace('!', "!!")).escape('!')))
    }

    fn between(&self, json: &Json) -> Result<Expr> {
        let Some([first, last]) = json.as_array().map(Vec::as_slice) else {
            return Err(self.fault("needs two bounds: [\"between\", [first, last]]."));
        };
        let last_day = last.as_str().and_then(|text| calendar::parse_date(text.trim()));
        let upper = match last_day.filter(|_| self.field.kind == FieldType::Datetime) {
            Some(day) => self.through(day),
            None => self.sort_key().lte(self.bound(last)?),
        };
        Ok(self.sort_key().gte(self.bound(first)?).and(upper))
    }

    /// The moments up to the end of a day in the site's zone.
    fn through(&self, day: NaiveDate) -> Expr {
        match day.succ_opt().and_then(|next| calendar::start_of_day(next, self.tx.zone())) {
            Some(end) => self.column().lt(self.encode(&end.into())),
            None => self.column().is_not_null(),
        }
    }

    fn is(&self, json: &Json) -> Result<Matches> {
        let is_number = self.is_number();
        match json.as_str().map(fold).as_deref() {
            Some("set") if is_number => Ok((self.column().ne(0_i64), false)),
            Some("set") => Ok((self.column().is_not_null(), false)),
            Some("not set") if is_number => Ok((self.column().eq(0_i64), true)),
            Some("not set") => Ok((self.column().is_null(), false)),
            _ => Err(self.fault(r#"uses is, which takes "set" or "not set"."#)),
        }
    }

    fn timespan(&self, json: &Json) -> Result<Expr> {
        if !matches!(self.field.kind, FieldType::Date | FieldType::Datetime) {
            return Err(self.fault("uses timespan, which is for dates."));
        }
        let days = json.as_str().and_then(|span| timespan::days(span, self.tx.today()));
        let days =
            days.ok_or_else(|| self.fault(format!("needs a timespan: {}.", timespan::FORMS)))?;
        self.between(&serde_json::json!([days.0.to_string(), days.1.to_string()]))
    }

    fn related(&self, operator: Operator, kin: Kin, json: &Json) -> Result<Expr> {
        let target = match self.field.link_target() {
            Some(target) => self.tx.schema().stored(target).map(AsRef::as_ref),
            None => Some(self.meta).filter(|_| self.field.slot == slot::NAME),
        };
        let Some((target, tree)) = target.and_then(|meta| Some((meta, meta.tree?))) else {
            return Err(self.fault(format!(
                "uses {}, which needs a tree's name or a Link to one.",
                operator.name
            )));
        };
        let anchor = self.parse(json)?;
        let anchor = anchor.as_text().ok_or_else(|| self.fault("needs the name of a node."))?;
        let dialect = self.tx.dialect();
        let mut related = store::kin(dialect, target, tree, kin, &[anchor]);
        // A node that does not exist under the ceiling has no kin.
        match self.access.within_ceiling(self.tx, target) {
            Rule::Always => {}
            Rule::Never => return Ok(Expr::cust("1 = 0")),
            Rule::Where(within) => {
                let mut node = store::select(target);
                node.column((DOC, "name"))
                    .and_where(store::is_named(dialect, DOC, target, &[anchor]))
                    .and_where(within);
                related.and_where(Expr::exists(node));
            }
        }
        Ok(self.column().in_subquery(related))
    }
}
