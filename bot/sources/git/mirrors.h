// The git mirrors in the state directory: one for the project, each companion and each submodule.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/sources/source.h"
#include "core/git/history.h"
#include "core/git/mirror.h"

namespace perfsheriff::sources {

// The git server that belongs to the configured API: "https://github.com" for
// "https://api.github.com", and "https://HOST" for "https://HOST/api/v3".
std::string git_server_url(const Config& config);

// A remote with the App's token or GITHUB_TOKEN, if there is one. The token is only for the
// configured GitHub server.
git::Remote remote_at(const Config& config, const std::string& url);

// Throws bad input if there is no project.repo.
git::Mirror project_mirror(const Config& config);
// Where that mirror is, once it exists. Unlike project_mirror(), this never asks for a token.
std::filesystem::path project_mirror_directory(const Config& config);
// Throws bad input if the configuration has no such companion.
git::Mirror companion_mirror(const Config& config, const std::string& name);
// The mirror is keyed by the submodule's path from the project's root, and not by its URL. So old
// commits still build after the URL changes.
git::Mirror submodule_mirror(const Config& config, const std::string& path, const std::string& url);

bool has_pin_file(const Config& config, const std::string& companion);

// Chooses the commits of the companions that have no pin file. It fetches each of them once.
class CompanionPins {
 public:
  explicit CompanionPins(const Config& config);

  // A companion without a `ref` gets its last commit as of `date`, or its tip if there is no date.
  std::vector<Pin> at(std::optional<Time> date) const;

 private:
  struct Companion {
    Pin tip;
    std::optional<git::History> history;  // Set if the companion has no `ref`.
  };

  std::vector<Companion> companions_;
};

// Wraps a source so that damaged mirrors are replaced. When an error message suggests damage, the
// mirrors are checked, and a damaged one is moved aside and fetched again. A check reads every
// pack, so other errors do not trigger one. The configuration must outlive the result.
std::unique_ptr<Source> with_mirror_repair(const Config& config, std::unique_ptr<Source> source);

}  // namespace perfsheriff::sources
