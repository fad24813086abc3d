// The one way to report a failure. It is caught at `main`, at a job, at a step and at a request,
// and its kind tells each of them what to do next.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace perfsheriff {

class Error : public std::runtime_error {
 public:
  enum class Kind {
    BadInput,  // The user must change something. Exit status 2.
    TryAgain,  // The same call may work later.
    GiveUp,    // It will not.
  };

  Error(Kind kind, const std::string& message, double retry_after_seconds = 0)
      : std::runtime_error(message), kind_(kind), retry_after_seconds_(retry_after_seconds) {}

  Kind kind() const { return kind_; }
  // The wait that the other side asked for, as under a rate limit.
  double retry_after_seconds() const { return retry_after_seconds_; }

 private:
  Kind kind_;
  double retry_after_seconds_;
};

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

// An exception from a library counts as GiveUp.
Error::Kind kind_of(const std::exception& failure);

// A place in the user's input. Lines count from 1; 0 stands for the whole file.
struct Place {
  std::string file;
  std::size_t line = 0;
};

// "FILE:LINE: CAUSE. REMEDY"
[[nodiscard]] Error bad_input_at(const Place& place, std::string_view cause,
                                 std::string_view remedy = {});

// "cannot ACTION: " and the text of `errno`.
[[nodiscard]] Error system_failure(std::string_view action);

}  // namespace perfsheriff
