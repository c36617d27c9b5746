use rocprof_test_data::data;

use crate::fixture::{Dispatch, two_kernels, workload};
use crate::support::{assert_close, entries, json, rules_that_hold};

type Counts = &'static [(&'static str, f64)];

const WAITING: Counts = &[("SQ_WAVE_CYCLES", 1e6), ("SQ_WAIT_ANY", 8e5)];

/// A rule, the counts that make it hold, and the change to them that must silence it.
const CASES: &[(&str, Counts, Counts)] = &[
    (
        "memory-bandwidth-bound",
        &[("TCC_EA_RDREQ_sum", 1.2e6)],
        &[("TCC_EA_RDREQ_sum", 6e5)],
    ),
    (
        "l2-bandwidth-bound",
        &[("TCP_TCC_READ_REQ_sum", 5e6)],
        &[("TCP_TCC_READ_REQ_sum", 2e6)],
    ),
    (
        "l1-bandwidth-bound",
        &[("TCP_TOTAL_CACHE_ACCESSES_sum", 8e6)],
        &[("TCP_TOTAL_CACHE_ACCESSES_sum", 4e6)],
    ),
    (
        "lds-bandwidth-bound",
        &[("SQ_LDS_IDX_ACTIVE", 8e6)],
        &[("SQ_LDS_IDX_ACTIVE", 4e6)],
    ),
    (
        "compute-bound",
        &[("SQ_ACTIVE_INST_VALU", 8e6), ("SQ_THREAD_CYCLES_VALU", 5e8)],
        &[("SQ_ACTIVE_INST_VALU", 4e6)],
    ),
    (
        "matrix-bound",
        &[("SQ_VALU_MFMA_BUSY_CYCLES", 3e7)],
        &[("SQ_VALU_MFMA_BUSY_CYCLES", 1e7)],
    ),
    (
        "scalar-bound",
        &[("SQ_ACTIVE_INST_SCA", 8e6)],
        &[("SQ_ACTIVE_INST_SCA", 4e6)],
    ),
    (
        "short-kernel",
        &[("End_Timestamp", 4e3)],
        &[("End_Timestamp", 4e4)],
    ),
    ("latency-bound", &[], &[("SQ_WAIT_ANY", 1e5)]),
    (
        "uncoalesced-access",
        &[
            ("TA_TOTAL_WAVEFRONTS_sum", 1e4),
            ("TCP_TCC_READ_REQ_sum", 6.4e5),
        ],
        &[("TCP_TCC_READ_REQ_sum", 1.7e5)],
    ),
    (
        "lds-bank-conflicts",
        &[("SQ_LDS_IDX_ACTIVE", 2e6), ("SQ_LDS_BANK_CONFLICT", 1e6)],
        &[("SQ_LDS_IDX_ACTIVE", 2e3), ("SQ_LDS_BANK_CONFLICT", 1e3)],
    ),
    (
        "occupancy-limited-by-registers",
        &[("Arch_VGPR", 128.0), ("Accum_VGPR", 128.0)],
        &[("Accum_VGPR", 0.0)],
    ),
    (
        "occupancy-limited-by-lds",
        &[("LDS_Per_Workgroup", 32768.0)],
        &[("Workgroup_Size", 1024.0)],
    ),
    (
        "register-spills",
        &[("Scratch_Per_Workitem", 64.0)],
        &[("Scratch_Per_Workitem", 0.0)],
    ),
    (
        "small-grid",
        &[("Grid_Size", 2560.0)],
        &[("Grid_Size", 25600.0)],
    ),
    (
        "divergence",
        &[("SQ_ACTIVE_INST_VALU", 2e6), ("SQ_THREAD_CYCLES_VALU", 4e7)],
        &[("SQ_THREAD_CYCLES_VALU", 1.2e8)],
    ),
    (
        "unused-matrix-cores",
        &[
            ("SQ_ACTIVE_INST_VALU", 4.5e6),
            ("SQ_THREAD_CYCLES_VALU", 2.8e8),
            ("SQ_INSTS_VALU", 4e6),
            ("SQ_INSTS_VALU_FMA_F32", 3e6),
        ],
        &[("SQ_INSTS_MFMA", 1e5)],
    ),
    (
        "l2-channel-imbalance",
        &[
            ("TCC_REQ[0]", 8e4),
            ("TCC_REQ[1]", 1e3),
            ("TCC_REQ[2]", 1e3),
        ],
        &[("TCC_REQ[1]", 7e4), ("TCC_REQ[2]", 6e4)],
    ),
    (
        "atomic-contention",
        &[("TCC_REQ_sum", 1e5), ("TCC_ATOMIC_sum", 9e4)],
        &[("TCC_ATOMIC_sum", 1e3)],
    ),
];

#[test]
fn each_rule_holds_for_its_fault_alone_and_not_once_it_is_mended() {
    let base = Dispatch::new("k").with(WAITING).completed("gfx90a");
    for &(rule, fault, mended) in CASES {
        let bad = base.clone().with(fault);
        let mut found = rules_that_hold(workload("gfx90a", std::slice::from_ref(&bad)), &[]);
        // The made-up kernel always waits.
        found.retain(|other| other == rule || other != "latency-bound");
        assert_eq!(found, [rule]);
        let found = rules_that_hold(workload("gfx90a", &[bad.with(mended)]), &[]);
        assert!(!found.iter().any(|other| other == rule), "{rule}");
    }
}

#[test]
fn a_rule_without_its_counters_stays_silent() {
    let waiting = Dispatch::new("k").with(WAITING);
    assert_eq!(
        rules_that_hold(workload("gfx90a", &[waiting]), &[]),
        [""; 0]
    );
}

#[test]
fn a_finding_has_its_kernel_evidence_and_stake() {
    let report = json(workload("gfx90a", &two_kernels()), &["-b", "0.1"]);
    let [finding] = &report["findings"].as_array().unwrap()[..] else {
        panic!("{report}")
    };
    assert_eq!(finding["kernel"], "copy(char*)");
    assert_eq!(
        finding["message"],
        "Traffic beyond L2 is 640 GB/s, 62% of the 1.02 TB/s that memory gives."
    );
    assert_close(finding["evidence"][0]["value"].as_f64().unwrap(), 640.0);
    assert_close(finding["stake_ns"].as_f64().unwrap(), 62_500.0);
    assert_eq!(report["kernels"][1]["limit"], "memory-bandwidth-bound");
}

#[test]
fn of_recorded_twins_only_the_bad_one_is_told_off() {
    let Some(traces) = data("traces") else { return };
    let twins = [
        (
            "compute-64-bank-conflict/conflict",
            vec!["lds-bank-conflicts", "short-kernel"],
        ),
        ("compute-64-bank-conflict/no_conflict", vec!["short-kernel"]),
        (
            "compute-64-coalescing/uncoalesced",
            vec!["short-kernel", "uncoalesced-access"],
        ),
        ("compute-64-coalescing/coalesced", vec!["short-kernel"]),
    ];
    for (twin, wanted) in twins {
        let mut found = rules_that_hold(traces.join(twin), &[]);
        found.sort();
        assert_eq!(found, wanted, "{twin}");
    }
}

#[test]
fn no_recorded_copy_is_accused_of_any_waste() {
    let Some(folder) = data("workloads") else {
        return;
    };
    let families = [
        "vcopy",
        "no_roof",
        "ipblocks_SQ",
        "ipblocks_TCC",
        "kernel_names",
    ];
    for workload in families
        .iter()
        .flat_map(|family| entries(&folder.join(family)))
    {
        let found = rules_that_hold(&workload, &[]);
        assert!(
            found
                .iter()
                .all(|rule| rule.ends_with("-bound") || rule == "short-kernel"),
            "{workload:?}: {found:?}"
        );
    }
}

#[test]
fn findings_come_in_order_of_their_stake() {
    let Some(workload) = data("traces/compute-62-monte-carlo") else {
        return;
    };
    let report = json(workload, &["-b", "0.1"]);
    let stakes: Vec<f64> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["stake_ns"].as_f64().unwrap())
        .collect();
    assert!(
        stakes.len() > 5 && stakes.is_sorted_by(|a, b| a >= b),
        "{stakes:?}"
    );
}
