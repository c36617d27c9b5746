//! The short report: all that a view needs to say where the time went and what to try.

use std::path::{Path, PathBuf};

use rocprof_metrics::panels::Id;

use crate::evaluator::Evaluator;
use crate::kernels::known_time;
use crate::table::{Interned, Kind, Length, Measure, Table};
use crate::{Analysis, Diagnosis, Kernel, Machine, MemoryChart, Options, Reason, Roofline};

/// Rows of the speed of light that seldom matter, or that the memory chart shows, by how they begin.
const MINOR_METRICS: [&str; 6] = [
    "active_cus",
    "branch_",
    "vmem_",
    "scalar_",
    "icache_",
    "lds_conflicts",
];

/// Rows of the speed of light that AMD defines by counted cycles or by whole cache lines, which
/// overstate both. The report shows what the findings and the memory chart go by: a variable for
/// the value, and one for its share of the peak where that differs too.
const CORRECTED: [(&str, &str, Option<&str>); 6] = [
    ("salu_utilization", "scalar_load", None),
    ("valu_utilization", "valu_load", None),
    ("mfma_utilization", "matrix_load", None),
    ("resident_waves", "kernel_waves", None),
    ("l1_bandwidth", "l1_traffic", Some("l1_nominal_load")),
    ("l2_bandwidth", "l2_traffic", None),
];

#[derive(Debug, Clone)]
pub struct Report {
    pub path: PathBuf,
    pub machine: Machine,
    pub options: Options,
    /// Of those that take part.
    pub dispatches: usize,
    pub kernels: usize,
    pub total_ns: f64,
    /// For the kernels with the most time, in that order.
    pub diagnoses: Vec<Diagnosis>,
    /// The kernel with the most time. One kernel's figures say more than a blend of all.
    pub focus: Option<Focus>,
    pub roofline: Roofline,
}

#[derive(Debug, Clone)]
pub struct Focus {
    pub kernel: Kernel,
    /// If the user chose any by hand.
    pub recorded_counters: Option<Table>,
    pub speed_of_light: Option<Table>,
    pub memory_chart: MemoryChart,
}

impl Analysis<'_> {
    /// The chosen dispatches, with a column for each counter as it was recorded.
    pub fn dispatch_counters(&self) -> Table {
        let workload = self.workload();
        let dispatch = |&row: &usize| workload.dispatches()[row];
        let mut table = Table::of(
            self.rows(),
            "counters",
            "Each counted dispatch, with a column for each counter",
        )
        .data(Kind::Index, "dispatch_id", |row| dispatch(row).id)
        .data(Kind::Index, "gpu", |row| dispatch(row).gpu)
        .data(Kind::Kernel, "name", |row| {
            Interned(Some(&workload.kernels()[dispatch(row).kernel]))
        })
        .data(Kind::Time, "duration_ns", |&row| {
            workload
                .durations_ns()
                .get(row)
                .copied()
                .filter(|ns| !ns.is_nan())
        });
        let own = ["dispatch_id", "gpu", "name", "duration_ns"];
        for (at, name) in workload
            .frame
            .names()
            .enumerate()
            .filter(|(_, name)| !name.starts_with('$') && !own.contains(name))
        {
            table = table.data(Kind::Count, name, |&row| {
                Some(workload.frame.column(at)[row]).filter(|count| !count.is_nan())
            });
        }
        table.build()
    }

    /// The report on the first `kernels` kernels.
    pub fn report(&self, kernels: usize) -> Report {
        let focus = self.kernels().take(kernels).next().map(|kernel| {
            let analysis = self.of_kernel(kernel);
            let panel = |id: Id| analysis.metric_tables(&[id]).pop();
            Focus {
                kernel: kernel.clone(),
                recorded_counters: panel(Id::RECORDED_COUNTERS).as_ref().map(recorded_counters),
                speed_of_light: panel(Id::SPEED_OF_LIGHT)
                    .map(|panel| speed_of_light(&panel, &analysis.evaluator)),
                memory_chart: analysis.memory_chart(),
            }
        });
        Report {
            path: self.workload().path().to_owned(),
            machine: self.workload().machine().clone(),
            options: self.options().clone(),
            dispatches: self.kernels().map(|kernel| kernel.count).sum(),
            kernels: self.kernels().len(),
            total_ns: self
                .kernels()
                .filter_map(|kernel| kernel.total_ns.as_ref().ok())
                .sum(),
            diagnoses: self.diagnoses().take(kernels).collect(),
            focus,
            roofline: self.roofline(kernels),
        }
    }
}

impl Report {
    pub fn kernel_table(&self) -> Table {
        kernel_table(&self.diagnoses, &self.path)
    }
}

/// The kernels of the workload at `path`, with what limits each.
pub fn kernel_table(kernels: &[Diagnosis], path: &Path) -> Table {
    let path = path.display().to_string();
    let others = |row: &Diagnosis| match (row.findings.len(), &row.unknown) {
        (0, Some(_)) => Some("not known".to_owned()),
        (0, None) => Some("no unit is near its limit".to_owned()),
        (1, _) => None,
        (count, _) => Some(format!("and {} more", count - 1)),
    };
    Table::of(kernels, "kernels", "Top kernels")
        .length(Length::All)
        .data(Kind::Text, "workload", |_| &path)
        .column(Kind::Index, "rank", "#", |row| row.kernel.rank)
        .meaning("Its place by total time, which -k takes.")
        .column(Kind::Kernel, "name", "Kernel", |row| &row.kernel.name)
        .column(Kind::Count, "calls", "Calls", |row| row.kernel.count)
        .meaning("Its dispatches.")
        .data(Kind::Time, "total_ns", |row| row.kernel.total_ns.clone())
        .shown(Kind::Time, "total_ns", "Total", |row| {
            known_time(&row.kernel.total_ns)
        })
        .meaning("The sum of the durations.")
        .data(Kind::Time, "mean_ns", |row| row.kernel.mean_ns.clone())
        .meaning("The mean duration.")
        .data(Kind::Time, "median_ns", |row| row.kernel.median_ns.clone())
        .shown(Kind::Time, "median_ns", "Median", |row| {
            known_time(&row.kernel.median_ns)
        })
        .meaning("The middle duration.")
        .column(Kind::Share, "percent", "Share", |row| {
            row.kernel.share.clone()
        })
        .meaning("Of the time of all kernels.")
        .data(Kind::Text, "limit", |row| Some(&*row.limit()?.rule))
        .meaning("The rule that says what sets its pace.")
        .shown(Kind::Text, "finding", "Limited by", |row| {
            Some(&*row.findings.first()?.title)
        })
        .meaning("The finding with the most time at stake, and how many others there are.")
        .qualified(others)
        .build()
}

/// The mean of each counter that the user chose by hand.
fn recorded_counters(panel: &Table) -> Table {
    let rows = Vec::from_iter(0..panel.height());
    Table::of(&rows, &panel.name, "Recorded counters")
        .column(Kind::Name, "name", "", |&row| panel.row_title(row))
        .column(Kind::Count, "mean", "", |&row| panel.number("Avg", row))
        .qualified(|&row| {
            panel
                .number("Avg", row)
                .is_none()
                .then_some("not collected")
        })
        .build()
}

/// The rows of the speed of light that have something to say. If none has, the remark says why.
fn speed_of_light(panel: &Table, evaluator: &Evaluator<'_>) -> Table {
    let values = panel.values();
    let (mean, peak) = (values[0], values[1]);
    // Of all dispatches together, as in the memory chart, and not the mean of their ratios.
    let value_and_share = |row: usize| {
        let name = panel.row_name(row);
        let corrected = CORRECTED.iter().find(|(metric, ..)| *metric == name);
        let better =
            corrected.and_then(|(_, value, share)| Some((evaluator.variable(value).ok()?, *share)));
        let (value, share) = match better {
            Some((value, share)) => (Ok(value), share),
            None => (evaluator.variable(name).or_else(|_| mean.value(row)), None),
        };
        let of_peak =
            || Some(100.0 * value.clone().ok()? / peak.number(row).filter(|&peak| peak > 0.0)?);
        let share = share.map_or_else(of_peak, |share| evaluator.variable(share).ok());
        (value, share)
    };
    let percent = |&row: &usize| value_and_share(row).1;
    let is_of_note = |&row: &usize| {
        let is_minor = MINOR_METRICS
            .iter()
            .any(|start| panel.row_name(row).starts_with(start));
        peak.reason(row) != Some(&Reason::NotApplicable)
            && !is_minor
            && mean.number(row).is_some_and(|value| value != 0.0)
    };
    let rows = Vec::from_iter((0..panel.height()).filter(is_of_note));
    let amount = |&row: &usize| match mean.unit(row) {
        "%" => Measure::new(Err(Reason::NotApplicable), ""),
        unit => Measure::new(value_and_share(row).0, unit),
    };
    let reason = panel
        .why_missing(0..panel.height())
        .filter(|_| rows.is_empty());
    Table::of(&rows, &panel.name, "Speed of light")
        .remark(
            reason
                .map(|reason| format!("no values: {reason}"))
                .unwrap_or_default(),
        )
        .column(Kind::Text, "metric", "", |&row| panel.row_title(row))
        .column(Kind::Amount, "value", "", amount)
        .shown(Kind::Bar, "bar", "", percent)
        .qualified(|row| percent(row).is_none().then_some("no peak"))
        .column(Kind::Share, "percent", "", percent)
        .build()
}
