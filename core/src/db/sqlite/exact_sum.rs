//! Adding up the floats that SQLite holds as the decimals that they stand for.

/// A sum in billionths, the smallest unit that a field can hold.
#[derive(Clone, Copy, Default)]
pub(super) struct ExactSum {
    billionths: i128,
    has_values: bool,
}

const DECIMALS: usize = 9;
const POWERS: [i64; DECIMALS + 1] =
    [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];
const ONE: i128 = POWERS[DECIMALS] as i128;

impl ExactSum {
    pub(super) fn add_whole(&mut self, number: i64) {
        self.add(i128::from(number) * ONE);
    }

    /// A stored number has at most 15 digits. Scaled to a whole number of that length, its float is
    /// off by less than a half.
    pub(super) fn add_float(&mut self, number: f64) {
        let scaled = |decimals: usize| number * POWERS[decimals] as f64;
        let decimals = (0..=DECIMALS).rev().find(|it| scaled(*it).abs() < 1e15).unwrap_or(0);
        let digits = scaled(decimals).round() as i64;
        self.add(i128::from(digits) * i128::from(POWERS[DECIMALS - decimals]));
    }

    /// Adds an earlier [`total`](Self::total).
    pub(super) fn add_total(&mut self, text: &str) {
        self.add(text.replace('.', "").parse().unwrap_or_default());
    }

    fn add(&mut self, billionths: i128) {
        *self = Self { billionths: self.billionths.saturating_add(billionths), has_values: true };
    }

    pub(super) fn total(self) -> Option<String> {
        let sign = if self.billionths < 0 { "-" } else { "" };
        let (whole, fraction) = ((self.billionths / ONE).abs(), (self.billionths % ONE).abs());
        self.has_values.then(|| format!("{sign}{whole}.{fraction:09}"))
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};
    use rust_decimal::Decimal;

    use super::*;
    use crate::value::to_float;

    #[test]
    fn floats_add_up_to_the_sum_of_their_decimals() {
        let mut random = StdRng::seed_from_u64(1);
        let (mut sum, mut wanted) = (ExactSum::default(), Decimal::ZERO);
        assert_eq!(sum.total(), None);
        for _ in 0..20_000 {
            let bound = 10_i64.pow(random.random_range(1..=15));
            let digits = random.random_range(1 - bound..bound);
            let number = Decimal::new(digits, random.random_range(3..=9));
            let mut part = ExactSum::default();
            part.add_float(to_float(number));
            sum.add_total(&part.total().unwrap());
            wanted += number;
            assert_eq!(sum.total().unwrap().parse(), Ok(wanted));
        }
    }
}
