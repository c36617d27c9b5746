-- The views that queries for AMD's files use, with the same columns in the same order.
-- An id is unique only within its process, so every join also matches the guid.

CREATE VIEW processes AS
SELECT node.id AS nid, machine_id, system_name, hostname, node.release AS system_release,
  node.version AS system_version, process.guid, ppid, pid, init, start, process.end, fini, command
FROM rocpd_info_process process
JOIN rocpd_info_node node ON (node.id, node.guid) = (process.nid, process.guid);

CREATE VIEW threads AS
SELECT process.nid, machine_id, system_name, hostname, system_release, system_version, process.guid,
  process.ppid, process.pid, tid, thread.start, thread.end, name
FROM rocpd_info_thread thread
JOIN processes process ON (process.pid, process.guid) = (thread.pid, thread.guid);

CREATE VIEW code_objects AS
SELECT object.id, object.guid, object.nid, object.pid, absolute_index AS agent_abs_index, uri,
  load_base, load_size, load_delta, object.storage_type AS storage_type_str,
  json_extract(object.extdata, '$.size') AS code_object_size,
  json_extract(object.extdata, '$.storage_type') AS storage_type,
  json_extract(object.extdata, '$.memory_base') AS memory_base,
  json_extract(object.extdata, '$.memory_size') AS memory_size
FROM rocpd_info_code_object object
JOIN rocpd_info_agent agent ON (agent.id, agent.guid) = (object.agent_id, object.guid);

CREATE VIEW kernel_symbols AS
SELECT id, guid, nid, pid, code_object_id, kernel_name, display_name, kernel_object,
  kernarg_segment_size, kernarg_segment_alignment, group_segment_size, private_segment_size,
  sgpr_count, arch_vgpr_count, accum_vgpr_count,
  json_extract(extdata, '$.size') AS kernel_symbol_size,
  json_extract(extdata, '$.kernel_id') AS kernel_id,
  json_extract(extdata, '$.kernel_code_entry_byte_offset') AS kernel_code_entry_byte_offset,
  json_extract(extdata, '$.formatted_kernel_name') AS formatted_kernel_name,
  json_extract(extdata, '$.demangled_kernel_name') AS demangled_kernel_name,
  json_extract(extdata, '$.truncated_kernel_name') AS truncated_kernel_name,
  json_extract(extdata, '$.kernel_address.handle') AS kernel_address
FROM rocpd_info_kernel_symbol;

CREATE VIEW regions AS
SELECT region.id, region.guid, kind.string AS category, label.string AS name, nid, pid, tid, start,
  region.end, region.end - start AS duration, event_id, stack_id, parent_stack_id,
  correlation_id AS corr_id, event.extdata, call_stack, line_info
FROM rocpd_region region
JOIN rocpd_event event ON event.id = event_id
LEFT JOIN rocpd_string kind ON (kind.id, kind.guid) = (category_id, region.guid)
LEFT JOIN rocpd_string label ON (label.id, label.guid) = (name_id, region.guid);

CREATE VIEW region_args AS
SELECT region.id, region.guid, nid, pid, type, name, value
FROM rocpd_region region
JOIN rocpd_arg USING (event_id);

CREATE VIEW samples AS
SELECT sample.id, sample.guid, kind.string AS category, label.string AS name, nid, pid, tid,
  timestamp, event_id, stack_id, parent_stack_id, correlation_id AS corr_id, event.extdata,
  call_stack, line_info
FROM rocpd_sample sample
JOIN rocpd_event event ON event.id = event_id
JOIN rocpd_track track ON (track.id, track.guid) = (track_id, sample.guid)
LEFT JOIN rocpd_string kind ON (kind.id, kind.guid) = (category_id, sample.guid)
LEFT JOIN rocpd_string label ON (label.id, label.guid) = (name_id, sample.guid);

CREATE VIEW sample_regions AS
SELECT id, guid, category, name, nid, pid, tid, timestamp AS start, timestamp AS "END",
  0 AS duration, event_id, stack_id, parent_stack_id, corr_id, extdata, call_stack, line_info
FROM samples;

CREATE VIEW regions_and_samples AS
SELECT * FROM regions UNION ALL SELECT * FROM sample_regions;

CREATE VIEW kernels AS
SELECT run.id, run.guid, tid, kind.string AS category, label.string AS region,
  display_name AS name, run.nid, run.pid, absolute_index AS agent_abs_index,
  logical_index AS agent_log_index, type_index AS agent_type_index, agent.type AS agent_type,
  code_object_id, kernel_id, dispatch_id, stream_id, queue_id, queue.name AS queue,
  stream.name AS stream, start, run.end, run.end - start AS duration,
  grid_size_x AS grid_x, grid_size_y AS grid_y, grid_size_z AS grid_z,
  workgroup_size_x AS workgroup_x, workgroup_size_y AS workgroup_y, workgroup_size_z AS workgroup_z,
  run.group_segment_size AS lds_size, run.private_segment_size AS scratch_size,
  arch_vgpr_count AS vgpr_count, accum_vgpr_count, sgpr_count,
  symbol.group_segment_size AS static_lds_size, symbol.private_segment_size AS static_scratch_size,
  stack_id, parent_stack_id, correlation_id AS corr_id
FROM rocpd_kernel_dispatch run
LEFT JOIN rocpd_event event ON event.id = event_id
LEFT JOIN rocpd_info_kernel_symbol symbol ON (symbol.id, symbol.guid) = (kernel_id, run.guid)
LEFT JOIN rocpd_info_agent agent ON (agent.id, agent.guid) = (agent_id, run.guid)
LEFT JOIN rocpd_info_queue queue ON (queue.id, queue.guid) = (queue_id, run.guid)
LEFT JOIN rocpd_info_stream stream ON (stream.id, stream.guid) = (stream_id, run.guid)
LEFT JOIN rocpd_string kind ON (kind.id, kind.guid) = (category_id, run.guid)
LEFT JOIN rocpd_string label ON (label.id, label.guid) = (region_name_id, run.guid);

CREATE VIEW memory_copies AS
SELECT copy.id, copy.guid, kind.string AS category, copy.nid, copy.pid, tid, start, copy.end,
  copy.end - start AS duration, direction.string AS name, label.string AS region_name, stream_id,
  queue_id, stream.name AS stream_name, queue.name AS queue_name, size,
  target.name AS dst_device, target.absolute_index AS dst_agent_abs_index,
  target.logical_index AS dst_agent_log_index, target.type_index AS dst_agent_type_index,
  target.type AS dst_agent_type, dst_address,
  source.name AS src_device, source.absolute_index AS src_agent_abs_index,
  source.logical_index AS src_agent_log_index, source.type_index AS src_agent_type_index,
  source.type AS src_agent_type, src_address,
  stack_id, parent_stack_id, correlation_id AS corr_id
FROM rocpd_memory_copy copy
LEFT JOIN rocpd_event event ON event.id = event_id
LEFT JOIN rocpd_info_agent target ON (target.id, target.guid) = (dst_agent_id, copy.guid)
LEFT JOIN rocpd_info_agent source ON (source.id, source.guid) = (src_agent_id, copy.guid)
LEFT JOIN rocpd_info_queue queue ON (queue.id, queue.guid) = (queue_id, copy.guid)
LEFT JOIN rocpd_info_stream stream ON (stream.id, stream.guid) = (stream_id, copy.guid)
LEFT JOIN rocpd_string kind ON (kind.id, kind.guid) = (category_id, copy.guid)
LEFT JOIN rocpd_string direction ON (direction.id, direction.guid) = (name_id, copy.guid)
LEFT JOIN rocpd_string label ON (label.id, label.guid) = (region_name_id, copy.guid);

CREATE VIEW memory_allocations AS
SELECT block.id, block.guid, kind.string AS category, block.nid, block.pid, tid, start, block.end,
  block.end - start AS duration, block.type, level, agent.name AS agent_name,
  absolute_index AS agent_abs_index, logical_index AS agent_log_index,
  type_index AS agent_type_index, agent.type AS agent_type, address, size, queue_id,
  queue.name AS queue_name, stream_id, stream.name AS stream_name, stack_id, parent_stack_id,
  correlation_id AS corr_id
FROM rocpd_memory_allocate block
LEFT JOIN rocpd_event event ON event.id = event_id
LEFT JOIN rocpd_info_agent agent ON (agent.id, agent.guid) = (agent_id, block.guid)
LEFT JOIN rocpd_info_queue queue ON (queue.id, queue.guid) = (queue_id, block.guid)
LEFT JOIN rocpd_info_stream stream ON (stream.id, stream.guid) = (stream_id, block.guid)
LEFT JOIN rocpd_string kind ON (kind.id, kind.guid) = (category_id, block.guid);

CREATE VIEW scratch_memory AS
SELECT id, shown.guid, shown.nid, shown.pid, shown.type AS operation, agent_name, agent_abs_index,
  agent_log_index, agent_type_index, agent_type, shown.queue_id, shown.tid,
  json_extract(block.extdata, '$.flags') AS alloc_flags, shown.start, shown.end, duration,
  shown.size, shown.address, corr_id AS correlation_id, stack_id, parent_stack_id, corr_id, category,
  (SELECT extdata FROM rocpd_event event WHERE event.id = block.event_id) AS event_extdata
FROM memory_allocations shown
JOIN rocpd_memory_allocate block USING (id)
WHERE shown.level = 'SCRATCH'
ORDER BY shown.start;

CREATE VIEW events_args AS
SELECT event_id, kind.string AS category, stack_id, parent_stack_id, correlation_id,
  position AS arg_position, type AS arg_type, name AS arg_name, value AS arg_value, call_stack,
  line_info, argument.extdata
FROM rocpd_arg argument
JOIN rocpd_event event ON event.id = event_id
LEFT JOIN rocpd_string kind ON (kind.id, kind.guid) = (category_id, event.guid);

CREATE VIEW stream_args AS
SELECT argument.id AS argument_id, event_id, position AS arg_position, type AS arg_type,
  value AS arg_value, stream.id AS stream_id, nid, pid, stream.name AS stream_name, stream.extdata
FROM rocpd_arg argument
JOIN rocpd_info_stream stream
  ON (stream.id, stream.guid) = (json_extract(argument.extdata, '$.stream_id'), argument.guid)
WHERE argument.name = 'stream';

CREATE VIEW pmc_info AS
SELECT counter.id, counter.guid, counter.nid, counter.pid, absolute_index AS agent_abs_index,
  is_constant, is_derived, counter.name, description, block, expression
FROM rocpd_info_pmc counter
LEFT JOIN rocpd_info_agent agent ON (agent.id, agent.guid) = (agent_id, counter.guid);

CREATE VIEW pmc_events AS
SELECT reading.id, reading.guid, pmc_id, event_id, category, shown.name, run.nid, run.pid,
  run.dispatch_id, run.start, run.end, duration, counter.name AS counter_name,
  value AS counter_value
FROM rocpd_pmc_event reading
JOIN rocpd_kernel_dispatch run USING (event_id)
JOIN kernels shown ON shown.id = run.id
JOIN rocpd_info_pmc counter ON (counter.id, counter.guid) = (pmc_id, reading.guid);

CREATE VIEW counters_collection AS
SELECT min(reading.id) AS id, reading.guid, run.dispatch_id, run.kernel_id, event_id,
  corr_id AS correlation_id, shown.stack_id, shown.parent_stack_id, run.pid, run.tid, run.agent_id,
  agent_abs_index, agent_log_index, agent_type_index, agent_type, run.queue_id,
  grid_size_x, grid_size_y, grid_size_z, grid_x * grid_y * grid_z AS grid_size,
  shown.name AS kernel_name, region AS kernel_region,
  workgroup_size_x, workgroup_size_y, workgroup_size_z,
  workgroup_x * workgroup_y * workgroup_z AS workgroup_size, lds_size AS lds_block_size,
  scratch_size, vgpr_count, accum_vgpr_count, sgpr_count, counter.name AS counter_name,
  symbol AS counter_symbol, component, description, block, expression, value_type,
  pmc_id AS counter_id, sum(value) AS value, run.start, run.end, is_constant, is_derived, duration,
  category, run.nid, event.extdata, code_object_id
FROM rocpd_pmc_event reading
JOIN rocpd_kernel_dispatch run USING (event_id)
JOIN kernels shown ON shown.id = run.id
JOIN rocpd_event event ON event.id = event_id
JOIN rocpd_info_pmc counter ON (counter.id, counter.guid) = (pmc_id, reading.guid)
GROUP BY reading.guid, run.dispatch_id, counter.name, run.agent_id;

-- The two rankings are in microseconds, and their averages are of whole nanoseconds.

CREATE VIEW top_kernels AS
SELECT name, count(*) AS total_calls, sum(duration) / 1000.0 AS total_duration,
  sum(duration) / count(*) / 1000.0 AS average,
  sum(duration) * 100.0 / sum(sum(duration)) OVER () AS percentage
FROM kernels
GROUP BY name
ORDER BY total_duration DESC;

CREATE VIEW top AS
SELECT name, count(*) AS total_calls, sum(duration) / 1000.0 AS total_duration,
  sum(duration) / count(*) / 1000.0 AS average,
  sum(duration) * 100.0 / sum(sum(duration)) OVER () AS percentage
FROM (
  SELECT name, duration FROM kernels
  UNION ALL SELECT name, duration FROM memory_copies
  UNION ALL SELECT name, duration FROM regions
)
GROUP BY name
ORDER BY total_duration DESC;

CREATE VIEW busy AS
WITH work (agent_id, guid, first, last) AS (
  SELECT agent_id, guid, start, "end" FROM rocpd_kernel_dispatch
  UNION ALL SELECT dst_agent_id, guid, start, "end" FROM rocpd_memory_copy
), totals AS (
  SELECT agent_id, guid, sum(last - first) AS GpuTime,
    max(max(last)) OVER () - min(min(first)) OVER () AS WallTime
  FROM work
  GROUP BY agent_id, guid
)
SELECT agent_id, type, GpuTime, WallTime, 1.0 * GpuTime / WallTime AS Busy
FROM totals
JOIN rocpd_info_agent agent ON (agent.id, agent.guid) = (agent_id, totals.guid);
