//! The kernels and findings of a scope, from its trace and its counters together.

use std::collections::HashMap;

use rocprof_analysis::traces::{Report, Timing};
use rocprof_analysis::{
    Analysis, Diagnosis, Finding, Kernel, Normalization, Reason, Subject, Table,
};
use rocprof_run::KernelKind;

use super::{OpenRun, Query, Scope};

pub struct Summary {
    pub scope: Scope,
    pub report: Option<Report>,
    /// The most time first. Each one's rank is its position.
    pub kernels: Vec<Entry>,
    positions: HashMap<usize, usize>,
    /// The most time at stake first.
    pub findings: Vec<FindingRow>,
    pub counted_dispatches: usize,
    /// Those of the report besides its kernels.
    pub tables: Vec<Table>,
}

pub struct Entry {
    /// A position in [`OpenRun::kernels`].
    pub id: usize,
    pub kernel: Kernel,
    pub kind: KernelKind,
    /// Only a trace gives it.
    pub timing: Option<Timing>,
    /// Positions in [`Summary::findings`].
    pub findings: Vec<usize>,
    /// What its counters lack to tell what limits it.
    pub unknown: Option<String>,
}

pub struct FindingRow {
    pub finding: Finding,
    /// A position in [`OpenRun::kernels`].
    pub kernel: Option<usize>,
    pub is_from_counters: bool,
}

impl Query for Scope {
    type Answer = Summary;

    fn answer(&self, runs: &[OpenRun]) -> Summary {
        Summary::new(&runs[self.run], self.clone())
    }
}

impl Summary {
    pub(super) fn new(run: &OpenRun, scope: Scope) -> Self {
        // The selection was checked as the run was loaded, so an error only says that it is empty.
        let report = run
            .index
            .as_ref()
            .map(|_| Report::new(run, &run.selection(&scope)));
        let analysis = run.analysis(&scope, Normalization::default()).ok();
        let mut summary = Self {
            scope,
            report: None,
            kernels: Vec::new(),
            positions: HashMap::new(),
            findings: Vec::new(),
            tables: Vec::new(),
            counted_dispatches: analysis.as_ref().map_or(0, |it| it.rows().len()),
        };
        if let Some(Ok(mut report)) = report {
            report.defer_to_counters(analysis.iter().flat_map(Analysis::kernels));
            summary.add_trace(run, report);
        }
        let has_traced = !summary.kernels.is_empty();
        for diagnosis in analysis.iter().flat_map(Analysis::diagnoses) {
            summary.add_diagnosis(run, diagnosis, has_traced);
        }
        summary.findings.sort_by(|a, b| a.finding.order(&b.finding));
        for (at, row) in summary.findings.iter().enumerate() {
            if let Some(&position) = row.kernel.and_then(|id| summary.positions.get(&id)) {
                summary.kernels[position].findings.push(at);
            }
        }
        summary
    }

    fn add_trace(&mut self, run: &OpenRun, report: Report) {
        for row in &report.kernels {
            if let Some(id) = run.kernel_named(&row.kernel.name) {
                self.add_kernel(id, row.kernel.clone(), row.kind, Some(row.timing));
            }
        }
        let row = |finding: &Finding| FindingRow {
            kernel: match finding.subject {
                Subject::Kernel(_) | Subject::Listing => run.kernel_named(&finding.kernel),
                Subject::Run | Subject::Straggler => None,
            },
            finding: finding.clone(),
            is_from_counters: false,
        };
        self.findings.extend(report.findings.iter().map(row));
        self.tables = [vec![report.operator_table()], report.tables()].concat();
        self.tables.push(report.gpu_table());
        self.report = Some(report);
    }

    fn add_diagnosis(&mut self, run: &OpenRun, mut diagnosis: Diagnosis, has_traced: bool) {
        let Some(id) = run.kernel_named(&diagnosis.kernel.name) else {
            return;
        };
        if self.position(id).is_none() {
            if has_traced {
                if self.scope.window.is_some() {
                    return;
                }
                diagnosis.kernel.share = Err(Reason::Unknown("its time in the trace".into()));
            }
            self.add_kernel(id, diagnosis.kernel, KernelKind::Program, None);
        }
        self.kernels[self.positions[&id]].unknown = diagnosis.unknown;
        self.findings
            .extend(diagnosis.findings.into_iter().map(|finding| FindingRow {
                finding,
                kernel: Some(id),
                is_from_counters: true,
            }));
    }

    fn add_kernel(&mut self, id: usize, kernel: Kernel, kind: KernelKind, timing: Option<Timing>) {
        let rank = self.kernels.len();
        self.positions.entry(id).or_insert(rank);
        self.kernels.push(Entry {
            id,
            kernel: Kernel { rank, ..kernel },
            kind,
            timing,
            findings: Vec::new(),
            unknown: None,
        });
    }

    pub fn position(&self, kernel: usize) -> Option<usize> {
        self.positions.get(&kernel).copied()
    }

    pub fn entry(&self, kernel: usize) -> Option<&Entry> {
        Some(&self.kernels[self.position(kernel)?])
    }
}

impl Entry {
    pub fn mean_ns(&self) -> Option<f64> {
        self.kernel.mean_ns.clone().ok().filter(|&ns| ns > 0.0)
    }

    pub fn total_ns(&self) -> Option<f64> {
        self.kernel.total_ns.clone().ok().filter(|&ns| ns > 0.0)
    }

    pub fn median_ns(&self) -> Option<f64> {
        self.kernel.median_ns.clone().ok().filter(|&ns| ns > 0.0)
    }

    pub fn share(&self) -> Option<f64> {
        self.kernel.share.clone().ok()
    }
}
