#include "core/base/error.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

namespace perfsheriff {
namespace {

Error::Kind kind_of_code(int code) {
  constexpr std::array kPassing{ENOSPC, EDQUOT, EFBIG, EAGAIN, ENOMEM, EMFILE, ENFILE, EIO, ESTALE};
  return std::ranges::count(kPassing, code) > 0 ? Error::Kind::TryAgain : Error::Kind::GiveUp;
}

}  // namespace

Error::Kind kind_of(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error != nullptr) return error->kind();
  const auto* of_file = dynamic_cast<const std::filesystem::filesystem_error*>(&failure);
  return of_file != nullptr ? kind_of_code(of_file->code().value()) : Error::Kind::GiveUp;
}

Error bad_input_at(const Place& place, std::string_view cause, std::string_view remedy) {
  const std::string line = place.line == 0 ? "" : fmt::format(":{}", place.line);
  return bad_input("{}{}: {}{}{}", place.file, line, cause, remedy.empty() ? "" : ". ", remedy);
}

Error system_failure(std::string_view action) {
  const int code = errno;
  return {kind_of_code(code),
          fmt::format("cannot {}: {}", action, std::generic_category().message(code))};
}

}  // namespace perfsheriff
