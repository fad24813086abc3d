// The git program, for all that libgit2 does badly or not at all: it knows the user's credentials,
// proxies and URL rewrites. It never prompts, runs no hooks, and speaks English.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/process/process.h"

namespace perfsheriff {

// A token that is given to one server, when it asks, and is stored by no credential helper.
struct GitCredential {
  std::string server;  // "https://github.com"
  std::string token;
};

// Runs in `folder`, whatever repository our own environment names. Throws if time runs out.
Captured run_git(const std::filesystem::path& folder, const std::vector<std::string>& arguments,
                 const std::optional<GitCredential>& credential = std::nullopt,
                 std::string input = {});

// The trimmed output, if it succeeds.
std::optional<std::string> ask_git(const std::filesystem::path& folder,
                                   const std::vector<std::string>& arguments);

// What git said of its failure, on one line and without secrets.
std::string complaint_of(const Captured& result);

}  // namespace perfsheriff
