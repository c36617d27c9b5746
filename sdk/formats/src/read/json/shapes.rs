//! The objects in rocprofv3's JSON, as far as we use them.

use std::collections::BTreeMap;

use rocprof_events::Span;
use serde::Deserialize;
use serde_json::Value;

use crate::facts::Fact;
use crate::read::cells::{Extra, Invalid};

#[derive(Default, Clone, Copy, Deserialize)]
pub(super) struct Handle {
    pub handle: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Metadata {
    pub node: Node,
    pub pid: u32,
    pub init_time: u64,
    pub fini_time: u64,
    pub command: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub facts: Vec<Fact>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    pub hostname: String,
}

#[derive(Deserialize)]
pub(super) struct Kind {
    pub kind: String,
    pub operations: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Entry {
    pub key: u64,
    pub value: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct CodeObject {
    pub code_object_id: u64,
    #[serde(alias = "rocp_agent")]
    pub agent_id: Handle,
    pub uri: String,
    pub load_base: u64,
    pub load_size: u64,
    pub load_delta: i64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct KernelSymbol {
    pub kernel_id: u64,
    pub code_object_id: u64,
    pub kernel_name: String,
    pub formatted_kernel_name: String,
    pub kernel_object: u64,
    pub kernarg_segment_size: u32,
    pub kernarg_segment_alignment: u32,
    pub group_segment_size: u32,
    pub private_segment_size: u32,
    pub sgpr_count: u32,
    pub arch_vgpr_count: u32,
    pub accum_vgpr_count: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Counter {
    pub id: Handle,
    pub name: String,
    pub description: String,
    pub block: String,
    pub event: Option<u32>,
    pub expression: String,
}

#[derive(Default, Clone, Copy, Deserialize)]
#[serde(default)]
pub(super) struct Correlation {
    pub internal: u64,
    pub external: u64,
    pub ancestor: u64,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct Size {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

#[derive(Deserialize)]
pub(super) struct DispatchInfo {
    pub agent_id: Handle,
    pub queue_id: Handle,
    pub kernel_id: u64,
    #[serde(default)]
    pub dispatch_id: u64,
    pub private_segment_size: u32,
    pub group_segment_size: u32,
    pub workgroup_size: Size,
    pub grid_size: Size,
}

#[derive(Deserialize)]
pub(super) struct Argument {
    #[serde(rename = "type")]
    pub type_name: String,
    pub name: String,
    pub value: String,
}

#[derive(Deserialize)]
pub(super) struct Returned {
    pub uint64_t_retval: Option<u64>,
    pub text: Option<String>,
}

/// A record of any list but those of counters and PC samples.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    pub kind: usize,
    pub operation: usize,
    pub thread_id: u32,
    pub correlation_id: Correlation,
    pub start_timestamp: Option<u64>,
    pub end_timestamp: Option<u64>,
    pub stream_id: Handle,
    pub unfinished: bool,
    pub message: Option<String>,
    pub args: Vec<Argument>,
    pub retval: Option<Returned>,
    pub dispatch_info: Option<DispatchInfo>,
    pub agent_id: Handle,
    pub queue_id: Handle,
    pub src_agent_id: Handle,
    pub dst_agent_id: Handle,
    pub src_address: Handle,
    pub dst_address: Handle,
    pub bytes: u64,
    /// Text, a number or a handle, by release.
    pub address: Value,
    pub allocation_size: u64,
    pub flags: u32,
    /// A handle in the launch of a graph, and a number in its work.
    pub graph_exec_id: Value,
    pub graph_node_id: u64,
    pub kernel_dispatch_count: u64,
    pub hip_event_handle: u64,
    pub source_queue_id: Handle,
    pub extra: Extra,
}

impl Record {
    pub fn span(&self) -> Result<Span, Invalid> {
        let times = self.start_timestamp.zip(self.end_timestamp);
        let (start_ns, end_ns) = times
            .ok_or_else(|| Invalid("a record lacks start_timestamp or end_timestamp".to_owned()))?;
        Ok(Span { start_ns, end_ns })
    }
}

#[derive(Deserialize)]
pub(super) struct CounterRecord {
    #[serde(default)]
    pub thread_id: u32,
    #[serde(default)]
    pub stream_id: Handle,
    pub dispatch_data: Record,
    pub records: Vec<Reading>,
    #[serde(default)]
    pub extra: Extra,
}

#[derive(Deserialize)]
pub(super) struct Reading {
    pub counter_id: Handle,
    pub value: Option<f64>,
    /// Where 6.2 and 6.3 have the value.
    pub record_counter: Option<OldReading>,
}

#[derive(Deserialize)]
pub(super) struct OldReading {
    pub counter_value: f64,
}

#[derive(Deserialize)]
pub(super) struct SampleRecord {
    /// -1 where the code was not known.
    pub inst_index: i64,
    pub record: Sample,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Sample {
    pub timestamp: u64,
    pub exec_mask: u64,
    pub dispatch_id: u64,
    pub corr_id: Correlation,
    pub wave_issued: Option<u8>,
    pub inst_type: String,
    pub wave_cnt: u32,
    pub snapshot: Snapshot,
    pub pc: ProgramCounter,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ProgramCounter {
    pub code_object_id: u64,
    pub code_object_offset: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Snapshot {
    pub stall_reason: String,
}
