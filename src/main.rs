/// A large fleet is millions of small allocations, on which the system's allocator spends a fifth of the run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    kubekiln::run(std::env::args_os()).into()
}
