//! Child processes that cannot outlast a test: each runs in a process group of its own, under a
//! time limit, and the group is killed when the test is done with it.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

/// Far more than any run needs, even on a loaded machine. It is there to turn a hang into a failure.
const TIME_LIMIT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(5);

/// Sends `signal` to a process, or to a process group if `pid` is negative.
#[allow(unsafe_code)]
pub fn send_signal(pid: i32, signal: i32) -> bool {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(pid, signal) == 0 }
}

/// Starts the program as a terminal would, however the tests were started: a shell ignores Ctrl-C
/// for its background jobs. Programs that crash on purpose leave no core file.
#[allow(unsafe_code)]
fn reset_inheritance(command: &mut Command) {
    let no_core = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: both calls may be made between `fork` and `exec`.
    unsafe {
        command.pre_exec(move || {
            for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP] {
                libc::signal(signal, libc::SIG_DFL);
            }
            libc::setrlimit(libc::RLIMIT_CORE, &no_core);
            Ok(())
        })
    };
}

pub struct Running {
    child: Child,
    description: String,
    deadline: Instant,
    // Files rather than pipes, which a surviving grandchild would hold open.
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let append = |file: &NamedTempFile| fs::File::options().append(true).open(file).unwrap();
        command
            .stdout(append(&stdout))
            .stderr(append(&stderr))
            .process_group(0);
        reset_inheritance(command);
        let words = [command.get_program()]
            .into_iter()
            .chain(command.get_args());
        let description = format!("{:?}", words.collect::<Vec<_>>());
        Self {
            child: command
                .spawn()
                .unwrap_or_else(|e| panic!("cannot run {description}: {e}")),
            description,
            deadline: Instant::now() + TIME_LIMIT,
            stdout,
            stderr,
        }
    }

    /// The process's id, which is also that of its group.
    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    /// Waits until a line `label NUMBER` has been printed, and returns the number.
    #[track_caller]
    pub fn wait_for(&mut self, label: &str) -> u64 {
        loop {
            let ended = self.child.try_wait().unwrap().is_some();
            if let Some(number) = numbers(&text_of(&self.stdout), label).next() {
                return number;
            }
            assert!(
                !ended,
                "it ended without printing {label}: {}",
                self.report()
            );
            self.pause();
        }
    }

    /// Waits for the process itself. Others of its group live on until `self` is dropped.
    #[track_caller]
    pub fn finish(&mut self) -> Finished {
        loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                if thread::current().name() != Some("main") {
                    // Only a failed test shows this. A benchmark, on the main thread, always would.
                    println!("{status}: {}", self.report());
                }
                return Finished {
                    status,
                    stdout: text_of(&self.stdout),
                    stderr: text_of(&self.stderr),
                };
            }
            self.pause();
        }
    }

    #[track_caller]
    fn pause(&self) {
        assert!(
            Instant::now() < self.deadline,
            "out of time: {}",
            self.report()
        );
        sleep(POLL);
    }

    fn report(&self) -> String {
        let start = |file| text_of(file).chars().take(3000).collect::<String>();
        let (stdout, stderr) = (start(&self.stdout), start(&self.stderr));
        format!(
            "{}\n--- stdout\n{stdout}--- stderr\n{stderr}",
            self.description
        )
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        send_signal(-self.pid(), libc::SIGKILL);
        let _ = self.child.wait();
    }
}

fn text_of(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
}

fn numbers<'a>(text: &'a str, label: &'a str) -> impl Iterator<Item = u64> + 'a {
    let lines = text
        .split_inclusive('\n')
        .filter(|line| line.ends_with('\n'));
    lines.filter_map(move |line| {
        let rest = line.strip_prefix(label)?.strip_prefix([' ', '\t'])?;
        rest.split_whitespace().next()?.parse().ok()
    })
}

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.status.success(), "{}\n{}", self.status, self.stderr);
        self
    }

    /// The number in each line `label NUMBER` of the standard output.
    pub fn numbers(&self, label: &str) -> Vec<u64> {
        numbers(&self.stdout, label).collect()
    }

    /// The number in the only such line.
    #[track_caller]
    pub fn number(&self, label: &str) -> u64 {
        match self.numbers(label)[..] {
            [number] => number,
            _ => panic!("expected one line of {label} in:\n{}", self.stdout),
        }
    }
}
