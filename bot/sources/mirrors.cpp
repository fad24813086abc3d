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

// Pins can make a submodule hold itself.
constexpr int kDeepestNesting = 16;

// "https://api.github.com" serves "https://github.com", and "https://HOST/api/v3" "https://HOST".
std::string git_server_of(std::string api_url) {
  const std::size_t host = api_url.find("://") + 3;
  const std::size_t end = std::min(api_url.find('/', host), api_url.size());
  const bool has_own_host = api_url.find("/api/", end) == std::string::npos;
  api_url.resize(end);
  if (has_own_host && api_url.compare(host, 4, "api.") == 0) api_url.erase(host, 4);
  return api_url;
}

// A token lasts an hour, and its client renews it. Without one, a public repository still works.
std::optional<std::string> token_of_app(const GitHubConfig& github) {
  static std::mutex mutex;
  static std::map<std::string, github::Client> clients;
  const std::scoped_lock lock(mutex);
  const std::string key = fmt::format("{} {} {} {}", github.api_url, github.repo, github.app->id,
                                      github.app->private_key_file.string());
  try {
    return clients.try_emplace(key, github, system_clock()).first->second.token_for(github.source_repo);
  } catch (const Error& error) {
    log::warning("git goes without the App's token: {}", error.what());
    return std::nullopt;
  }
}

fs::path mirror_folder(const Config& config, const std::string& identity) {
  return config.state_dir / "mirrors" / (short_hash(identity) + ".git");
}

// A path, a file URL, or "HELPER::ADDRESS", which starts a program.
bool is_on_this_machine(const Remote& remote) {
  const std::string& url = remote.url;
  return remote.is_local() || url.starts_with("file:") ||
         (url.find(':') == url.find("::") && url.find(':') < url.find('['));
}

// A repository whose submodules are to be fetched.
struct Parent {
  Mirror mirror;
  std::string commit;
  std::string prefix;    // Its path from the project's root, with a last slash.
  fs::path users_clone;  // The .git folder of the user's own checkout of it, if there is one.
  int depth = 0;
};

fs::path users_clone_of(const Parent& parent, const Submodule& submodule) {
  if (parent.users_clone.empty() || submodule.name.starts_with('/') ||
      submodule.name.find("..") != std::string::npos) {
    return {};
  }
  fs::path clone = parent.users_clone / "modules" / submodule.name;
  return fs::exists(clone / "HEAD") ? clone : fs::path();
}

// False if it is nowhere to be had. Then that commit does not build, and others still may.
bool obtain(const Parent& parent, const Parent& child) {
  if (child.mirror.history().has(child.commit)) return true;
  const Remote& remote = child.mirror.remote();
  // The user's clone needs no network, and has the commits that were never pushed.
  if (!child.users_clone.empty() &&
      Mirror(child.mirror.folder(), {child.users_clone, remote.credential}).obtain(child.commit)) {
    return true;
  }
  // As in git itself, a repository from elsewhere may not reach into this machine.
  if (is_on_this_machine(remote) && !is_on_this_machine(parent.mirror.remote())) {
    return false;
  }
  return (!remote.is_local() || fs::exists(remote.url)) && child.mirror.obtain(child.commit);
}

void fetch_below(const Config& config, const Parent& parent, const std::vector<Pin>& pins,
                 std::vector<Repository>& found) {
  for (const Submodule& submodule : parent.mirror.history().submodules(parent.commit)) {
    const std::string path = parent.prefix + submodule.path;
    const std::string url = submodule_url(submodule_base(parent.mirror.remote()), submodule.url);
    const auto pin = std::ranges::find(pins, path, &Pin::name);
    const Parent child{.mirror = submodule_mirror(config, path, url),
                       .commit = pin != pins.end() ? pin->commit : submodule.commit,
                       .prefix = path + "/",
                       .users_clone = users_clone_of(parent, submodule),
                       .depth = parent.depth + 1};
    if (!obtain(parent, child)) {
      log::warning("the submodule {} needs commit {}, which cannot be had from {}", path,
                   short_sha(child.commit), public_url(url));
    } else if (child.depth < kDeepestNesting) {
      fetch_below(config, child, pins, found);
    }
    if (std::ranges::count(found, path, &Repository::name) == 0) {
      found.push_back({path, child.mirror.folder()});
    }
  }
}

}  // namespace

Remote remote_at(const Config& config, const std::string& url) {
  Remote remote{.url = url};
  const GitHubConfig github = config.github.value_or(GitHubConfig{});
  const std::string server = git_server_of(github.api_url);
  std::optional<std::string> token;
  if (github.app && public_url(url).starts_with(server + "/")) token = token_of_app(github);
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

std::string submodule_base(const Remote& remote) {
  if (!remote.is_local() || !fs::exists(remote.url)) return remote.url;
  return origin_of(remote).value_or(remote.url);
}

void fetch_submodules(const Config& config, const Revision& revision,
                      std::vector<Repository>& found) {
  Parent project{.mirror = project_mirror(config), .commit = revision.commit};
  if (project.mirror.history().submodules(revision.commit).empty()) return;
  const Remote& remote = project.mirror.remote();
  if (remote.is_local()) project.users_clone = git_folder_of(remote);
  fetch_below(config, project, revision.submodules, found);
}

}  // namespace perfsheriff
