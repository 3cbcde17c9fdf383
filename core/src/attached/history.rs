//! A document's Versions and Comments as one story: who did what, and through which agent.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde_json::json;

use super::versions::Revision;
use super::{Attached, COMMENT, Subject, VERSION};
use crate::{Actor, Json, Origin, Query, Result, Row, Tx, Value};

#[non_exhaustive]
pub struct History {
    /// Newest first.
    pub entries: Vec<HistoryEntry>,
    pub has_more: bool,
    /// Without `track_changes`, a DocType's history has no changes.
    pub has_versions: bool,
}

#[non_exhaustive]
pub struct HistoryEntry {
    pub at: Value,
    pub user: String,
    /// The call in which an agent did it for them.
    pub origin: Option<Origin>,
    pub what: Happening,
}

pub enum Happening {
    Created,
    Changed(Revision),
    Commented(String),
    /// To this state of a workflow.
    Moved(String),
}

const COMMON_FIELDS: [&str; 6] = ["name", "owner", "creation", "client", "call_id", "reason"];

#[doc(hidden)]
impl Tx {
    /// It tells only of the fields that the actor may read.
    pub async fn history(
        &self,
        actor: &Actor,
        doctype: &str,
        name: &str,
        start: u32,
        limit: u32,
    ) -> Result<History> {
        let (subject, system) = (self.subject(actor, doctype, name).await?, actor.elevated());
        let end = start.saturating_add(limit);

        // Entries can be large, so only their times are read until the page is known.
        let known = json!({"about_field": subject.known_fields()});
        let (mut outline, mut is_whole) = (Vec::new(), true);
        for (kind, filters, fields) in [
            (&VERSION, Json::Null, &["name", "creation"][..]),
            (&COMMENT, known, &["name", "creation", "comment_type"]),
        ] {
            let query = Query { limit: Some(end), ..Query::new(filters, fields) };
            let page = self.list_attached(kind, (subject.meta, &subject.name), query).await?;
            is_whole &= !page.has_more;
            outline.extend(page.rows.into_iter().map(|row| (kind.doctype, row)));
        }
        outline.sort_by_key(|(_, row)| Reverse(row.get("creation").as_datetime()));
        let page = || outline.iter().take(end as usize).skip(start as usize);

        let mut rows = HashMap::new();
        for (kind, own) in [(&VERSION, &["data"][..]), (&COMMENT, &["comment_type", "content"])] {
            let names = page().filter(|it| it.0 == kind.doctype).map(|(_, row)| name_of(row));
            let found = self.entries(&system, kind, names.collect(), own).await?;
            rows.extend(found.into_iter().map(|row| ((kind.doctype, name_of(&row)), row)));
        }
        let mut entries = Vec::new();
        for (kind, outlined) in page() {
            if let Some(row) = rows.remove(&(*kind, name_of(outlined))) {
                entries.push(entry(&subject, &row)?);
            }
        }

        // Only an agent's creation of a document leaves a Comment.
        let is_told =
            outline.iter().any(|(_, row)| row.get("comment_type").as_text() == Some("Created"));
        let ends_with_creation = is_whole && !is_told && !subject.meta.is_single;
        if ends_with_creation && (start as usize..end as usize).contains(&outline.len()) {
            let query = Query::new(json!({"name": subject.name}), &["owner", "creation"]);
            let created = self.list(&system, doctype, &query).await?.rows.pop();
            entries.extend(created.map(|row| by_its_owner(&row, Happening::Created)));
        }
        let has_more = !is_whole || outline.len() + usize::from(ends_with_creation) > end as usize;
        Ok(History { entries, has_more, has_versions: subject.meta.track_changes })
    }

    async fn entries(
        &self,
        system: &Actor,
        kind: &Attached,
        names: Vec<String>,
        own_fields: &[&str],
    ) -> Result<Vec<Row>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let fields = [&COMMON_FIELDS, own_fields].concat();
        let query = Query::new(json!({"name": ["in", names]}), &fields);
        Ok(self.list(system, kind.doctype, &query).await?.rows)
    }
}

fn name_of(row: &Row) -> String {
    row.get("name").to_text()
}

fn entry(subject: &Subject, row: &Row) -> Result<HistoryEntry> {
    let text = |field| row.get(field).to_text();
    let what = match row.get("comment_type").as_text() {
        None => Happening::Changed(Revision::read(&text("data"), subject.meta, &subject.access)?),
        Some("Created") => Happening::Created,
        Some("Workflow") => Happening::Moved(text("content")),
        Some(_) => Happening::Commented(text("content")),
    };
    // The reason for a change that is wholly hidden can only be about what is hidden.
    let is_hidden = matches!(&what, Happening::Changed(revision) if revision.is_empty());
    let origin = row.get("call_id").as_text().map(|call| Origin {
        client: text("client"),
        call_id: call.to_owned(),
        reason: row.get("reason").as_text().filter(|_| !is_hidden).map(str::to_owned),
    });
    Ok(HistoryEntry { origin, ..by_its_owner(row, what) })
}

fn by_its_owner(row: &Row, what: Happening) -> HistoryEntry {
    let (at, user) = (row.get("creation").clone(), row.get("owner").to_text());
    HistoryEntry { at, user, origin: None, what }
}
