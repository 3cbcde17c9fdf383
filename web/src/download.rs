//! The one way in which a file leaves the site.

use actix_web::HttpResponse;
use actix_web::body::MessageBody;
use actix_web::http::header::{
    self, Charset, ContentDisposition, DispositionParam, DispositionType, ExtendedValue,
};

/// Always a download, never under a type that its sender chose, and in a sandbox all the same.
pub(crate) fn attachment(
    file_name: &str,
    media_type: &'static str,
    body: impl MessageBody + 'static,
) -> HttpResponse {
    let file_name = DispositionParam::FilenameExt(ExtendedValue {
        charset: Charset::Ext("UTF-8".into()),
        language_tag: None,
        value: file_name.into(),
    });
    HttpResponse::Ok()
        .content_type(media_type)
        .insert_header(ContentDisposition {
            disposition: DispositionType::Attachment,
            parameters: vec![file_name],
        })
        .insert_header((header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"))
        .insert_header((header::CROSS_ORIGIN_RESOURCE_POLICY, "same-origin"))
        .body(body)
}
