// Reads the section `suites`, and expands each suite's matrix into cells. See sections.h.
#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "bot/config/sections.h"
#include "bot/config/starter.h"
#include "core/base/environment.h"
#include "core/base/text.h"
#include "core/formats/formats.h"
#include "core/model/job.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kMostCells = 256;  // The same limit as in GitHub Actions.
// The limit before `exclude` is applied, which may remove most of a large product.
constexpr std::size_t kMostCombinations = 16 * kMostCells;
constexpr const char* kCores = "cores";
constexpr const char* kExplainOnly = "explain_only";

using Axes = std::map<std::string, std::vector<std::string_view>>;

Error too_many_cells(const ConfigValue& matrix) {
  return matrix.error(fmt::format("it has more than {} cells", kMostCells),
                      "Drop some values, or split the suite");
}

// A number, or unset for "all".
std::optional<int> read_suite_cores(const ConfigValue& cores) {
  if (cores.text() == "all") return std::nullopt;
  return cores.count(1, "all");
}

void set_value(Workload& workload, const std::string& axis, const ConfigValue& value) {
  workload.cell[axis] = value.text_or_empty().empty() ? "" : value.line();
  if (axis == kCores) workload.cores = read_suite_cores(value);
}

std::vector<std::string_view> read_axis_values(const ConfigValue& axis) {
  std::vector<std::string_view> values;
  for (const ConfigValue& value : axis.items()) {
    if (std::ranges::find(values, value.text_or_empty()) != values.end()) {
      throw value.error("this value is given twice", "Keep one");
    }
    values.emplace_back(value.text_or_empty());
    if (values.size() > kMostCombinations) throw too_many_cells(axis);
  }
  if (values.empty()) throw axis.error("the axis has no values", "List some, or remove it");
  return values;
}

std::vector<Workload> cross_with_axis(const std::vector<Workload>& workloads,
                                      const ConfigValue& axis) {
  const std::vector<ConfigValue> values = axis.items();
  if (workloads.size() * values.size() > kMostCombinations) throw too_many_cells(axis);
  std::vector<Workload> product;
  for (const Workload& workload : workloads) {
    for (const ConfigValue& value : values)
      set_value(product.emplace_back(workload), axis.key(), value);
  }
  return product;
}

// Whether `values` agrees with the cell on every axis of the matrix that it names.
bool matches_cell(const Cell& cell, std::span<const ConfigValue> values, const Axes& axes) {
  return std::ranges::all_of(values, [&](const ConfigValue& value) {
    return !axes.contains(value.key()) || cell.at(value.key()) == value.text_or_empty();
  });
}

std::vector<ConfigValue> read_entry(const ConfigValue& entry) {
  std::vector<ConfigValue> values = entry.entries();
  if (values.empty()) throw entry.error("the entry is empty", "Give `axis: value`, or remove it");
  return values;
}

void apply_exclude(std::vector<Workload>& workloads, const ConfigValue& entry, const Axes& axes) {
  std::vector<std::string_view> names;
  for (const auto& axis : axes) names.emplace_back(axis.first);
  entry.allow_keys(names);
  const std::vector<ConfigValue> values = read_entry(entry);
  for (const ConfigValue& value : values) {
    if (!value.text_or_empty().empty()) value.one_of(axes.at(value.key()));
  }
  std::erase_if(workloads,
                [&](const Workload& each) { return matches_cell(each.cell, values, axes); });
}

// An `include` entry extends each of the first `originals` cells that it matches. If it matches
// none, it becomes a new cell.
void apply_include(std::vector<Workload>& workloads, std::size_t originals,
                   const ConfigValue& entry, const Axes& axes, const Workload& base) {
  const std::vector<ConfigValue> values = read_entry(entry);
  const auto extend = [&](Workload& workload) {
    for (const ConfigValue& value : values) set_value(workload, value.key(), value);
  };
  bool used = false;
  for (Workload& workload : std::span(workloads).first(originals)) {
    if (!matches_cell(workload.cell, values, axes)) continue;
    extend(workload);
    used = true;
  }
  if (!used) extend(workloads.emplace_back(base));
  if (workloads.size() > kMostCells) throw too_many_cells(entry);
}

// Applies `explain_only`, which marks the cells that nightlies leave out. Its entries select cells
// as those of `exclude` do, but can also select cells that `include` added.
void mark_explain_only(std::vector<Workload>& workloads, const ConfigValue& selection) {
  if (!selection.is_list() && !selection.is_map()) {
    for (Workload& workload : workloads) workload.explain_only = selection.flag();
    return;
  }
  std::set<std::string> axes;
  for (const Workload& workload : workloads) {
    for (const auto& pair : workload.cell) axes.insert(pair.first);
  }
  for (const ConfigValue& entry : selection.is_map() ? std::vector{selection} : selection.items()) {
    entry.allow_keys({axes.begin(), axes.end()});
    Cell pairs;
    for (const ConfigValue& value : read_entry(entry)) pairs[value.key()] = value.text_or_empty();
    bool used = false;
    for (Workload& workload : workloads) {
      if (!std::ranges::includes(workload.cell, pairs)) continue;
      workload.explain_only = used = true;
    }
    if (!used) {
      throw entry.error(fmt::format("no cell has {}", label_of(pairs)),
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

// `cores` from an `include` only reserves cores. It stays out of the cells' names, unless it is
// needed to tell two cells apart.
void drop_cores_from_cells(std::vector<Workload>& workloads) {
  std::vector<Workload> without = workloads;
  for (Workload& workload : without) workload.cell.erase(kCores);
  if (!repeated_cell(without)) workloads = std::move(without);
}

void check_cells(const ConfigValue& matrix, const std::vector<Workload>& workloads) {
  if (workloads.empty()) throw matrix.error("`exclude` leaves no cell", "Exclude less");
  if (workloads.size() > kMostCells) throw too_many_cells(matrix);
  if (const auto cell = repeated_cell(workloads)) {
    throw matrix.error(fmt::format("the cell '{}' is there twice", label_of(*cell)), "Keep one");
  }
  std::map<std::string, std::string> axis_by_variable;
  for (const Workload& workload : workloads) {
    for (const auto& [axis, value] : workload.cell) {
      if (!is_made_of(axis, "._- ")) {
        throw matrix.error("an axis has a name with other characters than letters, digits and ._-",
                           "Rename it");
      }
      const auto& [variable, first] = *axis_by_variable.emplace(to_variable_name(axis), axis).first;
      if (first != axis) {
        throw matrix.error(
            fmt::format("'{}' and '{}' would both be PERFSHERIFF_AXIS_{}", first, axis, variable),
            "Rename one");
      }
    }
  }
}

// A copy of `base` for each cell. `include` and `exclude` work as in GitHub Actions. `cores`, as an
// axis or in an `include`, sets the cell's cores.
std::vector<Workload> expand_matrix(const ConfigValue& matrix, const Workload& base) {
  Axes axes;
  std::vector<Workload> workloads{base};
  for (const ConfigValue& axis : matrix.entries()) {
    if (axis.key() == "include" || axis.key() == "exclude" || axis.key() == kExplainOnly) continue;
    axes[axis.key()] = read_axis_values(axis);
    workloads = cross_with_axis(workloads, axis);
  }
  if (const auto excluded = matrix.find("exclude")) {
    for (const ConfigValue& entry : excluded->items()) apply_exclude(workloads, entry, axes);
  }
  if (const auto included = matrix.find("include"); included && !included->items().empty()) {
    if (axes.empty()) workloads.clear();
    const std::size_t originals = workloads.size();
    for (const ConfigValue& entry : included->items())
      apply_include(workloads, originals, entry, axes, base);
  }
  if (const auto selection = matrix.find(kExplainOnly)) mark_explain_only(workloads, *selection);
  if (!axes.contains(kCores)) drop_cores_from_cells(workloads);
  check_cells(matrix, workloads);
  return workloads;
}

std::string read_format(const ConfigValue& format) {
  std::vector<std::string_view> valid = formats::format_names();
  valid.insert(valid.begin(), {"auto", "wall"});
  return format.one_of(valid);
}

std::vector<Usage> read_measure(const ConfigValue& list) {
  std::vector<Usage> usages;
  for (const ConfigValue& item : list.items()) usages.push_back(item.named<Usage>());
  return usages;
}

// Reads the keys that all cells of the suite share.
Workload read_workload(const ConfigValue& suite) {
  Workload workload;
  workload.suite = suite.require("name", "NAME").line();
  const ConfigValue run = suite.require("run", "COMMAND");
  workload.command = run.text();
  if (workload.command == kPlaceholderCommand) {
    throw run.error("this is the placeholder that `init` wrote",
                    "Put a command that prints benchmark results here, or any command with "
                    "`format: wall`");
  }
  if (const auto format = suite.find("format")) workload.format = read_format(*format);
  if (const auto profile = suite.find("profile")) workload.profile = profile->text();
  if (const auto binaries = suite.find("binaries")) workload.binaries = binaries->lines();
  if (const auto env = suite.find("env")) workload.env = read_environment(*env);
  if (const auto cores = suite.find("cores")) workload.cores = read_suite_cores(*cores);
  if (const auto gpus = suite.find("gpus")) {
    workload.gpus = gpus->text() == "auto" ? kGpuIfAny : gpus->count(0, "auto");
  }
  if (const auto timeout = suite.find("timeout")) workload.timeout = timeout->duration();
  if (const auto memory = suite.find("memory")) {
    workload.memory = memory->size();
    if (*workload.memory == 0) throw memory->error("it cannot be zero", "For no limit, remove it");
  }
  if (const auto measure = suite.find("measure")) workload.measure = read_measure(*measure);
  if (requests(workload, Usage::BinarySize) && !suite.find("binaries")) {
    throw suite.find("measure")->error("binary_size needs to know the files",
                                       "List their globs in the suite's `binaries`");
  }
  return workload;
}

std::optional<double> read_geomean_threshold(const ConfigValue& value) {
  const std::string word = to_lower(value.text());
  if (word == "off" || word == "false") return std::nullopt;  // YAML 1.1 turns `off` into `false`.
  return value.threshold();
}

std::vector<std::string> read_testbed_names(const ConfigValue& list, const Config& config) {
  std::vector<std::string_view> known(config.testbeds.size());
  std::ranges::transform(config.testbeds, known.begin(), &TestbedConfig::name);
  std::vector<std::string> names;
  for (const ConfigValue& item : list.items()) names.push_back(item.one_of(known));
  if (names.empty()) throw list.error("the list is empty", "Remove the key to use every testbed");
  return names;
}

SuiteConfig read_suite(const ConfigValue& item, const Config& config) {
  item.allow_keys({"name", "run", "format", "build", "install", "sources", "matrix", "env", "cores",
                   "gpus", "memory", "runs", "timeout", "testbeds", "measure", "geomean_threshold",
                   "profile", "binaries"});
  const Workload workload = read_workload(item);
  SuiteConfig suite{
      .name = workload.suite, .recipe = config.project.recipe, .workloads = {workload}};
  if (const auto matrix = item.find("matrix")) suite.workloads = expand_matrix(*matrix, workload);
  if (const auto build = item.find("build")) suite.recipe.command = build->text_or_empty();
  if (const auto install = item.find("install")) {
    suite.recipe.install = read_published_command(*install, config.nightly);
  }
  // Suites that use the project's build share one build even if their `env` differs. That build
  // gets only those of a suite's variables that builds never inherit, such as secrets.
  const bool has_own_build = item.find("build") || item.find("install");
  for (const auto& [name, value] : workload.env) {
    if (has_own_build || is_withheld(name)) suite.build_env[name] = value;
  }
  for (const auto& [name, value] : suite.build_env) suite.recipe.env[name] = value;
  if (const auto sources = item.find("sources")) suite.sources = sources->lines();
  if (const auto runs = item.find("runs")) suite.runs = runs->count(1);
  if (const auto threshold = item.find("geomean_threshold")) {
    suite.geomean_threshold = read_geomean_threshold(*threshold);
  }
  if (const auto list = item.find("testbeds")) suite.testbeds = read_testbed_names(*list, config);
  return suite;
}

}  // namespace

std::vector<SuiteConfig> read_suites(const ConfigValue& section, const Config& config) {
  std::vector<SuiteConfig> suites;
  for (const ConfigValue& item : section.items()) {
    SuiteConfig suite = read_suite(item, config);
    if (std::ranges::count(suites, suite.name, &SuiteConfig::name) > 0) {
      throw item.error(fmt::format("two suites are named '{}'", suite.name), "Rename one");
    }
    suites.push_back(std::move(suite));
  }
  if (suites.empty()) throw section.error("there is no suite", "Add one, with `name` and `run`");
  return suites;
}

Environment read_environment(const ConfigValue& variables) {
  Environment environment;
  for (const ConfigValue& variable : variables.entries()) {
    if (!is_made_of(variable.key(), "_.-")) {
      throw variable.error("this cannot be a variable's name", "Write `NAME: value`");
    }
    environment[variable.key()] = variable.text_or_empty();
  }
  return environment;
}

}  // namespace perfsheriff
