#include "core/base/clock.h"

#include <array>
#include <ctime>
#include <thread>

namespace perfsheriff {
namespace {

class SystemClock final : public Clock {
 public:
  Time now() const override { return std::chrono::system_clock::now(); }
  void sleep(Duration duration) override { std::this_thread::sleep_for(duration); }
};

std::string format_utc(Time time, const char* pattern) {
  const auto seconds = static_cast<std::time_t>(time.time_since_epoch().count());
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern, &parts)};
}

}  // namespace

Clock& system_clock() {
  static SystemClock clock;
  return clock;
}

std::string iso_time(Time time) { return format_utc(time, "%Y-%m-%dT%H:%M:%SZ"); }

std::string git_time(Time time) { return format_utc(time, "%Y-%m-%d %H:%M:%S +0000"); }

}  // namespace perfsheriff
