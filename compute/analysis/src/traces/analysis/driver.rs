//! The time that the driver's migrations, page faults and evictions took.

use std::collections::BTreeMap;

use rocprof_run::{DRIVER_PREFIX, SpanRef, Value};

use super::scope::Scope;
use crate::traces::report::DriverRow;

#[derive(Default)]
pub(super) struct Driver {
    /// The most time first.
    pub rows: Vec<DriverRow>,
    /// Events that overlap in a process count once.
    pub paging_ns: f64,
    pub evicted_ns: f64,
}

impl Driver {
    pub fn new(scope: &Scope<'_>) -> Self {
        let (mut driver, mut rows) = (Self::default(), BTreeMap::<&str, DriverRow>::new());
        for part in &scope.parts {
            let mut ends_ns = [0; 2];
            for event in scope
                .run
                .driver_events(part.process)
                .filter(|event| part.has(event.times().start_ns))
            {
                let (name, times) = (&event.name()[DRIVER_PREFIX.len()..], event.times());
                let row = rows.entry(name).or_insert_with(|| DriverRow {
                    name: name.to_lowercase().replace('_', " "),
                    ..DriverRow::default()
                });
                row.count += 1;
                row.total_ns += event.duration_ns().unwrap_or(0) as f64;
                row.bytes = bytes(event).map(|bytes| bytes + row.bytes.unwrap_or(0.0));
                // A prefetch is a copy that the program asked for.
                let (total_ns, end_ns) = match name {
                    "PAGE_MIGRATE_PREFETCH" => continue,
                    _ if name.starts_with("QUEUE") => (&mut driver.evicted_ns, &mut ends_ns[0]),
                    _ => (&mut driver.paging_ns, &mut ends_ns[1]),
                };
                *total_ns += times.end_ns.saturating_sub(times.start_ns.max(*end_ns)) as f64;
                *end_ns = times.end_ns.max(*end_ns);
            }
        }
        driver.rows = rows.into_values().collect();
        driver
            .rows
            .sort_by(|a, b| b.total_ns.total_cmp(&a.total_ns));
        driver
    }

    /// The sum over the rows whose names begin so.
    pub fn sum(&self, start: &str, of: impl Fn(&DriverRow) -> f64) -> f64 {
        self.rows
            .iter()
            .filter(|row| row.name.starts_with(start))
            .map(of)
            .sum()
    }
}

fn bytes(event: SpanRef<'_>) -> Option<f64> {
    let [start, end] =
        ["start_address", "end_address"].map(|name| event.argument(name).and_then(Value::number));
    Some(end? - start?).filter(|&bytes| bytes > 0.0)
}
