// The command line of perfsheriff-runner. The bot starts this program for each job.
#include <cstdio>
#include <exception>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/version.h"
#include "runner/doctor.h"
#include "runner/job.h"

namespace perfsheriff::runner {
namespace {

constexpr std::string_view kUsage = R"(Builds and measures for perfsheriff, which starts it.

Usage:
  perfsheriff-runner run DIR
      Does the job in DIR/job.json, or what is left of it, and writes DIR/result.json.
  perfsheriff-runner doctor [--tune | --restore] [--json] [--request JSON]
      As `perfsheriff doctor`, which passes the testbed's settings in the request.)";

int doctor(std::span<const std::string_view> flags) {
  DoctorRequest request;
  auto action = DoctorRequest::Action::Check;
  bool json = false;
  for (auto flag = flags.begin(); flag != flags.end(); ++flag) {
    if (*flag == "--json") {
      json = true;
    } else if (*flag == "--tune" || *flag == "--restore") {
      if (action != DoctorRequest::Action::Check) throw bad_input("give --tune or --restore, once");
      action = *flag == "--tune" ? DoctorRequest::Action::Tune : DoctorRequest::Action::Restore;
    } else if (*flag == "--request" && flag + 1 != flags.end()) {
      request = decode<DoctorRequest>(*++flag, "--request");
    } else {
      throw bad_input("doctor does not take '{}'. --help lists the arguments", *flag);
    }
  }
  request.action = action;
  const DoctorReport report = run_doctor(request);
  fmt::print("{}", json ? encode(report) + "\n" : describe(report, action));
  return 0;
}

int run(std::span<const std::string_view> arguments) {
  const std::string_view first = arguments.empty() ? "" : arguments[0];
  if (first == "run" && arguments.size() == 2)
    return run_job({fs::weakly_canonical(fs::absolute(arguments[1]))});
  if (first == "doctor") return doctor(arguments.subspan(1));
  if (first != "--help" && first != "--version") throw bad_input("{}", kUsage);
  fmt::print("{}\n", first == "--help" ? std::string(kUsage)
                                       : fmt::format("perfsheriff-runner {}", version()));
  return 0;
}

}  // namespace
}  // namespace perfsheriff::runner

int main(int argc, char** argv) {
  using namespace perfsheriff;
  try {
    log::set_default_level(log::Level::Info);
    return runner::run(std::vector<std::string_view>(argv + 1, argv + argc));
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "perfsheriff-runner: %s\n", redact(failure.what()).c_str());
    return error_kind(failure) == Error::Kind::BadInput ? 2 : 3;
  }
}
