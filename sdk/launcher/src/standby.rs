//! Runs a program with nothing recorded, ready for [`attach`](crate::attach).

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use rocprof_protocol::live::{Arena, Tracing, is_held};

use crate::program::Program;
use crate::{Ending, Plan, create_control, environment, folders, library, running};

/// How often the files of processes that have gone are removed. Between these times we only wake for a signal.
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// How long an attached command has to take the last records, once the program has ended.
const PATIENCE: Duration = Duration::from_secs(30);

/// The plan's counters and its frameworks are prepared for. What to trace is for each attach to say.
pub fn stand_by(plan: &Plan, started: &dyn Fn(u32), warn: &mut dyn FnMut(&str)) -> Result<Ending> {
    let plan = Plan {
        tracing: Tracing::STANDBY | Tracing::ATTACHABLE,
        ..plan.clone()
    };
    let (library, live) = (library::unpack()?, folders::create_live(warn)?);
    let control =
        create_control(&plan, live.path()).with_context(|| live.path().display().to_string())?;
    let mut program = Program::start(
        &plan.command,
        environment::variables(&plan, Some(&library), live.path(), warn)?,
    )?;
    control.set_program(program.pid());
    started(program.pid());
    loop {
        if let Some(ending) = program.wait(SWEEP_INTERVAL, warn)? {
            running::take_turn(live.path(), PATIENCE);
            return Ok(ending);
        }
        if let Some(_turn) = running::take_turn(live.path(), Duration::ZERO) {
            let arenas = folders::recorded_files(live.path()).filter(|path| {
                path.extension()
                    .is_some_and(|found| found == Arena::EXTENSION)
            });
            arenas
                .filter(|path| !is_held(path))
                .for_each(|path| drop(fs::remove_file(path)));
        }
    }
}
