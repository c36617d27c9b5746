//! Spreads what was measured of a kernel over its instructions, source lines and loops.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use rocprof_binary::disassembly::{is_source_file, read_lines};
use rocprof_events::{Instruction, Listing, Place};

use super::flow::Flow;
use super::isa::{Class, Op};
use crate::traces::code::{Basis, Cost, KernelCode, Loop, SourceLine};

/// A host-trap sample lands at most so many instructions after the one that held the wave.
const SKID: usize = 2;
const SYSTEM_FOLDERS: [&str; 6] = [
    "/include/hip/",
    "/include/c++/",
    "/lib/clang/",
    "/usr/include/",
    "/ockl/",
    "/ocml/",
];

/// `code` has the costs of its rows as they were measured. Source files count only if they are no newer than `recorded`.
pub(super) fn complete(
    code: &mut KernelCode,
    ops: &[Op<'_>],
    flow: Option<&Flow>,
    recorded: Option<SystemTime>,
) {
    for row in &mut code.rows {
        row.cost.charged = if code.basis == Basis::ThreadTrace {
            row.cost.latency_cycles
        } else {
            row.cost.samples
        } as f64;
    }
    if let Some(flow) = flow {
        if code.basis == Basis::HostTrap {
            undo_skid(code, ops);
        }
        charge_waits(code, ops, flow);
        let mut changes = vec![0_isize; code.rows.len() + 1];
        for rows in &flow.loops {
            changes[*rows.start()] += 1;
            changes[rows.end() + 1] -= 1;
            code.loops.push(Loop {
                rows: rows.clone(),
                cost: sum(code, rows.clone()),
            });
        }
        let mut depth = 0;
        for (row, change) in code.rows.iter_mut().zip(changes) {
            depth += change;
            row.depth = depth as usize;
        }
    }
    code.total = sum(code, 0..code.rows.len());
    add_lines(code, recorded);
}

fn sum(code: &KernelCode, rows: impl Iterator<Item = usize>) -> Cost {
    let mut sum = Cost::default();
    rows.for_each(|row| sum += &code.rows[row].cost);
    sum
}

fn holds_waves(op: Op<'_>) -> bool {
    matches!(op.class, Class::Wait | Class::Barrier)
}

/// What the instructions after a wait have above the usual for their neighbourhood goes to the wait.
fn undo_skid(code: &mut KernelCode, ops: &[Op<'_>]) {
    const NEIGHBOURS: usize = 8;
    for row in (0..ops.len())
        .filter(|&row| code.rows[row].cost.samples > 0 && !holds_waves(ops[row]))
        .collect::<Vec<_>>()
    {
        let before = (row.saturating_sub(SKID)..row)
            .rev()
            .take_while(|&row| ops[row].class != Class::Branch);
        let Some(wait) = before.into_iter().find(|&row| holds_waves(ops[row])) else {
            continue;
        };
        let around = (row.saturating_sub(NEIGHBOURS)..ops.len().min(row + NEIGHBOURS))
            .filter(|&other| other != row && !holds_waves(ops[other]));
        let mut around = Vec::from_iter(around.map(|other| code.rows[other].cost.samples));
        around.sort_unstable();
        let surplus = code.rows[row]
            .cost
            .samples
            .saturating_sub(around.get(around.len() / 2).copied().unwrap_or(0))
            as f64;
        code.rows[row].cost.charged -= surplus;
        code.rows[wait].cost.charged += surplus;
    }
}

fn charge_waits(code: &mut KernelCode, ops: &[Op<'_>], flow: &Flow) {
    for (&row, wait) in &flow.waits {
        let traced = code
            .instruction(row)
            .totals
            .iter()
            .flat_map(|totals| &totals.awaited);
        let mut awaited =
            Vec::from_iter(traced.filter_map(|&address| code.listing.position(address)));
        if awaited.is_empty() {
            awaited.clone_from(&wait.accesses);
            // An access on a path that no traced wave took was not waited for.
            awaited.retain(|&access| {
                code.basis != Basis::ThreadTrace
                    || code.rows[row].cost.hits == 0
                    || code.rows[access].cost.hits > 0
            });
            // Inside a loop, those from before it were waited for only once.
            let innermost = flow.loops.iter().rfind(|rows| rows.contains(&row));
            if let Some(rows) =
                innermost.filter(|rows| awaited.iter().any(|access| rows.contains(access)))
            {
                awaited.retain(|access| rows.contains(access));
            }
        }
        // Memory takes far longer than LDS and the scalar cache.
        let is_slow = |&access: &usize| matches!(ops[access].class, Class::Load | Class::Store);
        let charged = Vec::from_iter(
            awaited
                .iter()
                .copied()
                .filter(|access| is_slow(access) || !awaited.iter().any(is_slow)),
        );
        for &access in &charged {
            let share = code.rows[row].cost.charged / charged.len() as f64;
            let cost = &mut code.rows[access].cost;
            (cost.charged, cost.waited) = (cost.charged + share, cost.waited + share);
        }
        if !charged.is_empty() {
            code.rows[row].cost.charged = 0.0;
        }
        code.rows[row].awaited = awaited;
    }
}

fn is_system(file: &str) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| file.contains(folder))
}

fn own_place<'a>(listing: &'a Listing, instruction: &Instruction) -> Option<&'a Place> {
    let is_own = |place: &&Place| !is_system(&place.file);
    listing
        .places_of(instruction)
        .find(is_own)
        .or_else(|| listing.places_of(instruction).last())
}

fn add_lines(code: &mut KernelCode, recorded: Option<SystemTime>) {
    let listing = code.listing.clone();
    let mut files: BTreeMap<&str, BTreeMap<u32, Vec<usize>>> = BTreeMap::new();
    for (row, instruction) in listing.instructions.iter().enumerate() {
        if let Some(place) = own_place(&listing, instruction) {
            files
                .entry(&place.file)
                .or_default()
                .entry(place.line)
                .or_default()
                .push(row);
        }
    }
    for (file, mut lines) in files {
        // A listing of ours has the text unless the file had changed since it was compiled.
        // The headers of this machine may be of another release.
        let on_disk = || {
            (listing.resources.is_none() && !is_system(file))
                .then(|| from_disk(Path::new(file), &lines.keys().copied().collect(), recorded?))?
        };
        let texts = listing
            .sources
            .get(file)
            .cloned()
            .or_else(on_disk)
            .unwrap_or_default();
        let span = lines
            .first_key_value()
            .zip(lines.last_key_value())
            .map_or(0..0, |(first, last)| *first.0..*last.0);
        for (&line, _) in texts.range(span) {
            lines.entry(line).or_default();
        }
        for (line, rows) in lines {
            rows.iter()
                .for_each(|&row| code.rows[row].line = Some(code.lines.len()));
            let cost = sum(code, rows.iter().copied());
            code.lines.push(SourceLine {
                file: file.to_owned(),
                line,
                text: texts.get(&line).cloned(),
                rows,
                cost,
            });
        }
    }
}

fn from_disk(
    path: &Path,
    lines: &BTreeSet<u32>,
    recorded: SystemTime,
) -> Option<BTreeMap<u32, String>> {
    let is_as_it_was = is_source_file(path) && path.metadata().ok()?.modified().ok()? <= recorded;
    Some(read_lines(
        &is_as_it_was.then(|| fs::read(path).ok())??,
        lines,
    ))
}
