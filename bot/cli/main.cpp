// The entry point of `perfsheriff`. It runs a subcommand, and turns any exception into a message
// and an exit status.

#include <cstdio>
#include <exception>

#include "bot/cli/command_line.h"
#include "core/base/error.h"
#include "core/base/log.h"

int main(int argc, char** argv) {
  using namespace perfsheriff;
  try {
    log::set_default_level(log::Level::Info);
    const cli::ExitStatus status = cli::run_command_line(cli::all_subcommands(), argc, argv);
    if (std::fflush(stdout) != 0) throw system_failure("write the output");
    return static_cast<int>(status);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "perfsheriff: %s\n", redact(failure.what()).c_str());
    const bool bad_input = error_kind(failure) == Error::Kind::BadInput;
    return static_cast<int>(bad_input ? cli::ExitStatus::BadInput : cli::ExitStatus::Failure);
  }
}
