#include "bot/report/profile_text.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/report/columns.h"
#include "bot/report/or_null.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

// A screenful. The JSON has them all.
constexpr std::size_t kMostRows = 10;

std::string time_of(std::optional<double> seconds) {
  return seconds ? format_value(*seconds, kSeconds) : "";
}

std::string table_of(const std::vector<ProfileChange>& changes) {
  Rows rows{{"function", "calls", "old:", "new:"}};
  for (const ProfileChange& change :
       std::span(changes).first(std::min(changes.size(), kMostRows))) {
    const bool has_calls = change.calls_before || change.calls_after;
    rows.push_back({change.shapes.empty() ? change.name : change.name + " on " + change.shapes,
                    has_calls ? fmt::format("{} → {}", change.calls_before.value_or(0),
                                            change.calls_after.value_or(0))
                              : "",
                    time_of(change.before), time_of(change.after)});
  }
  return aligned(std::move(rows));
}

}  // namespace

std::string profile_text(std::span<const ProfileDifference> differences) {
  std::string text;
  for (const ProfileDifference& one : differences) {
    const std::string place =
        printable(one.cell.empty() ? one.suite : one.suite + " [" + label_of(one.cell) + "]");
    if (!one.failure.empty()) {
      text += fmt::format("\nNo profile of {}: {}\n", place, printable(redact(one.failure)));
      continue;
    }
    text += fmt::format(
        "\nWhere the time went in {}, by self time ({} → {} in all{}):\n{}", place,
        time_of(one.total_before), time_of(one.total_after),
        one.scaled ? ", for the same work" : "",
        one.changes.empty() ? "Nothing stands out from the noise.\n" : table_of(one.changes));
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
                    {"failure", one.failure.empty() ? Json() : Json(redact(one.failure))},
                    {"changes", changes}});
  }
  return dump_json(list);
}

}  // namespace perfsheriff
