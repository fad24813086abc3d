// Runs the git program, and uses it to query repositories that we do not own. git does whatever
// libgit2 does badly or not at all, since it knows the user's credentials, proxies and URL
// rewrites. It is run without prompts or hooks, and in the C locale so that its messages can be
// matched.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/process/process.h"

namespace perfsheriff {

// A token that git sends only to one server, and only on request. No credential helper stores it.
struct GitCredential {
  std::string server;  // "https://github.com"
  std::string token;
};

// Runs git in `folder`, ignoring GIT_DIR and similar variables in our environment. Throws if git
// times out.
CommandResult run_git(const std::filesystem::path& folder, const std::vector<std::string>& arguments,
                 const std::optional<GitCredential>& credential = std::nullopt,
                 std::string input = {});

// Runs git and returns its trimmed output, or nothing if it fails.
std::optional<std::string> git_output(const std::filesystem::path& folder,
                                   const std::vector<std::string>& arguments);

// The error message of a failed git command, on one line and with secrets masked.
std::string git_error_message(const CommandResult& result);

}  // namespace perfsheriff
