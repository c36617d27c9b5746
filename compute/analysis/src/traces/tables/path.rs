//! The tables of the critical path.

use rocprof_formats::Named;
use rocprof_text::grouped;

use crate::table::Kind::{self, Count, Kernel, Name, Share, Text, Time};
use crate::table::{Builder, Length, Table};
use crate::traces::prediction::CriticalPath;
use crate::traces::timing::percent;

impl CriticalPath {
    /// By cause, by operator and by kernel. `place` is where they go in JSON.
    pub fn tables(&self, place: &str) -> [Table; 4] {
        let whose = if self.is_of_step {
            "of the mean step"
        } else {
            "of the run"
        };
        let causes = Table::of(&self.causes, &format!("{place}.causes"), "Critical path")
            .remark(format!("what sets the time {whose}{}", self.doubt()))
            .length(Length::All)
            .data(Text, "name", |(cause, _)| cause.words()[0])
            .shown(Text, "title", "Cause", |(cause, _)| cause.words()[1]);
        let named = |rows, name: &str, kind: Kind, title: &str| {
            let table = Table::of(
                rows,
                &format!("{place}.{name}"),
                format!("{title}s on the path"),
            )
            .length(Length::Glimpse);
            self.with_time(table.column(kind, "name", title, |(name, _): &(String, f64)| name))
        };
        [
            self.with_time(causes),
            named(&self.operators, "operators", Name, "Operator"),
            named(&self.kernels, "kernels", Kernel, "Kernel"),
            Table::of(&self.edges, &format!("{place}.edges"), "Edges on the path")
                .length(Length::Zero)
                .column(Text, "kind", "Kind", |(kind, _)| kind.name())
                .column(Count, "count", "Edges", |&(_, [all, _])| all)
                .column(Count, "inferred", "Inferred", |&(_, [_, inferred])| {
                    inferred
                })
                .meaning(
                    "The trace does not record these. They are worked out from times or order.",
                )
                .build(),
        ]
    }

    fn doubt(&self) -> String {
        let [all, inferred] =
            [0, 1].map(|at| self.edges.iter().map(|(_, counts)| counts[at]).sum::<u64>());
        match inferred {
            0 => String::new(),
            _ => format!("; {} of {} edges inferred", grouped(inferred), grouped(all)),
        }
    }

    fn with_time<K>(&self, table: Builder<'_, (K, f64)>) -> Table {
        table
            .column(Time, "time_ns", "Time", |&(_, ns)| ns)
            .meaning("Only this time, made shorter, makes the whole shorter.")
            .column(Share, "percent", "Share", |&(_, ns)| {
                percent(ns, self.total_ns())
            })
            .build()
    }
}
