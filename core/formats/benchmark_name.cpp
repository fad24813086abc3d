#include "core/formats/benchmark_name.h"

#include <map>
#include <unordered_set>

#include <fmt/core.h>

namespace perfsheriff::formats {
namespace {

template <class Wanted>
std::string format_name(const BenchmarkName& name, Wanted wanted) {
  std::string text = name.bare;
  for (const Qualifier& qualifier : name.qualifiers) {
    if (wanted(qualifier)) text.insert(qualifier.in_front ? 0 : text.size(), qualifier.text);
  }
  return text;
}

// The benchmarks that share a bare name.
struct SameNameGroup {
  std::size_t count = 0;
  std::map<std::string_view, std::size_t> uses;  // How many of them have each qualifier.

  bool differ_in(const Qualifier& qualifier) const { return uses.at(qualifier.text) < count; }
};

}  // namespace

BenchmarkName& BenchmarkName::add_parenthesized(std::string_view text) {
  if (!text.empty()) qualifiers.push_back({fmt::format(" ({})", text)});
  return *this;
}

BenchmarkName& BenchmarkName::add_parameter(std::string_view key, std::string_view value,
                                            Qualifier::Use use) {
  if (!value.empty()) qualifiers.push_back({fmt::format(" {}={}", key, value), use});
  return *this;
}

BenchmarkName& BenchmarkName::add_ordinal(std::size_t ordinal) {
  qualifiers.push_back({fmt::format(" #{}", ordinal), Qualifier::Use::TieBreak});
  return *this;
}

std::string BenchmarkName::in_full() const {
  return format_name(*this, [](const Qualifier&) { return true; });
}

std::string with_place(std::string_view name, std::string_view identity) {
  const std::size_t open = identity.rfind(" (");
  const bool has_place = identity.ends_with(')') && open != std::string_view::npos;
  const std::string_view place = has_place ? identity.substr(open) : "";
  return fmt::format("{}{}", name, name.ends_with(place) ? "" : place);
}

void shorten_names(std::vector<Measurement>& measurements,
                   const std::unordered_map<std::string, BenchmarkName>& qualified) {
  if (qualified.empty()) return;
  std::unordered_set<std::string> taken;
  for (const Measurement& measurement : measurements) taken.insert(measurement.name);
  std::unordered_map<std::string_view, SameNameGroup> groups;
  for (const auto& [full, name] : qualified) {
    const auto [group, added] = groups.try_emplace(name.bare);
    // A benchmark without qualifiers belongs to the group too.
    if (added && taken.contains(name.bare)) ++group->second.count;
    ++group->second.count;
    for (const Qualifier& qualifier : name.qualifiers) ++group->second.uses[qualifier.text];
  }

  std::unordered_map<const BenchmarkName*, std::string> shortest;
  for (Measurement& measurement : measurements) {
    const auto found = qualified.find(measurement.name);
    if (found == qualified.end()) continue;
    const BenchmarkName& name = found->second;
    const SameNameGroup& group = groups.at(name.bare);
    const auto [shown, added] = shortest.try_emplace(&name);
    if (added) {
      shown->second = format_name(name, [&](const Qualifier& qualifier) {
        return qualifier.use == Qualifier::Use::Always || group.differ_in(qualifier);
      });
      if (!taken.insert(shown->second).second) shown->second = measurement.name;
    }
    measurement.name = shown->second;
    measurement.identity = format_name(name, [&](const Qualifier& qualifier) {
      return qualifier.use != Qualifier::Use::TieBreak || group.differ_in(qualifier);
    });
    if (measurement.identity == measurement.name) measurement.identity.clear();
    if (measurement.selector.empty()) measurement.selector = name.bare;
    if (measurement.selector == measurement.name) measurement.selector.clear();
  }
}

}  // namespace perfsheriff::formats
