#include "bot/sources/mirrors.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "bot/config/secrets.h"
#include "bot/github/client.h"
#include "core/base/files.h"
#include "core/base/hash.h"
#include "core/base/log.h"

namespace perfsheriff {
namespace {

// The clients are kept, since each caches its token and renews it hourly. An error is only a
// warning, since a public repository needs no token.
std::optional<std::string> app_token(const GitHubConfig& github, const std::string& repo) {
  static std::mutex mutex;
  static std::map<std::string, github::Client> clients;
  const std::scoped_lock lock(mutex);
  const std::string key = fmt::format("{} {} {} {}", github.api_url, github.repo, github.app->id,
                                      github.app->private_key_file.string());
  try {
    return clients.try_emplace(key, github, system_clock()).first->second.token_for(repo);
  } catch (const Error& error) {
    log::warning("git goes without the App's token: {}", error.what());
    return std::nullopt;
  }
}

fs::path mirror_folder(const Config& config, const std::string& identity) {
  return config.state_dir / "mirrors" / (short_hash(identity) + ".git");
}

}  // namespace

std::string git_server_url(const Config& config) {
  std::string url = config.github.value_or(GitHubConfig{}).api_url;
  const std::size_t host = url.find("://") + 3;
  const std::size_t end = std::min(url.find('/', host), url.size());
  const bool has_own_host = url.find("/api/", end) == std::string::npos;
  url.resize(end);
  if (has_own_host && url.compare(host, 4, "api.") == 0) url.erase(host, 4);
  return url;
}

Remote remote_at(const Config& config, const std::string& url) {
  Remote remote{.url = url};
  const GitHubConfig github = config.github.value_or(GitHubConfig{});
  const std::string server = git_server_url(config);
  std::optional<std::string> token;
  if (const std::string shown = public_url(url); github.app && shown.starts_with(server + "/")) {
    std::string_view repo = std::string_view(shown).substr(server.size() + 1);
    for (const std::string_view ending : {"/", ".git"}) {
      if (repo.ends_with(ending)) repo.remove_suffix(ending.size());
    }
    token = app_token(github, std::string(repo));
  }
  if (!token) token = read_secret("GITHUB_TOKEN");
  if (token) remote.credential = {server, *token};
  return remote;
}

Mirror project_mirror(const Config& config) {
  if (config.project.repo.empty()) {
    throw bad_input("this needs the project's commits, and project.repo is not set. Add it");
  }
  return {mirror_folder(config, config.project.repo), remote_at(config, config.project.repo)};
}

Mirror companion_mirror(const Config& config, const std::string& name) {
  const auto& companions = config.project.companions;
  const auto companion = std::ranges::find(companions, name, &CompanionConfig::name);
  if (companion == companions.end()) {
    throw bad_input("the companion '{}' is no longer in project.companions", name);
  }
  return {mirror_folder(config, companion->repo), remote_at(config, companion->repo)};
}

Mirror submodule_mirror(const Config& config, const std::string& path, const std::string& url) {
  return {mirror_folder(config, config.project.repo + "\n" + path), remote_at(config, url)};
}

}  // namespace perfsheriff
