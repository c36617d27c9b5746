//! What must be recorded for a formula to have a value.

use std::collections::BTreeSet;
use std::fmt;

use super::{Id, Panels, Piece};
use crate::expr::{Expr, Function};

/// Names in formulas that come with every dispatch rather than from a counter.
pub const LAUNCH_COLUMNS: [&str; 8] = [
    "Grid_Size",
    "Workgroup_Size",
    "LDS_Per_Workgroup",
    "Scratch_Per_Workitem",
    "Arch_VGPR",
    "Accum_VGPR",
    "SGPR",
    "Wave_Size",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Input<'a> {
    /// A counter's total, or a launch column.
    Total(&'a str),
    /// A counter for each L2 channel, in the columns `NAME[0]`, `NAME[1]` and so on.
    Channels(&'a str),
    /// A level added up every cycle, in the column `NAME_ACCUM`.
    Level(&'a str),
    /// A variable that no file defines: a fact about the machine, or the duration.
    Fact(&'a str),
}

impl<'a> Input<'a> {
    pub fn name(self) -> &'a str {
        let (Self::Total(name) | Self::Channels(name) | Self::Level(name) | Self::Fact(name)) =
            self;
        name
    }

    pub fn is_counter(self) -> bool {
        !matches!(self, Self::Fact(_)) && !LAUNCH_COLUMNS.contains(&self.name())
    }
}

impl fmt::Display for Input<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Total(name) => out.write_str(name),
            Self::Channels(name) => write!(out, "{name}[channel]"),
            Self::Level(name) => write!(out, "accumulate({name},HIGH_RES)"),
            Self::Fact(name) => write!(out, "${name}"),
        }
    }
}

struct Search<'a> {
    panels: &'a Panels,
    with_fallbacks: bool,
    visited: BTreeSet<&'a str>,
    found: BTreeSet<Input<'a>>,
}

impl<'a> Search<'a> {
    fn variable(&mut self, name: &'a str) {
        match self.panels.definition(name) {
            _ if !self.visited.insert(name) => {}
            Some(definition) if definition.is_counted => self.formula(&definition.formula),
            Some(_) => {}
            None => self.found.extend([Input::Fact(name)]),
        }
    }

    fn formula(&mut self, expr: &'a Expr) {
        let input = match expr {
            Expr::Name(name) => Input::Total(name),
            Expr::Indexed(name, _) => Input::Channels(name),
            Expr::Accumulate(name, _) => Input::Level(name),
            Expr::Reduce(_, inner, _) if let Expr::Name(name) = &**inner => Input::Channels(name),
            Expr::Variable(name) => return self.variable(name),
            Expr::Call(Function::Coalesce, choices) if !self.with_fallbacks => {
                return self.formula(&choices[0]);
            }
            _ => {
                return expr
                    .children()
                    .into_iter()
                    .for_each(|child| self.formula(child));
            }
        };
        self.found.insert(input);
    }
}

impl Panels {
    fn search(&self, with_fallbacks: bool) -> Search<'_> {
        Search {
            panels: self,
            with_fallbacks,
            visited: BTreeSet::new(),
            found: BTreeSet::new(),
        }
    }

    /// All that these formulas may read, through their variables and fallbacks.
    pub fn inputs<'a>(
        &'a self,
        formulas: impl IntoIterator<Item = &'a Expr>,
    ) -> BTreeSet<Input<'a>> {
        let mut search = self.search(true);
        formulas.into_iter().for_each(|expr| search.formula(expr));
        search.found
    }

    /// What this formula reads when it need not fall back on anything.
    pub fn first_choice_inputs<'a>(&'a self, formula: &'a Expr) -> BTreeSet<Input<'a>> {
        let mut search = self.search(false);
        search.formula(formula);
        search.found
    }

    /// The counters to record for these panels, tables or rows. Without any ids, those for
    /// everything, the rules included. A few that recordings hold have no known event on some targets.
    pub fn counters(&self, ids: &[Id]) -> Vec<Input<'_>> {
        let mut search = self.search(false);
        for table in self.tables.iter().filter(|table| table.id.is_among(ids)) {
            for (number, row) in table.rows.iter().enumerate() {
                if table.is_per_channel || table.id.child(number).is_among(ids) {
                    search.variable(&row.metric);
                }
            }
        }
        if Id::MEMORY_CHART.is_among(ids) && !ids.iter().any(|id| id.row().is_some()) {
            let shown = self.chart.iter().flat_map(|chart_box| chart_box.metrics());
            shown.for_each(|name| search.variable(name));
        }
        if Id::ROOFLINE.is_among(ids) {
            self.roofline_formulas()
                .for_each(|expr| search.formula(expr));
        }
        for rule in self.rules.iter().filter(|_| ids.is_empty()) {
            search.formula(&rule.condition);
            search.formula(&rule.stake);
            for piece in &rule.message {
                if let Piece::Value(name) = piece {
                    search.variable(name);
                }
            }
        }
        search
            .found
            .into_iter()
            .filter(|input| input.is_counter())
            .collect()
    }

    /// Every formula there is.
    pub fn formulas(&self) -> impl Iterator<Item = &Expr> {
        let definitions = self
            .definitions
            .iter()
            .filter(|definition| definition.is_counted);
        let definitions = definitions.flat_map(|it| [&it.formula].into_iter().chain(&it.peak));
        let rules = self
            .rules
            .iter()
            .flat_map(|rule| [&rule.condition, &rule.stake]);
        definitions.chain(rules).chain(self.roofline_formulas())
    }

    fn roofline_formulas(&self) -> impl Iterator<Item = &Expr> {
        let pipes = self
            .data_types
            .iter()
            .flat_map(|data_type| &data_type.pipes);
        let levels = self
            .levels
            .iter()
            .flat_map(|level| [&level.bytes, &level.peak.nominal]);
        levels.chain(pipes.flat_map(|pipe| [&pipe.operations, &pipe.peak.nominal]))
    }
}
