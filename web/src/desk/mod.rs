//! The desk at `/app`: pages drawn from DocType metadata, for a person who is signed in.
//!
//! A handler takes a [`Visit`], or a [`Posted`] form, and acts as that visit's user alone. Its view
//! holds a [`Frame`] and extends `desk/layout.html`.

mod admin;
mod approvals;
mod assets;
mod display;
mod error;
mod flash;
mod form;
mod frame;
mod icons;
mod import;
mod jump;
mod list;
mod navigation;
mod posted;
mod report;
mod spreadsheet;
mod start;
mod time;
mod urls;
mod visit;

use actix_web::middleware::from_fn;
use actix_web::web::{self, ServiceConfig};

use self::error::{DeskError, DeskResult, refusal};
use self::flash::Flash;
use self::frame::Frame;
use self::posted::Posted;
use self::visit::Visit;

pub(crate) const HOME: &str = "/app";

/// The first route that matches wins, so fixed paths come before those with a `{slug}`.
pub(crate) fn routes(config: &mut ServiceConfig) {
    config.service(
        web::scope(HOME)
            .wrap(from_fn(error::explain))
            .configure(admin::routes)
            .configure(approvals::routes)
            .service(web::resource("/-/assets/{version}/{file:.+}").get(assets::serve))
            .service(web::resource("/-/jump").get(jump::search))
            .configure(report::routes)
            .configure(list::routes)
            .configure(import::routes)
            .configure(form::routes)
            .default_service(web::to(not_found)),
    );
    let files = web::scope(form::FILES).wrap(from_fn(error::explain));
    config.service(files.service(web::resource("/{id}").get(form::download)));
}

async fn not_found(_: Visit) -> DeskResult {
    Err(DeskError::not_found())
}
