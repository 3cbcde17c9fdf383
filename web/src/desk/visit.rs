//! One request by a signed-in person.

use std::pin::Pin;
use std::sync::Arc;

use actix_web::dev::Payload;
use actix_web::web::Data;
use actix_web::{FromRequest, HttpRequest, HttpResponse, HttpResponseBuilder};
use askama::Template;
use percent_encoding::percent_decode_str;
use synapse_core::{Actor, DateStyle, Error, Format, Meta, Report, Right, Site, Tx, User};
use synapse_mcp::{Agents, Pauses};
use url::form_urlencoded;

use super::{DeskError, DeskResult, Flash, Frame, urls};
use crate::admission::Place;
use crate::page::{self, ErrorPage};
use crate::sign_in::{Session, check_origin, check_token};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; \
    frame-ancestors 'none'";

pub(super) type Extracting<T> = Pin<Box<dyn Future<Output = DeskResult<T>>>>;

/// As an extractor it lets a change through only with the CSRF token in `X-CSRF-Token`, which is
/// how scripts send it. A handler of a form takes [`Posted`](super::Posted) instead.
pub(super) struct Visit {
    pub(super) site: Site,
    /// For reading. Changes go through `site.transact`.
    pub(super) tx: Tx,
    pub(super) actor: Actor,
    pub(super) request: HttpRequest,
    pub(super) session: Session,
    /// How many change requests wait for the user.
    pub(super) approvals: usize,
    /// Those that the user may run.
    pub(super) reports: Vec<Arc<Report>>,
    pub(super) pauses: Arc<Pauses>,
}

impl FromRequest for Visit {
    type Error = DeskError;
    type Future = Extracting<Self>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let request = request.clone();
        Box::pin(async move {
            let visit = Self::of(request).await?;
            if !visit.request.method().is_safe() {
                visit.check_csrf(None)?;
            }
            Ok(visit)
        })
    }
}

impl Visit {
    /// Only the session cookie counts. A token is an agent's, and opens nothing here.
    pub(super) async fn of(request: HttpRequest) -> DeskResult<Self> {
        let site = request.app_data::<Data<Site>>().expect("the server provides the site");
        let site = Site::clone(site);
        let session = Session::of(&site, &request).await?.ok_or(DeskError::SignedOut)?;
        Place::of(&request).give_to(&session.user.name).map_err(ErrorPage::Outage)?;
        let (tx, actor) = (site.read().await?, session.user.clone().into());
        // A broken report must not close the pages on which it can be mended.
        let reports = tx.reports(&actor).await.unwrap_or_default();
        let agents = request.app_data::<Data<Agents>>().expect("the server provides the agents");
        let approvals = agents.requests_awaiting(&actor).await?.len();
        let pauses = tx.settings().await?;
        Ok(Self { site, tx, actor, request, session, approvals, reports, pauses })
    }

    pub(super) fn check_csrf(&self, in_form: Option<&str>) -> Result<(), ErrorPage> {
        check_origin(&self.site, &self.request)?;
        let in_header = || self.request.headers().get("x-csrf-token")?.to_str().ok();
        check_token(in_form.or_else(in_header), &self.csrf_token())
    }

    pub(super) fn csrf_token(&self) -> String {
        self.session.csrf_token(super::HOME)
    }

    pub(super) fn user(&self) -> &Arc<User> {
        &self.session.user
    }

    pub(super) fn is_admin(&self) -> bool {
        self.user().has_role("System Manager")
    }

    pub(super) fn require_admin(&self) -> DeskResult<()> {
        let refusal = || Error::not_permitted("This page is for System Managers.").into();
        self.is_admin().then_some(()).ok_or_else(refusal)
    }

    /// Whether to offer what takes `right`. The engine decides again when it is asked to do it.
    pub(super) fn may(&self, meta: &Meta, right: Right) -> bool {
        self.tx.may(&self.actor, meta, right).unwrap_or(false)
    }

    pub(super) fn may_create(&self, meta: &Meta) -> bool {
        !meta.is_single && !meta.is_written_by_the_system() && self.may(meta, Right::Create)
    }

    pub(super) fn may_import(&self, meta: &Meta) -> bool {
        let is_open = !meta.is_single && !meta.is_written_by_the_system();
        is_open && (self.may(meta, Right::Create) || self.may(meta, Right::Write))
    }

    /// The DocType that the route's `{slug}` names, if it has documents. No right is checked.
    pub(super) fn doctype(&self) -> DeskResult<Arc<Meta>> {
        let slug = self.segment("slug").to_lowercase();
        let found = self.tx.doctypes().find(|meta| urls::slug(&meta.name) == slug);
        let found = found.filter(|meta| !meta.is_child && !meta.is_virtual);
        found.cloned().ok_or_else(DeskError::not_found)
    }

    /// The document name in the route's `{name}`.
    pub(super) fn name(&self) -> String {
        urls::name_in(&self.segment("name")).to_owned()
    }

    /// The values of a parameter of the address, but for empty ones. No database takes a NUL.
    pub(super) fn parameters(&self, name: &str) -> impl Iterator<Item = String> {
        form_urlencoded::parse(self.request.query_string().as_bytes())
            .filter(move |(key, _)| key == name)
            .map(|(_, value)| value.trim().replace('\0', "\u{FFFD}"))
            .filter(|value| !value.is_empty())
    }

    pub(super) fn parameter(&self, name: &str) -> Option<String> {
        self.parameters(name).next()
    }

    fn segment(&self, key: &str) -> String {
        let encoded = self.request.match_info().get(key).unwrap_or_default();
        percent_decode_str(encoded).decode_utf8_lossy().into_owned()
    }

    /// ISO dates and the site's time zone, as inputs and [`display`](super::display) expect.
    pub(super) fn format(&self) -> Format {
        self.tx.format(DateStyle::Iso)
    }

    pub(super) fn frame(&self, title: impl Into<String>) -> Frame {
        Frame::new(self, title.into())
    }

    pub(super) fn render(&self, page: &impl Template) -> HttpResponse {
        self.render_as(HttpResponse::Ok(), page)
    }

    pub(super) fn render_as(
        &self,
        mut response: HttpResponseBuilder,
        page: &impl Template,
    ) -> HttpResponse {
        Flash::clear(self, &mut response);
        page::render_under(POLICY, response, page)
    }

    /// Sends the browser to `path`, where the page shows `flash` once.
    pub(super) fn redirect_with(&self, path: &str, flash: Flash) -> HttpResponse {
        flash.attach(self, self.redirect(path))
    }

    pub(super) fn redirect(&self, path: &str) -> HttpResponse {
        page::redirect_within(&self.site, path)
    }
}
