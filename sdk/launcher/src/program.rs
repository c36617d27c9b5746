//! The traced program as our child: starting it, relaying signals, and ending as it did.

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Child, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use anyhow::{Context, Result};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use crate::groups::{group_of, own_group};
use crate::signals::{self, Held, Witness};

/// How long a signal takes to reach every process of a group or job.
const DELIVERY_TIME: Duration = Duration::from_millis(20);
/// How long the program has to end once we have decided not to wait for it.
const GRACE: Duration = Duration::from_secs(2);
/// Two requests to stop this close together mean that the user will not wait.
const INSISTENCE: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exit(i32),
    Signal(i32),
    /// We were asked to stop with this signal, and the program carried on.
    LeftRunning(i32),
}

impl Ending {
    fn of(status: ExitStatus) -> Self {
        let signal = || Ending::Signal(status.signal().unwrap_or(libc::SIGKILL));
        status.code().map_or_else(signal, Ending::Exit)
    }

    /// Ends this process as the program ended.
    pub fn imitate(self) -> ! {
        match self {
            Ending::Exit(status) => process::exit(status),
            Ending::Signal(signal) | Ending::LeftRunning(signal) => {
                // A core of ours would overwrite the program's.
                let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
                signals::die_by(signal);
                process::exit(128 + signal)
            }
        }
    }
}

/// The name of a signal, such as `SIGKILL`.
pub fn signal_name(signal: i32) -> String {
    let names = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD \
                 CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
    let name = names
        .split(' ')
        .zip(1..)
        .find(|&(_, number)| number == signal);
    name.map_or_else(
        || format!("signal {signal}"),
        |(name, _)| format!("SIG{name}"),
    )
}

/// The program could not be started.
#[derive(Debug)]
pub struct NotStarted {
    program: OsString,
    cause: io::Error,
}

impl NotStarted {
    /// The status that a shell would exit with.
    pub fn status(&self) -> u8 {
        if self.cause.kind() == io::ErrorKind::NotFound {
            127
        } else {
            126
        }
    }
}

impl fmt::Display for NotStarted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot run {}: {}", self.program.display(), self.cause)
    }
}

impl std::error::Error for NotStarted {}

fn launch<T>(words: &[OsString], start: impl FnOnce(&mut Command) -> io::Result<T>) -> Result<T> {
    let (program, arguments) = words.split_first().context("no program to run")?;
    let mut command = Command::new(program);
    signals::restore_for(command.args(arguments));
    let program = program.clone();
    Ok(start(&mut command).map_err(|cause| NotStarted { program, cause })?)
}

/// Becomes the program, with nothing injected. Returns only if it cannot be started.
pub fn become_program(command: &[OsString]) -> Result<std::convert::Infallible> {
    launch(command, |command| Err(command.exec()))
}

/// Runs the program with nothing injected.
pub fn run_untraced(command: &[OsString]) -> Result<Ending> {
    launch(command, Command::status).map(Ending::of)
}

/// While one of these exists the launcher does not ask how the program ended. A thread that stops
/// the program with `ptrace` needs that, since the kernel would report the stop to either of them.
pub struct Stopping(());

fn stoppers() -> MutexGuard<'static, usize> {
    static COUNT: Mutex<usize> = Mutex::new(0);
    COUNT.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Stopping {
    pub fn begin() -> Self {
        *stoppers() += 1;
        Self(())
    }
}

impl Drop for Stopping {
    fn drop(&mut self) {
        *stoppers() -= 1;
    }
}

pub struct Program {
    child: Child,
    held: Held,
    witness: Option<Witness>,
    last_stop_request: Option<(Instant, i32)>,
    /// When we give up waiting, and for which signal.
    deadline: Option<(Instant, i32)>,
}

impl Program {
    pub fn start(command: &[OsString], variables: Vec<(&str, OsString)>) -> Result<Self> {
        let held = Held::new();
        Ok(Self {
            child: launch(command, |command| command.envs(variables).spawn())?,
            witness: Witness::new(),
            held,
            last_stop_request: None,
            deadline: None,
        })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The last signal with which we were asked to stop.
    pub fn stop_request(&self) -> Option<i32> {
        self.last_stop_request.map(|(_, signal)| signal)
    }

    /// Waits a while, relaying any signal. Returns how the program ended, if it has.
    pub fn wait(
        &mut self,
        timeout: Duration,
        warn: &mut dyn FnMut(&str),
    ) -> Result<Option<Ending>> {
        let left = self
            .deadline
            .map(|(deadline, _)| deadline.saturating_duration_since(Instant::now()));
        if let Some(signal) = self
            .held
            .next(left.map_or(timeout, |left| left.min(timeout)))
        {
            self.relay(signal);
            self.consider_leaving(signal);
        }
        let status = match *stoppers() {
            0 => self.child.try_wait(),
            _ => Ok(None),
        };
        if let Some(status) = status.context("cannot wait for the program")? {
            return Ok(Some(Ending::of(status)));
        }
        let overdue = self
            .deadline
            .filter(|(deadline, _)| Instant::now() >= *deadline);
        Ok(overdue.map(|(_, signal)| {
            warn(&format!(
                "the program did not stop for {}; writing what has been recorded",
                signal_name(signal)
            ));
            Ending::LeftRunning(signal)
        }))
    }

    fn relay(&mut self, signal: i32) {
        thread::sleep(DELIVERY_TIME);
        let was_widespread = self
            .witness
            .as_ref()
            .is_some_and(|witness| witness.has_had(signal));
        if was_widespread {
            self.witness = Witness::new();
        }
        let is_in_our_group = group_of(self.pid()) == Some(own_group());
        if !(was_widespread && is_in_our_group) {
            signals::send(self.pid(), signal);
        }
    }

    /// A program that handles a request to stop is waited for, as it may be saving its work or be
    /// interactive. One that ignores it is not, nor one that the user insists on stopping.
    fn consider_leaving(&mut self, signal: i32) {
        if !signals::STOP_REQUESTS.contains(&signal) || signals::is_ignored(signal) {
            return;
        }
        let previous = self.last_stop_request.replace((Instant::now(), signal));
        let insists =
            signal == libc::SIGINT && previous.is_some_and(|(time, _)| time.elapsed() < INSISTENCE);
        if insists || signals::is_in_status(self.pid(), "SigIgn", signal) {
            self.deadline
                .get_or_insert((Instant::now() + GRACE, signal));
        }
    }
}
