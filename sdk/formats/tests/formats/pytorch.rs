//! A trace in the shape that PyTorch's profiler writes on ROCm 6.4.

use std::fs;

use serde_json::{Value, json};

use crate::collect::Collected;

fn slice(category: &str, name: &str, start_us: f64, arguments: Value) -> Value {
    let (pid, tid) = if category == "kernel" {
        (2, 0)
    } else {
        (70, 71)
    };
    json!({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid,
           "ts": start_us, "dur": 3.086, "args": arguments})
}

#[test]
fn kernels_take_their_thread_and_their_sizes_from_their_launch() {
    let launch = |correlation: u32, grid: u32, lds: u32| {
        json!({"correlation": correlation, "device": 2, "stream": 0, "shared memory": lds,
               "grid": [grid, 1, 1], "block": [256, 1, 1]})
    };
    let start_us = 2_204_338_330_237.582;
    let trace = json!({"baseTimeNanoseconds": 1_751_410_836_000_000_000u64, "traceEvents": [
        slice("cpu_op", "aten::addmm", start_us - 40.0, json!({})),
        slice("cuda_runtime", "hipLaunchKernel", start_us - 30.0, launch(8, 10, 4096)),
        slice("cuda_runtime", "hipExtModuleLaunchKernel", start_us - 20.0, launch(9, 1024, 0)),
        slice("kernel", "by_workgroups", start_us, launch(8, 10, 4096)),
        slice("kernel", "by_work_items", start_us + 10.0, launch(9, 1024, 0)),
    ]});
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    fs::write(&path, trace.to_string()).unwrap();

    let all = Collected::read(&path).unwrap();
    assert_eq!(
        ["Marker", "Call", "Dispatch"].map(|kind| all.count(kind)),
        [1, 2, 2]
    );
    let count = |parts: &[&str]| {
        all.events
            .iter()
            .filter(|event| parts.iter().all(|part| event.contains(part)))
            .count()
    };
    let first = [
        "tid: 71, correlation: CorrelationId(8)",
        "2204338330237582, end_ns: 2204338330240668",
        "grid: [2560, 1, 1]",
        "lds_bytes: 4096",
    ];
    assert_eq!(count(&first), 1);
    assert_eq!(count(&["CorrelationId(9)", "grid: [1024, 1, 1]"]), 1);
    assert_eq!(
        all.processes[0].clock.unwrap().realtime_ns,
        1_751_410_836_000_000_000
    );
}
