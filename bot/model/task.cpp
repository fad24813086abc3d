#include "bot/model/task.h"

namespace perfsheriff {

std::string label_of(const Owner& owner) {
  if (owner.kind == Owner::Kind::Terminal) return "a terminal";
  const std::string_view kind = owner.kind == Owner::Kind::CommandRequest ? "command"
                                : owner.kind == Owner::Kind::PullCheck    ? "check"
                                                                          : name_of(owner.kind);
  return fmt::format("{} {}", kind, owner.id);
}

std::string label_of(const Request& request) {
  if (const auto* compare = std::get_if<CompareRequest>(&request)) {
    return "compare " + label_of(compare->before) + " with " + label_of(compare->after);
  }
  if (const auto* bisect = std::get_if<BisectRequest>(&request)) {
    return "bisect " + label_of(bisect->good) + ".." + label_of(bisect->bad);
  }
  if (const auto* profile = std::get_if<ProfileRequest>(&request)) {
    return "profile " + label_of(profile->before) + " and " + label_of(profile->after);
  }
  if (const auto* code = std::get_if<CodeRequest>(&request)) {
    return "compare the code of " + label_of(code->before) + " and " + label_of(code->after);
  }
  return "measure " + label_of(std::get<MeasureRequest>(request).revision);
}

std::string describe(const CellFailure& failure) {
  const std::string cell = failure.cell.empty() ? "" : " (" + label_of(failure.cell) + ")";
  const std::string what =
      failure.at_build ? "the build failed"
                       : "suite " + failure.suite + cell +
                             (failure.status == Status::Skipped ? " gave no value" : " failed");
  return what + ": " + failure.reason + (failure.log.empty() ? "" : "\nThe log is " + failure.log);
}

}  // namespace perfsheriff
