#include "bot/github/ownership.h"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::github {
namespace {

struct OwnerRule {
  std::vector<std::string> segments;  // Globs. "**" matches any number of directories.
  std::vector<std::string> owners;
};

// Splits a line at whitespace, except at a space that a backslash escapes. Drops a # comment.
std::vector<std::string> split_rule(std::string_view line) {
  std::vector<std::string> words(1);
  for (std::size_t at = 0; at < line.size() && line[at] != '#'; ++at) {
    if (line.substr(at).starts_with("\\ ")) {
      words.back() += line[++at];
    } else if (line[at] == ' ' || line[at] == '\t' || line[at] == '\r') {
      words.emplace_back();
    } else {
      words.back() += line[at];
    }
  }
  std::erase(words, "");
  return words;
}

// Converts a pattern into globs for the segments of a whole path. They match if the pattern names
// the file or a directory above it.
std::vector<std::string> pattern_segments(std::string_view pattern) {
  const bool directory = pattern.ends_with('/');
  if (directory) pattern.remove_suffix(1);
  std::vector<std::string> segments;
  if (pattern.find('/') == std::string_view::npos) segments.emplace_back("**");
  for (const std::string_view part : split(pattern, '/')) {
    if (!part.empty()) segments.emplace_back(part);
  }
  if (directory) segments.emplace_back("*");
  // Unlike in gitignore, "docs/*" does not match files in subdirectories.
  if (directory || !pattern.ends_with("/*")) segments.emplace_back("**");
  return segments;
}

bool matches(const std::vector<std::string>& segments, const std::vector<std::string_view>& path) {
  // reached[n] says whether the globs so far match the first n parts of the path.
  std::vector<char> reached(path.size() + 1);
  reached[0] = 1;
  for (const std::string& segment : segments) {
    if (segment == "**") {
      std::fill(std::ranges::find(reached, 1), reached.end(), 1);
      continue;
    }
    for (std::size_t length = path.size(); length > 0; --length) {
      reached[length] = reached[length - 1] != 0 && glob_match(segment, path[length - 1]) ? 1 : 0;
    }
    reached[0] = 0;
  }
  return reached.back() != 0;
}

std::vector<OwnerRule> parse_codeowners(std::string_view text) {
  std::vector<OwnerRule> entries;
  for (const std::string_view line : split(text, '\n')) {
    std::vector<std::string> words = split_rule(line);
    if (words.empty() || words[0].starts_with('!') || words[0].find('[') != std::string::npos) {
      continue;
    }
    OwnerRule entry{.segments = pattern_segments(words[0]),
                    .owners = {words.begin() + 1, words.end()}};
    const auto has_at = [](const std::string& word) { return word.find('@') != std::string::npos; };
    if (!std::ranges::all_of(entry.owners, has_at)) continue;  // GitHub skips invalid lines.
    // An e-mail address cannot be mentioned.
    std::erase_if(entry.owners, [](const std::string& owner) { return !owner.starts_with('@'); });
    entries.push_back(std::move(entry));
  }
  return entries;
}

// The trailers that PyTorch's bot, Meta's export, ghstack and Node.js's tools write, in lower case.
constexpr std::array kTrailers{
    "pull request resolved:", "pull-request-resolved:", "pull-request:", "pr-url:"};

// Returns the number if the line is a trailer with the URL of a pull request in `repo`, else 0.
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

PullRequestReference reference_in_subject(std::string_view subject) {
  constexpr std::string_view kOpening = " (#";
  const std::size_t at = subject.rfind(kOpening);
  if (at == std::string_view::npos || at == 0 || !subject.ends_with(')')) return {};
  const std::size_t first = at + kOpening.size();
  const std::string_view digits = subject.substr(first, subject.size() - 1 - first);
  return {parse_integer<std::int64_t>(digits).value_or(0),
          std::string(trim(subject.substr(0, at)))};
}

}  // namespace

std::vector<std::string> code_owners(std::string_view codeowners,
                                     const std::vector<std::string>& paths) {
  const std::vector<OwnerRule> entries = parse_codeowners(codeowners);
  std::vector<std::string> owners;
  std::map<std::string, int> files_owned;
  for (const std::string& path : paths) {
    const std::vector<std::string_view> parts = split(path, '/');
    const auto last = std::find_if(entries.rbegin(), entries.rend(), [&](const OwnerRule& entry) {
      return matches(entry.segments, parts);
    });
    if (last == entries.rend()) continue;
    for (const std::string& owner : last->owners) {
      if (files_owned[owner]++ == 0) owners.push_back(owner);
    }
  }
  std::ranges::stable_sort(owners, std::ranges::greater(),
                           [&](const std::string& owner) { return files_owned[owner]; });
  return owners;
}

std::vector<PullRequestReference> referenced_pull_requests(std::string_view message,
                                                           std::string_view repo) {
  PullRequestReference in_subject =
      reference_in_subject(trim(message.substr(0, message.find('\n'))));
  // A relanded change may quote its earlier trailer, so use the last one, which the merge bot
  // added.
  std::int64_t in_trailer = 0;
  for (const std::string_view line : split(message, '\n')) {
    const std::int64_t number = number_in_trailer(line, repo);
    if (number <= 0) continue;
    if (number == in_subject.number) return {{number}};
    in_trailer = number;
  }
  std::vector<PullRequestReference> references;
  if (in_subject.number > 0) references.push_back(std::move(in_subject));
  if (in_trailer > 0) references.push_back({in_trailer});
  return references;
}

}  // namespace perfsheriff::github
