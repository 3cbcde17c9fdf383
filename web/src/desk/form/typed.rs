//! Values as a control holds them, and back.

use synapse_core::{Field, FieldType, Json};

use crate::desk::display;

/// It may leave out what a control cannot hold, because an untouched value is never sent back.
pub(super) fn text(field: &Field, value: &Json) -> String {
    let plain = display::plain(value);
    let start = |length| plain.chars().take(length).collect::<String>();
    let typed = match field.kind {
        FieldType::Password => Some(String::new()),
        FieldType::Datetime => Some(start("2030-01-31 12:00:00".len()).replace(' ', "T")),
        FieldType::Time => Some(start("12:00:00".len())),
        FieldType::Duration if value.is_u64() => Some(display::value(field, value)),
        _ if is_zero_when_empty(field) => display::decimal(&plain).map(|number| match field.kind {
            // An empty box keeps "no price given" apart from a typed 0.
            _ if number.is_zero() => String::new(),
            FieldType::Currency if number.scale() < field.precision => {
                format!("{number:.0$}", field.precision as usize)
            }
            _ => number.to_string(),
        }),
        _ => None,
    };
    typed.unwrap_or(plain)
}

pub(super) fn is_zero_when_empty(field: &Field) -> bool {
    use FieldType::{Currency, Float, Int, Percent};
    matches!(field.kind, Currency | Float | Int | Percent)
}

/// What cannot be read is passed on as it is, for the engine to refuse in its own words.
pub(super) fn value(field: &Field, text: &str) -> Json {
    let duration = (field.kind == FieldType::Duration).then(|| seconds(text)).flatten();
    duration.map_or_else(|| text.into(), Json::from)
}

/// Reads `1d 2h 30m 15s`.
fn seconds(text: &str) -> Option<u64> {
    let parts = text.trim().split_inclusive(char::is_alphabetic).map(|part| {
        let (count, unit) = part.split_at_checked(part.len() - 1)?;
        let units = [("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1)];
        let (_, seconds) = units.into_iter().find(|(name, _)| *name == unit)?;
        count.trim().parse::<u64>().ok()?.checked_mul(seconds)
    });
    parts.reduce(|sum, part| sum?.checked_add(part?))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_is_read_whole_or_not_at_all() {
        assert_eq!(seconds("1d 2h30m 15s"), Some(95_415));
        for text in ["", "90", "1h 30", "2 weeks", "1é", "99999999999999999d"] {
            assert_eq!(seconds(text), None, "{text}");
        }
    }
}
