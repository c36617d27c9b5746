//! The tables of what happens inside kernels.

use std::cmp::Reverse;

use rocprof_events::STALL_REASONS;

use crate::table::Kind::{Aside, Bar, Count, Index, Kernel, Name, Share, Source, Text};
use crate::table::Prominence::{Minor, Wide};
use crate::table::{Builder, Length, Table};
use crate::traces::Report;
use crate::traces::code::{Basis, Cost, KernelCode, SourceLine};
use crate::traces::timing::percent;

const LANES: &str = "The mean number of a wave's lanes that were active.";

/// An instruction or a source line of any kernel, with its text and the line of an instruction.
type Spot<'a> = (&'a KernelCode, &'a Cost, String, Option<String>);

fn source(code: &KernelCode, row: usize) -> Option<String> {
    code.listing
        .places_of(code.instruction(row))
        .next()
        .map(ToString::to_string)
}

fn labelled(line: &SourceLine) -> String {
    let text = line.text.as_deref().unwrap_or_default().trim();
    format!("{}  {text}", line.label())
}

impl Report {
    /// Every instruction of every kernel whose code is known.
    pub fn instruction_table(&self) -> Table {
        let rows = Vec::from_iter(self.code.iter().flat_map(|code| {
            code.rows
                .iter()
                .enumerate()
                .map(move |(at, row)| (&**code, at, &row.cost))
        }));
        let traced = |code: &KernelCode, number: u64| {
            (code.basis == Basis::ThreadTrace
                || (code.basis == Basis::Code && code.listing.is_decoded()))
            .then_some(number)
        };
        Table::of(&rows, "instructions", "Instructions")
            .length(Length::Zero)
            .data(Kernel, "kernel", |(code, ..)| code.kernel.as_deref())
            .data(Index, "address", |&(code, row, _)| code.address(row))
            .meaning("As the code object gives it.")
            .data(Name, "text", |&(code, row, _)| &code.instruction(row).text)
            .data(Source, "source", |&(code, row, _)| source(code, row))
            .meaning("The innermost line, which may be in a header.")
            .data(Source, "line", |&(code, row, _)| code.line_of(row).map(|line| format!("{}:{}", line.file, line.line)))
            .meaning("The program's own line.")
            .data(Count, "samples", |&(code, _, cost)| code.basis.has_samples().then_some(cost.samples))
            .data(Count, "hits", |&(code, _, cost)| traced(code, cost.hits))
            .meaning("How often a traced wave ran it.")
            .data(Count, "latency_cycles", |&(code, _, cost)| traced(code, cost.latency_cycles))
            .data(Count, "stall_cycles", |&(code, _, cost)| traced(code, cost.stall_cycles))
            .data(Share, "charged_percent", |&(code, _, cost)| code.share(cost))
            .meaning("Of the kernel's time, with that of waits given to the accesses that they wait for.")
            .data(Count, "mean_active_lanes", |(.., cost)| cost.mean_lanes())
            .meaning(LANES)
            .data(Text, "stall_reason", |(.., cost)| Some(STALL_REASONS[cost.main_stall()?.0]))
            .meaning("The commonest reason for not issuing.")
            .data(Count, "loop_depth", |&(code, row, _)| code.is_whole.then_some(code.rows[row].depth as u64))
            .build()
    }

    /// The samples as they fell, over all kernels.
    pub(super) fn sample_tables(&self) -> [Table; 2] {
        let (mut instructions, mut lines) = (Vec::<Spot<'_>>::new(), Vec::<Spot<'_>>::new());
        for code in &self.code {
            let sampled = code
                .rows
                .iter()
                .enumerate()
                .filter(|(_, row)| row.cost.samples > 0);
            instructions.extend(sampled.map(|(at, row)| {
                (
                    &**code,
                    &row.cost,
                    code.instruction(at).text.clone(),
                    source(code, at),
                )
            }));
            let sampled = code.lines.iter().filter(|line| line.cost.samples > 0);
            lines.extend(sampled.map(|line| {
                (
                    &**code,
                    &line.cost,
                    format!("{}:{}", line.file, line.line),
                    None,
                )
            }));
        }
        let all = self.pc_samples() as f64;
        let table = |spots: &mut [Spot<'_>], name, [title, label]: [&str; 2], kind| {
            spots.sort_by_key(|spot| Reverse(spot.1.samples));
            Table::of(spots, name, title)
                .column(Count, "samples", "Samples", |spot| spot.1.samples)
                .meaning("The samples of waves that were here.")
                .column(Share, "percent", "Share", |spot| {
                    percent(spot.1.samples as f64, all)
                })
                .meaning("Of all samples.")
                .data(Count, "mean_active_lanes", |spot| {
                    spot.1.mean_lanes().unwrap_or(0.0)
                })
                .meaning(LANES)
                .column(kind, "text", label, |spot| &spot.2)
                .column(Source, "source", "Line", |spot| spot.3.as_deref())
                .prominence(Minor)
                .column(Kernel, "kernel", "Kernel", |spot| spot.0.kernel.as_deref())
                .prominence(Minor)
                .data(Text, "stall.reason", |spot| {
                    Some(STALL_REASONS[spot.1.main_stall()?.0])
                })
                .meaning("The commonest reason for not issuing.")
                .data(Share, "stall.percent", |spot| Some(spot.1.main_stall()?.1))
                .meaning("Its share of these samples.")
                .build()
        };
        [
            table(
                &mut instructions,
                "pc_samples.instructions",
                ["Hot instructions", "Instruction"],
                Name,
            ),
            table(
                &mut lines,
                "pc_samples.lines",
                ["Hot source lines", "Line"],
                Source,
            ),
        ]
    }
}

impl KernelCode {
    /// These rows, each beside its source line.
    pub fn row_table(&self, rows: &[usize], title: &str) -> Table {
        self.costs(Table::of(rows, "rows", ""), |&row| {
            Some(&self.rows[row].cost)
        })
        .column(Aside, "address", "Address", |&row| self.hex_address(row))
        .prominence(Minor)
        .column(Name, "text", title, |&row| self.indented(row))
        .column(Source, "line", "Line", |&row| {
            self.line_of(row).map(SourceLine::label)
        })
        .prominence(Minor)
        .column(Name, "source", "Source", |&row| {
            Some(self.line_of(row)?.text.as_deref()?.trim())
        })
        .prominence(Wide)
        .build()
    }

    /// All instructions, with each source line above those that come from it.
    pub fn listing_table(&self) -> Table {
        let mut entries = Vec::new();
        for (at, row) in self.rows.iter().enumerate() {
            let is_new = at == 0 || self.rows[at - 1].line != row.line;
            let line = self.line_of(at).filter(|_| is_new);
            entries.extend(line.map(|line| (None, labelled(line))));
            let indent = if self.lines.is_empty() { "" } else { "  " };
            entries.push((Some(at), format!("{indent}{}", self.indented(at))));
        }
        let table = Table::of(&entries, "listing", "").length(Length::All);
        self.costs(table, |(row, _)| Some(&self.rows[(*row)?].cost))
            .column(Aside, "address", "Address", |(row, _)| {
                self.hex_address((*row)?)
            })
            .prominence(Minor)
            .column(Name, "text", "All instructions", |(_, text)| text)
            .build()
    }

    fn hex_address(&self, row: usize) -> Option<String> {
        self.address(row).map(|address| format!("{address:#x}"))
    }

    /// An instruction behind a mark for each loop that it is in.
    pub fn indented(&self, row: usize) -> String {
        "│ ".repeat(self.rows[row].depth.min(4)) + &self.instruction(row).text
    }

    /// Those with any time, the hottest first.
    pub fn line_table(&self) -> Table {
        let mut lines = Vec::from_iter(self.lines.iter().filter(|line| line.cost.charged > 0.0));
        lines.sort_by(|a, b| b.cost.charged.total_cmp(&a.cost.charged));
        self.costs(
            Table::of(&lines, "lines", "").length(Length::Glimpse),
            |line| Some(&line.cost),
        )
        .column(Name, "line", "Hottest lines", |line| labelled(line))
        .build()
    }

    /// The hottest first.
    pub fn loop_table(&self) -> Table {
        let mut loops = Vec::from_iter(self.loops.iter().filter(|one| one.cost.charged > 0.0));
        loops.sort_by(|a, b| b.cost.charged.total_cmp(&a.cost.charged));
        self.costs(
            Table::of(&loops, "loops", "").length(Length::Glimpse),
            |one| Some(&one.cost),
        )
        .column(Name, "loop", "Hottest loops", |one| {
            let [first, last] =
                [one.rows.start(), one.rows.end()].map(|&row| self.instruction(row).address);
            let line = self
                .line_of(*one.rows.end())
                .map(|line| format!(", at {}", line.label()));
            format!(
                "{first:#x} to {last:#x}, {} instructions{}",
                one.rows.clone().count(),
                line.unwrap_or_default()
            )
        })
        .build()
    }

    fn costs<'a, 'c, R>(
        &self,
        table: Builder<'a, R>,
        cost: impl Fn(&'a R) -> Option<&'c Cost>,
    ) -> Builder<'a, R> {
        if self.basis == Basis::Code {
            return table;
        }
        let table = table
            .shown(Bar, "bar", "", |row| self.share(cost(row)?))
            .prominence(Minor)
            .column(Share, "percent", "Share", |row| self.share(cost(row)?))
            .meaning("Of the kernel's time, with that of waits given to the accesses that they wait for.");
        let table = match self.basis {
            Basis::ThreadTrace => table
                .column(Count, "charged", "Cycles", |row| {
                    Some(cost(row)?.charged.round())
                })
                .column(Count, "hits", "Runs", |row| Some(cost(row)?.hits)),
            _ => table
                .column(Count, "charged", "Samples", |row| {
                    Some(cost(row)?.charged.round())
                })
                .column(Count, "lanes", "Lanes", |row| {
                    cost(row)?.mean_lanes().map(f64::round)
                })
                .meaning(LANES),
        };
        table
            .prominence(Minor)
            .column(Text, "cause", "Waits for", |row| cost(row)?.cause())
            .prominence(Minor)
    }
}
