//! The names in a query. Case does not count in them, on any database.

use std::collections::{BTreeSet, HashMap, HashSet};

use sqlparser::ast::{Expr, Ident, ObjectName};

use super::tables::Tables;
use crate::db::{Dialect, identifier};
use crate::text::{fold, quote, suggest};
use crate::{Error, Field, Result};

const LONGEST_LABEL: usize = 100;

/// With these in front, a column's name is never that of a function or a table. Where `j` has no
/// column `f`, PostgreSQL reads `j.f` as `f(j)`, and it reads a bare `j` as the whole row.
const COLUMN_MARK: &str = "col:";
const TABLE_MARK: &str = "tbl:";

pub(super) struct Names {
    dialect: Dialect,
    /// The columns that the query refers to, folded.
    used: BTreeSet<String>,
    /// What the query calls its own columns, by their names in the statement.
    defined: HashMap<String, String>,
    /// The query's names for tables, folded.
    aliases: HashSet<String>,
    /// Those in scope, innermost last.
    pub common_tables: Vec<CommonTable>,
    generated: usize,
}

/// An entry of one of the query's WITH clauses.
pub(super) struct CommonTable {
    folded: String,
    /// Its name in the statement, in quotes.
    pub written: String,
    pub is_visible: bool,
    pub is_used: bool,
    /// What each use adds to the size of the query.
    pub size: usize,
}

/// How to show the columns of a result.
#[derive(Default)]
pub(super) struct Labels {
    /// By their names in the statement.
    pub spellings: HashMap<String, String>,
    /// The text fields, whose values are no dates even if they look like one.
    pub texts: HashSet<String>,
}

/// A column's name in the statement. Those of VALUES are given by the database.
pub(super) fn written(name: &str) -> String {
    let name = fold(name);
    let is_of_values = name.strip_prefix("column").is_some_and(|it| it.parse::<u16>().is_ok());
    let mark = if is_of_values { "" } else { COLUMN_MARK };
    marked(mark, &name)
}

/// MariaDB has no names with an emoji in them, or with a space at their end.
fn marked(mark: &str, name: &str) -> String {
    let mut marked = mark.to_owned();
    for (at, character) in name.char_indices() {
        match character.len_utf16() > 1 || (character.is_ascii_whitespace() && at + 1 == name.len())
        {
            true => marked.extend(character.escape_unicode()),
            false => marked.push(character),
        }
    }
    identifier(&marked).to_string()
}

/// The database's words, with the names as the query has them.
pub(super) fn unmarked(text: &str) -> String {
    text.replace(COLUMN_MARK, "").replace(TABLE_MARK, "")
}

/// The name, unless it has a schema or a table in front.
pub(super) fn unqualified(name: &ObjectName) -> Result<&Ident> {
    let only = name.0.first().filter(|_| name.0.len() == 1).and_then(|part| part.as_ident());
    only.ok_or_else(|| qualified(name))
}

pub(super) fn qualified(name: impl ToString) -> Error {
    Error::input(format!(
        "{} names a schema or a database. Name a table as `tab<DocType>`, with nothing in front.",
        quote(&name.to_string())
    ))
}

impl Names {
    pub(super) fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            used: BTreeSet::new(),
            defined: HashMap::new(),
            aliases: HashSet::new(),
            common_tables: Vec::new(),
            generated: 0,
        }
    }

    pub(super) fn column(&mut self, name: &str) -> String {
        self.used.insert(fold(name));
        self.dialect.quoted_name(&written(name))
    }

    pub(super) fn define_column(&mut self, name: &str) -> String {
        self.defined.insert(written(name), name.to_owned());
        self.dialect.quoted_name(&written(name))
    }

    /// Each database has its own way to name an expression. Here its text does.
    pub(super) fn label(&mut self, expr: &Expr) -> String {
        let name = self.generate("column");
        self.defined.insert(name.clone(), expr.to_string());
        self.dialect.quoted_name(&name)
    }

    pub(super) fn alias(&mut self, name: &str) -> String {
        self.aliases.insert(fold(name));
        self.dialect.quoted_name(&marked(TABLE_MARK, &fold(name)))
    }

    /// A WITH entry gets a name of ours. Under its own it could stand in for a table that the
    /// permission rule reads.
    pub(super) fn declare_common_table(&mut self, name: &str, is_visible: bool) {
        let generated = self.generate("with");
        let (folded, written) = (fold(name), self.dialect.quoted_name(&generated));
        self.common_tables.push(CommonTable {
            folded,
            written,
            is_visible,
            is_used: false,
            size: 0,
        });
    }

    /// Gives its name in the statement, and its size.
    pub(super) fn use_common_table(&mut self, name: &str) -> Option<(String, usize)> {
        let name = fold(name);
        let table = self.common_tables.iter_mut().rfind(|it| it.is_visible && it.folded == name)?;
        table.is_used = true;
        Some((table.written.clone(), table.size))
    }

    fn generate(&mut self, kind: &str) -> String {
        self.generated += 1;
        format!("{kind}:{}", self.generated)
    }

    pub(super) fn mentions(&self, field: &Field) -> bool {
        self.used.contains(&fold(&field.name))
    }

    /// The database would refuse these too, but could not say why.
    pub(super) fn check_columns(&self, tables: &Tables) -> Result<()> {
        let fields: HashSet<_> = tables.fields().map(|field| fold(&field.name)).collect();
        let is_known =
            |name: &str| fields.contains(name) || self.defined.contains_key(&written(name));
        let Some(name) = self.used.iter().find(|name| !is_known(name)) else { return Ok(()) };
        tables.check_field(name)?;
        if self.aliases.contains(name) {
            return Err(Error::input(format!(
                "{} is a table. Name one of its columns.",
                quote(name)
            )));
        }
        let valid: BTreeSet<_> = tables.fields().map(|field| field.name.as_str()).collect();
        Err(Error::input(format!(
            "No table of the query has a column {}.{} A text goes in single quotes.",
            quote(name),
            suggest(name, valid)
        )))
    }

    pub(super) fn into_labels(self, tables: &Tables) -> Labels {
        let texts = tables.fields().filter(|field| field.kind.is_text());
        let fields = tables.fields().map(|field| (written(&field.name), field.name.clone()));
        let own = (self.defined.into_iter())
            .map(|(name, label)| (name, label.chars().take(LONGEST_LABEL).collect()));
        Labels {
            spellings: fields.chain(own).collect(),
            texts: texts.map(|field| written(&field.name)).collect(),
        }
    }
}
