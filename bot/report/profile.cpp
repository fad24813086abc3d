#include "bot/report/profile.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "bot/report/first_of.h"
#include "bot/report/markdown.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

double added_by(const ProfileChange& change) {
  return change.after.value_or(0) - change.before.value_or(0);
}

bool has_calls(const ProfileChange& change) { return change.calls_before || change.calls_after; }

std::string place_of(const ProfileDifference& difference) {
  const std::string suite = markdown::code(difference.suite);
  return difference.cell.empty() ? suite
                                 : suite + " with " + markdown::code(label_of(difference.cell));
}

std::string whole_of(const ProfileDifference& difference) {
  return fmt::format("{} → {} in all, the median of {} rounds", time_cell(difference.total_before),
                     time_cell(difference.total_after), difference.rounds);
}

std::string row_of(const ProfileChange& change, bool with_calls) {
  std::vector cells{markdown::code(change.name)};
  if (!change.shapes.empty()) cells.front() += " on " + markdown::code(change.shapes);
  if (with_calls) cells.push_back(calls_cell(change));
  cells.push_back(time_cell(change.before));
  cells.push_back(time_cell(change.after));
  return markdown::row(cells);
}

std::string table_of(const ProfileDifference& difference, std::size_t rows) {
  const auto shown = first_of(difference.changes, rows);
  const bool with_calls = std::ranges::any_of(shown, has_calls);
  std::vector<std::string> headings{"Where the time went", "Before:", "After:"};
  if (with_calls) headings.insert(headings.begin() + 1, "Calls");
  std::string table = markdown::heading(headings);
  for (const ProfileChange& change : shown) table += row_of(change, with_calls);

  std::string note =
      fmt::format("Self times in {}: {}.", place_of(difference), whole_of(difference));
  if (difference.scaled) note += " It runs for a fixed time, so they are scaled to equal work.";
  if (const std::size_t hidden = difference.changes.size() - shown.size(); hidden > 0) {
    note += fmt::format(" Not shown: {}.", count_of(hidden, "smaller change"));
  }
  return markdown::paragraphs({table, note});
}

std::string section_of(const ProfileDifference& difference, std::size_t rows) {
  if (!difference.failure.empty()) {
    return fmt::format("No profile of {}: {}", place_of(difference),
                       markdown::text(difference.failure));
  }
  if (!difference.changes.empty()) return table_of(difference, rows);
  return fmt::format("In the profile of {}, nothing stands out from the noise ({}).",
                     place_of(difference), whole_of(difference));
}

}  // namespace

std::string time_cell(std::optional<double> seconds) {
  return seconds ? format_value(*seconds, kSeconds) : "";
}

std::string calls_cell(const ProfileChange& change) {
  if (!has_calls(change)) return {};
  return fmt::format("{} → {}", change.calls_before.value_or(0), change.calls_after.value_or(0));
}

std::string profile_summary(std::span<const ProfileDifference> differences) {
  const auto found =
      std::ranges::find_if(differences, [](const auto& one) { return !one.changes.empty(); });
  if (found == differences.end()) return "";
  std::map<std::string, double> by_name;
  double named = 0;
  for (const ProfileChange& change : found->changes) {
    by_name[change.name] += added_by(change);
    named += added_by(change);
  }
  // The direction is that of the named changes: the totals hold the noise of all the rest.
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
    // A missing profiler fails every cell in the same words.
    if (!difference.failure.empty() && difference.failure == last_failure) continue;
    last_failure = difference.failure;
    sections.push_back(section_of(difference, rows));
  }
  return markdown::paragraphs(sections);
}

}  // namespace perfsheriff
