//! The waits that a trace records: the arguments of calls name the streams and events that they are about.

use foldhash::HashMap;
use rocprof_run::{Role, SpanRef};

use super::{CallAt, Graph, WorkAt};

/// `hipStreamPerThread`, which stands for another stream on each thread.
const PER_THREAD: u64 = 2;

/// A stream's handle, with the thread if that matters.
type Handle = (u64, u32);

/// The default stream also waits for the blocking ones, and no trace says which those are.
const DEFAULT: Handle = (0, 0);

#[derive(Default)]
struct Stream {
    /// What an event that is recorded now stands for.
    last: Vec<WorkAt>,
    /// What its next work is to wait for.
    awaited: Vec<WorkAt>,
}

fn argument(call: SpanRef<'_>, name: &str) -> Option<u64> {
    Some(call.argument(name)?.number()? as u64)
}

fn stream_of(call: SpanRef<'_>) -> Option<Handle> {
    Some(
        match argument(call, "stream").or_else(|| argument(call, "hStream"))? {
            0 if call.name().ends_with("_spt") => (PER_THREAD, call.track().tid),
            PER_THREAD => (PER_THREAD, call.track().tid),
            handle => (handle, 0),
        },
    )
}

/// Gives work and calls what they wait for. Returns false, and does nothing, if the trace does not say.
pub(super) fn link(graph: &mut Graph<'_>) -> bool {
    let of_role = |role| {
        graph
            .calls
            .iter()
            .filter(move |call| call.span.role() == role)
    };
    let names_event = |call: &super::Call<'_>| argument(call.span, "event").is_some();
    let records = graph
        .calls
        .iter()
        .any(|call| call.span.name().contains("EventRecord") && names_event(call));
    let has_waits = of_role(Role::StreamWait).next().is_some();
    if graph.streams < 2 || (has_waits && !(records && of_role(Role::StreamWait).all(names_event)))
    {
        return false;
    }
    let mut launched = Vec::from_iter(
        graph
            .works
            .iter()
            .zip(0..)
            .filter_map(|(work, at)| Some((work.call?, at))),
    );
    launched.sort_unstable();
    let mut launched = launched
        .chunk_by(|a: &(CallAt, WorkAt), b| a.0 == b.0)
        .peekable();
    let mut streams: HashMap<Handle, Stream> = HashMap::default();
    let mut events: HashMap<u64, (Handle, Vec<WorkAt>)> = HashMap::default();
    // A launch with a configuration does not show its stream.
    let mut handles = vec![DEFAULT; graph.streams];
    let Graph { calls, works, .. } = graph;
    for (call, at) in calls.iter_mut().zip(0..) {
        let (span, handle) = (call.span, stream_of(call.span));
        if let Some(own) = launched.next_if(|own| own[0].0 == at) {
            let first = works[own[0].1 as usize].stream;
            handles[first] = handle.unwrap_or(handles[first]);
            let stream = streams.entry(handles[first]).or_default();
            stream.last.clear();
            for &(_, work) in own {
                let lane = works[work as usize].stream;
                match stream
                    .last
                    .iter_mut()
                    .find(|last| works[**last as usize].stream == lane)
                {
                    Some(last) => *last = work,
                    None => {
                        stream.last.push(work);
                        works[work as usize].waits_for.clone_from(&stream.awaited);
                    }
                }
            }
            stream.awaited.clear();
        } else if let Some(event) = argument(span, "event") {
            match (span.role(), handle, events.get(&event)) {
                (Role::StreamWait, Some(handle), Some((_, last))) => {
                    let stream = streams.entry(handle).or_default();
                    for all in [&mut stream.last, &mut stream.awaited] {
                        // Of each lane only the latest matters.
                        all.extend(last);
                        all.sort_unstable_by_key(|&work| (works[work as usize].stream, !work));
                        all.dedup_by_key(|work| works[*work as usize].stream);
                    }
                }
                (Role::Synchronise, _, Some((handle, last))) if *handle != DEFAULT => {
                    call.awaits = Some(last[..].into())
                }
                (Role::Other, Some(handle), _) => {
                    events.insert(
                        event,
                        (handle, streams.entry(handle).or_default().last.clone()),
                    );
                }
                _ => {}
            }
        } else if span.role() == Role::Synchronise && handle != Some(DEFAULT) {
            call.awaits = handle.and_then(|handle| Some(streams.get(&handle)?.last[..].into()));
        }
    }
    true
}
