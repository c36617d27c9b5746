//! Ties GPU work to the operators, modules and lines of the model that launched it.

mod allocator;
mod collectives;
mod faults;
mod formulas;
mod inputs;
mod measured;
mod operators;
mod peaks;
mod places;
mod tree;

use foldhash::HashMap;
use rocprof_run::{Category, SpanRef};

use super::scope::Scope;
use crate::Result;
use crate::traces::model::{AllocatorPeak, Model};
pub(super) use collectives::Collective;
pub(super) use faults::{Fault, faults};
use formulas::Formulas;
use places::Places;
pub(super) use places::stack;
use tree::Tree;

/// A dispatch or copy, and what launched it.
struct Launch<'a> {
    work: SpanRef<'a>,
    ns: f64,
    /// The position of its process in the scope.
    part: usize,
    call: SpanRef<'a>,
    /// The innermost around the call.
    operator: Option<SpanRef<'a>>,
    /// That of the operator and its shape.
    row: Option<usize>,
}

/// Autograd wraps the work of a custom operator in a function of its own making.
fn is_operator(span: &SpanRef<'_>) -> bool {
    let is_wrapper =
        |name: &str| name.starts_with("GeneratedBackwardFor_") && !name.ends_with("Backward");
    span.category() == Category::Operator && !is_wrapper(span.name())
}

/// The innermost around a call, or around the launch of some work.
pub(super) fn operator_of(span: SpanRef<'_>) -> Option<SpanRef<'_>> {
    stack(span.launch().unwrap_or(span)).find(is_operator)
}

fn largest_first<K: Ord>(sums: HashMap<K, f64>) -> Vec<(K, f64)> {
    let mut sums = Vec::from_iter(sums);
    sums.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    sums
}

pub(super) fn model(scope: &Scope<'_>) -> Result<Model> {
    let collectives = collectives::rows(scope);
    if !scope
        .parts
        .iter()
        .any(|part| part.process.has_operators || part.process.info.is_pytorch)
    {
        return Ok(Model {
            collectives,
            ..Model::default()
        });
    }
    let mut launches = Vec::new();
    for (position, part) in scope.parts.iter().enumerate() {
        launches.extend(scope.work_of(part).filter_map(|work| {
            let call = work.launch()?;
            let operator = stack(call).find(is_operator);
            Some(Launch {
                work,
                ns: work.duration_ns()? as f64,
                part: position,
                call,
                operator,
                row: None,
            })
        }));
    }
    let mut operators = operators::rows(scope, &Formulas::load()?, &mut launches);
    let mut places = Vec::from_iter(
        scope
            .parts
            .iter()
            .map(|part| Places::new(scope.run, part.process)),
    );

    let mut tree = Tree::default();
    let mut modules = vec![HashMap::<&str, f64>::default(); operators.len()];
    let mut launchers: HashMap<&str, HashMap<usize, f64>> = HashMap::default();
    for launch in &launches {
        let place = places[launch.part].of(launch.operator.unwrap_or(launch.call));
        tree.add(launch, place, &operators);
        if let Some(row) = launch.row {
            *modules[row]
                .entry(place.modules.last().unwrap_or(&""))
                .or_default() += launch.ns;
            *launchers
                .entry(launch.work.name())
                .or_default()
                .entry(row)
                .or_default() += launch.ns;
        }
    }
    for (row, modules) in operators.iter_mut().zip(modules) {
        row.module = largest_first(modules)
            .first()
            .map_or("", |module| module.0)
            .to_owned();
    }
    let launcher =
        |(kernel, rows): (&str, HashMap<usize, f64>)| (kernel.to_owned(), largest_first(rows)[0].0);
    let peaks = scope
        .parts
        .iter()
        .zip(&mut places)
        .filter_map(|(part, places)| allocator::peak(scope, part, places));
    let is_higher =
        |a: &AllocatorPeak, b: &AllocatorPeak| a.allocated_bytes.total_cmp(&b.allocated_bytes);
    let (tree, lines) = tree.finish();
    Ok(Model {
        operators,
        launchers: launchers.into_iter().map(launcher).collect(),
        tree,
        lines,
        allocator: peaks.max_by(is_higher),
        collectives,
    })
}
