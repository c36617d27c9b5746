fn main() -> std::process::ExitCode {
    rocprofv3_avail::main()
}
