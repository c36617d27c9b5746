//! A file's GPU code, gathered by target.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;

use anyhow::Context;
use rocprof_binary::code_object::{CodeObject, Format, Kernel, TargetId, for_each_image};
use rocprof_events::Listing;
use rocprof_metrics::{Catalog, Hardware, KernelResources, UserDefinitions};
use serde::Serialize;

use super::triton::{self, Launch};
use crate::pattern;

/// HIP allows 1024 unless told otherwise, but this is what most launches use.
const USUAL_WORKGROUP_SIZE: u32 = 256;

#[derive(Default, Serialize)]
pub(super) struct Target {
    #[serde(skip)]
    pub id: TargetId,
    pub target: String,
    pub code_objects: usize,
    /// Pieces of LLVM bitcode or SPIR-V, whose kernels have no figures yet.
    pub intermediate: usize,
    pub compressed: bool,
    pub code_object_versions: BTreeSet<u32>,
    pub kernel_count: usize,
    pub kernels: Vec<KernelRow>,
    /// A template instantiated in many translation units counts once.
    #[serde(skip)]
    found: BTreeSet<(Kernel, Option<Launch>)>,
    #[serde(skip)]
    pub listings: Vec<Listing>,
}

#[derive(Serialize)]
pub(super) struct KernelRow {
    pub name: String,
    pub symbol: String,
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub vgpr_spills: u32,
    pub sgpr_spills: u32,
    pub wave_size: u32,
    /// The size that the occupancy is for.
    pub workgroup_size: u32,
    pub waves_per_simd: Option<f64>,
    pub max_waves_per_simd: Option<u32>,
    pub limited_by: Option<String>,
}

/// Mapped rather than read: ROCm's libraries run to gigabytes, of which we touch the headers.
#[allow(unsafe_code)]
fn map(path: &Path) -> anyhow::Result<memmap2::Mmap> {
    anyhow::ensure!(path.metadata()?.is_file(), "not a regular file");
    let file = File::open(path)?;
    // SAFETY: the mapping is only read, through bounds-checked slices. Linkers replace their output
    // rather than rewrite it; truncating the file meanwhile would end this short process.
    Ok(unsafe { memmap2::Mmap::map(&file) }?)
}

/// `list` gives the listings of each code object.
pub(super) fn read(
    path: &Path,
    list: &mut dyn FnMut(&TargetId, &[u8]) -> Vec<Listing>,
) -> anyhow::Result<Vec<Target>> {
    let mut targets: BTreeMap<TargetId, Target> = BTreeMap::new();
    let files = if path.is_dir() {
        triton::code_objects(path)?
    } else {
        vec![path.to_owned()]
    };
    for file in files {
        let added = add_file(&file, &mut targets, list);
        if file == path {
            added?
        } else {
            added.with_context(|| file.display().to_string())?
        }
    }
    let named = |(id, target): (TargetId, Target)| Target {
        target: id.to_string(),
        id,
        kernel_count: target.found.len(),
        ..target
    };
    let mut targets: Vec<Target> = targets.into_iter().map(named).collect();
    targets.sort_by_key(|target| target.id.processor.len());
    Ok(targets)
}

fn add_file(
    path: &Path,
    targets: &mut BTreeMap<TargetId, Target>,
    list: &mut dyn FnMut(&TargetId, &[u8]) -> Vec<Listing>,
) -> anyhow::Result<()> {
    let launch = triton::launch_of(path)?;
    Ok(for_each_image(&map(path)?, &mut |image| {
        let object = match image.format() {
            Format::Machine => Some(CodeObject::parse(image.bytes)?),
            Format::Intermediate => None,
        };
        let id = image
            .label
            .or_else(|| Some(object.as_ref()?.target.clone()));
        let target = targets.entry(id.unwrap_or_default()).or_default();
        target.compressed |= image.was_compressed;
        match object {
            Some(object) => {
                target.code_objects += 1;
                target.code_object_versions.insert(object.version);
                target
                    .found
                    .extend(object.kernels.into_iter().map(|kernel| (kernel, launch)));
                target.listings.extend(list(&object.target, image.bytes));
            }
            None => target.intermediate += 1,
        }
        Ok(())
    })?)
}

impl Target {
    /// Fills `kernels` with those that match `wanted`.
    pub(super) fn describe_kernels(
        &mut self,
        wanted: Option<&str>,
        workgroup_size: Option<u32>,
        user: &UserDefinitions,
    ) {
        // Generic code gets the figures of the smallest chip that it runs on.
        let catalogs = self
            .id
            .processors()
            .into_iter()
            .filter_map(|name| Catalog::new(name, user).ok());
        let hardware = catalogs
            .map(|catalog| *catalog.hardware())
            .min_by_key(|it| (it.vgprs, it.lds_bytes));
        let rows = self.found.iter().map(|(kernel, launch)| {
            KernelRow::new(kernel, *launch, workgroup_size, hardware.as_ref())
        });
        let matches = |row: &KernelRow| {
            wanted.is_none_or(|it| {
                pattern::matches(it, &row.name) || pattern::matches(it, &row.symbol)
            })
        };
        self.kernels = rows.filter(matches).collect();
        self.kernels.sort_by(|a, b| a.name.cmp(&b.name));
    }
}

impl KernelRow {
    fn new(
        kernel: &Kernel,
        launch: Option<Launch>,
        workgroup_size: Option<u32>,
        hardware: Option<&Hardware>,
    ) -> Self {
        let workgroup_size = workgroup_size
            .or(launch.map(|launch| launch.num_warps.saturating_mul(kernel.wave_size)));
        let lds_bytes = kernel
            .lds_bytes
            .saturating_add(launch.map_or(0, |launch| launch.shared));
        let workgroup_size = match (
            workgroup_size.unwrap_or(USUAL_WORKGROUP_SIZE),
            kernel.max_workgroup_size,
        ) {
            (wanted, 0) => wanted,
            (wanted, limit) => wanted.min(limit),
        };
        let resources = KernelResources {
            wave_size: kernel.wave_size,
            vgprs: kernel.vgprs,
            sgprs: kernel.sgprs,
            lds_bytes,
            workgroup_size,
            cu_mode: kernel.workgroup_processor_mode == Some(false),
        };
        let occupancy = hardware.map(|hardware| hardware.occupancy(&resources));
        Self {
            name: rocprof_text::demangle(&kernel.name),
            symbol: kernel.name.clone(),
            vgprs: kernel.vgprs,
            agprs: kernel.agprs,
            sgprs: kernel.sgprs,
            lds_bytes,
            scratch_bytes: kernel.scratch_bytes,
            vgpr_spills: kernel.vgpr_spills,
            sgpr_spills: kernel.sgpr_spills,
            wave_size: kernel.wave_size,
            workgroup_size,
            waves_per_simd: occupancy.map(|occupancy| occupancy.waves_per_simd),
            max_waves_per_simd: hardware.map(|hardware| hardware.waves_per_simd),
            limited_by: occupancy
                .and_then(|it| it.limiter)
                .map(|limiter| limiter.to_string()),
        }
    }
}
