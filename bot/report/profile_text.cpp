#include "bot/report/profile_text.h"

#include <fmt/core.h>

#include "bot/report/columns.h"
#include "bot/report/first_of.h"
#include "bot/report/or_null.h"
#include "bot/report/profile.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// A screenful. The JSON has them all.
constexpr std::size_t kMostFunctionRows = 10;

std::string table_of(const std::vector<ProfileChange>& changes) {
  Rows rows{{"function", "calls", "old:", "new:"}};
  for (const ProfileChange& change : first_of(changes, kMostFunctionRows)) {
    rows.push_back({change.shapes.empty() ? change.name : change.name + " on " + change.shapes,
                    calls_cell(change), time_cell(change.before), time_cell(change.after)});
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
        time_cell(one.total_before), time_cell(one.total_after),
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
                    {"failure", or_null(redact(one.failure))},
                    {"changes", changes}});
  }
  return dump_json(list);
}

}  // namespace perfsheriff
