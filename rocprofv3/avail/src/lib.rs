//! Lists the counters and metrics that a GPU supports.
