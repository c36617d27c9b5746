use std::collections::BTreeSet;
use std::fs;

use rocprof_metrics::expr::Expr;
use rocprof_metrics::panels::{Id, Input, Panels, Piece};
use rocprof_metrics::{Catalog, products, targets};
use rocprof_test_data::data;

/// The variables that the analysis supplies.
const FACTS: &str = "duration recorded_duration channel waves_that_fit limited_by_vgprs limited_by_lds \
    product_memory_bw measured_hbmbw measured_l2bw measured_l1bw cu_per_gpu simd_per_cu \
    se_per_gpu num_xcd wave_size max_waves_per_cu max_sclk max_mclk total_l2_chan lds_banks_per_cu sqc_per_gpu \
    pipes_per_gpu hbm_bw num_hbm_channels";

fn load(target: &str) -> (Catalog, Panels) {
    let catalog = Catalog::builtin(target).unwrap();
    let panels = Panels::for_lineage(catalog.lineage()).unwrap();
    (catalog, panels)
}

fn all() -> impl Iterator<Item = (Catalog, Panels)> {
    targets()
        .into_iter()
        .map(load)
        .filter(|(_, panels)| !panels.tables.is_empty())
}

#[test]
fn every_variable_is_defined_on_every_target_with_panels() {
    let mut count = 0;
    for (catalog, panels) in all() {
        count += 1;
        for input in panels.inputs(panels.formulas()) {
            let is_supplied = FACTS.split_whitespace().any(|fact| fact == input.name());
            assert!(
                is_supplied || !matches!(input, Input::Fact(_)),
                "{input} on {}",
                catalog.target()
            );
        }
        let in_messages = panels
            .rules
            .iter()
            .flat_map(|rule| &rule.message)
            .filter_map(|piece| match piece {
                Piece::Value(name) => Some(name.as_str()),
                Piece::Text(_) => None,
            });
        for name in panels
            .chart
            .iter()
            .flat_map(|it| it.metrics())
            .chain(in_messages)
        {
            assert!(
                panels.definition(name).is_some() || name == "cu_per_gpu",
                "{name} on {}",
                catalog.target()
            );
        }
    }
    assert_eq!(count, 26, "all but the four of GCN");
}

#[test]
fn every_row_has_a_unit_and_a_description() {
    for (_, panels) in all() {
        for row in panels.tables.iter().flat_map(|table| &table.rows) {
            let metric = panels.definition(&row.metric).unwrap();
            assert!(
                !metric.unit.is_empty() && metric.description.ends_with('.'),
                "{}",
                row.metric
            );
        }
    }
}

#[test]
fn the_counters_of_the_panels_exist_on_their_chips() {
    // Recordings by AMD's tools hold these, but its published lists do not give their events.
    let is_unpublished = |name: &str| {
        name.ends_with("CACHE_INFLIGHT_LEVEL")
            || name.ends_with("_FIFO_FULL")
            || name == "TCP_TCP_LATENCY_sum"
    };
    for (catalog, panels) in all() {
        for name in panels.counters(&[]).into_iter().map(Input::name) {
            assert!(
                catalog.get(name).is_some() || is_unpublished(name),
                "{name} on {}",
                catalog.target()
            );
        }
    }
}

#[test]
fn fewer_panels_need_fewer_counters() {
    let (_, panels) = load("gfx942");
    let names = |id: &str| -> Vec<String> {
        panels
            .counters(&[id.parse().unwrap()])
            .iter()
            .map(Input::to_string)
            .collect()
    };
    assert_eq!(names("18.3"), ["TCC_REQ[channel]"]);
    assert_eq!(
        names("12.2.2"),
        ["SQ_INSTS_LDS", "accumulate(SQ_INST_LEVEL_LDS,HIGH_RES)"]
    );
    assert!(names("4").contains(&"TCC_BUBBLE_sum".to_owned()) && names("4").len() < 40);
}

#[test]
fn rates_of_the_matrix_cores_agree_with_the_product_table() {
    let kinds = [
        ("matrix_fp16", "mfma_f16"),
        ("matrix_bf16", "mfma_bf16"),
        ("matrix_fp64", "mfma_f64"),
        ("matrix_int8", "mfma_i8"),
        ("vector_fp64", "valu_f64"),
    ];
    for target in ["gfx908", "gfx90a", "gfx942", "gfx950"] {
        let (_, panels) = load(target);
        for peak in products::peaks(target) {
            if let Some((_, name)) = kinds.iter().find(|(kind, _)| *kind == peak.kind) {
                let formula = &panels
                    .definition(&format!("{name}_per_clock"))
                    .unwrap()
                    .formula;
                assert_eq!(
                    *formula,
                    Expr::Number(peak.operations_per_cu_cycle.into()),
                    "{target} {name}"
                );
            }
        }
    }
}

#[test]
fn ids_and_titles_are_those_of_amd() {
    let Some(folder) = data("compute-metrics") else {
        return;
    };
    for target in ["gfx908", "gfx90a", "gfx940", "gfx941", "gfx942", "gfx950"] {
        let text = fs::read_to_string(folder.join(format!("{target}.tsv"))).unwrap();
        let rows = text.lines().skip(1).filter(|line| !line.starts_with('$'));
        let theirs: BTreeSet<String> = rows
            .map(|line| line.split('\t').take(3).collect::<Vec<_>>().join("|"))
            .collect();
        let mut ours = BTreeSet::new();
        for table in load(target).1.tables {
            let titled = |(number, row): (usize, &rocprof_metrics::panels::Row)| match table
                .is_per_channel
            {
                true => format!("{}.{{ch}}|{}|{{ch}}", table.id, table.title),
                false => format!(
                    "{}|{}|{}",
                    Id::child(table.id, number),
                    table.title,
                    row.title
                ),
            };
            ours.extend(table.rows.iter().enumerate().map(titled));
        }
        assert_eq!(
            ours.symmetric_difference(&theirs).collect::<Vec<_>>(),
            [""; 0],
            "{target}"
        );
    }
}
