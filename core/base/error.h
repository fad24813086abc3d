// Error is the project's only exception type. It is caught in `main`, and around each job, event
// and HTTP request. Its kind tells the handler whether to report it to the user, retry or give up.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "core/base/names.h"

namespace perfsheriff {

class Error : public std::runtime_error {
 public:
  enum class Kind {
    BadInput,  // The user must change something. Exit status 2.
    TryAgain,  // A transient failure: the same call may work later.
    GiveUp,    // A permanent failure.
    // A `strict` testbed refuses to measure. This is permanent too, but is shown to the user as a
    // verdict on the machine.
    UnfitMachine,
  };

  Error(Kind kind, const std::string& message, double retry_after_seconds = 0)
      : std::runtime_error(message), kind_(kind), retry_after_seconds_(retry_after_seconds) {}

  Kind kind() const { return kind_; }
  // How long the server asked us to wait, for example under a rate limit. 0 if it did not say.
  double retry_after_seconds() const { return retry_after_seconds_; }

 private:
  Kind kind_;
  double retry_after_seconds_;
};

constexpr auto names_of(Error::Kind) {
  return names("bad_input", "try_again", "failure", "unfit_machine");
}

// An Error as a value, for a failure that is stored or is passed to another process.
struct Failure {
  std::string message;  // Empty if nothing has failed.
  Error::Kind kind = Error::Kind::GiveUp;

  explicit operator bool() const { return !message.empty(); }
  [[nodiscard]] Error to_error() const { return {kind, message}; }
};

// The exception's kind and message, with secrets masked.
Failure to_failure(const std::exception& exception);

template <class... Args>
[[nodiscard]] Error bad_input(fmt::format_string<Args...> text, Args&&... args) {
  return {Error::Kind::BadInput, fmt::format(text, std::forward<Args>(args)...)};
}

template <class... Args>
[[nodiscard]] Error try_again(fmt::format_string<Args...> text, Args&&... args) {
  return {Error::Kind::TryAgain, fmt::format(text, std::forward<Args>(args)...)};
}

template <class... Args>
[[nodiscard]] Error give_up(fmt::format_string<Args...> text, Args&&... args) {
  return {Error::Kind::GiveUp, fmt::format(text, std::forward<Args>(args)...)};
}

// Classifies any exception. A filesystem_error is classified by its error code, so a full disk is
// TryAgain. Any other exception from a library is GiveUp.
Error::Kind error_kind(const std::exception& failure);

// A file and line in the user's input. Lines count from 1, and 0 means the whole file.
struct InputLocation {
  std::string file;
  std::size_t line = 0;
};

// A BadInput error with the message "FILE:LINE: CAUSE. REMEDY".
[[nodiscard]] Error bad_input_at(const InputLocation& location, std::string_view cause,
                                 std::string_view remedy = {});

// An error for a failed system call: "cannot ACTION: " and the text of `errno`. Its kind is
// TryAgain for transient codes such as ENOSPC, and otherwise GiveUp.
[[nodiscard]] Error system_failure(std::string_view action);

}  // namespace perfsheriff
