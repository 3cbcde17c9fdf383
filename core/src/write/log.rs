//! Appending to a [log](crate::App::log) and pruning it. A log has no hooks, so neither needs an edit.

use sea_orm::sea_query::{Expr, ExprTrait};

use super::persist::stamp;
use crate::app::Nature;
use crate::{Actor, Document, Error, Meta, Query, Result, Tx, store};

#[doc(hidden)]
impl Tx {
    /// An empty entry, for [`append`](Self::append).
    pub fn new_entry(&self, system: &Actor, log: &str) -> Result<Document> {
        self.log(system, log).map(Document::empty)
    }

    /// Adds entries to a log. In a write they commit with the transaction. In a read they are
    /// durable when this returns, in a commit that they may share with others.
    pub async fn append(&self, system: &Actor, entries: Vec<Document>) -> Result<()> {
        let mut rows = Vec::new();
        for mut entry in entries {
            let meta = self.log(system, &entry.meta.name)?;
            stamp(None, &mut entry, system);
            rows.push(store::new_row(self.dialect(), meta, &entry));
        }
        if !self.conn.is_writable() {
            return self.site.database().append(rows).await;
        }
        for row in rows {
            self.conn.write_raw(row.statement()).await?;
        }
        Ok(())
    }

    /// Removes the entries that `query` lists, which should have a limit, and counts them.
    pub async fn prune(&mut self, system: &Actor, log: &str, query: Query) -> Result<u64> {
        let meta = self.log(system, log)?;
        let page = self.list(system, log, &Query { fields: vec!["name".into()], ..query }).await?;
        let names = page.rows.iter().filter_map(|row| row.get("name").as_text());
        store::delete_where(&self.conn, meta, Expr::col("name").is_in(names)).await
    }

    fn log(&self, system: &Actor, name: &str) -> Result<&std::sync::Arc<Meta>> {
        system.require_system("write a log")?;
        let meta = self.schema().get(name)?;
        (meta.controller.nature == Nature::Log)
            .then_some(meta)
            .ok_or_else(|| Error::internal(format!("{name} is not a log")))
    }
}
