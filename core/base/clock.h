// Time: the types for durations and points in time, the Clock interface, and date formatting.
#pragma once

#include <chrono>
#include <string>

namespace perfsheriff {

using Duration = std::chrono::duration<double>;
using Time = std::chrono::time_point<std::chrono::system_clock, Duration>;
using namespace std::chrono_literals;

// The source of time. Tests and simulations replace it with a clock that they control.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Time now() const = 0;
  virtual void sleep(Duration duration) = 0;
};

Clock& system_clock();

// Measures elapsed time on the monotonic clock, so changes to the time of day do not affect it.
class Stopwatch {
 public:
  Duration elapsed() const { return std::chrono::steady_clock::now() - start_; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// "2023-12-04T19:41:12Z"
std::string iso_time(Time time);
// "2023-12-04 19:41:12 +0000", as git prints it.
std::string git_time(Time time);

}  // namespace perfsheriff
