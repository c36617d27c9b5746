//! Sets a run beside a baseline, kernel by kernel and metric by metric.

use std::collections::{HashMap, HashSet};

use rocprof_metrics::panels::Id;
use rocprof_text::strip_descriptor_suffix;

use crate::{Analysis, Cell, Finding, Kernel, Table};

/// The tables that describe what a kernel does. The others repeat them, or vary from run to run
/// with no change to the kernel.
const TELLING_TABLES: [Id; 7] = [
    Id::RECORDED_COUNTERS,
    Id::SPEED_OF_LIGHT,
    Id::panel(7),
    Id::table(10, 1),
    Id::table(12, 2),
    Id::table(16, 3),
    Id::table(17, 3),
];

/// One kernel in both runs, or in only one.
#[derive(Debug, Clone)]
pub struct KernelPair {
    pub before: Option<Kernel>,
    pub after: Option<Kernel>,
}

/// One metric in both runs.
#[derive(Debug, Clone)]
pub struct MetricPair {
    /// In the baseline.
    pub id: Id,
    pub name: String,
    pub title: String,
    pub before: Cell,
    pub after: Cell,
}

/// Why a kernel's time may have changed.
#[derive(Debug, Clone)]
pub struct KernelChanges {
    /// The largest changes first.
    pub metrics: Vec<MetricPair>,
    pub gone: Vec<Finding>,
    pub new: Vec<Finding>,
}

/// In percent of `before`. There is none from 0, unless nothing changed.
fn percent_change(before: Option<f64>, after: Option<f64>) -> Option<f64> {
    match (before?, after?) {
        (before, after) if before == after => Some(0.0),
        (0.0, _) => None,
        (before, after) => Some(100.0 * (after - before) / before.abs()),
    }
}

impl KernelPair {
    pub fn either(&self) -> Option<&Kernel> {
        self.after.as_ref().or(self.before.as_ref())
    }

    /// Of the mean time of a dispatch, in percent.
    pub fn change(&self) -> Option<f64> {
        let mean =
            |kernel: &Option<Kernel>| kernel.as_ref()?.mean_ns.clone().ok().filter(|&ns| ns > 0.0);
        percent_change(mean(&self.before), mean(&self.after))
    }

    /// Of the total time.
    pub fn difference_ns(&self) -> f64 {
        let total = |kernel: &Option<Kernel>| {
            kernel
                .as_ref()
                .and_then(|it| it.total_ns.clone().ok())
                .unwrap_or(0.0)
        };
        total(&self.after) - total(&self.before)
    }
}

impl MetricPair {
    pub fn change(&self) -> Option<f64> {
        percent_change(
            self.before.value.clone().ok(),
            self.after.value.clone().ok(),
        )
    }

    /// From 0 for none to 1. A change is set against the largest figure of its unit in the table too,
    /// so that a handful of rare instructions going away is no news.
    fn size(&self, table: &Table) -> f64 {
        let (Ok(before), Ok(after)) = (&self.before.value, &self.after.value) else {
            return 0.0;
        };
        let cells = table.rows.iter().flat_map(|row| &row.cells);
        let alike = cells.filter(|cell| cell.unit == self.before.unit && !cell.unit.is_empty());
        let largest = alike
            .filter_map(|cell| cell.value.clone().ok())
            .fold(f64::MIN_POSITIVE, f64::max);
        let floor = if &*self.before.unit == "%" {
            50.0
        } else {
            largest / 4.0
        };
        (after - before).abs() / before.abs().max(after.abs()).max(floor)
    }
}

/// Matches kernels by name, the largest change of total time first.
///
/// What remains is matched by bare name where that is unambiguous, as after a change of arguments.
/// Two runs of one kernel each are matched whatever their names.
pub fn pair_kernels<'a>(
    before: impl IntoIterator<Item = &'a Kernel>,
    after: impl IntoIterator<Item = &'a Kernel>,
) -> Vec<KernelPair> {
    let (mut before, mut after): (Vec<&Kernel>, Vec<&Kernel>) =
        (before.into_iter().collect(), after.into_iter().collect());
    let are_single = before.len() == 1 && after.len() == 1;
    let keys: [fn(&Kernel) -> &str; 3] = [
        |it| strip_descriptor_suffix(&it.name),
        Kernel::short_name,
        |_| "",
    ];
    let mut pairs = Vec::new();
    for key in keys.into_iter().take(if are_single { 3 } else { 2 }) {
        let mut groups: HashMap<&str, [Vec<&Kernel>; 2]> = HashMap::new();
        for (side, kernels) in [&mut before, &mut after].into_iter().enumerate() {
            kernels
                .drain(..)
                .for_each(|kernel| groups.entry(key(kernel)).or_default()[side].push(kernel));
        }
        for [old, new] in groups.into_values() {
            if let ([old], [new]) = (&old[..], &new[..]) {
                pairs.push((Some(*old), Some(*new)));
            } else {
                before.extend(old);
                after.extend(new);
            }
        }
    }
    pairs.extend(before.into_iter().map(|kernel| (Some(kernel), None)));
    pairs.extend(after.into_iter().map(|kernel| (None, Some(kernel))));
    let pair = |(before, after): (Option<&Kernel>, Option<&Kernel>)| KernelPair {
        before: before.cloned(),
        after: after.cloned(),
    };
    let mut pairs: Vec<KernelPair> = pairs.into_iter().map(pair).collect();
    pairs.sort_by(|a, b| {
        let names = || {
            a.either()
                .map(|it| &it.name)
                .cmp(&b.either().map(|it| &it.name))
        };
        b.difference_ns()
            .abs()
            .total_cmp(&a.difference_ns().abs())
            .then_with(names)
    });
    pairs
}

/// The main value of each row of `before` beside that of the same metric in `after`. Rows are
/// matched by name, since their ids differ from one target to the next.
pub fn pair_rows(before: &Table, after: &[Table]) -> Vec<MetricPair> {
    let Some(after) = after.iter().find(|table| table.id == before.id) else {
        return Vec::new();
    };
    let partners: HashMap<&str, &[Cell]> = after
        .rows
        .iter()
        .map(|row| (row.name.as_str(), &row.cells[..]))
        .collect();
    let main = ["Avg", "Value", "Median"]
        .iter()
        .find_map(|name| before.columns.iter().position(|it| it == name));
    let columns = main.map_or(0..before.columns.len(), |column| column..column + 1);
    let mut pairs = Vec::new();
    for row in &before.rows {
        for column in columns.clone() {
            let name = &before.columns[column];
            let partner = after
                .columns
                .iter()
                .position(|it| it == name)
                .zip(partners.get(row.name.as_str()));
            pairs.extend(partner.map(|(at, cells)| MetricPair {
                id: row.id,
                name: row.name.clone(),
                title: if columns.len() > 1 {
                    format!("{name} of {}", row.title)
                } else {
                    row.title.clone()
                },
                before: row.cells[column].clone(),
                after: cells[at].clone(),
            }));
        }
    }
    pairs
}

impl KernelChanges {
    /// Between two analyses, each of one kernel.
    pub fn between(before: &Analysis<'_>, after: &Analysis<'_>) -> Self {
        let later = after.metric_tables(&TELLING_TABLES);
        let mut sized = Vec::new();
        for table in before.metric_tables(&TELLING_TABLES) {
            sized.extend(
                pair_rows(&table, &later)
                    .into_iter()
                    .map(|pair| (pair.size(&table), pair)),
            );
        }
        let mut seen = HashSet::new();
        sized.retain(|(size, pair)| *size > 0.0 && seen.insert(pair.name.clone()));
        sized.sort_by(|a, b| b.0.total_cmp(&a.0));
        let metrics = sized.into_iter().map(|(_, pair)| pair).collect();

        let (old, new) = (before.findings(), after.findings());
        let only_in = |these: &[Finding], those: &[Finding]| {
            these
                .iter()
                .filter(|finding| !those.iter().any(|other| other.rule == finding.rule))
                .cloned()
                .collect()
        };
        Self {
            metrics,
            gone: only_in(&old, &new),
            new: only_in(&new, &old),
        }
    }
}
