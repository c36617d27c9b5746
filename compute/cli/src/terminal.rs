//! Messages, progress, and what the terminal can show.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rocprof_text::printable;

pub const COMMAND: &str = "rocprof-compute";
/// The memory chart needs this much.
const NARROWEST: usize = 72;
const WIDEST: usize = 1000;
/// Less is read before a bar could be seen.
const BYTES_WORTH_A_BAR: u64 = 32 << 20;
const RECORDS_WORTH_A_COUNT: u64 = 500_000;

pub fn complain(kind: &str, message: &str) {
    // In one piece, as the ranks of a job share the stream.
    let line = format!("{COMMAND}: {kind}: {}\n", printable(message));
    // With stderr closed there is nobody left to tell.
    let _ = io::stderr().write_all(line.as_bytes());
}

/// `COLUMNS`, or the terminal's own width, or a width that suits a file.
pub fn width(is_for_stdout: bool) -> usize {
    let asked = env::var("COLUMNS")
        .ok()
        .and_then(|columns| columns.parse().ok());
    let own = || terminal_size::terminal_size_of(io::stdout()).filter(|_| is_for_stdout);
    asked
        .or_else(|| own().map(|(width, _)| usize::from(width.0)))
        .unwrap_or(100)
        .clamp(NARROWEST, WIDEST)
}

pub fn wants_colour() -> bool {
    let is_refused = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    io::stdout().is_terminal()
        && !is_refused
        && env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// No locale at all is usual in containers, whose terminals do show Unicode.
pub fn lacks_unicode() -> bool {
    let set = |name| env::var(name).ok().filter(|locale| !locale.is_empty());
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(set);
    locale.is_some_and(|locale| {
        !locale
            .to_ascii_lowercase()
            .replace('-', "")
            .contains("utf8")
    })
}

/// A bar on stderr, if that is a terminal, which appears only for a large input.
#[derive(Default)]
pub struct Reading(Option<ProgressBar>);

impl Reading {
    pub fn update(&mut self, done: u64, total: u64) -> ControlFlow<()> {
        if total >= BYTES_WORTH_A_BAR {
            let template = "Reading {wide_bar} {bytes}/{total_bytes}, {eta} left";
            let style = || {
                ProgressStyle::with_template(template)
                    .unwrap_or_else(|_| ProgressStyle::default_bar())
            };
            self.0
                .get_or_insert_with(|| ProgressBar::new(total).with_style(style()))
                .set_position(done);
        }
        ControlFlow::Continue(())
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        if let Some(bar) = &self.0 {
            bar.finish_and_clear();
        }
    }
}

/// Like [`Reading`], for a trace, whose number of records is not known beforehand.
#[derive(Default)]
pub struct Counting(Option<ProgressBar>);

impl Counting {
    pub fn update(&mut self, records: u64) -> ControlFlow<()> {
        if records >= RECORDS_WORTH_A_COUNT {
            let style = ProgressStyle::with_template("Reading {spinner} {human_pos} records");
            let spinner = || {
                ProgressBar::new_spinner()
                    .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
                    .with_finish(ProgressFinish::AndClear)
            };
            self.0.get_or_insert_with(spinner).set_position(records);
        }
        ControlFlow::Continue(())
    }
}
