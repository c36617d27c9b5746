//! Finds what is known to make PyTorch's operators slow, each as an edit of the graph.
//!
//! The words of these rules are in the section `<operators>` of `rules.xml`.

mod rules;

use std::rc::Rc;

use foldhash::HashMap;
use rocprof_run::{Process, Run, SpanRef};
use rocprof_text::elide;

use super::formulas::{Cost, Formulas};
use super::inputs::{self, Input, Tensor};
use super::peaks::Peaks;
use super::places::Places;
use super::{largest_first, operator_of};
use crate::Result;
use crate::traces::analysis::graph::{Edit, Graph};

/// The share of the nominal bandwidth that a good kernel reaches.
const MEMORY_EFFICIENCY: f64 = 0.8;
/// No kernel is quicker.
const LEAST_NS: f64 = 5000.0;

pub(in crate::traces::analysis) struct Fault {
    pub rule: &'static str,
    pub edit: Edit,
    /// The calls that it is about, and their GPU time.
    pub calls: usize,
    pub gpu_ns: f64,
    /// The chief of them, and where it is in the model.
    pub place: String,
    pub assumption: String,
}

/// What the calls of one operator with the same arguments share.
struct Kind {
    inputs: Vec<Input>,
    cost: Cost,
    /// `None` without a formula.
    uses_matrix_cores: Option<bool>,
}

/// One call of an operator, with the work that it launched one after another.
struct Call<'a> {
    operator: SpanRef<'a>,
    kind: Rc<Kind>,
    works: Vec<usize>,
    ns: f64,
    step: usize,
    /// All its work is kernels, or copies within the GPU.
    is_on_gpu: bool,
    /// An earlier rule has it. One cause gives one finding.
    is_taken: bool,
}

impl Call<'_> {
    fn name(&self) -> &str {
        self.operator.name().trim_start_matches("aten::")
    }

    fn tensors(&self) -> impl Iterator<Item = &Tensor> {
        self.kind.inputs.iter().filter_map(|input| match input {
            Input::Tensor(tensor) => Some(tensor),
            _ => None,
        })
    }

    fn elements(&self) -> f64 {
        self.tensors().map(Tensor::elements).fold(0.0, f64::max)
    }

    fn data_type(&self) -> &'static str {
        self.kind
            .cost
            .data_type
            .map_or("", |data_type| data_type.name)
    }

    fn is_product(&self) -> bool {
        ["mm", "addmm", "bmm", "baddbmm"].contains(&self.name())
    }

    /// A fused kernel of its own, such as a norm, is no link of a chain.
    fn is_elementwise(&self) -> bool {
        let is_fused = ["norm", "softmax", "mv", "dot"]
            .iter()
            .any(|part| self.name().contains(part));
        self.name() == "cat"
            || (self.kind.uses_matrix_cores == Some(false) && !is_fused && self.is_on_gpu)
    }

    /// Kernels load rows in pieces of 16 bytes, so a row's length should be a multiple of that.
    fn awkward_size(&self) -> Option<f64> {
        let matrices = Vec::from_iter(self.tensors().filter(|tensor| tensor.sizes.len() >= 2));
        let [.., a, b] = matrices[..] else {
            return None;
        };
        let row = |tensor: &Tensor| match tensor.strides[..] {
            [.., outer, inner] => Some(outer.max(inner)),
            _ => tensor.sizes.last().copied(),
        };
        let rows = [row(a), row(b), b.sizes.last().copied()]
            .into_iter()
            .flatten();
        rows.filter(|&size| size > 64.0 && (size * a.data_type.bytes) % 16.0 != 0.0)
            .reduce(f64::max)
    }
}

struct Finder<'a, 'g> {
    graph: &'g Graph<'a>,
    calls: Vec<Call<'a>>,
    places: Places<'a>,
    peaks: Option<Peaks>,
    /// The share of the matrix cores' nominal peak that a large, tuned product reaches.
    efficiency: f64,
    faults: Vec<Fault>,
}

pub(in crate::traces::analysis) fn faults<'a>(
    run: &'a Run,
    process: &Process,
    graph: &Graph<'a>,
) -> Result<Vec<Fault>> {
    let (formulas, mut kinds, mut calls) = (
        Formulas::load()?,
        HashMap::default(),
        Vec::<Call<'a>>::new(),
    );
    let mut launched = Vec::from_iter(graph.works.iter().enumerate().filter_map(|(at, work)| {
        Some((
            work.span.launch()?.times().start_ns,
            at,
            operator_of(work.span)?,
        ))
    }));
    launched.sort_by_key(|&(launch_ns, at, _)| (launch_ns, at));
    for (_, at, operator) in launched {
        if calls
            .last()
            .is_none_or(|call| call.operator.id() != operator.id())
        {
            let kind = kinds
                .entry((operator.name_id(), operator.arguments_id()))
                .or_insert_with(|| {
                    let inputs = inputs::of(operator);
                    let uses_matrix_cores = formulas
                        .of(operator.name())
                        .map(|formula| formula.uses_matrix_cores);
                    Rc::new(Kind {
                        cost: formulas.cost(operator.name(), &inputs),
                        inputs,
                        uses_matrix_cores,
                    })
                });
            calls.push(Call {
                operator,
                kind: Rc::clone(kind),
                works: Vec::new(),
                ns: 0.0,
                step: graph.works[at].step,
                is_on_gpu: true,
                is_taken: false,
            });
        }
        if let Some(call) = calls.last_mut() {
            call.works.push(at);
            call.is_on_gpu &= graph.works[at]
                .span
                .copy()
                .is_none_or(|copy| copy.source_node == copy.destination_node);
            call.ns += graph.works[at].ns;
        }
    }
    let gpu = graph.works.first().and_then(|work| work.span.gpu());
    let mut finder = Finder {
        graph,
        calls,
        places: Places::new(run, process),
        peaks: gpu.and_then(|gpu| {
            formulas
                .gpus
                .get(&gpu.product)
                .cloned()
                .or_else(|| Peaks::of_product(gpu))
        }),
        // AMD gives 654 and 708 TFLOP/s as the most that an MI300X reaches in FP16 and BF16, of 1,307.
        efficiency: if gpu.is_some_and(|gpu| gpu.target.starts_with("gfx")) {
            0.5
        } else {
            0.7
        },
        faults: Vec::new(),
    };
    finder.find_all();
    Ok(finder.faults)
}

impl Finder<'_, '_> {
    /// The time of a good kernel for this much work in a type.
    fn good_ns(&self, flops: f64, bytes: f64, data_type: &str, efficiency: f64) -> Option<f64> {
        let peaks = self.peaks.as_ref()?;
        let compute_ns = flops / (peaks.flops_per_ns(data_type, true)? * efficiency);
        Some(
            compute_ns
                .max(bytes / (peaks.bytes_per_ns * MEMORY_EFFICIENCY))
                .max(LEAST_NS),
        )
    }

    fn tuned_ns(&self, call: &Call<'_>) -> Option<f64> {
        let Cost { flops, bytes, .. } = call.kind.cost;
        match call.kind.uses_matrix_cores? {
            true => self.good_ns(flops?, bytes?, call.data_type(), self.efficiency),
            false => Some(
                (bytes? / (self.peaks.as_ref()?.bytes_per_ns * MEMORY_EFFICIENCY)).max(LEAST_NS),
            ),
        }
    }

    fn follows(&self, earlier: usize, later: usize) -> bool {
        earlier + 1 == later && self.calls[earlier].step == self.calls[later].step
    }

    fn free(&self) -> impl Iterator<Item = (usize, &Call<'_>)> {
        self.calls
            .iter()
            .enumerate()
            .filter(|(_, call)| !call.is_taken)
    }

    /// Each change gives a call its new time, of which 0 takes it out.
    fn report(
        &mut self,
        rule: &'static str,
        changes: Vec<(usize, f64)>,
        assumption: String,
        detail: impl Fn(&Call<'_>) -> String,
    ) {
        let (mut edit, mut sums, mut gpu_ns) = (Edit::none(self.graph), HashMap::default(), 0.0);
        for &(at, ns) in &changes {
            let call = &mut self.calls[at];
            for &work in &call.works {
                match ns {
                    0.0 => edit.remove(self.graph, work),
                    ns => edit.works[work].time = (ns / call.ns.max(1.0)) as f32,
                }
            }
            (call.is_taken, gpu_ns) = (true, gpu_ns + call.ns);
            sums.entry(Rc::as_ptr(&call.kind)).or_insert((at, 0.0)).1 += call.ns;
        }
        let Some(&(chief, _)) = largest_first(sums.into_values().collect()).first() else {
            return;
        };
        let chief = &self.calls[chief];
        let mut place = elide(
            format!(
                "{} {}",
                chief.operator.name(),
                inputs::describe(&chief.kind.inputs)
            )
            .trim_end(),
            90,
        );
        let own = self.places.of(chief.operator);
        place.extend(own.modules.last().map(|module| format!(" in {module}")));
        place.extend(own.line.map(|line| format!(", at {line}")));
        place += &detail(chief);
        self.faults.push(Fault {
            rule,
            edit,
            calls: changes.len().div_ceil(self.graph.processes),
            gpu_ns: gpu_ns / self.graph.processes as f64,
            place,
            assumption,
        });
    }
}
