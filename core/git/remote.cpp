#include "core/git/remote.h"

#include <vector>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kHeads = "refs/heads/";
// An error message lists the valid branches only if there are at most this many.
constexpr std::size_t kBranchesListed = 12;

CommandResult query_remote(const Remote& remote, const std::vector<std::string>& arguments) {
  CommandResult listed = run_git({}, arguments, remote.credential);
  if (listed.status != 0) {
    throw try_again("cannot reach {}: {}", public_url(remote.url), git_error_message(listed));
  }
  return listed;
}

CommandResult list_branches(const Remote& remote, const std::string& pattern) {
  return query_remote(remote, {"ls-remote", "--heads", "--", remote.url, pattern});
}

Error no_such_branch(const Remote& remote, const std::string& branch) {
  const CommandResult listed = list_branches(remote, "*");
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

fs::path find_git_dir(const Remote& local) {
  if (!fs::is_directory(local.url)) {
    throw bad_input("{}: no such folder. Give the path or the URL of a git repository", local.url);
  }
  const CommandResult found =
      run_git(local.url, {"rev-parse", "--show-object-format", "--absolute-git-dir"});
  if (found.status != 0) {
    throw bad_input("{} cannot be read as a git repository: {}", local.url, git_error_message(found));
  }
  if (!found.out.starts_with("sha1\n")) {
    throw bad_input("{} names its commits by SHA-256, which libgit2 cannot read", local.url);
  }
  return trim(std::string_view(found.out).substr(found.out.find('\n')));
}

std::optional<std::string> find_origin_url(const Remote& local) {
  std::optional<std::string> url = git_output(local.url, {"config", "--get", "remote.origin.url"});
  if (url && url->starts_with('.')) url = submodule_url(local.url, *url);
  return url;
}

std::optional<std::string> rev_parse_commit(const fs::path& repository, const std::string& name) {
  // git would read "^main" as an exclusion, and "-x" as an option.
  if (name.empty() || name.starts_with('-') || name.starts_with('^')) return std::nullopt;
  return git_output(repository, {"rev-parse", "--verify", "--quiet", name + "^{commit}"});
}

void probe(const Remote& remote) {
  list_branches(remote.is_local() ? Remote{find_git_dir(remote)} : remote, "HEAD");
}

std::string read_branch_tip(const Remote& remote, const std::string& branch) {
  const std::string ref = std::string(kHeads) + branch;
  if (remote.is_local()) {
    const fs::path folder = find_git_dir(remote);
    // A CI checkout often has only remote-tracking branches.
    for (const std::string& name : {ref, "refs/remotes/origin/" + branch}) {
      if (auto tip = rev_parse_commit(folder, name)) return *tip;
    }
    throw no_such_branch({folder}, branch);
  }
  const CommandResult listed = list_branches(remote, ref);
  for (const std::string_view line : split(listed.out, '\n')) {
    if (line.ends_with("\t" + ref)) return std::string(line.substr(0, line.find('\t')));
  }
  throw no_such_branch(remote, branch);
}

std::vector<RemoteRef> list_refs(const Remote& remote) {
  const CommandResult listed = query_remote(remote, {"ls-remote", "--heads", "--tags", "--", remote.url});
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
  // ".." must never remove the host, since the parent's credentials belong to that host.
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
