//! Writes the `Function` row of a prototype.

use rocprof_abi::api::{Class, Prototype};

/// The entry that the function's stub jumps to, and its row as Rust source.
pub fn describe(prototype: &Prototype, domain: &str, table: Option<&str>) -> (String, String) {
    let Prototype { name, symbol, .. } = prototype;
    let mut recorded = Recorded::of(prototype);
    let elements = elements(prototype, domain);
    if elements.is_some() {
        recorded.add("size_t", "bytes", "U64", []);
    }
    let result = match prototype.result {
        Class::Word(shape) => shape,
        _ => "Nothing",
    };
    let slot = match table.zip(prototype.slot) {
        Some((table, slot)) => format!("Some((Table::{table}, {slot}))"),
        None => "None".to_owned(),
    };
    let row = format!(
        "Function {{ name: {name:?}, symbol: {symbol:?}, stub: {symbol}, domain: domain::{domain}, \
         slot: {slot}, result: Shape::{result}, shapes: &[{}], declarations: {:?}, words: &{:?}, \
         output: {:?}, text: {:?}, elements: {elements:?}, stream: StreamSource::{}, role: Role::{}, \
         also_for: Tracing::{} }}",
        recorded.shapes.join(", "),
        recorded.declarations.join(","),
        recorded.words,
        recorded.output,
        prototype.word_of_type(&["text"]),
        stream_source(prototype),
        role(prototype, domain),
        also_for(name),
    );
    (entry(prototype, domain, &recorded.words), row)
}

/// Some words more than declared are passed on, in case a release has added a parameter.
fn entry(prototype: &Prototype, domain: &str, recorded: &[usize]) -> String {
    let stack_words = match prototype.stack_words {
        _ if domain == "MARKER" => return "enter_marker".to_owned(),
        0 if prototype.registers < 6 => 0,
        0..=3 => 4,
        4..=10 => 12,
        _ => 24,
    };
    // Most functions record their first words, in order.
    match recorded.iter().copied().eq(0..recorded.len()) {
        true => {
            let (words, is_hip) = (recorded.len(), domain == "HIP_RUNTIME");
            format!("enter_quickly::<{stack_words}, {words}, {is_hip}>")
        }
        false => format!("enter::<{stack_words}>"),
    }
}

#[derive(Default)]
struct Recorded {
    shapes: Vec<String>,
    declarations: Vec<String>,
    words: Vec<usize>,
    /// The position in `words` of the `out` parameter.
    output: Option<usize>,
}

impl Recorded {
    fn of(prototype: &Prototype) -> Self {
        let mut recorded = Self::default();
        for parameter in &prototype.parameters {
            let (name, kind, word) = (&parameter.name, &parameter.type_name, parameter.word);
            match parameter.class {
                _ if parameter.is_output => {
                    recorded.output = Some(recorded.words.len());
                    recorded.add(kind, name, "Output", [word]);
                }
                Class::Word("Text") => recorded.add("const char*", name, "Text", []),
                Class::Word(shape) => recorded.add(kind, name, shape, [word]),
                Class::Dim3 => recorded.add(kind, name, "Dim3", [word, word + 1]),
                Class::Memory(_, fields) => {
                    for (field, word) in fields.iter().zip(word..) {
                        let (kind, shape) = match *field {
                            "ptr" => ("void*", "Address"),
                            _ => ("size_t", "U64"),
                        };
                        recorded.add(kind, &format!("{name}.{field}"), shape, [word]);
                    }
                }
                Class::Float | Class::Chars(_) => {}
            }
        }
        recorded
    }

    fn add(&mut self, kind: &str, name: &str, shape: &str, words: impl IntoIterator<Item = usize>) {
        self.shapes.push(format!("Shape::{shape}"));
        self.declarations.push(format!("{name},{kind}"));
        self.words.extend(words);
    }
}

/// The words of a collective's element count and data type.
fn elements(prototype: &Prototype, domain: &str) -> Option<(usize, usize)> {
    let count = prototype
        .word_of_type(&["size_t"])
        .filter(|_| domain == "RCCL")?;
    Some((count, prototype.word_of_type(&["ncclDataType_t"])?))
}

fn stream_source(prototype: &Prototype) -> String {
    let configurations = ["const hipLaunchConfig_t*", "const HIP_LAUNCH_CONFIG*"];
    let per_thread = prototype.name.ends_with("_spt");
    if let Some(word) = prototype.word_of_type(&configurations) {
        return format!("Configuration({word})");
    }
    match (prototype.word_of_type(&["hipStream_t"]), per_thread) {
        (Some(word), false) => format!("Argument({word})"),
        (Some(word), true) => format!("ArgumentOrPerThread({word})"),
        (None, false) => "Default".to_owned(),
        (None, true) => "PerThread".to_owned(),
    }
}

fn role(prototype: &Prototype, domain: &str) -> &'static str {
    let name = prototype.name.as_str();
    let mentions = |words: &[&str]| words.iter().any(|word| name.contains(word));
    match name {
        "roctxMarkA" => "Mark",
        "roctxRangePushA" => "Push",
        "roctxRangePop" => "Pop",
        "roctxRangeStartA" => "Start",
        "roctxRangeStop" => "Stop",
        "roctxProfilerPause" => "Pause",
        "roctxProfilerResume" => "Resume",
        "roctxNameOsThread" => "NameThread",
        "clEnqueueNDRangeKernel" | "clEnqueueTask" => "LaunchLater",
        _ if domain != "HIP_RUNTIME" || mentions(&["Node"]) => "Plain",
        _ if mentions(&["StreamCreate"]) => "CreateStream",
        _ if mentions(&["Launch"]) && !mentions(&["HostFunc"]) => "Launch",
        _ if mentions(&["Async", "StreamWriteValue", "StreamWaitValue", "MemOp"]) => "Enqueue",
        _ if mentions(&[
            "Memcpy",
            "Memset",
            "alloc",
            "Alloc",
            "Free",
            "MemCreate",
            "MemRelease",
        ]) =>
        {
            "Work"
        }
        _ if mentions(&[
            "ArrayCreate",
            "Array3DCreate",
            "ArrayDestroy",
            "GraphInstantiate",
        ]) =>
        {
            "Work"
        }
        _ => "Plain",
    }
}

/// What a function is recorded for besides its domain.
fn also_for(name: &str) -> &'static str {
    let begins = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    match () {
        () if begins(&[
            "hipEventRecord",
            "hipStreamWaitEvent",
            "hipEventSynchronize",
        ]) =>
        {
            "HIP_EVENTS"
        }
        () if begins(&["hipGraphLaunch", "hipGraphExecDestroy"]) => "HIP_GRAPHS",
        () => "NOTHING",
    }
}
