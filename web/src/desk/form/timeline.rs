//! A document's history: who changed or said what, and whether an agent did it for them.

use synapse_core::{
    Document, FieldChange, FieldType, Happening, HistoryEntry, Meta, Result, Revision, RowFate,
};

use super::actions::attempt;
use super::control::label;
use crate::desk::{DeskResult, Posted, Visit, display, urls};

const RECENT: u32 = 20;
/// With `?history` in the address.
const MOST_ENTRIES: u32 = 500;
const MOST_CHANGES: usize = 12;
const LONGEST_VALUE: usize = 160;

pub(super) struct Timeline {
    /// Newest first.
    pub(super) entries: Vec<Entry>,
    /// The creation, unless an entry tells that an agent did it.
    pub(super) origin: Option<Entry>,
    pub(super) can_show_more: bool,
}

#[derive(Default)]
pub(super) struct Entry {
    pub(super) when: String,
    pub(super) who: String,
    /// The client through which an agent acted for them.
    pub(super) agent: Option<String>,
    /// The call in the log, for those who may see it.
    pub(super) call_url: Option<String>,
    /// Why, in the agent's words.
    pub(super) reason: Option<String>,
    pub(super) did: String,
    pub(super) comment: Option<String>,
    pub(super) changes: Vec<Change>,
    pub(super) more_changes: usize,
}

pub(super) struct Change {
    pub(super) what: String,
    /// The old value and the new.
    pub(super) values: Option<[String; 2]>,
}

impl Timeline {
    pub(super) async fn of(visit: &Visit, doc: &Document) -> Result<Self> {
        let (Visit { tx, actor, .. }, meta) = (visit, doc.meta());
        let limit = if visit.request.query_string() == "history" { MOST_ENTRIES } else { RECENT };
        let history = tx.history(actor, &meta.name, doc.name(), 0, limit).await?;
        let (mut entries, mut origin) = (Vec::new(), None);
        for told in history.entries {
            let entry = Entry::of(visit, &told).await?;
            match told.what {
                Happening::Created if told.origin.is_none() => origin = Some(entry),
                what => entries.push(entry.telling(visit, meta, what)),
            }
        }
        Ok(Self { entries, origin, can_show_more: history.has_more && limit < MOST_ENTRIES })
    }
}

impl Entry {
    async fn of(visit: &Visit, told: &HistoryEntry) -> Result<Self> {
        let agent = told.origin.as_ref();
        let call = agent.filter(|_| visit.is_admin()).map(|agent| &agent.call_id);
        Ok(Self {
            when: display::stored(FieldType::Datetime, &told.at, visit.format()),
            who: full_name(visit, &told.user).await?,
            agent: agent.map(|agent| display::shorten(&agent.client, LONGEST_VALUE)),
            call_url: call.map(|id| urls::document("Synapse Log", id)),
            reason: agent.and_then(|agent| agent.reason.clone()),
            ..Self::default()
        })
    }

    fn telling(self, visit: &Visit, meta: &Meta, what: Happening) -> Self {
        match what {
            Happening::Created => Self { did: "created this".into(), ..self },
            Happening::Moved(state) => Self { did: format!("moved this to {state}"), ..self },
            Happening::Commented(text) => {
                Self { did: "commented".into(), comment: Some(text), ..self }
            }
            Happening::Changed(revision) => {
                let did = match revision.docstatus() {
                    Some(1) => "submitted this",
                    Some(2) => "cancelled this",
                    _ => "changed this",
                };
                let mut changes = changes(visit, meta, &revision);
                let more_changes = changes.len().saturating_sub(MOST_CHANGES);
                changes.truncate(MOST_CHANGES);
                Self { did: did.into(), changes, more_changes, ..self }
            }
        }
    }
}

pub(super) async fn full_name(visit: &Visit, user: &str) -> Result<String> {
    Ok(visit.tx.user(user).await?.map_or_else(|| user.to_owned(), |user| user.full_name.clone()))
}

fn changes(visit: &Visit, meta: &Meta, revision: &Revision) -> Vec<Change> {
    let change = |meta: &Meta, place: &str, change: &FieldChange| {
        let field = meta.field(&change.field).filter(|it| !it.hidden && it.name != "docstatus")?;
        let values = [&change.from, &change.to].map(|value| {
            display::shorten(&display::value(field, &value.show(visit.format())), LONGEST_VALUE)
        });
        Some(Change { what: format!("{place}{}", label(field)), values: Some(values) })
    };
    let mut changes = Vec::from_iter(revision.changes.iter().filter_map(|it| change(meta, "", it)));
    for table in meta.tables().iter().filter(|table| !table.field.hidden) {
        let rows = || revision.rows.iter().filter(|row| row.table == table.field.name);
        let label = label(&table.field);
        for (fate, verb) in [(RowFate::Added, "added"), (RowFate::Removed, "removed")] {
            let what = match rows().filter(|row| row.fate == fate).count() {
                0 => continue,
                1 => format!("{label}: a row was {verb}"),
                count => format!("{label}: {count} rows were {verb}"),
            };
            changes.push(Change { what, values: None });
        }
        for row in rows() {
            let (RowFate::Changed(index), Some(child)) = (row.fate, &table.child) else { continue };
            let place = format!("{label}, row {}, ", index + 1);
            changes.extend(row.changes.iter().filter_map(|it| change(child, &place, it)));
        }
    }
    changes
}

pub(super) async fn comment(posted: Posted) -> DeskResult {
    let text = posted.get("text").unwrap_or_default().replace("\r\n", "\n");
    attempt(&posted.visit, async |tx, doctype, name| {
        tx.add_comment(&posted.visit.actor, doctype, name, &text).await?;
        Ok("Your comment was added.".into())
    })
    .await
}
