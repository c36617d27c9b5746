//! Lines two versions of a kernel up by their source.

use std::collections::BTreeMap;

use super::Report;
use super::code::{KernelCode, SourceLine};
use crate::KernelPair;
use crate::table::Kind::{Before, Count, Difference, Kernel, Name, Share, Source};
use crate::table::Prominence::Minor;
use crate::table::{Measure, Table};

struct Pair<'a> {
    kernel: &'a str,
    /// Before and after.
    sides: [(&'a KernelCode, Option<&'a SourceLine>); 2],
}

impl Pair<'_> {
    fn instructions(&self, side: usize) -> u64 {
        self.sides[side].1.map_or(0, |line| line.rows.len() as u64)
    }

    fn share(&self, side: usize) -> Option<f64> {
        let (code, line) = self.sides[side];
        code.share(line.map_or(&Default::default(), |line| &line.cost))
    }

    /// Of one dispatch.
    fn difference_ns(&self) -> Option<f64> {
        let ns = |side: usize| Some(self.share(side)? / 100.0 * self.sides[side].0.mean_ns?);
        Some(ns(1)? - ns(0)?)
    }

    fn line(&self) -> Option<&SourceLine> {
        self.sides[1].1.or(self.sides[0].1)
    }

    fn weight(&self) -> (f64, u64) {
        let points = self
            .share(0)
            .zip(self.share(1))
            .map(|(before, after)| after - before);
        (
            self.difference_ns().or(points).unwrap_or(0.0).abs(),
            self.instructions(0).abs_diff(self.instructions(1)),
        )
    }
}

/// An edit moves lines, so they go by their text and its occurrence where both versions have that.
fn pair_lines<'a>(kernel: &'a str, codes: [&'a KernelCode; 2]) -> impl Iterator<Item = Pair<'a>> {
    let has_texts = codes
        .iter()
        .all(|code| code.lines.iter().any(|line| line.text.is_some()));
    let mut pairs: BTreeMap<(String, usize), [Option<&SourceLine>; 2]> = BTreeMap::new();
    for (side, code) in codes.into_iter().enumerate() {
        let mut seen: BTreeMap<String, usize> = BTreeMap::new();
        for line in code.lines.iter().filter(|line| !line.rows.is_empty()) {
            let text = line
                .text
                .as_ref()
                .filter(|_| has_texts)
                .map_or_else(|| line.label(), |text| text.trim().to_owned());
            let occurrence = *seen
                .entry(text.clone())
                .and_modify(|count| *count += 1)
                .or_default();
            pairs.entry((text, occurrence)).or_default()[side] = Some(line);
        }
    }
    pairs.into_values().map(move |lines| Pair {
        kernel,
        sides: [0, 1].map(|side| (codes[side], lines[side])),
    })
}

/// The lines that changed in their instructions or their time, the most first.
pub(super) fn table(reports: [&Report; 2], kernels: &[KernelPair], letter: char) -> Table {
    let mut pairs = Vec::new();
    for after in reports[1].code.iter().filter(|code| !code.lines.is_empty()) {
        let partner = kernels.iter().find(|pair| {
            pair.after
                .as_ref()
                .is_some_and(|kernel| kernel.name == after.name())
        });
        let name = partner
            .and_then(|pair| pair.before.as_ref())
            .map_or(after.name(), |kernel| &kernel.name);
        let before = reports[0]
            .code
            .iter()
            .find(|code| code.name() == name && !code.lines.is_empty());
        pairs.extend(
            before
                .into_iter()
                .flat_map(|before| pair_lines(after.name(), [before, after])),
        );
    }
    pairs.retain(|pair| pair.weight() != (0.0, 0));
    pairs.sort_by(|a, b| {
        b.weight()
            .partial_cmp(&a.weight())
            .unwrap_or(std::cmp::Ordering::Equal)
    });
    let share = |pair: &Pair<'_>, side| {
        Measure::new(pair.share(side).ok_or(crate::Reason::NotApplicable), "%")
    };
    let is_measured = pairs
        .iter()
        .any(|pair| pair.share(0).and(pair.share(1)).is_some());
    let mut table = Table::of(
        &pairs,
        "source_lines",
        format!("Source lines, {letter} against A"),
    )
    .column(Before, "before.instructions", "", |pair| {
        pair.instructions(0)
    })
    .column(Count, "after.instructions", "Instructions", |pair| {
        pair.instructions(1)
    });
    if is_measured {
        table = table
            .column(Before, "before.percent", "", |pair| share(pair, 0))
            .column(Share, "after.percent", "Share", |pair| share(pair, 1))
            .column(
                Difference,
                "difference_ns",
                "A dispatch",
                Pair::difference_ns,
            )
            .meaning("The change of the line's part of a dispatch's time.");
    }
    table
        .data(Source, "before.source", |pair| {
            pair.sides[0].1.map(SourceLine::label)
        })
        .data(Source, "after.source", |pair| {
            pair.sides[1].1.map(SourceLine::label)
        })
        .shown(Source, "line", "Line", |pair| {
            pair.line().map(SourceLine::label)
        })
        .column(Name, "text", "Source", |pair| {
            Some(pair.line()?.text.as_ref()?.trim())
        })
        .column(Kernel, "kernel", "Kernel", |pair| pair.kernel)
        .prominence(Minor)
        .build()
}
