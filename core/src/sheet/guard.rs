//! The apostrophe that keeps text as it is: a spreadsheet does not run it, and an import does not
//! trim or interpret it.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::meta::DEFAULT_LENGTH;

/// Clears a field, which an empty cell does not.
pub(crate) const EMPTY: &str = "<empty>";

const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// `#N/A` in the languages where it does not end as the other errors do.
const NOT_AVAILABLE: [&str; 9] =
    ["#N/A", "#NV", "#N/D", "#N/B", "#I/T", "#Н/Д", "#YOK", "#HIÁNYZIK", "#NENÍ_K_DISPOZICI"];

pub(crate) fn for_csv(text: &str) -> Cow<'_, str> {
    if text.starts_with(FORMULA_STARTS) { format!("'{text}").into() } else { for_xlsx(text) }
}

/// A text cell of a workbook is never a formula.
pub(crate) fn for_xlsx(text: &str) -> Cow<'_, str> {
    let needs_guard = is_interpreted(text) || unguarded(text).is_some() || quoted(text).is_some();
    if needs_guard { format!("'{text}").into() } else { text.into() }
}

/// The text behind a guard. An apostrophe in front of anything else, as in `'s-Hertogenbosch`, is text.
pub(super) fn unguarded(cell: &str) -> Option<&str> {
    let rest = cell.strip_prefix('\'')?;
    let bare = rest.trim_start_matches('\'');
    let is_guarded = bare.starts_with(FORMULA_STARTS)
        || is_interpreted(bare)
        || is_digits(bare)
        || super::survey::is_total(bare);
    is_guarded.then_some(rest)
}

/// The text of `="007"`, with which other programs keep leading zeros from a spreadsheet.
pub(super) fn quoted(cell: &str) -> Option<&str> {
    cell.strip_prefix("=\"")?.strip_suffix('"').filter(|text| !text.contains('"'))
}

/// What a spreadsheet leaves in a CSV file for a formula that failed, in any language: `#REF!`,
/// `#WERT!`, `#¿NOMBRE?`, or LibreOffice's `Err:502`.
pub(super) fn is_error(text: &str) -> bool {
    let word = text.strip_prefix('#').and_then(|rest| rest.strip_suffix(['!', '?']));
    let is_word = |word: &str| {
        word.contains(char::is_uppercase)
            && word.chars().all(|c| c.is_uppercase() || "/0¡¿_.".contains(c))
    };
    word.is_some_and(is_word)
        || (text.starts_with('#') && NOT_AVAILABLE.contains(&text))
        || text.strip_prefix("Err:5").is_some_and(|code| code.len() == 2 && is_digits(code))
}

/// `4.00638E+12`, which is all that Excel saves of a long code that it took for a number.
pub(super) fn is_scientific(text: &str) -> bool {
    let parts = text.split_once('+').and_then(|(it, rest)| Some((it.strip_suffix('E')?, rest)));
    parts.is_some_and(|(number, exponent)| {
        let (whole, decimals) = number.split_once(['.', ',']).unwrap_or((number, "0"));
        whole.len() == 1
            && exponent.len() > 1
            && [whole, decimals, exponent].into_iter().all(is_digits)
    })
}

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Evens out what cannot be seen, and would make two names of one: spaces around it, no-break spaces
/// from a web page, and accents that macOS keeps apart from their letters. Prose is only trimmed.
pub(super) fn tidied(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    let could_be_name = || !text.contains('\n') && text.chars().nth(DEFAULT_LENGTH).is_none();
    if !text.is_ascii()
        && text.contains(|c| c == '\u{a0}' || is_combining_mark(c))
        && could_be_name()
    {
        return text.replace('\u{a0}', " ").nfc().collect::<String>().into();
    }
    text.into()
}

fn is_interpreted(text: &str) -> bool {
    tidied(text) != text || text == EMPTY || is_error(text) || is_scientific(text)
}
