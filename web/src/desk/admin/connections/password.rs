//! Changing one's own password.

use actix_web::{HttpResponse, HttpResponseBuilder};
use askama::Template;
use synapse_core::{Result, Tx, User, VerifiedPassword};

use crate::desk::{DeskResult, Flash, Frame, Posted, Visit};
use crate::revocation::after_new_password;
use crate::sign_in::allowance;

#[derive(Template)]
#[template(path = "desk/admin/password.html")]
struct PasswordView<'a> {
    frame: Frame,
    is_admin: bool,
    /// The field at fault, and why.
    problem: Option<(&'a str, &'a str)>,
}

impl PasswordView<'_> {
    fn problem_of(&self, field: &str) -> Option<&str> {
        self.problem.filter(|(its, _)| *its == field).map(|(_, problem)| problem)
    }
}

fn render(
    visit: &Visit,
    response: HttpResponseBuilder,
    problem: Option<(&str, &str)>,
) -> HttpResponse {
    let (frame, is_admin) = (visit.frame("Connections"), visit.is_admin());
    visit.render_as(response, &PasswordView { frame, is_admin, problem })
}

pub(super) async fn show(visit: Visit) -> HttpResponse {
    render(&visit, HttpResponse::Ok(), None)
}

pub(super) async fn change(form: Posted) -> DeskResult {
    let (visit, site) = (&form.visit, &form.visit.site);
    let [current, new, again] =
        ["current", "new", "again"].map(|it| form.get(it).unwrap_or_default());
    let refuse = |field, problem: &str| {
        Ok(render(visit, HttpResponse::UnprocessableEntity(), Some((field, problem))))
    };
    if let Err(problem) = User::check_new_password(new) {
        return refuse("new", &problem.to_string());
    }
    if new != again {
        return refuse("again", "This is not the same as the new password.");
    }

    let old = match confirm(visit, current).await? {
        Ok(old) => old,
        Err((response, problem)) => {
            return Ok(render(visit, response, Some(("current", &problem))));
        }
    };

    let write = async |tx: &mut Tx| {
        tx.replace_password(&old, new).await?;
        after_new_password(tx.db(), &visit.user().name, Some(&visit.session)).await
    };
    site.transact(write).await?;
    let done = Flash::done(
        "Your password is changed. Your other browsers are signed out, and your apps disconnected.",
    );
    Ok(visit.redirect_with(super::PATH, done))
}

/// Asks a signed-in person for their password again. A refusal is the form's status and words.
pub(super) async fn confirm(
    visit: &Visit,
    password: &str,
) -> Result<Result<VerifiedPassword, (HttpResponseBuilder, String)>> {
    let (site, name) = (&visit.site, &visit.user().name);
    // Shared with the login form, so that an open browser gives nobody further guesses.
    let throttle = allowance(site, &visit.request, name).await?;
    if let Err(throttled) = site.transact(async |tx| throttle.spend(tx.db()).await).await? {
        return Ok(Err(throttled.explain("wrong passwords")));
    }
    let Some(verified) = site.verify_password(name, password).await? else {
        let problem = "This is not your current password.".to_owned();
        return Ok(Err((HttpResponse::UnprocessableEntity(), problem)));
    };
    site.transact(async |tx| throttle.refund(tx.db()).await).await?;
    Ok(Ok(verified))
}
