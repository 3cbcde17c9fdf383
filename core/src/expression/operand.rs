//! The values inside an expression, and how each language judges and compares them.

use std::cmp::Ordering;

use rust_decimal::Decimal;

use super::Language::{self, JavaScript, Python};
use crate::value::decimal_from_text;

#[derive(Clone, PartialEq)]
pub(super) enum Operand {
    Undefined,
    Null,
    Bool(bool),
    Number(Decimal),
    Text(String),
    List(Vec<Operand>),
    /// A child table, of which only the number of rows is known.
    Rows(usize),
}

impl From<bool> for Operand {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl Language {
    pub(super) fn is_true(self, operand: &Operand) -> bool {
        match operand {
            Operand::Undefined | Operand::Null => false,
            Operand::Bool(flag) => *flag,
            Operand::Number(number) => !number.is_zero(),
            Operand::Text(text) => !text.is_empty(),
            Operand::List(items) => self == JavaScript || !items.is_empty(),
            Operand::Rows(count) => self == JavaScript || *count > 0,
        }
    }

    /// Nothing where JavaScript gives NaN, or Python an error.
    pub(super) fn number(self, operand: &Operand) -> Option<Decimal> {
        match (self, operand) {
            (_, Operand::Number(number)) => Some(*number),
            (_, Operand::Bool(flag)) => Some(u8::from(*flag).into()),
            (JavaScript, Operand::Null) => Some(Decimal::ZERO),
            (JavaScript, Operand::Text(text)) if text.trim().is_empty() => Some(Decimal::ZERO),
            (JavaScript, Operand::Text(text)) => decimal_from_text(text),
            _ => None,
        }
    }

    /// `==`
    pub(super) fn are_equal(self, left: &Operand, right: &Operand) -> bool {
        use Operand::{List, Null, Rows, Undefined};
        match (left, right) {
            (Null | Undefined, other) | (other, Null | Undefined) => {
                matches!(other, Null | Undefined)
            }
            (List(left), List(right)) if self == Python => {
                left.len() == right.len()
                    && left.iter().zip(right).all(|(left, right)| self.are_equal(left, right))
            }
            (Rows(count), List(items)) | (List(items), Rows(count)) if self == Python => {
                *count == 0 && items.is_empty()
            }
            _ => self.order(left, right).is_some_and(Ordering::is_eq),
        }
    }

    pub(super) fn order(self, left: &Operand, right: &Operand) -> Option<Ordering> {
        match (left, right) {
            (Operand::Text(left), Operand::Text(right)) => Some(left.cmp(right)),
            _ => Some(self.number(left)?.cmp(&self.number(right)?)),
        }
    }

    /// Nothing if `whole` is not something that holds others.
    pub(super) fn contains(self, whole: &Operand, part: &Operand) -> Option<bool> {
        match (whole, part) {
            (Operand::Text(whole), Operand::Text(part)) => Some(whole.contains(part)),
            (Operand::Text(_), _) if self == JavaScript => Some(false),
            (Operand::List(items), _) if self == JavaScript => Some(items.contains(part)),
            (Operand::List(items), _) => Some(items.iter().any(|item| self.are_equal(item, part))),
            _ => None,
        }
    }
}
