//! Runs the program, once for each job, and exports what it recorded.

use std::ffi::OsString;

use anyhow::{Result, anyhow};
use rocprof_formats::recording::{COUNTER_FAILURES, Lister, Rank, Recording};
use rocprof_launcher::output::report::{as_failure, mention_survivors, warn_of_sightings};
use rocprof_launcher::{Ending, Input, Plan, Run, Sighting, signal_name};
use rocprof_text::{counted, shell_word};

use crate::messages::{self, info, note, warning};
use crate::options::{Invocation, Options, Usage, is_on};
use crate::output::{self, Export, Settings};
use crate::passes::{self, Pass};
use crate::plan;
use crate::running::Saver;

pub fn run(invocation: &Invocation, options: &Options) -> Result<()> {
    if invocation.program.is_empty() {
        let example = "for example: rocprofv3 --kernel-trace -- ./app (see --help)";
        return Err(Usage(format!("no program to run; {example}")).into());
    }
    let passes = passes::plan(invocation, options)?;
    let (input, count) = (Input::for_runs(passes.len())?, passes.len() as u32);
    for (pass, number) in passes.iter().zip(1..) {
        let (ending, stop_request) = input.replay(|| match is_chosen_rank(&pass.options)? {
            true => traced(&invocation.program, pass, (count > 1).then_some(number)),
            false => Ok((untraced(&invocation.program, count == 1)?, None)),
        })?;
        let stop = stop_request.or_else(rocprof_launcher::pending_stop_request);
        if let Some(signal) =
            stop.filter(|_| count > 1 && (number < count || stop_request.is_some()))
        {
            let state = if stop_request.is_some() {
                "in"
            } else {
                "after"
            };
            let name = signal_name(signal);
            warning(&format!(
                "interrupted by {name} {state} pass {number} of {count}"
            ));
            Ending::Signal(signal).imitate();
        }
        if ending != Ending::Exit(0) {
            ending.imitate();
        }
    }
    Ok(())
}

fn is_chosen_rank(options: &Options) -> Result<bool> {
    let Some(chosen) = &options.profile_mpi_ranks else {
        return Ok(true);
    };
    let rank = Rank::from_variables(|name| std::env::var(name).ok()).ok_or_else(|| {
        Usage("--profile-mpi-ranks: no MPI or Slurm variable gives a rank; put mpirun or srun before rocprofv3".to_owned())
    })?;
    match rank.size {
        Some(size) if chosen.highest() >= size.into() => {
            let highest = chosen.highest();
            Err(Usage(format!(
                "--profile-mpi-ranks names rank {highest}, and the job has {size} ranks"
            ))
            .into())
        }
        _ => Ok(chosen.contains(rank.number)),
    }
}

/// A rank that is not profiled must still take part in every pass.
fn untraced(program: &[OsString], is_only_pass: bool) -> Result<Ending> {
    if is_only_pass {
        match rocprof_launcher::become_program(program)? {}
    }
    rocprof_launcher::run_untraced(program)
}

/// Gives how the program ended, and the signal with which the user asked it to stop.
fn traced(program: &[OsString], pass: &Pass, number: Option<u32>) -> Result<(Ending, Option<i32>)> {
    let Pass { given, options, .. } = pass;
    let destination = output::destination(options, pass.folder.as_deref())?;
    let settings = Settings::new(given, program, &destination);
    let mut plan = Plan {
        command: program.to_vec(),
        counting: pass.counting.clone(),
        sampling: pass.sampling.clone(),
        pass: number,
        output_folder: destination.base.clone(),
        settings: serde_json::to_value(&settings)?,
        ..plan::launch_plan(options)
    };
    rocprof_launcher::tools::add_to(&mut plan, &options.tool, options.serve_tools)?;
    info(&format!(
        "running {:?} with {}",
        settings.program,
        given.to_json()
    ));
    let run = rocprof_launcher::run_with(&plan, &mut Saver::new(given), &mut warning)?;
    info(&format!("exporting {}", run.recording.display()));
    warn_of_sightings(&run);

    let mut recording = Recording::open(&run.recording).map_err(|cause| anyhow!(cause))?;
    let manifest = recording.manifest.clone();
    recording.lister = Some(Lister::of_own_run(&manifest.live_folder));
    let ending = ending_with_tools(&run, options);
    if !run.is_wanted {
        note("the job ended well, so the flight recorder is not saved");
    }
    if plan::records_nothing(options) || !run.is_wanted {
        rocprof_launcher::discard(&run.recording, &manifest, false);
        return Ok((ending, run.stop_request));
    }
    let export = Export {
        given,
        options,
        settings: &settings,
        destination: &destination,
        program_pid: Some(run.pid),
    };
    let ending = match export.run(recording, &run.recording) {
        Ok(outcome) => {
            if outcome.stats.events == 0 && !outcome.is_below_minimum {
                warning(&format!(
                    "nothing was recorded: {}",
                    why_empty(&run, options, &outcome)
                ));
            }
            output::report(&outcome, options);
            rocprof_launcher::discard(&run.recording, &manifest, is_on(options.keep_recording));
            mention_survivors(&run);
            let mut notices = outcome
                .processes
                .iter()
                .flat_map(|process| &process.notices);
            let has_failed = notices.any(|notice| COUNTER_FAILURES.contains(&notice.name.as_str()));
            if has_failed {
                as_failure(ending)
            } else {
                ending
            }
        }
        Err(error) => {
            let folder = destination.base.display().to_string();
            messages::error(&format!("{error:#}"));
            note(&format!(
                "the recording is kept; to export it: rocprofv3 --recover {}",
                shell_word(&folder)
            ));
            as_failure(run.ending)
        }
    };
    Ok((ending, run.stop_request))
}

/// A tool that failed has said so itself. One that nobody asked for does not fail the run.
fn ending_with_tools(run: &Run, options: &Options) -> Ending {
    if !plan::has_tools(options) {
        return run.ending;
    }
    if run.saw(Sighting::ToolFailed) {
        return as_failure(run.ending);
    }
    if !run.saw(Sighting::ToolStarted) {
        warning(
            "no tool was started: the program made no call of HIP, HSA or ROCTx, or had no tool",
        );
    }
    run.ending
}

fn why_empty(run: &Run, options: &Options, outcome: &output::Outcome) -> String {
    let saw = |sighting| run.saw(sighting);
    let was_lost = outcome
        .processes
        .iter()
        .any(|process| !process.notices.is_empty());
    let cause = if outcome.filtered_out > 0 {
        return format!(
            "the kernel filter matched none of {}",
            counted(outcome.filtered_out, "dispatch", "dispatches")
        );
    } else if !saw(Sighting::LibraryLoaded) {
        "the tracing library was not loaded; a static or set-user-ID program cannot be traced"
    } else if was_lost
        || saw(Sighting::RuntimeRefused)
        || saw(Sighting::RuntimeMissed)
        || saw(Sighting::NoLiveFile)
    {
        "see the other warnings"
    } else if is_on(options.selected_regions) && !saw(Sighting::Resumed) {
        "--selected-regions records from roctxProfilerResume on, and the program never called it"
    } else if !options.collection_period.is_empty() {
        "the program did nothing that is traced within the collection periods"
    } else if saw(Sighting::Paused) {
        "the program paused the profiler with roctxProfilerPause"
    } else if let Ending::Signal(signal) = run.ending {
        return format!(
            "{} ended the program before any of its GPU work had finished",
            signal_name(signal)
        );
    } else if saw(Sighting::RuntimeHooked) && !plan::selection(options).keeps_everything() {
        "the kernel filter matched no dispatch"
    } else if saw(Sighting::RuntimeHooked) {
        "the program started the GPU runtime, but launched no kernel and did nothing else that is traced"
    } else {
        "the program did not use a GPU, or its runtime found none; rocprofv3 --doctor checks this machine"
    };
    cause.to_owned()
}
