//! Numbers. An amount of 100 arrives as a whole number and one of 99.5 as a decimal, so nothing
//! may depend on which of the two a number is.

use rhai::{Dynamic, Engine};
use rust_decimal::prelude::ToPrimitive;

use super::unfit;
use crate::Decimal;
use crate::script::sandbox::{Outcome, link};
use crate::text::quote;
use crate::value::parse_decimal;

pub(super) fn register(engine: &mut Engine) {
    engine
        .register_fn("/", |a: i64, b: i64| divide(a.into(), b.into()))
        .register_fn("/=", |a: &mut Dynamic, b: i64| -> Outcome<()> {
            *a = divide(read(a)?, b.into())?;
            Ok(())
        })
        .register_fn("round", |number: Decimal| round(number, 0))
        .register_fn("round", |number: Decimal, places: i64| round(number, places))
        .register_fn("round", |whole: i64, _: i64| whole)
        .register_fn("floor", |number: Decimal| plain(number.floor()))
        .register_fn("ceiling", |number: Decimal| plain(number.ceil()))
        // Rhai's own would overflow the stack on a long text.
        .register_fn("parse_decimal", |text: &str| -> Outcome<Decimal> {
            parse_decimal(&text.into())
                .ok_or_else(|| unfit(format!("{} is not a number", quote(text))))
        })
        // A Check is 0 or 1, and Rhai would find either unequal to both true and false.
        .register_fn("==", |check: i64, flag: bool| check == i64::from(flag))
        .register_fn("!=", |check: i64, flag: bool| check != i64::from(flag));
    for name in ["round", "floor", "ceiling", "to_int"] {
        engine.register_fn(name, |whole: i64| whole);
    }
}

pub(super) fn as_number(value: &Dynamic) -> Option<Decimal> {
    value.as_decimal().or_else(|_| value.as_int().map(Decimal::from)).ok()
}

pub(super) fn read(value: &Dynamic) -> Outcome<Decimal> {
    as_number(value).ok_or_else(|| unfit(format!("A {} is not a number", value.type_name())))
}

/// Whole where it can be, so that it can index an array or end a range.
pub(super) fn plain(number: Decimal) -> Dynamic {
    match number.to_i64().filter(|_| number.is_integer()) {
        Some(whole) => whole.into(),
        None => Dynamic::from_decimal(number.normalize()),
    }
}

fn divide(a: Decimal, b: Decimal) -> Outcome<Dynamic> {
    a.checked_div(b).map(plain).ok_or_else(|| unfit(format!("Division by zero: {a} / {b}")))
}

/// By the site's method.
fn round(number: Decimal, places: i64) -> Outcome<Dynamic> {
    let places = u32::try_from(places).map_err(|_| unfit("round takes 0 or more places".into()))?;
    Ok(plain(link::with(|link| link.config.site.round(number, places))))
}
