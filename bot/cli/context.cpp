#include "bot/cli/context.h"

#include <set>

#include "bot/actions/job_config.h"
#include "bot/config/load.h"
#include "bot/daemon/terminal.h"
#include "bot/report/bisection.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/variables.h"

namespace perfsheriff {
namespace {

fs::path absolute_path(const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); }

// git's failure to fetch it would pass for one of the network, which is worth another try.
void refuse_absent_file_url(const std::string& repo) {
  constexpr std::string_view kScheme = "file://";
  if (!repo.starts_with("file:///") || repo.find('%') != std::string::npos) return;
  const std::string path = repo.substr(kScheme.size());
  if (fs::exists(path) || fs::exists(path + ".git")) return;
  throw bad_input("{}: no such folder. Give the path or the URL of a git repository", repo);
}

}  // namespace

fs::path config_file(const CommonOptions& options) {
  const std::optional<fs::path> file = options.config ? fs::path(*options.config) : find_config();
  if (!file) {
    throw bad_input(
        "this folder has no perfsheriff.yaml or config.yaml. Name one with --config, or write one "
        "with `perfsheriff init`");
  }
  return *file;
}

Config with_state_dir(Config config, const CommonOptions& options) {
  if (options.state_dir) config.state_dir = absolute_path(*options.state_dir);
  return config;
}

Config require_config(const CommonOptions& options) {
  return with_state_dir(actions::load_in_any_job(config_file(options)), options);
}

fs::path user_cache() {
  if (fs::path cache = read_variable("XDG_CACHE_HOME"); cache.is_absolute()) return cache;
  if (const fs::path home = read_variable("HOME"); home.is_absolute()) return home / ".cache";
  throw bad_input("HOME is not set, so there is no cache folder. Name a folder with --state-dir");
}

Config bare_config(const CommonOptions& options, const std::string& repo) {
  refuse_absent_file_url(repo);
  Config config{.folder = fs::current_path()};
  config.project.repo = fs::exists(repo) ? absolute_path(repo).string() : repo;
  config.project.name = fs::path(config.project.repo).stem().string();
  config.state_dir = options.state_dir
                         ? absolute_path(*options.state_dir)
                         : user_cache() / "perfsheriff" / short_hash(config.project.repo);
  return config;
}

Answer run_task(const Config& config, const Task& task) {
  return answer_of(run_to_end(config, task));
}

Task run_to_end(const Config& config, const Task& task) {
  std::set<std::string> shown;
  return see_through(config, task, [&](const Task& current) {
    for (const Culprit& culprit : current.found) {
      if (!shown.insert(culprit.commits.back().sha).second) continue;
      fmt::print(stderr, "\n{}The search goes on for other changes.\n\n",
                 redact(culprit_text(culprit)));
    }
    fmt::print(stderr, "{}\n", printable(redact(current.progress)));
  });
}

Answer answer_of(Task ended) {
  if (ended.answer) return *std::move(ended.answer);
  throw Error(ended.bad_input ? Error::Kind::BadInput : Error::Kind::GiveUp, ended.failure);
}

}  // namespace perfsheriff
