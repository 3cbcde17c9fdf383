//! What `allow_config_writes` still leaves to people.

use std::collections::HashSet;

use synapse_core::{Change, Document, FieldType, Result, Tx, fold};

use super::grants::{parts, refuse};
use super::{Grants, fixed};

/// The folded names of the read-only DocTypes, and of those of their rows.
pub(super) fn doctypes(tx: &Tx) -> HashSet<String> {
    let mut names = HashSet::new();
    for meta in tx.doctypes().filter(|meta| fixed::is_read_only(&meta.name)) {
        let children = meta.tables().iter().filter_map(|table| table.child.as_ref());
        names.extend(children.map(|child| fold(&child.name)).chain([fold(&meta.name)]));
    }
    names
}

impl Grants {
    /// `doc` is either side of the `change`.
    pub(super) fn check_configuration(&self, doc: &Document, change: &Change) -> Result<()> {
        let (doctype, me) = (doc.meta().name.as_str(), self.user.name.as_str());
        let value = |doc: Option<&Document>, field: &str| {
            doc.map(|doc| doc.get(field).clone()).unwrap_or_default()
        };
        let mut passwords =
            doc.meta().fields().iter().filter(|field| field.kind == FieldType::Password);
        if passwords
            .any(|field| value(change.before(), &field.name) != value(change.after(), &field.name))
        {
            return refuse("An agent may never set a password. A person must.");
        }
        if parts(doc).any(|part| self.redefines_a_password(part)) {
            return refuse("An agent may not change how a password field works. A person must.");
        }
        // A default or a fetched value would take effect at a person's next save, as their doing.
        if let Some(subject) = doc.text("doc_type").filter(|_| doctype == "Property Setter")
            && self.policy.configuration.contains(&fold(subject.trim()))
        {
            return refuse(format!(
                "{subject} defines the site's schema or permissions, so an agent may not redefine its fields. A person must."
            ));
        }
        if (doctype == "User" && doc.name() == me)
            || (doctype == "User Permission" && doc.text("user") == Some(me))
        {
            return refuse(
                "An agent may not change its own user, or that user's permissions. A person must.",
            );
        }
        // Wherever a definition names a DocType, as its subject or as the target of a field.
        let aims = [
            "name",
            "dt",
            "doc_type",
            "parent",
            "allow",
            "applicable_for",
            "share_doctype",
            "document_type",
            "options",
            "value",
        ];
        let mut named =
            parts(doc).flat_map(|part| aims.iter().filter_map(|field| part.text(field)));
        named.try_for_each(|doctype| self.check_reachable(doctype))
    }

    /// A default would set the password of every document that a person creates afterwards.
    fn redefines_a_password(&self, part: &Document) -> bool {
        let is_password = |name: &str| self.policy.password_fields.contains(name.trim());
        match part.meta().name.as_str() {
            "Property Setter" => part.text("field_name").is_some_and(is_password),
            _ => {
                part.text("fieldname").is_some_and(is_password)
                    && ["default", "fetch_from", "fieldtype"].iter().any(|key| part.was_edited(key))
            }
        }
    }
}
