//! The short report: all that a view needs to say where the time went and what to try.

use std::path::PathBuf;

use rocprof_metrics::panels::Id;

use crate::{Analysis, Kernel, Machine, MemoryChart, Options, Roofline, Table, Verdict};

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
    pub verdicts: Vec<Verdict>,
    /// The kernel with the most time. One kernel's figures say more than a blend of all.
    pub focus: Option<Focus>,
    pub roofline: Roofline,
}

#[derive(Debug, Clone)]
pub struct Focus {
    pub kernel: Kernel,
    /// Its speed of light, and the counters that the user chose by hand.
    pub tables: Vec<Table>,
    pub memory_chart: MemoryChart,
}

impl Analysis<'_> {
    /// The report on the first `kernels` kernels.
    pub fn report(&self, kernels: usize) -> Report {
        let focus = self.kernels().take(kernels).next().map(|kernel| {
            let analysis = self.of_kernel(kernel);
            Focus {
                kernel: kernel.clone(),
                tables: analysis.metric_tables(&[Id::RECORDED_COUNTERS, Id::SPEED_OF_LIGHT]),
                memory_chart: analysis.memory_chart(),
            }
        });
        Report {
            path: self.workload().path().to_owned(),
            machine: self.workload().machine().clone(),
            options: self.options().clone(),
            dispatches: self.rows().len(),
            kernels: self.kernels().len(),
            total_ns: self
                .kernels()
                .filter_map(|kernel| kernel.total_ns.as_ref().ok())
                .sum(),
            verdicts: self.verdicts().take(kernels).collect(),
            focus,
            roofline: self.roofline(kernels),
        }
    }
}
