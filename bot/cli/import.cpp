#include <algorithm>
#include <cctype>
#include <limits>
#include <map>
#include <memory>

#include "bot/cli/context.h"
#include "bot/sources/git_source.h"
#include "bot/sources/mirrors.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "bot/tasks/benches.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/median.h"
#include "core/base/text.h"
#include "core/formats/formats.h"

namespace perfsheriff {
namespace {

struct Arguments {
  std::string path;
  std::optional<std::string> commit;
  std::optional<std::string> suite;
  std::string testbed = "imported";
  std::vector<std::string> axes;
  std::string format = "auto";
};

// One series at one commit, over all the files that have it.
struct Gathered {
  Reading reading;
  std::vector<double> values;
};

struct CommitResults {
  PlacedRevision placed;
  bool on_branch = true;
  std::map<SeriesKey, Gathered> series;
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

std::vector<fs::path> files_below(const fs::path& folder) {
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator at(folder), end; at != end; ++at) {
    if (at->path().filename() == ".git") at.disable_recursion_pending();
    if (at->is_regular_file()) files.push_back(at->path());
  }
  std::ranges::sort(files);
  return files;
}

// The words of a path that could be a commit's hash, the last first. A date is such a word too.
std::vector<std::string> hashes_in(const fs::path& path) {
  constexpr std::size_t kShortestHash = 7;
  std::string text = path.string();
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  std::vector<std::string> hashes;
  for (const std::string_view word : split(text, ' ')) {
    if (word.size() >= kShortestHash &&
        word.find_first_not_of("0123456789abcdef") == std::string_view::npos) {
      hashes.emplace(hashes.begin(), word);
    }
  }
  return hashes;
}

// Reads everything before anything is stored, so that a bad file leaves the store as it was.
class Importer {
 public:
  Importer(const Arguments& arguments, const Config& config)
      : arguments_(arguments), config_(config), cell_(cell_of(arguments.axes)) {}

  void read() {
    const bool folder = fs::is_directory(arguments_.path);
    for (const fs::path& file :
         folder ? files_below(arguments_.path) : std::vector<fs::path>{arguments_.path}) {
      const std::vector<PastResults> runs =
          read_history_file(file, arguments_.format, folder ? Unknown::PassOver : Unknown::Refuse);
      if (runs.size() > 1 && arguments_.commit) {
        throw bad_input_at({file.string()}, "this history names its own commits",
                           "Leave out --commit");
      }
      if (runs.empty()) log::info("{}: holds no results", file.string());
      for (const PastResults& run : runs) add(file, run, folder || runs.size() > 1);
    }
    if (commits_.empty()) {
      throw bad_input_at({arguments_.path}, "there are no results of the project's commits");
    }
  }

  // Returns the number of points.
  std::size_t store() {
    Store store(config_.state_dir);
    Transaction transaction(store);
    std::size_t points = 0;
    for (auto& [sha, commit] : commits_) {
      std::vector<Reading> readings;
      for (auto& [key, gathered] : commit.series) {
        if (!gathered.values.empty()) gathered.reading.value = median_of(gathered.values);
        readings.push_back(std::move(gathered.reading));
      }
      series::record(store, nightlies::ensure(store, commit.placed, system_clock().now()),
                     readings);
      if (!commit.on_branch) nightlies::set_on_branch(store, sha, false);
      points += readings.size();
    }
    transaction.commit();
    return points;
  }

  std::size_t commits() const { return commits_.size(); }
  std::size_t skipped() const { return skipped_; }

 private:
  void add(const fs::path& file, const PastResults& run, bool one_of_many) {
    const Workload workload{.suite = arguments_.suite.value_or(run.suite), .cell = cell_};
    if (workload.suite.empty()) {
      throw bad_input_at({file.string()}, "the results belong to no suite",
                         "Name one with --suite");
    }
    std::optional<std::string> sha;
    if (arguments_.commit || (!one_of_many && !run.results.commit.empty())) {
      sha = resolve(arguments_.commit.value_or(run.results.commit));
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
    for (const Measurement& one : run.results.measurements) {
      const Series series = series_of(config_, arguments_.testbed, workload, one);
      gather(commit.series[series.key], series, one, file);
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

  // A history outlives force-pushes, so one of its commits may be gone.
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
    return ancestors_.contains(name) ? name : mirror_.resolve(name);
  }

  CommitResults& place(const std::string& sha) {
    if (const auto known = commits_.find(sha); known != commits_.end()) return known->second;
    // Placing one commit walks all its history, and so does placing all of the branch's.
    if (commits_.size() == 1) {
      for (PlacedRevision& one : last_revisions(config_, std::numeric_limits<std::size_t>::max())) {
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
    return commits_[sha] = {known != branch_.end() ? known->second : resolve_revision(config_, sha),
                            on_branch};
  }

  CommitSet ancestors_of_tip() const {
    const std::string tip = mirror_.fetch_branch(config_.project.branch);
    CommitSet ancestors;
    mirror_.history().add_ancestors(tip, ancestors);
    return ancestors;
  }

  const Arguments& arguments_;
  const Config& config_;
  Cell cell_;
  Mirror mirror_ = project_mirror(config_);
  CommitSet ancestors_ = ancestors_of_tip();
  std::map<std::string, PlacedRevision> branch_;
  std::map<std::string, CommitResults> commits_;
  std::size_t skipped_ = 0;
};

ExitStatus import_results(const Arguments& arguments, const CommonOptions& common) {
  const Config config = require_config(common);
  Importer importer(arguments, config);
  importer.read();
  const std::size_t points = importer.store();
  if (common.json) {
    fmt::print("{{\"commits\":{},\"points\":{},\"skipped\":{}}}\n", importer.commits(), points,
               importer.skipped());
  } else {
    fmt::print("Imported {} at {} to the testbed '{}'.\n", count_of(points, "point"),
               count_of(importer.commits(), "commit"), printable(arguments.testbed));
  }
  return ExitStatus::Done;
}

}  // namespace

Subcommand import_subcommand() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "import",
      .summary = "Add results that were measured elsewhere to the history",
      .example = "perfsheriff import results.json --commit 1a2b3c4 --suite ops",
      .options = {{"FILE", &arguments->path, "A result file, a folder of them, or a data.js", true},
                  {"--commit", &arguments->commit,
                   "What was measured (default: as each file or its name says)"},
                  {"--suite", &arguments->suite,
                   "The suite of the results (default: as a data.js says)"},
                  {"--testbed", &arguments->testbed,
                   "Where they were measured (default: imported)"},
                  {"--axis", &arguments->axes, "NAME=VALUE, for each axis of the suite's matrix"},
                  {"--format", &arguments->format, "Their format (default: found by content)"}},
      .run =
          [arguments](const CommonOptions& common) { return import_results(*arguments, common); },
  };
}

}  // namespace perfsheriff
