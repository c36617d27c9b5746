//! The id of the run that this command makes.

use std::sync::LazyLock;
use std::time::SystemTime;
use std::{env, process};

use rocprof_formats::RunId;
use rocprof_formats::recording::Rank;

/// The same for all passes of this command.
pub static RUN_ID: LazyLock<RunId> = LazyLock::new(fresh);

pub fn fresh() -> RunId {
    RunId {
        started_ns: SystemTime::UNIX_EPOCH
            .elapsed()
            .map_or(0, |time| time.as_nanos() as u64),
        launcher_pid: process::id(),
        job: job(),
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok()
}

/// What MPI or Slurm calls this start of the job's ranks, on all of its nodes.
pub fn job_step() -> Option<String> {
    let slurm = || {
        let (job, step) = (variable("SLURM_JOB_ID")?, variable("SLURM_STEP_ID")?);
        Some(format!("{job}.{step}"))
    };
    let mpi = ["PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PALS_APID"];
    mpi.into_iter().find_map(variable).or_else(slurm)
}

/// `torchrun` comes first, since it starts several ranks inside each of Slurm's tasks.
fn job() -> Option<(String, u32)> {
    let number = |name: &str| variable(name)?.trim().parse().ok();
    let of_torchrun = number("RANK").zip(number("WORLD_SIZE"));
    let of_torchrun = of_torchrun.map(|(number, size)| Rank {
        number,
        size: Some(size),
    });
    let rank = of_torchrun.or_else(|| Rank::from_variables(variable));
    let rank = rank.filter(|rank| rank.has_peers())?;
    let (step, size) = (job_step().unwrap_or_default(), rank.size.unwrap_or(0));
    Some((format!("{step}:{size}"), rank.number))
}
