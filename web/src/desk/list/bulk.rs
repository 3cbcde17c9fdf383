//! Submitting, cancelling or deleting the ticked documents.
//!
//! Each has a transaction of its own, so one that is refused does not hold back the others.

use askama::Template;
use synapse_core::{Action, Error, Meta, Object, Result, Right, Tx};

use super::Listed;
use super::address::{Address, PAGE_SIZES};
use crate::desk::{DeskError, DeskResult, Flash, Frame, Posted, Visit, urls};

const MOST_DOCUMENTS: usize = PAGE_SIZES[PAGE_SIZES.len() - 1] as usize;

#[derive(Clone, Copy)]
pub(super) struct Bulk {
    right: Right,
    pub(super) label: &'static str,
    done: &'static str,
    /// The docstatuses that it can apply to.
    pub(super) from: &'static str,
}

const ALL: [Bulk; 3] = [
    Bulk { right: Right::Submit, label: "Submit", done: "Submitted", from: "0" },
    Bulk { right: Right::Cancel, label: "Cancel", done: "Cancelled", from: "1" },
    Bulk { right: Right::Delete, label: "Delete", done: "Deleted", from: "0 2" },
];

impl Bulk {
    pub(super) fn offered(visit: &Visit, meta: &Meta, has_workflow: bool) -> Vec<Self> {
        let applies = |right| match right {
            Right::Submit => meta.is_submittable && !has_workflow,
            Right::Cancel => meta.is_submittable,
            _ => !meta.is_written_by_the_system(),
        };
        ALL.into_iter().filter(|it| applies(it.right) && visit.may(meta, it.right)).collect()
    }

    pub(super) fn key(&self) -> &'static str {
        self.right.name()
    }

    /// `seen` is the document's `modified` as the list showed it.
    async fn apply_to(
        self,
        visit: &Visit,
        doctype: &str,
        name: &str,
        seen: Option<&str>,
    ) -> Result<()> {
        let action = match self.right {
            Right::Submit => Action::Submit,
            Right::Cancel => Action::Cancel,
            _ => Action::Delete,
        };
        let unchanged = Object::from_iter(seen.map(|seen| ("modified".to_owned(), seen.into())));
        let work = async |tx: &mut Tx| {
            let edit = tx.edit(&visit.actor, doctype, name, action).await?;
            let changed =
                |_| Error::conflict("It has changed since the list was shown. Look at it again.");
            edit.expect(&unchanged).map_err(changed)?;
            tx.finish(edit).await
        };
        visit.site.transact(work).await.map(drop)
    }
}

#[derive(Template)]
#[template(path = "desk/list/outcome.html")]
struct OutcomeView<'a> {
    frame: Frame,
    bulk: Bulk,
    outcomes: Vec<Outcome<'a>>,
    summary: String,
    back: String,
}

struct Outcome<'a> {
    name: &'a str,
    /// Nothing once the document is gone.
    url: Option<String>,
    refusal: Option<String>,
}

/// The query of the address is that of the list to return to.
pub(super) async fn apply(posted: Posted) -> DeskResult {
    let visit = &posted.visit;
    let doctype = &Listed::requested(visit)?.meta.name;
    let back = Address::parse(doctype, visit.request.query_string()).url();
    let bulk = ALL.into_iter().find(|bulk| posted.get("action") == Some(bulk.key()));
    let bulk = bulk.ok_or_else(|| Error::input("The action is submit, cancel or delete."))?;
    let names: Vec<_> = posted.all("name").collect();
    if !(1..=MOST_DOCUMENTS).contains(&names.len()) {
        let problem = format!("Tick between 1 and {MOST_DOCUMENTS} documents first.");
        return Ok(visit.redirect_with(&back, Flash::problem(problem)));
    }

    let (all, mut done, mut outcomes) = (names.len(), 0, Vec::new());
    let noun = if all == 1 { "document" } else { "documents" };
    for name in names {
        let seen = posted.get(&format!("seen:{name}"));
        let refusal = match bulk.apply_to(visit, doctype, name, seen).await.map_err(DeskError::from)
        {
            Ok(()) => None,
            Err(DeskError::Refused(error)) => Some(error.to_string()),
            // Each of the rest would wait for the database in its turn.
            Err(outage) => {
                let so_far = format!("{} {done} of {all} {noun}", bulk.done);
                let problem = format!("{so_far}, and stopped at {name}. {outage}");
                return Ok(visit.redirect_with(&back, Flash::problem(problem)));
            }
        };
        done += usize::from(refusal.is_none());
        let remains = refusal.is_some() || bulk.right != Right::Delete;
        outcomes.push(Outcome {
            name,
            url: remains.then(|| urls::document(doctype, name)),
            refusal,
        });
    }
    if done == all {
        return Ok(visit.redirect_with(&back, Flash::done(format!("{} {all} {noun}.", bulk.done))));
    }
    outcomes.sort_by_key(|outcome| outcome.refusal.is_none());
    let summary = format!("{} {done} of {all} {noun}.", bulk.done);
    let frame = visit.frame(bulk.label).under(doctype, &back);
    Ok(visit.render(&OutcomeView { frame, bulk, outcomes, summary, back }))
}
