//! Checking Links, spelling them as their targets are, and copying `fetch_from` values.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use sea_orm::sea_query::Expr;

use super::reach::Reach;
use super::steps::Step;
use crate::db::{Dialect, Lock};
use crate::document::Place;
use crate::error::Faults;
use crate::meta::{Naming, slot};
use crate::permission::Rule;
use crate::store::{self, DOC};
use crate::text::{fold, quote};
use crate::{Actor, Document, Error, Field, FieldType, Meta, Object, Result, Tx, Value};

/// A fetched Link can feed another fetch. A chain longer than this is taken to be a loop.
const LONGEST_CHAIN: usize = 8;

/// The targets that one write has looked up, with one statement for each DocType.
pub(super) struct Links<'a> {
    actor: &'a Actor,
    reach: Reach,
    step: Step,
    /// A record from another site keeps what it once fetched, though the source has changed since.
    pub keeps_copies: bool,
    /// By DocType and folded name. `None` is a target that does not exist.
    targets: HashMap<(String, String), Option<Target>>,
}

struct Target {
    /// Only the name, docstatus and fetched fields are filled in.
    doc: Arc<Document>,
    /// Whether the actor's User Permissions include it.
    is_allowed: bool,
    /// Whether it exists under the actor's ceiling.
    is_within_ceiling: bool,
}

impl<'a> Links<'a> {
    pub(super) fn new(actor: &'a Actor, reach: Reach, step: Step) -> Self {
        Self { actor, reach, step, keeps_copies: false, targets: HashMap::new() }
    }

    pub(super) async fn resolve_and_fetch(
        &mut self,
        tx: &mut Tx,
        stored: Option<&Document>,
        doc: &mut Document,
    ) -> Result<()> {
        for _ in 0..LONGEST_CHAIN {
            self.resolve(tx, stored, doc).await?;
            if !self.fetch(tx, doc)? {
                break;
            }
        }
        Ok(())
    }

    pub(super) async fn resolve(
        &mut self,
        tx: &mut Tx,
        stored: Option<&Document>,
        doc: &mut Document,
    ) -> Result<()> {
        let meta = doc.meta.clone();
        let old: HashMap<_, _> = stored
            .iter()
            .flat_map(|doc| doc.parts())
            .map(|(_, part)| (identity(part), part))
            .collect();
        let needs_check = |tx: &Tx, part: &Document, field: &Field| {
            let is_unchanged =
                old.get(&identity(part)).is_some_and(|old| is_same_link(old, part, field));
            let may_be_cancelled =
                meta.is_submittable && target(tx, part, field).is_some_and(|to| to.is_submittable);
            !is_unchanged || may_be_cancelled || fetched_from(&part.meta, field).next().is_some()
        };

        let mut wanted: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        let mut to_create = Vec::new();
        for (_, part) in doc.parts() {
            for (field, name) in set_links(part).filter(|(field, _)| needs_check(tx, part, field)) {
                let Some(to) = target(tx, part, field) else { continue };
                if !self.targets.contains_key(&(to.name.clone(), fold(name))) {
                    wanted.entry(to.name.clone()).or_default().insert(fold(name));
                    to_create.extend(
                        (field.create_missing && part.meta.controller.app.is_some())
                            .then(|| (to.clone(), name)),
                    );
                }
            }
        }
        for (to, name) in to_create {
            self.create_if_missing(tx, &to, name).await?;
        }
        for (doctype, names) in wanted {
            self.look_up(tx, &meta, tx.schema().get(&doctype)?, Vec::from_iter(names)).await?;
        }

        let mut faults = Faults::default();
        doc.for_each_part(|place, part| {
            let links: Vec<_> = set_links(part)
                .filter(|(field, _)| needs_check(tx, part, field))
                .map(|(f, _)| f.slot)
                .collect();
            for slot in links {
                let field = &part.meta.fields[slot];
                let checked = self.check(tx, &meta, place, part, field);
                if let Some(value) = faults.keep(checked.map_err(|error| place.blame(field, error)))
                {
                    part.values[slot] = value;
                }
            }
            Ok(())
        })?;
        faults.finish()
    }

    /// Gives the value to store for a Link that is set.
    fn check(
        &self,
        tx: &Tx,
        parent: &Meta,
        place: Place,
        part: &Document,
        field: &Field,
    ) -> Result<Value> {
        let is_theirs = part.was_given(&field.name);
        // A value that the caller did not send may be one that they cannot read.
        let given = part.at(field.slot).to_text();
        let shown = if is_theirs { quote(&given) } else { "its value".to_owned() };
        // A default that cannot be used is skipped, since the caller never asked for it.
        let is_default = || {
            let default = field.default_value(Some(self.actor.name()), tx.zone(), tx.today())?;
            Ok::<_, Error>(part.is_new && !is_theirs && default == *part.at(field.slot))
        };
        let Some(to) = target(tx, part, field) else {
            if is_default()? {
                return Ok(Value::Null);
            }
            return Err(Error::invalid(match field.kind {
                FieldType::Link => format!(
                    "it links to {}, which this site does not have.",
                    field.options.as_deref().unwrap_or_default()
                ),
                _ => {
                    format!("{} must name a DocType.", field.options.as_deref().unwrap_or_default())
                }
            }));
        };
        let found = self.targets.get(&(to.name.clone(), fold(&given))).and_then(Option::as_ref);
        let is_withheld = found.is_some_and(|target| !target.is_within_ceiling)
            && self.reach.was_chosen(field, &given);
        if is_withheld && is_default()? {
            return Ok(Value::Null);
        }
        let found = found.filter(|_| !is_withheld);
        // Before existence, so that a forbidden document and a missing one answer alike.
        if field.restricted_target().is_some()
            && self.restriction(tx, parent, to).is_some()
            && !found.is_some_and(|target| target.is_allowed)
        {
            if is_default()? {
                return Ok(Value::Null);
            }
            let (user, to) = (self.actor.name(), &to.name);
            return Err(Error::not_permitted(format!(
                "{shown} is not a {to} that {user} is permitted. List {to} for those that are."
            )));
        }
        let is_cancelled = |found: &Target| {
            let may_be = field.name == "amended_from" || self.step == Step::Cancel;
            parent.is_submittable && found.doc.docstatus() == 2 && !may_be
        };
        if let Some(found) = found.filter(|found| !is_cancelled(found)) {
            return Ok(found.doc.name().into());
        }
        let to = &to.name;
        Err(Error::invalid(match found {
            _ if self.hides_target(tx, parent, place, part, field) => {
                format!("{shown} cannot be linked to.")
            }
            Some(_) => format!("{shown} is a cancelled {to}."),
            None => {
                format!("{shown} is not the name of any {to}. List {to} to find the right one.")
            }
        }))
    }

    /// Whether the DocType of a Dynamic Link is a value that the actor may not read.
    fn hides_target(
        &self,
        tx: &Tx,
        parent: &Meta,
        place: Place,
        part: &Document,
        link: &Field,
    ) -> bool {
        let holder = link.options.as_deref().filter(|_| link.kind == FieldType::DynamicLink);
        holder.and_then(|name| part.meta.field(name)).is_some_and(|holder| {
            !part.was_given(&holder.name)
                && !tx.field_access(self.actor, parent).can_read_at(place, &part.meta, holder)
        })
    }

    /// The final check of permissions decides. This early one gives a better error, and keeps hooks
    /// and fetches from working on a document that the actor may not link to.
    fn restriction(&self, tx: &Tx, parent: &Meta, to: &Meta) -> Option<Expr> {
        let access = tx.access(self.actor, parent);
        (self.reach.is_bound_by_user_permissions)
            .then(|| access.is_allowed_value(&to.name, Expr::col((DOC, "name"))))?
    }

    async fn look_up(
        &mut self,
        tx: &Tx,
        parent: &Meta,
        to: &Arc<Meta>,
        mut names: Vec<String>,
    ) -> Result<()> {
        let rules = [
            self.restriction(tx, parent, to).map_or(Rule::Always, Rule::Where),
            tx.access(self.actor, to).within_ceiling(),
        ];
        // Only then is the answer the same for everyone, and read from one table.
        let is_plain = rules.iter().all(|rule| matches!(rule, Rule::Always));
        let known_as = |name: &str| (parent.name.clone(), to.name.clone(), name.to_owned());
        names.retain(|name| {
            let known = |backlog: &mut store::Backlog| backlog.target(&known_as(name));
            let Some(doc) = is_plain.then(|| tx.conn.backlog(known)).flatten().flatten() else {
                return true;
            };
            let target = Target { doc, is_allowed: true, is_within_ceiling: true };
            self.targets.insert((to.name.clone(), name.clone()), Some(target));
            false
        });
        if names.is_empty() {
            return Ok(());
        }
        let holders =
            std::iter::once(parent).chain(parent.children().map(|(_, child)| child.as_ref()));
        let sources = holders.flat_map(|meta| &meta.fields).filter_map(|field| source(to, field));
        let slots: BTreeSet<_> =
            sources.map(|field| field.slot).chain([slot::NAME, slot::DOCSTATUS]).collect();
        self.targets.extend(names.iter().map(|name| ((to.name.clone(), name.clone()), None)));
        let is_updated = parent.controller.updates_linked.iter().any(|name| *name == to.name);
        let lock = if is_updated { Lock::Exclusive } else { Lock::Shared };
        for names in names.chunks(Dialect::MOST_VALUES / 3) {
            let mut query = store::select(to);
            query
                .columns(slots.iter().map(|slot| (DOC, to.column(*slot))))
                .exprs(store::verdict_columns(&rules))
                .and_where(store::is_named(tx.dialect(), DOC, to, names));
            let query = tx.dialect().locking(&query, lock);
            let rows = match is_plain {
                true => tx.conn.read_table(to, query).await?,
                false => tx.conn.rows_raw(query).await?,
            };
            for row in rows {
                let mut doc = Document::empty(to);
                for (index, slot) in slots.iter().enumerate() {
                    doc.values[*slot] =
                        tx.dialect().decode(to.fields[*slot].kind.storage(), &row, index)?;
                }
                let passes = store::verdicts(&rules, &row, slots.len())?;
                let key = (to.name.clone(), fold(doc.name()));
                let doc = Arc::new(doc);
                tx.conn.backlog(|backlog| backlog.keep_target(known_as(&key.1), doc.clone()));
                let target = Target { doc, is_allowed: passes[0], is_within_ceiling: passes[1] };
                self.targets.insert(key, Some(target));
            }
        }
        Ok(())
    }

    async fn create_if_missing(&self, tx: &mut Tx, to: &Arc<Meta>, name: &str) -> Result<()> {
        let system = self.actor.elevated();
        if let Naming::Field(field) = &to.naming
            && tx.find(&system, &to.name, name).await?.is_none()
        {
            tx.insert(&system, &to.name, &Object::from_iter([(field.clone(), name.into())]))
                .await?;
        }
        Ok(())
    }

    /// Says whether it changed a Link, which then needs resolving in turn.
    fn fetch(&self, tx: &Tx, doc: &mut Document) -> Result<bool> {
        let access = tx.field_access(self.actor, &doc.meta);
        let mut changed_a_link = false;
        doc.for_each_part(|place, part| {
            let meta = part.meta.clone();
            for field in meta.columns() {
                let Some(rule) = &field.fetch else { continue };
                let is_edited = part.edited.contains(&field.slot);
                let is_due = match self.step {
                    _ if part.is_new || field.allow_on_submit => true,
                    Step::Save => true,
                    // A draft is submitted as it was saved, but for what is sent along.
                    Step::Submit => is_edited || part.was_edited(&rule.link),
                    Step::UpdateAfterSubmit | Step::Cancel => false,
                };
                let present = part.at(field.slot);
                let is_kept = rule.only_if_empty || (self.keeps_copies && is_edited);
                if !is_due || (is_kept && present.is_set()) {
                    continue;
                }
                let Some(value) = self.fetched_value(tx, part, field)? else { continue };
                let is_same = *present == value
                    || (field.kind.is_link() && fold(&present.to_text()) == fold(&value.to_text()));
                // Someone who may not read the copy must not learn that they guessed it.
                if is_edited && present.is_set() && (!is_same || access.is_blind_to(&meta)) {
                    let link = &rule.link;
                    let problem =
                        format!("it is copied from {link}, and cannot differ. Leave it out.");
                    return Err(place.blame(field, Error::invalid(problem)));
                }
                if is_same {
                    continue;
                }
                changed_a_link |= field.kind.is_link();
                part.values[field.slot] = value;
                part.edited.retain(|slot| *slot != field.slot);
            }
            Ok(())
        })?;
        Ok(changed_a_link)
    }

    fn fetched_value(&self, tx: &Tx, part: &Document, field: &Field) -> Result<Option<Value>> {
        let found = || {
            let link = part.meta.field(&field.fetch.as_ref()?.link)?;
            let to = target(tx, part, link)?;
            let target = self
                .targets
                .get(&(to.name.clone(), fold(part.at(link.slot).as_text()?)))?
                .as_ref()?;
            Some(target.doc.at(source(to, field)?.slot))
        };
        let Some(value) = found() else { return Ok(None) };
        let value = match field.kind.is_text() {
            true => field.accept(value.to_text().into()),
            false => field.parse(&value.to_json(), tx.zone()),
        };
        // The usual message would quote the source, which the caller need not be able to read.
        value.map(Some).map_err(|_| {
            Error::invalid(format!(
                "{}: the value that it is copied from does not fit its type.",
                field.name
            ))
        })
    }
}

/// Tells the parts of one document apart.
pub(super) fn identity(part: &Document) -> (String, String) {
    (part.meta.name.clone(), part.name().to_owned())
}

pub(super) fn set_links(part: &Document) -> impl Iterator<Item = (&Field, &str)> {
    let links = part.meta.columns().filter(|field| field.kind.is_link());
    links.filter_map(|field| Some((field, part.at(field.slot).as_text()?)))
}

pub(super) fn is_same_link(old: &Document, new: &Document, link: &Field) -> bool {
    old.at(link.slot) == new.at(link.slot) && target_name(old, link) == target_name(new, link)
}

fn target_name<'d>(part: &'d Document, link: &'d Field) -> Option<&'d str> {
    match link.kind {
        FieldType::DynamicLink => part.text(link.options.as_deref()?),
        _ => link.link_target(),
    }
}

fn target<'t>(tx: &'t Tx, part: &Document, link: &Field) -> Option<&'t Arc<Meta>> {
    tx.schema().stored(target_name(part, link)?)
}

fn fetched_from<'m>(meta: &'m Meta, link: &'m Field) -> impl Iterator<Item = &'m Field> {
    meta.fields
        .iter()
        .filter(|field| field.fetch.as_ref().is_some_and(|rule| rule.link == link.name))
}

/// The field of `to` that `field` is copied from. A Password is never copied.
fn source<'m>(to: &'m Meta, field: &Field) -> Option<&'m Field> {
    to.field(&field.fetch.as_ref()?.source)
        .filter(|source| !source.is_virtual && source.kind != FieldType::Password)
}
