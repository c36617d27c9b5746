//! The tables of work in flight, of faults, and of the driver's events.

use rocprof_text::grouped;

use crate::table::Kind::{Amount, Count, Description, Index, Kernel, Name, Text, Time};
use crate::table::{Length, Table};
use crate::traces::Report;
use crate::traces::report::InFlightRow;

impl Report {
    pub fn in_flight_table(&self) -> Table {
        let place = |row: &InFlightRow| {
            let queue = row
                .queue
                .map_or("copies".to_owned(), |queue| format!("queue {queue}"));
            self.place(
                &row.process,
                format!("GPU {} {queue}", row.gpu.unwrap_or(0)),
            )
        };
        let detail = |row: &InFlightRow| {
            let parts = [
                row.grid.as_ref().map(|grid| format!("grid {grid}")),
                row.bytes.map(|bytes| format!("{} bytes", grouped(bytes))),
                row.waits_for_queue
                    .map(|queue| format!("waits for queue {queue}")),
                row.call.clone(),
                row.range.as_ref().map(|range| format!("in {range}")),
                row.behind
                    .map(|count| format!("{} more behind it", grouped(count))),
            ];
            Vec::from_iter(parts.into_iter().flatten()).join(", ")
        };
        Table::of(&self.in_flight, "in_flight", "In flight")
            .remark("submitted and not finished at the end; the oldest of each queue first")
            .length(Length::Double)
            .data(Text, "process", |row| &row.process)
            .data(Index, "gpu", |row| row.gpu)
            .data(Index, "queue", |row| row.queue)
            .shown(Text, "place", "Where", place)
            .column(Index, "position", "#", |row| row.position)
            .meaning("In its queue, from 1 for the oldest.")
            .column(Kernel, "name", "Work", |row| &row.name)
            .column(Time, "age_ns", "Age", |row| row.age_ns as f64)
            .meaning("From its submission to the end.")
            .shown(Name, "detail", "", detail)
            .data(Time, "stalled_ns", |row| row.stalled_ns)
            .meaning("For how long it has been the oldest of its queue.")
            .data(Index, "stream", |row| row.stream)
            .data(Index, "dispatch", |row| row.dispatch)
            .data(Text, "grid", |row| row.grid.as_deref())
            .data(Text, "workgroup", |row| row.workgroup.as_deref())
            .data(Count, "bytes", |row| row.bytes)
            .data(Name, "call", |row| row.call.as_deref())
            .data(Name, "range", |row| row.range.as_deref())
            .data(Index, "waits_for_queue", |row| row.waits_for_queue)
            .data(Count, "behind", |row| row.behind)
            .meaning("How many more stand behind the last that is listed.")
            .build()
    }

    /// A reader has the first among the findings.
    pub(super) fn fault_table(&self) -> Table {
        Table::of(&self.faults, "faults", "Faults")
            .length(if self.faults.len() > 1 {
                Length::Usual
            } else {
                Length::Zero
            })
            .column(Text, "process", "Process", |row| &row.process)
            .column(Index, "gpu", "GPU", |row| row.gpu)
            .column(Text, "name", "Kind", |row| &row.name)
            .column(Time, "at_ns", "At", |row| row.at_ns as f64)
            .column(Text, "address", "Address", |row| row.address.as_deref())
            .column(Text, "reason", "Reason", |row| row.reason.as_deref())
            .column(Description, "buffer", "Buffer", |row| row.buffer.as_deref())
            .build()
    }

    pub(super) fn driver_table(&self) -> Table {
        Table::of(&self.driver, "driver", "The driver's events")
            .column(Text, "name", "Operation", |row| &row.name)
            .column(Count, "count", "Events", |row| row.count)
            .column(Time, "total_ns", "Time", |row| row.total_ns)
            .column(Amount, "bytes", "Size", |row| row.bytes)
            .unit("bytes")
            .build()
    }
}
