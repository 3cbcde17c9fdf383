//! Finding documents of any DocType by the words in their name, title and search fields.

mod candidates;
pub(crate) mod words;

use std::cmp::Reverse;
use std::sync::Arc;

use self::candidates::{Candidate, Searched};
use crate::meta::DEFAULT_LENGTH;
use crate::store::search_index::indexed_fields;
use crate::text::{fold, quote, suggest};
use crate::{Action, Actor, Error, Meta, Result, Right, Tx};

const MOST_WORDS: usize = 24;

#[non_exhaustive]
pub struct Hits {
    /// The best first.
    pub hits: Vec<Hit>,
    /// Whether the search stopped before it had given every match.
    pub has_more: bool,
}

#[non_exhaustive]
pub struct Hit {
    pub doctype: String,
    pub name: String,
    /// The name, where there is no title that the actor may read.
    pub title: String,
}

#[doc(hidden)]
impl Tx {
    /// The documents in which each word of `text` starts some word of a readable field. Without
    /// `doctypes`, it looks in all that the actor may read. Logs and derived DocTypes have no index.
    pub async fn search(
        &self,
        actor: &Actor,
        text: &str,
        doctypes: &[String],
        limit: u32,
    ) -> Result<Hits> {
        let words = words::words(text);
        if text.chars().count() > DEFAULT_LENGTH || words.len() > MOST_WORDS {
            return Err(Error::input(format!(
                "A search has at most {DEFAULT_LENGTH} characters and {MOST_WORDS} words."
            )));
        }
        if words.is_empty() {
            return Err(Error::input("A search needs a letter or a digit."));
        }
        let mut searched = Vec::new();
        for meta in self.searchable(actor, doctypes)? {
            searched.extend(Searched::new(self.access(actor, meta))?);
        }
        let (mut found, mut has_more) = (Vec::new(), false);
        for doctype in candidates::having_all(&self.conn, searched, &words).await? {
            let (candidates, are_all) = doctype.candidates(self, text, &words, limit).await?;
            found.extend(candidates);
            has_more |= !are_all;
        }
        found.sort_by_cached_key(|found| {
            Reverse((score(found, text, &words), found.modified, found.hit.name.clone()))
        });
        has_more |= found.len() > limit as usize;
        let hits = found.into_iter().take(limit as usize).map(|found| found.hit).collect();
        Ok(Hits { hits, has_more })
    }

    /// A DocType that is named must be open to the actor. The others are passed over if they are not.
    fn searchable(&self, actor: &Actor, named: &[String]) -> Result<Vec<&Arc<Meta>>> {
        let is_indexed = |meta: &Meta| !indexed_fields(meta).is_empty();
        let open =
            || self.doctypes().filter(|it| is_indexed(it) && actor.allow(it, Action::Read).is_ok());
        if named.is_empty() {
            return Ok(open().collect());
        }
        let mut chosen: Vec<&Arc<Meta>> = Vec::new();
        for name in named {
            if self.doctype(name).is_none() {
                let hint = suggest(name, open().map(|meta| meta.name.as_str()));
                return Err(Error::not_found(format!(
                    "There is no DocType {}.{hint}",
                    quote(name)
                )));
            }
            let meta = self.readable_doctype(actor, name)?;
            if chosen.iter().any(|earlier| Arc::ptr_eq(earlier, meta)) {
                continue;
            }
            if !self.may(actor, meta, Right::Read)? {
                return Err(self.access(actor, meta).denied(Right::Read, &meta.name));
            }
            if !is_indexed(meta) {
                let message = format!("{} has no search index. List it with filters.", meta.name);
                return Err(Error::input(message));
            }
            chosen.push(meta);
        }
        Ok(chosen)
    }
}

/// The whole name is best, and then the whole title. After that each word counts: more in the name
/// than in the title, more there than in a search field, and more whole than as a prefix.
fn score(found: &Candidate, text: &str, words: &[String]) -> (bool, bool, usize) {
    let Hit { name, title, .. } = &found.hit;
    let places = [(words::tokens(name), 2), (words::tokens(title), 1)];
    let points = |word: &String| {
        let matching = places.iter().filter_map(|(tokens, weight)| {
            let first = tokens.range(word.clone()..).next().filter(|it| it.starts_with(word))?;
            Some(weight + if first == word { 2 } else { 0 })
        });
        matching.max().unwrap_or(0)
    };
    let is_whole_name = fold(name) == fold(text.trim());
    (is_whole_name, words::words(title) == words, words.iter().map(points).sum())
}
