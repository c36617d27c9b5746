fn main() -> std::process::ExitCode {
    rocprof_sys::main("rocprof-sys-causal", rocprof_sys::causal::main)
}
