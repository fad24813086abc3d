#include "bot/github/landing.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/base/digits.h"
#include "core/base/text.h"

namespace perfsheriff::github {
namespace {

// In lower case, as PyTorch's bot, Meta's export, ghstack and Node.js's tools write them.
constexpr std::array kTrailers{
    "pull request resolved:", "pull-request-resolved:", "pull-request:", "pr-url:"};

// 0 unless the line is a trailer with the URL of one of that repository's pull requests.
std::int64_t number_in_trailer(std::string_view line, std::string_view repo) {
  const std::string lower = to_lower(trim(line));
  const auto starts = [&](const char* trailer) { return lower.starts_with(trailer); };
  const std::string path = fmt::format("/{}/pull/", to_lower(repo));
  const std::size_t at = lower.find(path);
  if (std::ranges::none_of(kTrailers, starts) || at == std::string::npos) return 0;
  const std::string_view rest = std::string_view(lower).substr(at + path.size());
  return parse_integer<std::int64_t>(rest.substr(0, rest.find_first_not_of("0123456789")))
      .value_or(0);
}

Landing landing_in_subject(std::string_view subject) {
  constexpr std::string_view kOpening = " (#";
  const std::size_t at = subject.rfind(kOpening);
  if (at == std::string_view::npos || at == 0 || !subject.ends_with(')')) return {};
  const std::size_t first = at + kOpening.size();
  const std::string_view digits = subject.substr(first, subject.size() - 1 - first);
  return {parse_integer<std::int64_t>(digits).value_or(0),
          std::string(trim(subject.substr(0, at)))};
}

}  // namespace

std::vector<Landing> landings_in(std::string_view message, std::string_view repo) {
  Landing in_subject = landing_in_subject(trim(message.substr(0, message.find('\n'))));
  // A change that lands again may quote the earlier trailer. The bot's own comes last.
  std::int64_t in_trailer = 0;
  for (const std::string_view line : split(message, '\n')) {
    const std::int64_t number = number_in_trailer(line, repo);
    if (number <= 0) continue;
    if (number == in_subject.number) return {{number}};
    in_trailer = number;
  }
  std::vector<Landing> landings;
  if (in_subject.number > 0) landings.push_back(std::move(in_subject));
  if (in_trailer > 0) landings.push_back({in_trailer});
  return landings;
}

}  // namespace perfsheriff::github
