//! `list`, and the listings of `rocprofv3`.

use rocprof_metrics::expr::Dimension;
use rocprof_metrics::{Counter, Kind};
use rocprof_text::printable;

use crate::Warn;
use crate::gpus::{Chip, Selection};
use crate::output::{self, Answer, Format, cells};
use crate::pattern::{containing, is_pattern, matches};

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// Only names that contain this, in any case; with * or ?, names that match it whole
    pattern: Option<String>,
    /// Only counters of this kind
    #[arg(long, value_enum, default_value_t)]
    kind: Kinds,
    /// The methods and intervals of PC sampling that each GPU present offers, in place of counters
    #[arg(long, conflicts_with_all = ["pattern", "kind"])]
    pc_sampling: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// Which counters to list.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Kinds {
    #[default]
    All,
    /// Events that the hardware counts
    Basic,
    /// Formulas over events
    Derived,
    /// Properties of the device
    Constant,
}

impl Kinds {
    fn include(self, counter: &Counter) -> bool {
        matches!(
            (self, counter.kind()),
            (Self::All, _)
                | (Self::Basic, Kind::Basic(_))
                | (Self::Derived, Kind::Derived(_))
                | (Self::Constant, Kind::Constant)
        )
    }
}

pub(crate) fn run(
    options: &Options,
    selection: &Selection,
    warn: Warn<'_>,
) -> anyhow::Result<Answer> {
    if options.pc_sampling {
        return crate::sampling::run(selection, options.format);
    }
    let chips = selection.chips(warn)?;
    let typed = options.pattern.as_deref().unwrap_or_default();
    let pattern = containing(typed);
    let wanted =
        |counter: &&Counter| options.kind.include(counter) && matches(&pattern, counter.name());
    let listed: Vec<(&Chip, Vec<&Counter>)> = chips
        .iter()
        .map(|chip| (chip, chip.catalog.counters().filter(wanted).collect()))
        .collect();
    for (chip, _) in listed.iter().filter(|(_, counters)| counters.is_empty()) {
        let hint = chip
            .catalog
            .lookup(typed)
            .err()
            .filter(|_| !is_pattern(typed));
        let hint = hint.map(|error| format!(" ({error})")).unwrap_or_default();
        warn(&format!(
            "nothing on {} matches {typed:?}{hint}",
            chip.catalog.target()
        ));
    }
    let rows = listed
        .iter()
        .flat_map(|(chip, counters)| counters.iter().map(|counter| Row::new(chip, counter)));
    Ok(Answer::from(match options.format {
        Format::Text => listed
            .iter()
            .map(|(chip, counters)| text(chip, counters))
            .collect::<Vec<_>>()
            .join("\n"),
        Format::Csv => output::csv(
            !selection.spreadsheet,
            [cells(Row::HEADER)].into_iter().chain(rows.map(Row::cells)),
        )?,
        Format::Json => output::json(&rows.collect::<Vec<_>>())?,
    }))
}

#[derive(serde::Serialize)]
struct Row<'a> {
    name: &'a str,
    kind: &'a str,
    block: Option<&'a str>,
    event: Option<u32>,
    expression: Option<String>,
    description: &'a str,
    unit: &'a str,
    arch: &'a str,
    source: Option<&'a str>,
    inherited: Option<bool>,
    doubt: Option<&'a str>,
}

impl<'a> Row<'a> {
    const HEADER: [&'static str; 11] = [
        "name",
        "kind",
        "block",
        "event",
        "expression",
        "description",
        "unit",
        "arch",
        "source",
        "inherited",
        "doubt",
    ];

    fn new(chip: &'a Chip, counter: &'a Counter) -> Self {
        let event = counter.event();
        Self {
            name: counter.name(),
            kind: counter.kind().word(),
            block: event.map(|event| event.block.as_str()),
            event: event.map(|event| event.id),
            expression: counter.formula().map(ToString::to_string),
            description: counter.description(),
            unit: counter.unit(),
            arch: chip.catalog.target(),
            source: event.map(|event| event.source.as_str()),
            inherited: event.map(|event| event.inherited),
            doubt: counter.doubt(),
        }
    }

    fn cells(self) -> Vec<String> {
        fn cell(value: Option<impl ToString>) -> String {
            value.map(|value| value.to_string()).unwrap_or_default()
        }
        cells([
            self.name,
            self.kind,
            &cell(self.block),
            &cell(self.event),
            &cell(self.expression),
            self.description,
            self.unit,
            self.arch,
            &cell(self.source),
            &cell(self.inherited),
            &cell(self.doubt),
        ])
    }
}

/// What to add to a counter's description if its id or formula is less than certain.
fn caution(counter: &Counter) -> &'static str {
    match (
        counter.event().is_some_and(|event| event.inherited),
        counter.doubt(),
    ) {
        (true, Some(_)) => " [id inherited, in doubt]",
        (true, None) => " [id inherited]",
        (false, Some(_)) => " [in doubt]",
        (false, None) => "",
    }
}

fn text(chip: &Chip, counters: &[&Counter]) -> String {
    let mut text = chip.heading() + "\n";
    for note in chip.catalog.notes() {
        text += &output::table(0, "<", &[cells(["note:", note])]);
    }
    let of_kind = |kinds: Kinds| {
        counters
            .iter()
            .copied()
            .filter(move |counter| kinds.include(counter))
    };
    text += &section("Derived counters", chip, of_kind(Kinds::Derived));
    for block in chip.catalog.blocks() {
        let own = |counter: &&Counter| {
            counter
                .event()
                .is_some_and(|event| event.block == block.name)
        };
        let title = format!(
            "Basic counters of {}, {} in a pass",
            block.name, block.slots
        );
        text += &section(&title, chip, of_kind(Kinds::Basic).filter(own));
    }
    text + &section("Constants", chip, of_kind(Kinds::Constant))
}

fn section<'a>(title: &str, chip: &Chip, counters: impl Iterator<Item = &'a Counter>) -> String {
    let row = |counter: &Counter| {
        let known = chip
            .device
            .as_ref()
            .and_then(|device| device.property(counter.name()));
        let remark = match (known, counter.unit()) {
            (Some(value), _) => format!(" ({value})"),
            (None, "") => String::new(),
            (None, unit) => format!(" ({unit})"),
        };
        cells([
            counter.name(),
            &format!("{}{remark}{}", counter.description(), caution(counter)),
        ])
    };
    match &counters.map(row).collect::<Vec<_>>()[..] {
        [] => String::new(),
        rows => format!("\n{}\n{}", printable(title), output::table(2, "<", rows)),
    }
}

/// The records of AMD's `--list-avail`, which scripts pick apart. GPUs of one target share a listing.
pub(crate) fn records(chips: &[Chip], kinds: Kinds) -> String {
    let mut text = String::new();
    for chip in chips {
        text.extend(chip.gpus.iter().map(|index| format!("GPU:{index}\n")));
        text += &format!("Name:{}\n", printable(chip.catalog.target()));
        for counter in chip
            .catalog
            .counters()
            .filter(|counter| kinds.include(counter))
        {
            let fields = [
                ("Counter_Name", Some(counter.name().to_owned())),
                (
                    "Description",
                    Some(counter.description().to_owned() + caution(counter)),
                ),
                ("Block", counter.event().map(|event| event.block.clone())),
                ("Expression", counter.formula().map(ToString::to_string)),
                ("Dimensions", dimensions(chip, counter)),
            ];
            for (field, value) in fields {
                text.extend(value.map(|value| format!("{field:<20}:\t{}\n", printable(&value))));
            }
            text += "\n\n";
        }
    }
    text
}

/// Each with its range, where a device is at hand and tells it.
fn dimensions(chip: &Chip, counter: &Counter) -> Option<String> {
    let block = counter
        .event()
        .and_then(|event| chip.catalog.block(&event.block));
    let described = |&dimension: &Dimension| {
        let extent = chip
            .device
            .as_ref()
            .zip(block)
            .and_then(|(device, block)| device.extent(block, dimension));
        match extent {
            Some(extent) => format!("{dimension}[0:{}]", extent.saturating_sub(1)),
            None => dimension.to_string(),
        }
    };
    match (counter.kind(), counter.dimensions()) {
        (Kind::Constant, _) => None,
        (_, []) => Some(format!("{}[0:0]", Dimension::Instance)),
        (_, all) => Some(all.iter().map(described).collect::<Vec<_>>().join(" ")),
    }
}
