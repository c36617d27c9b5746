//! `info`: one counter, down to the hardware.

use rocprof_metrics::expr::{Dimension, Expr};
use rocprof_metrics::{Catalog, Counter, Event, Kind};
use rocprof_text::{counted, printable};

use crate::gpus::Chip;
use crate::output::{self, Answer, cells};
use crate::pmc_check::slots_used;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// Counters or metrics, such as L2CacheHit
    #[arg(
        required_unless_present = "pc_sampling",
        value_name = "NAME",
        value_delimiter = ','
    )]
    names: Vec<String>,
    /// The same as list --pc-sampling
    #[arg(long, conflicts_with = "names")]
    pub pc_sampling: bool,
}

pub(crate) fn run(options: &Options, chips: &[Chip]) -> Answer {
    let (mut pages, mut errors) = (Vec::new(), Vec::new());
    for name in &options.names {
        for chip in chips {
            match chip.catalog.lookup(name) {
                Ok(counter) => pages.push(page(chip, counter)),
                Err(error) => errors.push(error.to_string()),
            }
        }
    }
    Answer {
        text: pages.join("\n"),
        errors,
    }
}

fn page(chip: &Chip, counter: &Counter) -> String {
    let catalog = &chip.catalog;
    let whole = Expr::Name(counter.name().to_owned());
    let mut rows = Vec::new();
    let mut add =
        |label: &str, text: &str| rows.extend((!text.is_empty()).then(|| cells([label, text])));
    add("meaning", counter.description());
    add("unit", counter.unit());
    add("values", &shape(counter));
    if let Some(formula) = counter.formula() {
        add("formula", &formula.to_string());
        let resolved = catalog.expand(formula);
        if resolved != *formula {
            add("resolved", &resolved.to_string());
        }
    }
    let resolved = catalog.expand(&whole);
    for part in resolved
        .names()
        .into_iter()
        .filter_map(|name| catalog.get(name))
    {
        let known = chip
            .device
            .as_ref()
            .and_then(|device| device.property(part.name()));
        match (part.kind(), known) {
            (Kind::Basic(event), _) => add("event", &provenance(part, event)),
            (Kind::Constant, Some(value)) => add("constant", &format!("{} = {value}", part.name())),
            (Kind::Constant, None) => add(
                "constant",
                &format!("{}, read from the device", part.name()),
            ),
            (Kind::Derived(_), _) => {}
        }
    }
    for part in parts(catalog, counter) {
        if let Some(doubt) = part.doubt() {
            add("in doubt", &format!("{}: {doubt}", part.name()));
        }
    }
    add("passes", &passes(catalog, counter));
    catalog.notes().iter().for_each(|note| add("note", note));
    add("defined", &counter.place().to_string());
    let heading = format!(
        "{}: {} counter on {}",
        counter.name(),
        counter.kind().word(),
        chip.heading()
    );
    format!("{}\n{}", printable(&heading), output::table(2, "<", &rows))
}

fn shape(counter: &Counter) -> String {
    let axis = |dimension: &Dimension| match dimension {
        Dimension::Xcc => "compute die",
        Dimension::Aid => "I/O die",
        Dimension::Instance => "instance",
        Dimension::ShaderEngine => "shader engine",
        Dimension::ShaderArray => "shader array",
        Dimension::Wgp => "workgroup processor",
    };
    match counter.dimensions() {
        [] => "one for the GPU".to_owned(),
        all => format!(
            "one for each {}",
            all.iter().map(axis).collect::<Vec<_>>().join(" x ")
        ),
    }
}

fn provenance(counter: &Counter, event: &Event) -> String {
    let how = if event.inherited {
        "inherited from a related chip in"
    } else {
        "from"
    };
    format!(
        "{}: {} event {}, {how} {}",
        counter.name(),
        event.block,
        event.id,
        event.source
    )
}

/// The counter and all that it rests on, each once.
pub(crate) fn parts<'a>(catalog: &'a Catalog, counter: &'a Counter) -> Vec<&'a Counter> {
    let mut found = vec![counter];
    let mut next = 0;
    while let Some(&part) = found.get(next) {
        next += 1;
        for name in part.formula().map(Expr::names).unwrap_or_default() {
            let is_new = found.iter().all(|known| known.name() != name);
            found.extend(catalog.get(name).filter(|_| is_new));
        }
    }
    found
}

fn passes(catalog: &Catalog, counter: &Counter) -> String {
    match catalog
        .plan(&[counter.name()])
        .as_ref()
        .map(|plan| &plan.passes[..])
    {
        Ok([only]) if only.reads.is_empty() => "none needed".to_owned(),
        Ok([only]) => format!("1 pass, using {}", slots_used(catalog, only)),
        Ok(several) => counted(several.len() as u64, "pass", "passes"),
        Err(error) => error.to_string(),
    }
}
