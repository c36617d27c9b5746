//! Offline analysis of counters and traces.
