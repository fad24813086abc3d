#pragma once

#include <chrono>
#include <string>

namespace perfsheriff {

using Duration = std::chrono::duration<double>;
using Time = std::chrono::time_point<std::chrono::system_clock, Duration>;
using namespace std::chrono_literals;

// The seam through which tests and simulations move time.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Time now() const = 0;
  virtual void sleep(Duration duration) = 0;
};

Clock& system_clock();

// Measures a span, unmoved by changes to the time of day.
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
