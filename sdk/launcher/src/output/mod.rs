//! What the commands that run a program share: the names of their files, and their messages.

mod destination;
mod in_flight;
mod kept;
pub mod messages;
mod namer;
mod placeholders;
pub mod report;

use std::process::ExitCode;
use std::{fmt, io};

use crate::NotStarted;
use anyhow::Result;

pub use destination::{DEFAULT_PREFIX, Destination, suffixed};
pub use in_flight::InFlight;
pub use kept::keep;
pub use namer::Namer;
pub use placeholders::{Launch, Subject};

/// A mistake in how the command was called.
#[derive(Debug)]
pub struct Usage(pub String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// Runs a command, and turns its error into a message and an exit status.
pub fn main(command: &'static str, run: fn() -> Result<()>) -> ExitCode {
    messages::set_command(command);
    let Err(error) = run() else {
        return ExitCode::SUCCESS;
    };
    if let Some(from_clap) = error.downcast_ref::<clap::Error>() {
        if !from_clap.use_stderr() {
            from_clap.exit();
        }
        let text = format!("{command}: {from_clap}");
        let lines: Vec<_> = text.lines().map(str::to_owned).collect();
        messages::lines(messages::Level::Error, &lines);
        return ExitCode::from(2);
    }
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    messages::error(&format!("{error:#}"));
    let failure = error
        .downcast_ref::<NotStarted>()
        .map_or(1, NotStarted::status);
    ExitCode::from(if error.is::<Usage>() { 2 } else { failure })
}
