//! The closing report's lines on work that had not finished, and on faults.

use rocprof_events::{Arguments, Category, Event, Process};
use rocprof_text::{duration, elide, grouped};

use crate::output::messages::{Level, command, lines};

/// `analyze` lists more.
const MOST_OF_A_QUEUE: u64 = 3;
const MOST_LINES: usize = 24;
const NAME_COLUMNS: usize = 64;

#[derive(Default)]
pub struct InFlight {
    faults: Vec<String>,
    /// By process, GPU, queue and position in it.
    work: Vec<([u64; 4], String)>,
}

/// The value of an argument between two texts, if there is one.
fn part(arguments: &Arguments, name: &str, [before, after]: [&str; 2]) -> String {
    let text = |value: &serde_json::Value| {
        value
            .as_u64()
            .map_or_else(|| elide(value.as_str().unwrap_or_default(), 200), grouped)
    };
    arguments
        .get(name)
        .map(|value| format!("{before}{}{after}", text(value)))
        .unwrap_or_default()
}

impl InFlight {
    #[inline]
    pub fn note(&mut self, process: &Process, event: &Event<'_>) -> Option<()> {
        let Event::Marker(marker) = event else {
            return None;
        };
        let arguments = &process[marker
            .arguments
            .filter(|_| matches!(marker.category, Category::InFlight | Category::Fault))?];
        let parts = |parts: &[(&str, [&str; 2])]| {
            String::from_iter(
                parts
                    .iter()
                    .map(|&(name, around)| part(arguments, name, around)),
            )
        };
        if marker.category == Category::Fault {
            let details = parts(&[
                ("gpu", [" on GPU ", ""]),
                ("address", [" at ", ""]),
                ("reason", [" (", ")"]),
                ("buffer", ["; the address is ", ""]),
            ]);
            self.faults.push(format!(
                "{}: error: process {} had a {}{details}",
                command(),
                process.pid,
                marker.text
            ));
            return Some(());
        }
        let [gpu, queue, position] = ["gpu", "queue", "position"].map(|name| {
            arguments
                .get(name)
                .and_then(serde_json::Value::as_u64)
                .unwrap_or(0)
        });
        let details = parts(&[
            ("grid", [", grid ", ""]),
            ("bytes", [", ", " bytes"]),
            ("waits_for_queue", [", waits for queue ", ""]),
            ("call", [", from ", ""]),
            ("range", [", in ", ""]),
        ]);
        let (place, age) = (
            parts(&[("gpu", ["GPU ", ""]), ("queue", [" queue ", ""])]),
            duration(marker.span.duration_ns()? as f64),
        );
        let line = format!(
            "  process {} {place}: {} for {age}{details}",
            process.pid,
            elide(marker.text, NAME_COLUMNS)
        );
        self.work.extend(
            (position <= MOST_OF_A_QUEUE)
                .then_some(([process.pid.into(), gpu, queue, position], line)),
        );
        Some(())
    }

    pub fn print(&self) {
        lines(Level::Error, &self.faults);
        let mut work = self.work.clone();
        work.sort();
        let heading = (!work.is_empty()).then(|| {
            format!(
                "{}: in flight at the end, the oldest of each queue first:",
                command()
            )
        });
        lines(
            Level::Warning,
            &Vec::from_iter(
                heading
                    .into_iter()
                    .chain(work.into_iter().take(MOST_LINES).map(|line| line.1)),
            ),
        );
    }
}
