fn main() -> std::process::ExitCode {
    proctor::app::allocator::purge_at_once();
    proctor::cli::main()
}
