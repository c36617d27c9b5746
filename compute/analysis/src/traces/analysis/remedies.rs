//! What the advice of each rule would change in the graph, and what that assumes.

use rocprof_events::CopyDirection;
use rocprof_run::{KernelKind, Role, Run, SpanRef};

use super::copies::is_small;
use super::graph::{Edit, Graph, Wait, is_graph_launch, is_pageable};
use super::torch::operator_of;
use crate::{Finding, Subject};

const LONG_PAUSE_NS: f64 = 1e6;
const SLOW_CALL_NS: f64 = 1e5;
/// Fewer launches between two waits are not worth a graph.
const LEAST_CAPTURED: usize = 10;

/// The host reads a value from the GPU in these.
pub(super) fn is_read_by_host(span: SpanRef<'_>) -> bool {
    let is_reading = |name: &str| {
        ["_local_scalar_dense", "nonzero", "unique"]
            .iter()
            .any(|part| name.contains(part))
    };
    operator_of(span).is_some_and(|operator| is_reading(operator.name()))
}

/// `None` for a finding whose gain a replay cannot tell. `kernel_share` is the part of its kernel's
/// time that the rule puts at stake.
pub(super) fn of(
    run: &Run,
    graph: &Graph<'_>,
    finding: &Finding,
    kernel_share: f64,
) -> Option<(Edit, String)> {
    let mut edit = Edit::none(graph);
    let kind = |work: SpanRef<'_>| work.kernel().map(|kernel| run.kernels[kernel].kind);
    let works = |is_chosen: &dyn Fn(SpanRef<'_>) -> bool| {
        Vec::from_iter((0..graph.works.len()).filter(|&at| is_chosen(graph.works[at].span)))
    };
    let crosses_bus = |work: SpanRef<'_>| {
        work.copy()
            .is_some_and(|copy| copy.direction != CopyDirection::DeviceToDevice)
    };
    let mut calls = graph.calls.iter().zip(&mut edit.calls);
    let assumption = match finding.rule.as_str() {
        _ if matches!(finding.subject, Subject::Kernel(_)) => {
            let share = if finding.rule == "kernel-bound" {
                0.5
            } else {
                kernel_share
            };
            for at in works(&|work| work.kernel().is_some() && work.name() == finding.kernel) {
                edit.works[at].time = 1.0 - share as f32;
            }
            let unseen = if graph.lacks_calls() {
                " and the host keeps up"
            } else {
                ""
            };
            return Some((
                edit,
                format!("it takes {:.0}% less time{unseen}", 100.0 * share),
            ));
        }
        _ if finding.subject == Subject::Straggler => return catch_up(run, graph, finding, edit),
        // Without their calls, nothing says why work came late.
        _ if graph.lacks_calls() => return None,
        "launch-bound" => {
            capture(graph, &mut edit);
            "a graph makes the launches between two waits"
        }
        "many-tiny-kernels" => {
            let tiny = works(&|work| {
                kind(work) == Some(KernelKind::Program) && work.duration_ns() < Some(10_000)
            });
            for pair in tiny.chunks_exact(2) {
                // Fusing saves the cost of a dispatch, and not its work.
                let [kept, gone] = [pair[0], pair[1]].map(|at| graph.works[at].ns.max(1.0));
                edit.works[pair[0]].time = ((kept + (gone - 2000.0).max(0.0)) / kept) as f32;
                edit.remove(graph, pair[1]);
            }
            "they are fused in pairs"
        }
        "host-bound" => {
            calls
                .filter(|(call, _)| call.before_ns >= LONG_PAUSE_NS)
                .for_each(|(_, edit)| edit.before = 0.0);
            "the host's pauses are out of the way"
        }
        "slow-calls" => {
            let is_plain = |role| matches!(role, Role::Other | Role::Pin | Role::StreamWait);
            for (call, edit) in
                calls.filter(|(call, _)| is_plain(call.span.role()) && call.own_ns >= SLOW_CALL_NS)
            {
                edit.own = (10_000.0 / call.own_ns) as f32;
            }
            for (work, work_edit) in graph.works.iter().zip(&mut edit.works) {
                work_edit.is_prompt = work
                    .call
                    .is_some_and(|call| edit.calls[call as usize].own < 1.0);
            }
            "those calls return at once"
        }
        "needless-synchronisation" => {
            for (_, edit) in calls.filter(|(call, _)| {
                call.span.role() == Role::Synchronise
                    || (call.wait != Wait::None && is_read_by_host(call.span))
            }) {
                (edit.waits, edit.own) = (false, 0.0);
            }
            works(&is_read_by_host)
                .into_iter()
                .for_each(|at| edit.remove(graph, at));
            "the host does not wait inside a step"
        }
        "stream-dependency" => {
            edit.works
                .iter_mut()
                .for_each(|work| work.waits_for_streams = false);
            "no stream waits for another"
        }
        "small-copies" => {
            for at in works(&|work| is_small(run, work)).into_iter().skip(1) {
                edit.remove(graph, at);
            }
            "one copy takes the place of all"
        }
        "pageable-copies" => {
            let is_blocking = |at: usize| {
                graph.works[at]
                    .call
                    .is_some_and(|call| graph.calls[call as usize].wait != Wait::None)
            };
            let says_which = !works(&is_pageable).is_empty();
            let mut rate = 0.0;
            for at in works(&|work| crosses_bus(work) && (is_pageable(work) || !says_which))
                .into_iter()
                .filter(|&at| says_which || is_blocking(at))
            {
                let work = &graph.works[at];
                rate = bus_bytes_per_ns(work.span);
                let pinned_ns = work
                    .span
                    .copy()?
                    .bytes
                    .map_or(work.ns / 2.0, |bytes| bytes as f64 / rate + 2000.0);
                (edit.works[at].time, edit.works[at].is_prompt) =
                    ((pinned_ns / work.ns.max(1.0)).min(1.0) as f32, true);
                if let Some(call) = work
                    .call
                    .filter(|&call| graph.calls[call as usize].span.role() == Role::AsyncCopy)
                {
                    edit.calls[call as usize].waits = false;
                }
            }
            return Some((edit, format!("pinned copies run at {rate} GB/s")));
        }
        "copies-not-overlapped" => {
            for at in works(&|work| crosses_bus(work) && !is_small(run, work)) {
                edit.works[at].is_aside = true;
                // A pageable copy holds the host up on any stream.
                if let Some(call) = graph.works[at]
                    .call
                    .filter(|_| !is_pageable(graph.works[at].span))
                {
                    edit.calls[call as usize].waits = false;
                }
            }
            "no kernel waits for a copy"
        }
        "copy-bound" => {
            let copies = works(&|work| work.copy().is_some());
            // Calls alone do not say how much of their time is the copy's.
            copies.first()?;
            copies.into_iter().for_each(|at| edit.works[at].time = 0.5);
            "half as much is copied"
        }
        "allocation-in-loop" => {
            for (_, edit) in calls
                .by_ref()
                .filter(|(call, _)| matches!(call.span.role(), Role::Allocate | Role::Free))
            {
                (edit.waits, edit.own) = (false, 0.0);
            }
            "nothing is allocated or freed"
        }
        "collectives-not-overlapped" => {
            for at in works(&|work| kind(work) == Some(KernelKind::Collective)) {
                edit.works[at].is_aside = true;
            }
            for (work, work_edit) in graph.works.iter().zip(&mut edit.works) {
                work_edit.waits_for_streams = work.waits_for.iter().all(|&other| {
                    kind(graph.works[other as usize].span) != Some(KernelKind::Collective)
                });
            }
            "no kernel waits for a collective"
        }
        _ => return None,
    };
    Some((edit, assumption.to_owned()))
}

/// Has the straggler compute, or its host pause, for as long as the other ranks on average.
fn catch_up(
    run: &Run,
    graph: &Graph<'_>,
    finding: &Finding,
    mut edit: Edit,
) -> Option<(Edit, String)> {
    let straggler = run
        .processes
        .iter()
        .find(|process| process.label() == finding.kernel)?;
    let is_own = |span: SpanRef<'_>| std::ptr::eq(span.process(), straggler);
    let others = graph
        .processes
        .checked_sub(1)
        .filter(|&others| others > 0)? as f64;
    let share = |times: &mut dyn Iterator<Item = (SpanRef<'_>, f64)>| {
        let mut sums = [0.0; 2];
        times.for_each(|(span, ns)| sums[usize::from(is_own(span))] += ns);
        (sums[0] / others / sums[1]).min(1.0) as f32
    };
    if finding.rule == "rank-imbalance" {
        let computes = |span: SpanRef<'_>| {
            span.kernel()
                .is_some_and(|id| run.kernels[id].kind == KernelKind::Program)
        };
        let share = share(
            &mut graph
                .works
                .iter()
                .map(|work| (work.span, work.ns))
                .filter(|(span, _)| computes(*span)),
        );
        let own = graph
            .works
            .iter()
            .zip(&mut edit.works)
            .filter(|(work, _)| is_own(work.span) && computes(work.span));
        own.for_each(|(_, edit)| edit.time = share);
        return Some((edit, "it computes for as long as the others".to_owned()));
    }
    graph.calls.first()?;
    // The first call of a lane only comes when the rank's trace begins.
    let mut begun = foldhash::HashSet::default();
    let pauses =
        Vec::from_iter((0..graph.calls.len()).filter(|&at| !begun.insert(graph.calls[at].lane)));
    for lengths in [0.0..LONG_PAUSE_NS, LONG_PAUSE_NS..f64::INFINITY] {
        let alike = pauses
            .iter()
            .map(|&at| (at, &graph.calls[at]))
            .filter(|(_, call)| lengths.contains(&call.before_ns));
        let share = share(
            &mut alike
                .clone()
                .map(|(_, call)| (call.span, call.before_ns - call.overhead_ns)),
        );
        alike
            .filter(|(_, call)| is_own(call.span))
            .for_each(|(at, _)| edit.calls[at].before = share);
    }
    Some((
        edit,
        "its host takes as long between calls as the others'".to_owned(),
    ))
}

/// What pinned memory gives over PCIe 5, or over the PCIe 4 of the MI200 and of Radeons before RDNA 4.
fn bus_bytes_per_ns(copy: SpanRef<'_>) -> f64 {
    let is_older = |gpu: &rocprof_run::Gpu| {
        gpu.product.contains("A100")
            || ["gfx90", "gfx10", "gfx11"]
                .iter()
                .any(|start| gpu.target.starts_with(start))
    };
    if copy.gpu().is_some_and(is_older) {
        25.0
    } else {
        50.0
    }
}

/// A graph cannot hold a wait, nor the host's own long work.
fn capture(graph: &Graph<'_>, edit: &mut Edit) {
    let mut first = 0;
    for stretch in graph.calls.split_inclusive(|call| call.wait != Wait::None) {
        let places = first..first + stretch.len();
        first = places.end;
        let launches = stretch
            .iter()
            .filter(|call| call.launches && !is_graph_launch(call.span))
            .count();
        for at in places.filter(|_| launches >= LEAST_CAPTURED) {
            let call = &graph.calls[at];
            edit.calls[at].before = f32::from(call.before_ns >= LONG_PAUSE_NS);
            edit.calls[at].own =
                f32::from(call.wait != Wait::None || call.span.role() != Role::Other);
        }
    }
    for (work, work_edit) in graph.works.iter().zip(&mut edit.works) {
        work_edit.is_prompt = work
            .call
            .is_some_and(|call| edit.calls[call as usize].own == 0.0);
    }
}
