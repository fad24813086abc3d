#include "bot/sources/hosted_catalog.h"

#include <algorithm>

#include "bot/report/links.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kLongestName = 240;

// Without a `github` section, issues stay in the store, but builds can still come from GitHub.
GitHubConfig source_host(const Config& config) {
  if (config.github) return *config.github;
  const std::optional<HostedRepository> hosted = hosted_repository(config.project.repo);
  if (!hosted || hosted->host != "github.com") {
    throw bad_input(
        "the source '{}' needs a repository on GitHub. Name it in project.repo or github.repo",
        name_of(config.nightly.source));
  }
  return {.repo = hosted->name, .source_repo = hosted->name};
}

// Anyone may download a public repository's releases, so they need no token. Artifacts do.
GitHubConfig client_config(const Config& config) {
  GitHubConfig host = source_host(config);
  if (config.nightly.source == SourceKind::Releases && !host.app) host.repo.clear();
  return host;
}

}  // namespace

GitHubCatalog::GitHubCatalog(const Config& config)
    : config_(config), host_(client_config(config)), client_(host_, system_clock()) {}

fs::path GitHubCatalog::file_in(const fs::path& folder, std::string name) {
  name = std::string(tail_of(name, kLongestName));
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter == '/' || letter < ' '; }, '_');
  if (name.empty() || name.starts_with('.')) name.insert(0, "_");
  return folder / name;
}

}  // namespace perfsheriff
