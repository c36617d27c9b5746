CREATE VIEW stack_samples AS
SELECT s.id, s.guid, s.pid, s.tid, s.start, s.end, s.activity, s.weight, s.dispatch_id, s.stack_id,
  f.function, f.module, f.file, f.line
FROM rocpd_stack_sample s
  JOIN rocpd_info_stack k ON k.id = s.stack_id AND k.guid = s.guid
  JOIN rocpd_info_frame f ON f.id = k.frame_id AND f.guid = s.guid;

CREATE VIEW readings AS
SELECT r.id, r.guid, r.pid, g.name, g.unit, r.timestamp, r.value
FROM rocpd_reading r
  JOIN rocpd_info_gauge g ON g.id = r.gauge_id AND g.guid = r.guid;
