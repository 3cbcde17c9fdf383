//! Numbers as people write them.

use std::str::FromStr;

use rust_decimal::Decimal;

use super::guard::is_digits;
use crate::text::quote;
use crate::value::{decimal_from_text, short_decimal};
use crate::{Error, Result};

const CURRENCY_SIGNS: &str = "$€£¥￥₹₩₽₺₴₦₱₫₪฿円元";

/// What stands before the decimals. The other of the two groups thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl FromStr for DecimalMark {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => {
                Err(Error::input(format!("{} is not a decimal mark: point or comma.", quote(text))))
            }
        }
    }
}

/// A number in a text, under each decimal mark with which it makes sense.
pub(super) struct Number {
    pub with_point: Option<Decimal>,
    pub with_comma: Option<Decimal>,
    /// What stands beside it, such as `%` or `€`.
    pub unit: String,
}

impl Number {
    pub(super) fn read(text: &str) -> Option<Self> {
        Self::read_bare(text).or_else(|| Self::read_any(text))
    }

    /// A short cut for what programs write: digits, with a point that cannot be grouping them.
    fn read_bare(text: &str) -> Option<Self> {
        let (whole, decimals) = text.split_once('.').unzip();
        let is_bare = text.len() < 20
            && is_digits(whole.unwrap_or(text))
            && decimals.is_none_or(|decimals| decimals.len() != 3 && is_digits(decimals));
        let number = is_bare.then(|| Decimal::from_str_exact(text).ok())??;
        let with_comma = decimals.is_none().then_some(number);
        Some(Self { with_point: Some(number), with_comma, unit: String::new() })
    }

    fn read_any(text: &str) -> Option<Self> {
        let text: String = text.chars().map(plain).collect();
        let start = text.find(|c: char| c.is_ascii_digit())?;
        let end = text.rfind(|c: char| c.is_ascii_digit())? + 1;
        let start = start - usize::from(text[..start].ends_with(['.', ',']));
        let (before, digits, after) = (&text[..start], &text[start..end], &text[end..]);
        let around = format!("{before}{}", after.strip_prefix(['.', ',']).unwrap_or(after));
        let signs: String = around.matches(['+', '-', '(', ')']).collect();
        let is_negative = match signs.as_str() {
            "" | "+" => false,
            // `12.-` is a whole amount to some and a debt to others.
            "-" if !after.starts_with(['.', ',']) => true,
            "()" if before.contains('(') && after.contains(')') => true,
            _ => return None,
        };
        let read = |mark| with_mark(digits, mark).map(|it| if is_negative { -it } else { it });
        Some(Self {
            with_point: read('.'),
            with_comma: read(','),
            unit: around.replace(['+', '-', '(', ')'], "").trim().to_owned(),
        })
    }

    /// The mark, if only one fits.
    pub(super) fn evidence(&self) -> Option<DecimalMark> {
        match (self.with_point, self.with_comma) {
            (Some(_), None) => Some(DecimalMark::Point),
            (None, Some(_)) => Some(DecimalMark::Comma),
            _ => None,
        }
    }

    pub(super) fn with(&self, mark: DecimalMark) -> Option<Decimal> {
        if mark == DecimalMark::Point { self.with_point } else { self.with_comma }
    }
}

/// `€`, `US$` or `CHF`.
pub(super) fn is_currency(unit: &str) -> bool {
    let letters = unit.trim_end_matches(|c| CURRENCY_SIGNS.contains(c));
    let lengths = if letters.len() < unit.len() { 0..=2 } else { 3..=3 };
    lengths.contains(&letters.len()) && letters.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// The 15 digits that a spreadsheet shows of a float, so that 0.1 + 0.2 is 0.3.
pub(super) fn of_float(float: f64) -> Option<Decimal> {
    if float.abs() < 1e-12 {
        return Some(Decimal::ZERO);
    }
    short_decimal(float).or_else(|| Some(decimal_from_text(&format!("{float:.14e}"))?.normalize()))
}

/// Drops the digits that a computed value has beyond those that a field can hold.
pub(super) fn rounded(number: Decimal) -> Decimal {
    let whole = number.trunc().mantissa().unsigned_abs().checked_ilog10().map_or(0, |log| log + 1);
    number.round_dp(15_u32.saturating_sub(whole).min(9)).normalize()
}

/// Seconds, from `1:30`, `1:30:15` or `1d 2h 30m`.
pub(super) fn duration(text: &str) -> Option<Decimal> {
    let digits = |part: &str| {
        let is_plain =
            part.len() < 16 && part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        is_plain.then(|| Decimal::from_str_exact(part).ok())?
    };
    let sixty = Decimal::from(60);
    if let Some((hours, rest)) = text.split_once(':') {
        let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
        let below_sixty = |part| digits(part).filter(|number| *number < sixty);
        return Some(
            (digits(hours)? * sixty + below_sixty(minutes)?) * sixty + below_sixty(seconds)?,
        );
    }
    let (mut rest, mut total) = (text, Decimal::ZERO);
    while !rest.is_empty() {
        let (count, tail) = rest.split_at(rest.find(char::is_alphabetic)?);
        let (unit, tail) =
            tail.split_at(tail.find(|c: char| !c.is_alphabetic()).unwrap_or(tail.len()));
        let seconds = match unit.to_ascii_lowercase().as_str() {
            "d" | "day" | "days" => 86_400,
            "h" | "hr" | "hrs" | "hour" | "hours" => 3600,
            "m" | "min" | "mins" | "minute" | "minutes" => 60,
            "s" | "sec" | "secs" | "second" | "seconds" => 1,
            _ => return None,
        };
        total += digits(count.trim())? * Decimal::from(seconds);
        rest = tail;
    }
    Some(total)
}

/// The ASCII character that a typographic or full-width one stands for.
fn plain(c: char) -> char {
    match c {
        '−' | '–' => '-',
        '’' => '\'',
        '！'..='～' => char::from_u32(u32::from(c) - 0xFEE0).unwrap_or(c),
        _ if c.is_whitespace() => ' ',
        _ => c,
    }
}

fn with_mark(text: &str, mark: char) -> Option<Decimal> {
    let (digits, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let (whole, decimals) = digits.split_once(mark).unwrap_or((digits, "0"));
    let groups: Vec<_> = whole.split([if mark == '.' { ',' } else { '.' }, ' ', '\'']).collect();
    let is_grouped_well = match groups[..] {
        // India groups by two above the thousands.
        [first, ref middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| matches!(group.len(), 2 | 3))
                && last.len() == 3
        }
        _ => true,
    };
    let has_only_digits =
        groups.iter().chain([&decimals]).all(|it| it.bytes().all(|b| b.is_ascii_digit()));
    if !is_grouped_well || !has_only_digits {
        return None;
    }
    decimal_from_text(&format!("0{}.{decimals}{exponent}", groups.concat()))
}
