// Logging, and the masking of secrets in logs and other output. Log messages go to standard error,
// with secrets masked and control characters escaped. PERFSHERIFF_LOG=debug|info|warning|error sets
// the level.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "core/base/names.h"

namespace perfsheriff {

// Makes `redact`, and therefore every later log message, mask this value.
void register_secret(std::string secret);
// Replaces registered secrets, and the credentials in any URL, with "***".
std::string redact(std::string_view text);

// Redacts text that arrives in chunks, where a secret may be split between two chunks.
class StreamRedactor {
 public:
  // Returns the redacted complete lines, and buffers the rest.
  std::string add(std::string_view text);
  // Returns the redacted remainder.
  std::string finish();

 private:
  std::string pending_;
};

namespace log {

enum class Level { Debug, Info, Warning, Error };
constexpr auto names_of(Level) { return names("debug", "info", "warning", "error"); }

// Sets the log level. PERFSHERIFF_LOG overrides it.
void set_default_level(Level level);
void write(Level level, std::string_view message);

template <class... Args>
void debug(fmt::format_string<Args...> text, Args&&... args) {
  write(Level::Debug, fmt::format(text, std::forward<Args>(args)...));
}

template <class... Args>
void info(fmt::format_string<Args...> text, Args&&... args) {
  write(Level::Info, fmt::format(text, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> text, Args&&... args) {
  write(Level::Warning, fmt::format(text, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> text, Args&&... args) {
  write(Level::Error, fmt::format(text, std::forward<Args>(args)...));
}

}  // namespace log
}  // namespace perfsheriff
