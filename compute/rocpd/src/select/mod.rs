//! The events that a command works on: its inputs, on a clock, in a window, perhaps renamed.

mod clock;
mod rename;
mod window;

use indicatif::{ProgressBar, ProgressStyle};
use rocprof_events::{Ending, Event, Process, Result, Sink};
use rocprof_formats::{InOrder, Inputs};
use rusqlite::Connection;

use crate::options::Input;
use crate::warn;
pub use clock::Clock;
use clock::OnClock;
use rename::Renamed;
pub use window::Bound;
use window::{InWindow, Window};

const EVENTS_PER_TICK: u64 = 1 << 18;
/// With more processes than this that have something to say, the rest are only counted.
const TOLD_NOTICES: usize = 10;

pub struct Selection<'a> {
    pub inputs: Inputs,
    options: &'a Input,
    clock: Clock,
    window: Option<Window>,
}

impl<'a> Selection<'a> {
    pub fn new(options: &'a Input, clock: Clock) -> Result<Self> {
        let inputs = Inputs::find_run(&options.input, options.run)?;
        let window = Window::new(options, |survey| {
            inputs.read(&mut OnClock::new(clock, survey)).map(drop)
        })?;
        Ok(Self {
            inputs,
            options,
            clock,
            window,
        })
    }

    /// With the records of every counter pass, and not just their counters.
    pub fn with_all_passes(mut self) -> Self {
        self.inputs = self.inputs.with_all_passes();
        self
    }

    /// The input itself, if it is one database and all of it is wanted.
    pub fn as_database(&self) -> Option<Connection> {
        let is_whole = self.window.is_none() && !self.options.kernel_rename;
        is_whole.then(|| self.inputs.as_database())?
    }

    /// Passes the events to a sink, and tells the user what they should know of them.
    pub fn stream(&self, sink: &mut dyn Sink, in_order: bool) -> Result<()> {
        let mut watched = Watched::new(sink)?;
        let mut sink: &mut dyn Sink = &mut watched;
        let (mut windowed, mut renamed, mut sorted);
        if let Some(window) = self.window {
            windowed = InWindow { window, sink };
            sink = &mut windowed;
        }
        if self.options.kernel_rename {
            renamed = Renamed::new(sink);
            sink = &mut renamed;
        }
        if in_order || self.options.kernel_rename {
            sorted = InOrder::new(sink);
            sink = &mut sorted;
        }
        let mut on_clock = OnClock::new(self.clock, sink);
        let warnings = self
            .inputs
            .read(&mut on_clock)
            .map(|all| [all, on_clock.warnings()].concat());
        watched.progress.finish_and_clear();
        warnings?.iter().for_each(|text| warn(text));
        watched.report(self.window);
        Ok(())
    }
}

/// Shows progress, and keeps what processes say of themselves.
struct Watched<'a> {
    sink: &'a mut dyn Sink,
    progress: ProgressBar,
    events: u64,
    notices: Vec<String>,
}

impl<'a> Watched<'a> {
    fn new(sink: &'a mut dyn Sink) -> Result<Self> {
        let style = ProgressStyle::with_template("rocpd: {human_pos} records in {elapsed}")?;
        let progress = ProgressBar::no_length().with_style(style);
        Ok(Self {
            sink,
            progress,
            events: 0,
            notices: Vec::new(),
        })
    }

    fn report(&self, window: Option<Window>) {
        self.notices
            .iter()
            .take(TOLD_NOTICES)
            .for_each(|text| warn(text));
        if self.notices.len() > TOLD_NOTICES {
            warn(&format!(
                "and {} more such notices",
                self.notices.len() - TOLD_NOTICES
            ));
        }
        match window {
            _ if self.events > 0 => {}
            Some(window) => warn(&format!("no record lies {window}")),
            None => warn("the input holds no records"),
        }
    }
}

impl Sink for Watched<'_> {
    fn begin(&mut self, process: &Process) -> Result<()> {
        self.sink.begin(process)
    }

    fn event(&mut self, process: &Process, event: &Event<'_>) -> Result<()> {
        self.events += 1;
        if self.events.is_multiple_of(EVENTS_PER_TICK) {
            self.progress.set_position(self.events);
        }
        self.sink.event(process, event)
    }

    fn end(&mut self, process: &Process) -> Result<()> {
        let pid = process.pid;
        for notice in &process.notices {
            self.notices.push(format!(
                "process {pid}: {}",
                rocprof_text::tally(notice.count, &notice.meaning)
            ));
        }
        if let Ending::Signal(number) = process.ending {
            self.notices
                .push(format!("process {pid} was ended by signal {number}"));
        }
        self.sink.end(process)
    }
}
