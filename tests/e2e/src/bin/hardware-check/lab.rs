//! Runs commands in a folder of their own, and reads back what they recorded.

use std::collections::BTreeMap;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf, absolute};
use std::process::{Command, Stdio};

use anyhow::{Result, anyhow, ensure};
use rocprof_events::{Dispatch, Event, MemoryCopy, Process, Sink};
use rocprof_test_harness::{Finished, Running};

/// Stands for the path of the test program in a command line.
const STEPS: &str = "steps";

pub struct Lab {
    commands: PathBuf,
    steps: PathBuf,
    pub folder: PathBuf,
}

impl Lab {
    pub fn new(commands: &Path, steps: &Path, folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Self {
            commands: absolute(commands)?,
            steps: absolute(steps)?,
            folder: folder.to_owned(),
        })
    }

    pub fn within(&self, folder: &str) -> Result<Self> {
        Self::new(&self.commands, &self.steps, &self.folder.join(folder))
    }

    pub fn attempt(&self, program: &str, arguments: &str) -> Result<Finished> {
        let mut command = Command::new(match program {
            STEPS => self.steps.clone(),
            _ => self.commands.join(program),
        });
        command.current_dir(&self.folder).stdin(Stdio::null());
        for word in arguments.split_whitespace() {
            match word {
                STEPS => command.arg(&self.steps),
                _ => command.arg(word),
            };
        }
        // The harness panics at its time limit, and a hang is a result to report.
        catch_unwind(AssertUnwindSafe(|| Running::start(&mut command).finish()))
            .map_err(|_| anyhow!("{program} {arguments}: it did not start, or did not end in time"))
    }

    /// The command must succeed.
    pub fn run(&self, program: &str, arguments: &str) -> Result<Finished> {
        let finished = self.attempt(program, arguments)?;
        let Finished { status, stderr, .. } = &finished;
        ensure!(
            status.success(),
            "{program} {arguments}: {status}\n{}",
            stderr.trim_end()
        );
        Ok(finished)
    }

    /// Runs the steps under `rocprofv3`.
    pub fn trace(&self, options: &str, steps: &str) -> Result<(Finished, Seen)> {
        let arguments = format!("{options} -f json -d . -o run -- steps {steps}");
        Ok((
            self.run("rocprofv3", &arguments)?,
            self.read("run_results.json")?,
        ))
    }

    /// A file that admits to any loss is an error.
    pub fn read(&self, file: &str) -> Result<Seen> {
        let mut seen = Seen::default();
        let warnings = rocprof_formats::read(&[self.folder.join(file)], &mut seen);
        let mut troubles = warnings.map_err(|error| anyhow!("{error}"))?;
        troubles.append(&mut seen.notices);
        ensure!(troubles.is_empty(), "{file}: {}", troubles.join("; "));
        seen.dispatches.sort_by_key(|(_, dispatch)| dispatch.id);
        Ok(seen)
    }
}

#[derive(Default)]
pub struct Seen {
    dispatches: Vec<(String, Dispatch)>,
    /// The function of each correlation id.
    pub calls: BTreeMap<u64, String>,
    pub copies: Vec<MemoryCopy>,
    /// For each counted dispatch, its kernel and the counters that have a value.
    pub counters: Vec<(String, BTreeMap<String, f64>)>,
    notices: Vec<String>,
    /// The dispatch and the instruction of each PC sample.
    pub samples: Vec<(u64, String)>,
}

impl Seen {
    /// The dispatches of the test program's `busy` kernel, which must be `count`.
    pub fn busy(&self, count: usize) -> Result<Vec<Dispatch>> {
        let found = self
            .dispatches
            .iter()
            .filter(|it| it.0.starts_with("busy("));
        let found: Vec<Dispatch> = found.map(|it| it.1).collect();
        ensure!(
            found.len() == count,
            "{count} kernels were launched and {} recorded",
            found.len()
        );
        Ok(found)
    }
}

impl Sink for Seen {
    fn event(&mut self, process: &Process, event: &Event<'_>) -> rocprof_events::Result<()> {
        match *event {
            Event::Dispatch(it) => self.dispatches.push((process[it.kernel].name.clone(), it)),
            Event::Copy(copy) => self.copies.push(copy),
            Event::PcSample(it) => self
                .samples
                .push((it.dispatch.0, it.instruction.to_owned())),
            Event::Call(call) => {
                let name = process[call.function].name.clone();
                self.calls.insert(call.correlation.0, name);
            }
            Event::Counters(counters) => {
                let values = counters.values.iter();
                let values =
                    values.filter_map(|it| Some((process[it.counter].name.clone(), it.value?)));
                let kernel = process[counters.dispatch.kernel].name.clone();
                self.counters.push((kernel, values.collect()));
            }
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self, process: &Process) -> rocprof_events::Result<()> {
        // An old runtime cannot report scratch memory, which is no loss.
        let notices = process
            .notices
            .iter()
            .filter(|it| it.name != "scratch_unsupported");
        self.notices
            .extend(notices.map(|it| format!("{} {}", it.count, it.meaning)));
        Ok(())
    }
}

/// The numbers that the program printed after this label, of which there must be some.
pub fn printed(run: &Finished, label: &str) -> Result<Vec<u64>> {
    let numbers = run.numbers(label);
    ensure!(
        !numbers.is_empty(),
        "the program printed no {label}:\n{}",
        run.stdout
    );
    Ok(numbers)
}
