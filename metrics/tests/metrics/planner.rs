use std::collections::BTreeSet;

use rocprof_metrics::expr::Expr;
use rocprof_metrics::{Catalog, Plan, PlanError, Read};

use crate::support::{catalogs, with_file};

fn reads(catalog: &Catalog, names: &[&str]) -> BTreeSet<Read> {
    let each = names
        .iter()
        .flat_map(|&name| catalog.reads(&Expr::Name(name.into())));
    each.map(|(_, read)| read).collect()
}

fn fit(catalog: &Catalog, reads: &BTreeSet<Read>) -> bool {
    catalog.blocks().iter().all(|block| {
        reads
            .iter()
            .filter(|read| read.block == block.name)
            .map(Read::slots)
            .sum::<u32>()
            <= block.slots
    })
}

fn check(catalog: &Catalog, names: &[&str]) -> Plan {
    let plan = catalog.plan(names).unwrap();
    let mut given = Vec::new();
    for pass in &plan.passes {
        let counters: Vec<&str> = pass.counters.iter().map(String::as_str).collect();
        let programmed: BTreeSet<Read> = pass.reads.iter().map(|(_, read)| read.clone()).collect();
        assert_eq!(programmed.len(), pass.reads.len());
        assert_eq!(programmed, reads(catalog, &counters));
        assert!(fit(catalog, &programmed), "{pass:?}");
        given.extend(counters);
    }
    given.sort_unstable();
    assert_eq!(
        given,
        Vec::from_iter(BTreeSet::from_iter(names.iter().copied()))
    );
    plan
}

/// Over every way to divide the names.
fn fewest(catalog: &Catalog, names: &[&str]) -> usize {
    let each: Vec<_> = names.iter().map(|name| reads(catalog, &[name])).collect();
    let members = |set: usize| {
        each.iter()
            .enumerate()
            .filter(move |(bit, _)| set >> bit & 1 == 1)
    };
    let fits = |set| {
        fit(
            catalog,
            &members(set).flat_map(|(_, reads)| reads.clone()).collect(),
        )
    };
    let fitting: Vec<usize> = (1..1 << names.len()).filter(|&set| fits(set)).collect();
    let mut best = vec![0];
    for set in 1..1 << names.len() {
        let rest = fitting
            .iter()
            .filter(|&&pass| pass & set == pass)
            .map(|pass| best[set ^ pass]);
        best.push(1 + rest.min().unwrap());
    }
    best[best.len() - 1]
}

#[test]
fn plans_are_valid_and_as_short_as_an_exhaustive_search_finds() {
    let mut rng = fastrand::Rng::with_seed(4);
    for target in ["gfx90a", "gfx950", "gfx1100"] {
        let catalog = Catalog::builtin(target).unwrap();
        let names = catalog.counters().map(|counter| counter.name());
        let rich: Vec<&str> = names
            .filter(|name| reads(&catalog, &[name]).len() > 1)
            .collect();
        for _ in 0..80 {
            let names = rng.choose_multiple(rich.iter().copied(), 8);
            let plan = check(&catalog, &names);
            assert_eq!(
                (plan.passes.len(), plan.is_proven_shortest),
                (fewest(&catalog, &names), true),
                "{names:?}"
            );
        }
    }
}

#[test]
fn the_search_beats_first_fit() {
    // Sizes 4 3 3 2 2 2 in two passes of 8: first fit takes three.
    let catalog = Catalog::builtin("gfx90a").unwrap();
    let mut events = catalog
        .counters()
        .filter(|it| it.name().starts_with("SQ_INSTS"))
        .map(|it| it.name());
    let metrics = [4, 3, 3, 2, 2, 2]
        .iter()
        .zip("ABCDEF".chars())
        .map(|(&size, name)| {
            format!(
                r#"<metric name="{name}" expr="{}"/>"#,
                events.by_ref().take(size).collect::<Vec<_>>().join("+")
            )
        });
    let catalog = with_file(
        "gfx90a",
        &format!(
            r#"<family name="cdna">{}</family>"#,
            metrics.collect::<String>()
        ),
    );
    assert_eq!(
        check(&catalog, &["A", "B", "C", "D", "E", "F"])
            .passes
            .len(),
        2
    );
}

#[test]
fn a_whole_catalog_can_be_planned() {
    for catalog in catalogs().filter(|it| ["gfx950", "gfx1030"].contains(&it.target())) {
        check(
            &catalog,
            &catalog
                .counters()
                .map(|counter| counter.name())
                .collect::<Vec<_>>(),
        );
    }
}

#[test]
fn slots_are_the_real_ones() {
    let passes = |target: &str, names: &str| {
        Catalog::builtin(target)
            .unwrap()
            .plan(&names.split(' ').collect::<Vec<_>>())
            .unwrap()
            .passes
    };
    let seven = "SQ_WAVES SQ_BUSY_CYCLES SQ_INSTS_VALU SQ_INSTS_SALU SQ_INSTS_SMEM SQ_INSTS_LDS SQ_WAIT_ANY";
    assert_eq!(
        passes("gfx1201", &format!("{seven} SQ_WAVE_CYCLES SQ_WAVES")).len(),
        1
    );
    assert_eq!(
        passes(
            "gfx1201",
            &format!("{seven} SQ_WAVE_CYCLES SQC_LDS_IDX_ACTIVE")
        )
        .len(),
        2
    );
    assert_eq!(
        passes("gfx90a", &format!("{seven} SQ_LEVEL_WAVES")).len(),
        1
    );
    assert_eq!(
        passes(
            "gfx90a",
            &format!("{seven} accumulate(SQ_LEVEL_WAVES,HIGH_RES)")
        )
        .len(),
        2
    );
    assert_eq!(
        passes("gfx908", "TCC_EA_WRREQ_STALL TCC_EA0_WRREQ_STALL")[0]
            .reads
            .len(),
        1
    );

    let paired = passes(
        "gfx90a",
        &format!("{seven} SQ_LEVEL_WAVES SQ_ACCUM_PREV_HIRES"),
    );
    let pass = paired
        .iter()
        .find(|pass| pass.counters.contains(&"SQ_LEVEL_WAVES".into()))
        .unwrap();
    assert_eq!(
        [&pass.reads[0].0, &pass.reads[1].0],
        ["SQ_LEVEL_WAVES", "SQ_ACCUM_PREV_HIRES"]
    );
}

#[test]
fn a_counter_larger_than_a_pass_is_split_and_said_to_be() {
    let catalog = with_file(
        "gfx1030",
        r#"<family name="rdna"><metric name="Both" expr="FETCH_SIZE + WRITE_SIZE"/></family>"#,
    );
    let plan = catalog.plan(&["Both", "L2CacheHit"]).unwrap();
    assert_eq!(
        (plan.passes.len(), plan.split),
        (2, vec!["Both".to_owned()])
    );
}

#[test]
fn bad_requests_are_all_reported() {
    let catalog = Catalog::builtin("gfx1201").unwrap();
    let Err(PlanError::Names(errors)) =
        catalog.plan(&["TCC_HIT", "SQ_WAVES", "nonsense", "TCC_HIT"])
    else {
        panic!()
    };
    assert_eq!(
        errors.iter().map(|error| &error.name).collect::<Vec<_>>(),
        ["TCC_HIT", "nonsense"]
    );
    let error = catalog
        .plan(&["accumulate(SQ_INST_LEVEL_LDS,HIGH_RES)"])
        .unwrap_err();
    assert!(
        error
            .to_string()
            .ends_with("gfx1201 cannot accumulate this counter")
    );
}

#[test]
fn formulas_that_add_up_different_levels_by_hand_get_a_pass_each() {
    let text = "<gfx90a><metric name=A expr=SQ_LEVEL_WAVES*0+SQ_ACCUM_PREV_HIRES/>
        <metric name=B expr=SQ_IFETCH_LEVEL*0+SQ_ACCUM_PREV_HIRES/></gfx90a>";
    let plan = check(
        &with_file("gfx90a", text),
        &["SQ_LEVEL_WAVES", "SQ_WAVES", "A", "B"],
    );
    let leading = |pass: &rocprof_metrics::Pass| format!("{} {}", pass.reads[0].0, pass.reads[1].0);
    let pairs = Vec::from_iter(plan.passes.iter().map(leading));
    assert_eq!(
        pairs,
        [
            "SQ_LEVEL_WAVES SQ_ACCUM_PREV_HIRES",
            "SQ_IFETCH_LEVEL SQ_ACCUM_PREV_HIRES"
        ]
    );
}
