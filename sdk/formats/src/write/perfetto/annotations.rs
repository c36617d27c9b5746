//! The category and arguments of each kind of slice.

use std::io::Write;

use rocprof_events::{Call, Counters, Dispatch, Event, MemoryCopy, PcSample, Process, Value};

use crate::perfetto::{Category, Key, annotation, event};
use crate::protobuf::Encoder;
use crate::write::cells;
use crate::write::timeline::Slice;
use crate::{Named, StatsDomain, names};

pub(super) fn category(process: &Process, event: &Event<'_>) -> Category {
    match event {
        Event::Call(call) => match process[call.function].domain.into() {
            StatsDomain::HipApi | StatsDomain::HipEvent | StatsDomain::HipGraph => Category::HipApi,
            StatsDomain::OpenClApi => Category::OpenClApi,
            StatsDomain::Kfd => Category::Kfd,
            StatsDomain::HsaApi => Category::HsaApi,
            StatsDomain::RcclApi => Category::RcclApi,
            StatsDomain::RocDecodeApi => Category::RocDecodeApi,
            StatsDomain::RocJpegApi => Category::RocJpegApi,
            StatsDomain::UserFunction => Category::UserFunction,
            StatsDomain::MpiApi => Category::MpiApi,
            StatsDomain::OpenMp => Category::OpenMp,
            StatsDomain::PthreadApi => Category::PthreadApi,
            StatsDomain::Python => Category::Python,
            _ => Category::MarkerApi,
        },
        Event::Marker(_) => Category::MarkerApi,
        Event::Dispatch(_) => Category::KernelDispatch,
        Event::Copy(_) => Category::MemoryCopy,
        Event::Allocation(_) => Category::MemoryAllocation,
        Event::Scratch(_) => Category::ScratchMemory,
        Event::Counters(_) => Category::CounterCollection,
        Event::PcSample(_) => Category::PcSampling,
        Event::Stack(_) | Event::Reading(_) => Category::Sampling,
        Event::Edge(_) => Category::Edge,
    }
}

pub(super) struct Annotations<'a, 'b> {
    pub body: &'a mut Encoder<'b>,
    pub process: &'a Process,
}

impl Annotations<'_, '_> {
    pub fn write(&mut self, slice: &Slice<'_>, event: &Event<'_>) {
        let (process, span) = (self.process, slice.span);
        self.number(Key::BeginNs, span.start_ns);
        self.number(Key::EndNs, span.end_ns);
        let delta_ns = span.end_ns.wrapping_sub(span.start_ns);
        self.value(Key::DeltaNs, Value::Signed(delta_ns as i64));
        let kind = names::kind_number(names::kind_of(process, event));
        self.number(Key::Kind, kind as u64);
        self.number(Key::Correlation, slice.correlation.0);
        self.number(Key::Tid, slice.tid);
        self.unless_zero(Key::Unfinished, slice.unfinished);
        match event {
            Event::Call(call) => self.call(call),
            Event::Marker(marker) => {
                self.number(Key::Operation, marker.kind.position() as u64);
                self.unless_zero(Key::Parent, marker.parent.0);
            }
            Event::Dispatch(dispatch) => self.dispatch(dispatch),
            Event::Copy(copy) => self.copy(copy),
            Event::Allocation(block) => {
                if let Some(agent) = block.agent {
                    self.number(Key::Agent, process[agent].node_id);
                }
                self.value(Key::Address, Value::Address(block.address));
                self.number(Key::AllocationSize, block.bytes);
                self.number(Key::Stream, block.origin.stream.0);
            }
            Event::Scratch(scratch) => {
                self.number(Key::Agent, process[scratch.agent].node_id);
                self.number(Key::Queue, scratch.queue.0);
                self.number(Key::Flags, scratch.flags);
                self.number(Key::AllocationSize, scratch.bytes);
            }
            Event::Counters(counters) => self.counters(counters),
            Event::PcSample(sample) => self.sample(sample),
            Event::Stack(_) | Event::Reading(_) | Event::Edge(_) => {}
        }
        if let Some(extra) = cells::extra_json(process, event) {
            self.value(Key::Extra, Value::Text(&extra));
        }
    }

    fn call(&mut self, call: &Call<'_>) {
        self.unless_zero(Key::Parent, call.parent.0);
        if let Some(result) = call.result {
            self.value(Key::Result, result);
        }
        if call.arguments.is_empty() {
            return;
        }
        let parameters = &self.process[call.function].parameters;
        self.keyed(Key::Arguments, |all| {
            for (parameter, &value) in parameters.iter().zip(call.arguments) {
                all.message(annotation::ENTRY, |entry| {
                    write_value(entry.text(annotation::NAME, &parameter.name), value);
                });
            }
        });
    }

    fn dispatch(&mut self, dispatch: &Dispatch) {
        let kernel = &self.process[dispatch.kernel];
        self.number(Key::Agent, self.process[dispatch.agent].node_id);
        self.number(Key::Queue, dispatch.queue.0);
        self.number(Key::Stream, dispatch.origin.stream.0);
        self.number(Key::KernelId, kernel.id);
        self.number(Key::DispatchId, dispatch.id.0);
        self.number(Key::PrivateSegment, dispatch.scratch_bytes);
        self.number(Key::GroupSegment, dispatch.lds_bytes);
        self.size(
            [Key::Workgroup, Key::WorkgroupY, Key::WorkgroupZ],
            dispatch.workgroup,
        );
        self.size([Key::Grid, Key::GridY, Key::GridZ], dispatch.grid);
        if let Some(registers) = kernel.registers {
            self.number(Key::Vgpr, registers.vgpr);
            self.number(Key::AccumVgpr, registers.accum_vgpr);
            self.number(Key::Sgpr, registers.sgpr);
        }
        self.unless_zero(Key::RuntimeInternal, kernel.is_runtime_internal());
    }

    /// The product, as AMD gives it, and those of the other axes that are not 1.
    fn size(&mut self, keys: [Key; 3], size: [u32; 3]) {
        let product = size.map(u64::from).into_iter().fold(1, u64::saturating_mul);
        self.number(keys[0], product);
        for axis in [1, 2].into_iter().filter(|&axis| size[axis] != 1) {
            self.number(keys[axis], size[axis]);
        }
    }

    fn copy(&mut self, copy: &MemoryCopy) {
        let process = self.process;
        self.number(Key::Operation, copy.direction.position() as u64 + 1);
        self.number(Key::SourceAgent, process[copy.source_agent].node_id);
        self.number(
            Key::DestinationAgent,
            process[copy.destination_agent].node_id,
        );
        self.number(Key::Stream, copy.origin.stream.0);
        if let Some(bytes) = copy.bytes {
            self.number(Key::CopyBytes, bytes);
        }
        if copy.source_address | copy.destination_address != 0 {
            self.value(Key::SourceAddress, Value::Address(copy.source_address));
            self.value(
                Key::DestinationAddress,
                Value::Address(copy.destination_address),
            );
        }
    }

    fn counters(&mut self, counters: &Counters<'_>) {
        self.dispatch(&counters.dispatch);
        let process = self.process;
        self.keyed(Key::Counters, |all| {
            for reading in counters.values {
                all.message(annotation::ENTRY, |entry| {
                    entry.text(annotation::NAME, &process[reading.counter].name);
                    match reading.value {
                        Some(value) => entry.fixed(annotation::REAL, value.to_bits()),
                        None => entry.text(annotation::TEXT, "no value"),
                    };
                });
            }
        });
    }

    fn sample(&mut self, sample: &PcSample<'_>) {
        self.number(Key::DispatchId, sample.dispatch.0);
        self.value(Key::ExecMask, Value::Address(sample.exec_mask));
        self.value(Key::Source, Value::Text(sample.source));
        if let Some(issue) = sample.issue {
            self.number(Key::Issued, issue.issued);
            self.value(Key::InstructionType, Value::Text(issue.instruction_type));
            self.value(Key::StallReason, Value::Text(issue.stall_reason));
            self.number(Key::WaveCount, issue.wave_count);
        }
    }

    #[inline]
    fn keyed(&mut self, key: Key, write: impl FnOnce(&mut Encoder<'_>)) {
        self.body.message(event::ANNOTATION, |entry| {
            write(entry.number(annotation::NAME_IID, key as u64 + 1));
        });
    }

    #[inline]
    fn number(&mut self, key: Key, number: impl Into<u64>) {
        let (key, value) = (
            (annotation::NAME_IID, key as u8 + 1),
            (annotation::UNSIGNED, number.into()),
        );
        self.body.pair(event::ANNOTATION, key, value);
    }

    fn unless_zero(&mut self, key: Key, number: impl Into<u64>) {
        let number = number.into();
        if number != 0 {
            self.number(key, number);
        }
    }

    fn value(&mut self, key: Key, value: Value<'_>) {
        self.keyed(key, |entry| write_value(entry, value));
    }
}

fn write_value(entry: &mut Encoder<'_>, value: Value<'_>) {
    match value {
        Value::Signed(number) => entry.number(annotation::SIGNED, number as u64),
        Value::Unsigned(number) => entry.number(annotation::UNSIGNED, number),
        Value::Address(address) => entry.number(annotation::POINTER, address),
        Value::Text(text) => entry.text(annotation::TEXT, text),
        Value::Dim3(_) => entry.message(annotation::TEXT, |text| {
            // Writing to memory cannot fail.
            let _ = write!(text.0, "{value}");
        }),
    };
}
