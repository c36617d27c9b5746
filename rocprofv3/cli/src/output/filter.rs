//! Which dispatches to keep, by their kernel's name and by how often it has run.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use regex_lite::Regex;
use rocprof_events::{Dispatch, KernelIndex, Process};

use crate::options::{Iterations, Options};

pub struct KernelFilter {
    include: Option<Regex>,
    exclude: Option<Regex>,
    names: Vec<String>,
    iterations: Vec<RangeInclusive<u64>>,
    /// For each kernel seen, where its count is; `None` if its name is left out.
    verdicts: HashMap<KernelIndex, Option<usize>>,
    /// A kernel counts as one on all GPUs, so counts go by name.
    count_of_name: HashMap<String, usize>,
    counts: Vec<u64>,
}

impl KernelFilter {
    /// `None` if the options keep everything.
    pub fn new(options: &Options) -> Option<Self> {
        let ranges = options.kernel_iteration_range.iter();
        let filter = Self {
            include: options.kernel_include_regex.clone(),
            exclude: options
                .kernel_exclude_regex
                .clone()
                .filter(|regex| !regex.as_str().is_empty()),
            names: options.kernel_names.clone(),
            iterations: ranges
                .flat_map(|Iterations(ranges)| ranges.clone())
                .collect(),
            verdicts: HashMap::new(),
            count_of_name: HashMap::new(),
            counts: Vec::new(),
        };
        let has_patterns = filter.include.is_some() || filter.exclude.is_some();
        (has_patterns || !filter.names.is_empty() || !filter.iterations.is_empty())
            .then_some(filter)
    }

    /// For the next process, which has its own kernels.
    pub fn restart(&mut self) {
        self.verdicts.clear();
        self.count_of_name.clear();
        self.counts.clear();
    }

    fn keeps_name(&self, name: &str) -> bool {
        self.include
            .as_ref()
            .is_none_or(|regex| regex.is_match(name))
            && !self
                .exclude
                .as_ref()
                .is_some_and(|regex| regex.is_match(name))
            && (self.names.is_empty() || self.names.iter().any(|part| name.contains(part)))
    }

    pub fn keeps(&mut self, process: &Process, dispatch: &Dispatch) -> bool {
        if !self.verdicts.contains_key(&dispatch.kernel) {
            let (name, unused) = (&process[dispatch.kernel].name, self.counts.len());
            let count = self
                .keeps_name(name)
                .then(|| *self.count_of_name.entry(name.clone()).or_insert(unused));
            self.counts.resize(self.count_of_name.len(), 0);
            self.verdicts.insert(dispatch.kernel, count);
        }
        self.verdicts[&dispatch.kernel].is_some_and(|at| {
            self.counts[at] += 1;
            self.iterations.is_empty()
                || self
                    .iterations
                    .iter()
                    .any(|range| range.contains(&self.counts[at]))
        })
    }
}
