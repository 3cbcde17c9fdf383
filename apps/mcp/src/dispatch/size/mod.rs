//! Keeping a result within what a model's context can take, with a way to all of the rest.
//!
//! Tools give whole results, as programs need them. One for a model is fitted here: a page ends
//! early, and whatever is still too large is cut and kept for `read_more`.

mod cut;
mod parts;
mod subjects;

use std::io::{self, Write};

use synapse_core::{Json, Object};

use self::cut::Rest;
pub(crate) use self::parts::{forget_old_parts, read_part};
use self::subjects::Subjects;
use crate::Agents;
use crate::log::Entry;

pub(crate) const MOST_BYTES: usize = 80_000;

/// What is left for a result's own keys beside `truncated`, `cut` and `note`.
const ROOM: usize = MOST_BYTES - 2000;
const ROOM_FOR_PATHS: usize = 1000;

const WHAT_WAS_CUT: &str = "This result was too large, so what `cut` names is incomplete: a text ends in …, and a list \
or object lacks its last entries. Never write a cut value back.";
const OTHER_WAYS: &str =
    "Read a document's text with get_value and its table with get_child_rows, or ask for less.";

/// The length of a value as compact JSON.
pub(crate) fn size_of(value: &(impl serde::Serialize + ?Sized)) -> usize {
    struct Counter(usize);
    impl Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(usize::MAX, |()| counter.0)
}

impl Agents {
    /// For a body of more than [`MOST_BYTES`]. It cannot fail, since the call may have committed.
    pub(super) async fn fit(&self, entry: &Entry, body: &mut Json) {
        let start = entry.arguments.get("start").and_then(Json::as_u64).unwrap_or(0);
        if let Json::Object(result) = body
            && entry.tool.as_ref().is_some_and(|tool| tool.is_paged())
        {
            end_page_early(result, start);
        }
        let subjects = Subjects::of(&entry.arguments, body);
        let rest = Rest::cut_from(body, ROOM);
        if rest.is_empty() {
            return;
        }
        let (paths, parts) = (rest.paths(ROOM_FOR_PATHS), rest.into_parts(ROOM));
        let way = match self.keep_parts(entry, &subjects, &parts).await {
            Ok(()) => {
                format!("read_more gives the rest of this call_id, in parts 1 to {}. ", parts.len())
            }
            Err(error) => {
                tracing::error!(%error, detail = error.detail(), "the rest of a result was not kept");
                String::new()
            }
        };
        // A tool's own note has been counted already.
        let own = body["note"].as_str().unwrap_or_default().to_owned();
        body["truncated"] = true.into();
        body["cut"] = paths.into();
        body["note"] = format!("{own} {WHAT_WAS_CUT} {way}{OTHER_WAYS}").trim_start().into();
    }
}

/// Leaves a page's last rows, or the end of a text, to the call that `next_start` asks for. The
/// first row always stays, so that paging gets on.
fn end_page_early(result: &mut Object, start: u64) {
    let total = size_of(result);
    let Some(key) = ["rows", "value"].into_iter().find(|key| result.contains_key(*key)) else {
        return;
    };
    // The keys below take some room too. If the others take over half, those are cut instead.
    let room = (ROOM - 100).saturating_sub(total - size_of(&result[key])).max(ROOM / 2);
    let kept = match &mut result[key] {
        Json::Array(rows) => {
            let mut used = 0;
            let fitting = rows.iter().take_while(|row| {
                used += size_of(row) + 1;
                used < room
            });
            let kept = fitting.count().max(1);
            if kept >= rows.len() {
                return;
            }
            rows.truncate(kept);
            result.insert("row_count".into(), kept.into());
            kept
        }
        Json::String(text) => {
            let length = cut::fitting_length(text, room);
            if length == text.len() {
                return;
            }
            text.truncate(length);
            text.chars().count()
        }
        _ => return,
    };
    result.insert("truncated".into(), true.into());
    result.insert("next_start".into(), start.saturating_add(kept as u64).into());
}
