//! A result that is kept to be shown later, by when its caller may be allowed to see less.

use serde::{Deserialize, Serialize};
use synapse_core::{Actor, Error, ErrorKind, Json, Object, Result, Tx};

use super::Ending;
use crate::log::{Entry, code};
use crate::{Agents, Caller, field_path};

/// The keys that repeat what the caller sent, or say only that it was done.
const RECEIPT: [&str; 19] = [
    "success",
    "tool",
    "code",
    "doctype",
    "name",
    "parent_doctype",
    "parent_name",
    "child_field",
    "row_name",
    "deleted_row",
    "deleted",
    "created",
    "updated",
    "docstatus",
    "updated_fields",
    "field",
    "action",
    "operation",
    "failed_steps",
];

const WITHHELD: &str = "The call succeeded. Access has changed since, so part of its result is left out. Read the documents to see how they stand.";

#[derive(Deserialize, Serialize)]
pub(crate) struct Stored {
    call_id: String,
    /// See [`Caller::standing`].
    standing: String,
    /// Only a call to another system has a failure worth keeping: its code and its words.
    outcome: Result<Json, (String, String)>,
}

impl Stored {
    pub(crate) fn of(entry: &Entry, outcome: Result<&Json, &Error>) -> Self {
        Self {
            call_id: entry.id.clone(),
            standing: entry.caller.standing(),
            outcome: outcome.cloned().map_err(|it| (code(it.kind()).to_owned(), it.to_string())),
        }
    }

    /// It holds values even where the log may not, so it is stored encrypted.
    pub(crate) fn seal(&self, agents: &Agents) -> Result<String> {
        agents.seal(self)
    }

    pub(crate) fn open(agents: &Agents, sealed: &str) -> Result<Self> {
        agents.unseal(sealed)
    }

    pub(crate) fn call_id(&self) -> &str {
        &self.call_id
    }

    pub(crate) async fn replay(self, tx: &Tx, caller: &Caller) -> Result<Ending> {
        let call_id = self.call_id.clone();
        Ok(Ending::of(self.show(tx, caller).await?).with("first_call_id", call_id))
    }

    /// The outcome, as far as the caller may see it now.
    pub(crate) async fn show(self, tx: &Tx, caller: &Caller) -> Result<Result<Json>> {
        let mut result = match self.outcome {
            Ok(result) => result,
            Err((name, message)) => return Ok(Err(Error::new(kind_named(&name), message))),
        };
        let viewer =
            Viewer { tx, actor: caller.actor(), is_same: self.standing == caller.standing() };
        let mut steps = result.get_mut("results").and_then(Json::as_array_mut).map(std::mem::take);
        if let Some(result) = result.as_object_mut() {
            let is_batch = steps.is_some() && result.contains_key("step_count");
            for step in
                steps.iter_mut().flatten().filter_map(Json::as_object_mut).filter(|_| is_batch)
            {
                viewer.reduce(step).await?;
            }
            result.extend(steps.map(|steps| ("results".to_owned(), steps.into())));
            if !is_batch {
                viewer.reduce(result).await?;
            }
        }
        Ok(Ok(result))
    }
}

fn kind_named(name: &str) -> ErrorKind {
    use ErrorKind::*;
    let kinds = [
        InvalidInput,
        NotGranted,
        NotPermitted,
        NotFound,
        InvalidDocument,
        Conflict,
        LimitExceeded,
    ];
    kinds.into_iter().find(|kind| code(*kind) == name).unwrap_or(Internal)
}

struct Viewer<'a> {
    tx: &'a Tx,
    actor: Actor,
    /// No role, permission or profile has changed since the result was made.
    is_same: bool,
}

impl Viewer<'_> {
    /// What a key holds is known only for `changes`. Any other could hold anything that the caller
    /// could read then, so it is shown only while they can read the same.
    async fn reduce(&self, result: &mut Object) -> Result<()> {
        let text = |keys: [&str; 2]| keys.iter().find_map(|key| result.get(*key)?.as_str());
        let meta = text(["doctype", "parent_doctype"]).and_then(|name| self.tx.doctype(name));
        let is_readable = match meta.zip(text(["name", "parent_name"])) {
            Some(_) if result.contains_key("deleted") => self.is_same,
            Some((meta, name)) => match self.tx.find(&self.actor, &meta.name, name).await {
                Err(error) if error.kind() == ErrorKind::NotGranted => false,
                found => found?.is_some(),
            },
            None => self.is_same,
        };
        if self.is_same && is_readable {
            return Ok(());
        }
        let size = super::size_of(result);
        result.retain(|key, value| match (key.as_str(), value, meta.filter(|_| is_readable)) {
            ("changes", Json::Object(changes), Some(meta)) => {
                let access = self.tx.field_access(&self.actor, meta);
                changes.retain(|key, _| {
                    let (row, field) = field_path::split(key);
                    field_path::is_known(meta, &access, row.map(|(table, _)| table), field)
                });
                true
            }
            ("modified" | "idx" | "removed_rows" | "replaced", _, Some(_)) => true,
            _ => RECEIPT.contains(&key.as_str()),
        });
        if super::size_of(result) < size {
            result.insert("note".into(), WITHHELD.into());
        }
        Ok(())
    }
}
