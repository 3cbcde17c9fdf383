//! The profile editor. Its form carries the ticks that it started from, so that a save can tell its
//! own changes from someone else's.

mod grid;
pub(super) mod guardrail;
mod preview;
mod ticks;

use actix_web::web::Data;
use actix_web::{HttpResponse, HttpResponseBuilder};
use askama::Template;
use serde_json::json;
use synapse_core::{Action, ErrorKind, Result, Tx};
use synapse_mcp::{Agents, MissingGrant};

use self::preview::Preview;
use self::ticks::{ENABLED, FULL_ACCESS, Ticks};
use super::{access, names};
use crate::desk::display::capitalised;
use crate::desk::{DeskResult, Flash, Frame, Posted, Visit, refusal, urls};

const PROFILE: &str = "Synapse Profile";

#[derive(Default)]
struct Editor {
    is_new: bool,
    name: String,
    base: Ticks,
    ticks: Ticks,
    /// The tick that a refused call lacked.
    wanted: Option<String>,
    /// The user to preview the edit for.
    user: String,
    problem: Option<String>,
    changes_by_others: Vec<String>,
}

#[derive(Template)]
#[template(path = "desk/admin/profile.html")]
struct ProfileView {
    frame: Frame,
    editor: Editor,
    url: String,
    /// Each with its tick.
    roles: Vec<(String, String)>,
    actions: [String; 6],
    rows: Vec<grid::Row>,
    guardrails: Vec<guardrail::Item>,
    /// The custom ones: tick, name and description.
    tools: Vec<(String, String, String)>,
    users: Vec<String>,
    preview: Option<Preview>,
}

/// The editor, of a new profile unless one is named, at the tick that `user` lacked.
pub(super) fn url_at(profile: Option<&str>, missing: &MissingGrant, user: &str) -> String {
    let tick = ticks::grant(missing.doctype, missing.action);
    urls::with_query(&url(profile), &[("tick", tick.as_str()), ("user", user)])
}

fn url(profile: Option<&str>) -> String {
    profile.map_or_else(|| urls::new_document(PROFILE), |name| urls::document(PROFILE, name))
}

pub(super) async fn show(visit: Visit, agents: Data<Agents>) -> DeskResult {
    visit.require_admin()?;
    let mut editor = Editor {
        is_new: visit.name().is_empty(),
        base: Ticks::from_iter([ENABLED]),
        wanted: visit.parameter("tick"),
        user: visit.parameter("user").unwrap_or_default(),
        ..Editor::default()
    };
    if !editor.is_new {
        let stored = visit.tx.get(&visit.actor, PROFILE, &visit.name()).await?;
        (editor.name, editor.base) = (stored.name().to_owned(), Ticks::of(&stored));
    }
    editor.ticks = editor.base.clone();
    editor.render(&visit, &agents, HttpResponse::Ok()).await
}

pub(super) async fn submit(form: Posted, agents: Data<Agents>) -> DeskResult {
    let visit = &form.visit;
    visit.require_admin()?;
    let is_new = visit.name().is_empty();
    let typed = |field| form.get(field).unwrap_or_default().trim().to_owned();
    let mut editor = Editor {
        is_new,
        name: if is_new { typed("profile_name") } else { visit.name() },
        base: form.all("base").collect(),
        ticks: form.all("tick").collect(),
        user: typed("user"),
        ..Editor::default()
    };
    let outcome = match form.get("intent") {
        Some("preview") => return editor.render(visit, &agents, HttpResponse::Ok()).await,
        Some("delete") => visit.site.transact(async |tx| editor.delete(visit, tx).await).await,
        _ => visit.site.transact(async |tx| editor.save(visit, tx).await).await,
    };
    let response = match outcome {
        Ok(Outcome::Saved(name)) => {
            let user = Some(("user", &editor.user)).filter(|_| !editor.user.is_empty());
            let url = urls::with_query(&url(Some(&name)), user.as_slice());
            return Ok(
                visit.redirect_with(&url, Flash::done("Saved. It applies from the next call."))
            );
        }
        Ok(Outcome::Deleted) => {
            let flash = Flash::done(format!("Deleted the profile {}.", editor.name));
            return Ok(visit.redirect_with(&urls::list(PROFILE), flash));
        }
        Ok(Outcome::Overtaken(theirs)) => {
            editor.changes_by_others = theirs.changes_since(&editor.base);
            editor.ticks = editor.ticks.replayed(&editor.base, &theirs);
            editor.base = theirs;
            HttpResponse::Conflict()
        }
        Err(error) if error.kind() == ErrorKind::NotFound && !is_new => {
            editor.is_new = true;
            editor.problem = Some("This profile has been deleted. Save to create it again.".into());
            HttpResponse::Conflict()
        }
        Err(error) if error.kind() == ErrorKind::Busy => {
            editor.problem = Some(error.to_string());
            HttpResponse::ServiceUnavailable()
        }
        Err(error) => {
            let (response, problem) = refusal(error)?;
            editor.problem = Some(problem);
            response
        }
    };
    editor.render(visit, &agents, response).await
}

enum Outcome {
    Saved(String),
    Deleted,
    /// Someone else has saved these ticks since the form was opened.
    Overtaken(Ticks),
}

impl Editor {
    async fn save(&self, visit: &Visit, tx: &mut Tx) -> Result<Outcome> {
        let saved = if self.is_new {
            let mut values = self.ticks.values(None);
            values.insert("profile_name".into(), json!(self.name));
            tx.insert(&visit.actor, PROFILE, &values).await?
        } else {
            // Opening the edit locks the profile, so what is read next stays true.
            let mut edit = tx.edit(&visit.actor, PROFILE, &self.name, Action::Write).await?;
            let stored = tx.get(&visit.actor, PROFILE, &self.name).await?;
            if Ticks::of(&stored) != self.base {
                return Ok(Outcome::Overtaken(Ticks::of(&stored)));
            }
            edit.set(&self.ticks.values(Some(&stored)))?;
            tx.finish(edit).await?
        };
        Ok(Outcome::Saved(saved.name().to_owned()))
    }

    async fn delete(&self, visit: &Visit, tx: &mut Tx) -> Result<Outcome> {
        tx.delete(&visit.actor, PROFILE, &self.name).await.map(|_| Outcome::Deleted)
    }

    async fn render(
        self,
        visit: &Visit,
        agents: &Agents,
        response: HttpResponseBuilder,
    ) -> DeskResult {
        let mut roles =
            names(visit, "Role", json!({"disabled": 0, "name": ["!=", "Guest"]})).await?;
        roles.extend(self.ticks.roles().map(str::to_owned));
        roles.sort();
        roles.dedup();
        let catalogue = agents.catalogue(&visit.actor).await?;
        let custom = catalogue.iter().filter(|tool| tool.is_custom());
        let mut tools: Vec<_> =
            custom.map(|it| (it.name.clone(), it.description.clone())).collect();
        for name in self.ticks.tools() {
            if tools.iter().all(|(known, _)| known != name) {
                tools.push((name.to_owned(), "The site has no such tool now.".into()));
            }
        }
        let tool = |(name, about): (String, String)| (ticks::tool(&name), name, about);
        let item = |tick| guardrail::Item::new(&visit.tx, tick);
        let users = access::people(visit).await?;
        let preview = match users.contains(&self.user) {
            true => {
                Some(Preview::of(visit, agents, &self.user, &self.ticks.draft(&self.name)).await?)
            }
            false => None,
        };
        let title = if self.is_new { "New profile" } else { &self.name };
        let view = ProfileView {
            frame: visit.frame(title).under("Profiles", urls::list(PROFILE)),
            url: url(Some(self.name.as_str()).filter(|_| !self.is_new)),
            roles: roles.into_iter().map(|role| (ticks::role(&role), role)).collect(),
            actions: Action::ALL.map(|action| capitalised(action.name())),
            rows: grid::rows(agents.grantable(&visit.actor).await?, &self.ticks),
            guardrails: self.ticks.guardrails().map(item).collect(),
            tools: tools.into_iter().map(tool).collect(),
            users,
            preview,
            editor: self,
        };
        Ok(visit.render_as(response, &view))
    }

    fn is_enabled(&self) -> bool {
        self.ticks.has(ENABLED)
    }

    fn has_full_access(&self) -> bool {
        self.ticks.has(FULL_ACCESS)
    }

    fn wants(&self, cell: &grid::Cell) -> bool {
        self.wanted.as_ref() == Some(&cell.tick)
    }

    /// Whether the form, as it is served, holds something that is not stored.
    fn is_unsaved(&self) -> bool {
        self.ticks != self.base || self.problem.is_some()
    }
}
