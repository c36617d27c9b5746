//! How many times the program must run, and what each run counts.

use anyhow::{Context, Result};
use rocprof_metrics::counting::{Collection, Machine};
use rocprof_protocol::pc_sampling::Sampling;
use rocprof_protocol::request::Counting;

use crate::messages::{note, warning};
use crate::options::{Given, Invocation, Job, Options, Usage, is_on, read_jobs};
use crate::plan;

/// One run of the program.
pub struct Pass {
    pub given: Given,
    pub options: Options,
    /// Below the output folder, if its files need a folder of their own.
    pub folder: Option<String>,
    pub counting: Option<Counting>,
    pub sampling: Option<Sampling>,
}

/// Every job is checked, and every name, before the first run.
pub fn plan(invocation: &Invocation, options: &Options) -> Result<Vec<Pass>> {
    let mut jobs = options
        .input
        .as_deref()
        .map_or_else(|| Ok(vec![Job::default()]), read_jobs)?;
    if invocation.has_own_counters(&jobs) {
        let folder = jobs[0].folder.clone();
        jobs.insert(
            0,
            Job {
                folder,
                ..Job::default()
            },
        );
    }
    let (mut passes, mut warnings) = (Vec::new(), Vec::new());
    for job in &jobs {
        let given = invocation.with_job(job)?;
        let options = given.parse()?;
        plan::check(&options)?;
        let countings = countings(&options, &mut |text| warnings.push(text.to_owned()));
        let countings = match job.place.trim_end_matches(',') {
            "" => countings?,
            place => countings.context(place.to_owned())?,
        };
        let request = || {
            options
                .sampling
                .request(&mut |text| warnings.push(text.to_owned()))
        };
        let sampling = plan::samples(&options).then(request).transpose()?;
        for counting in countings {
            passes.push(Pass {
                options: given.parse()?,
                given: given.clone(),
                folder: job.folder.clone(),
                counting,
                sampling: sampling.clone(),
            });
        }
    }
    let is_new = |(at, text): &(usize, &String)| !warnings[..*at].contains(text);
    warnings
        .iter()
        .enumerate()
        .filter(is_new)
        .for_each(|(_, text)| warning(text));
    if passes.len() > 1 {
        number(&mut passes);
        let why = if passes.len() > jobs.len() {
            "since one pass cannot hold all the counters as listed"
        } else {
            "once for each job"
        };
        let other_way = if jobs.len() == 1 {
            "; --multiplex would run it once"
        } else {
            ""
        };
        note(&format!(
            "the program runs {} times, {why}{other_way}",
            passes.len()
        ));
    }
    Ok(passes)
}

fn number(passes: &mut [Pass]) {
    for (pass, number) in passes.iter_mut().zip(1..) {
        let stem = pass
            .folder
            .as_deref()
            .and_then(|folder| folder.split('_').next())
            .unwrap_or("pass");
        pass.folder = Some(format!("{stem}_{number}"));
    }
}

/// The names of one list. Commas separate them too, but not within `accumulate(X,HIGH_RES)`.
fn names(list: &str) -> Vec<String> {
    let (mut names, mut depth) = (vec![String::new()], 0usize);
    for c in list.chars() {
        depth = (depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
        match (c.is_whitespace(), depth, names.last_mut()) {
            (true, 1.., _) => {}
            (false, _, Some(name)) if depth > 0 || !",;".contains(c) => name.push(c),
            _ => names.push(String::new()),
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

/// What each run of one job counts.
fn countings(options: &Options, warn: &mut dyn FnMut(&str)) -> Result<Vec<Option<Counting>>> {
    if options.pmc.is_empty() {
        return Ok(vec![None]);
    }
    let machine = Machine::present(&options.extra_counters, &options.pmc_gpus)?;
    let mut groups = Vec::new();
    for names in options.pmc.iter().map(|list| names(list)) {
        if names.is_empty() {
            return Err(Usage(
                "--pmc needs the name of a counter; rocprofv3 -L lists them".to_owned(),
            )
            .into());
        }
        groups.extend(machine.plan(&names, warn)?);
    }
    let groups_per_run = if is_on(options.multiplex) {
        groups.len().max(1)
    } else {
        1
    };
    let request = |groups: &[_]| {
        let collection = Collection {
            groups: groups.to_vec(),
            interval: options.pmc_group_interval.unwrap_or(1),
            selection: plan::selection(options),
            per_instance: is_on(options.pmc_per_instance),
            rocm_root: options.rocm_root.clone(),
        };
        collection.request(&machine).map(Some)
    };
    let countings = groups
        .chunks(groups_per_run)
        .map(request)
        .collect::<Result<_>>()?;
    machine.warn_once(warn);
    Ok(countings)
}
