//! `pmc-check`: whether names exist, and how many runs collecting them takes.

use anyhow::Context;
use rocprof_metrics::{Catalog, Pass, Plan, PlanError};
use rocprof_text::{counted, printable};

use crate::gpus::Chip;
use crate::output::{self, Answer, cells};

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// Counters, as for rocprofv3 --pmc; NAME:device=N applies to that GPU alone
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
}

struct Request<'a> {
    name: &'a str,
    device: Option<usize>,
}

pub(crate) fn run(options: &Options, chips: &[Chip]) -> anyhow::Result<Answer> {
    let requests = options
        .names
        .iter()
        .flat_map(|list| split(list))
        .map(request);
    let requests = requests.collect::<anyhow::Result<Vec<_>>>()?;
    anyhow::ensure!(!requests.is_empty(), "no counter is named");
    let applies = |request: &Request<'_>, chip: &Chip| {
        chip.gpus.is_empty()
            || request
                .device
                .is_none_or(|index| chip.gpus.contains(&index))
    };
    if let Some(stray) = requests
        .iter()
        .find(|request| !chips.iter().any(|chip| applies(request, chip)))
    {
        anyhow::bail!(
            "{}: there is no GPU {} to count it on",
            stray.name,
            stray.device.unwrap_or_default()
        );
    }
    let mut answer = Answer::default();
    for chip in chips {
        let own = requests.iter().filter(|request| applies(request, chip));
        match chip
            .catalog
            .plan(&own.map(|request| request.name).collect::<Vec<_>>())
        {
            Ok(plan) => answer.text += &report(chip, &plan),
            Err(PlanError::Names(errors)) => {
                answer.errors.extend(errors.iter().map(ToString::to_string))
            }
            Err(error) => answer.errors.push(error.to_string()),
        }
    }
    Ok(answer)
}

/// At commas and spaces, but not inside `accumulate(EVENT, HIGH_RES)`.
fn split(list: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    let separates = move |c: char| {
        inside = c == '(' || (inside && c != ')');
        !inside && (c == ',' || c.is_whitespace())
    };
    list.split(separates).filter(|name| !name.is_empty())
}

fn request(text: &str) -> anyhow::Result<Request<'_>> {
    let Some((name, index)) = text.split_once(":device=") else {
        return Ok(Request {
            name: text,
            device: None,
        });
    };
    let index = index
        .parse()
        .ok()
        .with_context(|| format!("{text}: the device must be a number"))?;
    Ok(Request {
        name,
        device: Some(index),
    })
}

fn report(chip: &Chip, plan: &Plan) -> String {
    let passes = counted(plan.passes.len() as u64, "pass", "passes");
    let mut text = format!("{}: {passes}\n", chip.heading());
    let mut rows = Vec::new();
    for (pass, number) in plan.passes.iter().zip(1..) {
        // A split counter is in no pass by its own name, so its events are shown.
        let names = match plan.split.is_empty() {
            true => pass.counters.clone(),
            false => pass.reads.iter().map(|(name, _)| name.clone()).collect(),
        };
        rows.push(cells([&format!("pass {number}:"), &names.join(" ")]));
        rows.push(cells([
            "",
            &format!("({})", slots_used(&chip.catalog, pass)),
        ]));
    }
    text += &output::table(2, "<", &rows);
    for name in &plan.split {
        text += &format!(
            "note: {} does not fit one run, so its events come from several.\n",
            printable(name)
        );
    }
    if !plan.is_proven_shortest {
        text += "note: the search was cut short, so a shorter plan may exist.\n";
    }
    text.extend(
        chip.catalog
            .notes()
            .iter()
            .map(|note| format!("note: {}\n", printable(note))),
    );
    text
}

/// Such as `2 of 4 GL2C slots, 1 of 8 SQ slots`.
pub(crate) fn slots_used(catalog: &Catalog, pass: &Pass) -> String {
    let used = catalog.blocks().iter().filter_map(|block| {
        let own = pass
            .reads
            .iter()
            .filter(|(_, read)| read.block == block.name);
        let slots: u32 = own.map(|(_, read)| read.slots()).sum();
        (slots > 0).then(|| format!("{slots} of {} {} slots", block.slots, block.name))
    });
    used.reduce(|all, next| format!("{all}, {next}"))
        .unwrap_or_else(|| "no slots".to_owned())
}
