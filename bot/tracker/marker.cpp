#include "bot/tracker/marker.h"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.h"

namespace perfsheriff::tracker {
namespace {

constexpr std::string_view kStart = "<!-- perfsheriff ";
constexpr std::string_view kEnd = " -->";

std::string marker_prefix(std::string_view project, std::string_view kind) {
  return fmt::format("{}{} {} ", kStart, net::percent_encode(project), kind);
}

// GitHub's editor ends lines with CR LF.
std::string_view without_line_end(std::string_view line) {
  return line.substr(0, line.find_last_not_of("\r ") + 1);
}

// Parses "<!-- perfsheriff PROJECT end STANDING TITLE LABEL… -->". `start` is the part before
// STANDING.
std::optional<IssueStamp> read_stamp(std::string_view line, std::string_view start) {
  if (!line.starts_with(start) || !line.substr(start.size()).ends_with(kEnd)) return std::nullopt;
  const auto words =
      split(line.substr(start.size(), line.size() - start.size() - kEnd.size()), ' ');
  const auto standings = names_of(github::IssueState{});
  if (words.size() < 2 || std::ranges::count(standings, words[0]) == 0) return std::nullopt;
  return IssueStamp{.state = parse_name<github::IssueState>(words[0]),
                    .title = std::string(words[1]),
                    .labels = {words.begin() + 2, words.end()}};
}

}  // namespace

std::string make_marker(std::string_view project, std::string_view kind, std::string_view key) {
  return fmt::format("{}{}{}", marker_prefix(project, kind), net::percent_encode(key), kEnd);
}

bool has_marker(std::string_view body, std::string_view marker) {
  return std::ranges::any_of(
      split(body, '\n'), [&](std::string_view line) { return without_line_end(line) == marker; });
}

std::optional<std::string> project_marked_in(std::string_view body) {
  for (const std::string_view line : split(body, '\n')) {
    if (!line.starts_with(kStart)) continue;
    return net::percent_decode(split(line.substr(kStart.size()), ' ').front());
  }
  return std::nullopt;
}

std::optional<std::string> case_marked_in(std::string_view body) {
  for (const std::string_view line : split(body, '\n')) {
    if (!line.starts_with(kStart)) continue;
    const auto words = split(without_line_end(line).substr(kStart.size() - 1), ' ');
    if (words.size() == 5 && words[2] == "case") return net::percent_decode(words[3]);
  }
  return std::nullopt;
}

std::string short_digest(std::string_view text) { return short_hash(trim(text)).substr(0, 8); }

IssueBody parse_issue_body(std::string_view body, std::string_view project,
                           std::string_view marker) {
  const std::string start = marker_prefix(project, "end");
  IssueBody parts{.before = std::string(body)};
  std::size_t opened_at = std::string::npos;
  std::size_t at = 0;
  for (const std::string_view line : split(body, '\n')) {
    if (without_line_end(line) == marker) opened_at = at;
    if (std::optional<IssueStamp> stamp = read_stamp(without_line_end(line), start)) {
      parts.stamp = std::move(stamp);
      if (opened_at != std::string::npos) {
        parts.before = body.substr(0, opened_at);
        parts.after = body.substr(at + without_line_end(line).size());
      }
      opened_at = std::string::npos;
    }
    at += line.size() + 1;
  }
  return parts;
}

std::string format_issue_body(const IssueBody& parts, std::string_view project,
                              std::string_view marker, std::string_view text) {
  const IssueStamp stamp = parts.stamp.value_or(IssueStamp{});
  std::vector<std::string> words{std::string(name_of(stamp.state)), stamp.title};
  words.insert(words.end(), stamp.labels.begin(), stamp.labels.end());
  const bool on_a_new_line = parts.before.empty() || parts.before.ends_with('\n');
  return fmt::format("{}{}{}\n\n{}\n\n{}{}{}{}", parts.before, on_a_new_line ? "" : "\n\n", marker,
                     trim(text), marker_prefix(project, "end"), join(words, " "), kEnd,
                     parts.after);
}

}  // namespace perfsheriff::tracker
