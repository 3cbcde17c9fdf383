//! What an import took, and what it left.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::gap::Gap;

/// What there is to say about one place, each with the number of documents that it holds for.
type Details = BTreeMap<String, usize>;

#[derive(Clone, Default)]
pub(crate) struct Report {
    /// How many documents of each DocType.
    pub(super) taken: BTreeMap<String, usize>,
    pub warnings: BTreeSet<String>,
    left: BTreeMap<Gap, BTreeMap<String, Details>>,
}

impl Report {
    pub(crate) fn documents_taken(&self) -> usize {
        self.taken.values().sum()
    }

    /// `detail` may be empty, where the place says it all.
    pub(super) fn add(&mut self, gap: Gap, place: &str, detail: &str) {
        self.documents(gap, place, detail);
    }

    /// As [`add`](Self::add), for one of a file's documents.
    pub(super) fn count(&mut self, gap: Gap, place: &str, detail: &str) {
        *self.documents(gap, place, detail) += 1;
    }

    fn documents(&mut self, gap: Gap, place: &str, detail: &str) -> &mut usize {
        let details = self.left.entry(gap).or_default().entry(place.to_owned()).or_default();
        details.entry(detail.to_owned()).or_default()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Documents taken: {}", self.documents_taken())?;
        for (doctype, count) in &self.taken {
            writeln!(f, "  {doctype}: {count}")?;
        }
        if !self.left.is_empty() {
            writeln!(f, "\nNot taken:")?;
        }
        for (gap, places) in &self.left {
            let (heading, advice) = gap.words();
            writeln!(f, "\n{heading}\n{advice}")?;
            for (place, details) in places {
                let said = details.iter().filter(|(detail, _)| !detail.is_empty());
                let said = said.map(|(detail, count)| match count {
                    0 | 1 => detail.clone(),
                    _ => format!("{detail} ({count} documents)"),
                });
                match Vec::from_iter(said).join(", ") {
                    said if said.is_empty() => writeln!(f, "  {place}")?,
                    said => writeln!(f, "  {place}: {said}")?,
                }
            }
        }
        Ok(())
    }
}
