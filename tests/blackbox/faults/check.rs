//! Holding the books against the journal.

use std::collections::HashMap;

use sea_orm::TransactionTrait;
use serde_json::json;

use super::books::{Books, LogRow};
use super::company::SHARED_INVOICE;
use super::journal::{Journal, State, Write};
use super::{seed, stories};
use crate::support::TestSite;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Finding {
    WrongAnswer,
    /// A write that was answered or logged is not there.
    LostWrite,
    /// What is stored is not what any whole number of the writes leaves.
    PartialWrite,
    AppliedTwice,
    UnloggedChange,
    UnloggedAnswer,
    UnbalancedLedger,
    UnlinkedRow,
    BrokenChain,
}

/// Each with the particulars.
pub(super) type Findings = Vec<(Finding, String)>;

impl Journal {
    /// Fails unless every promise was kept, and prints the scenario's figures.
    pub(crate) async fn assert_kept(&self, site: &TestSite, scenario: &str, faults: u64) {
        let database = site.database().await;
        let books = Books::read(&database.begin().await.expect("a transaction")).await;
        let mut findings = self.compare(&books);
        findings.extend(verify_chain(site, &books));
        let first = &findings[..findings.len().min(10)];
        assert!(first.is_empty(), "seed {}, {} findings: {first:#?}", seed(), findings.len());

        let writes = || self.writes.values().flatten();
        println!(
            "{scenario}: {faults} faults, {} calls answered, {} unanswered, {} put off; \
             {} writes checked, {} of them unanswered; {} log rows verified",
            self.answers.len(),
            self.unanswered,
            self.put_off,
            writes().count(),
            writes().filter(|write| !write.is_answered).count(),
            books.log.len(),
        );
    }

    pub(super) fn compare(&self, books: &Books) -> Findings {
        let (log, nothing) = (Log::of(&books.log), State::new());
        let mut found = Findings::new();
        found.extend(self.surprises.iter().map(|what| (Finding::WrongAnswer, what.clone())));
        for (subject, writes) in &self.writes {
            let stored = books.states.get(subject).unwrap_or(&nothing);
            let finding = log.compare(writes, stored);
            found.extend(finding.map(|(it, what)| (it, format!("{subject}: {what}"))));
        }
        let shared = books.states.get(SHARED_INVOICE);
        if shared != Some(&stories::shared_invoice(books.paid_on_shared_invoice)) {
            found.push((Finding::PartialWrite, format!("the shared invoice is {}", json!(shared))));
        }
        for name in &books.lost_parents {
            found.push((Finding::PartialWrite, format!("there are rows of a missing {name}")));
        }
        for subject in books.states.keys() {
            if subject != SHARED_INVOICE && !self.writes.contains_key(subject) {
                found.push((Finding::UnloggedChange, format!("nobody wrote {subject:?}")));
            }
        }
        if books.imbalance != 0 {
            found.push((Finding::UnbalancedLedger, format!("by {} cents", books.imbalance)));
        }

        // Each row is taken out as it is matched, so no two answers can share one.
        let mut rows: HashMap<_, _> = books.log.iter().map(|row| (&row.call_id, row)).collect();
        for answer in &self.answers {
            let row = rows.remove(&answer.call_id);
            if row.is_none_or(|it| it.tool != answer.tool || it.is_success != answer.is_success) {
                found.push((Finding::UnloggedAnswer, answer.call_id.clone()));
            }
        }
        let unlinked = books.log.iter().filter(|row| !row.is_linked);
        found.extend(unlinked.map(|row| (Finding::UnlinkedRow, row.call_id.clone())));
        found
    }
}

/// `synapse audit verify` must pass, and have read every row.
pub(super) fn verify_chain(site: &TestSite, books: &Books) -> Option<(Finding, String)> {
    let output = site.try_cli(&["audit", "verify"]);
    let intact = format!("The log is intact. Rows checked: {}.", books.log.len());
    let is_intact = output.status.success() && output.stdout.starts_with(intact.as_bytes());
    (!is_intact).then(|| (Finding::BrokenChain, format!("{output:?}")))
}

/// The calls that the log says were applied.
struct Log<'a> {
    by_mark: HashMap<&'a str, Vec<&'a str>>,
    steps: HashMap<&'a str, usize>,
}

impl<'a> Log<'a> {
    fn of(rows: &'a [LogRow]) -> Self {
        let mut log = Self { by_mark: HashMap::new(), steps: HashMap::new() };
        for row in rows.iter().filter(|row| row.is_success) {
            *log.steps.entry(&row.parent_call).or_default() += 1;
            if let Some(mark) = &row.mark {
                log.by_mark.entry(mark).or_default().push(&row.call_id);
            }
        }
        log
    }

    fn calls(&self, write: &Write) -> &[&'a str] {
        self.by_mark.get(write.mark.as_str()).map_or(&[], Vec::as_slice)
    }

    /// The first thing that is wrong with one subject.
    fn compare(&self, writes: &[Write], stored: &State) -> Option<(Finding, String)> {
        let due = writes.iter().rposition(|it| it.is_answered || !self.calls(it).is_empty());
        let due = due.map_or(0, |last| last + 1);
        let is_left_by = |count: usize| match count.checked_sub(1) {
            Some(last) => writes[last].leaves == *stored,
            None => stored.is_empty(),
        };
        if !is_left_by(due) {
            let finding = match (0..=writes.len()).rev().find(|count| is_left_by(*count)) {
                Some(count) if count > due => Finding::UnloggedChange,
                Some(_) => Finding::LostWrite,
                None => Finding::PartialWrite,
            };
            let wanted = json!(writes[..due].last().map(|write| &write.leaves));
            return Some((finding, format!("{due} writes leave {wanted}, not {}", json!(stored))));
        }
        writes[..due].iter().find_map(|write| {
            let finding = match self.calls(write) {
                [call] if *self.steps.get(call).unwrap_or(&0) == write.steps => return None,
                [] | [_] => Finding::UnloggedChange,
                _ => Finding::AppliedTwice,
            };
            Some((finding, format!("{} has the rows {:?}", write.mark, self.calls(write))))
        })
    }
}
