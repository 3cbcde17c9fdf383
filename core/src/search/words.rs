//! Cutting text into the words that a search compares, without case or accents.

use std::collections::BTreeSet;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Raise it whenever [`tokens`] changes, so that indexes are made again.
pub(crate) const VERSION: u32 = 1;

/// In characters. A longer word is known by its start.
const LONGEST_WORD: usize = 32;
/// How much of one value is indexed, in characters.
const LONGEST_VALUE: usize = 1000;

/// What a search for `text` must find, each at the start of a token.
pub(super) fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in runs(&plain(text)) {
        match run {
            Run::Word(word) => words.push(word.iter().take(LONGEST_WORD).collect()),
            Run::Unspaced(run) if run.len() == 1 => words.push(run.iter().collect()),
            // Pairs side by side cover the run, with one overlap if its length is odd.
            Run::Unspaced(run) => words.extend(
                (0..run.len())
                    .step_by(2)
                    .map(|at| run[at.min(run.len() - 2)..][..2].iter().collect()),
            ),
        }
    }
    let mut seen = BTreeSet::new();
    words.retain(|word: &String| seen.insert(word.clone()));
    words
}

/// What a value is found by.
pub(crate) fn tokens(value: &str) -> BTreeSet<String> {
    let spelled = plain(value);
    // `O'Brien` is also typed without its apostrophe.
    let mut joined: Vec<_> = spelled.iter().copied().filter(|c| !matches!(c, '\'' | '’')).collect();
    if joined.len() == spelled.len() {
        joined.clear();
    }
    let mut tokens = BTreeSet::new();
    let mut add = |word: &[char]| tokens.insert(word.iter().take(LONGEST_WORD).collect());
    for run in runs(&spelled).chain(runs(&joined)) {
        match run {
            Run::Word(word) => {
                add(word);
                // `INV00012` is also 00012, and that is also 12.
                let number = without_leading(word, |c| c.is_alphabetic());
                if number.iter().all(char::is_ascii_digit) {
                    add(number);
                    add(without_leading(number, |c| c == '0'));
                }
            }
            // Any character may start a word, so each is indexed with the next.
            Run::Unspaced(run) => {
                (0..run.len()).for_each(|at| _ = add(&run[at..run.len().min(at + 2)]));
            }
        }
    }
    tokens.remove("");
    tokens
}

fn without_leading(word: &[char], is_dropped: fn(char) -> bool) -> &[char] {
    &word[word.iter().take_while(|c| is_dropped(**c)).count()..]
}

enum Run<'a> {
    Word(&'a [char]),
    /// In a script that puts no spaces between its words.
    Unspaced(&'a [char]),
}

fn runs(text: &[char]) -> impl Iterator<Item = Run<'_>> {
    let class = |c: char| (c.is_alphanumeric() || is_combining_mark(c)).then(|| is_unspaced(c));
    text.chunk_by(move |a, b| class(*a) == class(*b)).filter_map(move |run| {
        Some(if class(run[0])? { Run::Unspaced(run) } else { Run::Word(run) })
    })
}

/// Thai, Lao, Burmese, Khmer, kana, Han and Hangul.
fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{0e00}'..='\u{0eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'
        | '\u{3005}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}'
        | '\u{20000}'..='\u{3ffff}')
}

/// Lower case, in the common form of each character, and without accents.
fn plain(text: &str) -> Vec<char> {
    if text.is_ascii() {
        return text.bytes().take(LONGEST_VALUE).map(|it| it.to_ascii_lowercase().into()).collect();
    }
    let mut letters = String::new();
    for c in text.chars().take(LONGEST_VALUE).nfkd().flat_map(char::to_lowercase) {
        match c {
            // Accents, the vowel points of Hebrew and Arabic, and what only shapes a line or a glyph.
            '\u{0300}'..='\u{036f}' | '\u{05b0}'..='\u{05bc}' | '\u{05c1}' | '\u{05c2}' => {}
            '\u{064b}'..='\u{065f}' | '\u{0640}' | '\u{00ad}' | '\u{fe00}'..='\u{fe0f}' => {}
            // Unicode does not take these apart.
            'ß' => letters.push_str("ss"),
            'æ' => letters.push_str("ae"),
            'œ' => letters.push_str("oe"),
            'þ' => letters.push_str("th"),
            'ð' | 'đ' => letters.push('d'),
            'ħ' => letters.push('h'),
            'ı' => letters.push('i'),
            'ł' => letters.push('l'),
            'ø' => letters.push('o'),
            'ς' => letters.push('σ'),
            _ => letters.push(c),
        }
    }
    letters.nfc().take(LONGEST_VALUE).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn finds(text: &str, value: &str) -> bool {
        let tokens = tokens(value);
        words(text).iter().all(|word| tokens.iter().any(|token| token.starts_with(word)))
    }

    #[test]
    fn a_value_is_found_as_people_type_it() {
        for (value, found, missed) in [
            ("SINV-00012", &["sinv-00012", "SINV 12", "sinv-0001", "12"][..], "13"),
            ("PO4711", &["po47", "4711"], "711"),
            ("ann.lee@example.com", &["ann.lee@ex", "LEE", "example.com"], "ample"),
            ("Café Müller-Straße", &["cafe muller", "STRASSE", "Cafe\u{301}"], "mueller"),
            ("Łódź Ørsted İzmir", &["lodz", "orsted", "izmir"], "odz"),
            ("O’Brien", &["o'brien", "obrien", "brien"], "rien"),
            ("ΟΔΌΣ", &["οδος", "οδ"], "δος"),
            ("ＡＢＣ東京商事株式会社", &["abc", "東京", "商事株", "社", "京"], "東商"),
            ("ガス", &["ｶﾞｽ"], "カス"),
            ("삼성전자", &["전자", "삼"], "성자"),
            ("नमस्ते दुनिया", &["दुनि"], "निया"),
        ] {
            found.iter().for_each(|text| assert!(finds(text, value), "{text} misses {value}"));
            assert!(!finds(missed, value), "{missed} finds {value}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_finds_itself(text in ".{0,40}") {
            prop_assert!(finds(&text, &text));
        }
    }
}
