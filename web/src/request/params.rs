//! The parameters of a query or a form, read by the rules of RFC 6749, section 3.1.

use actix_web::HttpRequest;
use actix_web::web::Payload;
use url::form_urlencoded;

use super::{BodyError, json, read_body};

const MAX_FORM_BYTES: usize = 64 * 1024;

pub(crate) struct Params(Vec<(String, String)>);

/// A parameter came more than once. Picking one could differ from what a proxy in front picked.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0} was sent more than once.")]
pub(crate) struct Repeated(&'static str);

/// A large form may have as many fields as JSON of its size may have values.
pub(crate) fn check_form(encoded: &[u8]) -> Result<(), String> {
    let most = json::most_values(encoded);
    match encoded.split(|byte| *byte == b'&').nth(most) {
        None => Ok(()),
        Some(_) => Err(format!("The form is over the limit of {most} values.")),
    }
}

impl Params {
    /// A parameter without a value counts as left out.
    pub(crate) fn parse(encoded: impl AsRef<[u8]>) -> Self {
        let pairs = form_urlencoded::parse(encoded.as_ref()).into_owned();
        Self(pairs.filter(|(_, value)| !value.is_empty()).collect())
    }

    pub(crate) async fn from_form(
        request: &HttpRequest,
        payload: Payload,
    ) -> Result<Self, BodyError> {
        read_body(request, payload, MAX_FORM_BYTES).await.map(Self::parse)
    }

    pub(crate) fn get(&self, name: &'static str) -> Result<Option<&str>, Repeated> {
        let mut values = self.all(name);
        match (values.next(), values.next()) {
            (only, None) => Ok(only),
            _ => Err(Repeated(name)),
        }
    }

    pub(crate) fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The one spelling of these parameters, which a browser passes on unchanged.
    pub(crate) fn encode(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish()
    }
}
