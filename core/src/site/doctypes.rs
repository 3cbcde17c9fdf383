//! Building the schema from apps and documents.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use sea_orm::sea_query::{Expr, ExprTrait};

use crate::app::Registry;
use crate::meta::{Customisations, Definition, FOUNDATION, Schema};
use crate::script::Scripts;
use crate::store::{self, DOC};
use crate::{Conn, Meta, Object, Result, Tx};

pub(super) fn foundation(registry: &Registry, installed_apps: BTreeSet<String>) -> Result<Schema> {
    let mut schema = Schema::default();
    schema.installed_apps = installed_apps;
    let files = registry
        .built_ins(&schema.installed_apps)
        .filter(|doctype| FOUNDATION.contains(&doctype.name.as_str()));
    let metas = files
        .map(|doctype| build(registry, &schema, doctype.file.clone(), Customisations::default()));
    let metas = metas.collect::<Result<Vec<_>>>()?;
    schema.put(metas);
    Ok(schema)
}

pub(super) async fn load_schema(
    conn: &Conn,
    registry: &Registry,
    installed_apps: BTreeSet<String>,
) -> Result<Schema> {
    let mut schema = foundation(registry, installed_apps)?;
    schema.scripts = Arc::new(Scripts::load(conn, &schema).await?);
    let metas = load_metas(conn, registry, &schema, None).await?;
    schema.put(metas);
    Ok(schema)
}

impl Tx {
    /// Applies what this transaction has written about scripts. No table changes.
    pub(crate) async fn reload_schema(&mut self) -> Result<()> {
        let installed = self.schema().installed_apps.clone();
        let schema = load_schema(&self.conn, self.site.registry(), installed).await?;
        self.reconfigure(Some(schema)).await
    }
}

/// An app's DocTypes come from the binary. Their documents are a copy, for Links and for reading.
pub(super) async fn load_metas(
    conn: &Conn,
    registry: &Registry,
    schema: &Schema,
    only: Option<&str>,
) -> Result<Vec<Meta>> {
    let installed = &schema.installed_apps;
    let about = |field: &'static str| only.map(|name| Expr::col((DOC, field)).eq(name));
    let mut custom: HashMap<String, Customisations> = HashMap::new();
    type List = fn(&mut Customisations) -> &mut Vec<Object>;
    let sources: [(&str, &'static str, List); 3] = [
        ("Custom Field", "dt", |custom| &mut custom.fields),
        ("Property Setter", "doc_type", |custom| &mut custom.properties),
        ("Custom DocPerm", "parent", |custom| &mut custom.permissions),
    ];
    for (doctype, field, list) in sources {
        for doc in store::load_all(conn, schema.get(doctype)?, about(field)).await? {
            list(custom.entry(doc.get(field).to_text()).or_default()).push(doc.to_object());
        }
    }

    let built_ins: Vec<_> = registry.built_ins(installed).collect();
    let is_own = Expr::col((DOC, "name")).is_not_in(built_ins.iter().map(|doctype| &doctype.name));
    let condition = about("name").into_iter().fold(is_own, ExprTrait::and);
    let own = store::load_all(conn, schema.get("DocType")?, Some(condition)).await?;
    let files = (built_ins.iter())
        .filter(|doctype| {
            only.is_none_or(|name| name == doctype.name)
                && !FOUNDATION.contains(&doctype.name.as_str())
        })
        .map(|doctype| (doctype.name.as_str(), doctype.file.clone()))
        .chain(own.iter().map(|doc| (doc.name(), doc.to_object())));
    files
        .map(|(name, file)| build(registry, schema, file, custom.remove(name).unwrap_or_default()))
        .collect()
}

fn build(
    registry: &Registry,
    schema: &Schema,
    file: Object,
    custom: Customisations,
) -> Result<Meta> {
    let definition = Definition::read(file, custom)?;
    let mut controller = registry.controller(&definition.name, &schema.installed_apps);
    schema.scripts.attach(&definition.name, &mut controller);
    Meta::build(definition, controller)
}
