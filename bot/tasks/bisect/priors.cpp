#include "bot/tasks/bisect/priors.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <functional>
#include <numeric>
#include <ranges>

#include <fmt/core.h>

#include "bot/analysis/profiles.h"
#include "bot/tasks/bisect/build_sequence.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/text.h"

namespace perfsheriff::bisection {
namespace {

// Relative to an ordinary commit. It is not zero, since a build can read anything.
constexpr double kUnreadWeight = 0.01;
// The odds that the culprit changes a slower function's file, and not a caller, a header or a flag.
constexpr double kOddsOfTheProfile = 9;
// With fewer commits, no order saves a build.
constexpr std::size_t kFewestWeighed = 4;
// A second job of profiles follows if the first shows no difference.
constexpr std::size_t kMaxSurveys = 2;
// The share of a plain bisection's builds that a profile is expected to save.
constexpr double kSavedByAProfile = 0.25;
// A smaller gain in a file's share of the run may be a few samples.
constexpr double kLeastGainInShare = 0.01;

// Globs on a path in lower case, with a slash before it.
constexpr auto kDocumentation =
    names("*.md", "*.mdx", "*.rst", "*.adoc", "/doc/*", "*/docs/*", "/documentation/*", "*/readme",
          "*/readme.txt", "/license*", "/copying*", "/notice", "/authors*", "/changelog*", "/news",
          "/changes", "*/codeowners", "*/.gitignore", "/.mailmap", "*/.editorconfig",
          "*/.clang-format", "*/.clang-tidy", "/.github/workflows/*", "/.github/issue_template/*");
constexpr auto kCompiledExtensions =
    names(".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".cu", ".cuh", ".rs", ".f90");

std::string extension_of(const std::string& path) {
  return std::filesystem::path(path).extension();
}

bool is_compiled_kind(const std::string& path) {
  return std::ranges::count(kCompiledExtensions, extension_of(path)) > 0;
}

// `listed_kinds` are the extensions of the compiled files. The absence of another kind means only
// that its compiler leaves no record.
bool may_be_read(const std::string& path, const FileFacts& facts,
                 const std::set<std::string>& listed_kinds) {
  if (facts.compiled.contains(std::filesystem::path(path).filename()) ||
      std::ranges::any_of(facts.used, [&](auto& glob) { return glob_match(glob, path); })) {
    return true;
  }
  if (is_compiled_kind(path) && listed_kinds.contains(extension_of(path))) return false;
  const std::string rooted = "/" + to_lower(path);
  return std::ranges::none_of(kDocumentation, [&](auto glob) { return glob_match(glob, rooted); });
}

// A changed path may be a submodule, which holds the file.
double slowdown_in(std::span<const std::string> paths, const FileFacts& facts) {
  double seconds = 0;
  for (const auto& slower : facts.slower) {
    const auto holds_it = [&](const std::string& path) {
      return slower.first == path || slower.first.starts_with(path + "/");
    };
    if (std::ranges::any_of(paths, holds_it)) seconds += slower.second;
  }
  return seconds;
}

// Pin files, the benchmarks' sources, and the files that the commands name.
std::vector<std::string> files_in_use(std::span<const SuiteCell> cells) {
  std::vector<std::string> globs;
  for (const PinFile& pin : cells[0].recipe.pin_files) globs.push_back(pin.file);
  for (const SuiteCell& cell : cells) {
    std::ranges::copy(cell.sources, std::back_inserter(globs));
    std::ranges::copy(words_of_command(cell.recipe.command + " " + cell.workload.command),
                      std::back_inserter(globs));
  }
  std::erase(globs, "*");  // This is more often a product or an option's value than all files.
  return globs;
}

using ProfiledRuns = std::array<std::vector<const Run*>, 2>;  // Of the good end and the bad one.

// On a busy machine no function's time differs significantly, but its share of a run stays steady.
// Returns the files whose share is larger in every run of `slow` than in any of `fast`.
std::map<std::string, double> files_with_a_larger_share(std::span<const Run* const> fast,
                                                        std::span<const Run* const> slow) {
  const auto shares_in = [](const Run* run) {
    double total = 0;
    for (const ProfileEntry& entry : run->profile.entries) total += entry.self_seconds;
    std::map<std::string, double> shares;
    for (const ProfileEntry& entry : run->profile.entries) {
      if (total > 0) shares[entry.source] += entry.self_seconds / total;
    }
    return shares;
  };
  std::map<std::string, double> most_before;
  for (const Run* run : fast) {
    for (const auto& [file, share] : shares_in(run)) {
      most_before[file] = std::max(most_before[file], share);
    }
  }
  std::map<std::string, double> gains = shares_in(slow.front());
  for (const Run* run : slow) {
    std::map<std::string, double> shares = shares_in(run);
    for (auto& [file, gain] : gains) gain = std::min(gain, shares[file] - most_before[file]);
  }
  std::erase_if(gains, [](const auto& one) { return one.second < kLeastGainInShare; });
  return gains;
}

// The files of the functions that changed in the same direction as the whole run.
std::map<std::string, double> files_that_changed_speed(const ProfiledRuns& runs) {
  const ProfileDifference difference = analysis::compare_profiles(runs[0], runs[1]);
  const bool improved = difference.total_after < difference.total_before;
  std::map<std::string, double> files;
  for (const ProfileChange& change : difference.changes) {
    const double seconds = change.after.value_or(0) - change.before.value_or(0);
    if (improved ? seconds < 0 : seconds > 0) files[change.source] += std::abs(seconds);
  }
  if (!files.empty()) return files;
  return files_with_a_larger_share(runs[improved ? 1 : 0], runs[improved ? 0 : 1]);
}

// The paths are made relative to `part`, and files outside it are left out.
std::map<std::string, double> slower_files(std::span<const tasks::FinishedJob* const> surveys,
                                           const BuildPart& part) {
  ProfiledRuns runs;
  for (const tasks::FinishedJob* survey : surveys) {
    for (const Run& run : survey->result.runs) {
      if (!run.profile.entries.empty()) runs.at(run.build).push_back(&run);
    }
  }
  std::map<std::string, double> files;
  if (runs[0].empty() || runs[1].empty()) return files;
  const std::string prefix = part.name.empty() ? "" : part.name + "/";
  for (const auto& [source, size] : files_that_changed_speed(runs)) {
    const std::size_t start = source.find(prefix);
    if (source.empty() || start == std::string::npos) continue;
    files[source.substr(start + prefix.size())] += size;
  }
  return files;
}

// The cell of the series whose ends differ the most, if profiling it is worth its cost.
std::vector<SuiteCell> cell_worth_profiling(SearchContext& context, const SearchQuery& query,
                                            std::span<const Comparison> ends) {
  if (ends.empty()) return {};
  const Comparison& largest = *std::ranges::max_element(
      ends, {}, [](const Comparison& row) { return std::abs(row.change.value_or(0)); });
  std::vector<SuiteCell> cells =
      tasks::narrow_to(query.cells, std::array{SeriesThreshold{largest.series}});
  if (cells.empty() || cells[0].workload.profile.empty()) return {};
  cells.resize(1);
  const Costs costs = context.estimate_costs(cells);
  // In a nightly's case both ends are cached, so the time that one took stands in.
  const Duration build = costs.build.value_or(
      context.outcome_of_build({cells[0].recipe, query.sequence.back()}).made_in);
  const double halvings = std::log2(static_cast<double>(query.sequence.size() - 1));
  const Duration saved = std::min(build * halvings, costs.budget_left) * kSavedByAProfile;
  return 2 * analysis::kFewestProfiles * costs.run < saved ? cells : std::vector<SuiteCell>();
}

// Identifies the sequence, whichever copies of its builds are used. Its ends are not enough, since
// an update has the same two as the commits inside it.
std::string survey_label(const SearchQuery& query) {
  std::string label = fmt::format("survey {} {} {}", query.cells[0].workload.suite,
                                  query.subject.part.name, query.sequence.size());
  for (Revision end : {query.sequence.front(), query.sequence.back()}) {
    end.copy.clear();
    label += " " + key_of({query.cells[0].recipe, end});
  }
  return label;
}

// Requests a job that profiles the two ends and lists their sources, if it would tell anything new.
void survey_ends(SearchContext& context, const SearchQuery& query, const SearchState& state,
                 std::span<const tasks::FinishedJob* const> surveys, bool wants_sources) {
  const Recipe& recipe = query.cells[0].recipe;
  const std::array ends{query.sequence.front(), query.sequence.back()};
  const auto is_cached = [&](const Revision& end) {
    return std::ranges::count(context.task_context().jobs().back().result.kept_builds,
                              key_of({recipe, end})) > 0;
  };
  if (surveys.size() >= kMaxSurveys || !std::ranges::all_of(ends, is_cached)) return;
  const std::vector<SuiteCell> profiled = cell_worth_profiling(context, query, state.outcome.ends);
  if (surveys.empty()) {
    if (profiled.empty() && !wants_sources) return;
  } else {
    const std::vector<Run>& runs = surveys.back()->result.runs;
    const auto has_a_file = [](const Run& run) {
      return std::ranges::any_of(run.profile.entries,
                                 [](auto& one) { return !one.source.empty(); });
    };
    if (profiled.empty() || std::ranges::none_of(runs, has_a_file) ||
        !slower_files(surveys, {}).empty()) {
      return;
    }
  }
  Job job = profiled.empty() ? tasks::job_for(query.cells, ends, 0)
                             : tasks::job_for(profiled, ends, analysis::kFewestProfiles);
  job.profile = !profiled.empty();
  job.lists_sources = wants_sources && surveys.empty();
  const char* progress = job.profile ? "profiling both ends, to try the likeliest commits first"
                                     : "listing the files that the builds compile";
  context.submit({survey_label(query), std::move(job), progress});
}

std::vector<double> find_weights(SearchContext& context, const SearchQuery& query,
                                 const SearchState& state, bool may_survey) {
  const std::span<const Commit> commits = query.subject.commits;
  if (commits.size() <= kFewestWeighed) return {};
  const ChangedPathsQuestion question{query.subject.part, commits.front().sha, commits.back().sha};
  std::vector<std::vector<std::string>> paths =
      context.try_asking(question).value_or(ChangedPaths{}).by_commit;
  if (paths.size() + 1 != commits.size()) return {};

  const std::vector<const tasks::FinishedJob*> surveys = context.replay(survey_label(query));
  if (may_survey) {
    const bool wants_sources = !query.cells[0].recipe.command.empty() &&
                               std::ranges::any_of(paths | std::views::join, is_compiled_kind);
    survey_ends(context, query, state, surveys, wants_sources);
  }
  FileFacts facts{.used = files_in_use(query.cells),
                  .slower = slower_files(surveys, query.subject.part)};
  for (const tasks::FinishedJob* survey : surveys) {
    for (const BuildOutcome& build : survey->result.builds) {
      facts.compiled.insert(build.compiled_sources.begin(), build.compiled_sources.end());
    }
  }
  // A companion that follows the date can move at any commit, which then counts as changing it.
  for (std::size_t index = 0; index < paths.size(); ++index) {
    for (const PinChange& move :
         companion_moves(query.sequence[index], query.sequence[index + 1])) {
      if (move.part.name != query.subject.part.name) paths[index].push_back(move.part.name);
    }
  }
  return weigh_by_paths(paths, facts);
}

}  // namespace

std::vector<std::string> words_of_command(const std::string& command) {
  std::string text = replace_all(command, "./", " ");
  const auto is_separator = [](char letter) {
    return std::string_view("\n\t;|&()<>='\"").find(letter) != std::string_view::npos;
  };
  std::ranges::replace_if(text, is_separator, ' ');
  std::vector<std::string> words;
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

std::vector<double> weigh_by_paths(std::span<const std::vector<std::string>> paths,
                                   const FileFacts& facts) {
  std::set<std::string> listed_kinds;
  for (const std::string& name : facts.compiled) listed_kinds.insert(extension_of(name));
  const auto is_read = [&](const std::string& path) {
    return may_be_read(path, facts, listed_kinds);
  };
  std::vector<double> weights;
  std::vector<double> slowdowns;
  for (const std::vector<std::string>& changed : paths) {
    weights.push_back(changed.empty() || std::ranges::any_of(changed, is_read) ? 1 : kUnreadWeight);
    slowdowns.push_back(slowdown_in(changed, facts));
  }
  if (const double all = std::reduce(slowdowns.begin(), slowdowns.end()); all > 0) {
    const double bonus = kOddsOfTheProfile * std::reduce(weights.begin(), weights.end());
    for (std::size_t index = 0; index < weights.size(); ++index) {
      weights[index] += bonus * slowdowns[index] / all;
    }
  }
  if (std::ranges::adjacent_find(weights, std::not_equal_to()) == weights.end()) weights.clear();
  return weights;
}

std::optional<std::vector<double>> weigh_commits(SearchContext& context, const SearchQuery& query,
                                                 const SearchState& state) {
  const auto is_inside = [&](Position position) {
    return position > 0 && position + 1 < query.sequence.size();
  };
  const bool has_begun = std::ranges::any_of(state.tried, is_inside);
  if (!has_begun && std::ranges::none_of(state.next_positions, is_inside)) return std::nullopt;
  std::vector<double> weights = find_weights(context, query, state, !has_begun);
  if (tasks::Memo* memo = context.task_context().memo()) (*memo)[survey_label(query)] = weights;
  return weights;
}

std::optional<std::vector<double>> remembered_weights(SearchContext& context,
                                                      const SearchQuery& query) {
  const tasks::Memo* memo = context.task_context().memo();
  const std::string label = survey_label(query);
  if (memo == nullptr || !memo->contains(label)) return std::nullopt;
  context.replay(label);  // The surveys count towards the costs, as they did the first time.
  return std::any_cast<std::vector<double>>(memo->at(label));
}

}  // namespace perfsheriff::bisection
