//! Makes `git looper` the same program.

fn main() -> std::process::ExitCode {
    looper::main()
}
