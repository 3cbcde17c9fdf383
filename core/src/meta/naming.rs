//! The `autoname` rules, and the series that some of them use.

use chrono::{DateTime, Datelike};
use chrono_tz::Tz;

use super::DEFAULT_LENGTH;
use crate::{Document, Error, FieldType, Result, fold};

#[derive(Clone)]
pub(crate) enum Naming {
    Random,
    Prompt,
    Field(String),
    Autoincrement,
    Series(Series),
    /// The series in the document's `naming_series` field.
    ChosenSeries,
}

impl Naming {
    pub(super) fn parse(rule: &str) -> Self {
        let rule = rule.trim();
        match rule.split_once(':') {
            Some(("field", "name")) => Self::Prompt,
            Some(("field", name)) => Self::Field(name.trim().to_owned()),
            Some(("naming_series", _)) => Self::ChosenSeries,
            Some(("format", pattern)) => Self::Series(Series::braced(pattern)),
            _ if rule.eq_ignore_ascii_case("prompt") => Self::Prompt,
            _ if rule == "autoincrement" => Self::Autoincrement,
            _ if rule.contains('#') => Self::Series(Series::dotted(rule)),
            _ => Self::Random,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Series {
    parts: Vec<Part>,
    /// `format:` rules all count together, whatever comes before the counter.
    shares_counter: bool,
}

#[derive(Clone)]
enum Part {
    Literal(String),
    /// A date part, a field, or else literal text.
    Token(String),
    Counter(usize),
}

/// A name that lacks only its number.
pub(crate) struct Pending {
    before: String,
    width: Option<usize>,
    after: String,
    shares_counter: bool,
}

impl Part {
    fn token(text: &str) -> Self {
        if !text.is_empty() && text.bytes().all(|byte| byte == b'#') {
            return Self::Counter(text.len());
        }
        let braced = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        Self::Token(braced.unwrap_or(text).to_owned())
    }
}

impl Series {
    /// `INV-.YYYY.-.#####`. Five digits are added if it has no counter.
    pub(crate) fn dotted(series: &str) -> Self {
        let mut parts = Vec::new();
        for text in series.split('.') {
            // `INV-#####` lacks its dot, but can mean only one thing.
            let (head, counter) = text.split_at(text.trim_end_matches('#').len());
            parts.extend(
                [head, counter].into_iter().filter(|part| !part.is_empty()).map(Part::token),
            );
        }
        if !parts.iter().any(|part| matches!(part, Part::Counter(_))) {
            parts.push(Part::Counter(5));
        }
        Self { parts, shares_counter: false }
    }

    /// `GOAL-{YYYY}-{####}`
    fn braced(pattern: &str) -> Self {
        let mut parts = Vec::new();
        let mut rest = pattern;
        while let Some((literal, (token, after))) =
            rest.split_once('{').and_then(|(literal, open)| Some((literal, open.split_once('}')?)))
        {
            parts.extend([Part::Literal(literal.to_owned()), Part::token(token)]);
            rest = after;
        }
        parts.push(Part::Literal(rest.to_owned()));
        Self { parts, shares_counter: true }
    }

    /// The parts that may name a field.
    pub(crate) fn tokens(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Token(token) => Some(token.as_str()),
            Part::Literal(_) | Part::Counter(_) => None,
        })
    }

    /// Stops as soon as no name could be so long, since a series can repeat a large field.
    pub(crate) fn fill(&self, doc: &Document, now: DateTime<Tz>) -> Result<Pending> {
        let (mut before, mut width, mut after) = (String::new(), None, String::new());
        for part in &self.parts {
            let text = if width.is_none() { &mut before } else { &mut after };
            match part {
                Part::Literal(literal) => text.push_str(literal),
                Part::Token(token) => {
                    text.push_str(&date_part(token, now).unwrap_or_else(|| field_part(token, doc)));
                }
                Part::Counter(digits) => width = width.or(Some(*digits)),
            }
            if before.len() + after.len() > DEFAULT_LENGTH * char::MAX_LEN_UTF8 {
                return Err(Error::invalid(format!(
                    "These values cannot name a {}: a name may have at most {DEFAULT_LENGTH} characters.",
                    doc.meta().name
                )));
            }
        }
        // A name is trimmed, so spaces in front of it must not give it a counter of its own.
        let before = before.trim_start().to_owned();
        Ok(Pending { before, width, after, shares_counter: self.shares_counter })
    }

    /// The counter and number that `name` took, if this series could have made it on some day.
    pub(crate) fn number_in(
        &self,
        name: &str,
        doc: &Document,
        now: DateTime<Tz>,
    ) -> Option<(String, i64)> {
        let name = fold(name);
        let mut rest = name.as_str();
        for part in &self.parts {
            rest = match part {
                Part::Literal(literal) => rest.strip_prefix(&fold(literal))?,
                Part::Token(token) => match date_part(token, now) {
                    Some(sample) => rest.get(sample.len()..)?,
                    None => rest.strip_prefix(&fold(&field_part(token, doc)))?,
                },
                Part::Counter(_) => {
                    // In `A.###.YY`, the last two digits are not the counter's.
                    let after = self.fill(doc, now).ok()?.after;
                    let digits = leading_digits(rest).checked_sub(leading_digits(&after))?;
                    let prefix =
                        if self.shares_counter { "" } else { &name[..name.len() - rest.len()] };
                    return Some((prefix.to_owned(), rest[..digits].parse::<u32>().ok()?.into()));
                }
            };
        }
        None
    }
}

impl Pending {
    /// The key of the counter, if the name has one.
    pub(crate) fn counter(&self) -> Option<String> {
        self.width.map(|_| if self.shares_counter { String::new() } else { fold(&self.before) })
    }

    pub(crate) fn name(&self, number: i64) -> String {
        match self.width {
            Some(width) => {
                format!("{}{number:0width$}{}", self.before, self.after, width = width.min(140))
            }
            None => self.before.clone(),
        }
    }
}

fn leading_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

fn date_part(token: &str, now: DateTime<Tz>) -> Option<String> {
    Some(match token {
        "YYYY" => format!("{:04}", now.year()),
        "YY" => format!("{:02}", now.year() % 100),
        "MM" => format!("{:02}", now.month()),
        "DD" => format!("{:02}", now.day()),
        "WW" => format!("{:02}", week_of_year(now)),
        "timestamp" => now.format("%F %T%.6f").to_string(),
        _ => return None,
    })
}

/// The ISO week, kept in step with `YYYY` around the new year so that names stay in order.
fn week_of_year(now: DateTime<Tz>) -> u32 {
    match (now.month(), now.iso_week().week()) {
        (1, 52..) => 0,
        (12, 1) => 53,
        (_, week) => week,
    }
}

fn field_part(token: &str, doc: &Document) -> String {
    match doc.meta().field(token) {
        Some(field) if field.kind != FieldType::Password => doc.at(field.slot).to_text(),
        _ => token.to_owned(),
    }
}
