//! Chrome traces as rocprof and PyTorch's profiler write them.
//!
//! What ties a kernel to its launch, and what names the clock, can come anywhere in the file, so a
//! first pass surveys it.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashMap;
use rocprof_events::{
    AgentIndex, AgentKind, ClockReading, CopyDirection, CorrelationId, Dispatch, DispatchId, Event,
    MarkerKind, MemoryCopy, Origin, QueueId, Result, Span, StreamId,
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::stream::{CutShort, Stream, Verdict};
use crate::names::domain_of;
use crate::read::import::{Import, Region, Session};
use crate::read::{failure, legacy};

/// The only launch whose grid PyTorch gives in work-items, not workgroups.
const LAUNCH_IN_WORK_ITEMS: &str = "hipExtModuleLaunchKernel";

/// A number, perhaps in quotes, kept as written: a float would lose the nanoseconds.
#[derive(Default, Deserialize)]
struct Number(Option<Box<RawValue>>);

impl Number {
    fn text(&self) -> Option<&str> {
        Some(self.0.as_ref()?.get().trim_matches('"'))
    }

    fn whole<T: std::str::FromStr>(&self) -> Option<T> {
        self.text()?.parse().ok()
    }

    fn microseconds_as_ns(&self) -> Option<u64> {
        let text = self.text()?;
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        let exact = || {
            let is_plain = fraction.bytes().all(|byte| byte.is_ascii_digit());
            let fraction: f64 = is_plain.then(|| format!("0.{fraction}"))?.parse().ok()?;
            whole
                .parse::<u64>()
                .ok()?
                .checked_mul(1000)?
                .checked_add((fraction * 1e3).round() as u64)
        };
        let rough = || text.parse().ok().filter(|us| (0.0..1e16).contains(us));
        exact().or_else(|| rough().map(|us: f64| (us * 1e3).round() as u64))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    ph: String,
    cat: String,
    name: String,
    id: Number,
    pid: Number,
    tid: Number,
    ts: Number,
    dur: Number,
    args: Option<Arguments>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    device: Number,
    stream: Number,
    correlation: Number,
    bytes: Number,
    grid: Number,
    block: Number,
    #[serde(rename = "shared memory")]
    shared_memory: Number,
    #[serde(rename = "BeginNs")]
    begin_ns: Number,
    #[serde(rename = "EndNs")]
    end_ns: Number,
    pid: Number,
    tid: Number,
    #[serde(rename = "dev-id", alias = "gpu-id")]
    node: Number,
    #[serde(rename = "queue-id")]
    queue: Number,
    #[serde(rename = "stream-id")]
    legacy_stream: Number,
}

#[derive(Clone, Copy, Default)]
struct Launch {
    tid: u32,
    lds_bytes: u32,
    is_in_work_items: bool,
}

#[derive(Default)]
struct Reader {
    import: Import,
    product_name: String,
    /// PyTorch's calls, by correlation id.
    launches: HashMap<u64, Launch>,
    /// rocprof's arrows, by the thread and microsecond of their start, and the track and
    /// microsecond of their end.
    arrow_starts: BTreeMap<(u32, u64), u64>,
    arrow_ends: HashMap<(u32, u64), u64>,
    dispatches: u64,
}

pub(in crate::read) fn read(path: &Path, session: &mut Session<'_>) -> Result<()> {
    let mut reader = Reader::default();
    match reader.walk(path, None) {
        Err(error) if !error.is::<CutShort>() => return Err(error),
        _ => {}
    }
    match reader.walk(path, Some(session)) {
        Ok(()) if reader.import.has_begun() => reader.import.end(session),
        Ok(()) => Err(failure(
            path,
            "a Chrome trace with no events of rocprof or PyTorch",
        )),
        Err(error) => super::salvage(error, path, reader.import, session),
    }
}

impl Reader {
    /// Surveys the file or, given a session, reads its events.
    fn walk(&mut self, path: &Path, mut session: Option<&mut Session<'_>>) -> Result<()> {
        let mut stream = Stream::open(path)?;
        stream.enter(b'{')?;
        while let Some(key) = stream.next_key()? {
            let process = &mut self.import.process;
            match &*key {
                "traceEvents" => stream.each(|entry: Entry| match &mut session {
                    Some(session) => self.event(entry, session),
                    None => {
                        self.survey(entry);
                        Ok(Ok(()))
                    }
                })?,
                "baseTimeNanoseconds" => {
                    process.clock = Some(ClockReading {
                        boottime_ns: 0,
                        realtime_ns: stream.value()?,
                    })
                }
                "host_name" => process.host = stream.value()?,
                "distributedInfo" => {
                    let rank = stream.value::<serde_json::Value>()?["rank"].as_u64();
                    process.rank = rank.and_then(|rank| rank.try_into().ok());
                }
                "deviceProperties" => {
                    let devices: serde_json::Value = stream.value()?;
                    self.product_name = devices[0]["name"].as_str().unwrap_or_default().to_owned();
                }
                _ => stream.skip()?,
            }
        }
        stream.finish()
    }

    /// `None` for an entry that says nothing of others.
    fn survey(&mut self, entry: Entry) -> Option<()> {
        let (args, process) = (entry.args.unwrap_or_default(), &mut self.import.process);
        if entry.cat == "DataFlow" {
            let (us, id) = (entry.ts.whole()?, entry.id.whole::<u64>()?.checked_add(1)?);
            match &*entry.ph {
                "s" => self.arrow_starts.insert((entry.tid.whole()?, us), id),
                _ => self.arrow_ends.insert((entry.pid.whole()?, us), id),
            };
        } else if is_call(&entry.cat) || entry.cat == "cpu_op" {
            process.pid = entry.pid.whole()?;
            let launch = Launch {
                tid: entry.tid.whole()?,
                lds_bytes: args.shared_memory.whole().unwrap_or(0),
                is_in_work_items: entry.name == LAUNCH_IN_WORK_ITEMS,
            };
            self.launches.insert(args.correlation.whole()?, launch);
        } else if process.pid == 0 {
            process.pid = args.pid.whole()?;
        }
        Some(())
    }

    fn event(&mut self, mut entry: Entry, session: &mut Session<'_>) -> Result<Verdict> {
        if entry.ph != "X" {
            return Ok(Ok(()));
        }
        let args = entry.args.take().unwrap_or_default();
        let exact = args.begin_ns.whole().zip(args.end_ns.whole());
        let rough = || {
            let start_ns = entry.ts.microseconds_as_ns()?;
            let is_negative = entry.dur.text()?.starts_with('-');
            let duration_ns = if is_negative {
                0
            } else {
                entry.dur.microseconds_as_ns()?
            };
            Some((start_ns, start_ns.checked_add(duration_ns)?))
        };
        let Some((start_ns, end_ns)) = exact.or_else(rough) else {
            return Ok(Err("an event lacks a valid ts or dur".to_owned()));
        };
        let span = Span { start_ns, end_ns };
        let event = match exact {
            Some(_) => Some(self.of_rocprof(&entry, &args, span)),
            None => self.of_pytorch(&entry, &args, span),
        };
        event
            .map_or(Ok(()), |event| self.import.emit(session, event))
            .map(Ok)
    }

    fn of_rocprof<'a>(&mut self, entry: &'a Entry, args: &Arguments, span: Span) -> Event<'a> {
        let (tid, node) = (args.tid.whole().unwrap_or(0), args.node.whole());
        let (start_us, end_us) = (span.start_ns / 1000, span.end_ns.max(span.start_ns) / 1000);
        let arrow = match node {
            Some(_) => self
                .arrow_ends
                .get(&(entry.pid.whole().unwrap_or(0), start_us)),
            // Arrows start in the middle of a call, so one on its edge is its neighbour's.
            None => self
                .arrow_starts
                .range((tid, start_us)..(tid, end_us))
                .map(|(_, id)| id)
                .next_back(),
        };
        let origin = Origin {
            tid,
            correlation: CorrelationId(arrow.copied().unwrap_or(0)),
            stream: StreamId(args.legacy_stream.whole().unwrap_or(0)),
        };
        let place = node.map(|node| (node, QueueId(args.queue.whole().unwrap_or(0))));
        legacy::event(
            &mut self.import,
            &mut self.dispatches,
            &entry.name,
            origin,
            span,
            place,
        )
    }

    fn of_pytorch<'a>(
        &mut self,
        entry: &'a Entry,
        args: &Arguments,
        span: Span,
    ) -> Option<Event<'a>> {
        let correlation = CorrelationId(args.correlation.whole().unwrap_or(0));
        let launch = self
            .launches
            .get(&correlation.0)
            .copied()
            .unwrap_or_default();
        let origin = Origin {
            tid: launch.tid,
            correlation,
            stream: StreamId(args.stream.whole().unwrap_or(0)),
        };
        let region = Region {
            tid: entry.tid.whole().unwrap_or(0),
            correlation,
            span,
            ..Region::default()
        };
        Some(match &*entry.cat.to_ascii_lowercase() {
            "kernel" | "gpu_memset" | "memset" => {
                let size = |axes: &Number| serde_json::from_str::<[u32; 3]>(axes.text()?).ok();
                let (workgroup, mut grid) =
                    size(&args.block).zip(size(&args.grid)).unwrap_or_default();
                if !launch.is_in_work_items {
                    grid = [0, 1, 2].map(|axis| grid[axis].saturating_mul(workgroup[axis]));
                }
                self.dispatches += 1;
                Event::Dispatch(Dispatch {
                    id: DispatchId(self.dispatches),
                    kernel: self.import.kernel(0, &entry.name, None),
                    agent: self.device(args),
                    origin,
                    span,
                    grid,
                    workgroup,
                    lds_bytes: args.shared_memory.whole().unwrap_or(launch.lds_bytes),
                    ..Dispatch::default()
                })
            }
            "gpu_memcpy" | "memcpy" => {
                let (direction, gpu) = (copy_direction(&entry.name), self.device(args));
                let [source_agent, destination_agent] = self.import.copy_ends(direction, gpu);
                let bytes = args.bytes.whole();
                Event::Copy(MemoryCopy {
                    direction,
                    source_agent,
                    destination_agent,
                    bytes,
                    origin,
                    span,
                    ..MemoryCopy::default()
                })
            }
            category if is_call(category) => {
                let domain = domain_of(&entry.name).unwrap_or_default();
                Event::Call(region.call(self.import.function(domain, &entry.name, &[])))
            }
            "cpu_op" | "operator" | "user_annotation" => {
                region.marker(Some(MarkerKind::ThreadRange), &entry.name)
            }
            // rocprof's ROCTx ranges have no category.
            "" if self.import.process.pid != 0 => region.marker(None, &entry.name),
            _ => return None,
        })
    }

    /// On ROCm, PyTorch numbers devices as the driver numbers nodes.
    fn device(&mut self, args: &Arguments) -> AgentIndex {
        let index = self
            .import
            .node(args.device.whole().unwrap_or(0), AgentKind::Gpu);
        self.import.process.agents[index.0 as usize]
            .product_name
            .clone_from(&self.product_name);
        index
    }
}

fn is_call(category: &str) -> bool {
    ["cuda_runtime", "cuda_driver", "runtime"]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(category))
}

fn copy_direction(name: &str) -> CopyDirection {
    match () {
        () if name.contains("HtoD") => CopyDirection::HostToDevice,
        () if name.contains("DtoH") => CopyDirection::DeviceToHost,
        () if name.contains("HtoH") => CopyDirection::HostToHost,
        () => CopyDirection::DeviceToDevice,
    }
}
