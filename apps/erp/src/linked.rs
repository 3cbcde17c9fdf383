//! Looking at the documents that a write links to, whether or not its caller may read them.

use std::collections::{BTreeSet, HashMap};

use serde_json::json;
use synapse_core::{Action, Context, Edit, Error, ErrorKind, Json, Query, Result, Row};

/// Keeps the names in one statement within the engine's limit on an `in` filter.
pub(crate) const NAMES_PER_QUERY: usize = 1000;

/// Some fields of some documents of one DocType.
pub(crate) struct Linked {
    doctype: &'static str,
    by_name: HashMap<String, Row>,
}

/// Why a linked document cannot be used.
pub(crate) struct Flaw {
    /// The field of the linked document that `reason` gives away.
    pub field: &'static str,
    pub reason: &'static str,
}

impl Linked {
    pub(crate) async fn load(
        cx: &Context<'_>,
        doctype: &'static str,
        names: BTreeSet<&str>,
        fields: &[&str],
    ) -> Result<Self> {
        let fields = [&["name"], fields].concat();
        let mut by_name = HashMap::new();
        for names in Vec::from_iter(names).chunks(NAMES_PER_QUERY) {
            let query = Query::new(json!({"name": ["in", names]}), &fields);
            for row in cx.tx.list(&cx.system(), doctype, &query).await?.rows {
                by_name.insert(name_of(&row).to_owned(), row);
            }
        }
        Ok(Self { doctype, by_name })
    }

    /// The engine has checked every Link before a hook runs, so a miss is a fault of ours.
    pub(crate) fn get(&self, name: &str) -> Result<&Row> {
        let missing = || Error::internal(format!("{} {name} was not loaded", self.doctype));
        self.by_name.get(name).ok_or_else(missing)
    }

    /// Refuses the Link in `field` if `inspect` finds a flaw in its target.
    pub(crate) async fn check(
        &self,
        cx: &Context<'_>,
        field: &str,
        name: &str,
        inspect: impl FnOnce(&Row) -> Option<Flaw>,
    ) -> Result<()> {
        let Some(flaw) = inspect(self.get(name)?) else { return Ok(()) };
        let refusal = if self.readable(cx, &[name], flaw.field).await?.contains(name) {
            Error::invalid(flaw.reason)
        } else {
            Error::invalid(format!(
                "this {} cannot be used here. Choose another, or ask someone who may read it.",
                self.doctype
            ))
        };
        Err(refusal.on(field))
    }

    /// Those of `names` whose `field` the caller may read. It asks for it as the caller, so that
    /// the engine's own rule decides.
    pub(crate) async fn readable(
        &self,
        cx: &Context<'_>,
        names: &[&str],
        field: &str,
    ) -> Result<BTreeSet<String>> {
        use ErrorKind::{NotGranted, NotPermitted};
        let mut readable = BTreeSet::new();
        for names in names.chunks(NAMES_PER_QUERY) {
            let query = Query::new(json!({"name": ["in", names]}), &["name", field]);
            match cx.tx.list(cx.actor, self.doctype, &query).await {
                Err(error) if matches!(error.kind(), NotGranted | NotPermitted) => break,
                page => readable.extend(page?.rows.iter().map(|row| name_of(row).to_owned())),
            }
        }
        Ok(readable)
    }
}

impl Flaw {
    pub(crate) fn when(holds: bool, field: &'static str, reason: &'static str) -> Option<Self> {
        holds.then_some(Self { field, reason })
    }
}

/// Refuses unless the caller may read these fields of a document. It comes before any check whose
/// outcome would tell of them, such as whether a payment is more than an invoice has outstanding.
pub(crate) async fn require_readable(
    cx: &Context<'_>,
    doctype: &str,
    name: &str,
    fields: &[&str],
) -> Result<()> {
    let page = cx.tx.list(cx.actor, doctype, &Query::new(json!({"name": name}), fields)).await?;
    if page.rows.is_empty() {
        return Err(Error::not_permitted(format!("this user may not read that {doctype}.")));
    }
    Ok(())
}

/// Keeps other writers from a document until the transaction ends, and opens it for the system.
pub(crate) async fn lock(cx: &Context<'_>, doctype: &str, name: &str) -> Result<Edit> {
    cx.tx.edit(&cx.system(), doctype, name, Action::Write).await
}

/// The first of the documents that match, whether or not the caller may read it.
pub(crate) async fn first(
    cx: &Context<'_>,
    doctype: &str,
    filters: Json,
) -> Result<Option<String>> {
    let query = Query { limit: Some(1), ..Query::new(filters, &["name"]) };
    let page = cx.tx.list(&cx.system(), doctype, &query).await?;
    Ok(page.rows.first().map(|row| name_of(row).to_owned()))
}

pub(crate) fn name_of(row: &Row) -> &str {
    row.get("name").as_text().unwrap_or_default()
}
