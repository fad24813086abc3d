// The mirrors in the state folder: one for the project, each companion and each submodule.
#pragma once

#include <string>

#include "bot/config/config.h"
#include "core/git/mirror.h"

namespace perfsheriff {

// "https://api.github.com" serves "https://github.com", and "https://HOST/api/v3" "https://HOST".
std::string git_server_of(const Config& config);

// With the App's token or GITHUB_TOKEN for the configured GitHub server, if there is one.
Remote remote_at(const Config& config, const std::string& url);

// Throws bad input if there is no project.repo.
Mirror project_mirror(const Config& config);
// Throws bad input if the configuration has no such companion.
Mirror companion_mirror(const Config& config, const std::string& name);
// By its path from the project's root, not by its URL: when that changes, old commits still build.
Mirror submodule_mirror(const Config& config, const std::string& path, const std::string& url);

}  // namespace perfsheriff
