//! The rules about PyTorch's operators, each on a step with its fault and on the same step without.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::rules;

/// An operator, the sizes of its BF16 tensors, and its kernels with their microseconds.
type Operator = (&'static str, Vec<Vec<u64>>, Vec<(&'static str, u64)>);

/// What PyTorch's profiler writes of six such steps on an MI300X. `range` lies around their operators.
fn trace(range: &str, operators: &[Operator]) -> TempDir {
    let (mut events, mut host, mut gpu) = (Vec::<Value>::new(), 1000, 0);
    let event = |category: &str, name: &str, start: u64, time: u64, args: Value| {
        let place = if category == "kernel" { 0 } else { 100 };
        json!({"ph": "X", "cat": category, "name": name, "pid": place, "tid": place, "ts": start, "dur": time, "args": args})
    };
    for step in 0..6 {
        let first = host;
        for (name, sizes, kernels) in operators {
            let inputs =
                json!({"Input Dims": sizes, "Input type": vec!["c10::BFloat16"; sizes.len()]});
            events.push(event(
                "cpu_op",
                name,
                host + 2,
                2 + 4 * kernels.len() as u64,
                inputs,
            ));
            for &(kernel, time) in kernels {
                (host, gpu) = (host + 4, (host + 9).max(gpu + 1));
                let ids = json!({"correlation": events.len(), "device": 0, "stream": 0});
                events.push(event(
                    "cuda_runtime",
                    "hipLaunchKernel",
                    host,
                    3,
                    ids.clone(),
                ));
                events.push(event("kernel", kernel, gpu, time, ids));
                gpu += time;
            }
            host += 6;
        }
        events.push(event(
            "user_annotation",
            range,
            first + 1,
            host - first - 1,
            json!({}),
        ));
        events.push(event(
            "user_annotation",
            &format!("ProfilerStep#{step}"),
            first,
            host - first + 1,
            json!({}),
        ));
        host += 2;
    }
    let gpu = json!({"id": 0, "name": "AMD Instinct MI300X", "computeMajor": 9, "computeMinor": 4, "numSms": 304, "warpSize": 64});
    let file = json!({"schemaVersion": 1, "deviceProperties": [gpu], "traceEvents": events});
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("trace.json"), file.to_string()).unwrap();
    folder
}

#[track_caller]
fn assert_finds(rule: &str, range: &str, faulty: &[Operator], mended: &[Operator]) {
    assert_eq!(rules(trace(range, faulty))[0], rule);
    assert!(!rules(trace(range, mended)).contains(&rule.to_owned()));
}

fn product(time: u64) -> Operator {
    (
        "aten::mm",
        vec![vec![8192, 8192]; 2],
        vec![("Cijk_gemm", time)],
    )
}

#[test]
fn attention_in_three_steps_is_told_from_the_fused_one() {
    let (queries, keys, scores) = (
        vec![32, 4096, 128],
        vec![32, 128, 4096],
        vec![32, 4096, 4096],
    );
    let faulty = [
        (
            "aten::bmm",
            vec![queries.clone(), keys],
            vec![("Cijk_scores", 500)],
        ),
        (
            "aten::_softmax",
            vec![scores.clone()],
            vec![("softmax", 700)],
        ),
        (
            "aten::bmm",
            vec![scores, queries.clone()],
            vec![("Cijk_values", 500)],
        ),
    ];
    let mended = [(
        "aten::_flash_attention_forward",
        vec![queries; 3],
        vec![("attn_fwd", 650)],
    )];
    assert_finds("unfused-attention", "forward", &faulty, &mended);
}

#[test]
fn an_optimizer_that_launches_for_each_tensor_is_named() {
    let update = |name| (name, vec![vec![2048, 4096]; 2], vec![("elementwise", 20)]);
    let faulty = vec![[update("aten::lerp_"), update("aten::addcmul_")]; 30].concat();
    let mended = [(
        "aten::_fused_adamw_",
        Vec::new(),
        vec![("multi_tensor_apply", 400)],
    )];
    assert_finds(
        "per-tensor-optimizer",
        "Optimizer.step#AdamW.step",
        &faulty,
        &mended,
    );
}

#[test]
fn transposes_around_a_convolution_are_named() {
    let convolution = |kernels| {
        [(
            "aten::miopen_convolution",
            vec![vec![64, 256, 56, 56], vec![256, 256, 3, 3]],
            kernels,
        )]
    };
    let (transpose, own) = (
        ("batched_transpose_32x32_half", 120),
        ("igemm_fwd_gtcx3_nhwc_bf16", 400),
    );
    assert_finds(
        "layout-conversion",
        "forward",
        &convolution(vec![transpose, own, transpose]),
        &convolution(vec![own]),
    );
}

#[test]
fn a_product_at_a_tenth_of_the_peak_is_far_below_its_roofline() {
    assert_finds(
        "far-below-roofline",
        "forward",
        &[product(8400)],
        &[product(1700)],
    );
}

#[test]
fn the_eager_norms_and_rotary_embeddings_of_llama_are_not_fused() {
    let (whole, half) = (vec![8, 2048, 4096], vec![8, 2048, 2048]);
    let over = |name, sizes: &Vec<u64>, tensors: u64| {
        (
            name,
            vec![sizes.clone(); tensors as usize],
            vec![("elementwise", 35 * (tensors + 1))],
        )
    };
    let norm = [
        over("aten::pow", &whole, 1),
        over("aten::mean", &whole, 1),
        over("aten::mul", &whole, 2),
        over("aten::mul", &whole, 2),
    ];
    let rotary = [
        over("aten::mul", &whole, 2),
        over("aten::neg", &half, 1),
        over("aten::mul", &whole, 2),
        over("aten::add", &whole, 2),
    ];
    let faulty = [&norm[..], &[product(1700)], &rotary, &[product(1700)]].concat();
    let mended = [
        over("aten::_fused_rms_norm", &whole, 1),
        product(1700),
        over("triton_poi_fused_0", &whole, 1),
        product(1700),
    ];
    assert_finds("unfused-elementwise", "forward", &faulty, &mended);
}
