//! Each known fault: the calls that have it, and their times once it is mended.

use std::ops::Range;

use rocprof_text::grouped;

use super::{Call, Finder, LEAST_NS};
use crate::traces::analysis::torch::stack;

/// A shorter call is not judged by its roofline.
const LEAST_JUDGED_NS: f64 = 30_000.0;
const TRANSPOSES: [&str; 4] = [
    "nchwtonhwc",
    "nhwctonchw",
    "batched_transpose",
    "transpose_",
];

impl Finder<'_, '_> {
    /// A call goes to the first rule that takes it.
    pub(super) fn find_all(&mut self) {
        self.optimizer();
        self.attention();
        self.misaligned();
        self.layout();
        self.fp32();
        self.elementwise();
        self.far_below_roofline();
    }

    fn optimizer(&mut self) {
        let is_optimizers = |call: &Call<'_>| {
            stack(call.operator).any(|outer| outer.name().starts_with("Optimizer.step#"))
        };
        let own = Vec::from_iter(
            self.free()
                .filter(|(_, call)| is_optimizers(call))
                .map(|(at, _)| at),
        );
        let mut changes = Vec::new();
        for step in own.chunk_by(|&a, &b| self.follows(a, b)) {
            let single = Vec::from_iter(
                step.iter()
                    .copied()
                    .filter(|&at| !self.calls[at].name().starts_with("_f")),
            );
            // One fused kernel moves about a third of the bytes, and none of the dispatches is left.
            let fused_ns: f64 = single
                .iter()
                .map(|&at| (self.calls[at].ns - 1000.0).max(0.0) / 3.0)
                .sum();
            if single.len() >= 20 {
                changes.extend(single.iter().enumerate().map(|(place, &at)| {
                    (
                        at,
                        if place == 0 {
                            fused_ns.max(LEAST_NS)
                        } else {
                            0.0
                        },
                    )
                }));
            }
        }
        self.report(
            "per-tensor-optimizer",
            changes,
            "one fused kernel moves a third of the bytes".to_owned(),
            |_| String::new(),
        );
        // Its loop over the tensors goes too. No other fault is looked for before this one.
        let calls = self
            .faults
            .iter_mut()
            .flat_map(|fault| &mut fault.edit.calls);
        calls
            .filter(|call| call.own == 0.0)
            .for_each(|call| call.before = 0.0);
        own.into_iter()
            .for_each(|at| self.calls[at].is_taken = true);
    }

    /// From the products before a softmax to those after it, with what lies between.
    fn around_softmax(&self, at: usize, products: usize) -> Option<Range<usize>> {
        let scores = self.calls[at].elements();
        let reach = |places: &mut dyn Iterator<Item = usize>| {
            let near = places.take_while(|&at| {
                self.calls[at].is_elementwise() || self.calls[at].name().ends_with("bmm")
            });
            near.filter(|&at| !self.calls[at].is_elementwise())
                .take(products)
                .last()
        };
        let (first, last) = (
            reach(&mut (at.saturating_sub(12)..at).rev())?,
            reach(&mut (at + 1..self.calls.len().min(at + 12)))?,
        );
        self.calls[last]
            .tensors()
            .any(|tensor| tensor.elements() == scores)
            .then_some(first..last + 1)
    }

    fn attention(&mut self) {
        let mut changes = Vec::new();
        for (at, call) in self
            .free()
            .filter(|(_, call)| ["_softmax", "_softmax_backward_data"].contains(&call.name()))
        {
            let is_backward = call.name() != "_softmax";
            let Some(span) = self.around_softmax(at, 1 + usize::from(is_backward)) else {
                continue;
            };
            let products = || {
                self.calls[span.clone()]
                    .iter()
                    .filter(|call| call.is_product())
            };
            // A fused backward pass computes the scores again.
            let flops = products()
                .filter_map(|call| call.kind.cost.flops)
                .sum::<f64>()
                * if is_backward { 1.25 } else { 1.0 };
            let fused_ns = products().next().and_then(|call| {
                self.good_ns(flops, 0.0, call.data_type(), 0.65 * self.efficiency)
            });
            let fused_ns = fused_ns.unwrap_or_else(|| products().map(|call| call.ns).sum());
            changes.extend(span.clone().map(|other| {
                (
                    other,
                    if other == span.start {
                        fused_ns.max(1.0)
                    } else {
                        0.0
                    },
                )
            }));
        }
        let assumption = format!(
            "fused attention reaches {:.0}% of the peak",
            65.0 * self.efficiency
        );
        self.report("unfused-attention", changes, assumption, |_| String::new());
    }

    fn misaligned(&mut self) {
        let slow = self.free().filter(|(_, call)| {
            call.is_product() && call.ns >= LEAST_JUDGED_NS && call.awkward_size().is_some()
        });
        let changes = slow
            .filter_map(|(at, call)| {
                Some((at, self.tuned_ns(call).filter(|&ns| ns < 0.7 * call.ns)?))
            })
            .collect();
        let assumption = format!("they reach {:.0}% of the peak", 100.0 * self.efficiency);
        self.report("misaligned-matmul", changes, assumption, |call| {
            let size = call.awkward_size().unwrap_or(0.0) as u64;
            format!(
                ": pad {} to {}",
                grouped(size),
                grouped(size.next_multiple_of(64))
            )
        });
    }

    fn layout(&mut self) {
        let is_transpose = |&at: &usize| {
            let name = self.graph.works[at].span.name().to_lowercase();
            TRANSPOSES.iter().any(|part| name.contains(part))
        };
        let transposing_ns = |call: &Call<'_>| -> f64 {
            call.works
                .iter()
                .filter(|at| is_transpose(at))
                .map(|&at| self.graph.works[at].ns)
                .sum()
        };
        let convolutions = self
            .free()
            .filter(|(_, call)| call.name().contains("conv"))
            .map(|(at, call)| (at, call.ns, transposing_ns(call)));
        let mut changes = Vec::from_iter(
            convolutions
                .filter(|&(.., ns)| ns > 0.0)
                .map(|(at, all_ns, ns)| (at, (all_ns - ns).max(1.0))),
        );
        if changes.is_empty() {
            return;
        }
        // Norms and pooling are slow in that layout too. They make two passes in any.
        let others = self
            .free()
            .filter(|(_, call)| call.name().contains("batch_norm"));
        changes.extend(
            others.filter_map(|(at, call)| Some((at, (2.0 * self.tuned_ns(call)?).min(call.ns)))),
        );
        self.report(
            "layout-conversion",
            changes,
            "the transposes go, and batch norm reaches 40% of the memory's peak".to_owned(),
            |_| String::new(),
        );
    }

    fn fp32(&mut self) {
        let is_fp32 = |call: &Call<'_>| {
            call.kind.uses_matrix_cores == Some(true)
                && call.data_type() == "fp32"
                && call.ns >= LEAST_JUDGED_NS
        };
        let narrow = |(at, call): (usize, &Call<'_>)| {
            let ns = self.good_ns(
                call.kind.cost.flops?,
                call.kind.cost.bytes? / 2.0,
                "bf16",
                self.efficiency,
            )?;
            // What is far from its roof in FP32 will be so in BF16.
            let excess_ns = (call.ns
                - self.good_ns(
                    call.kind.cost.flops?,
                    call.kind.cost.bytes?,
                    "fp32",
                    self.efficiency,
                )?)
            .max(0.0);
            Some((at, (ns + excess_ns / 2.0).min(call.ns)))
        };
        let changes = self
            .free()
            .filter(|(_, call)| is_fp32(call))
            .filter_map(narrow)
            .collect();
        self.report(
            "fp32-matmul",
            changes,
            format!(
                "they reach {:.0}% of the peak of BF16",
                100.0 * self.efficiency
            ),
            |_| String::new(),
        );
    }

    fn elementwise(&mut self) {
        let links = Vec::from_iter(
            self.free()
                .filter(|(_, call)| call.is_elementwise())
                .map(|(at, _)| at),
        );
        let mut changes = Vec::new();
        for chain in links.chunk_by(|&a, &b| self.follows(a, b)) {
            let calls = || chain.iter().map(|&at| &self.calls[at]);
            let largest = calls().map(Call::elements).fold(0.0, f64::max);
            // Halves count, as rotary embeddings work on those.
            let large = || calls().filter(|call| 2.0 * call.elements() >= largest);
            if largest < 2.0 || large().count() < 3 {
                continue;
            }
            // A fused kernel reads and writes the tensor once, at the rate of the chain's best.
            let rate = large()
                .filter_map(|call| Some(call.kind.cost.bytes? / call.ns))
                .fold(0.0, f64::max);
            let narrowest = large()
                .flat_map(Call::tensors)
                .filter(|tensor| 2.0 * tensor.elements() >= largest)
                .map(|tensor| tensor.data_type.bytes)
                .fold(8.0, f64::min);
            let longest_ns = calls().map(|call| call.ns).fold(0.0, f64::max);
            let fused_ns = (2.5 * largest * narrowest.max(2.0) / rate)
                .min(longest_ns)
                .max(1.0);
            changes.extend(
                chain
                    .iter()
                    .map(|&at| (at, if at == chain[0] { fused_ns } else { 0.0 })),
            );
        }
        self.report(
            "unfused-elementwise",
            changes,
            "each chain becomes one kernel that reads and writes its tensor once".to_owned(),
            |_| String::new(),
        );
    }

    fn far_below_roofline(&mut self) {
        let judged = self
            .free()
            .filter(|(_, call)| call.ns >= LEAST_JUDGED_NS && call.is_on_gpu);
        let changes = judged
            .filter_map(|(at, call)| {
                Some((at, (2.0 * self.tuned_ns(call)?).min(call.ns)))
                    .filter(|&(_, ns)| ns < 0.8 * call.ns)
            })
            .collect();
        self.report(
            "far-below-roofline",
            changes,
            "they reach half the rate of a well tuned kernel".to_owned(),
            |_| String::new(),
        );
    }
}
