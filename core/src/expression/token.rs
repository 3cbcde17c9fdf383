//! Splitting source text into tokens, which the two languages write alike.

use rust_decimal::Decimal;

use crate::text::quote;
use crate::value::decimal_from_text;

/// Each comes before those that it starts with.
const SYMBOLS: [&str; 26] = [
    "===", "!==", "==", "!=", "<=", ">=", "&&", "||", "//", "**", "<", ">", "!", "+", "-", "*",
    "/", "%", "(", ")", "[", "]", ",", ".", ";", "=",
];

#[derive(Clone, PartialEq)]
pub(super) enum Token<'s> {
    Number(Decimal),
    Text(String),
    Word(&'s str),
    Symbol(&'static str),
}

impl Token<'_> {
    pub(super) fn is(&self, spelling: &str) -> bool {
        matches!(self, Self::Word(text) | Self::Symbol(text) if *text == spelling)
    }

    pub(super) fn describe(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => format!("the text {}", quote(text)),
            Self::Word(text) | Self::Symbol(text) => quote(text),
        }
    }
}

pub(super) fn is_word_character(character: char) -> bool {
    character == '_' || character.is_alphanumeric()
}

pub(super) fn split(source: &str) -> Result<Vec<Token<'_>>, String> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while let Some(first) = rest.chars().next() {
        let starts_number =
            rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit());
        // A field's name may start with a digit.
        let is_member = tokens.last().is_some_and(|last: &Token| last.is("."))
            || (first == '.' && matches!(tokens.last(), Some(Token::Word("doc" | "parent"))));
        let (token, after) = match first {
            '"' | '\'' => text(&rest[1..], first)?,
            _ if starts_number && !is_member => number(rest)?,
            _ if is_word_character(first) => {
                let (word, after) = take_while(rest, is_word_character);
                (Token::Word(word), after)
            }
            _ => (SYMBOLS.iter())
                .find_map(|symbol| Some((Token::Symbol(symbol), rest.strip_prefix(symbol)?)))
                .ok_or_else(|| format!("{first:?} is not supported"))?,
        };
        tokens.push(token);
        rest = after.trim_start();
    }
    Ok(tokens)
}

fn take_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|character| !belongs(character)).unwrap_or(text.len()))
}

fn number(source: &str) -> Result<(Token<'_>, &str), String> {
    let (digits, after) = take_while(source, |c| c == '.' || is_word_character(c));
    let number = decimal_from_text(&digits.replace('_', ""));
    Ok((Token::Number(number.ok_or_else(|| format!("{} is not a number", quote(digits)))?), after))
}

/// `source` starts after the opening quote.
fn text(source: &str, closing: char) -> Result<(Token<'_>, &str), String> {
    let mut text = String::new();
    let mut characters = source.chars();
    while let Some(character) = characters.next() {
        text.push(match character {
            '\\' => match characters.next() {
                Some('n') => '\n',
                Some('t') => '\t',
                Some(plain @ ('\\' | '"' | '\'')) => plain,
                _ => return Err("one of its escapes is not supported".into()),
            },
            _ if character == closing => return Ok((Token::Text(text), characters.as_str())),
            _ => character,
        });
    }
    Err("a quote is not closed".into())
}
