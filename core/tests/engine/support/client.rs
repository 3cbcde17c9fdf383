//! One actor's calls, each in a transaction of its own.

use synapse_core::{Actor, DateStyle, Happening, Saved, Site, Tx};

use super::{Json, Query, Result, json, object};

#[derive(Clone)]
pub(crate) struct Client {
    pub site: Site,
    pub actor: Actor,
}

impl Client {
    /// Who said what in a document's history, newest first. A workflow's step is `→ State`.
    pub(crate) async fn comments(&self, doctype: &str, name: &str) -> Result<Vec<[String; 2]>> {
        let history = self.site.read().await?.history(&self.actor, doctype, name, 0, 99).await?;
        let said = history.entries.into_iter().filter_map(|entry| match entry.what {
            Happening::Commented(text) => Some([entry.user, text]),
            Happening::Moved(state) => Some([entry.user, format!("→ {state}")]),
            _ => None,
        });
        Ok(said.collect())
    }

    /// Commits unless `work` fails.
    pub(crate) async fn write<T>(
        &self,
        work: impl AsyncFnOnce(&mut Tx, &Actor) -> Result<T> + Clone,
    ) -> Result<T> {
        self.site.transact(async move |tx| work(tx, &self.actor).await).await
    }

    /// Does `work` and rolls it back.
    pub(crate) async fn attempt<T>(&self, work: impl AsyncFnOnce(&mut Tx, &Actor) -> T) -> T {
        work(&mut self.site.write().await.unwrap(), &self.actor).await
    }

    /// The changes that a write reported to its caller.
    pub(crate) async fn changes(&self, saved: &Saved) -> Json {
        saved.changes(self.site.read().await.unwrap().format(DateStyle::Iso)).into()
    }

    /// Gives the new document's name.
    pub(crate) async fn insert(&self, doctype: &str, values: Json) -> Result<String> {
        let saved = self.write(async |tx, actor| tx.insert(actor, doctype, &object(values)).await);
        Ok(saved.await?.name().to_owned())
    }

    pub(crate) async fn update(&self, doctype: &str, name: &str, values: Json) -> Result<Saved> {
        self.write(async |tx, actor| tx.update(actor, doctype, name, &object(values)).await).await
    }

    pub(crate) async fn submit(&self, doctype: &str, name: &str) -> Result<Saved> {
        self.write(async |tx, actor| tx.submit(actor, doctype, name).await).await
    }

    pub(crate) async fn cancel(&self, doctype: &str, name: &str) -> Result<Saved> {
        self.write(async |tx, actor| tx.cancel(actor, doctype, name).await).await
    }

    pub(crate) async fn delete(&self, doctype: &str, name: &str) -> Result<Saved> {
        self.write(async |tx, actor| tx.delete(actor, doctype, name).await).await
    }

    pub(crate) async fn get(&self, doctype: &str, name: &str) -> Result<Json> {
        let tx = self.site.read().await?;
        let doc = tx.get(&self.actor, doctype, name).await?;
        Ok(doc.show(tx.format(DateStyle::Iso)).into())
    }

    /// Inserts a document and reads it back.
    pub(crate) async fn stored(&self, doctype: &str, values: Json) -> Json {
        let name = self.insert(doctype, values).await.unwrap();
        self.get(doctype, &name).await.unwrap()
    }

    pub(crate) async fn list(&self, doctype: &str, query: &Query) -> Result<Vec<Json>> {
        let tx = self.site.read().await?;
        let page = tx.list(&self.actor, doctype, query).await?;
        Ok(page.rows.iter().map(|row| row.show(tx.format(DateStyle::Iso)).into()).collect())
    }

    /// The names that a query lists, in its order and with spaces between. The count must agree.
    pub(crate) async fn listed(&self, doctype: &str, query: &Query) -> Result<String> {
        let rows = self.list(doctype, query).await?;
        if query.limit.is_none() && query.start == 0 {
            let count = self.site.read().await?.count(&self.actor, doctype, query).await?;
            assert_eq!(count, rows.len() as i64, "the count differs from the list");
        }
        Ok(rows.iter().map(|row| row["name"].as_str().unwrap()).collect::<Vec<_>>().join(" "))
    }

    /// The names that match, sorted.
    pub(crate) async fn matching(&self, doctype: &str, filters: Json) -> Result<String> {
        let query = Query { filters, order_by: Some("name".into()), ..Query::default() };
        self.listed(doctype, &query).await
    }

    pub(crate) async fn names(&self, doctype: &str) -> String {
        self.matching(doctype, json!({})).await.unwrap()
    }
}
