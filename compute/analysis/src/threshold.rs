//! Conditions that fail a CI job.

use std::fmt;
use std::str::FromStr;

use crate::{Analysis, Error, KernelPair, Result, Table, quantity};

/// `METRIC < NUMBER`, or `METRIC:COLUMN < NUMBER`, with any of `< <= > >= == !=`.
#[derive(Debug, Clone)]
pub struct Threshold {
    /// The id of a row, or the name of a metric.
    pub metric: String,
    column: Option<String>,
    comparison: Comparison,
    limit: f64,
}

type Comparison = (&'static str, fn(&f64, &f64) -> bool);

/// Longer signs first.
const COMPARISONS: [Comparison; 6] = [
    ("<=", f64::le),
    (">=", f64::ge),
    ("==", f64::eq),
    ("!=", f64::ne),
    ("<", f64::lt),
    (">", f64::gt),
];

impl FromStr for Threshold {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let parsed = COMPARISONS.into_iter().find_map(|comparison| {
            let (left, right) = text.split_once(comparison.0)?;
            let (metric, column) = left
                .split_once(':')
                .map_or((left, None), |(metric, column)| (metric, Some(column)));
            Some(Self {
                metric: Some(metric.trim().to_owned()).filter(|metric| !metric.is_empty())?,
                column: column.map(|column| column.trim().to_owned()),
                comparison,
                limit: right
                    .trim()
                    .trim_end_matches('%')
                    .parse()
                    .ok()
                    .filter(|limit: &f64| limit.is_finite())?,
            })
        });
        parsed.ok_or_else(|| {
            "expected a condition such as '2.1.20 < 50' or 'l2_hit_rate:Min < 50'".to_owned()
        })
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let column = self
            .column
            .as_ref()
            .map(|column| format!(":{column}"))
            .unwrap_or_default();
        write!(
            out,
            "{}{column} {} {}",
            self.metric, self.comparison.0, self.limit
        )
    }
}

impl Threshold {
    /// Says how the condition holds, if it does. A blank is an error: it must not pass for a success.
    pub fn breach(&self, analysis: &Analysis<'_>) -> Result<Option<String>> {
        self.breach_in(&analysis.tables(&[analysis.resolve(&self.metric)?]))
    }

    /// Like [`Self::breach`], given tables that hold just the one row.
    pub fn breach_in(&self, tables: &[Table]) -> Result<Option<String>> {
        let refuse = |cause: String| Error::Request(format!("cannot check '{self}': {cause}"));
        let rows: Vec<_> = tables
            .iter()
            .flat_map(|table| table.rows.iter().map(move |row| (table, row)))
            .collect();
        let [(table, row)] = rows[..] else {
            return Err(refuse(format!("{} is not one row", self.metric)));
        };
        let find = |name: &str| {
            table
                .columns
                .iter()
                .position(|column| column.eq_ignore_ascii_case(name))
        };
        let column = match &self.column {
            Some(name) => find(name)
                .ok_or_else(|| refuse(format!("the columns are {}", table.columns.join(", "))))?,
            None => find("Median").unwrap_or(0),
        };
        let cell = &row.cells[column];
        let value = cell
            .value
            .as_ref()
            .map_err(|reason| refuse(reason.to_string()))?;
        let holds = self.comparison.1(value, &self.limit);
        Ok(holds.then(|| {
            format!(
                "'{self}' holds: {} ({}) is {value:.4} {}",
                row.title, table.columns[column], cell.unit
            )
            .trim_end()
            .to_owned()
        }))
    }
}

/// Says which kernels' mean time rose by more than `percent`. It is an error if none can be compared.
pub fn regressions(pairs: &[KernelPair], percent: f64) -> Result<Vec<String>> {
    if pairs.iter().all(|pair| pair.change().is_none()) {
        return Err(Error::Request(
            "cannot check for regressions: no kernel has a time in both runs".to_owned(),
        ));
    }
    let describe = |pair: &KernelPair| {
        let change = pair.change().filter(|&change| change > percent)?;
        let (before, after) = (pair.before.as_ref()?, pair.after.as_ref()?);
        let [from, to] =
            [before, after].map(|kernel| quantity(kernel.mean_ns.clone().unwrap_or(0.0), "ns"));
        Some(format!(
            "{} is {change:.1}% slower ({from} to {to} a dispatch), over the {percent}% allowed",
            after.short_name()
        ))
    };
    Ok(pairs.iter().filter_map(describe).collect())
}
