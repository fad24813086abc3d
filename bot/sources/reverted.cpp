#include "bot/sources/reverted.h"

#include <algorithm>

#include "bot/sources/mirrors.h"
#include "core/git/reverts.h"

namespace perfsheriff {
namespace {

Mirror mirror_of(const Config& config, const RevertedQuestion& question) {
  if (question.repository.empty()) return project_mirror(config);
  const auto& companions = config.project.companions;
  return std::ranges::count(companions, question.repository, &CompanionConfig::name) > 0
             ? companion_mirror(config, question.repository)
             : submodule_mirror(config, question.repository, question.repository_url);
}

}  // namespace

RevertedQuestion::Answer find_reverted(const Config& config, const RevertedQuestion& question) {
  const Mirror mirror = mirror_of(config, question);
  if (!mirror.obtain(question.commit)) return {};
  const std::optional<std::string> original = commit_reverted_by(mirror.folder(), question.commit);
  if (!original) return {};
  const History history = mirror.history();
  const std::vector<std::string> parents = history.parents(*original);
  return {history.commit(*original), parents.empty() ? "" : parents.front()};
}

}  // namespace perfsheriff
