//! Turns dispatches, copies, calls and markers into spans.

use rocprof_events::{
    self as events, AgentIndex, AgentKind, ArgumentsIndex, Category, CorrelationId, Event,
    MarkerKind, Origin, QueueId, Span,
};

use super::Collector;
use crate::spans::{Detail, Label};
use crate::table::LabelId;
use crate::{
    ArgumentsId, Dispatch, Function, KernelKind, MemoryCopy, ProcessId, Role, RowId, SpanId,
    Stream, StringId, Track, TrackKind, Variant, VariantId, direction_name,
};

/// The grid, the workgroup, and the bytes of LDS and of scratch memory.
pub(super) type LaunchKey = ([u32; 3], [u32; 3], u32, u32);

/// What all calls of one function share.
pub(super) struct Signature {
    label: LabelId,
    track: TrackKind,
    parameters: Vec<StringId>,
    result: StringId,
}

/// The entry of a table that follows one of a process, which may grow while it is read.
fn slot<T>(table: &mut Vec<Option<T>>, index: u32) -> &mut Option<T> {
    if table.len() <= index as usize {
        table.resize_with(index as usize + 1, || None);
    }
    &mut table[index as usize]
}

fn volume(axes: [u32; 3]) -> u32 {
    axes.into_iter().fold(1, u32::saturating_mul)
}

impl Collector {
    #[inline]
    fn push(
        &mut self,
        (tid, kind): (u32, TrackKind),
        label: LabelId,
        times: Span,
        correlation: CorrelationId,
    ) -> SpanId {
        let process = ProcessId::new(self.run.processes.len());
        let track = Track { process, tid, kind };
        let track = match self.current.last_track {
            Some((last, id)) if last == track => id,
            _ => {
                let id = self.tracks.intern(&mut self.run.tracks, track);
                self.current.last_track = Some((track, id));
                id
            }
        };
        let spans = &mut self.run.spans;
        let id = spans.times.push(times);
        spans.track.push(track);
        spans.label.push(label);
        spans.correlation.set(id, correlation);
        id
    }

    #[inline]
    fn push_work(
        &mut self,
        (node, queue): (u32, Option<QueueId>),
        label: LabelId,
        times: Span,
        origin: Origin,
    ) -> SpanId {
        let id = origin.stream;
        let kind = TrackKind::Gpu(Stream { node, id, queue });
        self.push((origin.tid, kind), label, times, origin.correlation)
    }

    fn label(&mut self, category: Category, name: StringId, detail: Detail) -> LabelId {
        let label = Label {
            category,
            name,
            detail,
        };
        self.labels.intern(&mut self.run.labels, label)
    }

    fn argument_set(
        &mut self,
        source: &events::Process,
        index: ArgumentsIndex,
    ) -> Option<ArgumentsId> {
        *self.current.arguments.entry(index).or_insert_with(|| {
            self.arguments
                .add_map(&source[index], &mut self.run.strings);
            self.arguments.finish_set()
        })
    }

    #[inline]
    pub(super) fn dispatch(&mut self, source: &events::Process, dispatch: &events::Dispatch) {
        let key = (
            dispatch.grid,
            dispatch.workgroup,
            dispatch.lds_bytes,
            dispatch.scratch_bytes,
        );
        let label = match *slot(&mut self.current.last_launches, dispatch.kernel.0) {
            Some((last, label)) if last == key => label,
            _ => {
                let label = self.dispatch_label(source, dispatch);
                *slot(&mut self.current.last_launches, dispatch.kernel.0) = Some((key, label));
                label
            }
        };
        let place = (source[dispatch.agent].node_id, Some(dispatch.queue));
        let id = self.push_work(place, label, dispatch.span, dispatch.origin);
        self.run.spans.dispatch_id.set(id, dispatch.id.0);
        self.current.dispatch_ids.add(dispatch.id.0);
        if let Some(index) = dispatch.arguments {
            let arguments = self.argument_set(source, index);
            self.run.spans.arguments.set(id, arguments);
        }
    }

    fn dispatch_label(&mut self, source: &events::Process, dispatch: &events::Dispatch) -> LabelId {
        let variant = self.variant(source, dispatch);
        let kernel = self.run.variants[variant].kernel;
        let (grid, workgroup) = (dispatch.grid, dispatch.workgroup);
        let along = |axis: usize| grid[axis].div_ceil(workgroup[axis].max(1));
        let detail = Detail::Dispatch(Dispatch {
            kernel,
            variant,
            grid,
            workgroup,
            workgroups: volume([0, 1, 2].map(along)),
        });
        let name = self.run.kernels[kernel].name;
        self.label(source[dispatch.kernel].category, name, detail)
    }

    fn variant(&mut self, source: &events::Process, dispatch: &events::Dispatch) -> VariantId {
        let workgroup_size = volume(dispatch.workgroup);
        let (lds_bytes, scratch_bytes) = (dispatch.lds_bytes, dispatch.scratch_bytes);
        let key = [dispatch.kernel.0, workgroup_size, lds_bytes, scratch_bytes];
        *self.current.variants.entry(key).or_insert_with(|| {
            let (run, loaded) = (&mut self.run, &source[dispatch.kernel]);
            let kernel = run.intern_kernel(&loaded.name, |name| KernelKind::of(name, loaded));
            let symbol = (!loaded.symbol.is_empty()).then(|| run.strings.intern(&loaded.symbol));
            run.variants.push(Variant {
                kernel,
                symbol,
                code_object: Some(loaded.code_object).filter(|&id| id != 0),
                workgroup_size,
                lds_bytes,
                scratch_bytes,
                registers: loaded.registers,
            })
        })
    }

    /// A copy between two GPUs counts for the one that sends.
    pub(super) fn copy(&mut self, source: &events::Process, copy: &events::MemoryCopy) {
        // One from host to host is made by the engine of some GPU, and no file says which.
        let any_agent = (0..source.agents.len() as u32).map(AgentIndex);
        let mut agents = [copy.source_agent, copy.destination_agent]
            .into_iter()
            .chain(any_agent);
        let gpu = agents.find(|&agent| source[agent].kind == AgentKind::Gpu);
        let detail = Detail::Copy(MemoryCopy {
            direction: copy.direction,
            bytes: copy.bytes.filter(|&bytes| bytes > 0),
            source_node: source[copy.source_agent].node_id,
            destination_node: source[copy.destination_agent].node_id,
        });
        let name = self.run.strings.intern(direction_name(copy.direction));
        let label = self.label(Category::Copy, name, detail);
        let place = (source[gpu.unwrap_or(copy.source_agent)].node_id, None);
        let id = self.push_work(place, label, copy.span, copy.origin);

        let strings = &mut self.run.strings;
        let addresses = [
            ("source_address", copy.source_address),
            ("destination_address", copy.destination_address),
        ];
        for (key, address) in addresses.into_iter().filter(|&(_, address)| address != 0) {
            let key = strings.intern(key);
            (self.arguments).add(key, events::Value::Address(address), strings);
        }
        if let Some(index) = copy.arguments {
            self.arguments.add_map(&source[index], strings);
        }
        (self.run.spans.arguments).set(id, self.arguments.finish_set());
    }

    pub(super) fn call(&mut self, source: &events::Process, call: &events::Call<'_>) {
        let known = slot(&mut self.current.functions, call.function.0).take();
        let signature = known.unwrap_or_else(|| self.signature(source, call));
        // What a GPU or the driver did lies around no call of the thread that caused it.
        let tid = if signature.track == TrackKind::Marks {
            0
        } else {
            call.tid
        };
        let track = (tid, signature.track);
        let id = self.push(track, signature.label, call.span, call.correlation);
        let arguments = signature.parameters.iter().zip(call.arguments);
        let result = call.result.iter().map(|value| (&signature.result, value));
        for (&key, &value) in arguments.chain(result) {
            self.arguments.add(key, value, &mut self.run.strings);
        }
        *slot(&mut self.current.functions, call.function.0) = Some(signature);
        let spans = &mut self.run.spans;
        spans.arguments.set(id, self.arguments.finish_set());
        spans.recorded_parent.set(id, call.parent);
        spans.is_unfinished.set(id, call.unfinished);
    }

    #[cold]
    fn signature(&mut self, source: &events::Process, call: &events::Call<'_>) -> Signature {
        let function = &source[call.function];
        let (name, domain) = (self.run.strings.intern(&function.name), function.domain);
        // The program's own functions are its phases, as ranges are, and no calls of an API.
        let (track, detail) = if domain.is_program_code() {
            (TrackKind::Ranges, Detail::None)
        } else if domain.is_activity() {
            (TrackKind::Marks, Detail::None)
        } else {
            let id = self.functions.entry(name).or_insert_with(|| {
                let role = Role::of(&function.name, domain);
                self.run.functions.push(Function { name, domain, role })
            });
            (TrackKind::Calls, Detail::Call(*id))
        };
        let category = Event::Call(*call).category(source);
        let label = self.label(category.unwrap_or(Category::Call), name, detail);
        let strings = &mut self.run.strings;
        let result = strings.intern("return");
        let parameters = function.parameters.iter();
        let parameters = parameters.map(|parameter| strings.intern(&parameter.name));
        Signature {
            label,
            track,
            parameters: parameters.collect(),
            result,
        }
    }

    pub(super) fn marker(&mut self, source: &events::Process, marker: &events::Marker<'_>) {
        let is_in_flight = marker.category == Category::InFlight;
        let track = match marker.kind {
            _ if marker.is_python() => TrackKind::Python,
            _ if is_in_flight => TrackKind::Marks,
            MarkerKind::Mark => TrackKind::Marks,
            MarkerKind::ThreadRange => TrackKind::Ranges,
            MarkerKind::ProcessRange => TrackKind::ProcessRanges,
        };
        let name = self.run.strings.intern(marker.text);
        let label = self.label(marker.category, name, Detail::None);
        let id = self.push(
            (if is_in_flight { 0 } else { marker.tid }, track),
            label,
            marker.span,
            marker.correlation,
        );
        let arguments = (marker.arguments).and_then(|index| self.argument_set(source, index));
        let spans = &mut self.run.spans;
        spans.arguments.set(id, arguments);
        spans.sequence.set(id, marker.sequence);
        spans.recorded_parent.set(id, marker.parent);
        spans.is_unfinished.set(id, marker.unfinished);
    }
}
