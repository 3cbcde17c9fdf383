//! Accounts Receivable and Accounts Payable: what was outstanding on a day, by how old it was.
//!
//! Both come from the ledger alone, so they add up to their accounts on any day.

use synapse_core::{
    Arguments, Chart, ChartKind, Column, Decimal, Error, FieldType, Parameter, Report,
    ReportContext, ReportOutput, Result, Value,
};

use super::scope::{self, Scope};
use super::{ACCOUNT, LEDGER, add, money, net_debit};
use crate::party::{BUYING, SELLING, Side};

const MOST_RANGES: usize = 10;

pub(super) fn receivable() -> Report {
    let description = "What customers owed on a day, by how long it was overdue. Credit notes and \
        payments that are not allocated to an invoice are negative.";
    let territory = Parameter::link("territory", "Territory", "With those below it.");
    declare("Accounts Receivable", description, &SELLING).filter(territory)
}

pub(super) fn payable() -> Report {
    let description = "What was owed to suppliers on a day, by how long it was overdue. Debit \
        notes and payments that are not allocated to an invoice are negative.";
    declare("Accounts Payable", description, &BUYING)
}

fn declare(name: &str, description: &str, side: &'static Side) -> Report {
    let report =
        Report::new(name, description, move |cx, filters| Box::pin(run(cx, filters, side)));
    let rows =
        Parameter::select("group_by", &["Voucher", side.party_type], "What a row stands for.");
    let basis = Parameter::select("ageing_based_on", &["Due Date", "Posting Date"], "");
    let ranges = Parameter::new("ranges", FieldType::Data, "The last day of each range of ages.");
    scope::on_a_day(report.reads(LEDGER))
        .filter(rows.default("Voucher"))
        .filter(basis.default("Due Date").label("Age From"))
        .filter(ranges.default("30, 60, 90"))
        .filter(Parameter::link(side.party, side.party_type, ""))
        .filter(Parameter::link("account", ACCOUNT, "With those below it."))
}

async fn run(cx: ReportContext<'_>, filters: &Arguments, side: &Side) -> Result<ReportOutput> {
    let is_by_voucher = filters.text("group_by") == Some("Voucher");
    let is_from_due = filters.text("ageing_based_on") == Some("Due Date");
    let ranges = Ranges::read(filters.text("ranges").unwrap_or_default(), is_from_due)?;
    let mut output = ReportOutput::new(columns(side, is_by_voucher, &ranges));
    let scope = Scope::read(&cx, LEDGER, filters, &mut output).await?;
    let entries = (scope.entries().and("party_type", "=", side.party_type))
        .equal("party", filters.get(side.party))
        .within("account", filters.get("account"))
        .within("territory", filters.get("territory"));
    let metrics = ["sum:debit", "sum:credit", "min:posting_date", "max:due_date"];
    let keys = ["party", "against_voucher_type", "against_voucher"];
    let mut items = entries.sum_ledger(&cx, &keys, &metrics).await?;
    items.retain(|item| !net_debit(item).is_zero());

    // Each set of amounts is what is outstanding, and then its part in each range.
    let zeros = vec![Decimal::ZERO; 1 + ranges.columns.len()];
    let (mut totals, mut overdue) = (zeros.clone(), Decimal::ZERO);
    for of_party in items.chunk_by_mut(|a, b| a.get("party") == b.get("party")) {
        of_party.sort_by_key(|item| item.get("min_posting_date").as_date());
        let (party, mut sums) = (of_party[0].get("party"), zeros.clone());
        for item in &*of_party {
            let posted = item.get("min_posting_date").as_date().unwrap_or(scope.to);
            let due = item.get("max_due_date").as_date().unwrap_or(posted);
            let age = (scope.to - if is_from_due { due } else { posted }).num_days();
            let (owed, mut amounts) = (net_debit(item) * side.sign, zeros.clone());
            (amounts[0], amounts[1 + ranges.index_of(age)]) = (owed, owed);
            add(&mut sums, &amounts);
            overdue += if due < scope.to { owed } else { Decimal::ZERO };
            if is_by_voucher {
                let voucher = keys.map(|key| item.get(key).clone());
                let dates = [posted.into(), due.into(), age.into()];
                output.row(voucher.into_iter().chain(dates).chain(as_values(&amounts)));
            }
        }
        add(&mut totals, &sums);
        if !is_by_voucher {
            output.row(std::iter::once(party.clone()).chain(as_values(&sums)));
        }
    }
    output.figure("Outstanding", FieldType::Currency, totals[0]);
    output.figure("Overdue", FieldType::Currency, overdue);
    let labels = ranges.columns.iter().map(|column| column.label.clone());
    let chart = Chart::new(ChartKind::Bar, "Outstanding by age in days", labels);
    output.chart = Some(chart.series("Outstanding", totals[1..].iter().copied()));
    Ok(output)
}

fn as_values(amounts: &[Decimal]) -> impl Iterator<Item = Value> {
    amounts.iter().map(|amount| Value::from(*amount))
}

fn columns(side: &Side, is_by_voucher: bool, ranges: &Ranges) -> Vec<Column> {
    let mut columns = vec![Column::link(side.party, side.party_type)];
    if is_by_voucher {
        columns.extend([
            Column::new("voucher_type", FieldType::Data).label("Type"),
            Column::dynamic_link("voucher_no", "voucher_type").label("Voucher"),
            Column::new("posting_date", FieldType::Date).label("Date"),
            Column::new("due_date", FieldType::Date).label("Due"),
            Column::new("age", FieldType::Int),
        ]);
    }
    columns.push(money("outstanding").summed());
    columns.extend(ranges.columns.iter().cloned());
    columns
}

struct Ranges {
    /// The greatest age in each range but the last.
    ends: Vec<i64>,
    columns: Vec<Column>,
}

impl Ranges {
    fn read(text: &str, has_not_due: bool) -> Result<Self> {
        let ends = text.split(',').map(|end| end.trim().parse::<u16>().ok().map(i64::from));
        let ends = ends.collect::<Option<Vec<_>>>().filter(|ends| {
            ends.len() <= MOST_RANGES && ends[0] > 0 && ends.is_sorted_by(|a, b| a < b)
        });
        let problem =
            format!("give at most {MOST_RANGES} rising numbers of days, as in 30, 60, 90.");
        let mut ends = ends.ok_or_else(|| Error::input(problem).on("ranges"))?;
        let (mut columns, mut start) = (Vec::new(), i64::from(has_not_due));
        for end in &ends {
            columns.push(money(&format!("days_{start}_{end}")).label(&format!("{start}–{end}")));
            start = end + 1;
        }
        let last = start - 1;
        columns.push(money(&format!("days_over_{last}")).label(&format!("Over {last}")));
        if has_not_due {
            ends.insert(0, 0);
            columns.insert(0, money("not_due"));
        }
        Ok(Self { ends, columns: columns.into_iter().map(Column::summed).collect() })
    }

    fn index_of(&self, age: i64) -> usize {
        self.ends.partition_point(|end| *end < age)
    }
}
