//! The totals, as the numbers and shapes that the page draws.

use synapse_mcp::{Grain, Outcomes, Totals};

use super::PATH;
use super::filters::Filters;
use crate::desk::{Visit, display, time};

/// The chart's own units. It is stretched to fit, and its labels are outside it.
const HEIGHT: f64 = 100.0;
const LABELS: usize = 4;

pub(super) struct Summary {
    pub(super) calls: String,
    pub(super) refused: String,
    pub(super) failed: String,
    pub(super) is_partial: bool,
    /// The number at the top of the chart, and the one half-way up.
    pub(super) scale: [String; 2],
    pub(super) bars: Vec<Bar>,
    pub(super) busiest: [(&'static str, Vec<Share>); 2],
}

pub(super) struct Bar {
    pub(super) title: String,
    /// Under only some of the bars.
    pub(super) label: Option<String>,
    /// From the bottom up, each as class, top and height.
    pub(super) parts: Vec<(&'static str, String, String)>,
}

pub(super) struct Share {
    pub(super) name: String,
    pub(super) url: String,
    pub(super) calls: String,
    /// As percentages of the busiest one's calls.
    pub(super) width: i64,
    pub(super) refused_width: i64,
    pub(super) title: String,
}

impl Summary {
    pub(super) fn of(visit: &Visit, filters: &Filters, totals: &Totals) -> Self {
        let most = totals.periods.iter().map(|(_, outcomes)| outcomes.calls()).max();
        let top = round_up(most.unwrap_or(0));
        let style = if totals.grain == Grain::Hour { "%H:%M" } else { "%-d %b" };
        let step = totals.periods.len().div_ceil(LABELS);
        let bars = totals.periods.iter().enumerate().map(|(at, (start, outcomes))| {
            let name = time::local(visit, *start).format(style).to_string();
            Bar {
                title: format!("{name}: {}", in_words(*outcomes)),
                label: (at % step == step.saturating_sub(1) / 2).then_some(name),
                parts: parts(*outcomes, top),
            }
        });
        Self {
            calls: display::count(totals.all.calls()),
            refused: display::count(totals.all.refused),
            failed: display::count(totals.all.failed),
            is_partial: totals.is_partial,
            scale: [top, top / 2].map(display::count),
            bars: bars.collect(),
            busiest: [
                ("Busiest users", shares(filters, "user", &totals.users)),
                ("Busiest tools", shares(filters, "tool", &totals.tools)),
            ],
        }
    }

    /// Where the middle of a bar is, across the chart.
    pub(super) fn centre(&self, bar: usize) -> String {
        format!("{:.2}%", (bar as f64 + 0.5) * 100.0 / self.bars.len() as f64)
    }
}

fn in_words(outcomes: Outcomes) -> String {
    let Outcomes { succeeded, refused, failed } = outcomes;
    let [succeeded, refused, failed] = [succeeded, refused, failed].map(display::count);
    format!("{succeeded} succeeded, {refused} refused, {failed} failed")
}

/// The least round number that is no smaller, and whose half is whole.
fn round_up(number: i64) -> i64 {
    let steps = (0..17).flat_map(|power| [2, 4, 6, 10].map(|step| step * 10_i64.pow(power)));
    steps.into_iter().find(|step| *step >= number).unwrap_or(number)
}

/// Refusals are at the bottom, where they can be compared, and even one of them shows.
fn parts(outcomes: Outcomes, top: i64) -> Vec<(&'static str, String, String)> {
    let Outcomes { succeeded, refused, failed } = outcomes;
    let mut floor = HEIGHT;
    let all = [("failed", failed), ("refused", refused), ("succeeded", succeeded)];
    let drawn = all.into_iter().filter(|(_, calls)| *calls > 0).map(|(class, calls)| {
        let height = (calls as f64 * HEIGHT / top as f64).max(1.0);
        floor -= height;
        (class, format!("{floor:.2}"), format!("{height:.2}"))
    });
    drawn.collect()
}

fn shares(filters: &Filters, key: &'static str, busiest: &[(String, Outcomes)]) -> Vec<Share> {
    let most = busiest.first().map_or(1, |(_, outcomes)| outcomes.calls());
    let share = |(name, outcomes): &(String, Outcomes)| Share {
        name: name.clone(),
        url: filters.url(PATH, &[(key, name)]),
        calls: display::count(outcomes.calls()),
        width: (outcomes.calls() * 100 / most).max(1),
        refused_width: outcomes.refused * 100 / most,
        title: in_words(*outcomes),
    };
    busiest.iter().map(share).collect()
}
