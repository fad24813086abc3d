#include "core/base/error.h"

#include <cerrno>
#include <system_error>

namespace perfsheriff {

Error::Kind kind_of(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  return error != nullptr ? error->kind() : Error::Kind::GiveUp;
}

Error bad_input_at(const Place& place, std::string_view cause, std::string_view remedy) {
  const std::string line = place.line == 0 ? "" : fmt::format(":{}", place.line);
  return bad_input("{}{}: {}{}{}", place.file, line, cause, remedy.empty() ? "" : ". ", remedy);
}

Error system_failure(std::string_view action) {
  const int code = errno;
  const bool passing = code == ENOSPC || code == EAGAIN || code == ENOMEM || code == EMFILE;
  return {passing ? Error::Kind::TryAgain : Error::Kind::GiveUp,
          fmt::format("cannot {}: {}", action, std::generic_category().message(code))};
}

}  // namespace perfsheriff
