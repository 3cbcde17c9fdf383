//! Reading filters in their several forms, and combining them into one condition.

use sea_orm::JoinType;
use sea_orm::sea_query::{DynIden, Expr, ExprTrait, Query, SelectStatement};

use super::links::{Links, Source};
use super::operator::Operator;
use super::predicate::Predicate;
use crate::store::{self, DOC};
use crate::text::{fold, quote, suggest};
use crate::{Action, Actor, Error, Field, FieldAccess, FieldType, Json, Meta, Result, Table, Tx};

const MOST_FILTERS: usize = 100;
const MOST_VALUES: usize = 20_000;

const FORMS: &str = r#"Write filters as {"field": value}, {"field": [operator, value]} or [["field", operator, value], …]."#;

pub(crate) struct Filters<'a> {
    tx: &'a Tx,
    meta: &'a Meta,
    access: &'a FieldAccess,
    /// The child tables that filters name. All filters on one of them must hold on the same row.
    joins: Vec<Vec<&'a Table>>,
    /// The first of those is joined by the statement itself, so its filters choose among its rows.
    is_first_joined: bool,
    /// Nothing where there is no actor for whom to follow Links.
    links: Option<Links<'a>>,
}

struct Term<'j> {
    doctype: Option<&'j str>,
    field: &'j str,
    operator: Operator,
    value: &'j Json,
}

impl<'j> Term<'j> {
    /// The DocType that another filter pins a Dynamic Link to, which lets this one use its index.
    fn dynamic_target(&self, link: &Field, beside: &[Term<'j>]) -> Option<&'j str> {
        let holder = link.options.as_deref().filter(|_| link.kind == FieldType::DynamicLink)?;
        let path = format!("{}{holder}", self.field.strip_suffix(&link.name)?);
        let pins = |other: &&Term| {
            (other.doctype, other.field) == (self.doctype, path.as_str())
                && matches!(other.operator.test, super::operator::Test::Equals)
                && !other.operator.is_negated
        };
        beside.iter().find(pins)?.value.as_str()
    }
}

/// A compiled term, with the join whose row it tests.
struct Condition {
    join: Option<usize>,
    expr: Expr,
}

impl<'a> Filters<'a> {
    pub(crate) fn new(tx: &'a Tx, meta: &'a Meta, access: &'a FieldAccess) -> Self {
        Self { tx, meta, access, joins: Vec::new(), is_first_joined: false, links: None }
    }

    /// Lets filters name the fields of Links' targets. See [`narrow`](Self::narrow).
    pub(super) fn following(self, actor: &'a Actor) -> Self {
        Self { links: Some(Links::new(self.tx, actor, "tested")), ..self }
    }

    /// Makes [`narrow`](Self::narrow) give each of a table's rows, as [`joined_rows`].
    pub(super) fn joining(self, table: Option<&'a Table>) -> Self {
        let joins = table.map(|table| vec![table]).into_iter().collect();
        Self { joins, is_first_joined: table.is_some(), ..self }
    }

    /// Adds the condition to a statement, with the joins that it needs.
    pub(super) fn narrow(
        mut self,
        select: &mut SelectStatement,
        all: &Json,
        any: &Json,
    ) -> Result<()> {
        select.and_where_option(self.conjunction(all, any)?);
        if self.is_first_joined {
            self.join_rows(select, 0);
        }
        if let Some(links) = &self.links {
            links.join(select, &DOC.into());
        }
        Ok(())
    }

    /// The condition on the table called [`DOC`] of filters that the site has set, or nothing if
    /// there are none. They may test any field and follow any Link, and need no join.
    pub(crate) fn of_site(tx: &Tx, meta: &Meta, all: &Json) -> Result<Option<Expr>> {
        let (system, access) = (Actor::system(), FieldAccess::unlimited());
        let mut filters = Filters::new(tx, meta, &access).following(&system);
        let condition = filters.conjunction(all, &Json::Null)?;
        let Some(links) = filters.links.filter(|links| links.starts_at(&DOC.into())) else {
            return Ok(condition);
        };
        let mut matching = store::select(meta);
        matching.column((DOC, "name")).and_where_option(condition);
        links.join(&mut matching, &DOC.into());
        Ok(Some(Expr::col((DOC, "name")).in_subquery(matching)))
    }

    fn conjunction(&mut self, all: &Json, any: &Json) -> Result<Option<Expr>> {
        let (all, any) = (terms(all)?, terms(any)?);
        check_limits(all.iter().chain(&any))?;
        let all = all.iter().map(|term| self.condition(term, &all)).collect::<Result<Vec<_>>>()?;
        let any = any.iter().map(|term| self.condition(term, &[])).collect::<Result<Vec<_>>>()?;

        let on_join = |joins: &[usize]| -> Vec<Expr> {
            let tests = all
                .iter()
                .filter(|condition| condition.join.is_some_and(|join| joins.contains(&join)));
            tests.map(|condition| condition.expr.clone()).collect()
        };
        let (shared, separate): (Vec<_>, Vec<_>) = (usize::from(self.is_first_joined)
            ..self.joins.len())
            .partition(|join| any.iter().any(|condition| condition.join == Some(*join)));
        let own = all
            .iter()
            .filter(|condition| condition.join.is_none())
            .map(|condition| condition.expr.clone());
        let rows = separate.iter().map(|join| self.with_rows(&[*join], on_join(&[*join])));
        let either =
            any.into_iter().map(|condition| condition.expr).reduce(ExprTrait::or).map(|either| {
                if shared.is_empty() {
                    either
                } else {
                    self.with_rows(&shared, [on_join(&shared), vec![either]].concat())
                }
            });
        Ok(own.chain(rows).chain(either).reduce(ExprTrait::and))
    }

    /// Holds for a document if `tests` do on one of its rows or, lacking any, on a row of NULLs.
    fn with_rows(&self, joins: &[usize], tests: Vec<Expr>) -> Expr {
        let mut parents = Query::select();
        parents.column((DOC, "name")).from_as(self.meta.table.clone(), DOC);
        joins.iter().for_each(|join| self.join_rows(&mut parents, *join));
        parents.and_where_option(tests.into_iter().reduce(ExprTrait::and));
        Expr::col((DOC, "name")).in_subquery(parents)
    }

    fn join_rows(&self, select: &mut SelectStatement, join: usize) {
        let tables = &self.joins[join];
        let fields = tables.iter().map(|table| &table.field);
        let on = store::is_row_of(alias(join), DOC, self.meta, fields);
        if let Some(child) = &tables[0].child {
            select.join_as(JoinType::LeftJoin, child.table.clone(), alias(join), on);
        }
        if let Some(links) = &self.links {
            links.join(select, &alias(join));
        }
    }

    /// `beside` are the filters that must hold as well.
    fn condition(&mut self, term: &Term, beside: &[Term]) -> Result<Condition> {
        let doctype = term.doctype.filter(|doctype| fold(doctype) != fold(&self.meta.name));
        let is_followed = |name: &str| self.links.is_some() && self.meta.field(name).is_some();
        let (tables, path) = match (doctype, term.field.split_once('.')) {
            (Some(child), _) => (self.tables_of(child)?, term.field),
            (None, Some((table, field))) if !is_followed(table) => {
                (vec![self.access.readable_table(self.meta, table)?], field)
            }
            (None, _) => (Vec::new(), term.field),
        };
        let (meta, join) = match tables.first() {
            Some(table) => (table.require_child()?.as_ref(), Some(self.join(tables))),
            None => (self.meta, None),
        };
        let alias = join.map_or_else(|| DOC.into(), alias);
        let Source { alias, meta, field } = match &mut self.links {
            Some(links) => links.resolve(alias, meta, self.access, path)?,
            None => Source { alias, meta, field: self.access.readable(meta, path)? },
        };
        // A cancelled document can outlive the target of its Dynamic Link.
        let target = (field.link_target())
            .or_else(|| term.dynamic_target(field, beside).filter(|_| !self.meta.is_submittable));
        let predicate = Predicate { tx: self.tx, access: self.access, meta, field, target, alias };
        let join = join.filter(|join| *join > 0 || !self.is_first_joined);
        Ok(Condition { join, expr: predicate.compile(term.operator, term.value)? })
    }

    /// The readable tables that hold rows of this child DocType.
    fn tables_of(&self, child: &str) -> Result<Vec<&'a Table>> {
        let child_of = |table: &'a Table| table.child.as_ref().map(|child| child.name.as_str());
        let known = || self.meta.tables.iter().filter(|table| self.access.may_know(&table.field));
        let tables: Vec<_> =
            known().filter(|table| child_of(table).map(fold) == Some(fold(child))).collect();
        let first = tables.first().ok_or_else(|| {
            let hint =
                suggest(child, known().filter_map(child_of).chain([self.meta.name.as_str()]));
            Error::input(format!(
                "A filter names {}, which is not a table of {}.{hint}",
                quote(child),
                self.meta.name
            ))
        })?;
        self.access.allow_rows(first, Action::Read).map(|()| tables.clone())
    }

    fn join(&mut self, tables: Vec<&'a Table>) -> usize {
        let slots =
            |tables: &[&Table]| tables.iter().map(|table| table.field.slot).collect::<Vec<_>>();
        if self.is_first_joined && slots(&tables).contains(&self.joins[0][0].field.slot) {
            return 0;
        }
        self.joins.iter().position(|join| slots(join) == slots(&tables)).unwrap_or_else(|| {
            self.joins.push(tables);
            self.joins.len() - 1
        })
    }
}

/// What the rows of the table given to [`Filters::joining`] are called.
pub(super) fn joined_rows() -> DynIden {
    alias(0)
}

/// Whether any of these filters is on `field`.
pub(super) fn names(field: &str, filters: [&Json; 2]) -> bool {
    filters.into_iter().flat_map(terms).flatten().any(|term| term.field == field)
}

impl crate::Query {
    /// Filters in any of their forms as a list of `[field, operator, value]`, each with a DocType in
    /// front if it was given one.
    #[doc(hidden)]
    pub fn listed_filters(filters: &Json) -> Result<Vec<Vec<Json>>> {
        let listed = |term: Term| {
            let words = term.doctype.into_iter().chain([term.field, term.operator.name]);
            words.map(Json::from).chain([term.value.clone()]).collect()
        };
        Ok(terms(filters)?.into_iter().map(listed).collect())
    }
}

fn alias(join: usize) -> DynIden {
    format!("row{join}").into()
}

fn terms(filters: &Json) -> Result<Vec<Term<'_>>> {
    let items = match filters {
        Json::Null => &[],
        // One filter that is not wrapped in a list can mean nothing else.
        Json::Array(items) if !items.first().is_some_and(Json::is_string) => items.as_slice(),
        single => std::slice::from_ref(single),
    };
    let mut terms = Vec::new();
    for item in items {
        match item {
            Json::Object(object) => {
                for (field, test) in object {
                    terms.push(keyed_term(field, test)?);
                }
            }
            Json::Array(parts) => terms.push(listed_term(parts)?),
            _ => return Err(Error::input(format!("A filter is an object or a list. {FORMS}"))),
        }
    }
    Ok(terms)
}

fn keyed_term<'j>(field: &'j str, test: &'j Json) -> Result<Term<'j>> {
    let (operator, value) = match test.as_array().map(Vec::as_slice) {
        Some([Json::String(operator), value]) => (Operator::named(operator)?, value),
        None if !test.is_object() => (Operator::EQUALS, test),
        _ => {
            let field = quote(field);
            return Err(Error::input(format!(
                "The filter on {field} is neither a value nor [operator, value]. {FORMS}"
            )));
        }
    };
    Ok(Term { doctype: None, field, operator, value })
}

fn listed_term(parts: &[Json]) -> Result<Term<'_>> {
    use serde_json::Value::String as Text;
    let (doctype, field, operator, value) = match parts {
        [Text(field), Text(operator), value] => (None, field, operator, value),
        [Text(doctype), Text(field), Text(operator), value] => {
            (Some(doctype.as_str()), field, operator, value)
        }
        _ => {
            return Err(Error::input(format!(
                "A filter in a list has a field, an operator and a value. {FORMS}"
            )));
        }
    };
    Ok(Term { doctype, field, operator: Operator::named(operator)?, value })
}

fn check_limits<'j>(terms: impl Iterator<Item = &'j Term<'j>> + Clone) -> Result<()> {
    let values = |term: &Term| match term.value {
        Json::Array(values) => values.len(),
        Json::String(text) if matches!(term.operator.test, super::operator::Test::In) => {
            text.split(',').count()
        }
        _ => 1,
    };
    if terms.clone().count() > MOST_FILTERS {
        return Err(Error::input(format!("A call may have at most {MOST_FILTERS} filters.")));
    }
    if terms.map(values).sum::<usize>() > MOST_VALUES {
        return Err(Error::input(format!(
            "The filters of a call may have at most {MOST_VALUES} values in all."
        )));
    }
    Ok(())
}
