//! A cell, as either kind of file gives it.

use chrono::{NaiveDateTime, NaiveTime, TimeDelta};

use super::format::Shown;
use super::{guard, number};

#[derive(Clone, PartialEq)]
pub(super) enum Cell {
    Empty,
    /// It asks for the field to be emptied.
    Cleared,
    Text(String),
    /// Text that was guarded, and so is no label.
    Literal(String),
    Number(f64, Shown),
    /// A number that is shown as a time. Without a date it is a time of day or a duration.
    Moment {
        days: f64,
        date: Option<NaiveDateTime>,
    },
    /// What a formula gave in place of a value, such as `#N/A`.
    Failed(String),
    /// A formula from a program that does not compute.
    Uncomputed,
}

impl Cell {
    pub(super) fn of_text(text: &str) -> Self {
        if let Some(text) = guard::unguarded(text) {
            return Self::Literal(text.into());
        }
        let text = guard::tidied(text);
        match guard::quoted(&text).unwrap_or(&text) {
            "" => Self::Empty,
            guard::EMPTY => Self::Cleared,
            text if guard::is_error(text) => Self::Failed(text.into()),
            code if code.len() < text.len() && guard::is_scientific(code) => {
                Self::Literal(code.into())
            }
            text => Self::Text(text.into()),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    pub(super) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Literal(text) => Some(text),
            _ => None,
        }
    }

    pub(super) fn size(&self) -> usize {
        match self {
            Self::Text(text) | Self::Literal(text) | Self::Failed(text) => text.len(),
            _ => 0,
        }
    }

    /// About what a spreadsheet shows.
    pub(super) fn show(&self) -> String {
        match self {
            Self::Empty | Self::Cleared | Self::Uncomputed => String::new(),
            Self::Text(text) | Self::Literal(text) | Self::Failed(text) => text.clone(),
            Self::Number(float, shown) => {
                let scale = if *shown == Shown::Percent { 100.0 } else { 1.0 };
                let digits =
                    number::of_float(float * scale).map_or(float.to_string(), |it| it.to_string());
                match shown {
                    Shown::Percent => format!("{digits}%"),
                    _ => shown.code(*float, &digits).unwrap_or(digits),
                }
            }
            Self::Moment { date: Some(at), .. } if at.time() == NaiveTime::MIN => {
                at.date().to_string()
            }
            Self::Moment { date: Some(at), .. } => at.to_string(),
            Self::Moment { days, .. } => {
                let time = TimeDelta::try_milliseconds(milliseconds(*days)).unwrap_or_default();
                let rest = (NaiveTime::MIN + time).format("%M:%S%.f");
                format!("{:02}:{rest}", time.num_hours())
            }
        }
    }
}

pub(super) fn milliseconds(days: f64) -> i64 {
    (days * 86_400_000.0).round() as i64
}
