//! `rocprof-compute profile`: plan the passes, run them, join them and write a workload folder.
//!
//! ```
//! use rocprof_metrics::{Catalog, panels::Panels};
//! use rocprof_compute::profile::{Block, Plan};
//!
//! let catalog = Catalog::builtin("gfx90a")?;
//! let panels = Panels::for_lineage(catalog.lineage())?;
//! let plan = Plan::new(&catalog, &panels, &[Block::parse("2.1.14")?], 32)?;
//! assert_eq!(plan.passes.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod code;
mod csv;
mod journal;
mod plan;
mod readings;
mod replay;
mod roofline;
mod system;
mod warnings;
mod workload;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail};
use rocprof_launcher::Ending;
use rocprof_metrics::counting::{Gpu, Machine};
use rocprof_metrics::panels::{Id, Panels};
use rocprof_run::counters::{JoinMode, JoinRules, Joined, Passes, Workload};
use rocprof_text::{counted, shell_word};
use serde_json::json;

pub use arguments::{Arguments, Block};
pub use plan::{Column, Pass, Plan};

use arguments::JoinType;
use journal::{Journal, Run};
use replay::{Replay, Stop};
use system::System;
use workload::Export;

/// The benchmarks run in a copy of the present command, which must give [`run`] this subcommand.
pub const SUBCOMMAND: &str = "profile";
/// Where the counters of a stopped profile go, so that they never replace a whole workload.
const UNFINISHED: &str = "unfinished";
/// Variables that change which kernels run, or where.
const STEERING: [&str; 6] = ["HIP_", "HSA_", "ROCR_", "CUDA_", "GPU_", "OMP_"];

/// A finished workload.
pub struct Profiled {
    /// Its path is the folder that was written.
    pub workload: Workload,
    /// What its counters were chosen for; empty for everything.
    pub panels: Vec<Id>,
    /// A trace lies in its folder too.
    pub has_trace: bool,
}

/// Profiles the program. `say` shows a message of the kind `note`, `warning` or `error`.
///
/// Gives `None` in the process that runs the benchmarks. If a signal interrupts the program, it
/// ends this process too, once what was counted is written.
pub fn run(arguments: &Arguments, say: &dyn Fn(&str, &str)) -> Result<Option<Profiled>> {
    if let Some(request) = &arguments.worker_request {
        return crate::microbenchmarks::serve(request).map(|()| None);
    }
    let job = Job::new(arguments, say)?;
    let replay = Replay::new(&job)?;
    // The benchmarks must run at the clocks of the passes, or their ceilings would be out of reach.
    let _clocks = job.machine.hold_clocks()?;
    let folder = arguments.folder(&System(&job.machine.gpus[0]).model());
    let journal = job.open_journal(&folder)?;
    let (runs, stop) = match replay.run(&journal) {
        Ok(replayed) => replayed,
        Err(error) => {
            if journal.finished(0).is_none() {
                journal.close();
                // It goes only if it is empty.
                let _ = fs::remove_dir(&folder);
            }
            return Err(error);
        }
    };
    if let Some(stop) = stop {
        let message = job.salvage(&stop, &runs, &journal, &folder)?;
        let Some(signal) = stop.signal else {
            bail!(message)
        };
        say("error", &message);
        Ending::Signal(signal).imitate();
    }
    let joined = job.finish(runs, journal, &folder)?;
    Ok(Some(Profiled {
        workload: Workload::of_joined(&folder, joined)?,
        panels: arguments.panels(),
        has_trace: arguments.traces(),
    }))
}

/// What is to be counted, and where.
struct Job<'a> {
    arguments: &'a Arguments,
    /// GPUs of one model, and at least one.
    machine: Machine,
    panels: Panels,
    plan: Plan,
    say: &'a dyn Fn(&str, &str),
}

impl<'a> Job<'a> {
    fn new(arguments: &'a Arguments, say: &'a dyn Fn(&str, &str)) -> Result<Self> {
        let machine = one_model(Machine::present(&[], arguments.device.as_slice())?, say)?;
        let gpu = &machine.gpus[0];
        let panels = Panels::for_lineage(gpu.catalog.lineage())?;
        if panels.tables.is_empty() {
            bail!(
                "there are no panels for {}; rocprofv3 --pmc collects its counters",
                gpu.catalog.target()
            );
        }
        let channels = System(gpu).l2_channels().unwrap_or(0);
        let plan = Plan::new(&gpu.catalog, &panels, &arguments.blocks(), channels)?;
        Ok(Self {
            arguments,
            machine,
            panels,
            plan,
            say,
        })
    }

    fn note(&self, message: &str) {
        (self.say)("note", message);
    }

    fn warn(&self, message: &str) {
        (self.say)("warning", message);
    }

    fn open_journal(&self, folder: &Path) -> Result<Journal> {
        let arguments = self.arguments;
        let variables = env::vars_os()
            .map(|(name, value)| (name.display().to_string(), value.display().to_string()));
        let variables =
            variables.filter(|(name, _)| STEERING.iter().any(|start| name.starts_with(start)));
        let description = json!({
            // The words may hold a secret.
            "command": BuildHasherDefault::<DefaultHasher>::new().hash_one(&arguments.command),
            "folder": env::current_dir().ok().map(|folder| folder.display().to_string()),
            "variables": variables.collect::<BTreeMap<_, _>>(),
            "gpus": Vec::from_iter(self.machine.gpus.iter().map(|gpu| (gpu.node.id, System(gpu).facts()))),
            "selection": arguments.selection(),
            "multiplex": arguments.multiplex,
            "passes": self.plan.passes,
        });
        let journal = Journal::open(folder, &description, arguments.restart)?;
        if journal.was_of_another_job {
            self.note("beginning again, as the program or the options have changed since the interrupted profile");
        }
        Ok(journal)
    }

    fn join(&self, runs: &[Run]) -> Result<Joined> {
        let mut passes = Passes::default();
        for Run { readings, values } in runs {
            readings
                .stream(values, &self.plan.passes, &self.machine.gpus, &mut passes)
                .map_err(|cause| {
                    anyhow!("cannot read a stored pass: {cause}; --restart begins again")
                })?;
        }
        let mut joined = passes.join(JoinRules {
            mode: match self.arguments.multiplex {
                true => JoinMode::Multiplexed,
                false => JoinMode::Replayed,
            },
            ignores_grids: self.arguments.join_type == JoinType::Kernel,
        });
        // As `pmc_perf.csv` has them, so that a later analysis gives the same figures.
        for (id, row) in (0..).zip(&mut joined.table.rows) {
            row.dispatch.id = id;
            row.duration_ns = row.duration_ns.floor();
        }
        Ok(joined)
    }

    fn gpus_of(&self, joined: &Joined) -> Vec<&Gpu> {
        let rows = || joined.table.rows.iter();
        let is_used = |gpu: &&Gpu| rows().any(|row| row.dispatch.gpu == u64::from(gpu.index));
        self.machine.gpus.iter().filter(is_used).collect()
    }

    fn finish(&self, runs: Vec<Run>, journal: Journal, folder: &Path) -> Result<Joined> {
        let (joined, passes) = (self.join(&runs)?, self.plan.passes.len());
        let lacking = match self.arguments.multiplex {
            true => warnings::gaps(&joined, passes),
            false => warnings::mismatches(&joined, passes),
        };
        let warnings = [lacking, warnings::unsteady(&joined)];
        for warning in warnings.iter().flatten() {
            self.warn(warning);
        }
        let gpus = self
            .gpus_of(&joined)
            .into_iter()
            .filter(|_| self.arguments.wants_ceilings());
        let ceilings: Vec<_> = gpus.filter_map(|gpu| roofline::of(self, gpu)).collect();
        let export = Export {
            job: self,
            runs: &runs,
            joined: &joined,
            ceilings: &ceilings,
        };
        export.write(&journal.folder().join("draft"), folder)?;
        if self.arguments.traces() {
            let [from, to] = [journal.folder(), folder].map(|place| place.join(workload::TRACE));
            fs::rename(from, &to).with_context(|| to.display().to_string())?;
        }
        let dispatches = counted(joined.table.rows.len() as u64, "dispatch", "dispatches");
        self.note(&format!(
            "wrote {dispatches}; for more than this report: {}",
            analyze(folder)
        ));
        if workload::exists(&folder.join(UNFINISHED)) {
            fs::remove_dir_all(folder.join(UNFINISHED))
                .context("cannot remove the unfinished workload")?;
        }
        drop(runs);
        journal.close();
        Ok(joined)
    }

    /// Writes what a stopped profile has counted, and says how to go on.
    fn salvage(
        &self,
        stop: &Stop,
        runs: &[Run],
        journal: &Journal,
        folder: &Path,
    ) -> Result<String> {
        let mut message = stop.cause.clone();
        let joined = self.join(runs).with_context(|| message.clone())?;
        if runs.len() > 1 {
            message += &format!("; the same command carries on from pass {}", runs.len());
        }
        if !joined.table.rows.is_empty() {
            let folder = folder.join(UNFINISHED);
            let export = Export {
                job: self,
                runs,
                joined: &joined,
                ceilings: &[],
            };
            let written = export.write(&journal.folder().join("draft"), &folder);
            written.with_context(|| message.clone())?;
            message += &format!("; to see what was counted: {}", analyze(&folder));
        }
        Ok(message)
    }
}

fn analyze(folder: &Path) -> String {
    format!(
        "rocprof-compute analyze -p {}",
        shell_word(&folder.to_string_lossy())
    )
}

/// A workload describes one model of GPU. Of several, that with most compute units is taken, which
/// passes over the one built into a CPU.
fn one_model(machine: Machine, say: &dyn Fn(&str, &str)) -> Result<Machine> {
    let model = |gpu: &Gpu| (gpu.device.compute_units(), gpu.catalog.target().to_owned());
    let largest = machine.gpus.iter().map(model).max();
    let (chosen, others): (Vec<&Gpu>, Vec<&Gpu>) = machine
        .gpus
        .iter()
        .partition(|gpu| Some(model(gpu)) == largest);
    if others.is_empty() {
        return Ok(machine);
    }
    for gpu in others {
        let (index, target) = (gpu.index, gpu.catalog.target());
        say(
            "note",
            &format!(
                "GPU {index} ({target}) is of another model and is not counted; --device {index} chooses it"
            ),
        );
    }
    Machine::present(&[], &Vec::from_iter(chosen.iter().map(|gpu| gpu.index)))
}
