//! Turning one's own second factor on and off.

use actix_web::{HttpResponse, HttpResponseBuilder};
use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use qrcode::QrCode;
use qrcode::render::svg;
use synapse_core::{Enrolment, Error, Result, Tx};

use super::password::confirm;
use crate::desk::{DeskError, DeskResult, Flash, Frame, Posted, Visit};
use crate::sign_in::{Session, check_code};

const PATH: &str = "/app/-/connections/two-factor";

#[derive(Template)]
#[template(path = "desk/admin/two_factor.html")]
struct TwoFactorView {
    frame: Frame,
    is_admin: bool,
    stage: Stage,
    problem: Option<String>,
}

enum Stage {
    /// The person has only single sign-on, which asks for no code.
    WithoutPassword,
    Off,
    Enrolling {
        qr_code: String,
        secret: String,
        ticket: String,
    },
    /// The recovery codes, one a line. They are shown in this one answer.
    Codes(String),
    On {
        codes_left: u64,
    },
}

impl Stage {
    async fn current(visit: &Visit) -> Result<Self> {
        if !visit.tx.takes_passwords() || !visit.tx.has_password(visit.user()).await? {
            return Ok(Self::WithoutPassword);
        }
        Ok(match visit.tx.has_two_factor(visit.user()).await? {
            true => Self::On { codes_left: visit.tx.recovery_codes_left(visit.user()).await? },
            false => Self::Off,
        })
    }

    fn enrolling(enrolment: Enrolment) -> Result<Self> {
        let code = QrCode::new(&enrolment.url).map_err(Error::internal)?;
        let image = BASE64_STANDARD.encode(code.render::<svg::Color>().build());
        let groups: Vec<_> =
            enrolment.secret.as_bytes().chunks(4).map(String::from_utf8_lossy).collect();
        Ok(Self::Enrolling {
            qr_code: format!("data:image/svg+xml;base64,{image}"),
            secret: groups.join(" "),
            ticket: enrolment.ticket,
        })
    }

    fn page(self, visit: &Visit, refusal: Option<(HttpResponseBuilder, String)>) -> HttpResponse {
        let (response, problem) = refusal.unzip();
        let (frame, is_admin) = (visit.frame("Connections"), visit.is_admin());
        let view = TwoFactorView { frame, is_admin, stage: self, problem };
        visit.render_as(response.unwrap_or_else(HttpResponse::Ok), &view)
    }
}

pub(super) async fn show(visit: Visit) -> DeskResult {
    Ok(Stage::current(&visit).await?.page(&visit, None))
}

pub(super) async fn submit(form: Posted) -> DeskResult {
    let (visit, typed) = (&form.visit, |field| form.get(field).unwrap_or_default());
    // The ticket stands for the password, which was asked for a step earlier.
    if let Some(ticket) = form.get("ticket") {
        return enrol(visit, ticket, typed("code")).await;
    }
    if let Err(refusal) = confirm(visit, typed("password")).await? {
        return Ok(Stage::current(visit).await?.page(visit, Some(refusal)));
    }
    match typed("do") {
        "begin" => Ok(Stage::enrolling(visit.tx.begin_enrolment(&visit.actor)?)?.page(visit, None)),
        "renew" => renew_codes(visit, typed("code")).await,
        "end" => turn_off(visit, typed("code")).await,
        _ => Err(DeskError::not_found()),
    }
}

async fn enrol(visit: &Visit, ticket: &str, code: &str) -> DeskResult {
    let enrolment = visit.tx.resume_enrolment(&visit.actor, ticket)?;
    let enrol = async |tx: &mut Tx| {
        let codes = tx.enrol(&visit.actor, &enrolment, code).await?;
        if codes.is_some() {
            Session::end_all(tx.db(), &visit.user().name, Some(&visit.session)).await?;
        }
        Ok(codes)
    };
    if let Some(codes) = visit.site.transact(enrol).await? {
        return Ok(Stage::Codes(codes.join("\n")).page(visit, None));
    }
    let problem = "This is not the code of this key. Check that your phone's clock is right.";
    let refusal = (HttpResponse::BadRequest(), problem.to_owned());
    Ok(Stage::enrolling(enrolment)?.page(visit, Some(refusal)))
}

async fn renew_codes(visit: &Visit, code: &str) -> DeskResult {
    let renew = async |tx: &mut Tx| match check_code(tx, visit.user(), code).await? {
        Ok(()) => tx.renew_recovery_codes(&visit.actor).await.map(Ok),
        Err(refusal) => Ok(Err(refusal)),
    };
    Ok(match visit.site.transact(renew).await? {
        Ok(codes) => Stage::Codes(codes.join("\n")).page(visit, None),
        Err(refusal) => Stage::current(visit).await?.page(visit, Some(refusal.explain())),
    })
}

async fn turn_off(visit: &Visit, code: &str) -> DeskResult {
    let end = async |tx: &mut Tx| match check_code(tx, visit.user(), code).await? {
        Ok(()) => tx.end_own_two_factor(&visit.actor).await.map(Ok),
        refused => Ok(refused),
    };
    Ok(match visit.site.transact(end).await? {
        Ok(()) => visit.redirect_with(PATH, Flash::done("Two-factor sign-in is off.")),
        Err(refusal) => Stage::current(visit).await?.page(visit, Some(refusal.explain())),
    })
}
