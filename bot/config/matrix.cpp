#include "bot/config/matrix.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

namespace perfsheriff {
namespace {

constexpr std::size_t kMostCells = 256;  // As in Actions.
// Before `exclude`, which may thin a large product out.
constexpr std::size_t kMostCombinations = 16 * kMostCells;
constexpr const char* kCores = "cores";
constexpr const char* kExplainOnly = "explain_only";

using Axes = std::map<std::string, std::vector<std::string_view>>;

Error too_many_cells(const Setting& matrix) {
  return matrix.fault(fmt::format("it has more than {} cells", kMostCells),
                      "Drop some values, or split the suite");
}

void set_value(Workload& workload, const std::string& axis, const Setting& value) {
  workload.cell[axis] = value.text_or_empty().empty() ? "" : value.line();
  if (axis == kCores) workload.cores = read_suite_cores(value);
}

std::vector<std::string_view> values_of(const Setting& axis) {
  std::vector<std::string_view> values;
  for (const Setting& value : axis.items()) {
    if (std::ranges::find(values, value.text_or_empty()) != values.end()) {
      throw value.fault("this value is given twice", "Keep one");
    }
    values.emplace_back(value.text_or_empty());
    if (values.size() > kMostCombinations) throw too_many_cells(axis);
  }
  if (values.empty()) throw axis.fault("the axis has no values", "List some, or remove it");
  return values;
}

std::vector<Workload> multiply(const std::vector<Workload>& workloads, const Setting& axis) {
  const std::vector<Setting> values = axis.items();
  if (workloads.size() * values.size() > kMostCombinations) throw too_many_cells(axis);
  std::vector<Workload> product;
  for (const Workload& workload : workloads) {
    for (const Setting& value : values)
      set_value(product.emplace_back(workload), axis.key(), value);
  }
  return product;
}

// Whether `values` has the cell's own value on each of the matrix's axes that it names.
bool agrees(const Cell& cell, std::span<const Setting> values, const Axes& axes) {
  return std::ranges::all_of(values, [&](const Setting& value) {
    return !axes.contains(value.key()) || cell.at(value.key()) == value.text_or_empty();
  });
}

std::vector<Setting> values_in(const Setting& entry) {
  std::vector<Setting> values = entry.entries();
  if (values.empty()) throw entry.fault("the entry is empty", "Give `axis: value`, or remove it");
  return values;
}

void exclude(std::vector<Workload>& workloads, const Setting& entry, const Axes& axes) {
  std::vector<std::string_view> names;
  for (const auto& axis : axes) names.emplace_back(axis.first);
  entry.allow_keys(names);
  const std::vector<Setting> values = values_in(entry);
  for (const Setting& value : values) {
    if (!value.text_or_empty().empty()) value.one_of(axes.at(value.key()));
  }
  std::erase_if(workloads, [&](const Workload& each) { return agrees(each.cell, values, axes); });
}

// An entry extends each of the first `originals` cells that it agrees with, or else is a new cell.
void include(std::vector<Workload>& workloads, std::size_t originals, const Setting& entry,
             const Axes& axes, const Workload& base) {
  const std::vector<Setting> values = values_in(entry);
  const auto extend = [&](Workload& workload) {
    for (const Setting& value : values) set_value(workload, value.key(), value);
  };
  bool used = false;
  for (Workload& workload : std::span(workloads).first(originals)) {
    if (!agrees(workload.cell, values, axes)) continue;
    extend(workload);
    used = true;
  }
  if (!used) extend(workloads.emplace_back(base));
  if (workloads.size() > kMostCells) throw too_many_cells(entry);
}

// Entries pick cells as those of `exclude` do, but also among the cells that `include` made.
void keep_for_explanations(std::vector<Workload>& workloads, const Setting& kept) {
  if (!kept.is_list() && !kept.is_map()) {
    for (Workload& workload : workloads) workload.explain_only = kept.flag();
    return;
  }
  std::set<std::string> axes;
  for (const Workload& workload : workloads) {
    for (const auto& pair : workload.cell) axes.insert(pair.first);
  }
  for (const Setting& entry : kept.is_map() ? std::vector{kept} : kept.items()) {
    entry.allow_keys({axes.begin(), axes.end()});
    Cell pairs;
    for (const Setting& value : values_in(entry)) pairs[value.key()] = value.text_or_empty();
    bool used = false;
    for (Workload& workload : workloads) {
      if (!std::ranges::includes(workload.cell, pairs)) continue;
      workload.explain_only = used = true;
    }
    if (!used) {
      throw entry.fault(fmt::format("no cell has {}", label_of(pairs)),
                        "Give values that the axes or `include` have");
    }
  }
}

std::optional<Cell> repeated_cell(const std::vector<Workload>& workloads) {
  std::set<Cell> seen;
  for (const Workload& workload : workloads) {
    if (!seen.insert(workload.cell).second) return workload.cell;
  }
  return std::nullopt;
}

// `cores` from an `include` is a resource, not a part of the cell's name, unless it is needed to
// tell two cells apart.
void drop_cores_from_cells(std::vector<Workload>& workloads) {
  std::vector<Workload> without = workloads;
  for (Workload& workload : without) workload.cell.erase(kCores);
  if (!repeated_cell(without)) workloads = std::move(without);
}

void check_cells(const Setting& matrix, const std::vector<Workload>& workloads) {
  if (workloads.empty()) throw matrix.fault("`exclude` leaves no cell", "Exclude less");
  if (workloads.size() > kMostCells) throw too_many_cells(matrix);
  if (const auto cell = repeated_cell(workloads)) {
    throw matrix.fault(fmt::format("the cell '{}' is there twice", label_of(*cell)), "Keep one");
  }
  std::map<std::string, std::string> axis_by_variable;
  for (const Workload& workload : workloads) {
    for (const auto& [axis, value] : workload.cell) {
      if (!is_made_of(axis, "._- ")) {
        throw matrix.fault("an axis has a name with other characters than letters, digits and ._-",
                           "Rename it");
      }
      const auto& [variable, first] = *axis_by_variable.emplace(variable_form(axis), axis).first;
      if (first != axis) {
        throw matrix.fault(
            fmt::format("'{}' and '{}' would both be PERFSHERIFF_AXIS_{}", first, axis, variable),
            "Rename one");
      }
    }
  }
}

}  // namespace

std::vector<Workload> expand_matrix(const Setting& matrix, const Workload& base) {
  Axes axes;
  std::vector<Workload> workloads{base};
  for (const Setting& axis : matrix.entries()) {
    if (axis.key() == "include" || axis.key() == "exclude" || axis.key() == kExplainOnly) continue;
    axes[axis.key()] = values_of(axis);
    workloads = multiply(workloads, axis);
  }
  if (const auto excluded = matrix.find("exclude")) {
    for (const Setting& entry : excluded->items()) exclude(workloads, entry, axes);
  }
  if (const auto included = matrix.find("include"); included && !included->items().empty()) {
    if (axes.empty()) workloads.clear();
    const std::size_t originals = workloads.size();
    for (const Setting& entry : included->items()) include(workloads, originals, entry, axes, base);
  }
  if (const auto kept = matrix.find(kExplainOnly)) keep_for_explanations(workloads, *kept);
  if (!axes.contains(kCores)) drop_cores_from_cells(workloads);
  check_cells(matrix, workloads);
  return workloads;
}

std::optional<int> read_suite_cores(const Setting& cores) {
  if (cores.text() == "all") return std::nullopt;
  return cores.count(1, "all");
}

}  // namespace perfsheriff
