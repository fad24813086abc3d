#include "bot/nightly/importer.h"

#include <algorithm>
#include <cctype>
#include <limits>
#include <map>
#include <set>

#include "bot/analysis/pairing.h"
#include "bot/sources/git/git_source.h"
#include "bot/sources/git/mirrors.h"
#include "bot/sources/source.h"
#include "bot/store/history.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "bot/store/store.h"
#include "bot/tasks/renames.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/names.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/benchmark_name.h"
#include "core/formats/formats.h"
#include "core/formats/metric.h"

namespace perfsheriff::nightly {
namespace {

// One series at one commit, over all the files that have it.
struct Gathered {
  Reading reading;
  std::vector<double> values;
};

struct CommitResults {
  PlacedRevision placed;
  bool on_branch = true;
  // The keys hold the benchmark's identity instead of its name, because a name depends on what else
  // is in the same file.
  std::map<SeriesKey, Gathered> series;
  std::map<std::string, Facts> environments;  // By suite, from the suite's first file.
};

Cell cell_of(const std::vector<std::string>& axes) {
  Cell cell;
  for (const std::string& axis : axes) {
    const std::size_t mark = axis.find('=');
    if (mark == 0 || mark == std::string::npos) {
      throw bad_input("--axis {}: write it as NAME=VALUE, such as mode=eval", printable(axis));
    }
    cell[axis.substr(0, mark)] = axis.substr(mark + 1);
  }
  return cell;
}

std::vector<fs::path> files_below(const fs::path& directory) {
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator at(directory), end; at != end; ++at) {
    if (at->path().filename() == ".git") at.disable_recursion_pending();
    if (at->is_regular_file()) files.push_back(at->path());
  }
  std::ranges::sort(files);
  return files;
}

// The words in a path that could be a commit's hash, last word first. This may include dates.
std::vector<std::string> hashes_in(const fs::path& path) {
  std::string text = path.string();
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  std::vector<std::string> hashes;
  for (const std::string_view word : split(text, ' ')) {
    if (looks_like_sha(word)) hashes.emplace(hashes.begin(), word);
  }
  return hashes;
}

// The names that the configuration and the store know.
struct ImportedNames {
  std::set<std::string> suites;
  std::set<std::string> testbeds;
  std::map<std::string, std::set<std::string>> axes;  // Of the suite being imported into.

  void add(const std::string& suite, const Cell& cell, const ImportOptions& options) {
    suites.insert(suite);
    if (suite != options.suite) return;
    for (const auto& [axis, value] : cell) axes[axis].insert(value);
  }
};

// Throws if `word` looks like a typo for a known name. "opps" beside "ops" is a typo, but names
// that differ only in digits, like "fp16" and "fp32", are not.
void refuse_typo(std::string_view flag, const std::string& word,
                 const std::set<std::string>& known) {
  const auto letters = [](std::string_view text) {
    std::string kept(text);
    std::erase_if(kept, [](unsigned char letter) { return std::isdigit(letter) != 0; });
    return kept;
  };
  if (known.contains(word)) return;
  const std::vector<std::string_view> names(known.begin(), known.end());
  const std::optional<std::string_view> nearest = closest_match(word, names);
  if (!nearest || letters(*nearest) == letters(word)) return;
  // All short names are near each other, so also require that most letters are shared.
  std::string left = to_lower(*nearest);
  for (const char letter : to_lower(word)) {
    if (const std::size_t at = left.find(letter); at != std::string::npos) left.erase(at, 1);
  }
  const std::size_t longer = std::max(word.size(), nearest->size());
  const std::size_t differing = longer - (nearest->size() - left.size());
  if (differing > (longer < 8 ? 1U : 2U)) return;
  throw bad_input_at(
      {std::string(flag)},
      fmt::format("'{}' looks like a slip for '{}'", printable(word), printable(*nearest)),
      "If it is meant, add it to the configuration or choose a more distinct name");
}

// Results under a mistyped name would start series of their own, and never join the real ones.
void refuse_typos(const Config& config, const ImportOptions& options, const Cell& cell) {
  ImportedNames known;
  for (const TestbedConfig& testbed : config.testbeds) known.testbeds.insert(testbed.name);
  const bool watched = known.testbeds.contains(options.testbed);
  for (const SuiteConfig& suite : config.suites) {
    for (const Workload& workload : suite.workloads) known.add(suite.name, workload.cell, options);
  }
  const bool configured = options.suite && known.suites.contains(*options.suite);
  if (fs::exists(store::store_file_in(config.state_dir))) {
    store::Store store(config.state_dir);
    for (const auto& [id, series] : store::browse::all_series(store)) {
      known.testbeds.insert(series.key.testbed);
      known.add(series.key.suite, series.key.cell, options);
    }
  }
  known.testbeds.insert(ImportOptions().testbed);
  refuse_typo("--testbed", options.testbed, known.testbeds);
  if (options.suite) refuse_typo("--suite", *options.suite, known.suites);
  std::set<std::string> axes;
  for (const auto& axis : known.axes) axes.insert(axis.first);
  for (const auto& [axis, value] : cell) {
    refuse_typo("--axis", axis, axes);
    if (axes.contains(axis)) {
      refuse_typo("--axis " + axis, value, known.axes.at(axis));
    } else if (configured && (watched || !axes.empty())) {
      throw bad_input_at(
          {"--axis"},
          fmt::format("the suite '{}' has no axis '{}'", *options.suite, printable(axis)),
          "Leave it out, or add it to the suite's matrix");
    }
  }
}

class Importer {
 public:
  Importer(const Config& config, const ImportOptions& options)
      : options_(options), config_(config), cell_(cell_of(options.axes)) {
    refuse_typos(config, options, cell_);
    if (options.commit && config.nightly.source != SourceKind::Git) {
      const PlacedRevision named = sources::resolve_build(config, *options.commit);
      version_ = named.revision.version;
      if (!version_.empty()) commits_[version_] = {named};
    }
    if (version_.empty()) ancestors_ = ancestors_of_tip();
  }

  void read(const fs::path& path, const std::string& format) {
    const bool directory = fs::is_directory(path);
    for (const fs::path& file : directory ? files_below(path) : std::vector<fs::path>{path}) {
      const std::vector<formats::HistoricalResults> runs = formats::read_history_file(
          file, format,
          directory ? formats::OnUnknownFormat::Skip : formats::OnUnknownFormat::Throw);
      if (runs.size() > 1 && options_.commit) {
        throw bad_input_at({file.string()}, "this history names its own commits",
                           "Leave out --commit");
      }
      if (runs.empty()) log::info("{}: holds no results", file.string());
      for (const formats::HistoricalResults& run : runs)
        add(file, run, directory || runs.size() > 1);
    }
    if (commits_.empty()) {
      throw bad_input_at({path.string()}, "there are no results of the project's commits");
    }
  }

  ImportSummary store() {
    store::Store store(config_.state_dir);
    store::require_own_store(store, config_);
    store::Transaction transaction(store);
    std::map<SeriesKey, std::int64_t> ends;
    std::size_t points = 0;
    std::multimap<std::int64_t, std::pair<const std::string, CommitResults>*> oldest_first;
    for (auto& entry : commits_) oldest_first.emplace(entry.second.placed.position, &entry);
    tasks::StoredNames stored_names(store);
    for (const auto& [position, entry] : oldest_first) {
      auto& [sha, commit] = *entry;
      std::vector<Reading> readings;
      for (auto& [key, gathered] : commit.series) {
        if (!gathered.values.empty()) gathered.reading.value = median_of(gathered.values);
        SeriesKey& own = gathered.reading.series.key;
        if (asv_environments_.size() > 1)
          own.name = formats::with_place(own.name, own.aliases.identity);
        readings.push_back(std::move(gathered.reading));
      }
      stored_names.apply(readings);
      for (const Reading& reading : readings) {
        if (commit.on_branch && reading.value) ends[reading.series.key] = position;
      }
      const Nightly nightly = store::nightlies::ensure(store, commit.placed, system_clock().now());
      store::series::record(store, nightly, readings);
      if (commit.on_branch) tasks::record_renames(store, config_, nightly, readings, {});
      if (!commit.on_branch) store::nightlies::set_on_branch(store, sha, false);
      points += readings.size();
    }
    store::accept_imported(store, config_, ends);
    transaction.commit();
    return {commits_.size(), points, skipped_};
  }

  void add(const fs::path& file, const formats::HistoricalResults& run, bool one_of_many) {
    const Workload workload{.suite = options_.suite.value_or(run.suite), .cell = cell_};
    if (workload.suite.empty()) {
      throw bad_input_at({file.string()}, "the results belong to no suite",
                         "Name one with --suite");
    }
    std::optional<std::string> sha;
    if (options_.commit || (!one_of_many && !run.results.commit.empty())) {
      sha = resolve(options_.commit.value_or(run.results.commit));
    } else {
      sha = commit_of(file, run.results);
    }
    if (!sha && !one_of_many) {
      throw bad_input_at({file.string()}, "the results name no commit", "Name it with --commit");
    }
    if (!sha) {
      log::warning("{}: skipped, as it names no commit of the repository{}", file.string(),
                   run.results.commit.empty() ? "" : " but " + run.results.commit);
      ++skipped_;
      return;
    }
    CommitResults& commit = place(*sha);
    const Facts& environment = run.results.environment;
    if (run.results.format == "asv") note_asv_environment(file, environment);
    const std::vector<FactChange> differences = analysis::differing_settings(
        commit.environments.try_emplace(workload.suite, environment).first->second, environment);
    for (const Measurement& one : run.results.measurements) {
      const Series series = tasks::series_of(config_, options_.testbed, workload, one);
      SeriesKey key = series.key;
      if (!one.identity.empty()) key.name = one.identity;
      if (commit.series.contains(key)) require_alike(file, differences);
      if (series.better == Better::Unknown && !std::exchange(has_warned_of_direction_, true)) {
        log::warning("{}", formats::unknown_direction_warning(one.name, one.unit));
      }
      gather(commit.series[key], series, one, file);
    }
  }

 private:
  // asv's environments become separate series, but each of its machines needs its own testbed.
  void note_asv_environment(const fs::path& file, Facts environment) {
    asv_environments_.insert(environment["env_name"]);
    const std::string& machine = environment["machine"];
    if (asv_machine_.empty()) asv_machine_ = machine;
    if (machine.empty() || machine == asv_machine_) return;
    throw bad_input_at({file.string()},
                       fmt::format("this is from the machine '{}', and other files from '{}'",
                                   printable(machine), printable(asv_machine_)),
                       "Import each machine's directory to a --testbed of its own");
  }

  // Several files of one commit count as repeated runs, so their environments must match. Only the
  // host may differ, as it does on a fleet.
  static void require_alike(const fs::path& file, const std::vector<FactChange>& differences) {
    for (const auto& [name, first, own] : differences) {
      if (name.starts_with("host") || name == "node") continue;
      throw bad_input_at(
          {file.string()},
          fmt::format("this is from another environment than an earlier file of the same commit: "
                      "its {} is '{}', and not '{}'",
                      printable(name), printable(own), printable(first)),
          "Import each environment with a --testbed or an --axis of its own");
    }
  }

  static void gather(Gathered& into, const Series& series, const Measurement& one,
                     const fs::path& file) {
    if (into.values.empty())
      into.reading = {.series = series, .status = one.status, .reason = one.reason};
    if (!one.value) return;
    if (series.unit != into.reading.series.unit) {
      throw bad_input_at({file.string()},
                         fmt::format("'{}' has another unit in another file of the same commit",
                                     printable(one.name)));
    }
    into.values.push_back(*one.value);
  }

  // The commit that the results or the file's path name. Unset if the repository has no such
  // commit, as after a force-push.
  std::optional<std::string> commit_of(const fs::path& file, const Results& results) {
    std::vector<std::string> candidates = hashes_in(file);
    if (!results.commit.empty()) candidates.insert(candidates.begin(), results.commit);
    for (const std::string& candidate : candidates) {
      try {
        return resolve(candidate);
      } catch (const Error& error) {
        if (error.kind() != Error::Kind::BadInput) throw;
      }
    }
    return std::nullopt;
  }

  std::string resolve(const std::string& name) {
    if (!version_.empty()) return version_;
    return ancestors_.contains(name) ? name : sources::project_mirror(config_).resolve(name);
  }

  CommitResults& place(const std::string& sha) {
    if (const auto known = commits_.find(sha); known != commits_.end()) return known->second;
    // Finding one commit's position walks its whole history, which costs as much as finding every
    // position on the branch. So from the second commit on, find them all at once.
    if (commits_.size() == 1) {
      for (PlacedRevision& one :
           sources::last_revisions(config_, std::numeric_limits<std::size_t>::max())) {
        branch_[one.revision.commit] = std::move(one);
      }
    }
    const bool on_branch = ancestors_.contains(sha);
    if (!on_branch) {
      log::warning(
          "{} is not on the branch '{}': its results are kept, but are in no series until it is",
          short_sha(sha), config_.project.branch);
    }
    const auto known = branch_.find(sha);
    return commits_[sha] = {
               known != branch_.end() ? known->second : sources::resolve_revision(config_, sha),
               on_branch};
  }

  git::CommitSet ancestors_of_tip() const {
    const git::Mirror mirror = sources::project_mirror(config_);
    const std::string tip = mirror.fetch_branch(config_.project.branch);
    git::CommitSet ancestors;
    mirror.history().add_ancestors(tip, ancestors);
    return ancestors;
  }

  const ImportOptions& options_;
  const Config& config_;
  Cell cell_;
  std::string version_;  // Set if --commit names a published version.
  git::CommitSet ancestors_;
  std::map<std::string, PlacedRevision> branch_;
  std::map<std::string, CommitResults> commits_;
  std::set<std::string> asv_environments_;
  std::string asv_machine_;
  bool has_warned_of_direction_ = false;
  std::size_t skipped_ = 0;
};

}  // namespace

ImportSummary import_files(const Config& config, const ImportOptions& options, const fs::path& path,
                           const std::string& format) {
  Importer importer(config, options);
  importer.read(path, format);
  return importer.store();
}

ImportSummary import_results(const Config& config, const ImportOptions& options, Results results,
                             const std::string& origin) {
  Importer importer(config, options);
  importer.add(origin, {.results = std::move(results)}, false);
  return importer.store();
}

}  // namespace perfsheriff::nightly
