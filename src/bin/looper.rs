fn main() -> std::process::ExitCode {
    looper::main()
}
