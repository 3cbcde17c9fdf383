//! Exact decimals, within the limits that let them pass through JSON and SQLite's REAL unchanged.

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use crate::{Error, Json, Result};

const SIGNIFICANT_DIGITS: u32 = 15;
const WHOLE_DIGITS: u32 = 12;
const DECIMALS: u32 = 9;
/// `Decimal` reads text by recursion, so a long run of `0` or `_` would overflow the stack.
const LONGEST_TEXT: usize = 100;

/// Reads a JSON number, or one written as text, without rounding it.
pub(crate) fn parse_decimal(json: &Json) -> Option<Decimal> {
    match json {
        Json::Number(number) => (number.as_i64().map(Decimal::from))
            .or_else(|| short_decimal(number.as_f64()?).filter(|it| it.scale() > 0))
            .or_else(|| decimal_from_text(&number.to_string())),
        Json::String(text) => decimal_from_text(text),
        _ => None,
    }
}

pub(crate) fn decimal_from_text(text: &str) -> Option<Decimal> {
    let text = text.trim();
    if text.len() > LONGEST_TEXT || text.contains('_') {
        return None;
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent: i32 = exponent.parse().ok().filter(|e| (-28..=28).contains(e))?;
    let mut number = Decimal::from_str_exact(mantissa).ok()?;
    if exponent < 0 {
        number.set_scale(number.scale() + exponent.unsigned_abs()).ok()?;
        return Some(number);
    }
    (0..exponent).try_fold(number, |number, _| number.checked_mul(Decimal::TEN))
}

pub(super) fn within_limits(number: Decimal) -> Result<Decimal> {
    let number = number.normalize();
    let digits = number.mantissa().unsigned_abs().checked_ilog10().map_or(1, |log| log + 1);
    let (most, what) = if digits.saturating_sub(number.scale()) > WHOLE_DIGITS {
        (WHOLE_DIGITS, "digits before the point")
    } else if number.scale() > DECIMALS {
        (DECIMALS, "decimals")
    } else if digits > SIGNIFICANT_DIGITS {
        (SIGNIFICANT_DIGITS, "significant digits")
    } else {
        return Ok(number);
    };
    Err(Error::input(format!("a number may have at most {most} {what}.")))
}

/// The nearest float. Within the limits both operands are exact, so the division rounds once.
pub(crate) fn to_float(number: Decimal) -> f64 {
    let number = number.normalize();
    match (i64::try_from(number.mantissa()), 10_i64.checked_pow(number.scale())) {
        (Ok(mantissa), Some(divisor)) => mantissa as f64 / divisor as f64,
        _ => number.as_f64(),
    }
}

/// The inverse of [`to_float`]: a float prints as the shortest digits that identify it.
pub(crate) fn from_float(float: f64) -> Result<Decimal> {
    short_decimal(float).map_or_else(|| float.to_string().parse().map_err(Error::internal), Ok)
}

/// What a float prints as, found without printing it, where that has at most four decimals. No two
/// numbers of 15 digits share a float, so one that divides back to it is the one.
pub(crate) fn short_decimal(float: f64) -> Option<Decimal> {
    let scaled = (float * 1e4).round();
    let is_exact = scaled.abs() < 1e15 && scaled / 1e4 == float;
    is_exact.then(|| Decimal::new(scaled as i64, 4).normalize())
}

pub(super) fn to_json(number: Decimal) -> Json {
    match number.to_i64() {
        Some(whole) if number.is_integer() => whole.into(),
        _ => to_float(number).into(),
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};
    use serde_json::json;

    use super::*;

    #[test]
    fn every_allowed_number_survives_json_and_real() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..20_000 {
            let bound = 10_i64.pow(random.random_range(1..=15));
            let number =
                Decimal::new(random.random_range(-bound..bound), random.random_range(0..=9));
            let Ok(number) = within_limits(number) else { continue };
            assert_eq!(from_float(to_float(number)).unwrap(), number);
            let sent: Json = serde_json::from_str(&to_json(number).to_string()).unwrap();
            assert_eq!(parse_decimal(&sent), Some(number));
        }
    }

    #[test]
    fn a_number_past_a_limit_is_refused_by_name() {
        for (number, limit) in [
            (json!(1e12), "12 digits before"),
            (json!(0.000_000_000_1), "9 decimals"),
            (json!("1234567.123456789"), "15 significant"),
        ] {
            let error = within_limits(parse_decimal(&number).unwrap()).unwrap_err();
            assert!(error.to_string().contains(limit), "{error}");
        }
        for text in ["abc", "1,5", "1_000", "NaN", "1e400", "", "1e-40"] {
            assert_eq!(parse_decimal(&json!(text)), None, "{text}");
        }
    }
}
