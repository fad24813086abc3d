#include "bot/sources/named_revision.h"

#include "bot/sources/git_source.h"
#include "bot/sources/mirrors.h"

namespace perfsheriff {

NamedRevision find_named_revision(const Config& config, const RevisionQuestion& question) {
  const Mirror mirror = project_mirror(config);
  const std::string tip = mirror.fetch_branch(question.branch);
  // Not every server lets us fetch a commit by its SHA, so fall back to the pull request's ref.
  if (question.pull_request != 0 && !mirror.obtain(question.name)) {
    mirror.resolve(fmt::format("refs/pull/{}/head", question.pull_request));
  }
  NamedRevision named{.revision = resolve_revision(config, question.name).revision};
  const std::string& commit = named.revision.commit;
  const History history = mirror.history();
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

}  // namespace perfsheriff
