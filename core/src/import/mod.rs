//! Loading documents in Frappe's fixture format, through the normal write path.

mod files;
mod fixture;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

pub use self::files::FixtureFile;
use self::fixture::DEFINING;
pub use self::fixture::Fixture;
pub(crate) use self::fixture::{check_forward, defining_rank, wanted_docstatus};
use crate::error::Faults;
use crate::meta::slot;
use crate::{Action, Actor, Edit, Error, ErrorKind, Meta, Object, Query, Result, Tx, store};

/// DocTypes whose names are random, with the fields that tell their documents apart.
const IDENTIFYING: [(&str, &[&str]); 4] = [
    ("User Permission", &["user", "allow", "for_value", "applicable_for"]),
    ("Custom DocPerm", &["parent", "role", "permlevel", "if_owner"]),
    ("Property Setter", &["doc_type", "field_name", "property"]),
    ("DocShare", &["user", "share_doctype", "share_name"]),
];

/// How many documents are read, and their names looked up, together.
const BATCH: usize = 500;
/// The database writes this many while the next are validated.
const PART: usize = 64;

#[derive(Default)]
#[non_exhaustive]
pub struct Imported {
    pub created: usize,
    pub updated: usize,
    pub warnings: BTreeSet<String>,
}

#[doc(hidden)]
impl Tx {
    /// Creates each document by name, or updates the keys given. Definitions go first, and the rest
    /// in the order given. Faults in DocTypes are all reported; otherwise the first one is.
    pub async fn import(&mut self, system: &Actor, fixtures: &[Fixture]) -> Result<Imported> {
        system.require_system("import fixtures")?;
        let mut fixtures: Vec<_> = fixtures.iter().collect();
        fixtures.sort_by_cached_key(|fixture| fixture.rank());
        let (definitions, rest) =
            fixtures.split_at(fixtures.partition_point(|fixture| fixture.rank() < DEFINING.len()));
        let mut imported = Imported::default();
        self.import_definitions(system, definitions, &mut imported).await?;
        self.conn.set_backlog_open(true);
        let outcome = self.import_in_batches(system, rest, &mut imported).await;
        self.conn.set_backlog_open(false);
        self.has_failed |= outcome.is_err();
        outcome?;
        imported.warnings.extend(self.warnings.drain(..));
        Ok(imported)
    }

    async fn import_definitions(
        &mut self,
        system: &Actor,
        fixtures: &[&Fixture],
        imported: &mut Imported,
    ) -> Result<()> {
        let mut faults = Faults::default();
        for fixture in fixtures {
            let is_doctype = fixture.rank() == 0;
            if !is_doctype {
                std::mem::take(&mut faults).finish()?;
            }
            if let Err(error) = self.import_one(system, fixture, imported).await {
                self.has_failed = true;
                let can_go_on = is_doctype
                    && matches!(error.kind(), ErrorKind::InvalidDocument | ErrorKind::InvalidInput);
                faults.push(fixture.blame(error));
                if !can_go_on {
                    break;
                }
            }
        }
        faults.finish()
    }

    async fn import_in_batches(
        &mut self,
        system: &Actor,
        fixtures: &[&Fixture],
        imported: &mut Imported,
    ) -> Result<()> {
        for batch in fixtures.chunks(BATCH) {
            self.look_ahead(batch).await?;
            for part in batch.chunks(PART) {
                for fixture in part {
                    let outcome = self.import_one(system, fixture, imported).await;
                    outcome.map_err(|error| fixture.blame(error))?;
                }
                self.conn.start_flush().await?;
            }
            self.conn.flush().await?;
        }
        Ok(())
    }

    /// Asks which of the names that the fixtures give are free, with a statement for each DocType.
    async fn look_ahead(&self, fixtures: &[&Fixture]) -> Result<()> {
        let mut wanted: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for fixture in fixtures {
            let meta = self.schema().stored(&fixture.doctype).filter(|meta| !meta.is_single);
            let Some(meta) = meta else { continue };
            let name = fixture.name(meta).ok().flatten().or_else(|| fixture.implied_name(meta));
            if let Some(name) = name {
                wanted.entry(&meta.name).or_default().push(name);
            }
            for (child, name) in fixture.row_names(meta) {
                wanted.entry(&child.name).or_default().push(name.to_owned());
            }
        }
        for (doctype, names) in wanted {
            store::look_ahead(&self.conn, self.schema().get(doctype)?, &names).await?;
        }
        Ok(())
    }

    async fn import_one(
        &mut self,
        system: &Actor,
        fixture: &Fixture,
        imported: &mut Imported,
    ) -> Result<()> {
        let meta = self.schema().get(&fixture.doctype)?.clone();
        let (name, wanted) = (fixture.name(&meta)?, wanted_docstatus(&meta, &fixture.values)?);
        let existing = match name.clone().or_else(|| fixture.implied_name(&meta)) {
            Some(name) if store::is_known_free(&self.conn, &meta, &name) => None,
            Some(name) => self.find(system, &meta.name, &name).await?,
            None => self.find_twin(system, &meta, &fixture.values).await?,
        };
        let (mut edit, values) = match &existing {
            Some(name) => {
                let edit = self.edit(system, &meta.name, name, Action::Write).await?;
                (edit, Cow::Borrowed(&fixture.values))
            }
            None => self.create_for(system, &meta.name, &fixture.values).await?,
        };
        *(if existing.is_some() { &mut imported.updated } else { &mut imported.created }) += 1;
        if existing.is_none() {
            edit.doc.values[slot::NAME] = name.into();
        }
        self.keep_provenance(&mut edit, &fixture.values).await?;
        edit.input.is_fixture = true;
        edit.set(&values)?;
        imported.warnings.extend(edit.input.skipped.drain(..));

        let (present, wanted) = (edit.docstatus(), wanted.unwrap_or(edit.docstatus()));
        check_forward(present, wanted)?;
        edit.final_docstatus = Some(wanted);
        if present == 0 && wanted > 0 {
            edit.action = Action::Submit;
        }
        let is_settled = present > 0 && edit.is_unchanged();
        let may_clash = fixture
            .row_names(&meta)
            .any(|(child, name)| !store::is_known_free(&self.conn, child, name));
        let name = match existing.filter(|_| is_settled) {
            Some(name) => name,
            None => self.finish(edit).await?.name().to_owned(),
        };
        // Only its index checks the name of a row, and a refusal must come with its own document.
        if may_clash {
            self.conn.flush().await?;
        }
        if wanted == 2 && present < 2 {
            self.cancel(system, &meta.name, &name).await?;
        }
        Ok(())
    }

    /// The stored rule that a nameless fixture restates. A copy would outlive the first's removal.
    async fn find_twin(
        &self,
        system: &Actor,
        meta: &Meta,
        values: &Object,
    ) -> Result<Option<String>> {
        let Some((_, keys)) = IDENTIFYING.iter().find(|(doctype, _)| *doctype == meta.name) else {
            return Ok(None);
        };
        let value = |key: &str| {
            values.get(key).filter(|json| !json.is_array()).cloned().unwrap_or_default()
        };
        let filters = keys.iter().map(|key| (*key, value(key))).collect();
        let page = self
            .list(system, &meta.name, &Query { limit: Some(1), ..Query::new(filters, &["name"]) })
            .await?;
        Ok(page.rows.first().map(|row| row.get("name").to_text()))
    }

    /// Keeps who made a document, and when.
    async fn keep_provenance(&self, edit: &mut Edit, values: &Object) -> Result<()> {
        for slot in [slot::OWNER, slot::CREATION] {
            let field = &edit.doc.meta.fields[slot];
            let Some(json) = values.get(&field.name).filter(|json| !field.is_blank(json)) else {
                continue;
            };
            let mut value = field.parse(json, self.zone())?;
            if let Some(owner) = value.as_text() {
                if owner.chars().count() > crate::meta::DEFAULT_LENGTH {
                    return Err(Error::invalid("owner: it is too long to be a user."));
                }
                value = self.user(owner).await?.map_or(value, |user| user.name.as_str().into());
            }
            edit.doc.values[slot] = value;
        }
        Ok(())
    }
}
