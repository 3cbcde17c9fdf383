//! What an aggregation computes for each group.

use sea_orm::sea_query::{DynIden, Expr, ExprTrait, Func};

use super::{Plan, Scope};
use crate::db::Dialect;
use crate::meta::Storage;
use crate::query::filters::joined_rows;
use crate::store::DOC;
use crate::text::quote;
use crate::{Cells, Error, Result, Value};

/// As many as a field can hold.
const DECIMALS_OF_A_MEAN: u32 = 9;

pub(super) struct Metric {
    pub name: String,
    function: Function,
    value: Expr,
    storage: Storage,
    is_of_rows: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Function {
    Count,
    Sum,
    Mean,
    Least,
    Greatest,
}

impl Metric {
    pub(super) fn read(scope: &mut Scope, text: &str) -> Result<Self> {
        let (word, path) = text.split_once(':').unwrap_or((text, ""));
        let (word, path) = (word.trim().to_lowercase(), path.trim());
        let name = if path.is_empty() { word.clone() } else { format!("{word}_{path}") };
        let count = |value, is_of_rows| {
            let (name, function) = (name.clone(), Function::Count);
            Ok(Self { name, function, value, storage: Storage::Integer, is_of_rows })
        };
        let function = match (word.as_str(), path.is_empty()) {
            ("count", true) => return count(Expr::cust("1"), false),
            ("count", false) if scope.meta.table(path).is_some() => {
                scope.rows_of(path)?;
                return count(Expr::col((joined_rows(), "idx")), true);
            }
            ("sum", false) => Function::Sum,
            ("avg", false) => Function::Mean,
            ("min", false) => Function::Least,
            ("max", false) => Function::Greatest,
            _ => {
                return Err(Error::input(format!(
                    "{} is not a metric. Write count, count:<table>, or sum, avg, min or max with a field, as in sum:total.",
                    quote(text)
                )));
            }
        };
        let source = scope.resolve(path)?;
        let (storage, is_of_rows) = (source.field.kind.storage(), source.alias == joined_rows());
        if !is_of_rows && source.alias != DynIden::from(DOC) {
            return Err(Error::input(format!(
                "{word}:{path} would repeat a value for each document that links to it. Aggregate {} itself.",
                source.meta.name
            )));
        }
        let is_number = matches!(storage, Storage::Integer | Storage::Decimal);
        let needed = match function {
            Function::Sum | Function::Mean if !is_number => "a number",
            _ if storage.is_text() => "a number, a date or a time",
            _ => return Ok(Self { name, function, value: source.column(), storage, is_of_rows }),
        };
        let kind = source.field.kind.name();
        Err(Error::input(format!("{word} needs {needed}, and {path} is a {kind}.")))
    }

    /// Whether it would come out wrong if a document were there once for each of its rows.
    pub(super) fn is_of_documents(&self) -> bool {
        !self.is_of_rows && !matches!(self.function, Function::Least | Function::Greatest)
    }

    /// Adds its columns, and gives what sorts by it.
    pub(super) fn select(&self, dialect: Dialect, plan: &mut Plan) -> Expr {
        let value = self.value.clone();
        let (columns, sort_key) = match self.function {
            Function::Count => {
                let count = self.count(dialect, plan);
                (vec![count.clone()], count)
            }
            Function::Sum => {
                let sum = self.sum(dialect, plan);
                let or_zero = Func::coalesce([dialect.sortable_sum(sum.clone()), Expr::cust("0")]);
                (vec![sum], or_zero.into())
            }
            Function::Mean => {
                let (sum, count) = (self.sum(dialect, plan), self.count(dialect, plan));
                let divisor = Func::cust("NULLIF").arg(count.clone()).arg(Expr::cust("0"));
                let mean = dialect.sortable_sum(sum.clone()).div(Expr::from(divisor));
                (vec![sum, count], mean)
            }
            Function::Least => {
                let least = plan.fact_by(ExprTrait::min, value).min();
                (vec![least.clone()], least)
            }
            Function::Greatest => {
                let greatest = plan.fact_by(ExprTrait::max, value).max();
                (vec![greatest.clone()], greatest)
            }
        };
        plan.groups.exprs(columns);
        sort_key
    }

    /// A document's own value is the same beside each of its rows, so the greatest is that value.
    fn sum(&self, dialect: Dialect, plan: &mut Plan) -> Expr {
        let combine = |value: Expr| if self.is_of_rows { dialect.sum(value) } else { value.max() };
        dialect.sum(plan.fact_by(combine, self.value.clone()))
    }

    fn count(&self, dialect: Dialect, plan: &mut Plan) -> Expr {
        match plan.is_reduced && self.is_of_rows {
            true => dialect.sum_of_counts(plan.fact(self.value.clone().count())),
            false => plan.fact_by(ExprTrait::max, self.value.clone()).count(),
        }
    }

    /// Reads its columns, of which the first is at `next`.
    pub(super) fn decode(&self, dialect: Dialect, row: &Cells, next: &mut usize) -> Result<Value> {
        let at = *next;
        *next += if self.function == Function::Mean { 2 } else { 1 };
        let count = |at| row.get::<Option<i64>>(at).map(Option::unwrap_or_default);
        Ok(match self.function {
            Function::Count => count(at)?.into(),
            Function::Sum => dialect.decode_sum(row, at)?.into(),
            Function::Mean => (dialect.decode_sum(row, at)?.checked_div(count(at + 1)?.into()))
                .map(|mean| mean.round_dp(DECIMALS_OF_A_MEAN).normalize())
                .into(),
            Function::Least | Function::Greatest => dialect.decode(self.storage, row, at)?,
        })
    }
}
