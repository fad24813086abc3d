#include "core/base/log.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kHidden = "***";

// Bounds the memory for an endless line. When such a line is flushed, its last kOverlap bytes stay
// in the buffer, so that a secret across the cut is still found.
constexpr std::size_t kMaxBufferedLine = std::size_t{1} << 20;
constexpr std::size_t kOverlap = std::size_t{16} << 10;

struct Secrets {
  std::mutex mutex;
  std::set<std::string> values;
};

Secrets& secrets() {
  static Secrets instance;
  return instance;
}

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
    made.set_pattern("%Y-%m-%d %H:%M:%S %^%-7l%$ %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  return instance;
}

spdlog::level::level_enum to_spdlog(log::Level level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  return kLevels.at(static_cast<std::size_t>(level));
}

// Finds all secrets before replacing any, because one secret may contain or overlap another.
std::string without_secrets(std::string_view text) {
  std::vector<bool> hidden;
  const std::scoped_lock lock(secrets().mutex);
  for (const std::string& secret : secrets().values) {
    for (std::size_t at = 0; (at = text.find(secret, at)) != std::string_view::npos; ++at) {
      hidden.resize(text.size());
      std::fill_n(hidden.begin() + static_cast<std::ptrdiff_t>(at), secret.size(), true);
    }
  }
  if (hidden.empty()) return std::string(text);
  std::string safe;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!hidden[at]) {
      safe += text[at];
    } else if (at == 0 || !hidden[at - 1]) {
      safe += kHidden;
    }
  }
  return safe;
}

}  // namespace

void register_secret(std::string secret) {
  const std::scoped_lock lock(secrets().mutex);
  secrets().values.insert(std::move(secret));
}

std::string redact(std::string_view text) {
  std::string safe = without_secrets(text);
  for (std::size_t at = 0; (at = safe.find("://", at)) != std::string::npos;) {
    at += 3;
    const auto authority = std::string_view(safe).substr(at, safe.find_first_of("/ \n", at) - at);
    const std::size_t credentials = authority.rfind('@');
    if (credentials != std::string::npos) safe.replace(at, credentials, kHidden);
  }
  return safe;
}

std::string StreamRedactor::add(std::string_view text) {
  const std::size_t end = text.find_last_of("\r\n");
  if (end != std::string_view::npos) {
    pending_ += text.substr(0, end + 1);
    return redact(std::exchange(pending_, text.substr(end + 1)));
  }
  pending_ += text;
  if (pending_.size() < kMaxBufferedLine) return {};
  std::string safe = redact(pending_);
  const std::size_t released = safe.size() - std::min(safe.size(), kOverlap);
  pending_ = safe.substr(released);
  safe.resize(released);
  return safe;
}

std::string StreamRedactor::finish() { return redact(std::exchange(pending_, {})); }

namespace log {

void set_default_level(Level level) {
  const char* chosen = std::getenv("PERFSHERIFF_LOG");
  logger().set_level(to_spdlog(chosen != nullptr ? parse_name<Level>(chosen) : level));
}

void write(Level level, std::string_view message) {
  if (!logger().should_log(to_spdlog(level))) return;
  // Continuation lines are often a command's output. Indenting them keeps that output from forging
  // log lines.
  std::vector<std::string> lines;
  const std::string safe = redact(message);
  for (const std::string_view line : split(safe, '\n')) lines.push_back(printable(line));
  // A GitHub Actions runner treats "##[" anywhere in a line as a workflow command.
  const std::string text = replace_all(join(lines, "\n    | "), "##[", "## [");
  logger().log(to_spdlog(level), spdlog::string_view_t(text));
}

}  // namespace log
}  // namespace perfsheriff
