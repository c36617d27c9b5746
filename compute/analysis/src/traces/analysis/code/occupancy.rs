//! How many registers, or bytes of LDS, stand between a kernel and one more wave.

use rocprof_events::Listing;
use rocprof_metrics::{Catalog, KernelResources, Limiter};
use rocprof_run::Variant;

use super::faults::Fault;
use crate::quantity;

/// The same as a sentence, and as a fault for the rules to weigh.
pub(super) fn headroom(listing: &Listing, variant: &Variant) -> Option<(String, Option<Fault>)> {
    let (own, catalog) = (
        listing.resources.filter(|_| variant.workgroup_size > 0)?,
        Catalog::builtin(&listing.target).ok()?,
    );
    let hardware = catalog.hardware();
    let now = KernelResources {
        wave_size: own.wave_size,
        vgprs: own.vgprs,
        sgprs: own.sgprs,
        lds_bytes: variant.lds_bytes.max(own.lds_bytes),
        workgroup_size: variant.workgroup_size,
        cu_mode: own.is_cu_mode,
    };
    let occupancy = hardware.occupancy(&now);
    let waves = occupancy.waves_per_simd;
    let sentence = format!(
        "A SIMD holds {} of {} waves",
        quantity(waves, ""),
        hardware.waves_per_simd
    );
    let (rule, noun, used, with): (_, _, _, &dyn Fn(u32) -> KernelResources) =
        match occupancy.limiter {
            Some(Limiter::Vgprs) => (
                "registers-over-a-wave",
                "vector registers",
                now.vgprs,
                &|vgprs| KernelResources { vgprs, ..now },
            ),
            Some(Limiter::Lds) => (
                "lds-over-a-wave",
                "bytes of LDS",
                now.lds_bytes,
                &|lds_bytes| KernelResources { lds_bytes, ..now },
            ),
            Some(other) => return Some((format!("{sentence}, limited by its {other}."), None)),
            None => return Some((sentence + ".", None)),
        };
    let better = |allowed: u32| {
        Some((allowed, hardware.occupancy(&with(allowed)).waves_per_simd))
            .filter(|&(_, more)| more > waves)
    };
    let Some((allowed, more)) = (0..used.min(hardware.lds_bytes)).rev().find_map(better) else {
        return Some((
            format!("{sentence}, limited by several resources at once."),
            None,
        ));
    };
    let figures = vec![
        ("used", used.into()),
        ("allowed", allowed.into()),
        ("waves", waves),
        ("more_waves", more),
        ("wave_slots", hardware.waves_per_simd.into()),
    ];
    let sentence = format!(
        "{sentence}; with {} fewer of its {used} {noun} it would hold {}.",
        used - allowed,
        quantity(more, "")
    );
    Some((
        sentence,
        Some(Fault {
            rule,
            rows: Vec::new(),
            figures,
        }),
    ))
}
