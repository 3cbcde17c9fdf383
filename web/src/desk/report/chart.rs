//! A report's chart as shapes. Every length is a percentage, so it fits any width undistorted.

use synapse_core::{Chart, ChartKind, Decimal, Series};

use crate::desk::display;

/// As many as the style sheet has colours for, and as a page has room for.
const MOST_SERIES: usize = 6;
const MOST_LABELS: usize = 400;
/// With more labels than this, only a few are written.
const ALL_LABELLED: usize = 14;
const FEW_LABELS: usize = 4;
/// How much of its slot a group of bars fills.
const FILL: f64 = 0.7;

pub(super) struct Drawing {
    pub(super) title: String,
    pub(super) legend: Vec<String>,
    /// From the top down, each as its number and its distance from the top.
    pub(super) scale: Vec<(String, String)>,
    pub(super) zero: String,
    pub(super) slots: Vec<Slot>,
    pub(super) slot_width: String,
    pub(super) is_dense: bool,
    pub(super) marks: Vec<Mark>,
}

/// The strip of the chart that belongs to one label.
pub(super) struct Slot {
    pub(super) label: String,
    pub(super) x: String,
    pub(super) tooltip: String,
}

pub(super) struct Mark {
    pub(super) series: usize,
    pub(super) is_bar: bool,
    /// A bar's x, y, width and height, or the two ends of a stretch of line.
    pub(super) at: [String; 4],
}

impl Drawing {
    /// Nothing if there is nothing to see, or too much.
    pub(super) fn of(chart: &Chart) -> Option<Self> {
        let series = &chart.series[..chart.series.len().min(MOST_SERIES)];
        let count = Some(chart.labels.len()).filter(|count| *count <= MOST_LABELS)?;
        let scale = Scale::of(series.iter().flat_map(|it| it.values.iter().copied()))?;
        let slot = 100.0 / count as f64;
        let is_bar = chart.kind != ChartKind::Line;
        let mut marks = Vec::new();
        for (number, one) in series.iter().enumerate() {
            let point = |at: usize| ((at as f64 + 0.5) * slot, scale.depth(value(one, at)));
            marks.extend((0..count).map(|at| {
                let ((x, y), (last_x, last_y)) = (point(at), point(at.saturating_sub(1)));
                let (width, zero) = (slot * FILL / series.len() as f64, scale.depth(0.into()));
                let left = x - slot * FILL / 2.0 + width * number as f64;
                let bar = [left, y.min(zero), width * 0.92, (y - zero).abs()];
                let at = if is_bar { bar } else { [last_x, last_y, x, y] };
                Mark { series: number, is_bar, at: at.map(percent) }
            }));
        }
        let is_dense = count > ALL_LABELLED;
        let step = if is_dense { count.div_ceil(FEW_LABELS) } else { 1 };
        let slots = chart.labels.iter().enumerate().map(|(at, label)| {
            let values = (series.iter())
                .map(|it| format!("\n{}: {}", it.name, display::count(value(it, at))));
            Slot {
                label: if at % step == step / 2 { label.clone() } else { String::new() },
                x: percent(at as f64 * slot),
                tooltip: format!("{label}{}", values.collect::<String>()),
            }
        });
        Some(Self {
            title: chart.title.clone(),
            legend: series.iter().map(|it| it.name.clone()).collect(),
            scale: scale.ticks().map(|it| (display::count(it), percent(scale.depth(it)))).collect(),
            zero: percent(scale.depth(0.into())),
            slots: slots.collect(),
            slot_width: percent(slot),
            is_dense,
            marks,
        })
    }
}

/// An app's series can be shorter than its labels.
fn value(series: &Series, at: usize) -> Decimal {
    series.values.get(at).copied().unwrap_or_default()
}

fn percent(length: f64) -> String {
    format!("{length:.2}%")
}

/// Round steps that reach from zero to the furthest value on either side.
struct Scale {
    step: Decimal,
    above: i64,
    below: i64,
}

impl Scale {
    const STEPS: i64 = 4;

    fn of(values: impl Iterator<Item = Decimal>) -> Option<Self> {
        let zero = Decimal::ZERO;
        let (least, most) = values.fold((zero, zero), |(a, b), it| (a.min(it), b.max(it)));
        let wanted =
            most.checked_sub(least).filter(|span| *span > zero)? / Decimal::from(Self::STEPS);
        let mut round = (0..27).flat_map(|power| {
            [1, 2, 5].map(|digit| Decimal::from_i128_with_scale(digit * 10_i128.pow(power), 3))
        });
        let step = round.find(|step| *step >= wanted)?;
        let steps = |value: Decimal| i64::try_from((value.abs() / step).ceil()).ok();
        Some(Self { step, above: steps(most)?, below: steps(least)? })
    }

    fn ticks(&self) -> impl Iterator<Item = Decimal> {
        (-self.below..=self.above).rev().map(|steps| self.step * Decimal::from(steps))
    }

    /// How far down the chart a value lies, from 0 to 100.
    fn depth(&self, value: Decimal) -> f64 {
        let steps = f64::try_from(value / self.step).unwrap_or_default();
        (self.above as f64 - steps) * 100.0 / (self.above + self.below) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loss_hangs_from_the_zero_line_of_a_round_scale() {
        let chart = |values: [i64; 2]| {
            let labels = ["Jan", "Feb"].map(String::from);
            Chart::new(ChartKind::Bar, "Result", labels).series("Profit", values.map(Decimal::from))
        };
        let drawing = Drawing::of(&chart([2500, -500])).unwrap();
        let ticks: Vec<_> = drawing.scale.iter().map(|(number, _)| number).collect();
        assert_eq!(ticks, ["3,000", "2,000", "1,000", "0", "-1,000"]);
        let bars: Vec<_> = drawing.marks.iter().map(|it| [&it.at[1], &it.at[3]]).collect();
        assert_eq!(bars, [["12.50%", "62.50%"], ["75.00%", "12.50%"]]);
        assert!(Drawing::of(&chart([0, 0])).is_none());
    }
}
