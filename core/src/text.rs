//! Comparing, quoting and suggesting names.

use std::borrow::Cow;

/// The form in which text is compared when case is ignored.
///
/// Each character maps to exactly one, whatever its neighbours, as in the databases' own `LOWER`.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.chars().map(|c| c.to_lowercase().next().unwrap_or(c)).collect()
}

/// [`fold`], without a copy of text that is folded already.
pub(crate) fn folded(text: &str) -> Cow<'_, str> {
    let is_folded = text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    if is_folded { text.into() } else { fold(text).into() }
}

/// A sentence that offers the `valid` names nearest to `wrong`, with a space in front of it.
pub fn suggest<'a>(wrong: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    const FEW: usize = 8;
    const CLOSE: f64 = 0.8;
    let valid: Vec<_> = valid.into_iter().collect();
    let wrong = fold(&wrong.chars().take(140).collect::<String>());
    let mut ranked: Vec<_> =
        valid.iter().map(|name| (strsim::jaro_winkler(&wrong, &fold(name)), *name)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let close: Vec<_> =
        ranked.iter().take(3).filter(|(score, _)| *score >= CLOSE).map(|(_, name)| *name).collect();
    if valid.is_empty() {
        String::new()
    } else if !close.is_empty() {
        format!(" Did you mean {}?", close.join(" or "))
    } else if valid.len() <= FEW {
        format!(" Use one of: {}.", valid.join(", "))
    } else {
        let nearest: Vec<_> = ranked.iter().take(FEW).map(|(_, name)| *name).collect();
        format!(" The nearest are: {}.", nearest.join(", "))
    }
}

/// Someone's text for a message: quoted, and short however long it was.
pub(crate) fn quote(text: &str) -> String {
    match text.char_indices().nth(140) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_ignores_case_but_not_accents_or_position() {
        assert_eq!(fold("ÜNÏ"), "ünï");
        assert_ne!(fold("Café"), fold("Cafe"));
        assert_eq!(fold("ΟΔΟΣ"), "οδοσ");
        assert_eq!(fold("İ"), "i");
    }

    #[test]
    fn suggestions_lead_with_the_near_miss() {
        assert_eq!(suggest("custmer", ["total", "customer"]), " Did you mean customer?");
        assert_eq!(suggest("zzz", ["a", "b"]), " Use one of: a, b.");
        assert_eq!(suggest("zzz", []), "");
    }
}
