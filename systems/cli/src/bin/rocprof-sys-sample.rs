fn main() -> std::process::ExitCode {
    rocprof_sys::main("rocprof-sys-sample", rocprof_sys::sample::main)
}
