//! The driver's events, under the names of AMD's SDK.

use rocprof_events::{CorrelationId, Domain, Process, Result, Sink, Span};
use rocprof_protocol::kfd;
use rocprof_protocol::live::record::DriverEvent;

use super::hip::emit;

pub fn emit_event(
    process: &mut Process,
    detail: u32,
    event: &DriverEvent,
    sink: &mut dyn Sink,
) -> Option<Result<()>> {
    let node = |gpu_id: u32| {
        let mut agents = process.agents.iter();
        let found = agents.find(|agent| {
            agent.properties.get("gpu_id").copied().unwrap_or(0) == u64::from(gpu_id)
        });
        found.map_or(0, |agent| agent.node_id.into())
    };
    let agent = ("agent_id", node(event.gpu));
    let [start, end] = [
        ("start_address", event.address),
        ("end_address", event.address.saturating_add(event.size)),
    ];
    let (domain, family, operations, fields): (_, _, _, &[_]) = match detail >> 8 {
        kfd::MIGRATION => (
            Domain::KfdPageMigrate,
            "PAGE_MIGRATE",
            "PREFETCH PAGEFAULT_GPU PAGEFAULT_CPU TTM_EVICTION",
            &[
                ("src_agent", agent.1),
                ("dst_agent", node(event.destination)),
                start,
                end,
                ("error_code", event.error.unsigned_abs()),
            ],
        ),
        kfd::PAGE_FAULT => (
            Domain::KfdPageFault,
            "PAGE_FAULT",
            "READ_FAULT_MIGRATED READ_FAULT_UPDATED WRITE_FAULT_MIGRATED WRITE_FAULT_UPDATED",
            &[agent, start],
        ),
        kfd::EVICTION => (
            Domain::KfdQueue,
            "QUEUE_EVICT",
            "SVM USERPTR TTM SUSPEND CRIU_CHECKPOINT CRIU_RESTORE",
            &[agent],
        ),
        kfd::UNMAP => (
            Domain::KfdUnmap,
            "EVENT_UNMAP_FROM_GPU",
            "MMU_NOTIFY MMU_NOTIFY_MIGRATE UNMAP_FROM_CPU",
            &[agent, start, end],
        ),
        kfd::DROPPED => (
            Domain::KfdDropped,
            "EVENT_DROPPED",
            "EVENTS",
            &[("count", event.size)],
        ),
        _ => return None,
    };
    let operation = operations
        .split(' ')
        .nth(detail as usize & 0xff)
        .unwrap_or("OTHER");
    let span = Span {
        start_ns: event.start_ns,
        end_ns: event.end_ns,
    };
    let (names, numbers): (Vec<_>, Vec<_>) = fields.iter().copied().unzip();
    let (name, tid) = (format!("ROCPROFILER_KFD_{family}_{operation}"), process.pid);
    Some(emit(
        process,
        (domain, &name, &names),
        (tid, CorrelationId(0), span),
        &numbers,
        sink,
    ))
}
