//! Role permissions, one DocType at a time. A saved table becomes its Custom DocPerms, which replace
//! the rules that it came with until they are reset.

use actix_web::{HttpResponse, HttpResponseBuilder};
use askama::Template;
use serde_json::json;
use synapse_core::{Actor, Document, Error, Json, Meta, Object, Query, Result, Tx, secret};

use super::{names, object, settings};
use crate::desk::display::capitalised;
use crate::desk::{DeskError, DeskResult, Flash, Frame, Posted, Visit, refusal, urls};

pub(super) const PATH: &str = "/app/-/permissions";
const CUSTOM: &str = "Custom DocPerm";

const RIGHTS: [&str; 9] =
    ["select", "read", "write", "create", "delete", "submit", "cancel", "amend", "share"];
/// Ticks that the engine gives no meaning. They are not shown, and a save keeps them.
const OTHER_TICKS: [&str; 5] = ["report", "export", "import", "print", "email"];

#[derive(Template)]
#[template(path = "desk/admin/permissions.html")]
struct PermissionsView {
    frame: Frame,
    doctypes: Vec<String>,
    table: Option<Table>,
}

struct Table {
    doctype: String,
    url: String,
    is_custom: bool,
    is_unsaved: bool,
    /// Tells whether someone else has saved since.
    fingerprint: String,
    roles: Vec<String>,
    /// Each with its heading.
    rights: Vec<(&'static str, String)>,
    rules: Vec<Rule>,
    problem: Option<String>,
    /// The stored rules in words, after someone else has changed them.
    theirs: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Rule {
    role: String,
    /// As typed.
    level: String,
    if_owner: bool,
    ticks: Vec<&'static str>,
}

/// The rules in force.
struct Stored {
    rules: Vec<Rule>,
    /// The name of each, if they are Custom DocPerms.
    custom: Vec<String>,
}

pub(super) fn url(doctype: &str) -> String {
    urls::with_query(PATH, &[("doctype", doctype)])
}

pub(super) async fn show(visit: Visit) -> DeskResult {
    visit.require_admin()?;
    let table = match visit.parameter("doctype") {
        Some(_) => Some(Table::load(&visit, chosen(&visit)?).await?),
        None => None,
    };
    Ok(render(&visit, HttpResponse::Ok(), table))
}

pub(super) async fn submit(form: Posted) -> DeskResult {
    let visit = &form.visit;
    visit.require_admin()?;
    let meta = chosen(visit)?;
    let (intent, base) = (form.get("intent"), form.get("fingerprint").unwrap_or_default());
    let mut typed = Rule::all_in(&form);
    if intent == Some("add") {
        typed.push(Rule::default());
        let now = Table::load(visit, meta).await?;
        let table = Table { rules: typed, is_unsaved: true, fingerprint: base.into(), ..now };
        return Ok(render(visit, HttpResponse::Ok(), Some(table)));
    }
    let is_reset = intent == Some("reset");
    let write = async |tx: &mut Tx| {
        let stored = Stored::load(tx, &visit.actor, meta).await?;
        if stored.fingerprint() != base {
            return Err(Error::conflict(
                "Someone else has changed these permissions. Yours are still below: saving again replaces theirs, which are now:",
            ));
        }
        let rules = if is_reset { Vec::new() } else { stored.completed(meta, &typed)? };
        stored.replace(tx, &visit.actor, meta, &rules).await
    };
    let Err(error) = visit.site.transact(write).await else {
        let done = if is_reset { "The standard permissions apply again." } else { "Saved." };
        return Ok(visit.redirect_with(&url(&meta.name), Flash::done(done)));
    };
    let (response, problem) = refusal(error)?;
    let now = Table::load(visit, meta).await?;
    let theirs = now.rules.iter().filter(|_| now.fingerprint != base).map(Rule::describe).collect();
    let table = Table { rules: typed, is_unsaved: true, problem: Some(problem), theirs, ..now };
    Ok(render(visit, response, Some(table)))
}

fn has_permissions(meta: &Meta) -> bool {
    !meta.is_child && !meta.is_virtual
}

fn chosen(visit: &Visit) -> DeskResult<&Meta> {
    let meta = visit.parameter("doctype").and_then(|name| visit.tx.doctype(&name));
    Ok(meta.filter(|meta| has_permissions(meta)).ok_or_else(DeskError::not_found)?)
}

fn render(visit: &Visit, response: HttpResponseBuilder, table: Option<Table>) -> HttpResponse {
    let doctypes = visit.tx.doctypes().filter(|meta| has_permissions(meta));
    let view = PermissionsView {
        frame: visit.frame("Role permissions").under("Administration", settings::PATH),
        doctypes: doctypes.map(|meta| meta.name.clone()).collect(),
        table,
    };
    visit.render_as(response, &view)
}

fn is_shown(meta: &Meta, right: &str) -> bool {
    match right {
        "submit" | "cancel" | "amend" => meta.is_submittable,
        "create" | "delete" => !meta.is_single,
        _ => RIGHTS.contains(&right),
    }
}

fn all_ticks() -> impl Iterator<Item = &'static str> {
    RIGHTS.into_iter().chain(OTHER_TICKS)
}

impl Table {
    async fn load(visit: &Visit, meta: &Meta) -> DeskResult<Self> {
        let stored = Stored::load(&visit.tx, &visit.actor, meta).await?;
        let rights = RIGHTS.into_iter().filter(|right| is_shown(meta, right));
        Ok(Self {
            doctype: meta.name.clone(),
            url: url(&meta.name),
            is_custom: !stored.custom.is_empty(),
            is_unsaved: false,
            fingerprint: stored.fingerprint(),
            roles: names(visit, "Role", Json::Null).await?,
            rights: rights.map(|right| (right, capitalised(right))).collect(),
            rules: stored.rules,
            problem: None,
            theirs: Vec::new(),
        })
    }
}

impl Rule {
    fn of(row: &Document) -> Self {
        Self {
            role: row.text("role").unwrap_or_default().to_owned(),
            level: row.get("permlevel").as_int().unwrap_or(0).to_string(),
            if_owner: row.flag("if_owner"),
            ticks: all_ticks().filter(|tick| row.flag(tick)).collect(),
        }
    }

    /// A form sends each rule's fields after its role.
    fn all_in(form: &Posted) -> Vec<Self> {
        let mut rules: Vec<Self> = Vec::new();
        for (field, value) in &form.fields {
            match (field.as_str(), rules.last_mut()) {
                ("role", _) => rules.push(Self { role: value.clone(), ..Self::default() }),
                ("level", Some(rule)) => value.trim().clone_into(&mut rule.level),
                ("if_owner", Some(rule)) => rule.if_owner = true,
                ("right", Some(rule)) => rule.ticks.extend(RIGHTS.iter().find(|it| *it == value)),
                _ => {}
            }
        }
        rules
    }

    fn has(&self, tick: &str) -> bool {
        self.ticks.contains(&tick)
    }

    fn level(&self) -> &str {
        if self.level.is_empty() { "0" } else { &self.level }
    }

    fn subject(&self) -> (&str, &str, bool) {
        (&self.role, self.level(), self.if_owner)
    }

    fn describe(&self) -> String {
        let owner = if self.if_owner { ", if owner" } else { "" };
        format!("{} (level {}{owner}): {}", self.role, self.level(), self.ticks.join(", "))
    }

    fn values(&self) -> Object {
        let subject = [
            ("role", json!(self.role)),
            ("permlevel", json!(self.level())),
            ("if_owner", json!(self.if_owner)),
        ];
        object(subject.into_iter().chain(all_ticks().map(|tick| (tick, json!(self.has(tick))))))
    }
}

impl Stored {
    async fn load(tx: &Tx, actor: &Actor, meta: &Meta) -> Result<Self> {
        let query = Query {
            order_by: Some("creation".into()),
            ..Query::new(json!({"parent": meta.name}), &["name"])
        };
        let (mut rules, mut custom) = (Vec::new(), Vec::new());
        for row in tx.list(actor, CUSTOM, &query).await?.rows {
            let doc = tx.get(actor, CUSTOM, row.get("name").as_text().unwrap_or_default()).await?;
            rules.push(Rule::of(&doc));
            custom.push(doc.name().to_owned());
        }
        if custom.is_empty() {
            let doctype = tx.get(actor, "DocType", &meta.name).await?;
            rules.extend(doctype.rows("permissions").iter().map(Rule::of));
        }
        Ok(Self { rules, custom })
    }

    fn fingerprint(&self) -> String {
        secret::digest(&format!("{:?}", self.rules))
    }

    /// The typed rules that give anything, with the ticks that the form did not show.
    fn completed(&self, meta: &Meta, typed: &[Rule]) -> Result<Vec<Rule>> {
        let mut rules: Vec<_> = typed.iter().filter(|it| !it.ticks.is_empty()).cloned().collect();
        if rules.is_empty() {
            return Err(Error::invalid(
                "Keep at least one rule, since without any the standard ones would apply again.",
            ));
        }
        for rule in &mut rules {
            if rule.role.is_empty() {
                return Err(Error::invalid("Choose a role for each rule."));
            }
            let old = self.rules.iter().find(|old| old.subject() == rule.subject());
            let ticks = old.iter().flat_map(|old| &old.ticks);
            rule.ticks.extend(ticks.filter(|tick| !is_shown(meta, tick)));
        }
        Ok(rules)
    }

    /// Writes only what differs, since each write makes the engine read the DocType anew.
    async fn replace(&self, tx: &mut Tx, actor: &Actor, meta: &Meta, rules: &[Rule]) -> Result<()> {
        let mut unclaimed: Vec<_> = self.custom.iter().zip(&self.rules).collect();
        for rule in rules {
            let mut values = rule.values();
            let at = unclaimed.iter().position(|(_, old)| old.subject() == rule.subject());
            match at.map(|at| unclaimed.remove(at)) {
                Some((_, old)) if old.values() == values => {}
                Some((name, _)) => drop(tx.update(actor, CUSTOM, name, &values).await?),
                None => {
                    values.insert("parent".into(), json!(meta.name));
                    tx.insert(actor, CUSTOM, &values).await?;
                }
            }
        }
        for (name, _) in unclaimed {
            tx.delete(actor, CUSTOM, name).await?;
        }
        Ok(())
    }
}
