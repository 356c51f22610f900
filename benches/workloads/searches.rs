//! Searches, histograms and ranks: small and large tables, few and many bins, one long line and many rows.

use arrayfuse::{Array, DType, Result, Side};

use crate::{
    inputs::{Scale, indices, uniform},
    workload::{Work::Bytes, Workload, bytes},
};

/// The values of each workload.
const LEN: usize = 1 << 22;

/// Whether the values that are looked up are random, or rise as those of a grid do.
#[derive(Clone, Copy)]
pub enum Values {
    Random,
    Rising,
}

/// The first number is the length of the table, the count of bins, or the length of a row, which is 0 for one line.
#[derive(Clone, Copy)]
pub enum Kind {
    Searchsorted(usize, Values),
    Interp(usize, Values),
    WeightedBincount(usize),
    Histogram(usize),
    WeightedHistogram(usize),
    TopK(usize, usize),
    Quantiles(usize, &'static [f64]),
    Median(usize),
}

pub const SEARCHES: &[(&str, Kind)] = &[
    ("searchsorted_small", Kind::Searchsorted(16, Values::Random)),
    ("searchsorted_large", Kind::Searchsorted(1 << 18, Values::Random)),
    ("searchsorted_rising", Kind::Searchsorted(1000, Values::Rising)),
    ("interp_small", Kind::Interp(16, Values::Random)),
    ("interp_large", Kind::Interp(1 << 18, Values::Random)),
    ("interp_rising", Kind::Interp(1000, Values::Rising)),
    ("interp_rising_large", Kind::Interp(1 << 20, Values::Rising)),
    ("bincount_weighted_few", Kind::WeightedBincount(16)),
    ("bincount_weighted_many", Kind::WeightedBincount(1 << 20)),
    ("histogram_few", Kind::Histogram(10)),
    ("histogram_many", Kind::Histogram(100_000)),
    ("histogram_weighted", Kind::WeightedHistogram(256)),
    ("top_k_line", Kind::TopK(0, 100)),
    ("top_k_line_many", Kind::TopK(0, 100_000)),
    ("top_k_rows", Kind::TopK(1024, 10)),
    ("top_k_short_rows", Kind::TopK(64, 4)),
    ("quantile_line", Kind::Quantiles(0, &[0.9])),
    ("quantile_rows", Kind::Quantiles(1024, &[0.9])),
    ("quartiles_line", Kind::Quantiles(0, &[0.25, 0.5, 0.75])),
    ("median_line", Kind::Median(0)),
    ("median_rows", Kind::Median(1024)),
    ("median_short_rows", Kind::Median(25)),
];

pub const BINCOUNTS: &[(&str, usize)] = &[("bincount_few", 16), ("bincount_many", 1 << 20)];

pub fn bincount(len: usize, scale: Scale) -> Result<Workload> {
    Ok(reading([indices(scale.count(LEN), len)?], move |[x]| Ok(vec![x.bincount(len)?])))
}

impl Kind {
    pub fn workload(self, scale: Scale, dtype: DType) -> Result<Workload> {
        let len = scale.count(LEN);
        let line = |stream| uniform(stream, &[len], dtype);
        let rows = |row: usize| match row {
            0 => line(1),
            _ => uniform(1, &[len.div_ceil(row), row], dtype),
        };
        let sorted = |x: Array| x.sort(0).and_then(|sorted| sorted.eval().map(|()| sorted));
        let looked_up = |values| match values {
            Values::Random => line(1),
            Values::Rising => sorted(line(1)?),
        };
        let table = |stream, len| uniform(stream, &[len], dtype);
        Ok(match self {
            Self::Searchsorted(len, values) => {
                reading([looked_up(values)?, sorted(table(2, len)?)?], |[x, table]| {
                    Ok(vec![table.searchsorted(x, Side::Left)?])
                })
            }
            Self::Interp(len, values) => {
                let inputs = [looked_up(values)?, sorted(table(2, len)?)?, table(3, len)?];
                reading(inputs, |[x, knots, values]| Ok(vec![x.interp(knots, values)?]))
            }
            Self::WeightedBincount(bins) => {
                reading([indices(len, bins)?, line(1)?], move |[x, weights]| {
                    Ok(vec![x.bincount_weighted(weights, bins)?])
                })
            }
            Self::Histogram(bins) => {
                reading([line(1)?], move |[x]| Ok(vec![x.histogram(bins, 0..1)?]))
            }
            Self::WeightedHistogram(bins) => reading([line(1)?, line(2)?], move |[x, weights]| {
                Ok(vec![x.histogram_weighted(weights, bins, 0..1)?])
            }),
            // The values are taken from the positions, which a peer need not give stably.
            Self::TopK(row, k) => {
                reading([rows(row)?], move |[x]| Ok(vec![x.top_k(k.min(len), -1)?.0]))
            }
            Self::Quantiles(row, fractions) => {
                reading([rows(row)?], move |[x]| Ok(vec![x.quantiles(fractions, -1)?]))
            }
            Self::Median(row) => reading([rows(row)?], |[x]| Ok(vec![x.median(-1)?])),
        })
    }
}

/// A workload that must at least read its inputs.
fn reading<const N: usize>(
    inputs: [Array; N],
    build: impl Fn(&[Array; N]) -> Result<Vec<Array>> + 'static,
) -> Workload {
    Workload::new(Bytes(bytes(&inputs)), inputs, build)
}
