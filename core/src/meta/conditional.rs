//! A field's conditional rules: when it is required, and when it is read-only.

use super::definition::FieldDefinition;
use crate::expression::Expression;
use crate::text::quote;
use crate::{Field, FieldAccess, Meta};

const MANDATORY: &str = "mandatory_depends_on";
const READ_ONLY: &str = "read_only_depends_on";

#[derive(Clone, Default)]
pub(crate) struct Conditional {
    pub required_if: Option<Expression>,
    pub read_only_if: Option<Expression>,
    /// Only forms follow this one. Where it cannot be read, the field is always shown.
    pub shown_if: Option<Expression>,
}

impl Conditional {
    /// A rule that the engine cannot follow is left out, with a warning.
    pub(super) fn read(from: &FieldDefinition, warnings: &mut Vec<String>) -> Self {
        let mut read = |key: &str, source: &Option<String>| {
            let source = source.as_deref().filter(|source| !source.trim().is_empty())?;
            let field = quote(&from.fieldname);
            let warn = |reason| format!("field {field}: {key} is not enforced, because {reason}.");
            Expression::rule(source).map_err(|reason| warnings.push(warn(reason))).ok()
        };
        Self {
            required_if: read(MANDATORY, &from.mandatory_depends_on),
            read_only_if: read(READ_ONLY, &from.read_only_depends_on),
            shown_if: from.depends_on.as_deref().and_then(|rule| Expression::rule(rule).ok()),
        }
    }
}

impl Field {
    /// The enforced rules by their key in a DocType file, each with its text unless that tells of a
    /// hidden field. `meta` holds this field, and `parent` is the DocType that `parent.x` reads.
    #[doc(hidden)]
    pub fn conditional_rules(
        &self,
        access: &FieldAccess,
        meta: &Meta,
        parent: Option<&Meta>,
    ) -> Vec<(&'static str, Option<&str>)> {
        let Conditional { required_if, read_only_if, .. } = &self.conditional;
        [(MANDATORY, required_if), (READ_ONLY, read_only_if)]
            .into_iter()
            .filter_map(|(key, rule)| Some((key, rule.as_ref()?.text_for(access, meta, parent))))
            .collect()
    }
}
