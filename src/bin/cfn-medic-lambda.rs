fn main() -> std::process::ExitCode {
    cfn_medic::run_function()
}
