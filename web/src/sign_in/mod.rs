//! People in browsers: the login form, sessions, and the guard on every form.

mod challenge;
mod cookie;
mod csrf;
mod forgotten;
mod known_browser;
mod login;
mod new_password;
mod session;
pub(crate) mod sso;

use actix_web::web::{self, ServiceConfig};

pub(crate) use challenge::check_code;
pub(crate) use cookie::{SecretCookie, read_cookie};
pub(crate) use csrf::{Submission, check_origin, check_token};
pub(crate) use known_browser::allowance;
pub(crate) use login::redirect_to_login;
pub(crate) use session::Session;

pub(crate) fn routes(config: &mut ServiceConfig) {
    config
        .configure(sso::routes)
        .service(web::resource(login::PATH).get(login::show).post(login::submit))
        .service(web::resource(challenge::PATH).get(challenge::show).post(challenge::submit))
        .service(web::resource(forgotten::PATH).get(forgotten::show).post(forgotten::submit))
        .service(
            web::resource(new_password::PATH).get(new_password::show).post(new_password::submit),
        )
        .service(web::resource("/logout").post(login::sign_out));
}
