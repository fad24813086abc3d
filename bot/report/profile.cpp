#include "bot/report/profile.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "bot/report/json.h"
#include "bot/report/markdown.h"
#include "bot/report/rows.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::report {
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

std::string as_it_is(std::string_view name) { return std::string(name); }

// Such as "registers 32 → 255, block 256 → 32". Empty if no known setting differs.
std::string launch_changes(const ProfileChange& change) {
  const LaunchSettings& before = change.launch_before;
  const LaunchSettings& after = change.launch_after;
  const auto count = [](std::optional<std::int64_t> number, std::string_view unit) {
    return number ? fmt::format("{}{}", *number, unit) : "";
  };
  const auto dimensions = [](std::vector<std::int64_t> sizes) {
    while (sizes.size() > 1 && sizes.back() == 1) sizes.pop_back();
    return fmt::format("{}", fmt::join(sizes, "×"));
  };
  std::vector<std::string> parts;
  const auto add = [&](std::string_view setting, const std::string& from, const std::string& to) {
    if (from.empty() || to.empty() || from == to) return;
    parts.push_back(fmt::format("{} {} → {}", setting, from, to));
  };
  add("registers", count(before.registers, ""), count(after.registers, ""));
  add("grid", dimensions(before.grid), dimensions(after.grid));
  add("block", dimensions(before.block), dimensions(after.block));
  add("shared memory", count(before.shared_bytes, " B"), count(after.shared_bytes, " B"));
  return join(parts, ", ");
}

std::string row_label(const ProfileChange& change, const Quote& quote) {
  if (change.activity == Activity::GpuIdle) {
    return change.shapes.empty() ? "GPU idle" : "GPU idle, waiting for " + quote(change.shapes);
  }
  std::string label = quote(change.name);
  if (!change.name_before.empty()) label += fmt::format(" (was {})", quote(change.name_before));
  // Inductor gives a kernel and the operator that launches it the same name.
  std::string_view shapes = change.shapes;
  if (shapes.substr(0, shapes.find(' ')) == change.name) {
    shapes = trim(shapes.substr(change.name.size()));
  }
  if (!shapes.empty()) label += " on " + quote(shapes);
  if (change.caller) label += " under " + quote(change.caller->name);
  const std::string launch = launch_changes(change);
  return launch.empty() ? label : label + ": " + launch;
}

std::string gpu_times(const ProfileDifference& difference) {
  if (!difference.gpu_before || !difference.gpu_after) return "";
  const auto part = [&](double GpuTime::* member) {
    return fmt::format("{} → {}", time_cell(*difference.gpu_before.*member),
                       time_cell(*difference.gpu_after.*member));
  };
  return fmt::format("On the GPU: kernels {}, copies {}, idle {}.", part(&GpuTime::kernels),
                     part(&GpuTime::copies), part(&GpuTime::idle));
}

// The sentences that follow a profile, each after a space.
std::string remarks(const ProfileDifference& difference, const Quote& quote) {
  std::string text = gpu_times(difference);
  if (!text.empty()) text.insert(0, " ");
  if (!difference.remark.empty()) text += fmt::format(" Note: {}.", quote(difference.remark));
  return text;
}

std::string profile_row(const ProfileChange& change, bool with_calls) {
  std::vector cells{row_label(change, markdown::code)};
  if (with_calls) cells.push_back(calls_cell(change));
  cells.push_back(time_cell(change.before));
  cells.push_back(time_cell(change.after));
  return markdown::row(cells);
}

std::string change_table(std::span<const ProfileChange> shown) {
  const bool with_calls = std::ranges::any_of(shown, has_calls);
  std::vector<std::string> headings{"Where the time went", "Before:", "After:"};
  if (with_calls) headings.insert(headings.begin() + 1, "Calls");
  std::string table = markdown::heading(headings);
  for (const ProfileChange& change : shown) table += profile_row(change, with_calls);
  return table;
}

std::string profile_table(const ProfileDifference& difference, std::size_t rows) {
  const auto shown = first_of(difference.changes, rows);
  std::string note =
      fmt::format("Self times in {}: {}.", profiled_cell(difference), total_times(difference));
  if (difference.scaled) note += " It runs for a fixed time, so they are scaled to equal work.";
  if (const std::size_t hidden = difference.changes.size() - shown.size(); hidden > 0) {
    note += fmt::format(" Not shown: {}.", pluralize(hidden, "smaller change"));
  }
  return markdown::paragraphs({change_table(shown), note + remarks(difference, markdown::text)});
}

std::string profile_section(const ProfileDifference& difference, std::size_t rows) {
  if (!difference.failure.empty()) {
    return fmt::format("No profile of {}: {}", profiled_cell(difference),
                       markdown::text(difference.failure));
  }
  if (!difference.changes.empty()) return profile_table(difference, rows);
  return fmt::format("In the profile of {}, nothing stands out from the noise ({}).{}",
                     profiled_cell(difference), total_times(difference),
                     remarks(difference, markdown::text));
}

// The table is cut to fit a screen. The JSON is complete.
constexpr std::size_t kMostFunctionRows = 10;

std::string profile_text_table(const std::vector<ProfileChange>& changes) {
  TextTable rows{{"function", "calls", "old:", "new:"}};
  for (const ProfileChange& change : first_of(changes, kMostFunctionRows)) {
    rows.push_back({row_label(change, as_it_is), calls_cell(change), time_cell(change.before),
                    time_cell(change.after)});
  }
  return format_table(std::move(rows));
}

// What else is known of why this function takes longer, to end a sentence about it.
std::string cause_clause(const ProfileChange& change) {
  if (const std::string launch = launch_changes(change); !launch.empty()) {
    return fmt::format(" ({})", launch);
  }
  if (!change.caller || !change.caller->alone) return "";
  return fmt::format(
      ", which now gets {} from {}. Its other calls take as long as before",
      added_time(change) < 0 ? "fewer calls or less work" : "more calls or more work",
      markdown::code(change.caller->name));
}

Json launch_json(const LaunchSettings& launch) {
  if (launch == LaunchSettings()) return nullptr;
  return {{"registers", or_null(launch.registers)},
          {"shared_bytes", or_null(launch.shared_bytes)},
          {"grid", launch.grid},
          {"block", launch.block}};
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
  const std::string part =
      fmt::format("{} of the {} time", 2 * sign * added > whole ? "Most" : "The largest part",
                  named < 0 ? "saved" : "added");
  const ProfileChange& largest = *std::ranges::find(found->changes, name, &ProfileChange::name);
  if (largest.activity == Activity::GpuIdle) {
    return fmt::format("The GPU now waits {}for the host. {} is idle time.",
                       named < 0 ? "less " : "", part);
  }
  return fmt::format("{} is in {}{}.", part, markdown::code(name), cause_clause(largest));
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
    const std::string more = remarks(one, printable);
    if (!more.empty()) text += more.substr(1) + '\n';
  }
  return text;
}

Json profile_json(std::span<const ProfileDifference> differences) {
  Json list = Json::array();
  for (const ProfileDifference& one : differences) {
    Json changes = Json::array();
    for (const ProfileChange& change : one.changes) {
      changes.push_back({{"name", change.name},
                         {"shapes", change.shapes},
                         {"old_calls", or_null(change.calls_before)},
                         {"new_calls", or_null(change.calls_after)},
                         {"old", or_null(change.before)},
                         {"new", or_null(change.after)},
                         {"activity", name_of(change.activity)},
                         {"binary", or_null(change.binary)},
                         {"source", or_null(change.source)},
                         {"caller", change.caller ? Json(change.caller->name) : Json()},
                         {"old_name", or_null(change.name_before)},
                         {"old_launch", launch_json(change.launch_before)},
                         {"new_launch", launch_json(change.launch_after)}});
    }
    list.push_back({{"suite", one.suite},
                    {"cell", one.cell},
                    {"failure", or_null(redact(one.failure))},
                    {"changes", changes}});
  }
  return list;
}

}  // namespace perfsheriff::report
