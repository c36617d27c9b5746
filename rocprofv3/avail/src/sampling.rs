//! `list --pc-sampling`: how each GPU present can sample its waves.

use crate::gpus::{Gpu, Selection};
use crate::output::{self, Answer, Format, cells};

pub(crate) fn run(selection: &Selection, format: Format) -> anyhow::Result<Answer> {
    anyhow::ensure!(
        selection.arch.is_empty() && selection.topology.is_none(),
        "--pc-sampling asks this machine's driver, so it cannot be used with --arch or --topology"
    );
    let gpus = selection.present()?;
    anyhow::ensure!(!gpus.is_empty(), "no AMD GPU is present");
    let lines = |gpu: &Gpu| match gpu.node.sampling_offers() {
        Ok(offers) => offers.iter().map(ToString::to_string).collect(),
        Err(cause) => vec![format!("not offered: {cause}")],
    };
    let rows = gpus.iter().flat_map(|gpu| {
        lines(gpu)
            .into_iter()
            .map(|line| [gpu.index.to_string(), gpu.target.clone(), line])
    });
    Ok(Answer::from(match format {
        Format::Text => rows.map(|[index, target, line]| format!("GPU {index} ({target}): {line}\n")).collect(),
        Format::Csv => output::csv(!selection.spreadsheet, [cells(["gpu", "target", "offer"])].into_iter().chain(rows.map(Vec::from)))?,
        Format::Json => output::json(&Vec::from_iter(gpus.iter().map(|gpu| {
            let offers = gpu.node.sampling_offers();
            let cause = offers.as_ref().err().map(ToString::to_string);
            serde_json::json!({"gpu": gpu.index, "target": gpu.target, "offers": offers.unwrap_or_default(), "not_offered": cause})
        })))?,
    }))
}
