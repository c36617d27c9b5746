//! Sets one trace's report beside a baseline's.

use std::collections::{HashMap, HashSet};

use super::tables::timing;
use super::{Report, Timing};
use crate::quantity::relative_change;
use crate::table::Kind::{
    Amount, Before, Change, Count, Difference, Kernel, Name, Text, Time, TimeChange,
};
use crate::table::{Length, Measure, Table};
use crate::{
    Evidence, Finding, KernelPair, Reason, Subject, Value, kernel_pair_table, pair_kernels,
};

/// Shown whether or not they changed.
const MAIN_FIGURES: [&str; 6] = [
    "step_time",
    "wall_time",
    "gpu_busy",
    "idle_time",
    "kernel_total",
    "dispatches",
];

#[derive(Debug, Clone)]
pub struct Comparison {
    /// The baseline is known as A, and the other run by this.
    pub letter: char,
    /// Whether both traces have the same kinds of record. If not, their gaps mean different things,
    /// and only what is about kernels is compared.
    pub is_like_for_like: bool,
    pub figures: Table,
    /// The largest change of total time first, as in `timings`.
    pub kernels: Table,
    /// How the kernels in both were launched differently.
    pub resources: Table,
    /// Of the kernels whose code both have.
    pub source_lines: Table,
    /// The GPU time of operators and of modules.
    pub model: [Table; 2],
    /// Of ranges, calls and copies.
    pub timings: [Table; 3],
    pub gone: Vec<Finding>,
    pub new: Vec<Finding>,
}

impl Comparison {
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        let first = [
            &self.figures,
            &self.kernels,
            &self.resources,
            &self.source_lines,
        ];
        first.into_iter().chain(&self.model).chain(&self.timings)
    }

    pub fn between(before: &Report, after: &Report, letter: char) -> Self {
        let both = [before, after];
        let [old, new] = both.map(|report| report.kernels.iter().map(|row| &row.kernel));
        let kernels = pair_kernels(old, new);
        let [had, has] = [before.contents, after.contents];
        // PyTorch records every copy, so a trace without any had none.
        let are_pytorchs = had.is_pytorch && has.is_pytorch;
        let is_like_for_like = (had.kernels, had.calls) == (has.kernels, has.calls)
            && (had.copies == has.copies || are_pytorchs);
        let total = |count: u64, total_ns: f64| Timing {
            count,
            total_ns,
            ..Timing::default()
        };
        let operators = both.map(|report| {
            let mut families: HashMap<&str, Timing> = HashMap::new();
            for row in &report.model.operators {
                let sum = families.entry(&row.family).or_default();
                *sum = total(sum.count + row.calls, sum.total_ns + row.gpu_ns);
            }
            Vec::from_iter(families)
        });
        let modules = both.map(|report| report.model.modules());
        let modules =
            modules.each_ref().map(|modules| {
                Vec::from_iter(modules.iter().map(|(path, node)| {
                    (path.as_str(), total(node.time.launches, node.time.gpu_ns))
                }))
            });
        // The step stands among the figures.
        let is_own = |name: &str| !name.starts_with("ProfilerStep#");
        let ranges = both.map(|report| {
            Vec::from_iter(
                report
                    .ranges
                    .iter()
                    .filter(|row| is_own(&row.name))
                    .map(|row| (&*row.name, row.timing)),
            )
        });
        let calls = both.map(|report| {
            let own = report.calls.iter().filter(|row| !row.is_nested());
            Vec::from_iter(own.map(|row| (&*row.name, row.own)))
        });
        let copies = both
            .map(|report| Vec::from_iter(report.copies.iter().map(|row| (&*row.name, row.timing))));
        let [gone, new] = changed_findings(both, &kernels, is_like_for_like);
        Self {
            letter,
            is_like_for_like,
            figures: figure_table(both, is_like_for_like, letter),
            kernels: kernel_pair_table(&kernels, &after.path, letter),
            resources: resource_table(both, &kernels, letter),
            source_lines: super::compare_code::table(both, &kernels, letter),
            model: [
                timing_table(
                    ["operators", "Operators", "GPU"],
                    in_both(operators),
                    letter,
                ),
                timing_table(["modules", "Modules", "GPU"], in_both(modules), letter),
            ],
            timings: [
                timing_table(["ranges", "Ranges", "host"], in_both(ranges), letter),
                timing_table(["apis", "API calls", "host"], in_both(calls), letter),
                timing_table(
                    ["copies", "Copies", "GPU"],
                    if are_pytorchs {
                        copies
                    } else {
                        in_both(copies)
                    },
                    letter,
                ),
            ],
            gone,
            new,
        }
    }
}

/// A figure with its values before and after.
type FigurePair<'a> = (&'a Evidence, f64, f64);

/// Those that have a value in both.
fn pair_figures<'a>([before, after]: [&'a [Evidence]; 2]) -> impl Iterator<Item = FigurePair<'a>> {
    let pairs = before.iter().zip(after);
    pairs.filter_map(|(old, new)| Some((old, old.value.clone().ok()?, new.value.clone().ok()?)))
}

/// The change in percent, or else the word for a change from or to nothing.
fn change(before: f64, after: f64) -> (Value, Option<&'static str>) {
    match relative_change(Some(before), Some(after)) {
        None => (Err(Reason::NotApplicable), Some("new")),
        Some(_) if after == 0.0 && before != 0.0 => (Err(Reason::NotApplicable), Some("gone")),
        Some(percent) => (Ok(percent), None),
    }
}

fn figure_table(reports: [&Report; 2], is_like_for_like: bool, letter: char) -> Table {
    let is_about_kernels = |name: &str| ["kernel_total", "dispatches"].contains(&name);
    let pairs = pair_figures(reports.map(|report| &report.figures[..]));
    let pairs =
        Vec::from_iter(pairs.filter(|pair| is_like_for_like || is_about_kernels(&pair.0.name)));
    let idle = pairs.iter().find(|pair| pair.0.name == "idle_time");
    let idle_ns = idle.map_or(0.0, |(_, before, after)| before.max(*after));
    let is_minor = |&(figure, before, after): &FigurePair<'_>| {
        let scale = if figure.name.starts_with("idle_") {
            idle_ns
        } else {
            before
        };
        (after - before).abs() <= 0.1 * scale && !MAIN_FIGURES.contains(&&*figure.name)
    };
    let measure = |figure: &Evidence, value: f64| Measure::new(Ok(value), &*figure.unit);
    let changed = |&(figure, before, after): &FigurePair<'_>| match &*figure.unit {
        "%" => (Measure::new(Ok(after - before), "points"), None),
        _ => (
            Measure::new(change(before, after).0, "%"),
            change(before, after).1,
        ),
    };
    let remark = match is_like_for_like {
        true => "",
        false => "the traces hold different kinds of record, so their idle time is not compared",
    };
    Table::of(&pairs, "figures", format!("The run, {letter} against A"))
        .remark(remark)
        .length(Length::All)
        .minor_rows(is_minor)
        .data(Text, "name", |pair| &pair.0.name)
        .shown(Name, "title", "", |pair| &pair.0.title)
        .column(Amount, "before", "A", |pair| measure(pair.0, pair.1))
        .column(Amount, "after", &letter.to_string(), |pair| {
            measure(pair.0, pair.2)
        })
        .shown(Change, "change", "Change", |pair| changed(pair).0)
        .meaning("In percent of the baseline, or for a share in percentage points.")
        .qualified(|pair| changed(pair).1)
        .build()
}

type Sides<'a> = [Vec<(&'a str, Timing)>; 2];

/// If a side has no rows at all, they were most likely not recorded.
fn in_both(sides: Sides<'_>) -> Sides<'_> {
    match sides.iter().any(Vec::is_empty) {
        true => Sides::default(),
        false => sides,
    }
}

fn timing_table([name, title, clock]: [&str; 3], sides: Sides<'_>, letter: char) -> Table {
    let is_summed = ["operators", "modules"].contains(&name);
    let [before, after] = sides.map(|mut rows| {
        rows.sort_unstable_by_key(|&(name, _)| name);
        let table = Table::of(&rows, name, format!("{title}, {letter} against A"))
            .shown(Name, "name", "", |&(name, _)| name)
            .hidden("count", |(_, timing)| timing.count);
        match is_summed {
            true => table
                .data(Time, "total_ns", |(_, timing)| timing.total_ns)
                .build(),
            false => timing(table, |(_, timing)| timing).build(),
        }
    });
    let joined = Table::join(&before, &after);
    let both =
        |name: &str| ["before", "after"].map(|side| joined.column(&format!("{side}.{name}")));
    let [names, counts, totals] = ["name", "count", "total_ns"].map(both);
    let counted = if name == "modules" {
        "Launches"
    } else {
        "Calls"
    };
    let name = |&row: &usize| names.iter().flatten().map(|side| side.text(row)).max();
    let calls =
        |side: usize, row: usize| counts[side].and_then(|of| of.number(row)).unwrap_or(0.0) as u64;
    let total = |side: usize, row: usize| totals[side].and_then(|of| of.number(row)).unwrap_or(0.0);
    let changed = |&row: &usize| change(total(0, row), total(1, row));
    let difference = |row: usize| total(1, row) - total(0, row);
    joined
        .clone()
        .extend(&Vec::from_iter(0..joined.height()))
        .remark(format!("by the change in {clock} time"))
        .length(Length::Half)
        .column(Name, "name", "", name)
        .column(Before, "before.calls", "", |&row| calls(0, row))
        .column(Count, "after.calls", counted, |&row| calls(1, row))
        .shown(Time, "baseline_ns", "Total A", |&row| total(0, row))
        .shown(Time, "total_ns", &format!("Total {letter}"), |&row| {
            total(1, row)
        })
        .shown(TimeChange, "change", "Change", |row| changed(row).0)
        .meaning("Of the total time, in percent of the baseline.")
        .qualified(|row| changed(row).1)
        .column(Difference, "difference_ns", "In total", |&row| {
            difference(row)
        })
        .meaning("The change of the total time.")
        .build()
        .sorted_with(|row| difference(row).abs())
}

fn resource_table(reports: [&Report; 2], kernels: &[KernelPair], letter: char) -> Table {
    let figures = |side: usize, rank: usize| {
        let rows = &reports[side].kernels;
        &rows[rows.partition_point(|row| row.kernel.rank < rank)].figures[..]
    };
    // The number of workgroups is a mean that is weighted by time, so it wavers.
    let has_changed = |(figure, before, after): &FigurePair<'_>| {
        figure.unit != "ns" && figure.name != "calls" && (after - before).abs() > before / 50.0
    };
    let mut changes: Vec<(&str, FigurePair<'_>)> = Vec::new();
    for pair in kernels {
        if let (Some(before), Some(after)) = (&pair.before, &pair.after) {
            let pairs = pair_figures([figures(0, before.rank), figures(1, after.rank)]);
            changes.extend(pairs.filter(has_changed).map(|pair| (&*after.name, pair)));
        }
    }
    let measure = |figure: &Evidence, value: f64| Measure::new(Ok(value), &*figure.unit);
    Table::of(
        &changes,
        "resources",
        format!("Launched differently in {letter}"),
    )
    .column(Kernel, "kernel", "", |&(kernel, _)| kernel)
    .data(Text, "name", |(_, pair)| &pair.0.name)
    .shown(Text, "title", "", |(_, pair)| &pair.0.title)
    .column(Before, "before", "", |(_, pair)| measure(pair.0, pair.1))
    .column(Amount, "after", "", |(_, pair)| measure(pair.0, pair.2))
    .build()
}

/// Those only in the baseline, and those only in the other run.
fn changed_findings(
    reports: [&Report; 2],
    kernels: &[KernelPair],
    is_like_for_like: bool,
) -> [Vec<Finding>; 2] {
    // A kernel's findings are known by the position of its pair, since its name may have changed.
    let mut positions = HashMap::new();
    for (position, pair) in kernels.iter().enumerate() {
        for (side, kernel) in [&pair.before, &pair.after].into_iter().enumerate() {
            positions.extend(kernel.iter().map(|kernel| ((side, kernel.rank), position)));
        }
    }
    let key = |side: usize, finding: &Finding| match finding.subject {
        Subject::Kernel(rank) => (positions.get(&(side, rank)), finding.rule.clone()),
        Subject::Run | Subject::Straggler | Subject::Listing => (None, finding.rule.clone()),
    };
    [(0, 1), (1, 0)].map(|(side, other)| {
        let theirs = reports[other].findings.iter();
        let theirs: HashSet<_> = theirs.map(|finding| key(other, finding)).collect();
        let is_news = |finding: &&Finding| {
            (is_like_for_like || matches!(finding.subject, Subject::Kernel(_)))
                && !theirs.contains(&key(side, finding))
        };
        reports[side]
            .findings
            .iter()
            .filter(is_news)
            .cloned()
            .collect()
    })
}
