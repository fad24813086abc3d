#include "bot/sources/git/git_source.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <span>
#include <utility>

#include "bot/model/lookup.h"
#include "bot/sources/git/mirrors.h"
#include "bot/sources/git/submodules.h"
#include "bot/sources/source.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/git/history.h"
#include "core/git/program.h"

namespace perfsheriff::sources {
namespace {

// A revert restores all of a commit's files, so following a few of them is enough to find it.
constexpr std::size_t kMaxFilesFollowed = 16;
// A commit that touches more paths than this says nothing about what it fixes or slows down.
constexpr std::size_t kMaxPaths = 1'000;

// Gives each commit its position (its number of ancestors) and its companions. Each commit must
// descend from the one before. On return, `ancestors` holds those of the last.
std::vector<PlacedRevision> place(const Config& config, const git::History& history,
                                  std::span<const std::string> commits, git::CommitSet& ancestors) {
  std::vector<PlacedRevision> placed;
  const CompanionPins companions(config);
  for (const std::string& commit : commits) {
    history.add_ancestors(commit, ancestors);
    placed.push_back({.revision = {.commit = commit}, .position = std::ssize(ancestors)});
    if (config.project.companions.empty()) continue;
    placed.back().revision.companions = companions.at(history.commit(commit).time);
  }
  return placed;
}

PlacedRevision place(const Config& config, const git::History& history, const std::string& commit) {
  git::CommitSet ancestors;
  return place(config, history, {&commit, 1}, ancestors).front();
}

Poll answer(const Config& config, const PollQuestion& question) {
  const git::Mirror mirror = project_mirror(config);
  const std::string tip = mirror.fetch_branch(config.project.branch);
  const git::History history = mirror.history();
  git::CommitSet ancestors;
  Poll poll{.tip = place(config, history, {&tip, 1}, ancestors).front()};
  std::ranges::copy_if(question.known, std::back_inserter(poll.orphaned),
                       [&](const std::string& known) { return !ancestors.contains(known); });
  for (const std::string& commit : question.wanted) {
    if (ancestors.contains(commit)) poll.wanted.push_back(place(config, history, commit));
  }
  if (question.known.empty()) return poll;

  const std::string& newest = question.known.front();
  if (!ancestors.contains(newest) && history.has(newest)) {
    if (const auto base = history.merge_base(tip, newest)) {
      poll.merge_base = place(config, history, *base);
    }
  }
  return poll;
}

git::Mirror mirror_with_commits(const Config& config, const BuildPart& part, const std::string& one,
                                const std::string& other) {
  // A submodule's commits were already fetched, for the builds that showed it to matter.
  if (part.kind == BuildPart::Kind::Submodule) return submodule_mirror(config, part.name, part.url);
  git::Mirror mirror = part.kind == BuildPart::Kind::Project ? project_mirror(config)
                                                             : companion_mirror(config, part.name);
  mirror.require(one);
  mirror.require(other);
  return mirror;
}

MergeBasePaths answer(const Config& config, const MergeBaseQuestion& question) {
  const git::Mirror mirror =
      mirror_with_commits(config, question.part, question.good, question.bad);
  if (question.part.kind != BuildPart::Kind::Submodule) {
    mirror.deepen(question.bad);
    mirror.deepen(question.good);
  }
  const git::History history = mirror.history();
  const auto way = [&](const std::string& from, const std::string& to) {
    std::vector<Commit> commits;
    for (const std::string& sha : history.path(from, to)) commits.push_back(history.commit(sha));
    return commits;
  };
  MergeBasePaths fork{.to_bad = way(question.good, question.bad),
                      .url = git::public_url(mirror.remote().url),
                      .shallow = mirror.is_shallow()};
  if (!fork.to_bad.empty()) {
    fork.to_good = {fork.to_bad.front()};
  } else if (const auto base = history.merge_base(question.good, question.bad)) {
    fork.to_good = way(*base, question.good);
    fork.to_bad = way(*base, question.bad);
  }
  return fork;
}

// Fills in the submodules that were updated, and those that only one of the commits has fetched.
void compare_submodules(const Config& config, const git::Mirror& mirror,
                        const CommitDiffQuestion& question, CommitDiff& difference) {
  const BuildPart& part = question.part;
  const std::string prefix = part.name.empty() ? "" : part.name + "/";
  auto had = fetched_submodules(config, mirror, question.before, prefix);
  auto has = fetched_submodules(config, mirror, question.after, prefix);
  for (const auto& [path, fetched] : has) {
    // A submodule that the earlier commit lacks counts as fetched there.
    if (fetched != (!had.contains(path) || had[path])) difference.unfetched.push_back(path);
  }

  const git::History history = mirror.history();
  const std::vector<git::Submodule> earlier = history.submodules(question.before);
  for (const git::Submodule& submodule : history.submodules(question.after)) {
    const auto old = std::ranges::find(earlier, submodule.path, &git::Submodule::path);
    if (old == earlier.end() || old->commit == submodule.commit) continue;
    const std::string path = prefix + submodule.path;
    if (!had[path] || !has[path]) continue;
    const BuildPart inner{
        .kind = BuildPart::Kind::Submodule,
        .name = path,
        .url = git::public_url(git::submodule_url(submodule_base(mirror.remote()), submodule.url))};
    difference.bumps.push_back({inner, old->commit, submodule.commit, path});
  }
}

// Actions runners fetch for themselves, so no job has fetched these submodules into our mirrors.
void fetch_submodules_of_remote_builds(const Config& config, const CommitDiffQuestion& question) {
  if (std::ranges::count(config.testbeds, ExecutorKind::Actions, &TestbedConfig::executor) == 0) {
    return;
  }
  SubmoduleFetcher fetcher(config);
  for (const std::string& commit : {question.before, question.after}) {
    if (question.part.kind == BuildPart::Kind::Project) {
      fetcher.fetch_for({config.project.recipe, {.commit = commit}});
    } else if (question.part.kind == BuildPart::Kind::Companion) {
      fetcher.fetch_for_companion({question.part.name, commit}, {config.project.recipe});
    }
  }
}

CommitDiff answer(const Config& config, const CommitDiffQuestion& question) {
  const BuildPart& part = question.part;
  const git::Mirror mirror = mirror_with_commits(config, part, question.before, question.after);
  const git::History history = mirror.history();
  CommitDiff difference{.parents = history.parents(question.after),
                        .paths = history.changed_paths(question.before, question.after)};
  if (!question.until.empty()) {
    const auto paths =
        std::span(difference.paths).first(std::min(difference.paths.size(), kMaxFilesFollowed));
    difference.undone_by =
        history
            .first_to_restore(question.before, paths, history.path(question.after, question.until))
            .value_or("");
  }
  // The submodules of other companions are not built.
  if (part.kind != BuildPart::Kind::Companion || has_pin_file(config, part.name)) {
    fetch_submodules_of_remote_builds(config, question);
    compare_submodules(config, mirror, question, difference);
  }
  const MovedPins pins = find_moved_pins(config, history, part, question.before, question.after);
  const auto other_paths = std::ssize(difference.paths) - std::ssize(difference.bumps) -
                           std::ranges::count(difference.paths, ".gitmodules");
  difference.only_bumps = std::cmp_less_equal(other_paths, pins.files_without_other_changes);
  std::ranges::copy(pins.moves, std::back_inserter(difference.bumps));
  return difference;
}

ChangedPaths answer(const Config& config, const ChangedPathsQuestion& question) {
  const git::History history =
      mirror_with_commits(config, question.part, question.good, question.bad).history();
  const std::vector<std::string> commits = history.path(question.good, question.bad);
  ChangedPaths changed;
  for (std::size_t index = 1; index < commits.size(); ++index) {
    std::vector<std::string> paths = history.changed_paths(commits[index - 1], commits[index]);
    if (paths.size() > kMaxPaths) paths.clear();
    changed.by_commit.push_back(std::move(paths));
  }
  return changed;
}

class GitSource final : public Source {
 public:
  explicit GitSource(const Config& config) : config_(config) {}

  void add_answerers(Answerers& answerers) override {
    const auto answerer = [this](const auto& question) { return answer(config_, question); };
    add_answerer<PollQuestion>(answerers, answerer);
    add_answerer<MergeBaseQuestion>(answerers, answerer);
    add_answerer<CommitDiffQuestion>(answerers, answerer);
    add_answerer<ChangedPathsQuestion>(answerers, answerer);
    add_answerer<RevertedQuestion>(answerers, [this](const RevertedQuestion& question) {
      return config_.project.repo.empty() ? RevertedQuestion::Answer()
                                          : find_reverted(config_, question);
    });
    add_answerer<ChangeQuestion>(answerers, [this](const ChangeQuestion& question) {
      return config_.project.repo.empty() ? ChangeFacts() : describe_commit(config_, question);
    });
    add_answerer<RevisionQuestion>(answerers, [this](const RevisionQuestion& question) {
      return find_named_revision(config_, question);
    });
  }

  void supply(Job& job) override {
    job.repositories.clear();
    SubmoduleFetcher submodules(config_);
    const auto add = [&](const std::string& name, const git::Mirror& mirror) {
      if (std::ranges::count(job.repositories, name, &Repository::name) > 0) return;
      job.repositories.push_back({name, mirror.directory()});
    };
    for (Build& build : job.builds) {
      const Revision& revision = build.revision;
      if (!is_published(revision)) {
        const git::Mirror project = project_mirror(config_);
        project.require(revision.commit);
        if (!revision.overlay.commit.empty()) project.require(revision.overlay.commit);
        submodules.fetch_for(build);
        add("", project);
      }
      for (const auto& [name, commit] : revision.companions) {
        companion_mirror(config_, name).require(commit);
      }
      try {
        add_pinned_companions(config_, build, submodules);
      } catch (const Error& error) {
        // A wrong pin breaks only this commit, which a search can skip.
        if (error.kind() != Error::Kind::BadInput) throw;
        build.revision.pin_failure = error.what();
      }
      for (const Pin& pin : revision.companions) add(pin.name, companion_mirror(config_, pin.name));
    }
    job.submodules = submodules.found();
    for (const Repository& submodule : job.submodules) warn_once(submodule);
  }

 private:
  void warn_once(const Repository& submodule) {
    const std::scoped_lock lock(mutex_);
    if (submodule.failure.empty() || !warned_of_.insert(submodule.name).second) return;
    log::warning("the submodule {} stays empty: {}", submodule.name, submodule.failure);
  }

  const Config& config_;
  std::mutex mutex_;  // Guards warned_of_.
  std::set<std::string> warned_of_;
};

git::Mirror find_mirror(const Config& config, const RevertedQuestion& question) {
  if (question.repository.empty()) return project_mirror(config);
  const auto& companions = config.project.companions;
  return std::ranges::count(companions, question.repository, &CompanionConfig::name) > 0
             ? companion_mirror(config, question.repository)
             : submodule_mirror(config, question.repository, question.repository_url);
}

// Hashes a diff without its line numbers, like `git patch-id`. Empty if the two commits have the
// same files.
std::string patch_id(const git::Mirror& mirror, const std::string& before,
                     const std::string& after) {
  const std::string diff =
      git::git_output(mirror.directory(), {"diff-tree", "-r", "--patch", "--unified=0",
                                           "--full-index", before, after, "--"})
          .value_or("");
  std::string changes;
  std::string_view blobs;
  for (const std::string_view line : split(diff, '\n')) {
    if (line.starts_with("index ")) {
      blobs = line;
    } else if (!line.starts_with("@@")) {
      // A binary file's change shows only in its hashes.
      changes.append(line.starts_with("Binary files ") ? blobs : line).push_back('\n');
    }
  }
  return diff.empty() ? "" : short_hash(changes);
}

constexpr std::size_t kShortestSha = 7;
constexpr std::string_view kHexDigits = "0123456789abcdef";

// Returns the SHA that follows `mark` in `text`, or an empty string.
std::string sha_after(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + mark.size());
  text = text.substr(0, text.find_first_not_of(kHexDigits));
  return std::string(text.size() < kShortestSha ? "" : text);
}

// The commits in the lines that `git cherry-pick -x` adds. A pick of a pick has several.
std::vector<std::string> cherry_pick_sources(std::string_view message) {
  constexpr std::size_t kMostSources = 10;
  std::vector<std::string> sources;
  for (const std::string_view line : split(message, '\n')) {
    constexpr std::string_view kTrailer = "(cherry picked from commit ";
    std::string sha = trim(line).starts_with(kTrailer) ? sha_after(line, kTrailer) : "";
    if (git::is_full_sha(sha) && sources.size() < kMostSources) sources.push_back(std::move(sha));
  }
  return sources;
}

// Returns the git names that may identify a version's commit, the most reliable first.
std::vector<std::string> commit_candidates(const Revision& published) {
  if (!published.commit.empty()) return {published.commit};
  const std::string& version = published.version;
  std::vector<std::string> candidates;
  // The forms that PyTorch, setuptools-scm, versioneer and `git describe` use.
  for (const std::string_view mark : {"+git", "+g", ".g", "-g"}) {
    candidates.push_back(sha_after(version, mark));
  }
  std::erase(candidates, "");
  if (!candidates.empty()) return candidates;
  // Try the tags, except for versions such as "3.0.0+45fff310c8" and "3.0.0+20240425", which are
  // not builds of the tag v3.0.0.
  if (sha_after(version, "+").empty()) {
    const std::string tag = version.substr(0, version.find('+'));
    candidates = {"refs/tags/v" + tag, "refs/tags/" + tag};
  }
  const std::string last_word = version.substr(version.find_last_of("+-._/:@") + 1);
  if (sha_after(last_word, "") == last_word && !last_word.empty()) candidates.push_back(last_word);
  return candidates;
}

std::string find_commit(const git::Mirror& mirror, const std::string& name) {
  try {
    return mirror.resolve(name);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::BadInput) throw;
    log::debug("{}", error.what());
    return {};
  }
}

// Maps a commit of PyTorch's nightly branch to the main-branch commit that its message names. On
// the main branch only the subject counts, since a commit there may quote those words in its body.
std::string resolve_nightly_commit(const git::Mirror& mirror, const std::string& tip,
                                   const std::string& commit) {
  const bool on_branch = mirror.history().merge_base(tip, commit) == commit;
  const std::optional<std::string> message = git::git_output(
      mirror.directory(), {"log", "-1", on_branch ? "--format=%s" : "--format=%B", commit});
  const std::string named = sha_after(message.value_or(""), "nightly release (");
  return named.empty() ? commit : find_commit(mirror, named);
}

// Empty if the commit is not known.
std::string find_commit_of_version(const git::Mirror& mirror, const std::string& tip,
                                   const Revision& published) {
  for (const std::string& candidate : commit_candidates(published)) {
    std::string commit = find_commit(mirror, candidate);
    if (!commit.empty()) commit = resolve_nightly_commit(mirror, tip, commit);
    if (!commit.empty()) return commit;
  }
  return {};
}

}  // namespace

std::unique_ptr<Source> make_git_source(const Config& config) {
  return std::make_unique<GitSource>(config);
}

PlacedRevision resolve_revision(const Config& config, const std::string& name) {
  const git::Mirror mirror = project_mirror(config);
  const std::string commit = mirror.resolve(name);
  PlacedRevision placed = place(config, mirror.history(), commit);
  companions_with_pinned(config, placed.revision);  // Refuses a wrong pin before anything is built.
  return placed;
}

std::vector<Pin> companions_of_version(const Config& config, const CompanionPins& unpinned,
                                       const Revision& published, std::optional<Time> date) {
  Revision source{.companions = unpinned.at(date)};
  if (config.project.recipe.pin_files.empty()) return source.companions;
  if (!config.project.repo.empty()) {
    const git::Mirror mirror = project_mirror(config);
    const std::string tip = mirror.fetch_branch(config.project.branch);
    source.commit = find_commit_of_version(mirror, tip, published);
    if (source.commit.empty()) source.commit = date ? mirror.history().as_of(tip, *date) : tip;
  }
  try {
    return companions_with_pinned(config, source);
  } catch (const Error& error) {
    // One version from before the file existed must not keep the others from being listed.
    if (error.kind() != Error::Kind::BadInput) throw;
    log::warning("{} cannot be installed: {}", published.version, error.what());
    return source.companions;
  }
}

std::vector<PlacedRevision> last_revisions(const Config& config, std::size_t count) {
  const git::Mirror mirror = project_mirror(config);
  const std::string tip = mirror.fetch_branch(config.project.branch);
  const git::History history = mirror.history();
  git::CommitSet ancestors;
  return place(config, history, history.first_parents(tip, count), ancestors);
}

std::string probe_repositories(const Config& config) {
  const ProjectConfig& project = config.project;
  std::string tip = project.repo.empty()
                        ? ""
                        : git::read_branch_tip(remote_at(config, project.repo), project.branch);
  for (const CompanionConfig& companion : project.companions) {
    git::probe(remote_at(config, companion.repo));
  }
  return tip;
}

NamedRevision find_named_revision(const Config& config, const RevisionQuestion& question) {
  const git::Mirror mirror = project_mirror(config);
  const std::string tip = mirror.fetch_branch(question.branch);
  // Not every server lets us fetch a commit by its SHA, so fall back to the pull request's ref.
  if (question.pull_request != 0 && !mirror.obtain(question.name)) {
    mirror.resolve(fmt::format("refs/pull/{}/head", question.pull_request));
  }
  NamedRevision named{.revision = resolve_revision(config, question.name).revision};
  const std::string& commit = named.revision.commit;
  const git::History history = mirror.history();
  named.committed_at = history.commit(commit).time;
  if (const std::optional<std::string> base = history.merge_base(tip, commit)) {
    named.on_branch = *base == commit;
    named.merge_base = resolve_revision(config, *base).revision;
  }
  named.foreign = !named.on_branch && !mirror.is_on_a_branch_or_tag(commit);
  named.descends = !question.ancestor.empty() && history.has(question.ancestor) &&
                   history.merge_base(question.ancestor, commit) == question.ancestor;
  return named;
}

RevertedQuestion::Answer find_reverted(const Config& config, const RevertedQuestion& question) {
  const git::Mirror mirror = find_mirror(config, question);
  if (!mirror.obtain(question.commit)) return {};
  const std::optional<std::string> original =
      git::commit_reverted_by(mirror.directory(), question.commit);
  if (!original) return {};
  const git::History history = mirror.history();
  const std::vector<std::string> parents = history.parents(*original);
  return {history.commit(*original), parents.empty() ? "" : parents.front()};
}

ChangeFacts describe_commit(const Config& config, const ChangeQuestion& question) {
  const RevertedQuestion asked{question.commit, question.repository, question.repository_url};
  const auto [original, parent] = find_reverted(config, asked);
  ChangeFacts facts{.reverted = original, .parent = parent};
  const git::Mirror mirror = find_mirror(config, asked);
  if (!mirror.obtain(question.commit)) return facts;
  facts.picked_from = cherry_pick_sources(
      git::git_output(mirror.directory(), {"log", "-1", "--format=%B", question.commit})
          .value_or(""));
  const git::History history = mirror.history();
  if (const auto parents = history.parents(question.commit); !parents.empty()) {
    facts.paths = history.changed_paths(parents.front(), question.commit);
    if (facts.paths.size() > kMaxPaths) facts.paths.clear();
    std::ranges::sort(facts.paths);
    facts.patch = patch_id(mirror, parents.front(), question.commit);
    facts.inverse_patch = patch_id(mirror, question.commit, parents.front());
  }
  const git::History project = project_mirror(config).history();
  if (git::is_full_sha(question.landed) && project.has(question.landed)) {
    git::CommitSet ancestors;
    project.add_ancestors(question.landed, ancestors);
    facts.position = std::ssize(ancestors);
  }
  return facts;
}

Revision find_version_commit(const Config& config, const Revision& published) {
  if (config.project.repo.empty()) return {};
  const git::Mirror mirror = project_mirror(config);
  const std::string commit =
      find_commit_of_version(mirror, mirror.fetch_branch(config.project.branch), published);
  if (!commit.empty()) return resolve_revision(config, commit).revision;
  log::info("the commit of {} is not known, or not in the repository", published.version);
  return {};
}

}  // namespace perfsheriff::sources
