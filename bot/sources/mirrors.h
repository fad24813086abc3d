// The mirrors in the state folder: one for the project, each companion and each submodule.
#pragma once

#include <string>

#include "bot/config/config.h"
#include "core/git/mirror.h"

namespace perfsheriff {

// The git server that belongs to the configured API: "https://github.com" for
// "https://api.github.com", and "https://HOST" for "https://HOST/api/v3".
std::string git_server_url(const Config& config);

// A remote with the App's token or GITHUB_TOKEN, if there is one. The token is only for the
// configured GitHub server.
Remote remote_at(const Config& config, const std::string& url);

// Throws bad input if there is no project.repo.
Mirror project_mirror(const Config& config);
// Throws bad input if the configuration has no such companion.
Mirror companion_mirror(const Config& config, const std::string& name);
// The mirror is keyed by the submodule's path from the project's root, and not by its URL. So old
// commits still build after the URL changes.
Mirror submodule_mirror(const Config& config, const std::string& path, const std::string& url);

}  // namespace perfsheriff
