fn main() -> Result<(), Box<dyn std::error::Error>> {
    rocprof_embed::libraries(
        &[("rocprof-hooks", "librocprof_hooks.so", "HOOKS")],
        &[
            "sdk/abi",
            "sdk/inject",
            "sdk/link",
            "sdk/live",
            "sdk/prototypes",
            "sdk/request",
            "sdk/text",
            "systems/hook-protocol",
            "systems/hooks",
        ],
    )
}
