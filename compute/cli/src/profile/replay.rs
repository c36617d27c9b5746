//! Runs the program once for each pass that the journal lacks, or once for all.

use std::collections::HashSet;
use std::fs::File;
use std::time::Instant;

use super::workload::TRACE;
use anyhow::{Context, Result, anyhow, ensure};
use rocprof_formats::Stats;
use rocprof_formats::recording::{COUNTER_FAILURES, Recording};
use rocprof_formats::recording::{Exported, Lister};
use rocprof_launcher::Tracing;
use rocprof_launcher::output::keep;
use rocprof_launcher::{Ending, Input, Sighting, signal_name};
use rocprof_metrics::counting::Collection;
use rocprof_protocol::pc_sampling::Sampling;
use rocprof_text::{counted, duration};

use crate::profile::journal::{Journal, Run};
use crate::profile::plan::Pass;
use crate::profile::readings::{Collected, Collector};
use crate::profile::{Job, code};

/// The passes that take turns in one run, with their numbers.
type Turns<'a> = Vec<(usize, &'a Pass)>;

/// Why the last run was not finished.
pub struct Stop {
    pub cause: String,
    /// With which the user asked us to stop.
    pub signal: Option<i32>,
}

pub struct Replay<'a> {
    job: &'a Job<'a>,
    runs: Vec<(Turns<'a>, Collection)>,
    sampling: Option<Sampling>,
}

impl<'a> Replay<'a> {
    /// Fails for all that is known to be wrong before a launch.
    pub fn new(job: &'a Job<'a>) -> Result<Self> {
        let passes: Turns<'a> = job.plan.passes.iter().enumerate().collect();
        let per_run = if job.arguments.multiplex {
            passes.len()
        } else {
            1
        };
        let run = |turns: &[(usize, &'a Pass)]| Ok((turns.to_vec(), collection(job, turns)?));
        let request = || {
            job.arguments
                .sampling
                .request(&mut |warning| job.warn(warning))
        };
        Ok(Self {
            job,
            sampling: job.arguments.samples().then(request).transpose()?,
            runs: passes.chunks(per_run).map(run).collect::<Result<_>>()?,
        })
    }

    /// The runs in order. After a stop, the last has only what was counted until then.
    pub fn run(&self, journal: &Journal) -> Result<(Vec<Run>, Option<Stop>)> {
        let earlier: Vec<Option<Run>> = (0..self.runs.len())
            .map(|number| journal.finished(number))
            .collect();
        let to_do = earlier.iter().filter(|run| run.is_none()).count();
        self.announce(to_do);
        let (input, started) = (
            Input::for_runs(to_do + usize::from(self.job.arguments.traces()))?,
            Instant::now(),
        );
        let (mut runs, mut done, mut said) = (Vec::new(), 0, HashSet::new());
        let mut warn_once = |warning: &str| {
            if said.insert(warning.to_owned()) {
                self.job.warn(warning);
            }
        };
        for (number, earlier) in earlier.into_iter().enumerate() {
            if let Some(run) = earlier {
                runs.push(run);
                continue;
            }
            if self.runs.len() > 1 {
                let left_ns =
                    started.elapsed().as_nanos() as f64 / done as f64 * (to_do - done) as f64;
                let left = (done > 0).then(|| format!(", about {} left", duration(left_ns)));
                self.job.note(&format!(
                    "pass {} of {}{}",
                    number + 1,
                    self.runs.len(),
                    left.unwrap_or_default()
                ));
            }
            let (run, stop) = input.replay(|| self.once(number, journal, &mut warn_once))?;
            runs.push(run);
            if stop.is_some() {
                return Ok((runs, stop));
            }
            done += 1;
        }
        if self.job.arguments.traces() {
            let what = if self.sampling.is_some() {
                "sampling the kernels"
            } else {
                "tracing the operators"
            };
            self.job.note(&format!("{what}, in one more run"));
            input.replay(|| self.trace(journal, &mut warn_once))?;
        }
        Ok((runs, None))
    }

    /// Counting stretches a program's timeline, so its trace comes from a run of its own.
    fn trace(&self, journal: &Journal, warn: &mut dyn FnMut(&str)) -> Result<()> {
        let plan = rocprof_launcher::Plan {
            command: self.job.arguments.command.clone(),
            output_folder: journal.folder().to_owned(),
            tracing: Tracing::KERNELS
                | Tracing::COPIES
                | Tracing::HIP_RUNTIME
                | Tracing::MARKERS
                | Tracing::RCCL
                | Tracing::CODE,
            torch: self.job.arguments.torch_trace,
            sampling: self.sampling.clone(),
            serves_no_tools: !self.job.arguments.serve_tools,
            ..Default::default()
        };
        let run = rocprof_launcher::run(&plan, warn)?;
        let mut recording = Recording::open(&run.recording).map_err(|cause| anyhow!(cause))?;
        let manifest = recording.manifest.clone();
        // Reading it makes its listings.
        recording.lister = Some(Lister::of_own_run(&manifest.live_folder));
        recording
            .stream(&mut Stats::default())
            .map_err(|cause| anyhow!(cause))?;
        recording
            .lister
            .iter()
            .flat_map(Lister::troubles)
            .for_each(|trouble| warn(&trouble));
        let exported = Exported {
            selection: Default::default(),
        };
        let kept = keep(
            &run.recording,
            &manifest,
            exported,
            &journal.folder().join(TRACE),
        );
        rocprof_launcher::discard(&run.recording, &manifest, false);
        let has_ended_well = run.ending == Ending::Exit(0) || self.job.arguments.ignore_exit_status;
        ensure!(
            has_ended_well && run.stop_request.is_none(),
            "the program did not finish while it was traced; the same command carries on from there"
        );
        rocprof_launcher::release_signals();
        kept
    }

    fn announce(&self, to_do: usize) {
        let (plan, target) = (&self.job.plan, self.job.machine.gpus[0].catalog.target());
        let counters = plan
            .passes
            .iter()
            .flat_map(|pass| &pass.requests)
            .collect::<HashSet<_>>()
            .len();
        let (counters, passes) = (
            counted(counters as u64, "counter", "counters"),
            plan.passes.len(),
        );
        self.job.note(&match self.runs.len() {
            all if to_do < all => format!("carrying on after {} of {all} passes; --restart begins again", all - to_do),
            1 if passes > 1 => format!("collecting {counters} on {target} in one run, in {passes} groups that take turns"),
            1 => format!("collecting {counters} on {target} in one pass"),
            all => format!("collecting {counters} on {target} in {all} passes, each a run of the program (-b and --multiplex need fewer)"),
        });
    }

    fn once(
        &self,
        number: usize,
        journal: &Journal,
        warn: &mut dyn FnMut(&str),
    ) -> Result<(Run, Option<Stop>)> {
        let (turns, collection) = &self.runs[number];
        let plan = rocprof_launcher::Plan {
            command: self.job.arguments.command.clone(),
            output_folder: journal.folder().to_owned(),
            counting: Some(collection.request(&self.job.machine)?),
            serves_no_tools: !self.job.arguments.serve_tools,
            ..Default::default()
        };
        let values = journal.begin(number)?;
        self.job.machine.warn_once(warn);
        let sources = code::of_command(&self.job.arguments.words());
        let launched = rocprof_launcher::run(&plan, warn)?;
        let Collected {
            mut readings,
            has_values,
            notices,
        } = read(&launched, turns, &values)?;
        readings.code.extend(sources);
        // A program may generate code anew each time, or in a temporary folder.
        readings
            .code
            .retain(|path, then| code::is_current(path, then));
        let was_refused = notices
            .iter()
            .any(|it| COUNTER_FAILURES.contains(&it.name.as_str()));
        for notice in notices {
            warn(&rocprof_text::tally(notice.count, &notice.meaning));
        }
        let (run, mut stop) = (Run { readings, values }, self.stop(number, &launched));
        let is_empty = run.readings.dispatches.is_empty();
        if stop.is_none() && !has_values && (was_refused || !is_empty) {
            let cause = format!(
                "counting failed in pass {}: no dispatch has a value",
                number + 1
            );
            stop = Some(Stop {
                cause,
                signal: None,
            });
        }
        if stop.is_none() {
            // A later pass that is empty is reported as not matching the first.
            ensure!(
                !is_empty || number > 0,
                "nothing was counted: {}",
                self.why_empty(&launched)
            );
            journal.finish(number, &run)?;
            // With the pass safe, a signal may end us again.
            rocprof_launcher::release_signals();
        }
        Ok((run, stop))
    }

    fn stop(&self, number: usize, run: &rocprof_launcher::Run) -> Option<Stop> {
        // A program that handles the signal and exits with 0 has still not done all its work.
        let cause = match (run.stop_request, run.ending) {
            (Some(signal), _) => format!("interrupted by {}", signal_name(signal)),
            (None, Ending::Exit(0)) => return None,
            _ if self.job.arguments.ignore_exit_status => return None,
            (None, Ending::Exit(status)) => format!("the program exited with status {status}"),
            (None, Ending::Signal(signal) | Ending::LeftRunning(signal)) => {
                format!("{} ended the program", signal_name(signal))
            }
        };
        let remedy = if run.stop_request.is_none() {
            " (--ignore-exit-status accepts that)"
        } else {
            ""
        };
        let cause = format!(
            "{cause} in pass {} of {}{remedy}",
            number + 1,
            self.runs.len()
        );
        Some(Stop {
            cause,
            signal: run.stop_request,
        })
    }

    fn why_empty(&self, run: &rocprof_launcher::Run) -> String {
        if !run.saw(Sighting::LibraryLoaded) {
            return "the profiler was not loaded; a static or set-user-ID program cannot be profiled".to_owned();
        }
        if !run.saw(Sighting::RuntimeHooked) {
            return "the program did not use a GPU, or its runtime found none; rocprofv3 --doctor checks this machine".to_owned();
        }
        let gpus: Vec<String> = self
            .job
            .machine
            .gpus
            .iter()
            .map(|gpu| gpu.index.to_string())
            .collect();
        let filter = if self.job.arguments.selection().keeps_everything() {
            ""
        } else {
            " that the kernel filter keeps"
        };
        format!(
            "the program ran no kernel{filter} on GPU {}",
            gpus.join(", ")
        )
    }
}

fn collection(job: &Job<'_>, turns: &[(usize, &Pass)]) -> Result<Collection> {
    let mut groups = Vec::new();
    for (_, pass) in turns {
        groups.extend(
            job.machine
                .plan(&pass.requests, &mut |warning| job.warn(warning))?,
        );
    }
    ensure!(
        groups.len() == turns.len(),
        "a planned pass does not fit the GPU"
    );
    let mut columns = turns.iter().flat_map(|(_, pass)| &pass.columns);
    let collection = Collection {
        groups,
        selection: job.arguments.selection(),
        per_instance: columns.any(|column| column.counter.ends_with(']')),
        ..Collection::default()
    };
    collection.request(&job.machine)?;
    Ok(collection)
}

fn read(run: &rocprof_launcher::Run, turns: &[(usize, &Pass)], values: &File) -> Result<Collected> {
    let recording = Recording::open(&run.recording).map_err(|cause| anyhow!(cause))?;
    let mut collector = Collector::new(turns, values);
    let streamed = recording
        .stream(&mut collector)
        .map_err(|cause| anyhow!(cause));
    let collected = streamed.and_then(|()| Ok(collector.finish()?));
    let collected = collected
        .with_context(|| format!("cannot store the counters of {}", run.recording.display()))?;
    rocprof_launcher::discard(&run.recording, &recording.manifest, false);
    Ok(collected)
}
