//! What each table of a query stands for: the rows and columns that the actor may read.

use sea_orm::sea_query::{Expr, ExprTrait, Query, SelectStatement};

use super::local_time::LocalTime;
use super::names::{Names, written};
use crate::meta::{Storage, slot};
use crate::permission::Rule;
use crate::store::DOC;
use crate::text::{fold, quote, suggest};
use crate::{Action, Actor, Error, ErrorKind, Field, FieldAccess, Meta, Result, Right, Tx};

/// What a child table is called inside its definition.
const PART: &str = "part";

pub(super) struct Tables<'a> {
    tx: &'a Tx,
    actor: &'a Actor,
    admit: &'a dyn Fn(&Meta) -> Result<()>,
    /// Those that the query names.
    sources: Vec<Source<'a>>,
}

struct Source<'a> {
    meta: &'a Meta,
    /// The DocType itself or, for a child table, each parent through which its rows may be read.
    ways: Vec<Way<'a>>,
    is_whole: bool,
}

struct Way<'a> {
    meta: &'a Meta,
    rule: Rule,
    fields: FieldAccess,
    /// The parent's fields that hold the rows.
    tables: Vec<&'a str>,
}

impl<'a> Tables<'a> {
    pub(super) fn new(
        tx: &'a Tx,
        actor: &'a Actor,
        admit: &'a dyn Fn(&Meta) -> Result<()>,
    ) -> Self {
        Self { tx, actor, admit, sources: Vec::new() }
    }

    /// Gives the table's name in the statement.
    pub(super) fn resolve(&mut self, name: &str, is_whole: bool) -> Result<String> {
        let meta = self.tx.sql_table(name).ok_or_else(|| self.unknown(name))?;
        let known = self.sources.iter().position(|source| source.meta.name == meta.name);
        let index = known.unwrap_or(self.sources.len());
        if known.is_none() {
            self.sources.push(Source { meta, ways: self.ways(meta)?, is_whole });
        }
        self.sources[index].is_whole |= is_whole;
        Ok(self.name_of(index))
    }

    fn name_of(&self, index: usize) -> String {
        self.tx.dialect().quoted_name(&format!("table:{}", index + 1))
    }

    fn unknown(&self, name: &str) -> Error {
        let readable = self.tx.doctypes().filter(|meta| self.ways(meta).is_ok());
        let valid: Vec<_> = readable.map(|meta| format!("`tab{}`", meta.name)).collect();
        let bare = name.strip_prefix("tab").unwrap_or(name);
        let hint = suggest(&format!("`tab{bare}`"), valid.iter().map(String::as_str));
        Error::not_found(format!("There is no table {} that SQL may read.{hint}", quote(name)))
    }

    fn ways(&self, meta: &'a Meta) -> Result<Vec<Way<'a>>> {
        if !meta.is_child {
            return Ok(vec![self.way(meta)?]);
        }
        self.check_admitted(meta)?;
        let (mut ways, mut kind) = (Vec::new(), ErrorKind::NotGranted);
        for parent in self.tx.doctypes() {
            let holders = parent.tables.iter();
            let holders: Vec<_> = holders
                .filter(|table| table.child.as_ref().is_some_and(|child| child.name == meta.name))
                .collect();
            if holders.is_empty() {
                continue;
            }
            match self.way(parent) {
                Ok(mut way) => {
                    let readable = holders.into_iter().filter(|it| way.fields.can_read_rows(it));
                    way.tables = readable.map(|table| table.field.name.as_str()).collect();
                    ways.extend((!way.tables.is_empty()).then_some(way));
                }
                Err(error) if error.kind() == ErrorKind::Internal => return Err(error),
                Err(error) if error.kind() == ErrorKind::NotPermitted => kind = error.kind(),
                Err(_) => {}
            }
        }
        if ways.is_empty() {
            let name = &meta.name;
            return Err(Error::new(
                kind,
                format!(
                    "{name} is a child table, and this connection may read its rows under no parent."
                ),
            ));
        }
        Ok(ways)
    }

    fn way(&self, meta: &'a Meta) -> Result<Way<'a>> {
        self.check_admitted(meta)?;
        self.actor.allow(meta, Action::Read)?;
        meta.require_documents()?;
        let access = self.tx.access(self.actor, meta);
        match access.rule(Right::Read)? {
            Rule::Never => Err(access.denied(Right::Read, &meta.name)),
            rule => Ok(Way { meta, rule, fields: access.fields(), tables: Vec::new() }),
        }
    }

    fn check_admitted(&self, meta: &Meta) -> Result<()> {
        (self.admit)(meta)?;
        let mut blocked = self.tx.site.options().mcp_sql_blocked_tables.iter();
        if blocked.any(|name| self.tx.sql_table(name).is_some_and(|it| it.name == meta.name)) {
            let message = format!("This site keeps {} out of SQL.", meta.name);
            return Err(Error::new(ErrorKind::NotGranted, message));
        }
        Ok(())
    }

    /// The readable fields of all the query's tables.
    pub(super) fn fields(&self) -> impl Iterator<Item = &Field> {
        self.sources.iter().flat_map(Source::fields)
    }

    /// Fails with the reason, if one of the tables has such a field and it may not be read.
    pub(super) fn check_field(&self, name: &str) -> Result<()> {
        for Source { meta, ways, .. } in &self.sources {
            if let Some(child) = meta.table(name).and_then(|table| table.child.as_ref()) {
                ways[0].fields.readable_table(meta, name)?;
                return Err(Error::input(format!(
                    "{name} is a table of {}. Join `tab{}` on its column parent.",
                    meta.name, child.name
                )));
            }
            if meta.field(name).is_some() {
                ways[0].fields.readable(meta, name)?;
            }
        }
        Ok(())
    }

    /// The entries of the WITH clause. A fenced table is copied before the query runs, so each has
    /// only the columns that the query can be using.
    pub(super) fn definitions(&self, names: &Names) -> Vec<String> {
        let (dialect, clock) = (self.tx.dialect(), LocalTime::new(self.tx));
        let define = |(index, source): (usize, &Source)| {
            let (alias, mut select, is_fenced) = source.rows();
            let is_needed = |field: &&Field| {
                source.is_whole || field.slot == slot::NAME || names.mentions(field)
            };
            for field in source.fields().filter(is_needed) {
                let mut value = Expr::col((alias, field.column.clone()));
                if field.kind.storage() == Storage::Datetime {
                    value = clock.of(value);
                }
                value = source.where_readable(field, value);
                if is_fenced {
                    value = dialect.without_statistics(value);
                }
                select.expr_as(value, written(&field.name));
            }
            dialect.common_table(&self.name_of(index), &select, is_fenced)
        };
        self.sources.iter().enumerate().map(define).collect()
    }
}

impl Source<'_> {
    fn fields(&self) -> impl Iterator<Item = &Field> {
        self.meta.columns().filter(|field| self.ways.iter().any(|way| way.fields.can_read(field)))
    }

    /// The table's alias, a statement on the readable rows, and whether it can leave any out.
    fn rows(&self) -> (&'static str, SelectStatement, bool) {
        let alias = if self.meta.is_child { PART } else { DOC };
        let rules = self.ways.iter().map(|way| match self.meta.is_child {
            true => way.rule_for_rows(),
            false => way.rule.clone(),
        });
        let mut select = Query::select().from_as(self.meta.table.clone(), alias).take();
        match rules.fold(Rule::Never, Rule::or) {
            Rule::Always => return (alias, select, false),
            Rule::Never => select.and_where(Expr::cust("1 = 0")),
            Rule::Where(condition) => select.and_where(condition),
        };
        (alias, select, true)
    }

    /// Field levels are the parent's, so a row's field can be readable under one and not another.
    fn where_readable(&self, field: &Field, value: Expr) -> Expr {
        let open: Vec<_> = self.ways.iter().filter(|way| way.fields.can_read(field)).collect();
        if open.len() == self.ways.len() {
            return value;
        }
        let parents = open.into_iter().map(|way| way.meta.name.as_str());
        Expr::case(Expr::col((PART, "parenttype")).is_in(parents), value).into()
    }
}

impl Way<'_> {
    fn rule_for_rows(&self) -> Rule {
        let is_held = (Expr::col((PART, "parenttype")).eq(&self.meta.name))
            .and(Expr::col((PART, "parentfield")).is_in(self.tables.iter().copied()));
        let is_in_a_readable_parent = match (&self.rule, self.rule.clone().rows(self.meta)) {
            (Rule::Where(_), Some(mut parent)) => {
                parent.expr(Expr::cust("1"));
                parent.and_where(Expr::col((DOC, "name")).equals((PART, "parent")));
                Rule::Where(Expr::exists(parent))
            }
            (rule, _) => rule.clone(),
        };
        Rule::Where(is_held).and(is_in_a_readable_parent)
    }
}

#[doc(hidden)]
impl Tx {
    /// The DocType that SQL knows by this name: `tab<DocType>`, in any case.
    pub fn sql_table(&self, name: &str) -> Option<&Meta> {
        Some(self.doctype(fold(name).strip_prefix("tab")?)?.as_ref())
    }
}
