//! The recorder: what a transaction has written, for the layer above.

use crate::change::Source;
use crate::{Actor, Change, Document, Json, Result, Tx, store};

#[doc(hidden)]
impl Tx {
    /// Starts recording every change to a document, those that hooks make included.
    pub fn record_changes(&mut self) {
        self.recorded.get_or_insert_default();
    }

    /// What was recorded since the last call, in the order written. It holds every field.
    /// An operation has an entry too, which [is](Change::is) `Operate` and changes nothing.
    pub fn take_changes(&mut self) -> Vec<Change> {
        self.recorded.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Those of the filters that the actor's ceiling watches which the document matches, as it is
    /// stored at this moment.
    pub(crate) async fn watched_matches(&self, actor: &Actor, doc: &Document) -> Result<Vec<Json>> {
        let Some(ceiling) = &actor.ceiling else { return Ok(Vec::new()) };
        let watched = ceiling.watched(&doc.meta);
        let compile = |filters: &Json| self.matches(&doc.meta, filters);
        let rules = watched.iter().map(compile).collect::<Result<Vec<_>>>()?;
        let verdicts = store::passes(&self.conn, &doc.meta, doc.name(), &rules).await?;
        Ok(watched
            .into_iter()
            .zip(verdicts)
            .filter_map(|(it, holds)| holds.then_some(it))
            .collect())
    }

    /// `matched` is what [`watched_matches`](Self::watched_matches) gave before the write.
    pub(crate) async fn record(
        &mut self,
        actor: &Actor,
        change: &Change,
        mut matched: Vec<Json>,
    ) -> Result<()> {
        if self.recorded.is_none() {
            return Ok(());
        }
        if let Some(after) = change.after() {
            matched.extend(self.watched_matches(actor, after).await?);
        }
        let mut change = change.clone().made_by(actor, matched);
        change.source = match self.depth {
            0 | 1 => Source::Caller,
            depth if depth == self.operation_depth + 1 => Source::Operation,
            _ => Source::Hook,
        };
        self.recorded.get_or_insert_default().push(change);
        Ok(())
    }
}
