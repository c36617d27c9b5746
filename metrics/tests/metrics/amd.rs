//! Our definitions against AMD's tables, Linux's headers and listings from real GPUs.

use std::collections::{BTreeMap, BTreeSet};

use rocprof_metrics::eval::{Reason, Scope, evaluate};
use rocprof_metrics::expr::{Dimension, Expr};
use rocprof_metrics::{Catalog, Samples, products};

use crate::support::{catalogs, device, table, units_read};

#[test]
fn the_targets_are_those_of_the_audit() {
    let Some(audit) = table("counters/audit.tsv") else {
        return;
    };
    let audited: BTreeSet<&str> = audit.iter().map(|row| row[1].as_str()).collect();
    assert_eq!(BTreeSet::from_iter(rocprof_metrics::targets()), audited);
}

#[test]
fn event_ids_are_amds_except_where_the_chips_own_header_disagrees() {
    let Some(basic) = table("counters/basic.tsv") else {
        return;
    };
    let conflicts = table("counters/event-id-conflicts.tsv").unwrap();
    let mut compared = 0;
    for catalog in catalogs() {
        for row in basic.iter().filter(|row| row[0] == catalog.target()) {
            let counter = catalog.lookup(&row[1]).unwrap();
            let conflict = conflicts.iter().find(|conflict| conflict[..2] == row[..2]);
            let id = match conflict {
                Some(conflict) if ["gfx900", "gfx1010"].contains(&catalog.target()) => &conflict[4],
                _ => &row[3],
            };
            let event = counter.event().unwrap();
            assert_eq!(
                (&event.block, &event.id.to_string(), event.inherited),
                (&row[2], id, false),
                "{row:?}"
            );
            assert!(conflict.is_none() || counter.doubt().is_some(), "{row:?}");
            compared += 1;
        }
    }
    assert!(compared > 2000);
}

#[test]
fn every_id_is_in_the_source_that_it_cites() {
    let Some(headers) = table("counters/events-linux-enums.tsv") else {
        return;
    };
    let mut known = BTreeSet::new();
    known.extend(headers.iter().map(|row| {
        (
            format!("Linux's {}_enum.h", row[0]),
            row[2].clone(),
            row[3].clone(),
        )
    }));
    for (file, source) in [
        ("basic", "AMD's counter_defs.yaml"),
        ("excerpt-2026", "AMD's config.yaml"),
    ] {
        let rows = table(&format!("counters/{file}.tsv")).unwrap();
        known.extend(
            rows.iter()
                .map(|row| (source.to_owned(), row[1].clone(), row[3].clone())),
        );
    }
    for catalog in catalogs() {
        for (counter, event) in catalog
            .counters()
            .filter_map(|counter| Some((counter, counter.event()?)))
        {
            let source = event.source.split(',').next().unwrap().to_owned();
            // We keep no table of this one.
            if source.contains("sdk_config.yaml") {
                continue;
            }
            let cited = (source, counter.name().to_owned(), event.id.to_string());
            assert!(known.contains(&cited), "{cited:?}");
        }
    }
}

#[test]
fn blocks_are_as_aqlprofile_reads_them() {
    let Some(rows) = table("counters/blocks.tsv") else {
        return;
    };
    for catalog in catalogs().filter(|catalog| rows.iter().any(|row| row[0] == catalog.target())) {
        for block in catalog.blocks() {
            let row = rows
                .iter()
                .find(|row| row[0] == catalog.target() && row[1] == block.name)
                .unwrap();
            let number = |column: usize| row[column].parse::<u32>().unwrap();
            assert_eq!(
                [block.id, block.slots, block.bits],
                [2, 5, 7].map(number),
                "{row:?}"
            );
            let device = device(
                &catalog,
                [11, 12, 14, 13].map(|column| number(column).into()),
            );
            assert_eq!(
                units_read(&device, block, number(3)).len(),
                number(8) as usize,
                "{row:?}"
            );
        }
    }
}

#[test]
fn sample_ids_lead_to_the_units_that_the_packets_select() {
    let Some(rows) = table("counters/aqlprofile-observed/gfx1201-sq-ta.samples.tsv") else {
        return;
    };
    let catalog = Catalog::builtin("gfx1201").unwrap();
    let device = device(&catalog, [1, 4, 2, 64]);
    for row in rows {
        let block = catalog
            .block(&catalog.get(&row[1]).unwrap().event().unwrap().block)
            .unwrap();
        let unit = units_read(&device, block, 2)[row[6].parse::<usize>().unwrap()];
        let instance = unit.at(Dimension::Wgp) << 2 | unit.at(Dimension::Instance);
        let selected = [
            unit.at(Dimension::ShaderEngine),
            unit.at(Dimension::ShaderArray),
            instance,
        ];
        assert_eq!(
            selected.map(|index| index.to_string()),
            row[10..],
            "{row:?}"
        );
    }
}

#[test]
fn products_and_peaks_are_the_published_ones() {
    let Some(chips) = table("counters/chips.tsv") else {
        return;
    };
    for row in &chips {
        let product = products::all()
            .iter()
            .find(|product| product.name == row[0])
            .unwrap();
        assert_eq!(
            [&product.target, &product.cus.to_string()],
            [&row[1], &row[2]]
        );
        if let Ok(published) = row[6].parse() {
            assert_eq!(product.l2_channels, Some(published));
        }
        if let Ok(published) = row[10].parse::<f64>() {
            assert_eq!(product.memory_gb_per_s, published);
        }
    }
    for row in table("counters/peaks.tsv").unwrap() {
        let peak = products::peaks(&row[1])
            .find(|peak| peak.kind == row[2])
            .unwrap();
        assert_eq!(peak.operations_per_cu_cycle.to_string(), row[3]);
    }
}

/// The names whose value by `theirs` is not ours, on random samples. AMD's CSV adds up what a
/// formula leaves unreduced, so that is done here too.
fn differing(catalog: &Catalog, theirs: &BTreeMap<String, Expr>) -> BTreeSet<String> {
    fn expand(expr: &Expr, theirs: &BTreeMap<String, Expr>) -> Expr {
        expr.clone().rewrite(&mut |node| match &node {
            Expr::Name(name) if theirs.contains_key(name) => expand(&theirs[name], theirs),
            _ => node,
        })
    }
    let xccs = if catalog.lineage().iter().any(|name| name == "cdna3") {
        2
    } else {
        1
    };
    // Two compute units in each array, so that two instances are all that there are.
    let arrays = catalog.hardware().cus_per_lds.into();
    let device = device(catalog, [xccs, 4, arrays, 8 * arrays]);
    let mut samples = Samples::new(catalog, &device);
    let mut rng = fastrand::Rng::with_seed(3);
    for counter in catalog.counters() {
        for (_, read) in catalog.reads(&Expr::Name(counter.name().into())) {
            let units = units_read(&device, catalog.block(&read.block).unwrap(), 2);
            samples.insert(
                &read,
                units.into_iter().map(|unit| (unit, rng.u64(1..1_000_000))),
            );
        }
    }
    let differs = |(name, formula): (&String, &Expr)| {
        let ours = samples.counter(name, None).scalar();
        let summed = format!("reduce({},sum)", expand(formula, theirs))
            .parse()
            .unwrap();
        let is_same = match (ours, evaluate(&summed, &samples).scalar()) {
            (Ok(ours), Ok(theirs)) => (ours - theirs).abs() <= 1e-12 * theirs.abs(),
            (Err(Reason::Unreliable(_)), Err(Reason::Unreliable(_))) => name.starts_with("TA_"),
            other => panic!("{name}: {other:?}"),
        };
        (!is_same).then(|| name.clone())
    };
    theirs.iter().filter_map(differs).collect()
}

/// What `docs/from-amd.md` lists as differences from AMD.
fn corrected(target: &str) -> BTreeSet<String> {
    let operations = "TOTAL_32_OPS TOTAL_64_OPS RDC_OPS_32_PER_SIMDCYCLE RDC_OPS_64_PER_SIMDCYCLE";
    let names = match target {
        "gfx900" | "gfx906" | "gfx908" => "MemUnitStalled".into(),
        "gfx90a" => format!("MemUnitStalled {operations}"),
        "gfx940" | "gfx941" | "gfx942" => {
            format!("MemUnitStalled BANDWIDTH_EA MfmaFlops {operations}")
        }
        "gfx950" => {
            format!("MemUnitStalled BANDWIDTH_EA MfmaFlops FETCH_SIZE FetchSize {operations}")
        }
        "gfx1010" => "ALUStalledByLDS OccupancyPercent".into(),
        "gfx1200" | "gfx1201" => "FETCH_SIZE".into(),
        _ => "ALUStalledByLDS".into(),
    };
    names.split(' ').map(str::to_owned).collect()
}

#[test]
fn derived_counters_equal_amds_except_for_the_documented_corrections() {
    let Some(derived) = table("counters/derived.tsv") else {
        return;
    };
    let later = table("counters/excerpt-2026.tsv").unwrap();
    let manual =
        std::fs::read_to_string(rocprof_test_data::checkout().join("docs/from-amd.md")).unwrap();
    for catalog in catalogs().filter(|catalog| derived.iter().any(|row| row[0] == catalog.target()))
    {
        let target = catalog.target();
        let rows = derived.iter().filter(|row| row[0] == target);
        let mut theirs: BTreeMap<String, Expr> = rows
            .map(|row| (row[1].clone(), row[2].parse().unwrap()))
            .collect();
        assert_eq!(differing(&catalog, &theirs), corrected(target), "{target}");
        assert!(
            corrected(target)
                .iter()
                .all(|name| manual.contains(&format!("`{name}`")))
        );

        // Where AMD has since made the correction too, we agree again.
        let fixes: Vec<_> = later
            .iter()
            .filter(|row| row[0].contains(target) && row[4] != "-")
            .collect();
        theirs.extend(
            fixes
                .iter()
                .map(|row| (row[1].clone(), row[4].parse().unwrap())),
        );
        let remaining = differing(&catalog, &theirs);
        assert!(
            fixes.iter().all(|row| !remaining.contains(&row[1])),
            "{target}"
        );
    }
}

#[test]
fn gfx1201_matches_the_listings_of_a_real_card() {
    // The driver has these for caches, memory banks and links, not for a GPU. AMD's read 0.
    let not_of_a_gpu = "association cache_line_size cache_lines_per_tag flags heap_type latency level max_bandwidth \
        max_latency mem_clk_max min_bandwidth min_latency node_from node_to processor_id_low recommended_transfer_size \
        size size_in_bytes type version_major version_minor weight width";
    // A listing holds no ids, and no TCP id of AMD's is at hand to vouch for Linux's header.
    let without_an_id = "TCP_REQ TCP_REQ_MISS L0CacheHit";
    let catalog = Catalog::builtin("gfx1201").unwrap();
    for file in [
        "v3-72-rdna4-counters/listavail_724.txt",
        "v3-714-rdna4-counters/listavail_714.txt",
    ] {
        let Some(path) = rocprof_test_data::data(&format!("traces/{file}")) else {
            return;
        };
        let (mut name, mut absent, mut theirs) = ("", BTreeSet::new(), BTreeMap::new());
        let text = std::fs::read_to_string(path).unwrap();
        for (field, value) in text.lines().filter_map(|line| line.split_once(":\t")) {
            match (field.trim(), catalog.get(name)) {
                ("Counter_Name", _) => name = value,
                ("Description", None) => drop(absent.insert(name)),
                ("Block", Some(counter)) => assert_eq!(counter.event().unwrap().block, value),
                ("Expression", Some(_)) => {
                    drop(theirs.insert(name.to_owned(), value.parse().unwrap()))
                }
                _ => {}
            }
        }
        assert_eq!(
            absent,
            not_of_a_gpu
                .split(' ')
                .chain(without_an_id.split(' '))
                .collect()
        );
        assert!(theirs.len() > 30);
        // We count the 256-byte reads, which are all that this card's recordings contain.
        assert_eq!(
            Vec::from_iter(differing(&catalog, &theirs)),
            ["FETCH_SIZE", "FetchSize"]
        );
    }
}
