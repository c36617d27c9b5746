//! Patterns in a kernel's code that cost time. `rules.xml` has their thresholds and their words.

use foldhash::HashMap;

use super::flow::Flow;
use super::isa::{Class, Op};
use crate::traces::code::{Basis, KernelCode};

/// A wait that follows its access by no more than this hides nothing of its latency.
const AT_ONCE: usize = 8;

pub(super) struct Fault {
    pub rule: &'static str,
    /// The instructions that have it.
    pub rows: Vec<usize>,
    pub figures: Vec<(&'static str, f64)>,
}

struct Search<'a> {
    code: &'a KernelCode,
    ops: &'a [Op<'a>],
    flow: Option<&'a Flow>,
}

pub(super) fn find(code: &KernelCode, ops: &[Op<'_>], flow: Option<&Flow>) -> Vec<Fault> {
    let search = Search { code, ops, flow };
    let starved = search.starved_matrix();
    let mut at_once = search.waited_at_once(Class::Load);
    at_once.retain(|row| starved.binary_search(row).is_err() && !ops[*row].is_scratch());
    let plain = [
        ("matrix-waits-for-data", starved),
        ("load-waited-at-once", at_once),
        (
            "spills-in-loop",
            search.rows(|row, op| op.is_scratch() && search.repeats(row)),
        ),
        ("narrow-loads", search.narrow_loads()),
        ("fp64-in-fp32", search.stray_doubles()),
        ("division", search.divisions()),
        ("lds-stalls", search.lds_stalls()),
        ("barrier-stalls", search.barriers()),
        ("waits-for-memory", search.memory_waits()),
    ];
    let plain = plain.into_iter().map(|(rule, rows)| Fault {
        rule,
        rows,
        figures: Vec::new(),
    });
    plain
        .chain([search.divergence()])
        .filter(|fault| !fault.rows.is_empty())
        .collect()
}

impl Search<'_> {
    fn rows(&self, is_chosen: impl Fn(usize, Op<'_>) -> bool) -> Vec<usize> {
        (0..self.ops.len())
            .filter(|&row| is_chosen(row, self.ops[row]))
            .collect()
    }

    fn is_measured(&self) -> bool {
        self.code.basis != Basis::Code
    }

    /// Without a whole listing no loop is known, and the samples decide.
    fn repeats(&self, row: usize) -> bool {
        self.code.rows[row].depth > 0 || !self.code.is_whole
    }

    fn innermost_loop(&self, row: usize) -> &[Op<'_>] {
        let found = self
            .flow
            .iter()
            .flat_map(|flow| &flow.loops)
            .rfind(|rows| rows.contains(&row));
        found.map_or(&[], |rows| &self.ops[rows.clone()])
    }

    /// Each access with a wait that follows it in the code, and what lies between them.
    fn waits(&self) -> impl Iterator<Item = (usize, &super::flow::Wait, &[Op<'_>])> {
        let waits = self.flow.iter().flat_map(|flow| &flow.waits);
        waits.flat_map(move |(&row, wait)| {
            wait.accesses
                .iter()
                .filter(move |&&access| access < row)
                .map(move |&access| (access, wait, &self.ops[access + 1..row]))
        })
    }

    /// Reads that are alone under way, in a loop or in a chain of three or more.
    fn waited_at_once(&self, class: Class) -> Vec<usize> {
        let found = self.waits().filter(|&(access, wait, between)| {
            let (op, under_way) = (
                self.ops[access],
                if class == Class::Load {
                    wait.loads
                } else {
                    wait.lds
                },
            );
            let work = between
                .iter()
                .filter(|op| matches!(op.class, Class::Vector | Class::Matrix));
            op.class == class
                && op.written().is_some()
                && under_way == 1
 // The last of several loads is alone only once the others have come.
 && !between.iter().any(|op| op.limits().iter().any(|limit| limit.1 > 0))
                && work.take(AT_ONCE + 1).count() <= AT_ONCE
        });
        let mut rows = Vec::from_iter(found.map(|(access, ..)| access));
        rows.sort_unstable();
        rows.dedup();
        let is_chain = rows.len() >= 3;
        rows.retain(|&row| is_chain || self.code.rows[row].depth > 0);
        rows
    }

    /// Reads in a loop of matrix instructions. From the code alone, those with none before their wait.
    fn starved_matrix(&self) -> Vec<usize> {
        let has_matrix = |ops: &[Op<'_>]| ops.iter().any(|op| op.class == Class::Matrix);
        let loops = self
            .flow
            .iter()
            .flat_map(|flow| &flow.loops)
            .filter(|rows| has_matrix(&self.ops[(*rows).clone()]));
        let loops = Vec::from_iter(loops);
        let feeds = |row: usize| {
            !self.ops[row].is_scratch() && loops.iter().any(|rows| rows.contains(&row))
        };
        if self.is_measured() {
            return self.rows(|row, _| self.code.rows[row].cost.waited > 0.0 && feeds(row));
        }
        let exposed = self.waits().filter(|&(access, _, between)| {
            self.ops[access].class == Class::Load && feeds(access) && !has_matrix(between)
        });
        let mut rows = Vec::from_iter(exposed.map(|(access, ..)| access));
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    /// Four or more loads of neighbouring elements from one address, with no branch among them.
    fn narrow_loads(&self) -> Vec<usize> {
        let (mut groups, mut found) = (HashMap::<_, Vec<(i64, usize)>>::default(), Vec::new());
        let mut close = |(_, bytes): (&str, i64), mut loads: Vec<(i64, usize)>| {
            loads.sort_unstable();
            let runs = loads
                .chunk_by(|a, b| a.0.wrapping_add(bytes) == b.0)
                .filter(|run| run.len() >= 4);
            found.extend(runs.flatten().map(|&(_, row)| row));
        };
        for (row, op) in self.ops.iter().enumerate().filter(|_| self.code.is_whole) {
            if let Some((address, offset, bytes)) = op.narrow_load() {
                groups
                    .entry((address, bytes))
                    .or_default()
                    .push((offset, row));
            }
            let written = op.written().filter(|_| !groups.is_empty());
            let has_moved = |loads: &[(i64, usize)]| {
                written.as_ref().is_some_and(|written| {
                    self.ops[loads[0].1]
                        .read()
                        .any(|read| read.overlap(written))
                })
            };
            for (key, loads) in
                groups.extract_if(|_, loads| op.class == Class::Branch || has_moved(loads))
            {
                close(key, loads);
            }
        }
        groups
            .into_iter()
            .for_each(|(key, loads)| close(key, loads));
        found.sort_unstable();
        found
    }

    /// FP64 in a kernel that converts floats to it and its results back.
    fn stray_doubles(&self) -> Vec<usize> {
        let has = |name: &str| self.ops.iter().any(|op| op.name.starts_with(name));
        let is_stray = has("v_cvt_f64_f32") && has("v_cvt_f32_f64");
        self.rows(|_, op| is_stray && op.class == Class::Vector && op.name.contains("_f64"))
    }

    /// A division is a sequence of about ten instructions, which only some of them show.
    fn divisions(&self) -> Vec<usize> {
        let is_sign =
            |op: Op<'_>| op.name.starts_with("v_div_") || op.name.starts_with("v_rcp_iflag");
        let signs = self.rows(|row, op| is_sign(op) && self.repeats(row));
        let sequences = signs.chunk_by(|a, b| b - a <= AT_ONCE && self.code.is_whole);
        let rows = sequences.flat_map(|signs| signs[0]..=signs[signs.len() - 1]);
        rows.filter(|&row| self.ops[row].class == Class::Vector)
            .collect()
    }

    fn lds_stalls(&self) -> Vec<usize> {
        match self.is_measured() {
            true => self.rows(|_, op| op.class == Class::Lds),
            false => Vec::from_iter(
                self.waited_at_once(Class::Lds)
                    .into_iter()
                    .filter(|&row| self.code.rows[row].depth > 0),
            ),
        }
    }

    /// From the code alone, those of a loop that does little between them.
    fn barriers(&self) -> Vec<usize> {
        const LITTLE: usize = 16;
        let is_barrier = |op: &Op<'_>| op.class == Class::Barrier && op.name != "s_barrier_signal";
        self.rows(|row, op| {
            let count = |is_counted: &dyn Fn(&Op<'_>) -> bool| {
                self.innermost_loop(row)
                    .iter()
                    .filter(|op| is_counted(op))
                    .count()
            };
            is_barrier(&op)
                && (self.is_measured()
                    || count(&|op| matches!(op.class, Class::Vector | Class::Matrix))
                        < LITTLE * count(&is_barrier))
        })
    }

    fn memory_waits(&self) -> Vec<usize> {
        let total = self.code.total.charged;
        self.rows(|row, op| {
            let cost = &self.code.rows[row].cost;
            match op.class {
                Class::Load | Class::Store => cost.charged > 0.0 && !op.is_scratch(),
                Class::Wait => {
                    cost.charged > 0.0
                        && op.limits().iter().any(|limit| {
                            matches!(
                                limit.0,
                                super::isa::Counter::Loads | super::isa::Counter::Stores
                            )
                        })
                }
                // No arithmetic instruction takes most of a kernel's time by itself.
                Class::Vector => {
                    self.code.basis == Basis::HostTrap
                        && !self.code.is_whole
                        && cost.charged > 0.7 * total
                }
                _ => false,
            }
        })
    }

    fn divergence(&self) -> Fault {
        let lanes = |row: usize| self.code.rows[row].cost.mean_lanes();
        // A small workgroup never has more.
        let most = (0..self.ops.len()).filter_map(lanes).fold(0.0, f64::max);
        let (rows, mut sum) = match self.is_measured() {
            true => (
                self.rows(|row, op| {
                    !op.name.starts_with("s_")
                        && lanes(row).is_some_and(|lanes| lanes <= most / 2.0)
                }),
                crate::traces::code::Cost::default(),
            ),
            false => (self.uneven_loops(), Default::default()),
        };
        rows.iter()
            .for_each(|&row| sum += &self.code.rows[row].cost);
        let figures = sum
            .mean_lanes()
            .map(|lanes| vec![("lanes", lanes.round()), ("most_lanes", most.round())]);
        Fault {
            rule: if self.is_measured() {
                "divergence"
            } else {
                "uneven-loop"
            },
            rows,
            figures: figures.unwrap_or_default(),
        }
    }

    /// The arithmetic of loops that each lane leaves by a bound of its own. A grid-stride loop has one
    /// bound for all, which lies in a scalar register that the loop does not write.
    fn uneven_loops(&self) -> Vec<usize> {
        let is_uneven = |ops: &[Op<'_>]| {
            let is_fixed = |read: super::isa::Registers| {
                read.0 == b's'
                    && !ops
                        .iter()
                        .filter_map(|op| op.written())
                        .any(|written| written.overlap(&read))
            };
            let test = ops.iter().rfind(|op| op.name.starts_with("v_cmp"));
            ops.last().is_some_and(|last| last.name == "s_cbranch_execnz")
                // A loop that retries an atomic operation ends when that succeeds.
                && ops.iter().all(|op| !op.name.contains("cmpswap") && !op.name.contains("readfirstlane"))
                && test.is_some_and(|test| !test.read().any(is_fixed))
        };
        let loops = self
            .flow
            .iter()
            .flat_map(|flow| &flow.loops)
            .filter(|rows| is_uneven(&self.ops[(*rows).clone()]));
        loops
            .flat_map(Clone::clone)
            .filter(|&row| self.ops[row].class == Class::Vector)
            .collect()
    }
}
