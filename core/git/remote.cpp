#include "core/git/remote.h"

#include <vector>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kHeads = "refs/heads/";
// Past this, a list of branches helps nobody.
constexpr std::size_t kBranchesListed = 12;

Captured ask_remote(const Remote& remote, const std::vector<std::string>& question) {
  Captured listed = run_git({}, question, remote.credential);
  if (listed.status != 0) {
    throw try_again("cannot reach {}: {}", public_url(remote.url), complaint_of(listed));
  }
  return listed;
}

Captured list_branches(const Remote& remote, const std::string& pattern) {
  return ask_remote(remote, {"ls-remote", "--heads", "--", remote.url, pattern});
}

Error no_such_branch(const Remote& remote, const std::string& branch) {
  const Captured listed = list_branches(remote, "*");
  std::vector<std::string_view> branches;
  for (const std::string_view line : split(listed.out, '\n')) {
    const std::size_t at = line.find(kHeads);
    if (at != std::string_view::npos) branches.push_back(line.substr(at + kHeads.size()));
  }
  std::string remedy = "Set project.branch to one that it has";
  if (branches.empty()) remedy = "It has no branches yet";
  if (!branches.empty() && branches.size() <= kBranchesListed) {
    remedy += ". " + suggest(branch, branches);
  }
  return bad_input("{} has no branch '{}'. {}", public_url(remote.url), branch, remedy);
}

}  // namespace

fs::path git_folder_of(const Remote& local) {
  if (!fs::is_directory(local.url)) {
    throw bad_input("{}: no such folder. Give the path or the URL of a git repository", local.url);
  }
  const Captured found =
      run_git(local.url, {"rev-parse", "--show-object-format", "--absolute-git-dir"});
  if (found.status != 0) {
    throw bad_input("{} cannot be read as a git repository: {}", local.url, complaint_of(found));
  }
  if (!found.out.starts_with("sha1\n")) {
    throw bad_input("{} names its commits by SHA-256, which libgit2 cannot read", local.url);
  }
  return trim(std::string_view(found.out).substr(found.out.find('\n')));
}

std::optional<std::string> origin_of(const Remote& local) {
  std::optional<std::string> url = ask_git(local.url, {"config", "--get", "remote.origin.url"});
  if (url && url->starts_with('.')) url = submodule_url(local.url, *url);
  return url;
}

std::optional<std::string> commit_named(const fs::path& repository, const std::string& name) {
  // "^main" is no commit but an exclusion.
  if (name.empty() || name.starts_with('-') || name.starts_with('^')) return std::nullopt;
  return ask_git(repository, {"rev-parse", "--verify", "--quiet", name + "^{commit}"});
}

void probe(const Remote& remote) {
  list_branches(remote.is_local() ? Remote{git_folder_of(remote)} : remote, "HEAD");
}

std::string peek_branch(const Remote& remote, const std::string& branch) {
  const std::string ref = std::string(kHeads) + branch;
  if (remote.is_local()) {
    const fs::path folder = git_folder_of(remote);
    // A clone made for CI often has no branch of its own.
    for (const std::string& name : {ref, "refs/remotes/origin/" + branch}) {
      if (auto tip = commit_named(folder, name)) return *tip;
    }
    throw no_such_branch({folder}, branch);
  }
  const Captured listed = list_branches(remote, ref);
  for (const std::string_view line : split(listed.out, '\n')) {
    if (line.ends_with("\t" + ref)) return std::string(line.substr(0, line.find('\t')));
  }
  throw no_such_branch(remote, branch);
}

std::vector<RemoteRef> list_refs(const Remote& remote) {
  const Captured listed = ask_remote(remote, {"ls-remote", "--heads", "--tags", "--", remote.url});
  std::vector<RemoteRef> refs;
  for (const std::string_view line : split(listed.out, '\n')) {
    const std::vector<std::string_view> words = split(line, '\t');
    if (words.size() != 2) continue;
    // An annotated tag is followed by a line for what it points to.
    if (!refs.empty() && words[1] == refs.back().name + "^{}") {
      refs.back().commit = words[0];
    } else {
      refs.push_back({std::string(words[1]), std::string(words[0])});
    }
  }
  return refs;
}

std::string submodule_url(std::string_view parent, std::string_view url) {
  if (!url.starts_with("./") && !url.starts_with("../")) return std::string(url);
  while (parent.ends_with('/')) parent.remove_suffix(1);
  // No number of ".." leaves the server, to which the parent's credentials belong.
  const std::size_t scheme = parent.find("://");
  const std::size_t root = scheme == std::string_view::npos ? 0 : parent.find('/', scheme + 3);
  char separator = '/';
  for (; url.starts_with("./") || url.starts_with("../"); url.remove_prefix(url.find('/') + 1)) {
    const std::size_t last = parent.find_last_of("/:");
    if (url.starts_with("./") || last == std::string_view::npos || last < root) continue;
    separator = parent[last];
    parent = parent.substr(0, last);
  }
  return fmt::format("{}{}{}", parent, separator, url);
}

std::string public_url(std::string_view url) {
  std::string shown(url);
  if (!url.starts_with("http://") && !url.starts_with("https://")) return shown;
  const std::size_t start = url.find("://") + 3;
  const std::size_t at = url.substr(0, url.find('/', start)).rfind('@');
  return at == std::string_view::npos ? shown : shown.erase(start, at + 1 - start);
}

}  // namespace perfsheriff
