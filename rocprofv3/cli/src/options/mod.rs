//! Options, from the command line, job files and the environment.
//!
//! Each source becomes a [`Given`]: long option names with their values. These are merged, and
//! only then checked, against the one definition that help, completions and the manual come from.

mod command_line;
mod definition;
mod environment;
mod job_file;
mod refused;
mod values;

use std::collections::BTreeMap;
use std::ffi::OsString;

use anyhow::Result;
use clap::FromArgMatches;

pub use definition::{Generated, Options, command, is_for_export};
pub use job_file::{Job, read as read_jobs};
pub use rocprof_launcher::output::Usage;
pub use values::Iterations;

pub fn is_on(switch: Option<bool>) -> bool {
    switch == Some(true)
}

/// Options by their long names. One that takes no value has none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Given(BTreeMap<String, Vec<OsString>>);

impl Given {
    /// These options, and for the rest those of `weaker`.
    pub fn over(&self, weaker: &Given) -> Given {
        Given(weaker.0.clone().into_iter().chain(self.0.clone()).collect())
    }

    /// Those for which the function holds.
    pub fn only(&self, keeps: impl Fn(&clap::Arg) -> bool) -> Given {
        let command = command();
        let kept = self
            .0
            .iter()
            .filter(|(name, _)| definition::named(&command, name).is_some_and(&keeps));
        Given(
            kept.map(|(name, values)| (name.clone(), values.clone()))
                .collect(),
        )
    }

    /// The options as words that [`Invocation::split`] reads back.
    pub fn words(&self) -> Vec<OsString> {
        let mut words = Vec::new();
        for (name, values) in &self.0 {
            let option = OsString::from(format!("--{name}"));
            words.extend(
                values
                    .iter()
                    .map(|value| [option.as_os_str(), value].join("=".as_ref())),
            );
            words.extend(values.is_empty().then_some(option));
        }
        words
    }

    pub fn parse(&self) -> Result<Options> {
        let matches = command()
            .no_binary_name(true)
            .try_get_matches_from(self.words())?;
        Ok(Options::from_arg_matches(&matches)?)
    }

    pub fn to_json(&self) -> serde_json::Value {
        let texts = |values: &[OsString]| {
            values
                .iter()
                .map(|value| value.to_string_lossy().into_owned())
                .collect()
        };
        self.0
            .iter()
            .map(|(name, values)| -> (_, serde_json::Value) {
                (name.replace('-', "_"), texts(values))
            })
            .collect()
    }
}

/// One call of the command.
pub struct Invocation {
    /// What was typed.
    pub typed: Given,
    /// The same, over what the environment sets.
    pub given: Given,
    /// The program and its arguments.
    pub program: Vec<OsString>,
}

impl Invocation {
    pub fn read(words: impl Iterator<Item = OsString>) -> Result<Self> {
        let (typed, program) = Self::split(words)?;
        let given = typed.over(&environment::read(|name| std::env::var_os(name))?);
        Ok(Self {
            typed,
            given,
            program,
        })
    }

    pub fn split(words: impl Iterator<Item = OsString>) -> Result<(Given, Vec<OsString>)> {
        command_line::split(words.collect())
    }

    /// Whether counters were typed beside other ones in a file. They then get passes of their own.
    pub fn has_own_counters(&self, jobs: &[Job]) -> bool {
        let lists = jobs.iter().filter_map(|job| job.options.0.get("pmc"));
        let lists: Vec<_> = lists.collect();
        let typed = self.typed.0.get("pmc");
        typed.is_some_and(|typed| !lists.is_empty() && !lists.contains(&typed))
    }

    /// The options of one job of a file, which may add to what was typed but not contradict it.
    pub fn with_job(&self, job: &Job) -> Result<Given> {
        for (name, values) in &job.options.0 {
            if name != "pmc" && self.typed.0.get(name).is_some_and(|typed| typed != values) {
                let place = &job.place;
                return Err(Usage(format!(
                    "{place} and the command line give --{name} different values"
                ))
                .into());
            }
        }
        Ok(job.options.over(&self.given))
    }
}
