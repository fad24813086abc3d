#include "core/git/pin_file.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include <unicode/regex.h>

#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff::git {
namespace {

constexpr std::int32_t kMatchSteps = 5'000;  // In ICU's unit, which is well under a millisecond.
constexpr std::size_t kLongestPin = 255;
constexpr std::size_t kQuotedBytes = 60;

std::unique_ptr<icu::RegexMatcher> compile_pin_pattern(const std::string& pattern) {
  UErrorCode status = U_ZERO_ERROR;
  auto matcher = std::make_unique<icu::RegexMatcher>(icu::UnicodeString::fromUTF8(pattern),
                                                     UREGEX_MULTILINE, status);
  matcher->setTimeLimit(kMatchSteps, status);
  if (status > U_ZERO_ERROR) {
    throw bad_input("'{}' is not a regular expression ({})", printable(pattern),
                    u_errorName(status));
  }
  if (matcher->groupCount() == 0) throw bad_input("'{}' has no group", printable(pattern));
  return matcher;
}

PinText match_pin(const std::string& text, const std::string& pattern, const std::string& origin) {
  icu::UnicodeString input = icu::UnicodeString::fromUTF8(text);
  const std::unique_ptr<icu::RegexMatcher> matcher = compile_pin_pattern(pattern);
  UErrorCode status = U_ZERO_ERROR;
  const bool found = matcher->reset(input).find(status) != 0;
  if (status > U_ZERO_ERROR) {
    throw bad_input_at({origin}, "matching the pin's pattern takes too much time or memory",
                       "Simplify `pin.pattern`");
  }
  if (!found || matcher->start(1, status) < 0) {
    throw bad_input_at({origin},
                       fmt::format("nothing matches the pattern '{}'", printable(pattern)),
                       "Correct the file or `pin.pattern`");
  }
  PinText pin;
  matcher->group(1, status).toUTF8String(pin.name);
  pin.name = std::string(trim(pin.name));
  input.removeBetween(matcher->start(1, status), matcher->end(1, status)).toUTF8String(pin.rest);
  return pin;
}

PinText whole_file_pin(std::string_view text, const std::string& origin) {
  PinText pin;
  for (std::string_view line : split(text, '\n')) {
    line = trim(line.substr(0, line.find('#')));
    if (line.empty()) continue;
    if (!pin.name.empty()) {
      throw bad_input_at({origin}, "it has more than one line",
                         "Give a `pin.pattern` whose first group is the commit or tag");
    }
    pin.name = line;
  }
  return pin;
}

// These rules also keep git from reading the name as an option, a range or an expression.
bool can_name_a_commit(std::string_view name) {
  const auto is_control = [](unsigned char letter) { return letter < ' ' || letter == '\x7f'; };
  return name.size() <= kLongestPin && !name.starts_with('-') &&
         name.find_first_of(" ~^:?*[\\") == std::string_view::npos &&
         name.find("..") == std::string_view::npos && name.find("@{") == std::string_view::npos &&
         std::ranges::none_of(name, is_control);
}

}  // namespace

void check_pin_pattern(const std::string& pattern) { compile_pin_pattern(pattern); }

PinText parse_pin_file(std::string bytes, const std::string& pattern, const std::string& origin) {
  if (bytes.size() > kLargestPinFile) {
    throw bad_input_at({origin}, fmt::format("it is larger than {} MiB", kLargestPinFile >> 20));
  }
  const std::string text = normalize_text(std::move(bytes), origin);
  PinText pin = pattern.empty() ? whole_file_pin(text, origin) : match_pin(text, pattern, origin);
  if (pin.name.empty()) throw bad_input_at({origin}, "it names no commit or tag");
  if (!can_name_a_commit(pin.name)) {
    throw bad_input_at({origin},
                       fmt::format("'{}' is neither a commit nor a tag",
                                   printable(first_bytes(pin.name, kQuotedBytes))),
                       "Give a `pin.pattern` whose first group is the commit or tag");
  }
  return pin;
}

}  // namespace perfsheriff::git
