//! Tamper evidence. A row gets a keyed hash of its values as it is appended. Once it has committed,
//! a job gives it the next place in a chain, so no writer ever waits for another.

mod archive;
mod check;
mod late;
mod link;
mod notes;
mod verify;
mod walk;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use synapse_core::{Actor, Document, Json, Result, Signer, Site, Value};

pub(super) use self::archive::Archive;
pub(super) use self::check::Checker;
pub(super) use self::notes::{ANCHOR, Anchor, Note};
pub use self::verify::Verification;
pub(crate) use self::verify::verify_daily;
pub(super) use self::walk::Walk;

pub(crate) const VERIFY_JOB: &str = "log verification";

const ROW_HASH: &str = "row_hash";
pub(super) const POSITION: &str = "chain_position";
const PREVIOUS: &str = "chain_previous";
const CHAIN_HASH: &str = "chain_hash";
/// In seconds since 1970.
const LINKED_AT: &str = "chain_time";
/// What the job fills in.
pub(super) const LINK_FIELDS: [&str; 4] = [POSITION, PREVIOUS, CHAIN_HASH, LINKED_AT];

/// How much of a row's hash depends on its name alone. That part tells a row that was edited from
/// one that was made up.
const NAME_DIGITS: usize = 16;

/// The log's own fields, without a site's Custom Fields. A new one must have no default, which the
/// rows from before it would be given. For a Select, that means an empty first option.
static FIELDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let definition: Json = serde_json::from_str(super::DEFINITION).expect("it is valid JSON");
    let own = definition["fields"].as_array().into_iter().flatten();
    let own = own.filter_map(|field| field["fieldname"].as_str());
    ["name", "creation"].into_iter().chain(own).map(str::to_owned).collect()
});

/// A row as it is hashed and archived: text that is the same on every database. Empty fields are
/// left out, so a column that a later version adds changes no hash.
#[derive(Default, Deserialize, Serialize)]
pub(super) struct RowText(BTreeMap<String, String>);

/// A row's place in the chain. The default is the place before the first row.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub(super) struct Link {
    pub position: i64,
    pub call: String,
    pub hash: String,
}

pub(crate) struct Chain<'a> {
    site: &'a Site,
    system: &'a Actor,
    signer: Signer,
}

fn moment(time: DateTime<Utc>) -> String {
    time.format("%Y-%m-%d %H:%M UTC").to_string()
}

impl RowText {
    fn of<'v>(value: impl Fn(&str) -> &'v Value) -> Self {
        let text = |value: &Value| match (value.as_decimal(), value.as_datetime()) {
            (Some(number), _) => number.normalize().to_string(),
            (_, Some(moment)) => moment.to_rfc3339_opts(chrono::SecondsFormat::Micros, true),
            _ => value.as_text().unwrap_or_default().to_owned(),
        };
        let set = FIELDS.iter().filter(|field| value(field).is_set());
        Self(set.map(|field| (field.clone(), text(value(field)))).collect())
    }

    pub(super) fn get(&self, field: &str) -> &str {
        self.0.get(field).map_or("", String::as_str)
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.values().map(String::len).sum()
    }

    fn link(&self) -> Link {
        Link {
            position: self.get(POSITION).parse().unwrap_or_default(),
            call: self.get("name").to_owned(),
            hash: self.get(CHAIN_HASH).to_owned(),
        }
    }
}

impl<'a> Chain<'a> {
    pub(crate) fn of(site: &'a Site, system: &'a Actor) -> Result<Self> {
        Ok(Self { site, system, signer: site.signer(system, "log chain")? })
    }

    /// The last thing that is done to a row before it is appended.
    pub(super) fn seal(&self, row: &mut Document) -> Result<()> {
        if row.get("creation").is_null() {
            row.set("creation", Utc::now())?;
        }
        let hash = self.row_hash(&RowText::of(|field| row.get(field)));
        row.set(ROW_HASH, hash)
    }

    fn row_hash(&self, row: &RowText) -> String {
        let is_content = |field: &str| field != ROW_HASH && !LINK_FIELDS.contains(&field);
        let content = row.0.iter().filter(|(field, _)| is_content(field));
        let parts = content.flat_map(|(field, text)| [field.as_str(), text.as_str()]);
        [self.name_hash(row.get("name")), self.signer.sign(["row"].into_iter().chain(parts))]
            .concat()
    }

    fn name_hash(&self, name: &str) -> String {
        self.signer.sign(["name", name])[..NAME_DIGITS].to_owned()
    }

    /// The place after `last`, for the row with this name and hash that is linked at `time`.
    fn after(&self, last: &Link, call: &str, row_hash: &str, time: &str) -> Link {
        let position = last.position.saturating_add(1);
        let hash = self.signer.sign(["link", &last.hash, &position.to_string(), row_hash, time]);
        Link { position, call: call.to_owned(), hash }
    }
}
