//! Every DocType of a site.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{ByName, Meta};
use crate::script::Scripts;
use crate::text::{fold, quote, suggest};
use crate::{Error, Result};

#[derive(Clone, Default)]
pub(crate) struct Schema {
    /// By folded name.
    doctypes: BTreeMap<String, Arc<Meta>>,
    /// The same by their own spelling, in which nearly all are asked for.
    spelled: ByName<Arc<Meta>>,
    pub installed_apps: BTreeSet<String>,
    pub scripts: Arc<Scripts>,
}

impl Schema {
    pub(crate) fn find(&self, name: &str) -> Option<&Arc<Meta>> {
        self.spelled.get(name).or_else(|| self.doctypes.get(&fold(name.trim())))
    }

    pub(crate) fn get(&self, name: &str) -> Result<&Arc<Meta>> {
        self.find(name).ok_or_else(|| {
            let hint = suggest(name, self.all().map(|meta| meta.name.as_str()));
            Error::not_found(format!("There is no DocType {}.{hint}", quote(name)))
        })
    }

    /// The DocType if it has a table, as the target of a Link must.
    pub(crate) fn stored(&self, name: &str) -> Option<&Arc<Meta>> {
        self.find(name).filter(|meta| !meta.is_virtual)
    }

    /// In order of name.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<Meta>> {
        self.doctypes.values()
    }

    pub(crate) fn put(&mut self, metas: impl IntoIterator<Item = Meta>) {
        self.doctypes.extend(metas.into_iter().map(|meta| (fold(&meta.name), Arc::new(meta))));
        self.link_tables();
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.doctypes.remove(&fold(name));
        self.link_tables();
    }

    /// Points each table at the present version of its child DocType. Rows hold no tables.
    fn link_tables(&mut self) {
        let children: BTreeMap<_, _> = (self.doctypes.iter())
            .filter(|(_, meta)| meta.is_child && !meta.is_virtual)
            .map(|(key, meta)| (key.clone(), meta.clone()))
            .collect();
        for meta in self.doctypes.values_mut().filter(|meta| !meta.is_child) {
            for index in 0..meta.tables.len() {
                let table = &meta.tables[index];
                let target = table.field.options.as_deref().filter(|_| !table.field.is_virtual);
                let child = target.and_then(|name| children.get(&fold(name)));
                if child.map(Arc::as_ptr) != table.child.as_ref().map(Arc::as_ptr) {
                    Arc::make_mut(meta).tables[index].child = child.cloned();
                }
            }
        }
        self.spelled = self.all().map(|meta| (meta.name.clone(), meta.clone())).collect();
    }
}
