fn main() -> Result<(), Box<dyn std::error::Error>> {
    rocprof_embed::libraries(
        &[
            ("rocprof-inject", "librocprof_inject.so", "INJECT"),
            ("rocprof-roctx", "libroctx.so", "ROCTX"),
        ],
        &[
            "sdk/abi",
            "sdk/inject",
            "sdk/link",
            "sdk/live",
            "sdk/prototypes",
            "sdk/request",
            "sdk/roctx",
            "sdk/text",
        ],
    )
}
