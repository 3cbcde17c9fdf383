//! The style sheets and scripts under `assets/`, embedded in the binary.

use std::sync::LazyLock;

use actix_web::HttpResponse;
use actix_web::http::header::CACHE_CONTROL;
use actix_web::web::Path;
use synapse_core::secret;

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));

/// One version for all, in the path, so that a module's relative imports carry it too.
static VERSION: LazyLock<String> = LazyLock::new(|| {
    let all: String = FILES.iter().map(|(_, text)| *text).collect();
    secret::digest(&all)[..12].to_owned()
});

pub(super) fn url(file: &str) -> String {
    format!("/app/-/assets/{}/{file}", *VERSION)
}

pub(super) async fn serve(path: Path<(String, String)>) -> HttpResponse {
    let (version, file) = path.into_inner();
    let Some((_, text)) = FILES.iter().find(|(name, _)| *name == file) else {
        return HttpResponse::NotFound().finish();
    };
    let mut response = HttpResponse::Ok();
    response.content_type(match file.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        _ => "image/svg+xml",
    });
    // During an upgrade, a node may be asked for the version of another.
    if version == *VERSION {
        response.insert_header((CACHE_CONTROL, "public, max-age=31536000, immutable"));
    }
    response.body(*text)
}
