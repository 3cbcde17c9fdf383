//! Reports: tables that an app works out from what their reader may read.

mod output;

use std::sync::Arc;

use futures_util::future::BoxFuture;

pub use self::output::{Chart, ChartKind, Column, Figure, ReportOutput, ReportRow, Series};
use super::parameter::Signature;
use crate::script::wait_for_turn;
use crate::text::{fold, quote, suggest};
use crate::{Action, Actor, Arguments, Error, Field, Object, Parameter, Result, Right, Tx};

type Handler = Box<
    dyn for<'a> Fn(ReportContext<'a>, &'a Arguments) -> BoxFuture<'a, Result<ReportOutput>>
        + Send
        + Sync,
>;

#[non_exhaustive]
pub struct Report {
    pub name: String,
    pub description: String,
    pub filters: Vec<Field>,
    /// Whoever runs the report must be allowed to read each of these DocTypes.
    pub reads: Vec<String>,
    pub(crate) is_script: bool,
    handler: Handler,
}

/// What a report works with. Its actor is the reader, and cannot write.
#[non_exhaustive]
pub struct ReportContext<'a> {
    pub tx: &'a mut Tx,
    pub actor: &'a Actor,
    /// The reader looks at no row past this many. A long report may stop there, and count the
    /// rest in [`ReportOutput::omitted_rows`].
    pub rows_wanted: u32,
}

impl Report {
    /// The most rows that one run gives.
    pub const MOST_ROWS: u32 = 200_000;

    pub fn new<F>(name: impl Into<String>, description: impl Into<String>, handler: F) -> Self
    where
        F: for<'a> Fn(ReportContext<'a>, &'a Arguments) -> BoxFuture<'a, Result<ReportOutput>>
            + Send
            + Sync
            + 'static,
    {
        Self {
            name: name.into(),
            description: description.into(),
            filters: Vec::new(),
            reads: Vec::new(),
            is_script: false,
            handler: Box::new(handler),
        }
    }

    pub fn reads(mut self, doctype: impl Into<String>) -> Self {
        self.reads.push(doctype.into());
        self
    }

    pub fn filter(mut self, filter: Parameter) -> Self {
        self.filters.push(filter.0);
        self
    }

    fn signature(&self) -> Signature<'_> {
        Signature { owner: &self.name, noun: "filter", fields: &self.filters }
    }

    /// Finds the faults of the declaration.
    pub(crate) fn check(&self) -> Result<()> {
        if self.name.is_empty() || self.name.trim() != self.name || self.reads.is_empty() {
            return Err(Error::invalid(format!(
                "The report {} needs a name without outer spaces, and a DocType that it reads.",
                quote(&self.name)
            )));
        }
        self.signature().check()
    }
}

#[doc(hidden)]
impl Tx {
    /// The reports that the actor may run, in order of name.
    pub async fn reports(&self, actor: &Actor) -> Result<Vec<Arc<Report>>> {
        let mut reports = self.all_reports().await?;
        reports.retain(|report| self.allow_report(actor, report).is_ok());
        reports.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(reports)
    }

    /// A report by its name, in any case. Fails unless the actor may run it.
    pub async fn report(&self, actor: &Actor, name: &str) -> Result<Arc<Report>> {
        let wanted = fold(name.trim());
        let all = self.all_reports().await?;
        let Some(report) = all.into_iter().find(|report| fold(&report.name) == wanted) else {
            let open = self.reports(actor).await?;
            let hint = suggest(name, open.iter().map(|report| report.name.as_str()));
            return Err(Error::not_found(format!("There is no report {}.{hint}", quote(name))));
        };
        self.allow_report(actor, &report).map(|()| report)
    }

    /// Gives the first `rows_wanted` rows, with totals and a chart over all of them.
    pub async fn run_report(
        &mut self,
        actor: &Actor,
        report: &Report,
        filters: &Object,
        rows_wanted: u32,
    ) -> Result<ReportOutput> {
        self.allow_report(actor, report)?;
        let mut filters = report.signature().read(self, actor, filters)?;
        self.find_linked(actor, report, &mut filters).await?;
        // Before the snapshot, so that those who wait hold no connection.
        let turn = if report.is_script { wait_for_turn(self).await? } else { None };
        let long_read = self.wait_for_long_read().await?;
        // Figures that come from several statements must agree with each other.
        let mut snapshot = self.snapshot().await?.map(|mut snapshot| {
            (snapshot.script_turn, snapshot.long_read) = (turn, long_read);
            snapshot
        });
        let context = ReportContext {
            tx: snapshot.as_mut().unwrap_or(self),
            actor: &actor.read_only(),
            rows_wanted: rows_wanted.min(Report::MOST_ROWS),
        };
        let output = (report.handler)(context, &filters).await?;
        if output.row_count().min(rows_wanted as usize) > Report::MOST_ROWS as usize {
            let (name, most) = (&report.name, Report::MOST_ROWS);
            let message = format!("{name} has more than {most} rows. Narrow its filters.");
            return Err(Error::past_limit(message));
        }
        output.finish(filters, rows_wanted as usize).map_err(|error| error.at(&report.name))
    }

    async fn all_reports(&self) -> Result<Vec<Arc<Report>>> {
        let apps = self.site.registry().installed(&self.schema().installed_apps);
        Ok(apps
            .flat_map(|app| &app.reports)
            .chain(&self.schema().scripts.reports)
            .cloned()
            .collect())
    }

    fn allow_report(&self, actor: &Actor, report: &Report) -> Result<()> {
        report.reads.iter().try_for_each(|doctype| self.allow_reading(actor, doctype))
    }

    fn allow_reading(&self, actor: &Actor, doctype: &str) -> Result<()> {
        let meta = self.schema().get(doctype)?;
        actor.allow(meta, Action::Read)?;
        match self.may(actor, meta, Right::Read)? {
            true => Ok(()),
            false => Err(self.access(actor, meta).denied(Right::Read, &meta.name)),
        }
    }

    /// A mistyped name would otherwise give an empty report, which looks like an answer. Whoever
    /// may not read the target learns nothing of it.
    async fn find_linked(
        &self,
        actor: &Actor,
        report: &Report,
        filters: &mut Arguments,
    ) -> Result<()> {
        for field in &report.filters {
            let target = field.link_target().filter(|it| self.allow_reading(actor, it).is_ok());
            let Some((doctype, name)) = target.zip(filters.text(&field.name)) else { continue };
            let found = self.find(actor, doctype, name).await?.ok_or_else(|| {
                Error::not_found(format!("there is no {doctype} {}.", quote(name))).on(&field.name)
            })?;
            filters.set(&field.name, found.into());
        }
        Ok(())
    }
}
