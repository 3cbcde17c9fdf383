//! User Permissions: the documents to which a user, and whatever links to them, is confined.

use sea_orm::sea_query::{Expr, ExprTrait, Query};
use serde::Deserialize;

use super::explanation::Part;
use super::{Access, Rule, User};
use crate::meta::{AMENDED_FROM, slot};
use crate::store::{self, DOC, Kin};
use crate::{Document, Field, Meta, Result, fold};

const MOST_BOUND: usize = 20;
const ROW: &str = "row";

#[derive(Deserialize)]
pub(super) struct UserPermission {
    /// Folded.
    allow: String,
    for_value: String,
    applicable_for: Option<String>,
    is_default: bool,
    hide_descendants: bool,
}

impl UserPermission {
    pub(super) fn read(doc: &Document) -> Result<Self> {
        doc.parse().map(|row: Self| Self { allow: fold(&row.allow), ..row })
    }
}

impl User {
    /// The rows that confine `target` while `doctype` is being accessed.
    fn confinement<'a>(&'a self, doctype: &Meta, target: &str) -> Vec<&'a UserPermission> {
        if self.permissions.is_empty() || self.is_administrator() {
            return Vec::new();
        }
        let target = fold(target);
        let applies = |row: &&UserPermission| {
            row.allow == target
                && row.applicable_for.as_ref().is_none_or(|name| *name == doctype.name)
        };
        self.permissions.iter().filter(applies).collect()
    }

    /// What a Link starts with: the value marked as default, or the only one allowed.
    pub(crate) fn default_link(&self, doctype: &Meta, field: &Field) -> Option<&str> {
        let target = field.restricted_target().filter(|target| *target != "User")?;
        let rows = self.confinement(doctype, target);
        let only =
            rows.first().filter(|first| rows.iter().all(|row| row.for_value == first.for_value));
        let chosen = rows.iter().find(|row| row.is_default).or(only);
        chosen.filter(|_| field.name != AMENDED_FROM).map(|row| row.for_value.as_str())
    }
}

impl Field {
    /// The DocType whose User Permissions bind this field.
    pub(crate) fn restricted_target(&self) -> Option<&str> {
        self.link_target().filter(|_| !self.ignore_user_permissions)
    }
}

impl Access<'_> {
    /// The condition that `name` is one of the allowed documents of `target`, if any are set.
    pub(crate) fn is_allowed_value(&self, target: &str, name: Expr) -> Option<Expr> {
        let rows = self.actor.user()?.confinement(self.meta, target);
        let tree = self.tx.schema().stored(target).and_then(|meta| Some((meta, meta.tree?)));
        let (subtrees, exact): (Vec<_>, Vec<_>) =
            rows.into_iter().partition(|row| tree.is_some() && !row.hide_descendants);
        let values = |rows: &[&UserPermission]| {
            rows.iter().map(|row| row.for_value.clone()).collect::<Vec<_>>()
        };

        // A long list, repeated for each Link, would pass the limit on a statement's parameters.
        let operand = if exact.len() > MOST_BOUND { Expr::Constant } else { Expr::Value };
        let operands = values(&exact).into_iter().map(|value| operand(value.into()));
        let listed = (!exact.is_empty()).then(|| name.clone().is_in(operands));
        let below = tree.filter(|_| !subtrees.is_empty()).map(|(meta, tree)| {
            name.in_subquery(store::kin(
                self.tx.dialect(),
                meta,
                tree,
                Kin::SelfAndDescendants,
                &values(&subtrees),
            ))
        });
        listed.into_iter().chain(below).reduce(ExprTrait::or)
    }

    /// Holds for the documents whose own name and every Link, in rows too, are allowed.
    pub(super) fn user_permissions(&self) -> Rule {
        let conditions = |meta, alias| self.links_are_allowed(meta, alias).map(|(_, it)| it);
        let rows = self.meta.children().filter_map(|(table, child)| {
            Some(self.in_every_row(table, child, conditions(child, ROW).reduce(ExprTrait::and)?))
        });
        let all = self.name_is_allowed().into_iter().chain(conditions(self.meta, DOC)).chain(rows);
        all.map(Rule::Where).fold(Rule::Always, Rule::and)
    }

    /// The same conditions one by one, for an explanation.
    pub(super) fn user_permission_parts(&self, user: &User) -> Vec<Part> {
        let part = |place: &str, target: &str, condition| {
            let rows = user.confinement(self.meta, target);
            let is_tree = self.tx.schema().stored(target).is_some_and(|meta| meta.is_tree());
            let value = |row: &&UserPermission| match is_tree && !row.hide_descendants {
                true => format!("{} and its descendants", row.for_value),
                false => row.for_value.clone(),
            };
            let values: Vec<_> = rows.iter().map(value).collect();
            let text =
                format!("User Permissions on {target} confine {place} to: {}.", values.join(", "));
            ("user_permission", Rule::Where(condition), text)
        };
        let link = |prefix: &str, field: &Field, condition| {
            let target = field.link_target().unwrap_or_default();
            part(&format!("{prefix}{}", field.name), target, condition)
        };
        let mut parts =
            Vec::from_iter(self.name_is_allowed().map(|it| part("name", &self.meta.name, it)));
        parts.extend(self.links_are_allowed(self.meta, DOC).map(|(field, it)| link("", field, it)));
        for (table, child) in self.meta.children() {
            parts.extend(self.links_are_allowed(child, ROW).map(|(field, allowed)| {
                link(&format!("{}.", table.name), field, self.in_every_row(table, child, allowed))
            }));
        }
        parts
    }

    fn name_is_allowed(&self) -> Option<Expr> {
        self.is_allowed_value(&self.meta.name, Expr::col((DOC, self.meta.column(slot::NAME))))
    }

    fn in_every_row(&self, table: &Field, child: &Meta, allowed: Expr) -> Expr {
        let offending = Query::select()
            .expr(Expr::cust("1"))
            .from_as(child.table.clone(), ROW)
            .and_where(store::is_row_of(ROW, DOC, self.meta, [table]))
            .and_where(allowed.not())
            .take();
        Expr::not_exists(offending)
    }

    /// One condition for each restricted Link. None is ever NULL, so each can be negated.
    fn links_are_allowed<'m>(
        &self,
        meta: &'m Meta,
        alias: &'static str,
    ) -> impl Iterator<Item = (&'m Field, Expr)> {
        let is_strict = self.tx.config.site.apply_strict_user_permissions && !self.meta.is_single;
        meta.fields.iter().filter_map(move |field| {
            let link = || Expr::col((alias, field.column.clone()));
            let allowed = self.is_allowed_value(field.restricted_target()?, link())?;
            let condition = match is_strict {
                true => link().is_not_null().and(allowed),
                false => link().is_null().or(allowed),
            };
            Some((field, condition))
        })
    }
}
