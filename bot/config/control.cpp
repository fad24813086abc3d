#include "bot/config/control.h"

#include <algorithm>
#include <optional>

#include "core/base/text.h"

namespace perfsheriff {
namespace {

std::string* part_named(SeriesKey& key, std::string_view name) {
  if (name == "tests") return &key.name;
  if (name == "metric") return &key.metric;
  if (name == "suite") return &key.suite;
  const auto axis = key.cell.find(std::string(name));
  return axis == key.cell.end() ? nullptr : &axis->second;
}

std::optional<SeriesKey> with_pairs(std::string_view control, SeriesKey key) {
  std::string* part = nullptr;
  for (const std::string_view piece : split(control, ',')) {
    const std::size_t equals = piece.find('=');
    std::string* named =
        equals == std::string_view::npos ? nullptr : part_named(key, trim(piece.substr(0, equals)));
    if (named != nullptr) {
      part = named;
      *part = trim(piece.substr(equals + 1));
    } else if (part != nullptr) {
      (*part += ',') += piece;  // A comma within a value.
    } else {
      return std::nullopt;
    }
  }
  return key;
}

}  // namespace

std::string read_control(const Setting& control, const std::set<std::string>& axes) {
  if (!control.is_map()) return control.line();
  std::vector<std::string_view> keys{"tests", "metric", "suite"};
  keys.insert(keys.end(), axes.begin(), axes.end());
  control.allow_keys(keys);
  std::vector<std::string> pairs;
  for (const Setting& entry : control.entries()) pairs.push_back(entry.key() + '=' + entry.line());
  if (pairs.empty()) {
    throw control.fault("it names no control", "Give a metric, a benchmark, or `AXIS=VALUE`");
  }
  return join(pairs, ", ");
}

std::string fill_stars(std::string_view control, std::string_view glob, std::string_view name) {
  std::string filled;
  for (const char letter : control) {
    const std::size_t star = glob.find('*');
    if (letter != '*' || star == std::string_view::npos) {
      filled += letter;
      continue;
    }
    // What comes before the star matches letter for letter, and the star takes all that it can.
    while (!glob.starts_with('*') && !name.empty()) {
      glob.remove_prefix(1);
      name.remove_prefix(1);
    }
    glob.remove_prefix(glob.find('*') + 1);
    std::size_t taken = name.size();
    while (taken > 0 && !glob_match(glob, name.substr(taken))) --taken;
    filled += name.substr(0, taken);
    name.remove_prefix(taken);
  }
  return filled;
}

std::vector<SeriesKey> control_candidates(std::string_view control, const SeriesKey& series) {
  std::vector<SeriesKey> candidates;
  if (auto key = with_pairs(control, series)) candidates.push_back(*std::move(key));
  candidates.emplace_back(series).metric = control;
  candidates.emplace_back(series).name = control;
  for (const auto& axis : series.cell) candidates.emplace_back(series).cell[axis.first] = control;
  return candidates;
}

}  // namespace perfsheriff
