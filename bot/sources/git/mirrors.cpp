#include "bot/sources/git/mirrors.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <optional>

#include <fmt/core.h>

#include "bot/config/secrets.h"
#include "bot/github/client.h"
#include "bot/store/queues.h"
#include "bot/store/status.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/git/mirror.h"
#include "core/git/program.h"

namespace perfsheriff::sources {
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

fs::path mirror_directory(const Config& config, const std::string& identity) {
  return config.state_dir / "mirrors" / (short_hash(identity) + ".git");
}

// Words in the error messages of git and libgit2 that suggest a damaged repository.
constexpr std::array kSignsOfDamage{"corrupt", "object", "pack", "inflate", "zlib", "cannot read"};
// After a check finds no damage, the next one waits this many times as long as the check took.
constexpr double kCooldownFactor = 100;

std::optional<std::string> damage_in(const fs::path& mirror) {
  std::vector<std::vector<std::string>> checks;
  if (!git::was_salvaged(mirror))
    checks.push_back({"fsck", "--connectivity-only", "--no-dangling"});
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(mirror / "objects/pack", absent)) {
    // A full fsck would also reject the old commits of many healthy projects.
    if (entry.path().extension() == ".idx") checks.push_back({"verify-pack", entry.path()});
  }
  for (std::vector<std::string>& check : checks) {
    check.insert(check.begin(), {"git", "--git-dir", mirror});
    const process::CommandResult result = process::capture({.arguments = check, .timeout = 2h});
    if (result.status != 0 && !result.timed_out) return git::git_error_message(result);
  }
  return std::nullopt;
}

class MirrorRepairingSource final : public Source {
 public:
  MirrorRepairingSource(const Config& config, std::unique_ptr<Source> source)
      : config_(config), directory_(config.state_dir / "mirrors"), source_(std::move(source)) {}

  void add_answerers(Answerers& answerers) override {
    Answerers plain;
    source_->add_answerers(plain);
    for (auto& entry : plain) {
      answerers[entry.first] = [this, answer = std::move(entry.second)](const std::string& asked) {
        return retry_after_repair([&] { return answer(asked); });
      };
    }
  }

  void supply(Job& job) override {
    // Only a checkout reads a commit's files, so damage to them shows first as a job's failure.
    store::Store store(config_.state_dir);
    repair_after(store::backlog::failure_of_job(store, job.id));
    retry_after_repair([&] { source_->supply(job); });
  }

 private:
  template <class Call>
  auto retry_after_repair(const Call& call) -> decltype(call()) {
    try {
      return call();
    } catch (const std::exception& failure) {
      if (!repair_after(failure.what())) throw;
    }
    return call();
  }

  bool repair_after(std::string_view failure) {
    const auto says = [&](std::string_view words) { return failure.find(words) != failure.npos; };
    if (!says(directory_.string()) && std::ranges::none_of(kSignsOfDamage, says)) return false;
    const std::scoped_lock guard(mutex_);
    if (since_check_.elapsed() < cooldown_ || disk_is_full(directory_)) return false;
    const Stopwatch checking;
    std::vector<fs::path> mirrors;
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(directory_, absent)) {
      if (entry.path().extension() == ".git") mirrors.push_back(entry.path());
    }
    const auto repair = [this](const fs::path& mirror) { return set_aside_if_damaged(mirror); };
    const bool repaired = std::ranges::count_if(mirrors, repair) > 0;
    cooldown_ = repaired ? 0s : checking.elapsed() * kCooldownFactor;
    since_check_ = {};
    return repaired;
  }

  bool set_aside_if_damaged(const fs::path& mirror) const {
    const FileLock no_fetch = FileLock::acquire(mirror.string() + ".lock");
    const std::optional<std::string> damage = damage_in(mirror);
    if (!damage) return false;
    // Keep the damaged mirror. It may hold the only copy of a commit that was force-pushed away.
    const fs::path aside = mirror.string() + ".damaged";
    fs::remove_all(aside);
    fs::rename(mirror, aside);
    store::Store store(config_.state_dir);
    store::alerts::record(store,
                          {store::Alert::Kind::Repair, system_clock().now(),
                           fmt::format("a mirror was damaged, and is fetched anew. The old one "
                                       "is {}, of which git says: {}",
                                       aside.string(), *damage)});
    return true;
  }

  const Config& config_;
  fs::path directory_;
  std::unique_ptr<Source> source_;

  std::mutex mutex_;  // Guards the two members below.
  Stopwatch since_check_;
  Duration cooldown_{0};
};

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

git::Remote remote_at(const Config& config, const std::string& url) {
  git::Remote remote{.url = url};
  const GitHubConfig github = config.github.value_or(GitHubConfig{});
  const std::string server = git_server_url(config);
  std::optional<std::string> token;
  if (const std::string shown = git::public_url(url);
      github.app && shown.starts_with(server + "/")) {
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

git::Mirror project_mirror(const Config& config) {
  if (config.project.repo.empty()) {
    throw bad_input("this needs the project's commits, and project.repo is not set. Add it");
  }
  return {project_mirror_directory(config), remote_at(config, config.project.repo)};
}

fs::path project_mirror_directory(const Config& config) {
  return mirror_directory(config, config.project.repo);
}

git::Mirror companion_mirror(const Config& config, const std::string& name) {
  const auto& companions = config.project.companions;
  const auto companion = std::ranges::find(companions, name, &CompanionConfig::name);
  if (companion == companions.end()) {
    throw bad_input("the companion '{}' is no longer in project.companions", name);
  }
  return {mirror_directory(config, companion->repo), remote_at(config, companion->repo)};
}

git::Mirror submodule_mirror(const Config& config, const std::string& path,
                             const std::string& url) {
  return {mirror_directory(config, config.project.repo + "\n" + path), remote_at(config, url)};
}

bool has_pin_file(const Config& config, const std::string& companion) {
  return std::ranges::count(config.project.recipe.pin_files, companion, &PinFile::companion) > 0;
}

CompanionPins::CompanionPins(const Config& config) {
  for (const CompanionConfig& companion : config.project.companions) {
    if (has_pin_file(config, companion.name)) continue;
    const git::Mirror mirror = companion_mirror(config, companion.name);
    companions_.push_back({{companion.name, mirror.resolve(companion.ref.value_or("HEAD"))}});
    if (!companion.ref) companions_.back().history = mirror.history();
  }
}

std::vector<Pin> CompanionPins::at(std::optional<Time> date) const {
  std::vector<Pin> pins;
  pins.reserve(companions_.size());
  for (const auto& [tip, history] : companions_) {
    pins.push_back({tip.name, history && date ? history->as_of(tip.commit, *date) : tip.commit});
  }
  return pins;
}

std::unique_ptr<Source> with_mirror_repair(const Config& config, std::unique_ptr<Source> source) {
  return std::make_unique<MirrorRepairingSource>(config, std::move(source));
}

}  // namespace perfsheriff::sources
