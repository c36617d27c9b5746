//! A made-up run of any length: launches with their arguments, their kernels, and some copies.

use rocprof_events::*;

const KERNELS: u64 = 50;
const ARGUMENTS: [Value<'_>; 3] = [
    Value::Address(0x7f31_22a0_0000),
    Value::Dim3([4096, 1, 1]),
    Value::Unsigned(0),
];

pub fn process(rank: u32) -> Process {
    let kernel = |id| Kernel {
        id,
        name: format!(
            "void solver::stencil_{id}<float, 256u>(float const*, float*, unsigned long)"
        ),
        registers: Some(Registers {
            vgpr: 32,
            accum_vgpr: 0,
            sgpr: 48,
        }),
        ..Default::default()
    };
    let parameter = |name: &str| Parameter {
        name: name.into(),
        type_name: "void*".into(),
    };
    let parameters = ["function_address", "numBlocks", "stream"]
        .map(parameter)
        .into();
    Process {
        pid: 4711,
        host: format!("node{}", rank / 8),
        rank: Some(rank),
        clock: Some(ClockReading {
            boottime_ns: rank.into(),
            realtime_ns: 1 << 60,
        }),
        agents: vec![Agent::default()],
        kernels: (1..=KERNELS).map(kernel).collect(),
        functions: vec![Function {
            name: "hipLaunchKernel".into(),
            parameters,
            ..Default::default()
        }],
        ..Default::default()
    }
}

pub fn record(sink: &mut dyn Sink, rank: u32, records: u64, kernels_only: bool) -> Result<()> {
    let (process, mut random) = (process(rank), fastrand::Rng::with_seed(7));
    sink.begin(&process)?;
    // Gaps among these numbers would be lost dispatches.
    let mut dispatches = 1..;
    for id in 1..=records {
        let start_ns = 4_565_348_651_281 + id * 5000;
        let span = Span {
            start_ns,
            end_ns: start_ns + random.u64(500..4500),
        };
        let (tid, correlation) = (process.pid, CorrelationId(id.div_ceil(2)));
        let origin = Origin {
            tid,
            correlation,
            stream: StreamId(1),
        };
        let event = match id % 20 {
            step if !kernels_only && step % 2 == 1 => {
                let result = Some(Value::Signed(0));
                Event::Call(Call {
                    tid,
                    correlation,
                    span,
                    result,
                    arguments: &ARGUMENTS,
                    ..Default::default()
                })
            }
            0 if !kernels_only => Event::Copy(MemoryCopy {
                bytes: Some(4096),
                origin,
                span,
                ..Default::default()
            }),
            _ => Event::Dispatch(Dispatch {
                id: DispatchId(dispatches.next().unwrap_or(0)),
                // A whole trace has steps, of 900 kernels each.
                kernel: KernelIndex(if kernels_only {
                    random.u64(..KERNELS)
                } else {
                    (id % 2000).pow(2) % 1999 % KERNELS
                } as u32),
                origin,
                span,
                grid: [1 << 20, 1, 1],
                workgroup: [256, 1, 1],
                ..Default::default()
            }),
        };
        sink.event(&process, &event)?;
    }
    sink.end(&process)
}

const INSTRUCTIONS: u64 = 100_000;
const SAMPLES_OF_A_DISPATCH: u64 = 10_000;
/// A loop, of which the kernel has thousands.
const LOOP: [&str; 8] = [
    "global_load_dword v1, v[2:3], off",
    "v_add_u32_e32 v2, 4, v2",
    "s_add_i32 s0, s0, -1",
    "s_waitcnt vmcnt(0)",
    "v_fmac_f32_e32 v4, v1, v1",
    "v_mul_f32_e32 v5, v4, v1",
    "s_cmp_eq_u32 s0, 0",
    "s_cbranch_scc0 65528",
];

pub fn sample(sink: &mut dyn Sink, samples: u64) -> Result<()> {
    let (mut process, mut random) = (process(0), fastrand::Rng::with_seed(7));
    let text = |row: u64| LOOP[row as usize % LOOP.len()];
    (process.kernels[0].code_object, process.kernels[0].symbol) = (1, "stencil.kd".into());
    process.code_objects.push(CodeObject {
        id: 1,
        ..Default::default()
    });
    process.listings.push(Listing {
        symbol: "stencil".into(),
        target: "gfx942".into(),
        code_objects: vec![1],
        resources: Some(Resources::default()),
        instructions: Vec::from_iter((0..INSTRUCTIONS).map(|row| Instruction {
            address: 4 * row,
            text: text(row).into(),
            place: Some(row as u32 / 8),
            totals: None,
        })),
        places: Vec::from_iter((1..=INSTRUCTIONS as u32 / 8).map(|line| Place {
            file: "stencil.hip".into(),
            line,
            ..Default::default()
        })),
        ..Default::default()
    });
    sink.begin(&process)?;
    for number in 0..samples {
        let (start_ns, id) = (
            4_565_348_651_281 + number * 100,
            DispatchId(1 + number / SAMPLES_OF_A_DISPATCH),
        );
        let lasting = |ns| Span {
            start_ns,
            end_ns: start_ns + ns,
        };
        if number % SAMPLES_OF_A_DISPATCH == 0 {
            let dispatch = Dispatch {
                id,
                span: lasting(SAMPLES_OF_A_DISPATCH * 100),
                grid: [1 << 20, 1, 1],
                workgroup: [256, 1, 1],
                ..Default::default()
            };
            sink.event(&process, &Event::Dispatch(dispatch))?;
        }
        let row = random.u64(..INSTRUCTIONS);
        let sample = PcSample {
            span: lasting(0),
            dispatch: id,
            exec_mask: u64::MAX,
            code_object: 1,
            offset: 4 * row,
            instruction: text(row),
            ..Default::default()
        };
        sink.event(&process, &Event::PcSample(sample))?;
    }
    sink.end(&process)
}
