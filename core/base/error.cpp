#include "core/base/error.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <new>
#include <system_error>

#include "core/base/log.h"

namespace perfsheriff {
namespace {

Error::Kind kind_for_errno(int code) {
  constexpr std::array kTransient{ENOSPC, EDQUOT, EFBIG, EAGAIN, ENOMEM,
                                  EMFILE, ENFILE, EIO,   ESTALE};
  return std::ranges::count(kTransient, code) > 0 ? Error::Kind::TryAgain : Error::Kind::GiveUp;
}

}  // namespace

Error::Kind error_kind(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error != nullptr) return error->kind();
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) return kind_for_errno(ENOMEM);
  const auto* file_error = dynamic_cast<const std::filesystem::filesystem_error*>(&failure);
  return file_error != nullptr ? kind_for_errno(file_error->code().value()) : Error::Kind::GiveUp;
}

Failure to_failure(const std::exception& exception) {
  return {redact(exception.what()), error_kind(exception)};
}

Error bad_input_at(const InputLocation& location, std::string_view cause, std::string_view remedy) {
  const std::string line = location.line == 0 ? "" : fmt::format(":{}", location.line);
  return bad_input("{}{}: {}{}{}", location.file, line, cause, remedy.empty() ? "" : ". ", remedy);
}

Error system_failure(std::string_view action) {
  const int code = errno;
  return {kind_for_errno(code),
          fmt::format("cannot {}: {}", action, std::generic_category().message(code))};
}

}  // namespace perfsheriff
