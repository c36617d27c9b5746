//! Whether a GPU can run any of a file's code, and what to do if not.

use std::env;

use rocprof_binary::code_object::TargetId;
use rocprof_metrics::{Catalog, UserDefinitions};

use super::contents::Target;
use crate::gpus::{Gpu, Selection, gpu_numbers};

/// `HSA_CAP_SRAM_EDCSUPPORTED` in a node's `capability`, from which the runtime sets `sramecc`.
const SRAM_ECC_CAPABILITY: u64 = 1 << 26;
const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

pub(super) struct Candidate {
    label: String,
    /// What the runtime takes the GPU for.
    pub id: TargetId,
    is_overridden: bool,
}

#[derive(serde::Serialize)]
pub(super) struct Verdict {
    pub gpu: String,
    pub runs: bool,
    /// The target whose code it would run.
    pub uses: Option<String>,
    pub explanation: String,
}

/// The targets named with `--arch`, or else each kind of GPU present.
pub(super) fn candidates(
    selection: &Selection,
    user: &UserDefinitions,
) -> anyhow::Result<Vec<Candidate>> {
    let mut candidates = Vec::new();
    for arch in &selection.arch {
        let mut id = TargetId::parse(&arch.trim().to_ascii_lowercase());
        id.processor = Catalog::new(arch, user)?.target().to_owned();
        candidates.push(Candidate {
            label: id.to_string(),
            id,
            is_overridden: false,
        });
    }
    if !candidates.is_empty() {
        return Ok(candidates);
    }
    let pretended = env::var(OVERRIDE)
        .ok()
        .and_then(|version| processor_of(&version));
    let gpus = selection.present()?;
    for alike in gpus.chunk_by(|a, b| (&a.target, has_ecc(a)) == (&b.target, has_ecc(b))) {
        let gpu = &alike[0];
        let mut id = TargetId::parse(pretended.as_ref().unwrap_or(&gpu.target));
        id.sramecc = has_ecc(gpu);
        // An APU may have it on by default, which the topology does not show.
        id.xnack = match env::var("HSA_XNACK").as_deref() {
            Ok("1") => Some(true),
            Ok("0") => Some(false),
            _ => (!["gfx902", "gfx909", "gfx90c"].contains(&gpu.target.as_str())).then_some(false),
        };
        let indices: Vec<usize> = alike.iter().map(|gpu| gpu.index).collect();
        candidates.push(Candidate {
            label: format!("{} ({})", gpu_numbers(&indices), gpu.target),
            is_overridden: id.processor != gpu.target,
            id,
        });
    }
    Ok(candidates)
}

fn has_ecc(gpu: &Gpu) -> Option<bool> {
    Some(gpu.node.property("capability")? & SRAM_ECC_CAPABILITY != 0)
}

/// `10.3.0` gives `gfx1030`.
fn processor_of(version: &str) -> Option<String> {
    let numbers: Result<Vec<u8>, _> = version.trim().split('.').map(str::parse).collect();
    let [major, minor, step] = numbers.ok()?.try_into().ok()?;
    Some(format!("gfx{major}{minor:x}{step:x}"))
}

/// `gfx1030` gives `10.3.0`.
fn version_of(processor: &str) -> Option<String> {
    let mut digits = processor.strip_prefix("gfx")?.chars();
    let (step, minor) = (
        digits.next_back()?.to_digit(16)?,
        digits.next_back()?.to_digit(16)?,
    );
    Some(format!("{}.{minor}.{step}", digits.as_str()))
}

pub(super) fn judge(targets: &[Target], candidates: &[Candidate]) -> Vec<Verdict> {
    let verdict = |gpu: &Candidate| {
        let usable = targets.iter().filter(|target| target.id.runs_on(&gpu.id));
        // The runtime prefers the chip's own code to generic code, and that to SPIR-V.
        let best = usable.min_by_key(|it| (it.id.is_spirv(), it.id.processor != gpu.id.processor));
        let mut explanation = best.map_or_else(
            || remedy(targets, &gpu.id),
            |best| success(best, targets, &gpu.id),
        );
        if gpu.is_overridden {
            explanation += &format!(
                " {OVERRIDE} makes the runtime take it for a {}.",
                gpu.id.processor
            );
        }
        Verdict {
            gpu: gpu.label.clone(),
            runs: best.is_some(),
            uses: best.map(|best| best.target.clone()),
            explanation,
        }
    };
    candidates.iter().map(verdict).collect()
}

fn success(best: &Target, targets: &[Target], gpu: &TargetId) -> String {
    let mut text = format!("can run it, with the code for {}.", best.target);
    if best.id.is_spirv() {
        text += " That needs a HIP runtime that compiles SPIR-V.";
    }
    let pieces = |target: &Target| target.code_objects + target.intermediate;
    let covered: usize = targets
        .iter()
        .filter(|it| it.id.runs_on(gpu))
        .map(pieces)
        .sum();
    if let Some(fuller) = targets.iter().find(|target| pieces(target) > covered) {
        text += &format!(
            " Some kernels may be missing: it has {covered} of the {} code objects that {} has.",
            pieces(fuller),
            fuller.target
        );
    }
    text
}

fn remedy(targets: &[Target], gpu: &TargetId) -> String {
    let processor = &gpu.processor;
    let rebuild = format!("Rebuild with --offload-arch={processor}");
    let mut ids = targets.iter().map(|target| &target.id);
    if let Some(near) = ids
        .clone()
        .find(|id| id.processors().contains(&processor.as_str()))
    {
        let mut switched = gpu.clone();
        switched.xnack = near.xnack;
        return match near.xnack.filter(|_| near.runs_on(&switched)) {
            Some(on) => format!(
                "cannot run it: the code is for {near}. {rebuild}, or run with HSA_XNACK={}.",
                u8::from(on)
            ),
            None => format!(
                "cannot run it: the code is for {near}, and the GPU's ECC is set the other way. {rebuild}."
            ),
        };
    }
    let mut text = format!("cannot run it: there is no code for {processor}. {rebuild}.");
    // Only on RDNA are the chips of one generic target close enough to pass for one another.
    let is_sibling = |id: &&TargetId| {
        processor.starts_with("gfx1") && id.generic().is_some() && id.generic() == gpu.generic()
    };
    if let Some(version) = ids
        .find(is_sibling)
        .and_then(|id| version_of(&id.processor))
    {
        text += &format!(
            " Without a rebuild, {OVERRIDE}={version} often works, but AMD does not support it."
        );
    }
    text
}
