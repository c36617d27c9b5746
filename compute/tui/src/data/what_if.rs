//! What it would gain if a kernel, an operator, a range, a call or a copy took half the time.

use rocprof_analysis::traces::prediction::WhatIf;
use rocprof_run::{Change, ChangeKind};
use rocprof_text::Pattern;

use super::{OpenRun, Query, Scope};

#[derive(Clone, PartialEq)]
pub struct Halved {
    pub scope: Scope,
    pub kind: ChangeKind,
    pub name: String,
}

impl Query for Halved {
    /// In sentences.
    type Answer = String;

    fn answer(&self, runs: &[OpenRun]) -> String {
        let run = &runs[self.scope.run];
        let (mut selection, name) = (run.selection(&self.scope), &self.name);
        let change = |pattern| Change {
            text: name.clone(),
            kind: self.kind,
            pattern,
            factor: 0.5,
        };
        selection.what_if.extend(Pattern::exact(name).map(change));
        match WhatIf::of(run, &selection).ok().flatten() {
            Some(what_if) => rocprof_report::what_if_summary(&what_if),
            None => "Nothing can be predicted without a whole trace of the GPU's work.".to_owned(),
        }
    }
}
