fn main() -> std::process::ExitCode {
    rocprof_sys::main("rocprof-sys-instrument", rocprof_sys::instrument::main)
}
