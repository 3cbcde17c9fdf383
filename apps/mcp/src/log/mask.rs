//! Keeping secrets out of the log, wherever in a call they appear.

use std::collections::HashSet;

use synapse_core::{Json, Value};

const SECRET_WORDS: [&str; 9] = [
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "secret",
    "token",
    "apikey",
    "privatekey",
    "authorization",
];

/// The arguments that name a field, and those that then hold its value.
const NAMING: [&str; 2] = ["fieldname", "field"];
const HOLDING: [&str; 3] = ["value", "find", "replace"];

/// The operators that stay readable in a filter on a secret.
const OPERATORS: [&str; 6] = ["=", "!=", "like", "not like", "in", "not in"];

pub(super) struct Mask<'a> {
    password_fields: &'a HashSet<String>,
    has_hidden: bool,
}

impl<'a> Mask<'a> {
    pub(super) fn new(password_fields: &'a HashSet<String>) -> Self {
        Self { password_fields, has_hidden: false }
    }

    pub(super) fn apply(&mut self, mut json: Json) -> Json {
        self.walk(&mut json);
        json
    }

    /// Whether the call is about a secret, so that its error may quote one.
    pub(super) fn has_hidden(&self) -> bool {
        self.has_hidden
    }

    /// A key may be a path, such as `logins[row].password`.
    fn is_secret(&self, key: &str) -> bool {
        let mut field = key.rsplit('.').next().unwrap_or(key).trim().to_lowercase();
        if self.password_fields.contains(&field) {
            return true;
        }
        field.retain(|it| !matches!(it, '_' | '-' | ' '));
        // In so short a text, this is over before `contains` would have set up its search.
        let mut tails = (0..field.len()).map(|at| &field.as_bytes()[at..]);
        tails.any(|tail| SECRET_WORDS.iter().any(|word| tail.starts_with(word.as_bytes())))
    }

    fn names_a_secret(&self, json: &Json) -> bool {
        json.as_str().is_some_and(|name| self.is_secret(name))
    }

    fn is_json_with_a_secret(&self, text: &str) -> bool {
        text.trim_start().starts_with(['{', '['])
            && text.split(['"', '\'']).any(|piece| piece.len() < 64 && self.is_secret(piece))
    }

    /// Headers are names or labels, as in `Door Code (Locks)`, and may stand below a title.
    fn is_sheet_with_a_secret(&self, json: &Json) -> bool {
        let lines = json.as_str().unwrap_or_default().lines();
        let top = lines.filter(|line| line.contains(char::is_alphanumeric)).take(50);
        let mut cells = top.flat_map(|line| line.split([',', ';', '\t', '\r', '|', '"', '(']));
        cells.any(|cell| cell.len() < 64 && self.is_secret(cell))
    }

    fn walk(&mut self, json: &mut Json) {
        match json {
            Json::Object(object) => {
                let is_about_secret = NAMING
                    .iter()
                    .filter_map(|key| object.get(*key))
                    .any(|name| self.names_a_secret(name));
                for (key, value) in object {
                    if self.is_secret(key)
                        || (is_about_secret && HOLDING.contains(&key.as_str()))
                        || (key == "csv" && self.is_sheet_with_a_secret(value))
                    {
                        self.hide(value);
                    } else if !is_list_of_names(key, value) {
                        self.walk(value);
                    }
                }
            }
            Json::Array(items) => {
                // A filter, with or without its DocType. A malformed one is logged too.
                let field = items.iter().take(2).position(|item| self.names_a_secret(item));
                let end = field.map_or(items.len(), |at| at + 1);
                let (open, secret) = items.split_at_mut(end);
                open.iter_mut().for_each(|item| self.walk(item));
                let is_operator =
                    matches!(secret, [Json::String(text), _] if OPERATORS.contains(&text.as_str()));
                secret.iter_mut().skip(is_operator.into()).for_each(|item| self.hide(item));
            }
            // JSON that was sent as text, and that no tool could parse.
            Json::String(text) if self.is_json_with_a_secret(text) => self.hide(json),
            _ => {}
        }
    }

    /// Keeps the `{from, to}` of a change, and whether there was a value at all.
    fn hide(&mut self, json: &mut Json) {
        self.has_hidden = true;
        match json {
            Json::Null => {}
            Json::Object(change) if change.keys().eq(["from", "to"]) => {
                change.values_mut().for_each(|value| self.hide(value))
            }
            _ => *json = Value::MASK.into(),
        }
    }
}

fn is_list_of_names(key: &str, value: &Json) -> bool {
    key == "fields" && value.as_array().is_some_and(|names| names.iter().all(Json::is_string))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_masked_in_every_position_and_nothing_else_is() {
        let fields = HashSet::from(["door_code".to_owned()]);
        for call in [
            json!({"values": {"Door_Code": "hush", "total": "plain"}}),
            json!({"values": {"rows": [{"API-Key": ["hush"], "item": "plain"}]}}),
            json!({"fieldname": "door_code", "value": "hush", "name": "plain"}),
            json!({"field": "client_secret", "find": "hush", "replace": "hush", "name": "plain"}),
            json!({"filters": [["door_code", "=", "hush"], ["Lock", "pwd", "=", "hush"], ["item", "=", "plain"]]}),
            json!({"filters": [["door_code", "hush"], ["pwd", "=", "hush", "hush"], ["item", "plain"]]}),
            json!({"fields": ["api_token", "name", "plain"]}),
            json!({"values": "{\"door_code\": \"hush\",", "name": "plain"}),
            json!({"keys[a1].token": {"from": "hush", "to": "hush"}, "note": {"from": null, "to": "plain"}}),
        ] {
            let logged = Mask::new(&fields).apply(call).to_string();
            assert!(!logged.contains("hush") && logged.contains("plain"), "{logged}");
        }
    }
}
