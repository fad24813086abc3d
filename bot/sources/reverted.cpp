#include "bot/sources/reverted.h"

#include <algorithm>

#include "bot/sources/mirrors.h"
#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/git/program.h"
#include "core/git/reverts.h"

namespace perfsheriff {
namespace {

Mirror find_mirror(const Config& config, const RevertedQuestion& question) {
  if (question.repository.empty()) return project_mirror(config);
  const auto& companions = config.project.companions;
  return std::ranges::count(companions, question.repository, &CompanionConfig::name) > 0
             ? companion_mirror(config, question.repository)
             : submodule_mirror(config, question.repository, question.repository_url);
}

// A commit that touches more paths than this says nothing about what it fixes.
constexpr std::size_t kMaxPaths = 1'000;

// Hashes a diff without its line numbers, like `git patch-id`. Empty if the two commits have the
// same files.
std::string patch_id(const Mirror& mirror, const std::string& before, const std::string& after) {
  const std::string diff = ask_git(mirror.folder(), {"diff-tree", "-r", "--patch", "--unified=0",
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

}  // namespace

RevertedQuestion::Answer find_reverted(const Config& config, const RevertedQuestion& question) {
  const Mirror mirror = find_mirror(config, question);
  if (!mirror.obtain(question.commit)) return {};
  const std::optional<std::string> original = commit_reverted_by(mirror.folder(), question.commit);
  if (!original) return {};
  const History history = mirror.history();
  const std::vector<std::string> parents = history.parents(*original);
  return {history.commit(*original), parents.empty() ? "" : parents.front()};
}

ChangeFacts describe_commit(const Config& config, const ChangeQuestion& question) {
  const RevertedQuestion asked{question.commit, question.repository, question.repository_url};
  const auto [original, parent] = find_reverted(config, asked);
  ChangeFacts facts{.original = original, .parent = parent};
  const Mirror mirror = find_mirror(config, asked);
  if (!mirror.obtain(question.commit)) return facts;
  const History history = mirror.history();
  if (const auto parents = history.parents(question.commit); !parents.empty()) {
    facts.paths = history.changed_paths(parents.front(), question.commit);
    if (facts.paths.size() > kMaxPaths) facts.paths.clear();
    std::ranges::sort(facts.paths);
    facts.patch = patch_id(mirror, parents.front(), question.commit);
    facts.inverse_patch = patch_id(mirror, question.commit, parents.front());
  }
  const History project = project_mirror(config).history();
  if (is_full_sha(question.landed) && project.has(question.landed)) {
    CommitSet ancestors;
    project.add_ancestors(question.landed, ancestors);
    facts.position = std::ssize(ancestors);
  }
  return facts;
}

}  // namespace perfsheriff
