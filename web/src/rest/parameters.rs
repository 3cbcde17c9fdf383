//! What a request carries in its query and body. A query has only text, where tools want types.

use actix_web::http::Method;
use actix_web::{HttpMessage, HttpRequest};
use synapse_core::{Json, Object};
use url::form_urlencoded;

use super::failure::Malformed;
use crate::request::{check_form, json};

/// Frappe's clients send these, and they change no answer.
const IGNORED: [&str; 3] = ["_", "cache", "debug"];

/// Whatever is not taken out goes on to the tool, which refuses what it does not know.
pub(super) struct Parameters(Object);

impl Parameters {
    pub(super) fn of_query(request: &HttpRequest) -> Result<Self, Malformed> {
        let mut parameters = Self(Object::new()).with(form(request.query_string().as_bytes())?)?;
        let may_write = request.method() != Method::GET;
        for key in request.headers().get_all("Idempotency-Key").filter(|_| may_write) {
            let key = key.to_str().map_err(|_| Malformed::new("Idempotency-Key must be ASCII."))?;
            add(&mut parameters.0, "idempotency_key".into(), key.into())?;
        }
        Ok(parameters)
    }

    /// A parameter without a value counts as left out.
    pub(super) fn with(mut self, more: Object) -> Result<Self, Malformed> {
        for (name, value) in more {
            if !value.is_null() && value != "" && !IGNORED.contains(&name.as_str()) {
                add(&mut self.0, name, value)?;
            }
        }
        Ok(self)
    }

    pub(super) fn set(mut self, name: &str, value: impl Into<Json>) -> Self {
        self.0.insert(name.to_owned(), value.into());
        self
    }

    pub(super) fn take(&mut self, name: &str) -> Option<Json> {
        self.0.shift_remove(name)
    }

    pub(super) fn require(&mut self, name: &str) -> Result<Json, Malformed> {
        self.take(name).ok_or_else(|| Malformed::new(format!("The parameter {name} is missing.")))
    }

    pub(super) fn take_flag(&mut self, name: &str) -> Result<Option<bool>, Malformed> {
        let read = |value: Json| match text(value).to_lowercase().as_str() {
            "1" | "true" => Ok(true),
            "0" | "false" => Ok(false),
            _ => Err(Malformed::new(format!("The parameter {name} must be 1 or 0."))),
        };
        self.take(name).map(read).transpose()
    }

    pub(super) fn take_number(&mut self, name: &str) -> Result<Option<u32>, Malformed> {
        let problem =
            |_| Malformed::new(format!("{name} must be a whole number from 0 to {}.", u32::MAX));
        self.take(name).map(|value| text(value).parse().map_err(problem)).transpose()
    }

    pub(super) fn into_arguments(self) -> Object {
        self.0
    }
}

/// A JSON object or a form. Either may hold the real thing under `data`.
pub(super) fn of_body(request: &HttpRequest, body: &[u8]) -> Result<Object, Malformed> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    // `curl -d` calls JSON a form.
    let is_form =
        request.content_type() == "application/x-www-form-urlencoded" && !body.starts_with(b"{");
    let mut fields = match is_form || body.is_empty() {
        true => form(body)?,
        false => object("The body", parse("The body", body)?)?,
    };
    match fields.get("data").filter(|_| fields.len() == 1) {
        Some(data) if is_form || data.is_object() => object("data", fields["data"].take()),
        _ => Ok(fields),
    }
}

/// An object, or the JSON text of one.
pub(super) fn object(what: &str, value: Json) -> Result<Object, Malformed> {
    let value = match value {
        Json::String(text) => parse(what, text.as_bytes())?,
        value => value,
    };
    match value {
        Json::Object(object) => Ok(object),
        _ => Err(Malformed::new(format!("{what} must be a JSON object."))),
    }
}

/// Reads text that holds JSON, where a plain name is allowed as well.
pub(super) fn structured(what: &str, value: Json) -> Result<Json, Malformed> {
    match value.as_str().map(str::trim_start) {
        Some(text) if text.starts_with(['[', '{', '"']) => parse(what, text.as_bytes()),
        _ => Ok(value),
    }
}

/// A list of field names, or text with commas between them.
pub(super) fn names(what: &str, value: Json) -> Result<Json, Malformed> {
    Ok(match structured(what, value)? {
        Json::String(text) => text.splitn(json::MOST_VALUES, ',').map(str::trim).collect(),
        list => list,
    })
}

/// A document that is named by counting has a name that JSON can write as a number.
pub(super) fn text(value: Json) -> String {
    match value {
        Json::String(text) => text,
        other => other.to_string(),
    }
}

fn parse(what: &str, text: &[u8]) -> Result<Json, Malformed> {
    json::parse(text, 0).map_err(|error| Malformed::new(format!("{what} is not JSON: {error}.")))
}

fn form(encoded: &[u8]) -> Result<Object, Malformed> {
    // The parser would put a replacement character where the text is not UTF-8.
    if percent_encoding::percent_decode(encoded).decode_utf8().is_err() {
        return Err(Malformed::new("The parameters must be encoded in UTF-8."));
    }
    check_form(encoded).map_err(Malformed::new)?;
    let mut fields = Object::new();
    for (name, value) in form_urlencoded::parse(encoded).into_owned() {
        add(&mut fields, name, value.into())?;
    }
    Ok(fields)
}

/// Picking one of two could differ from what a proxy in front picked.
fn add(fields: &mut Object, name: String, value: Json) -> Result<(), Malformed> {
    if fields.contains_key(&name) {
        return Err(Malformed::new(format!("{name:.64} was sent more than once.")));
    }
    fields.insert(name, value);
    Ok(())
}
