//! Says where the time of a trace went, and what to try.
//!
//! A [`Report`] on a [`Selection`] of a [`Run`](rocprof_run::Run) is made of plain values, which
//! views draw as they please: this crate knows none of them.

mod analysis;
mod checks;
pub mod code;
mod compare;
mod compare_code;
pub mod model;
pub mod prediction;
pub mod report;
mod rules;
mod tables;
mod timing;

pub use analysis::{call_tree, record_table, record_table_names};
pub use checks::is_figure;
pub use compare::Comparison;
pub use report::Report;
pub use rocprof_events::Activity;
pub use rocprof_events::stacks::{CallTree, Function as HostFunction, Node};
pub use rocprof_run::{Moment, Selection};
pub use timing::Timing;
