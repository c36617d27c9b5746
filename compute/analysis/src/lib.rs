//! Turns recorded hardware counters into metrics, findings, a memory chart and a roofline.
//!
//! A [`Workload`] is the data. An [`Analysis`] chooses dispatches of it and answers with
//! [tables](table) and findings. This crate knows nothing of the views that show them.
//!
//! ```no_run
//! use std::ops::ControlFlow;
//!
//! use rocprof_analysis::{Analysis, Filter, Options};
//! use rocprof_run::{OpenOptions, Run};
//!
//! let path = "workloads/vcopy/MI200".as_ref();
//! let run = Run::open(path, &OpenOptions::default(), &mut |_| ControlFlow::Continue(()))?;
//! let workload = run.workload.ok_or("no counters")?;
//! let analysis = Analysis::new(&workload, &Filter::default(), Options::default())?;
//! for finding in analysis.findings() {
//!     println!("{}: {} {}", finding.kernel, finding.message, finding.advice);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod analysis;
mod compare;
mod evaluator;
mod explain;
mod findings;
mod kernels;
pub mod memory_chart;
mod options;
mod panel_table;
mod panels;
mod quantity;
mod report;
pub mod roofline;
pub mod table;
mod threads;
mod threshold;
pub mod traces;

pub use rocprof_metrics::eval::{Reason, Value};
pub use rocprof_metrics::panels::{Id, RuleKind};
pub use rocprof_run::counters::{Dispatch, Error, LoadOptions, Machine, Result, Workload};

pub use analysis::{Analysis, Diagnosis};
pub use compare::{KernelChanges, KernelPair, kernel_pair_table, metric_pair_table, pair_kernels};
pub use explain::{Explanation, Step};
pub use findings::{CodePlace, Evidence, Facts, Finding, Subject, apply_rules, sort_by_stake};
pub use kernels::{Filter, Kernel, choose_kernels};
pub use memory_chart::MemoryChart;
pub use options::{Averaging, Normalization, Options, TimeUnit};
pub use panel_table::{PanelCell, PanelRow, RowKind, is_curable};
pub use quantity::{number, percent_change, quantity, relative_change};
pub use report::{Focus, Report, kernel_table};
pub use roofline::Roofline;
pub use table::Table;
pub use threshold::{Threshold, regressions};
