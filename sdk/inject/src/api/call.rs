//! What is done on either side of a wrapped call.

use std::sync::atomic::Ordering::Relaxed;

use rocprof_protocol::live::definition::{domain, kind};
use rocprof_protocol::live::record::{self, Close, Interval, Kind, Origin, close};
use rocprof_protocol::live::{Place, Sighting};

use super::entry::Arguments;
use super::{FUNCTIONS, Function, GPU_WORK, Role, StreamSource, quick, unrecorded};
use crate::process::{self, Process, Run};
use crate::thread::{self, Request, Thread};
use crate::{hsa, markers, opencl, subscribers, sys};

const STREAM_LEGACY: u64 = 1;
const STREAM_PER_THREAD: u64 = 2;
/// By `ncclDataType_t`.
const ELEMENT_BYTES: [u64; 12] = [1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1];

pub struct Call {
    function: &'static Function,
    thread: &'static Thread,
    /// The record and its correlation id, if the call is recorded.
    record: Option<(Place, u64)>,
    outer_call: u64,
    outer_request: Request,
}

impl Call {
    /// `watched` is the correlation id that tools know the call by, or 0.
    #[inline(always)]
    pub fn begin(row: usize, arguments: Arguments<'_>, watched: u64) -> Option<Self> {
        let (function, thread) = (&FUNCTIONS[row], thread::current());
        let process = thread.process?;
        let mut call = Self {
            function,
            thread,
            record: None,
            outer_call: thread.call.get(),
            outer_request: thread.request.get(),
        };
        // Names and the pauses themselves matter even between collection periods.
        let is_timeless = matches!(
            function.domain,
            domain::MARKER_CONTROL | domain::MARKER_NAME
        );
        let records =
            |run: &Run| function.is_recorded(run.tracing()) && (run.is_collecting() || is_timeless);
        if process::run().is_some_and(records) && !thread.is_muted.get() {
            if !process.defined[row].load(Relaxed) {
                sys::uninterrupted(|| define(thread, process, row));
            }
            if !process.quick[row].load(Relaxed) && quick::suits(function) {
                process.quick[row].store(true, Relaxed);
            }
            call.record = write_record(thread, row, arguments, watched);
        }
        unrecorded::consider(row);
        let recorded = call.record.map(|(_, correlation)| correlation);
        let correlation = recorded.or((watched != 0).then_some(watched));
        thread.call.set(correlation.unwrap_or(call.outer_call));
        let asks_for_work = function.role != Role::Plain || correlation.is_some();
        if function.domain == domain::HIP_RUNTIME
            && asks_for_work
            && subscribers::wanted().has(GPU_WORK)
        {
            let correlation = correlation.unwrap_or_else(|| thread.new_correlation());
            thread.request.set(request_for(
                thread,
                process,
                function,
                arguments,
                correlation,
            ));
        }
        if let Some((_, correlation)) = call.record.filter(|_| function.role == Role::LaunchLater) {
            let stream = stream_number(thread, process, StreamSource::Argument(0), arguments);
            opencl::expect(
                arguments.word(1),
                if function.name == "clEnqueueTask" {
                    0
                } else {
                    arguments.word(4)
                },
                Origin {
                    correlation,
                    tid: thread.tid,
                    stream,
                },
            );
        }
        Some(call)
    }

    #[inline(always)]
    pub fn end(self, arguments: Arguments<'_>, result: u64) {
        let Self {
            function, thread, ..
        } = self;
        thread.call.set(self.outer_call);
        thread.request.set(self.outer_request);
        let succeeded = result as u32 == 0;
        let output = function.output(arguments, result);
        if let Some((place, key)) = self.record {
            let close = Close {
                key,
                end_ns: thread.clock.now_ns(),
                result,
                output,
            };
            thread.finish(place, close::CORRELATION, close, |body| {
                body[Interval::VALUE_WORD].store(result, Relaxed);
                if let Some(at) = function.output {
                    body[Interval::REST_WORD + usize::from(at)].store(output, Relaxed);
                }
            });
        }
        match function.role {
            Role::Launch if succeeded && !hsa::has_loaded() => {
                process::report(Sighting::RuntimeMissed)
            }
            Role::CreateStream if succeeded => {
                thread.process.map(|process| process.streams.assign(output));
            }
            Role::LaunchLater if !succeeded => self
                .record
                .into_iter()
                .for_each(|(_, correlation)| opencl::cancel(correlation)),
            Role::Pause => process::set_paused(true),
            Role::Resume => process::set_paused(false),
            Role::NameThread if function.matters_to_recorder() => name_thread(thread, arguments),
            _ => {}
        }
    }
}

#[inline(always)]
fn write_record(
    thread: &Thread,
    row: usize,
    arguments: Arguments<'_>,
    watched: u64,
) -> Option<(Place, u64)> {
    let function = &FUNCTIONS[row];
    let text = function
        .text
        .map(|word| markers::checked_text(arguments.text(word)));
    let extra_words =
        usize::from(function.elements.is_some()) + text.map_or(0, record::text_word_count);
    let words = Interval::REST_WORD + function.words.len() + extra_words;
    let interval = thread.begin_as(watched);
    let place = thread.write(|writer| {
        writer.append(Kind::Call, row as u32, words, |body| {
            interval.store(body, 0);
            let (plain, extra) = body[Interval::REST_WORD..].split_at(function.words.len());
            for (slot, &word) in plain.iter().zip(function.words) {
                slot.store(arguments.word(word), Relaxed);
            }
            if let Some((count, data_type)) = function.elements {
                let element = ELEMENT_BYTES.get(arguments.word(data_type) as u32 as usize);
                extra[0].store(
                    arguments.word(count).saturating_mul(*element.unwrap_or(&0)),
                    Relaxed,
                );
            } else if let Some(text) = text {
                markers::store_text(extra, text);
            }
        })
    })?;
    Some((place, interval.correlation))
}

#[cold]
fn define(thread: &Thread, process: &Process, row: usize) {
    let function = &FUNCTIONS[row];
    let mut numbers = vec![function.domain, function.result as u64];
    numbers.extend(function.shapes.iter().map(|&shape| shape as u64));
    let texts = [function.name]
        .into_iter()
        .chain(function.declarations.split_terminator(','));
    thread.define(
        kind::FUNCTION,
        row as u64,
        numbers,
        texts.map(Vec::from).collect(),
    );
    process.defined[row].store(true, Relaxed);
}

#[cold]
fn name_thread(thread: &Thread, arguments: Arguments<'_>) {
    if let Some(name) = arguments.text(0) {
        thread.define(
            kind::THREAD_NAME,
            thread.tid.into(),
            vec![],
            vec![name.to_vec()],
        );
    }
}

/// What the work that a HIP call asks for is to carry.
#[inline(always)]
pub fn request_for(
    thread: &Thread,
    process: &Process,
    function: &Function,
    arguments: Arguments<'_>,
    correlation: u64,
) -> Request {
    let stream = stream_number(thread, process, function.stream, arguments);
    Request::new(
        correlation,
        stream,
        matches!(function.role, Role::Enqueue | Role::Launch),
    )
}

#[inline(always)]
fn stream_number(
    thread: &Thread,
    process: &Process,
    source: StreamSource,
    arguments: Arguments<'_>,
) -> u32 {
    let handle = match source {
        StreamSource::Default => return 0,
        StreamSource::PerThread => STREAM_PER_THREAD,
        StreamSource::Argument(word) => arguments.word(word),
        StreamSource::ArgumentOrPerThread(word) => match arguments.word(word) {
            0 => STREAM_PER_THREAD,
            handle => handle,
        },
        StreamSource::Configuration(word) => arguments.configured_stream(word),
    };
    let streams = &process.streams;
    match handle {
        0 | STREAM_LEGACY => 0,
        STREAM_PER_THREAD => {
            thread
                .own_stream
                .update(|own| if own == 0 { streams.unused() } else { own });
            thread.own_stream.get()
        }
        _ => streams
            .find(handle, &thread.streams)
            .unwrap_or_else(|| streams.assign(handle)),
    }
}
