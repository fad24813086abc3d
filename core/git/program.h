// Runs the git program, and uses it to query repositories that we do not own. git does whatever
// libgit2 does badly or not at all, since it knows the user's credentials, proxies and URL
// rewrites. It is run without prompts or hooks, and in the C locale so that its messages can be
// matched.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/process/process.h"

namespace perfsheriff::git {

// A token that git sends only to one server, and only on request. No credential helper stores it.
struct GitCredential {
  std::string server;  // "https://github.com"
  std::string token;
};

// Runs git in `directory`, ignoring GIT_DIR and similar variables in our environment. Throws if git
// times out.
process::CommandResult run_git(const std::filesystem::path& directory,
                               const std::vector<std::string>& arguments,
                               const std::optional<GitCredential>& credential = std::nullopt,
                               std::string input = {});

// Runs git and returns its trimmed output, or nothing if it fails.
std::optional<std::string> git_output(const std::filesystem::path& directory,
                                      const std::vector<std::string>& arguments);

// The error message of a failed git command, on one line and with secrets masked.
std::string git_error_message(const process::CommandResult& result);

// A repository that we only read: the project's server, or the user's checkout.
struct Remote {
  std::string url;  // A URL or a local path.
  std::optional<GitCredential> credential;

  // Uses git's rule to tell a path from "https://HOST/PATH" and "HOST:PATH".
  bool is_local() const { return url.find(':') >= url.find('/'); }
};

// The .git directory of a local repository. Throws bad input if it is not a readable repository.
std::filesystem::path find_git_dir(const Remote& local);

// The URL that a local repository was cloned from.
std::optional<std::string> find_origin_url(const Remote& local);

// Resolves a name such as "v1.2" or "HEAD~3" in a local repository.
std::optional<std::string> rev_parse_commit(const std::filesystem::path& repository,
                                            const std::string& name);

// Throws unless the repository can be read.
void probe(const Remote& remote);

// Returns a branch's tip without fetching. Throws bad input if there is no such branch.
std::string read_branch_tip(const Remote& remote, const std::string& branch);

struct RemoteRef {
  std::string name;    // For example "refs/tags/v1".
  std::string commit;  // For an annotated tag, the commit that it points to.
};

// Lists all branches and tags without fetching.
std::vector<RemoteRef> list_refs(const Remote& remote);

// Resolves a submodule's URL, which may be relative to its parent's.
std::string submodule_url(std::string_view parent, std::string_view url);

// The URL without its user and password, safe to store or show.
std::string public_url(std::string_view url);

}  // namespace perfsheriff::git
