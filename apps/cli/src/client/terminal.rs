//! A server's words reach the terminal as text, never as commands to it.

use serde::Serialize;

/// Spells out control characters, and those that reorder a line, as JSON would.
pub(crate) fn line(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}') {
            shown.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            shown.push(c);
        }
    }
    shown
}

pub(crate) fn lines(text: &str) -> String {
    Vec::from_iter(text.lines().map(line)).join("\n")
}

/// The same value to a parser. serde_json alone escapes only the controls below the space.
pub(crate) fn json(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(lines(&serde_json::to_string_pretty(value)?))
}
