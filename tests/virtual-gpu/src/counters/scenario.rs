//! What kernels add to the counters: the files that `VIRTUAL_GPU_SCENARIOS` lists.
//! `tests/virtual-gpu/README.md` describes the format.

use std::collections::BTreeMap;
use std::env;
use std::rc::Rc;

use crate::events::DriverEvent;
use crate::fault;
use crate::machine::{Gpu, read_text};
use crate::sampling::Planted;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    pub block: u32,
    pub id: u32,
    /// A level, added up over the cycles by the next slot.
    pub accumulated: bool,
}

#[derive(Clone, Copy)]
pub struct Size {
    pub waves: u64,
    pub cycles: u64,
}

#[derive(Clone, Copy)]
pub enum Number {
    Fixed(u64),
    PerWave(f64),
    PerCycle(f64),
}

impl Number {
    fn parse(word: &str) -> Option<Self> {
        Some(match word.split_once('/') {
            None => Self::Fixed(word.parse().ok()?),
            Some((rate, "wave")) => Self::PerWave(rate.parse().ok()?),
            Some((rate, "cycle")) => Self::PerCycle(rate.parse().ok()?),
            Some(_) => return None,
        })
    }

    fn of(self, size: Size) -> u64 {
        match self {
            Self::Fixed(count) => count,
            Self::PerWave(rate) => (rate * size.waves as f64).round() as u64,
            Self::PerCycle(rate) => (rate * size.cycles as f64).round() as u64,
        }
    }
}

pub enum Amount {
    Total(Number),
    Each(Number),
    Units(Vec<Number>),
}

impl Amount {
    pub fn on(&self, unit: usize, units: usize, size: Size) -> u64 {
        match self {
            Self::Each(number) => number.of(size),
            Self::Units(list) if list.len() == units => list[unit].of(size),
            Self::Units(list) => fault(format_args!(
                "a scenario lists {} counts for {units} units",
                list.len()
            )),
            // Unit `n` weighs `units + n`, so that no two can be mistaken for each other.
            Self::Total(number) => {
                let weight_below = |n: usize| (n * units + (n * n - n) / 2) as u128;
                let below = |n| u128::from(number.of(size)) * weight_below(n) / weight_below(units);
                (below(unit + 1) - below(unit)) as u64
            }
        }
    }
}

#[derive(Default)]
pub struct Section {
    /// A part of the mangled name.
    kernel: String,
    dispatch: Option<u64>,
    is_for_another_gpu: bool,
    pub duration_ns: Option<u64>,
    pub samples: Vec<Planted>,
    pub driver_events: Vec<DriverEvent>,
    pub amounts: BTreeMap<Event, Amount>,
}

impl Section {
    fn parse(heading: &str, gpu: &Gpu) -> Option<Self> {
        let mut words = heading.split_whitespace();
        let kernel = words.next()?.trim_matches('*').to_owned();
        let mut section = Self {
            kernel,
            ..Self::default()
        };
        for word in words {
            match word.split_once('=')? {
                ("dispatch", n) => section.dispatch = Some(n.parse().ok()?),
                ("gpu", n) => section.is_for_another_gpu |= n.parse::<usize>().ok()? != gpu.index,
                ("target", names) => {
                    section.is_for_another_gpu |= names.split(',').all(|name| name != gpu.target);
                }
                _ => return None,
            }
        }
        Some(section)
    }

    fn add(&mut self, line: &str, gpu: &Gpu) -> Option<()> {
        let words: Vec<_> = line.split_whitespace().collect();
        let amount = match words[..] {
            ["duration_ns", ns] => return ns.parse().ok().map(|ns| self.duration_ns = Some(ns)),
            ["sample", offset, ref rest @ ..] => {
                return Planted::parse(offset, rest).map(|line| self.samples.push(line));
            }
            ["driver", ref rest @ ..] => {
                return DriverEvent::parse(rest).map(|event| self.driver_events.push(event));
            }
            [_, "total", number] => Amount::Total(Number::parse(number)?),
            [_, "each", number] => Amount::Each(Number::parse(number)?),
            [_, "units", ref list @ ..] => Amount::Units(
                list.iter()
                    .map(|word| Number::parse(word))
                    .collect::<Option<_>>()?,
            ),
            _ => return None,
        };
        let level = words[0].strip_suffix(":accumulated");
        let (block, id) = level.unwrap_or(words[0]).split_once(':')?;
        let event = Event {
            block: gpu.layout.chip.block_named(block)?.id,
            id: id.parse().ok()?,
            accumulated: level.is_some(),
        };
        self.amounts.insert(event, amount);
        Some(())
    }
}

/// The sections that are meant for one GPU.
pub struct Scenario(Vec<Rc<Section>>);

impl Scenario {
    pub fn of(gpu: &Gpu) -> Self {
        let paths = env::var_os("VIRTUAL_GPU_SCENARIOS").unwrap_or_default();
        let mut all = Vec::new();
        for path in env::split_paths(&paths).filter(|path| !path.as_os_str().is_empty()) {
            let mut sections = Vec::new();
            for (number, line) in (1..).zip(read_text(&path).lines()) {
                let line = line.split('#').next().unwrap_or_default().trim();
                if !line.is_empty() && add_line(&mut sections, line, gpu).is_none() {
                    let (path, target) = (path.display(), &gpu.target);
                    fault(format_args!(
                        "{path}:{number}: `{line}` means nothing on {target}"
                    ));
                }
            }
            all.extend(
                sections
                    .into_iter()
                    .filter(|s| !s.is_for_another_gpu)
                    .map(Rc::new),
            );
        }
        Self(all)
    }

    /// Those for one dispatch of a kernel. Later ones override earlier ones.
    pub fn sections(&self, kernel: &str, dispatch: u64) -> Vec<Rc<Section>> {
        let applies = |section: &&Rc<Section>| {
            section.dispatch.is_none_or(|n| n == dispatch) && kernel.contains(&section.kernel)
        };
        self.0.iter().filter(applies).cloned().collect()
    }
}

fn add_line(sections: &mut Vec<Section>, line: &str, gpu: &Gpu) -> Option<()> {
    match line.strip_prefix('[') {
        Some(rest) => sections.push(Section::parse(rest.strip_suffix(']')?, gpu)?),
        None if sections.last()?.is_for_another_gpu => {}
        None => sections.last_mut()?.add(line, gpu)?,
    }
    Some(())
}
