//! CSV and stats files as rocprofv3 7.x writes them.

mod row;
mod traces;

use std::path::{Path, PathBuf};

use rocprof_events::{Event, Process, Result};

use super::file::suffixed;
use super::{ExportOptions, Writer};
use crate::agent::{PROPERTY_COLUMNS, property};
use crate::facts::{self, Fact};
use crate::stats::scientific;
use crate::{Durations, Named, Stats};
use row::{Style, Table};
use traces::Trace;

pub(super) struct CsvWriter {
    style: Style,
    with_stats: bool,
    prefix: PathBuf,
    traces: Vec<(Trace, Table)>,
    /// The correlation ids of calls and ranges that never returned, with their names.
    unfinished: Vec<Fact>,
}

impl CsvWriter {
    pub fn new(options: &ExportOptions) -> Self {
        Self {
            style: Style {
                agent_index: options.agent_index,
                has_raw_cells: options.has_raw_cells,
            },
            with_stats: options.stats,
            prefix: PathBuf::new(),
            traces: Vec::new(),
            unfinished: Vec::new(),
        }
    }

    fn create(&self, name: &str, columns: &str) -> Result<Table> {
        Table::create(suffixed(&self.prefix, name), columns, self.style)
    }

    fn agent_file(&self, process: &Process) -> Result<PathBuf> {
        let columns = format!(
            "Node_Id Logical_Node_Id Agent_Type {PROPERTY_COLUMNS} \
             Name Vendor_Name Product_Name Model_Name"
        );
        let mut table = self.create("agent_info.csv", &columns)?;
        let mut agents: Vec<_> = process.agents.iter().collect();
        agents.sort_by_key(|agent| agent.node_id);
        for agent in agents {
            table.number(agent.node_id).number(agent.logical_node_id);
            table.text(agent.kind.name());
            for column in PROPERTY_COLUMNS.split_whitespace() {
                table.number(property(agent, column));
            }
            table.text(&agent.name).text(&agent.vendor_name);
            table.text(&agent.product_name).text(&agent.model_name);
            table.end_row()?;
        }
        table.commit()
    }

    fn stats_files(&self, stats: &Stats, files: &mut Vec<PathBuf>) -> Result<()> {
        let mut totals = Vec::new();
        for domain in stats.domains() {
            let rows = stats.rows(domain).into_iter();
            let rows: Vec<_> = rows.map(|row| (row.name, row.durations)).collect();
            files.push(self.stats_file(domain.file_stem(), &rows)?);
            totals.push((domain.name(), stats.total(domain)));
        }
        totals.sort_by_key(|(_, total)| std::cmp::Reverse(total.total_ns));
        if !totals.is_empty() {
            files.push(self.stats_file("domain", &totals)?);
        }
        Ok(())
    }

    fn stats_file(&self, stem: &str, rows: &[(&str, Durations)]) -> Result<PathBuf> {
        let columns = "Name Calls TotalDurationNs AverageNs Percentage MinNs MaxNs StdDev";
        let mut table = self.create(&format!("{stem}_stats.csv"), columns)?;
        let totals = rows.iter().map(|(_, row)| row.total_ns);
        let total_ns = totals.fold(0, u64::saturating_add);
        for (name, row) in rows {
            table.text(name).number(row.calls).number(row.total_ns);
            table.bare(&fraction(row.mean_ns()));
            table.bare(&percentage(row.percent_of(total_ns)));
            table.number(row.min_ns).number(row.max_ns);
            table.bare(&fraction(row.deviation_ns())).end_row()?;
        }
        table.commit()
    }

    fn process_file(&self, process: &Process) -> Result<PathBuf> {
        let mut table = self.create("process_info.csv", "Key Value Detail")?;
        for fact in facts::of(process).iter().chain(&self.unfinished) {
            table.text(&fact.key).text(&fact.value).text(&fact.detail);
            table.end_row()?;
        }
        table.commit()
    }
}

impl Writer for CsvWriter {
    fn begin(&mut self, _: &Process, prefix: &Path) -> Result<()> {
        self.prefix = prefix.to_owned();
        self.unfinished.clear();
        Ok(())
    }

    fn event(&mut self, process: &Process, event: &Event<'_>) -> Result<()> {
        let Some(trace) = Trace::of(process, event) else {
            return Ok(());
        };
        let unfinished = match event {
            Event::Call(c) if c.unfinished => Some((c.correlation, &*process[c.function].name)),
            Event::Marker(marker) if marker.unfinished => Some((marker.correlation, marker.text)),
            _ => None,
        };
        if let Some((correlation, name)) = unfinished {
            let fact = Fact::new("unfinished", correlation.0, name);
            self.unfinished.push(fact);
        }

        let at = self.traces.iter().position(|(open, _)| *open == trace);
        let at = at.unwrap_or(self.traces.len());
        if at == self.traces.len() {
            let table = self.create(&trace.file_name(), &trace.columns())?;
            self.traces.push((trace, table));
        }
        traces::write(&mut self.traces[at].1, process, event)
    }

    fn end(&mut self, process: &Process, stats: &Stats, files: &mut Vec<PathBuf>) -> Result<()> {
        // This comes first, so that an export that is cut short has said whose files these are.
        let process_file = self.process_file(process)?;
        for (_, table) in self.traces.drain(..) {
            files.push(table.commit()?);
        }
        if !process.agents.is_empty() {
            files.push(self.agent_file(process)?);
        }
        if self.with_stats {
            self.stats_files(stats, files)?;
        }
        files.push(process_file);
        Ok(())
    }
}

fn fraction(value: f64) -> String {
    match value {
        _ if value > 0.01 => format!("{value:.6}"),
        _ => scientific(value, 8),
    }
}

fn percentage(value: f64) -> String {
    match value {
        _ if value >= 1.0 => format!("{value:.2}"),
        _ if value > 0.01 => format!("{value:.4}"),
        _ => scientific(value, 3),
    }
}
