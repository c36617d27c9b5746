//! The table of spans: everything that has a start and an end, on a thread or on a GPU.

use rocprof_events::{Category, CopyDirection, CorrelationId, EdgeKind, QueueId, Span, StreamId};

use crate::table::LabelId;
use crate::{
    ArgumentsId, EdgeId, Function, FunctionId, Gpu, KernelId, Process, ProcessId, Role, RowId, Run,
    SpanId, SpanRows, SparseColumn, StringId, Table, TrackId, Value, VariantId,
};

/// How the names of the driver's events begin.
pub const DRIVER_PREFIX: &str = "ROCPROFILER_KFD_";

/// A plain kernel takes 40 bytes: its times, track, label, correlation id and dispatch id.
#[derive(Debug, Default)]
pub(crate) struct Spans {
    pub times: Table<SpanId, Span>,
    pub track: Table<SpanId, TrackId>,
    pub label: Table<SpanId, LabelId>,
    pub correlation: SparseColumn<CorrelationId>,
    pub dispatch_id: SparseColumn<u64>,
    pub arguments: SparseColumn<Option<ArgumentsId>>,
    pub sequence: SparseColumn<Option<u64>>,
    pub is_unfinished: SparseColumn<bool>,
    /// The parent as the file names it, which need not be in the trace.
    pub recorded_parent: SparseColumn<CorrelationId>,
    // The columns below hold row ids, and are filled once a process's rows are in order.
    pub parent: SparseColumn<Option<SpanId>>,
    /// Of a call that was made inside another.
    pub outermost_call: SparseColumn<Option<SpanId>>,
    pub first_incoming: SparseColumn<Option<EdgeId>>,
}

impl Spans {
    pub fn len(&self) -> usize {
        self.times.len()
    }

    /// Rearranges the last rows: `order` names each of them once.
    pub fn reorder(&mut self, order: &[SpanId]) {
        let first = self.len() - order.len();
        self.times.reorder(order);
        self.track.reorder(order);
        self.label.reorder(order);
        self.correlation.reorder(first, order);
        self.dispatch_id.reorder(first, order);
        self.arguments.reorder(first, order);
        self.sequence.reorder(first, order);
        self.is_unfinished.reorder(first, order);
        self.recorded_parent.reorder(first, order);
    }
}

/// What a span is. A program does the same few things over and over, so these columns of the spans
/// are stored as one dictionary.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Label {
    pub category: Category,
    pub name: StringId,
    pub detail: Detail,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Detail {
    None,
    Call(FunctionId),
    Dispatch(Dispatch),
    Copy(MemoryCopy),
}

/// How a kernel was launched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dispatch {
    pub kernel: KernelId,
    pub variant: VariantId,
    /// In work-items, not workgroups.
    pub grid: [u32; 3],
    pub workgroup: [u32; 3],
    /// The number of workgroups in the grid, or 0 where the trace does not say.
    pub workgroups: u32,
}

/// A copy. Its addresses, where they were recorded, are among the arguments of its span.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct MemoryCopy {
    pub direction: CopyDirection,
    pub bytes: Option<u64>,
    /// The driver's number of an agent of [`Process::info`].
    pub source_node: u32,
    pub destination_node: u32,
}

pub fn direction_name(direction: CopyDirection) -> &'static str {
    match direction {
        CopyDirection::HostToHost => "Host to host",
        CopyDirection::HostToDevice => "Host to device",
        CopyDirection::DeviceToHost => "Device to host",
        CopyDirection::DeviceToDevice => "Device to device",
    }
}

/// Where spans happened.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Track {
    pub process: ProcessId,
    /// The thread that ran the spans, or that launched them on a GPU.
    pub tid: u32,
    pub kind: TrackKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TrackKind {
    Calls,
    /// Ranges that nest on their thread: pushed ranges, operators, steps, the program's functions.
    Ranges,
    /// Ranges that may end on another thread, and may overlap anything.
    ProcessRanges,
    /// PyTorch's Python frames and modules.
    Python,
    /// Points in time, and what a GPU or the driver did besides work.
    Marks,
    Gpu(Stream),
}

/// Work that is meant to run in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stream {
    /// A [`Gpu::node`].
    pub node: u32,
    pub id: StreamId,
    /// `None` for copies.
    pub queue: Option<QueueId>,
}

/// One span had to happen before another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Edge {
    pub from: SpanId,
    pub to: SpanId,
    pub kind: EdgeKind,
    /// It was worked out from times or order, and the trace does not record it.
    pub is_inferred: bool,
}

impl Run {
    /// Rearranges all spans, and mends what points at them: `order` names each once.
    pub(crate) fn reorder_linked_spans(&mut self, order: &[SpanId]) {
        let mut new_ids = self.spans.times.map(|_| SpanId::new(0));
        for (index, &old) in order.iter().enumerate() {
            new_ids[old] = SpanId::new(index);
        }
        self.spans.reorder(order);
        for column in [&mut self.spans.parent, &mut self.spans.outermost_call] {
            let old = std::mem::take(column);
            for &id in order {
                column.set(new_ids[id], old.get(id).map(|target| new_ids[target]));
            }
        }
        self.spans.first_incoming = SparseColumn::default();
        let edges = std::mem::take(&mut self.edges)
            .into_iter()
            .map(|edge| Edge {
                from: new_ids[edge.from],
                to: new_ids[edge.to],
                ..edge
            });
        self.add_edges(edges.collect());
    }

    /// They must end at later spans than the edges that the run has.
    pub(crate) fn add_edges(&mut self, mut edges: Vec<Edge>) {
        edges.sort_by_key(|edge| edge.to);
        for (index, edge) in edges.iter().enumerate().rev() {
            let id = EdgeId::new(self.edges.len() + index);
            self.spans.first_incoming.set(edge.to, Some(id));
        }
        self.edges.append(edges);
    }

    #[inline]
    pub fn span(&self, id: SpanId) -> SpanRef<'_> {
        SpanRef { run: self, id }
    }

    #[inline]
    pub fn spans(
        &self,
        rows: SpanRows,
    ) -> impl DoubleEndedIterator<Item = SpanRef<'_>> + ExactSizeIterator + Clone {
        rows.ids().map(|id| self.span(id))
    }

    /// The work of a process that had not finished when its recording ended, and its faults.
    pub fn in_flight(&self, process: &Process) -> impl Iterator<Item = SpanRef<'_>> + Clone {
        self.spans(process.marks)
            .filter(|span| matches!(span.category(), Category::InFlight | Category::Fault))
    }

    /// What the driver did to a process: migrations, page faults and evictions.
    pub fn driver_events(&self, process: &Process) -> impl Iterator<Item = SpanRef<'_>> {
        self.spans(process.marks).filter(|span| {
            span.category() == Category::Call && span.name().starts_with(DRIVER_PREFIX)
        })
    }

    /// The spans of all processes.
    pub fn all_spans(&self) -> impl ExactSizeIterator<Item = SpanRef<'_>> + Clone {
        self.spans(SpanRows::new(0..self.spans.len()))
    }

    /// The column of the times of some spans.
    #[inline]
    pub fn times(&self, rows: SpanRows) -> &[Span] {
        &self.spans.times.as_slice()[rows.indices()]
    }

    /// Those of `rows` that start in a window. Its end is not part of it.
    pub fn starting_in(&self, rows: SpanRows, window: Span) -> SpanRows {
        let position = |time_ns: u64| {
            let before = (self.times(rows)).partition_point(|span| span.start_ns < time_ns);
            rows.indices().start + before
        };
        SpanRows::new(position(window.start_ns)..position(window.end_ns.max(window.start_ns)))
    }
}

/// One row of the spans. It reads a column only when it is asked for it.
#[derive(Clone, Copy)]
pub struct SpanRef<'a> {
    run: &'a Run,
    id: SpanId,
}

impl<'a> SpanRef<'a> {
    #[inline]
    pub fn id(self) -> SpanId {
        self.id
    }

    /// On the clock of its process, and as measured unless that has [`Process::windows`].
    /// [`Process::elapsed_ns`] places them in the run.
    #[inline]
    pub fn times(self) -> Span {
        self.run.spans.times[self.id]
    }

    /// `None` for an impossible reading: an end before the start, or no times at all.
    #[inline]
    pub fn duration_ns(self) -> Option<u64> {
        let times = self.times();
        times.duration_ns().filter(|_| times.end_ns > 0)
    }

    #[inline]
    fn label(self) -> &'a Label {
        &self.run.labels[self.run.spans.label[self.id]]
    }

    #[inline]
    pub fn category(self) -> Category {
        self.label().category
    }

    #[inline]
    pub fn name_id(self) -> StringId {
        self.label().name
    }

    /// That of a kernel or a function, the text of a range, or the direction of a copy.
    #[inline]
    pub fn name(self) -> &'a str {
        &self.run.strings[self.name_id()]
    }

    #[inline]
    pub fn track_id(self) -> TrackId {
        self.run.spans.track[self.id]
    }

    #[inline]
    pub fn track(self) -> &'a Track {
        &self.run.tracks[self.track_id()]
    }

    #[inline]
    pub fn process(self) -> &'a Process {
        &self.run.processes[self.track().process]
    }

    /// The thread that ran or launched it. `None` for a range of the whole process.
    #[inline]
    pub fn thread(self) -> Option<u32> {
        let track = self.track();
        (track.kind != TrackKind::ProcessRanges).then_some(track.tid)
    }

    /// `None` for a span of the host.
    #[inline]
    pub fn stream(self) -> Option<Stream> {
        match self.track().kind {
            TrackKind::Gpu(stream) => Some(stream),
            _ => None,
        }
    }

    #[inline]
    pub fn gpu(self) -> Option<&'a Gpu> {
        let node = self.stream()?.node;
        self.process().gpus.iter().find(|gpu| gpu.node == node)
    }

    #[inline]
    pub fn correlation(self) -> CorrelationId {
        self.run.spans.correlation.get(self.id)
    }

    /// PyTorch's sequence number, which a forward operator shares with its backward one.
    pub fn sequence(self) -> Option<u64> {
        self.run.spans.sequence.get(self.id)
    }

    /// The process ended inside it, and its times run to that end.
    pub fn is_unfinished(self) -> bool {
        self.run.spans.is_unfinished.get(self.id)
    }

    /// The span of the host that this one was begun in: the one that the file names, or else the
    /// innermost around it on its thread. Work on a GPU has [`Self::launch`] instead.
    pub fn parent(self) -> Option<Self> {
        Some(self.run.span(self.run.spans.parent.get(self.id)?))
    }

    /// Its parent, that one's parent, and so on.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |span| span.parent())
    }

    /// Itself, and then its ancestors.
    pub fn stack(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |span| span.parent())
    }

    pub fn arguments_id(self) -> Option<ArgumentsId> {
        self.run.spans.arguments.get(self.id)
    }

    /// Those of a call have the names of its parameters, and its result is named `return`.
    pub fn arguments(self) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        let set = self.arguments_id().into_iter();
        set.flat_map(move |id| self.run.arguments.get(id, &self.run.strings))
    }

    pub fn argument(self, name: &str) -> Option<Value<'a>> {
        let mut arguments = self.arguments();
        arguments.find_map(|(key, value)| (key == name).then_some(value))
    }

    /// The edges that end here.
    #[inline]
    pub fn incoming(self) -> impl Iterator<Item = &'a Edge> {
        let first = self.run.spans.first_incoming.get(self.id);
        let from_first = first.map_or(&[][..], |id| &self.run.edges.as_slice()[id.index()..]);
        from_first.iter().take_while(move |edge| edge.to == self.id)
    }

    /// The program's call that asked for this work: the outermost one around its launch.
    #[inline]
    pub fn launch(self) -> Option<Self> {
        let mut launches = self.incoming().filter(|edge| edge.kind == EdgeKind::Launch);
        Some(self.run.span(launches.next()?.from).outermost_call())
    }

    /// The call that the program made: this one, unless a library made it inside another.
    #[inline]
    pub fn outermost_call(self) -> Self {
        let outermost = self.run.spans.outermost_call.get(self.id);
        self.run.span(outermost.unwrap_or(self.id))
    }

    #[inline]
    pub fn is_outermost_call(self) -> bool {
        self.run.spans.outermost_call.get(self.id).is_none()
    }

    /// `None` unless it is the call of an API.
    #[inline]
    pub fn function_id(self) -> Option<FunctionId> {
        match self.label().detail {
            Detail::Call(function) => Some(function),
            _ => None,
        }
    }

    #[inline]
    pub fn function(self) -> Option<&'a Function> {
        Some(&self.run.functions[self.function_id()?])
    }

    #[inline]
    pub fn role(self) -> Role {
        (self.function()).map_or(Role::Other, |function| function.role)
    }

    #[inline]
    pub fn dispatch(self) -> Option<&'a Dispatch> {
        match &self.label().detail {
            Detail::Dispatch(dispatch) => Some(dispatch),
            _ => None,
        }
    }

    #[inline]
    pub fn dispatch_id(self) -> Option<u64> {
        (self.dispatch()).map(|_| self.run.spans.dispatch_id.get(self.id))
    }

    #[inline]
    pub fn kernel(self) -> Option<KernelId> {
        Some(self.dispatch()?.kernel)
    }

    /// A copy that the runtime makes with a kernel is a dispatch, and not this.
    #[inline]
    pub fn copy(self) -> Option<&'a MemoryCopy> {
        match &self.label().detail {
            Detail::Copy(copy) => Some(copy),
            _ => None,
        }
    }
}

impl std::fmt::Debug for SpanRef<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} {:?} {:?}", self.id, self.category(), self.name())
    }
}
