//! Jobs that go on: `--standby`, `--attach`, and saving a flight recorder.

use std::ffi::OsString;
use std::process::{self, Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::Arg;
use rocprof_formats::recording::Recording;
use rocprof_launcher::{Attachment, Companion, Plan, Taken};

use crate::messages::{note, warning};
use crate::options::{Given, Invocation, Options, Usage, is_for_export, is_on};
use crate::output::{self, Export, Settings};
use crate::passes::{self, Pass};
use crate::plan;

/// Those that only the start of a program can act on.
const FOR_THE_START: [&str; 5] = [
    "preload",
    "tool",
    "serve_tools",
    "profile_mpi_ranks",
    "input",
];

fn is_among(option: &Arg, names: &[&str]) -> bool {
    names.contains(&option.get_id().as_str())
}

fn is_for_sampling(option: &Arg) -> bool {
    option.get_id().as_str().starts_with("pc_sampling")
}

/// It is an error if such an option was typed.
fn refuse(invocation: &Invocation, is_refused: impl Fn(&Arg) -> bool, why: &str) -> Result<()> {
    let words = invocation.typed.only(is_refused).words();
    let name = words.first().map(|word| {
        word.to_string_lossy()
            .split('=')
            .next()
            .unwrap_or_default()
            .to_owned()
    });
    name.map_or(Ok(()), |name| Err(Usage(format!("{name} {why}")).into()))
}

fn only_pass(invocation: &Invocation, options: &Options) -> Result<Pass> {
    let passes = <[Pass; 1]>::try_from(passes::plan(invocation, options)?);
    let [pass] = passes.map_err(|_| {
        Usage(
            "a running job has only one pass; --multiplex lets groups of counters take turns"
                .to_owned(),
        )
    })?;
    Ok(pass)
}

pub fn stand_by(invocation: &Invocation, options: &Options) -> Result<()> {
    let is_for_counting = |option: &Arg| {
        let name = option.get_id().as_str();
        !options.pmc.is_empty()
            && (name.starts_with("pmc")
                || (name.starts_with("kernel_") && !name.ends_with("trace"))
                || [
                    "multiplex",
                    "extra_counters",
                    "rocm_root",
                    "mangled_kernels",
                    "truncate_kernels",
                ]
                .contains(&name))
    };
    let is_prepared = |option: &Arg| {
        is_for_counting(option)
            || is_among(
                option,
                &[
                    "standby",
                    "preload",
                    "tool",
                    "serve_tools",
                    "kokkos_trace",
                    "torch_trace",
                    "log_level",
                ],
            )
    };
    refuse(
        invocation,
        |option| !is_prepared(option),
        "does not go with --standby, which records nothing; what to trace and where to write it is for each --attach to say",
    )?;
    let pass = only_pass(invocation, options)?;
    let mut plan = Plan {
        command: invocation.program.clone(),
        counting: pass.counting,
        ..plan::launch_plan(options)
    };
    rocprof_launcher::tools::add_to(&mut plan, &options.tool, options.serve_tools)?;
    let started = |pid| {
        note(&format!(
            "on standby; to trace it: rocprofv3 --attach {pid} --runtime-trace"
        ))
    };
    rocprof_launcher::stand_by(&plan, &started, &mut warning)?.imitate()
}

pub fn attach(pid: u32, invocation: &Invocation, options: &Options) -> Result<()> {
    refuse(
        invocation,
        |option| is_among(option, &FOR_THE_START) || is_for_sampling(option),
        "must be given as a program starts, so it does not go with --attach",
    )?;
    let asked = Attachment {
        pid,
        has_children: options.attach_children != Some(false),
        length: options.attach_duration_msec.map(Duration::from_millis),
    };
    let started = || {
        note(&format!(
            "recording process {pid}{}",
            if asked.length.is_none() {
                "; Enter or Ctrl-C ends it"
            } else {
                ""
            }
        ))
    };
    let counting = only_pass(invocation, options)?.counting;
    let plan = Plan {
        counting,
        ..plan::launch_plan(options)
    };
    export(pid, invocation, options, plan, |plan| {
        rocprof_launcher::attach(plan, &asked, &started, &mut warning)
    })
}

pub fn dump(pid: u32, invocation: &Invocation, options: &Options) -> Result<()> {
    refuse(
        invocation,
        |option| !is_for_export(option) && !is_among(option, &["dump"]),
        "does not go with --dump, which saves what the job was started to record",
    )?;
    export(pid, invocation, options, Plan::default(), |plan| {
        rocprof_launcher::dump(plan, pid, &mut warning)
    })
}

fn export(
    pid: u32,
    invocation: &Invocation,
    options: &Options,
    plan: Plan,
    take: impl FnOnce(&Plan) -> Result<Taken>,
) -> Result<()> {
    if let Some(program) = invocation.program.first() {
        return Err(Usage(format!(
            "{}: --attach and --dump take the id of a running process, and no program",
            program.display()
        ))
        .into());
    }
    let (given, destination) = (&invocation.given, output::destination(options, None)?);
    let settings = Settings::new(
        given,
        &Vec::from_iter(
            rocprof_launcher::command_of(pid)
                .into_iter()
                .map(OsString::from),
        ),
        &destination,
    );
    let taken = take(&Plan {
        output_folder: destination.base.clone(),
        settings: serde_json::to_value(&settings)?,
        ..plan
    })?;
    let recording = Recording::open(&taken.recording).map_err(|cause| anyhow!(cause))?;
    let manifest = recording.manifest.clone();
    let export = Export {
        given,
        options,
        settings: &settings,
        destination: &destination,
        program_pid: None,
    };
    let outcome = export.run(recording, &taken.recording).with_context(|| {
        format!(
            "the recording is kept for rocprofv3 --recover {}",
            destination.base.display()
        )
    })?;
    if outcome.stats.events == 0 && !outcome.is_below_minimum {
        warning(&format!(
            "nothing was recorded: process {pid} did nothing that is traced in that time"
        ));
    }
    output::report(&outcome, options);
    rocprof_launcher::discard(&taken.recording, &manifest, is_on(options.keep_recording));
    Ok(())
}

/// Saves a flight recorder as `--dump` does, in a process of its own, so that the records keep flowing.
pub struct Saver {
    options: Vec<OsString>,
    saving: Option<Child>,
}

impl Saver {
    pub fn new(given: &Given) -> Self {
        Self {
            options: given.only(is_for_export).words(),
            saving: None,
        }
    }
}

impl Companion for Saver {
    fn save(&mut self, cause: &str) {
        let is_busy = self
            .saving
            .as_mut()
            .is_some_and(|saving| matches!(saving.try_wait(), Ok(None)));
        warning(&format!(
            "{cause}; {}",
            if is_busy {
                "the flight recorder is being saved already"
            } else {
                "saving the flight recorder"
            }
        ));
        if !is_busy {
            let started = Command::new("/proc/self/exe")
                .args(&self.options)
                .arg(format!("--dump={}", process::id()))
                .stdin(Stdio::null())
                .spawn();
            self.saving = started
                .inspect_err(|cause| warning(&format!("cannot save it: {cause}")))
                .ok();
        }
    }

    fn ended(&mut self) {
        self.saving.take().map(|mut saving| saving.wait());
    }
}
