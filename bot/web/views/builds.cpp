#include "bot/web/views/builds.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <optional>

#include <fmt/core.h>

#include "bot/analysis/compare.h"
#include "bot/config/rules.h"
#include "bot/sources/git/mirrors.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/git/history.h"
#include "core/git/program.h"

namespace perfsheriff::web {
namespace {

constexpr std::string_view kTagPrefix = "refs/tags/";
constexpr std::string_view kBranchPrefix = "refs/heads/";
// How many commits one request may walk, to get from tags and branches to measured builds.
constexpr std::size_t kMaxCommitsWalked = 2'000;

// The project's own directory if it has one. Otherwise its mirror, which has the tags in the
// history of the watched branch, and no branches.
std::optional<git::Remote> repository_on_disk(const Config& config) {
  if (config.project.repo.empty()) return std::nullopt;
  git::Remote repository{config.project.repo};
  if (!repository.is_local())
    repository.url = fs::absolute(sources::project_mirror_directory(config));
  return fs::is_directory(repository.url) ? std::optional(repository) : std::nullopt;
}

// Finds the first build that contains a tag. Dates say where to look, and ancestry decides.
class TagPlacer {
 public:
  TagPlacer(const git::History& history, std::span<const Nightly> builds,
            std::span<const BuildLabel> labels)
      : history_(history), builds_(builds), labels_(labels) {
    for (std::size_t at = 0; at < builds.size(); ++at) {
      index_.try_emplace(builds[at].revision.commit, at);
    }
  }

  std::optional<std::size_t> place(const Commit& tagged) {
    if (const auto exact = index_.find(tagged.sha); exact != index_.end()) return exact->second;
    if (tagged.time < labels_.front().time) return std::nullopt;
    std::size_t holder = 0;
    while (holder + 1 < labels_.size() && labels_[holder].time <= tagged.time) ++holder;
    for (std::string sha = builds_[holder].revision.commit; budget_ > 0; --budget_) {
      if (sha == tagged.sha) return holder;
      if (!history_.has(sha) || history_.commit(sha).time < tagged.time) break;
      if (const auto build = index_.find(sha); build != index_.end()) holder = build->second;
      const std::vector<std::string> parents = history_.parents(sha);
      sha = parents.empty() ? "" : parents.front();
    }
    return std::nullopt;
  }

 private:
  const git::History& history_;
  std::span<const Nightly> builds_;
  std::span<const BuildLabel> labels_;
  std::map<std::string_view, std::size_t> index_;  // Of the build of each commit.
  std::size_t budget_ = kMaxCommitsWalked;
};

void add_tags(const git::Remote& repository, const git::History& history,
              std::span<const Nightly> builds, std::span<BuildLabel> labels) {
  std::vector<std::pair<Commit, std::string>> tags;
  for (const auto& [name, commit] : git::list_refs(repository)) {
    if (name.starts_with(kTagPrefix) && history.has(commit)) {
      tags.emplace_back(history.commit(commit), name.substr(kTagPrefix.size()));
    }
  }
  // Newest first, since the walk's budget may not last for all.
  std::ranges::stable_sort(tags, std::greater(), [](const auto& tag) { return tag.first.time; });
  TagPlacer placer(history, builds, labels);
  for (const auto& [commit, name] : tags) {
    const std::optional<std::size_t> at = placer.place(commit);
    if (!at) continue;
    const bool exact = builds[*at].revision.commit == commit.sha;
    (exact ? labels[*at].tags : labels[*at].tags_before).push_back(name);
  }
}

// Calls `read` if the project has a mirror. A page can do without, so a failure is only logged.
void read_mirror(const Config& config, const std::function<void(const git::History&)>& read) {
  const fs::path mirror = sources::project_mirror_directory(config);
  if (config.project.repo.empty() || !fs::is_directory(mirror)) return;
  try {
    read(git::History(mirror));
  } catch (const Error& error) {
    log::debug("a page goes without dates or tags from git: {}", error.what());
  }
}

Time commit_time(const git::History& history, const Nightly& build) {
  const Revision& revision = build.revision;
  const bool known = !is_published(revision) && history.has(revision.commit);
  return known ? history.commit(revision.commit).time : build.seen_at;
}

std::optional<std::string> commit_of_ref(const git::Remote& repository, const std::string& name) {
  const std::vector<git::RemoteRef> refs = git::list_refs(repository);
  for (const std::string_view prefix : {std::string_view(), kTagPrefix, kBranchPrefix}) {
    const auto ref = std::ranges::find(refs, std::string(prefix) + name, &git::RemoteRef::name);
    if (ref != refs.end()) return ref->commit;
  }
  // A clone has most branches only as its origin's. Unlike `rev-parse`, this takes no expressions.
  const std::string branch = name.starts_with("origin/") ? name : "origin/" + name;
  return git::git_output(git::find_git_dir(repository),
                         {"show-ref", "--verify", "--hash", "refs/remotes/" + branch});
}

std::optional<NamedBuild> build_of_ref(const RequestContext& context, const std::string& name) {
  const std::optional<git::Remote> repository = repository_on_disk(context.config);
  const std::optional<std::string> commit =
      repository ? commit_of_ref(*repository, name) : std::nullopt;
  if (!commit) return std::nullopt;
  const std::string line = git::git_output(git::find_git_dir(*repository),
                                           {"rev-list", "--first-parent",
                                            fmt::format("-{}", kMaxCommitsWalked), *commit})
                               .value_or("");
  std::size_t behind = 0;
  for (const std::string_view sha : split(line, '\n')) {
    const std::optional<Nightly> build =
        sha.empty() ? std::nullopt
                    : store::nightlies::find(context.store, CommitId{std::string(sha)});
    if (build && !store::browse::values_at(context.store, build->id).empty()) {
      if (behind == 0) return NamedBuild{*build};
      return NamedBuild{
          *build, fmt::format("{} ({}) has not been measured. In its place is {}, {} before it.",
                              printable(name), short_sha(*commit), label_of(build->revision),
                              pluralize(behind, "commit"))};
    }
    ++behind;
  }
  throw bad_input(
      "neither '{}' nor its recent ancestors have been measured. `perfsheriff compare` measures "
      "any commit",
      printable(name));
}

}  // namespace

std::vector<BuildLabel> label_builds(const Config& config, std::span<const Nightly> builds) {
  std::vector<BuildLabel> labels;
  for (const Nightly& build : builds) labels.push_back({build.seen_at});
  if (builds.empty()) return labels;
  read_mirror(config, [&](const git::History& history) {
    for (std::size_t at = 0; at < builds.size(); ++at) {
      labels[at].time = commit_time(history, builds[at]);
    }
    if (const std::optional<git::Remote> repository = repository_on_disk(config)) {
      add_tags(*repository, history, builds, labels);
    }
  });
  return labels;
}

Time build_time(const Config& config, const Nightly& build) {
  Time time = build.seen_at;
  read_mirror(config, [&](const git::History& history) { time = commit_time(history, build); });
  return time;
}

NamedBuild find_build(const RequestContext& context, const std::string& name) {
  if (name == context.config.project.branch) {
    for (const Nightly& newest : store::browse::measured_builds(context.store, 1)) return {newest};
  }
  try {
    return {store::browse::build_named(context.store, name)};
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::BadInput) throw;
    if (std::optional<NamedBuild> found = build_of_ref(context, name)) return *std::move(found);
    const ProjectConfig& project = context.config.project;
    if (project.repo.empty() || git::Remote{project.repo}.is_local()) throw;
    throw bad_input("{}. project.repo is a URL, so pages know only the branch {} and its tags",
                    error.what(), printable(project.branch));
  }
}

namespace {

// Looks up a build's values in one pass. The values and the calls must both be in order of id.
class ValueCursor {
 public:
  explicit ValueCursor(const std::vector<store::SeriesValue>& values) : rest_(values) {}

  const store::SeriesValue* at(Id series) {
    while (!rest_.empty() && rest_.front().series < series) rest_ = rest_.subspan(1);
    const bool found = !rest_.empty() && rest_.front().series == series;
    return found && rest_.front().status != Status::Skipped ? &rest_.front() : nullptr;
  }

 private:
  std::span<const store::SeriesValue> rest_;
};

Comparison compare(SeriesThreshold target, const store::SeriesValue* before,
                   const store::SeriesValue* after) {
  if (before != nullptr && after != nullptr && before->value >= 0 && after->value >= 0) {
    Comparison row = analysis::compare_values({{.better = target.series.better}, target.threshold},
                                              *before->value, *after->value);
    row.series = std::move(target.series);
    return row;
  }
  const auto measurement_of = [&](const store::SeriesValue* one) {
    return Measurement{.unit = target.series.unit,
                       .status = one != nullptr ? one->status : Status::Skipped,
                       .value = one != nullptr ? one->value : std::nullopt};
  };
  const Measurement old = measurement_of(before);
  const Measurement now = measurement_of(after);
  std::optional<Comparison> row = analysis::compare_without_values(target.series, &old, &now);
  return row ? *std::move(row) : analysis::compare_values(target, *old.value, *now.value);
}

}  // namespace

std::optional<BuildPair> builds_to_compare(const RequestContext& context) {
  const auto build = [&](const char* parameter,
                         const Nightly* before) -> std::optional<NamedBuild> {
    const std::string name = context.request.parameter(parameter);
    if (!name.empty()) return find_build(context, name);
    const std::vector<Nightly> found = store::browse::measured_builds(context.store, 1, before);
    return found.empty() ? std::nullopt : std::optional(NamedBuild{found.front()});
  };
  const std::optional<NamedBuild> after = build("b", nullptr);
  const std::optional<NamedBuild> before = after ? build("a", &after->nightly) : std::nullopt;
  if (!before) return std::nullopt;
  BuildPair pair{before->nightly, after->nightly, {before->warning, after->warning}};
  std::erase(pair.warnings, "");
  return pair;
}

BuildComparison compare_builds(const RequestContext& context, const BuildPair& builds,
                               std::vector<store::ListedSeries> all, const SeriesQuery& filter) {
  const std::array values{store::browse::values_at(context.store, builds.before.id),
                          store::browse::values_at(context.store, builds.after.id)};
  // Skip a testbed that measured only one of the builds, or all its benchmarks would show as added
  // or removed.
  std::map<std::string, std::array<bool, 2>> measured;
  for (const std::size_t side : {0U, 1U}) {
    ValueCursor cursor(values.at(side));
    for (const auto& [id, series] : all) {
      if (cursor.at(id) != nullptr) measured[series.key.testbed].at(side) = true;
    }
  }
  BuildComparison comparison{.warnings = builds.warnings};
  comparison.rows.reserve(all.size());
  ValueCursor old_values(values[0]);
  ValueCursor new_values(values[1]);
  for (auto& [id, series] : all) {
    const store::SeriesValue* before = old_values.at(id);
    const store::SeriesValue* after = new_values.at(id);
    if ((before == nullptr && after == nullptr) || !filter.matches(series.key)) continue;
    const SeriesPolicy policy = policy_for(context.config, series.key);
    if (policy.ignore || measured[series.key.testbed] != std::array{true, true}) continue;
    series.better = policy.better.value_or(series.better);
    comparison.rows.push_back(compare({std::move(series), policy.threshold}, before, after));
    comparison.series.push_back(id);
  }
  for (const auto& [testbed, sides] : measured) {
    if ((sides[0] && sides[1]) || (!filter.testbed.empty() && filter.testbed != testbed)) continue;
    comparison.warnings.push_back(
        fmt::format("The testbed {} is left out: it has no results for {}.", testbed,
                    label_of((sides[0] ? builds.after : builds.before).revision)));
  }
  return comparison;
}

}  // namespace perfsheriff::web
