#include "bot/sources/origin.h"

#include "bot/sources/git_source.h"
#include "bot/sources/mirrors.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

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

std::string find_commit(const Mirror& mirror, const std::string& name) {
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
std::string resolve_nightly_commit(const Mirror& mirror, const std::string& tip,
                                   const std::string& commit) {
  const bool on_branch = mirror.history().merge_base(tip, commit) == commit;
  const std::optional<std::string> message =
      ask_git(mirror.folder(), {"log", "-1", on_branch ? "--format=%s" : "--format=%B", commit});
  const std::string named = sha_after(message.value_or(""), "nightly release (");
  return named.empty() ? commit : find_commit(mirror, named);
}

}  // namespace

Revision find_version_commit(const Config& config, const Revision& published) {
  if (config.project.repo.empty()) return {};
  const Mirror mirror = project_mirror(config);
  const std::string tip = mirror.fetch_branch(config.project.branch);
  for (const std::string& candidate : commit_candidates(published)) {
    std::string commit = find_commit(mirror, candidate);
    if (!commit.empty()) commit = resolve_nightly_commit(mirror, tip, commit);
    if (!commit.empty()) return resolve_revision(config, commit).revision;
  }
  log::info("the commit of {} is not known, or not in the repository", published.version);
  return {};
}

}  // namespace perfsheriff
