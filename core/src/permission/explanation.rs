//! Saying which rule allows or refuses each right.
//!
//! A verdict is the engine's own rule, asked of the database. Its reasons are the parts that this
//! rule is put together from, each asked on its own.

use std::sync::Arc;

use serde::Serialize;

use super::rule::Reach;
use super::{Access, Rule, User};
use crate::db::Lock;
use crate::text::quote;
use crate::{Action, Actor, Document, Error, Field, Meta, Result, Right, Tx, store, write};

/// Ordered, so that the least of several is what holds for all of them together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Refused,
    /// On the document: none was named, or it is yet to be created.
    Depends,
    Allowed,
}

/// One rule, and what it says on its own. A share can allow what a role refuses.
#[derive(Clone, Debug, Serialize)]
pub struct Reason {
    /// The kind of rule, such as `role` or `user_permission`.
    pub rule: &'static str,
    pub verdict: Verdict,
    pub text: String,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Ruling {
    pub right: Right,
    /// Whether they have the right, with `read` where a stored document is meant.
    pub held: Verdict,
    /// Whether they can use it, which other rights, the docstatus and a workflow also decide.
    pub verdict: Verdict,
    pub reasons: Vec<Reason>,
}

/// A field that a permlevel protects: its own, or its table's.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct FieldRuling {
    /// `items.cost` for a field of rows.
    pub field: String,
    pub level: u8,
    pub read: bool,
    pub write: bool,
    /// The roles that read at this level, whether the user has them or not.
    pub roles: Vec<String>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    pub user: String,
    pub doctype: String,
    pub name: Option<String>,
    /// The rights that mean something for this DocType.
    pub rights: Vec<Ruling>,
    pub fields: Vec<FieldRuling>,
    /// Those open to the user, if a document is named and it has a workflow.
    pub workflow_actions: Option<Vec<String>>,
}

/// An actor's own rights to one document.
#[derive(Default)]
#[non_exhaustive]
pub struct Rights {
    pub held: Vec<Right>,
    /// Those that other rights, the docstatus and a workflow let them use now.
    pub usable: Vec<Right>,
}

/// A part of the permission rule: its kind, the condition, and that condition in words.
pub(super) type Part = (&'static str, Rule, String);

impl Explanation {
    pub fn verdict(&self, right: Right) -> Verdict {
        let ruling = self.rights.iter().find(|ruling| ruling.right == right);
        ruling.map_or(Verdict::Refused, |ruling| ruling.verdict)
    }
}

#[doc(hidden)]
impl Tx {
    /// What a user's permissions let them do with a document that they may read.
    pub async fn rights(&self, user: &Arc<User>, doctype: &str, name: &str) -> Result<Rights> {
        let (actor, meta) = (Actor::from(user.clone()), self.schema().get(doctype)?);
        meta.require_documents()?;
        let doc = self.load_for(&actor, meta, name, &[], Lock::None).await?;
        let access = self.access(&actor, meta);
        let mut rights = Rights::default();
        for right in Right::ALL.into_iter().filter(|right| applies(*right, meta)) {
            let doc = Some(&doc).filter(|_| right != Right::Create);
            let case = Case { access, user, right, doc };
            if case.ask(doc, access.rule(right)?).await? == Verdict::Refused {
                continue;
            }
            rights.held.push(right);
            let others = case.ask(doc, access.rule_for_all(case.other_rights())?).await?;
            if others != Verdict::Refused && case.state_rules().await?.is_empty() {
                rights.usable.push(right);
            }
        }
        Ok(rights)
    }

    /// Explains what `user` may do with a DocType, or with one document. It tells of other people's
    /// permissions, so `asker` is the system, or a System Manager who may read that document.
    pub async fn explain(
        &self,
        asker: &Actor,
        user: &str,
        doctype: &str,
        name: Option<&str>,
    ) -> Result<Explanation> {
        let is_manager = |asker: &User| asker.enabled && asker.has_role("System Manager");
        if asker.ceiling.is_some() || asker.user().is_some_and(|asker| !is_manager(asker)) {
            return Err(Error::not_permitted(
                "Only a System Manager may have permissions explained.",
            ));
        }
        let missing = || Error::not_found(format!("There is no user {}.", quote(user)));
        let user = self.user(user).await?.ok_or_else(missing)?;
        let (actor, meta) = (Actor::from(user.clone()), self.schema().get(doctype)?);
        meta.require_documents()?;
        let doc = match name.or(meta.is_single.then_some(&meta.name)) {
            Some(name) => Some(self.load_for(asker, meta, name, &[], Lock::None).await?),
            None => None,
        };
        let access = self.access(&actor, meta);
        let mut rights = Vec::new();
        for right in Right::ALL.into_iter().filter(|right| applies(*right, meta)) {
            let doc = doc.as_ref().filter(|_| right != Right::Create);
            rights.push(Case { access, user: &user, right, doc }.ruling().await?);
        }
        let mut explanation = Explanation {
            user: user.name.clone(),
            doctype: meta.name.clone(),
            name: doc.map(|doc| doc.name().to_owned()),
            rights,
            fields: protected_fields(access),
            workflow_actions: None,
        };
        if let (Some(name), Verdict::Allowed) =
            (&explanation.name, explanation.verdict(Right::Read))
        {
            explanation.workflow_actions = self.workflow_actions(&actor, doctype, name).await?;
        }
        Ok(explanation)
    }
}

fn applies(right: Right, meta: &Meta) -> bool {
    match right {
        Right::Submit | Right::Cancel | Right::Amend => meta.is_submittable,
        Right::Create | Right::Delete => !meta.is_single,
        _ => true,
    }
}

/// One right of one user.
struct Case<'a> {
    access: Access<'a>,
    user: &'a User,
    right: Right,
    doc: Option<&'a Document>,
}

impl Case<'_> {
    async fn ruling(&self) -> Result<Ruling> {
        let Self { access, right, .. } = *self;
        let own = self.ask(self.doc, access.rule(right)?).await?;
        let mut reasons = Vec::new();
        for (rule, condition, text) in self.parts()? {
            reasons.push(Reason { rule, verdict: self.ask(self.doc, condition).await?, text });
        }
        let (mut held, mut further) = (own, self.state_rules().await?);
        for needed in self.other_rights() {
            let doc = self.doc.filter(|_| *needed != Right::Create);
            let verdict = self.ask(doc, access.rule(*needed)?).await?;
            if *needed == Right::Read {
                held = held.min(verdict);
            }
            let text = format!("It also needs the right to {}.", needed.name());
            further.extend((verdict < own).then_some(Reason {
                rule: "other_right",
                verdict,
                text,
            }));
        }
        let verdict = further.iter().map(|reason| reason.verdict).fold(own, Ord::min);
        reasons.extend(further);
        Ok(Ruling { right, held, verdict, reasons })
    }

    async fn ask(&self, doc: Option<&Document>, rule: Rule) -> Result<Verdict> {
        let holds = match (&rule, doc) {
            (Rule::Where(_), None) => return Ok(Verdict::Depends),
            (_, None) => rule == Rule::Always,
            (_, Some(doc)) => {
                store::passes(&self.access.tx.conn, doc.meta(), doc.name(), &[rule]).await?
                    == [true]
            }
        };
        Ok(if holds { Verdict::Allowed } else { Verdict::Refused })
    }

    fn parts(&self) -> Result<Vec<Part>> {
        let Self { access, user, right, .. } = *self;
        if !user.enabled {
            return Ok(vec![("disabled_user", Rule::Never, "The user is disabled.".into())]);
        }
        if user.is_administrator() {
            return Ok(vec![(
                "administrator",
                Rule::Always,
                "Administrator has every right.".into(),
            )]);
        }
        let (reach, name) = (access.reach(user, right), right.name());
        let roles = |is_held: bool| {
            let rows =
                access.granting_rows(right).filter(|(role, _)| user.has_role(role) == is_held);
            let mut roles: Vec<_> =
                rows.filter(|(_, its)| *its >= reach).map(|(role, _)| role).collect();
            roles.dedup();
            roles.join(", ")
        };
        let mut parts = vec![match reach {
            Reach::Everything => {
                ("role", Rule::Always, format!("A role of theirs has {name}: {}.", roles(true)))
            }
            Reach::Own => {
                let text = format!(
                    "A role of theirs has {name} on the documents that they own: {}.",
                    roles(true)
                );
                ("if_owner", access.is_owned_by(user), text)
            }
            Reach::Nothing => (
                "role",
                Rule::Never,
                match roles(false) {
                    roles if roles.is_empty() => format!("No role has {name}."),
                    roles => format!("No role of theirs has {name}. These have: {roles}."),
                },
            ),
        }];
        if reach == Reach::Everything {
            parts.extend(access.user_permission_parts(user));
        }
        if let shared @ Rule::Where(_) = access.shares(user, right)? {
            parts.push((
                "share",
                shared,
                format!("A DocShare for them, or for everyone, gives {name}."),
            ));
        }
        for (filters, rule) in access.row_conditions(user, right)? {
            parts.push((
                "row_condition",
                rule,
                format!("An app limits them to documents that match {filters}."),
            ));
        }
        Ok(parts)
    }

    fn other_rights(&self) -> &'static [Right] {
        match self.right {
            Right::Select | Right::Read | Right::Create => &[],
            Right::Write if self.doc.is_some_and(|doc| doc.docstatus() == 1) => {
                &[Right::Read, Right::Submit]
            }
            Right::Submit | Right::Cancel => &[Right::Read, Right::Write],
            Right::Amend => &[Right::Read, Right::Create],
            Right::Write | Right::Delete | Right::Share => &[Right::Read],
        }
    }

    /// What stands in the way whatever the permissions: the kind of DocType, docstatus and workflow.
    async fn state_rules(&self) -> Result<Vec<Reason>> {
        let Access { tx, actor, meta } = self.access;
        let action = match self.right {
            Right::Select | Right::Read | Right::Share => return Ok(Vec::new()),
            Right::Write | Right::Create | Right::Amend => Action::Write,
            Right::Submit => Action::Submit,
            Right::Cancel => Action::Cancel,
            Right::Delete => Action::Delete,
        };
        let mut checks = vec![("doctype", write::check_nature(meta, actor))];
        match self.doc {
            Some(doc) if self.right == Right::Amend => {
                checks.push(("docstatus", tx.check_amendable(doc).await))
            }
            Some(doc) => checks.push(("docstatus", write::check_docstatus(doc, action))),
            None => {}
        }
        let mut reasons = Vec::new();
        let is_guarded = matches!(self.right, Right::Write | Right::Submit | Right::Cancel);
        if let Some(workflow) = tx.workflow(meta).await?.filter(|_| is_guarded) {
            checks.push((
                "workflow",
                workflow.check_direct(actor, &self.access.fields(), self.doc, action),
            ));
            if self.right == Right::Write && self.doc.is_none() && !self.user.is_administrator() {
                let text = "Editing needs an allow_edit role of the document's state.".into();
                reasons.push(Reason { rule: "workflow", verdict: Verdict::Depends, text });
            }
        }
        for (rule, checked) in checks {
            match checked {
                Err(error) if error.detail().is_some() => return Err(error),
                Err(error) => reasons.push(Reason {
                    rule,
                    verdict: Verdict::Refused,
                    text: error.to_string(),
                }),
                Ok(()) => {}
            }
        }
        Ok(reasons)
    }
}

fn protected_fields(access: Access) -> Vec<FieldRuling> {
    let (meta, levels) = (access.meta, access.fields());
    let ruling = |path: &[&Field]| {
        let level = path.iter().rev().map(|field| field.level).find(|level| *level > 0)?;
        let rows = meta.permissions.iter().filter(|row| row.level == i64::from(level));
        Some(FieldRuling {
            field: path.iter().map(|field| field.name.as_str()).collect::<Vec<_>>().join("."),
            level,
            read: path.iter().all(|field| levels.may_know(field)),
            write: path.iter().all(|field| levels.has_level_to_write(field)),
            roles: rows
                .filter(|row| row.rights.contains(&Right::Read))
                .map(|row| row.role.clone())
                .collect(),
        })
    };
    let own = meta.fields_and_tables();
    let of_rows = meta.children().flat_map(|(table, child)| {
        child.fields.iter().filter(|field| field.level > 0).map(move |field| [table, field])
    });
    own.filter_map(|field| ruling(&[field]))
        .chain(of_rows.filter_map(|path| ruling(&path)))
        .collect()
}
