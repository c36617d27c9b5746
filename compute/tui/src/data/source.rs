//! The code of a kernel that the report did not look into.

use std::sync::Arc;

use rocprof_analysis::traces::Report;
use rocprof_analysis::traces::code::KernelCode;

use super::{Focus, OpenRun, Query};

#[derive(Clone, PartialEq)]
pub struct CodeOf(pub Focus);

impl Query for CodeOf {
    /// Or why there is none.
    type Answer = Result<Arc<KernelCode>, String>;

    fn answer(&self, runs: &[OpenRun]) -> Self::Answer {
        let Self(focus) = self;
        let run = &runs[focus.scope.run];
        let (mut selection, name) = (run.selection(&focus.scope), &run.kernels[focus.kernel].full);
        (
            selection.filter.kernels,
            selection.what_if,
            selection.wants_source,
        ) = (vec![name.clone()], Vec::new(), true);
        if let Some(id) = focus.dispatch.map(|dispatch| run.facts(dispatch).id) {
            selection.filter.dispatches = vec![id..=id];
        }
        let report = Report::new(run, &selection).ok();
        let found = report
            .iter()
            .flat_map(|report| &report.code)
            .find(|code| code.name() == name);
        let trouble = report
            .iter()
            .flat_map(|report| &report.caveats)
            .find(|caveat| caveat.contains("disassembl"));
        found.cloned().ok_or_else(|| {
            trouble.map_or(
                "This run does not have the kernel's code.".to_owned(),
                |trouble| format!("The {trouble}."),
            )
        })
    }
}
