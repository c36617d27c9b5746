//! The columns of each trace file, and the rows that events make in them.

use rocprof_events::{
    Allocation, AllocationKind, Counters, Dispatch, Event, MemoryCopy, PcSample, Process, Result,
    Scratch,
};

use super::row::Table;
use crate::activity::Activity;
use crate::stats::scientific;
use crate::{Named, StatsDomain, names};

/// LDS is shown in whole blocks, as it is allocated.
const LDS_BLOCK_BYTES: u64 = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Trace {
    Timed(StatsDomain),
    Counters,
    HostTrapSamples,
    StochasticSamples,
    Stacks,
    Readings,
}

impl Trace {
    /// `None` for what AMD's files have no columns for. Without its category, a Python frame would
    /// pass for a range of the program's.
    pub fn of(process: &Process, event: &Event<'_>) -> Option<Self> {
        Some(match event {
            Event::Call(call) => Self::Timed(process[call.function].domain.into()),
            Event::Marker(marker) if !marker.is_named_range() => return None,
            Event::Marker(_) => Self::Timed(StatsDomain::MarkerApi),
            Event::Dispatch(_) => Self::Timed(StatsDomain::KernelDispatch),
            Event::Copy(_) => Self::Timed(StatsDomain::MemoryCopy),
            Event::Allocation(_) => Self::Timed(StatsDomain::MemoryAllocation),
            Event::Scratch(_) => Self::Timed(StatsDomain::ScratchMemory),
            Event::Counters(_) => Self::Counters,
            Event::PcSample(PcSample { issue: None, .. }) => Self::HostTrapSamples,
            Event::PcSample(_) => Self::StochasticSamples,
            Event::Stack(_) => Self::Stacks,
            Event::Reading(_) => Self::Readings,
            Event::Edge(_) => return None,
        })
    }

    pub fn file_name(self) -> String {
        match self {
            Self::Timed(domain) => format!("{}_trace.csv", domain.file_stem()),
            Self::Counters => "counter_collection.csv".to_owned(),
            Self::HostTrapSamples => "pc_sampling_host_trap.csv".to_owned(),
            Self::StochasticSamples => "pc_sampling_stochastic.csv".to_owned(),
            Self::Stacks => "host_stacks.csv".to_owned(),
            Self::Readings => "host_readings.csv".to_owned(),
        }
    }

    pub fn columns(self) -> String {
        let fields = match self {
            Self::Timed(domain) => Activity::of(domain).map(Activity::headings),
            _ => None,
        };
        format!("{} {}", self.own_columns(), fields.unwrap_or_default())
    }

    fn own_columns(self) -> &'static str {
        match self {
            Self::Timed(StatsDomain::KernelDispatch) => {
                "Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name \
                 Correlation_Id Start_Timestamp End_Timestamp LDS_Block_Size Scratch_Size \
                 VGPR_Count Accum_VGPR_Count SGPR_Count Workgroup_Size_X Workgroup_Size_Y \
                 Workgroup_Size_Z Grid_Size_X Grid_Size_Y Grid_Size_Z"
            }
            Self::Timed(StatsDomain::MemoryCopy) => {
                "Kind Direction Stream_Id Source_Agent_Id Destination_Agent_Id Correlation_Id \
                 Start_Timestamp End_Timestamp"
            }
            Self::Timed(StatsDomain::MemoryAllocation) => {
                "Kind Operation Agent_Id Allocation_Size Address Correlation_Id Start_Timestamp \
                 End_Timestamp"
            }
            Self::Timed(StatsDomain::ScratchMemory) => {
                "Kind Operation Agent_Id Queue_Id Thread_Id Alloc_Flags Start_Timestamp \
                 End_Timestamp Allocation_Size"
            }
            Self::Timed(_) => {
                "Domain Function Process_Id Thread_Id Correlation_Id Start_Timestamp End_Timestamp"
            }
            Self::Counters => {
                "Correlation_Id Dispatch_Id Agent_Id Queue_Id Process_Id Thread_Id Grid_Size \
                 Kernel_Id Kernel_Name Workgroup_Size LDS_Block_Size Scratch_Size VGPR_Count \
                 Accum_VGPR_Count SGPR_Count Counter_Name Counter_Value Start_Timestamp \
                 End_Timestamp"
            }
            Self::Stacks => {
                "Activity Process_Id Thread_Id From_Timestamp To_Timestamp Weight_Ns Launched_Dispatch Stack"
            }
            Self::Readings => "Gauge Unit Process_Id Timestamp Value",
            Self::HostTrapSamples => {
                "Sample_Timestamp Exec_Mask Dispatch_Id Instruction Instruction_Comment \
                 Correlation_Id"
            }
            Self::StochasticSamples => {
                "Sample_Timestamp Exec_Mask Dispatch_Id Instruction Instruction_Comment \
                 Correlation_Id Wave_Issued_Instruction Instruction_Type Stall_Reason Wave_Count"
            }
        }
    }
}

pub(super) fn write(table: &mut Table, process: &Process, event: &Event<'_>) -> Result<()> {
    match event {
        Event::Call(call) => {
            let function = &process[call.function];
            table.text(function.domain.name()).text(&function.name);
            table.number(process.pid).number(call.tid);
            table.number(call.correlation.0).span(call.span);
            if let Some(activity) = Activity::of(function.domain.into()) {
                for (_, value) in activity.values(function, call) {
                    table.bare(&value.map(|number| number.to_string()).unwrap_or_default());
                }
            }
        }
        Event::Marker(marker) => {
            table.text(names::MARKER_RANGE).text(marker.text);
            table.number(process.pid).number(marker.tid);
            table.number(marker.correlation.0).span(marker.span);
        }
        Event::Dispatch(dispatch) => dispatch_cells(table, process, dispatch),
        Event::Copy(copy) => copy_cells(table, process, copy),
        Event::Allocation(allocation) => allocation_cells(table, process, allocation),
        Event::Scratch(scratch) => scratch_cells(table, process, scratch),
        Event::PcSample(sample) => sample_cells(table, sample),
        Event::Stack(sample) => {
            table
                .text(sample.activity.name())
                .number(process.pid)
                .number(sample.tid);
            table.span(sample.span).number(sample.weight_ns);
            table
                .number(sample.dispatch.0)
                .text(&process.folded(sample.stack));
        }
        Event::Reading(reading) => {
            let gauge = &process[reading.gauge];
            table
                .text(&gauge.name)
                .text(&gauge.unit)
                .number(process.pid);
            table
                .number(reading.span.start_ns)
                .bare(&reading.value.to_string());
        }
        Event::Counters(counters) => return counter_rows(table, process, counters),
        Event::Edge(_) => return Ok(()),
    }
    table.end_row()
}

fn dispatch_cells(table: &mut Table, process: &Process, dispatch: &Dispatch) {
    let (kernel, origin) = (&process[dispatch.kernel], dispatch.origin);
    table.text(names::KERNEL_DISPATCH);
    table.agent(&process[dispatch.agent]);
    table.number(dispatch.queue.0).number(origin.stream.0);
    table.number(origin.tid).number(dispatch.id.0);
    table.number(kernel.id).text(&kernel.name);
    table.number(origin.correlation.0).span(dispatch.span);
    resource_cells(table, process, dispatch);
    table.numbers(dispatch.workgroup).numbers(dispatch.grid);
}

fn resource_cells(table: &mut Table, process: &Process, dispatch: &Dispatch) {
    let registers = process[dispatch.kernel].registers.unwrap_or_default();
    table.number(u64::from(dispatch.lds_bytes).next_multiple_of(LDS_BLOCK_BYTES));
    table.number(dispatch.scratch_bytes);
    table.numbers([registers.vgpr, registers.accum_vgpr, registers.sgpr]);
}

fn copy_cells(table: &mut Table, process: &Process, copy: &MemoryCopy) {
    table.text(names::MEMORY_COPY).text(copy.direction.name());
    table.number(copy.origin.stream.0);
    table.agent(&process[copy.source_agent]);
    table.agent(&process[copy.destination_agent]);
    table.number(copy.origin.correlation.0).span(copy.span);
}

fn allocation_cells(table: &mut Table, process: &Process, block: &Allocation) {
    table.text(names::MEMORY_ALLOCATION).text(block.kind.name());
    // AMD's rows of frees have no agent and no size, and scripts sum the sizes.
    match (block.kind, block.agent) {
        (AllocationKind::Free | AllocationKind::VirtualFree, _) => table.text("").number(0),
        (_, Some(agent)) => table.agent(&process[agent]).number(block.bytes),
        (_, None) => table.text("").number(block.bytes),
    };
    table.text(&format!("{:#018x}", block.address));
    table.number(block.origin.correlation.0).span(block.span);
}

fn scratch_cells(table: &mut Table, process: &Process, scratch: &Scratch) {
    table.text(names::SCRATCH_MEMORY).text(scratch.kind.name());
    table.agent(&process[scratch.agent]).number(scratch.queue.0);
    table.number(scratch.tid).number(scratch.flags);
    table.span(scratch.span).number(scratch.bytes);
}

fn sample_cells(table: &mut Table, sample: &PcSample<'_>) {
    table.number(sample.span.start_ns).number(sample.exec_mask);
    table.number(sample.dispatch.0).text(sample.instruction);
    table.text(sample.source).number(sample.correlation.0);
    if let Some(issue) = sample.issue {
        table.number(u8::from(issue.issued));
        table.text(issue.instruction_type).text(issue.stall_reason);
        table.number(issue.wave_count);
    }
}

fn counter_rows(table: &mut Table, process: &Process, counters: &Counters<'_>) -> Result<()> {
    let dispatch = &counters.dispatch;
    let (kernel, origin) = (&process[dispatch.kernel], dispatch.origin);
    let volume = |size: [u32; 3]| size.map(u128::from).iter().product::<u128>();
    for reading in counters.values {
        table.number(origin.correlation.0).number(dispatch.id.0);
        table.agent(&process[dispatch.agent]);
        table.number(dispatch.queue.0).number(process.pid);
        table.number(origin.tid).number(volume(dispatch.grid));
        table.number(kernel.id).text(&kernel.name);
        table.number(volume(dispatch.workgroup));
        resource_cells(table, process, dispatch);
        table.text(&process[reading.counter].name);
        table.bare(&match reading.value {
            Some(value) if value >= 1.0 => format!("{value:.6}"),
            Some(value) => scientific(value, 8),
            None => String::new(),
        });
        table.span(dispatch.span).end_row()?;
    }
    Ok(())
}
