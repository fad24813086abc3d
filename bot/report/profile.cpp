#include "bot/report/profile.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "bot/report/json.h"
#include "bot/report/markdown.h"
#include "bot/report/rows.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

double added_time(const ProfileChange& change) {
  return change.after.value_or(0) - change.before.value_or(0);
}

bool has_calls(const ProfileChange& change) { return change.calls_before || change.calls_after; }

std::string time_cell(std::optional<double> seconds) {
  return seconds ? format_value(*seconds, kSeconds) : "";
}

std::string calls_cell(const ProfileChange& change) {
  if (!has_calls(change)) return {};
  return fmt::format("{} → {}", change.calls_before.value_or(0), change.calls_after.value_or(0));
}

std::string profiled_cell(const ProfileDifference& difference) {
  const std::string suite = markdown::code(difference.suite);
  return difference.cell.empty() ? suite
                                 : suite + " with " + markdown::code(label_of(difference.cell));
}

std::string total_times(const ProfileDifference& difference) {
  return fmt::format("{} → {} in all, the median of {} rounds", time_cell(difference.total_before),
                     time_cell(difference.total_after), difference.rounds);
}

std::string profile_row(const ProfileChange& change, bool with_calls) {
  std::vector cells{markdown::code(change.name)};
  if (!change.shapes.empty()) cells.front() += " on " + markdown::code(change.shapes);
  if (with_calls) cells.push_back(calls_cell(change));
  cells.push_back(time_cell(change.before));
  cells.push_back(time_cell(change.after));
  return markdown::row(cells);
}

std::string profile_table(const ProfileDifference& difference, std::size_t rows) {
  const auto shown = first_of(difference.changes, rows);
  const bool with_calls = std::ranges::any_of(shown, has_calls);
  std::vector<std::string> headings{"Where the time went", "Before:", "After:"};
  if (with_calls) headings.insert(headings.begin() + 1, "Calls");
  std::string table = markdown::heading(headings);
  for (const ProfileChange& change : shown) table += profile_row(change, with_calls);

  std::string note =
      fmt::format("Self times in {}: {}.", profiled_cell(difference), total_times(difference));
  if (difference.scaled) note += " It runs for a fixed time, so they are scaled to equal work.";
  if (const std::size_t hidden = difference.changes.size() - shown.size(); hidden > 0) {
    note += fmt::format(" Not shown: {}.", pluralize(hidden, "smaller change"));
  }
  return markdown::paragraphs({table, note});
}

std::string profile_section(const ProfileDifference& difference, std::size_t rows) {
  if (!difference.failure.empty()) {
    return fmt::format("No profile of {}: {}", profiled_cell(difference),
                       markdown::text(difference.failure));
  }
  if (!difference.changes.empty()) return profile_table(difference, rows);
  return fmt::format("In the profile of {}, nothing stands out from the noise ({}).",
                     profiled_cell(difference), total_times(difference));
}

// The table is cut to fit a screen. The JSON is complete.
constexpr std::size_t kMostFunctionRows = 10;

std::string profile_text_table(const std::vector<ProfileChange>& changes) {
  TextTable rows{{"function", "calls", "old:", "new:"}};
  for (const ProfileChange& change : first_of(changes, kMostFunctionRows)) {
    rows.push_back({change.shapes.empty() ? change.name : change.name + " on " + change.shapes,
                    calls_cell(change), time_cell(change.before), time_cell(change.after)});
  }
  return format_table(std::move(rows));
}

}  // namespace

std::string profile_summary(std::span<const ProfileDifference> differences) {
  const auto found =
      std::ranges::find_if(differences, [](const auto& one) { return !one.changes.empty(); });
  if (found == differences.end()) return "";
  std::map<std::string, double> by_name;
  double named = 0;
  for (const ProfileChange& change : found->changes) {
    by_name[change.name] += added_time(change);
    named += added_time(change);
  }
  // The direction comes from the listed changes, because the totals also hold the noise of every
  // other function.
  const double sign = named < 0 ? -1 : 1;
  const auto& [name, added] =
      *std::ranges::max_element(by_name, {}, [&](const auto& one) { return sign * one.second; });
  const double whole = std::max(sign * named, sign * (found->total_after - found->total_before));
  return fmt::format("{} of the {} time is in {}.",
                     2 * sign * added > whole ? "Most" : "The largest part",
                     named < 0 ? "saved" : "added", markdown::code(name));
}

std::string profile_tables(std::span<const ProfileDifference> differences, std::size_t rows) {
  std::vector<std::string> sections;
  std::string last_failure;
  for (const ProfileDifference& difference : differences) {
    // A missing profiler fails every cell with the same message, which is shown once.
    if (!difference.failure.empty() && difference.failure == last_failure) continue;
    last_failure = difference.failure;
    sections.push_back(profile_section(difference, rows));
  }
  return markdown::paragraphs(sections);
}

std::string profile_text(std::span<const ProfileDifference> differences) {
  std::string text;
  for (const ProfileDifference& one : differences) {
    const std::string place =
        printable(one.cell.empty() ? one.suite : one.suite + " [" + label_of(one.cell) + "]");
    if (!one.failure.empty()) {
      text += fmt::format("\nNo profile of {}: {}\n", place, printable(redact(one.failure)));
      continue;
    }
    text += fmt::format("\nWhere the time went in {}, by self time ({} → {} in all{}):\n{}", place,
                        time_cell(one.total_before), time_cell(one.total_after),
                        one.scaled ? ", for the same work" : "",
                        one.changes.empty() ? "Nothing stands out from the noise.\n"
                                            : profile_text_table(one.changes));
  }
  return text;
}

std::string profile_json(std::span<const ProfileDifference> differences) {
  Json list = Json::array();
  for (const ProfileDifference& one : differences) {
    Json changes = Json::array();
    for (const ProfileChange& change : one.changes) {
      changes.push_back({{"name", change.name},
                         {"shapes", change.shapes},
                         {"old_calls", or_null(change.calls_before)},
                         {"new_calls", or_null(change.calls_after)},
                         {"old", or_null(change.before)},
                         {"new", or_null(change.after)}});
    }
    list.push_back({{"suite", one.suite},
                    {"cell", one.cell},
                    {"failure", or_null(redact(one.failure))},
                    {"changes", changes}});
  }
  return dump_json(list);
}

}  // namespace perfsheriff
