//! The tables of a trace's report. A new one is a function, and a line in [`Report::tables`].

mod code;
mod driver;
mod gpus;
mod host;
mod model;
mod path;
mod timings;

use crate::table::Kind::{Amount, Name, Text};
use crate::table::{Length, Measure, Table};

use super::Report;
pub(super) use timings::timing;

impl Report {
    /// Those that follow the findings, in their order. Text, HTML, JSON and the TUI show them all.
    pub fn tables(&self) -> Vec<Table> {
        let path = self.predictions.critical_path.iter();
        let mut tables = Vec::from_iter(path.flat_map(|path| path.tables("critical_path")));
        tables.extend([
            self.in_flight_table(),
            self.fault_table(),
            self.driver_table(),
            self.module_table(),
            self.python_line_table(),
            self.tree_table(),
            self.allocator_table(),
            self.rank_table(),
            self.collective_table(),
            self.gap_table(),
        ]);
        tables.extend(self.idle_stack_tables());
        tables.extend([
            self.launch_site_table(),
            self.host_function_table(),
            self.range_table(),
            self.call_table(),
            self.copy_table(),
            self.memory_table(),
            self.track_table(),
        ]);
        tables.extend(self.sample_tables());
        tables
    }

    /// With those that a report shows in places of their own.
    pub fn all_tables(&self) -> Vec<Table> {
        let first = [
            self.gpu_table(),
            self.kernel_table(),
            self.operator_table(),
            self.instruction_table(),
        ];
        first.into_iter().chain(self.tables()).collect()
    }

    pub fn figure_table(&self) -> Table {
        Table::of(&self.figures, "figures", "Figures")
            .remark("for --fail-if, which takes times in ns")
            .length(Length::All)
            .column(Text, "name", "", |figure| &figure.name)
            .shown(Name, "title", "", |figure| &figure.title)
            .column(Amount, "value", "", |figure| {
                Measure::new(figure.value.clone(), &*figure.unit)
            })
            .build()
    }

    /// A GPU or another place, with its process if there are several.
    fn place(&self, process: &str, place: String) -> String {
        match self.processes {
            1 => place,
            _ => format!("{process} {place}"),
        }
    }

    /// `GPU 2`, or `rank 3 GPU 2`.
    pub fn gpu_label(&self, gpu: &super::report::GpuUse) -> String {
        self.place(&gpu.process, format!("GPU {}", gpu.id))
    }
}
