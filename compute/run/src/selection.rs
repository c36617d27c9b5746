//! The part of a run that a command is about.

use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::{Change, Process};

/// Each field that is set narrows it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Selection {
    pub filter: Filter,
    pub start: Option<Moment>,
    pub end: Option<Moment>,
    /// In each process, from the first range of this name to the end of the last and of its work.
    pub range: Option<String>,
    /// The name of the ranges that are steps, if not those that the trace suggests.
    pub step: Option<String>,
    /// Changes to the program whose effect is to be predicted.
    pub what_if: Vec<Change>,
    /// Kernels that the run has no listing of are disassembled, where their code was kept.
    pub wants_source: bool,
    pub ranks: Vec<u32>,
    pub pids: Vec<u32>,
}

impl Selection {
    pub fn has_process(&self, process: &Process) -> bool {
        let Self { ranks, pids, .. } = self;
        (ranks.is_empty() || process.info.rank.is_some_and(|rank| ranks.contains(&rank)))
            && (pids.is_empty() || pids.contains(&process.info.pid))
    }

    pub fn has_window(&self) -> bool {
        self.start.is_some() || self.end.is_some() || self.range.is_some()
    }
}

/// The part of a selection that applies to counters too. Each list that is not empty narrows it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Filter {
    pub gpus: Vec<u64>,
    /// By their recorded ids.
    pub dispatches: Vec<RangeInclusive<u64>>,
    /// Each a rank by total time from 0, a name, a part of one, a glob or a regular expression.
    pub kernels: Vec<String>,
}

impl Filter {
    #[inline]
    pub fn has_gpu(&self, id: impl Into<u64>) -> bool {
        self.gpus.is_empty() || self.gpus.contains(&id.into())
    }

    #[inline]
    pub fn has_dispatch(&self, id: u64) -> bool {
        self.dispatches.is_empty() || self.dispatches.iter().any(|ids| ids.contains(&id))
    }

    /// Whether only some dispatches are selected, and so no copies and only their launches.
    #[inline]
    pub fn picks_dispatches(&self) -> bool {
        !self.kernels.is_empty() || !self.dispatches.is_empty()
    }
}

/// A point of a trace, counted from its first record.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Moment {
    Nanoseconds(u64),
    Percent(f64),
    /// Counted back from its end.
    BeforeEnd(u64),
}

impl Moment {
    /// In a trace that lasts `duration_ns`.
    pub fn elapsed_ns(self, duration_ns: u64) -> u64 {
        match self {
            Self::Nanoseconds(ns) => ns,
            Self::BeforeEnd(ns) => duration_ns.saturating_sub(ns),
            Self::Percent(100.0) => duration_ns,
            Self::Percent(percent) => {
                duration_ns.min((duration_ns as f64 * percent / 100.0).round() as u64)
            }
        }
    }
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (is_from_end, text) = text
            .strip_prefix('-')
            .map_or((false, text), |rest| (true, rest));
        let parse = || {
            let digits = text.trim_end_matches(|c: char| c.is_alphabetic() || c == '%');
            let number = digits.trim().parse::<f64>().ok();
            let number = number.filter(|number| (0.0..f64::INFINITY).contains(number))?;
            let scale = match &text[digits.len()..] {
                "%" => {
                    return (number <= 100.0).then_some(Self::Percent(if is_from_end {
                        100.0 - number
                    } else {
                        number
                    }));
                }
                "ns" => 1.0,
                "us" | "µs" => 1e3,
                "ms" => 1e6,
                "s" => 1e9,
                "" if number == 0.0 => 0.0,
                _ => return None,
            };
            let ns = (number * scale).round() as u64;
            Some(if is_from_end {
                Self::BeforeEnd(ns)
            } else {
                Self::Nanoseconds(ns)
            })
        };
        parse().ok_or("expected a time with its unit or a percentage, such as 1.5s, 200ms, 25% or, from the end, -2s")
    }
}

/// An item of [`Filter::dispatches`], as a user writes it.
pub fn dispatch_ids(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let text = text.replace(' ', "");
    let number = |digits: &str| digits.parse::<u64>().ok();
    let bound = |digits: &str, open| {
        if digits.is_empty() {
            Some(open)
        } else {
            number(digits)
        }
    };
    let parse = || match text.split_at(text.find(|c| !"<>=".contains(c))?) {
        (">", rest) => Some(number(rest)?.checked_add(1)?..=u64::MAX),
        (">=", rest) => Some(number(rest)?..=u64::MAX),
        ("<", rest) => Some(0..=number(rest)?.checked_sub(1)?),
        ("<=", rest) => Some(0..=number(rest)?),
        ("", rest) => match rest.split_once([':', '-']) {
            Some((first, last)) => Some(bound(first, 0)?..=bound(last, u64::MAX)?),
            None => Some(number(rest)?..=number(rest)?),
        },
        _ => None,
    };
    parse()
        .filter(|ids| !ids.is_empty())
        .ok_or("expected an id or a range, such as 7, 2:5, 10: or '>3'")
}
