//! The time that the host spent in each API function.

use foldhash::{HashMap, HashSet};

use super::scope::Scope;
use crate::Timing;
use crate::report::CallRow;
use crate::timing::percent;
use crate::trace::Role;

#[derive(Default)]
pub(crate) struct Calls {
    pub rows: Vec<CallRow>,
    /// The number and the time of the program's own calls.
    by_role: HashMap<Role, (f64, f64)>,
}

impl Calls {
    pub fn new(scope: &Scope<'_>) -> Self {
        let (mut calls, functions) = (Self::default(), &scope.trace.functions);
        let mut durations = vec![Vec::new(); functions.len()];
        let mut own = vec![(0.0, 0.0); functions.len()];
        for part in &scope.parts {
            let launches: Option<HashSet<u32>> = scope
                .picks_dispatches()
                .then(|| scope.work_of(part).map(|work| work.call).collect());
            for (position, call) in (0..).zip(&part.process.calls) {
                let is_selected = match &launches {
                    Some(launches) => launches.contains(&call.outermost),
                    None => part.has(call.span.start_ns),
                };
                let Some(ns) = call.span.duration_ns().filter(|_| is_selected) else {
                    continue;
                };
                durations[call.function as usize].push(ns);
                if call.outermost == position {
                    let (count, total_ns) = &mut own[call.function as usize];
                    (*count, *total_ns) = (*count + 1.0, *total_ns + ns as f64);
                }
            }
        }
        let all_ns = own.iter().map(|&(_, ns)| ns).sum();
        for ((function, mut durations), (count, ns)) in functions.iter().zip(durations).zip(own) {
            let sums = calls.by_role.entry(function.role).or_default();
            *sums = (sums.0 + count, sums.1 + ns);
            calls.rows.extend((!durations.is_empty()).then(|| CallRow {
                name: function.name.clone(),
                timing: Timing::of(&mut durations),
                is_nested: count == 0.0,
                share: percent(ns, all_ns),
            }));
        }
        let time = |row: &CallRow| row.timing.total_ns;
        calls.rows.sort_by(|a, b| time(b).total_cmp(&time(a)));
        calls
    }

    pub fn count(&self, role: Role) -> f64 {
        self.by_role.get(&role).map_or(0.0, |sums| sums.0)
    }

    pub fn time_ns(&self, role: Role) -> f64 {
        self.by_role.get(&role).map_or(0.0, |sums| sums.1)
    }
}
