#include "bot/tasks/renames.h"

#include <algorithm>
#include <set>

#include "bot/config/rules.h"
#include "bot/model/derived_series.h"
#include "bot/store/series.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/model/units.h"

namespace perfsheriff::tasks {
namespace {

// The new names of benchmarks, by their old name and metric.
using NewNames = std::map<std::pair<std::string, std::string>, std::string>;

SeriesKey key_in(const CellKey& cell, const Measurement& one) {
  return {cell.testbed, cell.suite, cell.cell, one.name, one.metric, {one.identity}};
}

Measurement as_measurement(const Reading& reading) {
  const SeriesKey& key = reading.series.key;
  return {.name = key.name,
          .metric = key.metric,
          .unit = reading.series.unit,
          .status = reading.status,
          .value = reading.value,
          .selector = reading.series.selector,
          .identity = key.aliases.identity};
}

analysis::KnownNames names_of_series(const std::vector<store::StoredSeries>& stored) {
  analysis::KnownNames known;
  for (const store::StoredSeries& one : stored) {
    known.add(one.series.key.name, one.series.key.aliases.identity, one.series.selector);
  }
  return known;
}

// Follows each of the `current` series back through all its earlier names.
NewNames new_names_for(const Config& config, const std::set<SeriesKey>& current,
                       const std::set<SeriesKey>& all) {
  NewNames new_names;
  for (const SeriesKey& key : current) {
    std::set<std::string_view> seen{key.name};
    for (const SeriesKey* former = former_series(config, key, all);
         former != nullptr && seen.insert(former->name).second;
         former = former_series(config, *former, all)) {
      new_names.try_emplace({former->name, former->metric}, key.name);
    }
  }
  // If A became B and B became C, map A to C.
  for (auto& [old_name, name] : new_names) {
    const auto later = new_names.find({name, old_name.second});
    if (later != new_names.end() && later->second != old_name.first) name = later->second;
  }
  return new_names;
}

// Results that have both names keep both.
void give_new_names(std::vector<Measurement>& reported, const NewNames& new_names) {
  if (new_names.empty()) return;
  std::set<std::pair<std::string, std::string>> present;
  for (const Measurement& one : reported) present.emplace(one.name, one.metric);
  for (Measurement& one : reported) {
    const auto found = new_names.find({one.name, one.metric});
    if (found == new_names.end() || !present.emplace(found->second, one.metric).second) continue;
    one.name = found->second;
    one.selector.clear();
    one.identity.clear();
  }
}

// The likely renames, except for benchmarks that have a `renamed_from` rule.
std::vector<analysis::Rename> unruled_renames(const Config& config, const CellKey& cell,
                                              std::span<const Measurement> before,
                                              std::span<const Measurement> after) {
  std::vector<analysis::Rename> renames = analysis::likely_renames(before, after);
  std::erase_if(renames, [&](const analysis::Rename& rename) {
    const Measurement& one = *std::ranges::find(after, rename.to, &Measurement::name);
    return policy_for(config, key_in(cell, one)).renamed_from.has_value();
  });
  return renames;
}

// A new parameter may have changed the work, so a comparison leaves that rename to a rule.
bool changes_parameters(const analysis::Rename& rename) {
  return std::ranges::count(rename.from, '=') != std::ranges::count(rename.to, '=');
}

NewNames new_names_of(const std::vector<analysis::Rename>& renames,
                      std::span<const Measurement> before) {
  std::map<std::string_view, std::string_view> by_old_name;
  for (const analysis::Rename& rename : renames) {
    if (!changes_parameters(rename)) by_old_name[rename.from] = rename.to;
  }
  NewNames new_names;
  for (const Measurement& one : before) {
    const auto found = by_old_name.find(one.name);
    if (found != by_old_name.end()) new_names[{one.name, one.metric}] = found->second;
  }
  return new_names;
}

// A task's runs of one suite cell.
struct CellRuns {
  std::vector<Run*> runs;
  std::set<std::string> wanted;
  // Successful runs of the first and the last build, if the cell's first job ran all its
  // benchmarks.
  const Run* oldest = nullptr;
  const Run* newest = nullptr;
};

void add_runs(CellRuns& cell, FinishedJob& finished, std::size_t workload) {
  const std::vector<WantedTest>& tests = finished.job.workloads[workload].tests;
  for (const WantedTest& test : tests) cell.wanted.insert(test.name);
  const bool is_first = cell.runs.empty() && tests.empty();
  for (Run& run : finished.result.runs) {
    if (run.workload != workload) continue;
    cell.runs.push_back(&run);
    if (!is_first || run.status != Status::Ok) continue;
    if (cell.oldest == nullptr || run.build < cell.oldest->build) cell.oldest = &run;
    if (cell.newest == nullptr || run.build > cell.newest->build) cell.newest = &run;
  }
}

void follow_known_renames(const Config& config, const CellKey& place,
                          const std::vector<store::StoredSeries>& stored, const CellRuns& cell) {
  const auto by_rule = [](const Rule& rule) { return rule.renamed_from.has_value(); };
  const auto linked = [](const store::StoredSeries& one) {
    return !one.series.key.aliases.renamed_from.empty();
  };
  if (std::ranges::none_of(config.rules, by_rule) && std::ranges::none_of(stored, linked)) return;
  std::set<SeriesKey> all;
  for (const store::StoredSeries& one : stored) all.insert(one.series.key);
  std::set<SeriesKey> current;
  std::set<std::string> metrics;
  for (const Run* run : cell.runs) {
    for (const Measurement& one : run->results.measurements) {
      current.insert(*all.insert(key_in(place, one)).first);
      metrics.insert(one.metric);
    }
  }
  for (const std::string& name : cell.wanted) {
    for (const std::string& metric : metrics) {
      current.insert(*all.insert(key_in(place, {.name = name, .metric = metric})).first);
    }
  }
  NewNames new_names = new_names_for(config, current, all);
  // A search that began before the rename goes on under the old name.
  NewNames old_names;
  std::erase_if(new_names, [&](const auto& entry) {
    const auto& [old_name, name] = entry;
    if (!cell.wanted.contains(old_name.first) || cell.wanted.contains(name)) return false;
    old_names[{name, old_name.second}] = old_name.first;
    return true;
  });
  new_names.merge(old_names);
  for (Run* run : cell.runs) give_new_names(run->results.measurements, new_names);
}

// The words of one identity that another lacks.
std::string words_beyond(std::string_view identity, std::string_view other) {
  std::vector<std::string_view> others = split(other, ' ');
  std::ranges::sort(others);
  std::vector<std::string> own;
  for (const std::string_view word : split(identity, ' ')) {
    if (!std::ranges::binary_search(others, word)) own.emplace_back(word);
  }
  return join(own, " ");
}

// A warning for each way in which benchmarks of the same name differ in their settings.
std::vector<std::string> setting_warnings(const Results& before, const Results& after) {
  std::map<std::string_view, std::string_view> identities;
  for (const Measurement& one : before.measurements) {
    identities[one.name] = one.identity.empty() ? one.name : one.identity;
  }
  std::map<std::pair<std::string, std::string>, std::string_view> examples;
  for (const Measurement& one : after.measurements) {
    const auto old_one = identities.find(one.name);
    const std::string_view identity = one.identity.empty() ? one.name : one.identity;
    if (old_one == identities.end() || old_one->second == identity || !one.value) continue;
    std::pair change{words_beyond(old_one->second, identity),
                     words_beyond(identity, old_one->second)};
    if (!change.first.empty() && !change.second.empty()) examples.try_emplace(change, one.name);
  }
  std::vector<std::string> warnings;
  warnings.reserve(examples.size());
  for (const auto& [change, name] : examples) {
    warnings.push_back(fmt::format(
        "{} was run with other settings: {} in the old file, {} in the new", formats::quote(name),
        formats::quote(change.first), formats::quote(change.second)));
  }
  return warnings;
}

std::string rename_warning(const analysis::Rename& rename, const Results& before,
                           const Results& after) {
  const std::string names =
      fmt::format("{} as {}", formats::quote(rename.from), formats::quote(rename.to));
  if (!changes_parameters(rename)) return fmt::format("comparing {}, a likely rename", names);
  const Measurement& old_one =
      *std::ranges::find(before.measurements, rename.from, &Measurement::name);
  const auto new_one = std::ranges::find_if(after.measurements, [&](const Measurement& one) {
    return one.name == rename.to && one.metric == old_one.metric && one.value && old_one.value;
  });
  const std::string change =
      new_one == after.measurements.end()
          ? ""
          : fmt::format(" ({})", describe_change(*old_one.value, *new_one->value, old_one.unit));
  return fmt::format(
      "{} is likely renamed to {}{}, but its parameters differ. A rule with renamed_from gives it "
      "a "
      "verdict",
      formats::quote(rename.from), formats::quote(rename.to), change);
}

void add_first_few(std::vector<std::string>& warnings, std::vector<std::string> more) {
  constexpr std::size_t kFew = 5;
  if (more.size() > kFew) {
    const std::size_t left_out = more.size() - kFew;
    more.resize(kFew);
    more.back() += fmt::format("; and {} more like it", left_out);
  }
  warnings.insert(warnings.end(), more.begin(), more.end());
}

// Pairs a benchmark's only metric across a change of unit. If metrics are named after their units,
// 5 MB and then 5 ms would otherwise look like two series.
void pair_lone_metrics(Results& before, const Results& after) {
  std::map<std::string_view, std::pair<std::vector<Measurement*>, std::vector<const Measurement*>>>
      sides;
  for (Measurement& one : before.measurements) sides[one.name].first.push_back(&one);
  for (const Measurement& one : after.measurements) sides[one.name].second.push_back(&one);
  for (const auto& [name, metrics] : sides) {
    const auto& [old_ones, new_ones] = metrics;
    if (old_ones.size() != 1 || new_ones.size() != 1) continue;
    if (old_ones[0]->unit != new_ones[0]->unit) old_ones[0]->metric = new_ones[0]->metric;
  }
}

bool is_measured_after(store::Store& store, const store::StoredSeries& stored,
                       std::int64_t position) {
  const std::vector<Point> later = store::series::points(store, stored.id, {.from = position + 1});
  return std::ranges::any_of(later,
                             [](const Point& point) { return point.status != Status::Skipped; });
}

void record_cell_renames(store::Store& store, const Config& config, const Nightly& nightly,
                         const CellKey& cell, const std::vector<Measurement>& tonight) {
  const std::vector<store::StoredSeries> stored = store::series::in_cell(store, cell);
  std::multimap<std::string_view, const store::StoredSeries*> by_name;
  for (const store::StoredSeries& one : stored) by_name.emplace(one.series.key.name, &one);
  std::set<std::string_view> reported;
  for (const Measurement& one : tonight) reported.insert(one.name);
  // If an old name is reported again, the benchmark was not renamed after all, unless this is an
  // earlier build.
  for (const store::StoredSeries& one : stored) {
    if (reported.contains(one.series.key.aliases.renamed_from) &&
        !is_measured_after(store, one, nightly.position)) {
      store::series::set_renamed_from(store, one.id, "");
    }
  }

  std::vector<Measurement> previous;
  for (const Reading& reading : store::series::readings_before(store, cell, nightly.position)) {
    if (!is_derived(reading.series.key)) previous.push_back(as_measurement(reading));
  }
  for (const analysis::Rename& rename : unruled_renames(config, cell, previous, tonight)) {
    if (is_measured_after(store, *by_name.find(rename.from)->second, nightly.position)) continue;
    log::info("nightly {}: taking {} for a new name of {}", label_of(nightly.revision),
              formats::quote(rename.to), formats::quote(rename.from));
    for (auto [at, end] = by_name.equal_range(rename.to); at != end; ++at) {
      store::series::set_renamed_from(store, at->second->id, rename.from);
    }
  }
}

}  // namespace

void unify_names(store::Store& store, const Config& config, const Task& task,
                 std::vector<FinishedJob>& evidence) {
  std::map<CellKey, CellRuns> cells;
  for (FinishedJob& finished : evidence) {
    for (std::size_t index = 0; index < finished.job.workloads.size(); ++index) {
      const Workload& workload = finished.job.workloads[index];
      add_runs(cells[{task.testbed, workload.suite, workload.cell}], finished, index);
    }
  }
  for (const auto& [place, cell] : cells) {
    const std::vector<store::StoredSeries> stored = store::series::in_cell(store, place);
    analysis::KnownNames known = names_of_series(stored);
    for (Run* run : cell.runs) known.apply(run->results.measurements);
    follow_known_renames(config, place, stored, cell);

    // A nightly's renames are found against the store, and kept there.
    if (cell.oldest == cell.newest || std::holds_alternative<MeasureRequest>(task.request)) {
      continue;
    }
    const std::vector<Measurement>& before = cell.oldest->results.measurements;
    const NewNames likely = new_names_of(
        unruled_renames(config, place, before, cell.newest->results.measurements), before);
    for (Run* run : cell.runs) give_new_names(run->results.measurements, likely);
  }
}

std::vector<std::string> pair_results(const Config& config, const std::string& suite,
                                      Results& before, Results& after) {
  std::vector<std::string> warnings;
  for (const auto& [name, old_value, new_value] :
       analysis::differing_settings(before.environment, after.environment)) {
    warnings.push_back(fmt::format("the files differ in {}: {} in the old one, {} in the new",
                                   printable(name), formats::quote(old_value),
                                   formats::quote(new_value)));
  }
  analysis::KnownNames known;
  known.apply(before.measurements);
  known.apply(after.measurements);
  add_first_few(warnings, setting_warnings(before, after));

  const CellKey cell{.suite = suite};
  std::set<SeriesKey> old_keys;
  std::set<SeriesKey> new_keys;
  for (const Measurement& one : before.measurements) old_keys.insert(key_in(cell, one));
  for (const Measurement& one : after.measurements) {
    SeriesKey key = key_in(cell, one);
    if (old_keys.erase(key) == 0) new_keys.insert(std::move(key));
  }
  give_new_names(before.measurements, new_names_for(config, new_keys, old_keys));

  const std::vector<analysis::Rename> renames =
      unruled_renames(config, cell, before.measurements, after.measurements);
  std::vector<std::string> renamed;
  renamed.reserve(renames.size());
  for (const analysis::Rename& rename : renames)
    renamed.push_back(rename_warning(rename, before, after));
  add_first_few(warnings, std::move(renamed));
  give_new_names(before.measurements, new_names_of(renames, before.measurements));
  pair_lone_metrics(before, after);
  return warnings;
}

void StoredNames::apply(std::vector<Reading>& readings) {
  std::map<CellKey, std::vector<Reading*>> by_cell;
  for (Reading& reading : readings) by_cell[reading.series.key.cell_key()].push_back(&reading);
  for (const auto& [cell, own] : by_cell) {
    const auto [known, added] = cells_.try_emplace(cell);
    if (added) known->second = names_of_series(store::series::in_cell(store_, cell));
    std::vector<Measurement> named;
    named.reserve(own.size());
    for (const Reading* reading : own) named.push_back(as_measurement(*reading));
    known->second.apply(named);
    for (std::size_t i = 0; i < own.size(); ++i) {
      Series& series = own[i]->series;
      series.key.name = named[i].name;
      series.key.aliases.identity = named[i].identity;
      series.selector = named[i].selector;
    }
  }
}

void record_renames(store::Store& store, const Config& config, const Nightly& nightly,
                    std::span<const Reading> readings, std::span<const CellFailure> failures) {
  std::map<CellKey, std::vector<Measurement>> by_cell;
  for (const Reading& reading : readings) {
    if (is_derived(reading.series.key)) continue;
    by_cell[reading.series.key.cell_key()].push_back(as_measurement(reading));
  }
  for (const auto& entry : by_cell) {
    const CellKey& cell = entry.first;
    const auto is_own = [&](const CellFailure& failure) { return is_same_cell(failure, cell); };
    if (std::ranges::none_of(failures, is_own)) {
      record_cell_renames(store, config, nightly, cell, entry.second);
    }
  }
}

}  // namespace perfsheriff::tasks
