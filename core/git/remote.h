// A repository that is somebody else's, and so is only ever read.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/git/program.h"

namespace perfsheriff {

struct Remote {
  std::string url;  // Or a path.
  std::optional<GitCredential> credential;

  // As git tells a path from "https://HOST/PATH" and "HOST:PATH".
  bool is_local() const { return url.find(':') >= url.find('/'); }
};

// The .git folder of a local repository. Throws bad input if it is none that we can read.
std::filesystem::path git_folder_of(const Remote& local);

// Where a local repository was cloned from.
std::optional<std::string> origin_of(const Remote& local);

// The commit that a name such as "v1.2" or "HEAD~3" has in a repository of this machine.
std::optional<std::string> commit_named(const std::filesystem::path& repository,
                                        const std::string& name);

// Throws unless the repository can be read.
void probe(const Remote& remote);

// The tip of a branch, with nothing fetched or written. Throws bad input if there is none.
std::string peek_branch(const Remote& remote, const std::string& branch);

struct RemoteRef {
  std::string name;    // As "refs/tags/v1".
  std::string commit;  // Of a tag too, not the tag's own SHA.
};

// All branches and tags, with nothing fetched.
std::vector<RemoteRef> list_refs(const Remote& remote);

// A submodule's URL, which may be relative to its parent's.
std::string submodule_url(std::string_view parent, std::string_view url);

// Without its user and password, to be stored or shown.
std::string public_url(std::string_view url);

}  // namespace perfsheriff
