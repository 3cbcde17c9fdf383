//! Asking the index, in a time that depends on the rarest word and not on the size of the site.

use std::cmp::Reverse;
use std::collections::HashSet;

use chrono::{DateTime, Utc};
use sea_orm::JoinType;
use sea_orm::sea_query::extension::mysql::{IndexHintScope, MySqlSelectStatementExt};
use sea_orm::sea_query::{Asterisk, Expr, ExprTrait, Func, Order, Query, SelectStatement};

use super::Hit;
use crate::meta::Storage;
use crate::permission::{Access, Rule};
use crate::store::search_index::{TOKENS, indexed_fields};
use crate::store::{self, DOC};
use crate::{Cells, Conn, Error, Field, Meta, Result, Right, Tx};

/// A word with this many tokens in a DocType is common there, and is not counted further.
const COMMON: u64 = 2000;
/// How many matches in one DocType are ranked, unless more are asked for.
const RANKED: u64 = 100;
const COUNTS_PER_STATEMENT: usize = 200;

const HIT: &str = "hit";
const OTHER: &str = "other";

/// One DocType, as far as one actor may search it.
pub(super) struct Searched<'a> {
    meta: &'a Meta,
    rule: Rule,
    fields: Vec<&'a Field>,
    /// The index of the rarest word so far, and its count.
    rarest: (usize, i64),
}

pub(super) struct Candidate {
    pub hit: Hit,
    pub modified: Option<DateTime<Utc>>,
}

/// The DocTypes in which every word occurs, each knowing which of them is the rarest there.
pub(super) async fn having_all<'a>(
    conn: &Conn,
    mut searched: Vec<Searched<'a>>,
    words: &[String],
) -> Result<Vec<Searched<'a>>> {
    let most = if words.len() == 1 { 1 } else { COMMON };
    for word in longest_first(words) {
        for doctypes in searched.chunks_mut(COUNTS_PER_STATEMENT) {
            let mut counts = Query::select();
            for doctype in doctypes.iter() {
                let mut tokens = doctype.walk(&words[word]);
                // Without the order, MariaDB may look for a common word by reading every token.
                tokens.column("name").order_by("token", Order::Asc).limit(most);
                let mut count = Query::select();
                count.expr(Expr::col(Asterisk).count()).from_subquery(tokens, "counted");
                counts.expr(count);
            }
            let row = conn.row(&counts).await?;
            let row = row.ok_or_else(|| Error::internal("a count gave no row"))?;
            for (at, doctype) in doctypes.iter_mut().enumerate() {
                let count: i64 = row.get(at)?;
                if count < doctype.rarest.1 {
                    doctype.rarest = (word, count);
                }
            }
        }
        searched.retain(|doctype| doctype.rarest.1 > 0);
    }
    Ok(searched)
}

fn walked_token() -> Expr {
    Expr::col((HIT, "token"))
}

/// A long word rules out the most, and is the best guess among common ones.
fn longest_first(words: &[String]) -> Vec<usize> {
    let mut order: Vec<_> = (0..words.len()).collect();
    order.sort_by_key(|at| Reverse(words[*at].len()));
    order
}

impl<'a> Searched<'a> {
    /// Nothing if the actor may read no document of it.
    pub(super) fn new(access: Access<'a>) -> Result<Option<Self>> {
        let (meta, rule, readable) = (access.meta, access.rule(Right::Read)?, access.fields());
        let mut fields = indexed_fields(meta);
        fields.retain(|field| readable.can_read(field));
        Ok((rule != Rule::Never).then_some(Self { meta, rule, fields, rarest: (0, i64::MAX) }))
    }

    /// The readable matches that are worth ranking, and whether they are all that there are.
    pub(super) async fn candidates(
        &self,
        tx: &Tx,
        text: &str,
        words: &[String],
        limit: u32,
    ) -> Result<(Vec<Candidate>, bool)> {
        let most = Ord::max(RANKED, 2 * u64::from(limit));
        let on = Expr::col((DOC, "name")).equals((HIT, "name"));
        let mut matches = Query::select();
        matches.from_subquery(self.matches(words, most), HIT);
        matches.join_as(JoinType::InnerJoin, self.meta.table.clone(), DOC, on);
        let mut found = self.read(tx, matches).await?;
        let are_all = (found.len() as u64) < most;
        // However many others share its words, a document is found by its whole name.
        if let Some(mut named) = self.rule.clone().rows(self.meta).filter(|_| !are_all) {
            named.and_where(store::is_named(tx.dialect(), DOC, self.meta, &[text]));
            found.extend(self.read(tx, named).await?);
        }
        let mut seen = HashSet::new();
        found.retain(|found| seen.insert(found.hit.name.clone()));
        Ok((found, are_all))
    }

    /// The first matches in the index's order for the longest word, which has a whole word before
    /// the longer ones that it starts. The rarest word is walked to find them, but must not show in
    /// the result, since hidden documents count towards it. If it is not the longest, it is not
    /// common, so there are few to sort.
    fn matches(&self, words: &[String], most: u64) -> SelectStatement {
        let (walked, longest) = (self.rarest.0, longest_first(words)[0]);
        let is_same = |alias: &'static str| Expr::col((alias, "name")).equals((HIT, "name"));
        // Given the bare column, a planner may look through the word's tokens in all documents.
        let other = || Expr::from(Func::coalesce([(OTHER, "token"); 2].map(Expr::col)));
        let beside =
            |at: usize| self.tokens(OTHER, other(), &words[at]).and_where(is_same(OTHER)).take();
        // The tests are scalar subqueries, so that no database starts with them.
        let one = |test: &mut SelectStatement| Expr::from(test.expr(Expr::cust("1")).take());
        let others = (0..words.len()).filter(|at| *at != walked);
        let mut tests: Vec<_> = others.map(|at| one(beside(at).limit(1)).is_not_null()).collect();
        if let Rule::Where(rule) = &self.rule {
            let mut readable = store::select(self.meta);
            tests.push(one(readable.and_where(is_same(DOC)).and_where(rule.clone())).is_not_null());
        }
        // A document counts once, at its first token. The CASE asks that only of a match.
        let place =
            |token: Expr, alias: &'static str| Expr::tuple([token, Expr::col((alias, "field"))]);
        let is_earlier = place(other(), OTHER).lt(place(walked_token(), HIT));
        let is_first = one(beside(walked).and_where(is_earlier).limit(1)).is_null();
        let is_kept = match tests.into_iter().reduce(Expr::and) {
            Some(is_match) => Expr::case(is_match, is_first).into(),
            None => is_first,
        };
        let token = match walked == longest {
            true => walked_token(),
            false => beside(longest).expr(Func::min(other())).take().into(),
        };
        let mut matches = self.walk(&words[walked]);
        matches.column((HIT, "name")).and_where(is_kept).limit(most);
        matches.order_by_expr(token, Order::Asc).order_by((HIT, "name"), Order::Desc).take()
    }

    /// MariaDB alone takes the hint. For a common word it would sort all of the DocType's tokens.
    fn walk(&self, word: &str) -> SelectStatement {
        let mut tokens = self.tokens(HIT, walked_token(), word);
        tokens.force_index("synapse_search_token_by_word", IndexHintScope::All);
        tokens
    }

    /// The tokens of readable fields that start with `word`.
    fn tokens(&self, alias: &'static str, token: Expr, word: &str) -> SelectStatement {
        let fields = self.fields.iter().map(|field| field.name.as_str());
        Query::select()
            .from_as(TOKENS, alias)
            .and_where(Expr::col((alias, "doctype")).eq(&self.meta.name))
            .and_where(token.between(word, format!("{word}{}", char::MAX)))
            .and_where(Expr::col((alias, "field")).is_in(fields))
            .take()
    }

    async fn read(&self, tx: &Tx, mut select: SelectStatement) -> Result<Vec<Candidate>> {
        let title = self.fields.iter().find(|it| Some(&it.name) == self.meta.title_field.as_ref());
        select.columns([(DOC, "name"), (DOC, "modified")]);
        select.columns(title.map(|field| (DOC, field.column.clone())));
        let candidate = |row: &Cells| {
            let name: String = row.get(0)?;
            let title = title.map(|field| tx.dialect().decode(field.kind.storage(), row, 2));
            let title = title.transpose()?.filter(|title| !title.is_null());
            let title = title.map_or_else(|| name.clone(), |title| title.to_text());
            Ok(Candidate {
                hit: Hit { doctype: self.meta.name.clone(), name, title },
                modified: tx.dialect().decode(Storage::Datetime, row, 1)?.as_datetime(),
            })
        };
        tx.conn.rows(&select).await?.iter().map(candidate).collect()
    }
}
