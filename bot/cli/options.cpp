#include "bot/cli/options.h"

#include <algorithm>

#include "bot/actions/job.h"
#include "bot/config/config.h"
#include "bot/config/secrets.h"
#include "bot/sources/git/mirrors.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/environment.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/formats.h"
#include "core/model/job.h"

namespace perfsheriff::cli {
namespace {

fs::path absolute_path(const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); }

// Rejects a file:// URL that does not exist. A failed fetch would be mistaken for a network error,
// and retried.
void refuse_absent_file_url(const std::string& repo) {
  constexpr std::string_view kScheme = "file://";
  if (!repo.starts_with("file:///") || repo.find('%') != std::string::npos) return;
  const std::string path = repo.substr(kScheme.size());
  if (fs::exists(path) || fs::exists(path + ".git")) return;
  throw bad_input("{}: no such directory. Give the path or the URL of a git repository", repo);
}

}  // namespace

fs::path config_file(const CommonOptions& options) {
  const std::optional<fs::path> file = options.config ? fs::path(*options.config) : find_config();
  if (!file) {
    throw bad_input(
        "this directory has no perfsheriff.yaml or config.yaml. Name one with --config, or write "
        "one "
        "with `perfsheriff init`");
  }
  return *file;
}

Config with_state_dir(Config config, const CommonOptions& options) {
  if (options.state_dir) config.state_dir = absolute_path(*options.state_dir);
  return config;
}

Config require_config(const CommonOptions& options) {
  return with_state_dir(actions::load_config_with_job_defaults(config_file(options)), options);
}

fs::path user_cache_dir() {
  if (fs::path cache = read_variable("XDG_CACHE_HOME"); cache.is_absolute()) return cache;
  if (const fs::path home = read_variable("HOME"); home.is_absolute()) return home / ".cache";
  throw bad_input(
      "HOME is not set, so there is no cache directory. Name a directory with --state-dir");
}

Config config_for_repository(const CommonOptions& options, const std::string& repo) {
  refuse_absent_file_url(repo);
  Config config{.directory = fs::current_path()};
  config.project.repo = fs::exists(repo) ? absolute_path(repo).string() : repo;
  config.project.name = fs::path(config.project.repo).stem().string();
  config.state_dir = options.state_dir
                         ? absolute_path(*options.state_dir)
                         : user_cache_dir() / "perfsheriff" / short_hash(config.project.repo);
  return config;
}

namespace {

constexpr const char* kCommandLineSuite = "run";

template <class Parse>
auto parse_option(std::string_view flag, const std::string& text, Parse parse) {
  try {
    return parse(text);
  } catch (const Error& error) {
    throw bad_input_at({std::string(flag)}, error.what());
  }
}

Duration parse_time_limit(std::string_view flag, const std::string& text) {
  const Duration limit = parse_option(flag, text, parse_duration);
  if (limit <= 0s) throw bad_input_at({std::string(flag)}, "this leaves no time", "Try 20m");
  return limit;
}

void require_one_of(std::string_view flag, const std::string& name,
                    std::span<const std::string_view> valid) {
  parse_option(flag, name, [&](const std::string& text) { return index_of_name(text, valid); });
}

template <class Named>
std::vector<std::string_view> names_in(const std::vector<Named>& list) {
  std::vector<std::string_view> names(list.size());
  std::ranges::transform(list, names.begin(), &Named::name);
  return names;
}

// Writes the files below `path` at REPO@SHA to the user's cache, and returns that directory. It is
// outside any state directory, because the sandbox hides those.
fs::path check_out_config_dir(const std::string& source, const std::string& path) {
  const std::size_t at = source.rfind('@');
  if (at == std::string::npos || at == 0 || source.starts_with('-') ||
      !git::is_full_sha(source.substr(at + 1))) {
    throw bad_input_at({"--config-repo"}, fmt::format("'{}' names no commit", printable(source)),
                       "Write REPO@SHA, with the full SHA");
  }
  const Config bare = config_for_repository({}, source.substr(0, at));
  const std::string commit = source.substr(at + 1);
  const fs::path directory =
      user_cache_dir() / "perfsheriff/folders" / short_hash(commit + ':' + path);
  const FileLock lock = FileLock::acquire(directory.string() + ".lock");
  if (fs::exists(directory)) return directory;
  const git::Mirror mirror = sources::project_mirror(bare);
  mirror.require(commit);
  const fs::path draft = directory.string() + ".new";
  fs::remove_all(draft);
  mirror.write_files(commit, path, draft);
  fs::rename(draft, directory);
  return directory;
}

// By default the state goes to the user's cache, as for a repository without a configuration. That
// keeps the clone clean.
Config config_from_text(const MeasureOptions& given, const CommonOptions& common) {
  if (common.config) throw bad_input("give either --config or --config-text");
  Config config = parse_config(*given.config_text, "--config-text");
  config.file.clear();
  const std::string repo = given.repo.value_or(config.project.repo);
  const Config bare = config_for_repository(common, repo.empty() ? "." : repo);
  if (given.repo) config.project.repo = bare.project.repo;
  if (common.state_dir || config.state_dir == config.directory / ".perfsheriff") {
    config.state_dir = bare.state_dir;
  }
  return config;
}

// Returns the configuration before the overrides. The file in the current directory describes that
// directory's project, so it is ignored if both --repo and --run are given.
Config base_config(const MeasureOptions& given, const CommonOptions& common) {
  if (given.config_text) return config_from_text(given, common);
  if (given.run && !common.config && (given.repo || !find_config())) {
    return config_for_repository(common, given.repo.value_or("."));
  }
  if (!common.config && !find_config()) {
    throw bad_input(
        "there is nothing to run. Give a benchmark command with --run (and --build), or write a "
        "configuration with `perfsheriff init`");
  }
  Config config = require_config(common);
  if (given.repo) {
    // Another repository gets its own state directory. A daemon may be running in the configured
    // one, and it knows only the configured repository.
    const Config other = config_for_repository(common, *given.repo);
    if (other.project.repo != config.project.repo) config.state_dir = other.state_dir;
    config.project.repo = other.project.repo;
  }
  return config;
}

void override_suite(SuiteConfig& suite, const MeasureOptions& given) {
  if (given.build) suite.recipe.command = *given.build;
  if (!given.sources.empty()) suite.sources = given.sources;
  for (Workload& workload : suite.workloads) {
    if (given.format) workload.format = *given.format;
    if (given.timeout) workload.timeout = parse_time_limit("--timeout", *given.timeout);
  }
}

}  // namespace

void add_measure_options(MeasureOptions& target, std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--repo", &target.repo, "A path or a URL (default: the configured one, or this directory)"},
       {"--build", &target.build, "The command that builds a checkout"},
       {"--run", &target.run, "A command that prints results, in place of the configured suites"},
       {"--format", &target.format, "Its format, or `wall` to time the command itself"},
       {"--sources", &target.sources, "A glob on the benchmarks' own files"},
       {"--suite", &target.suite, "Only this suite"},
       {"--tests", &target.tests, "Only the benchmarks that match this glob"},
       {"--testbed", &target.testbed, "Where to measure (default: the first that has the suite)"},
       {"--threshold", &target.threshold, "The smallest change that matters (default: 5%)"},
       {"--timeout", &target.timeout, "The limit of one run (default: 20m)"},
       {"--budget", &target.budget, "The machine time to spend at most (default: 12h)"},
       {"--pass-env", &target.pass_env, "A variable, or a glob, that commands inherit too"},
       {"--writable", &target.writable, "A path that commands may write, beside their build"},
       {"--no-sandbox", &target.no_sandbox, "Run commands with all the rights of this account"},
       {"--config-text", &target.config_text, "A whole configuration, in place of a file"},
       {"--config-dir", &target.config_dir, "The directory that is $PERFSHERIFF_CONFIG_DIR"},
       {"--config-repo", &target.config_repo, "Take that directory from a commit: REPO@SHA"}});
}

Config make_config(const MeasureOptions& given, const CommonOptions& common) {
  if (given.run && trim(*given.run).empty()) {
    throw bad_input_at({"--run"}, "the command is empty", "Give one that prints results");
  }
  if (given.format) {
    std::vector<std::string_view> formats = formats::format_names();
    formats.insert(formats.begin(), {"auto", "wall"});
    require_one_of("--format", *given.format, formats);
  }
  Config config = base_config(given, common);
  if (given.config_repo) {
    config.directory = check_out_config_dir(*given.config_repo, given.config_dir.value_or(""));
  } else if (given.config_dir) {
    if (!fs::is_directory(*given.config_dir)) {
      throw bad_input_at({"--config-dir"}, fmt::format("{} is no directory", *given.config_dir),
                         "Give the one with the files that commands take from the configuration's");
    }
    config.directory = fs::canonical(*given.config_dir);
  }
  if (given.run) {
    config.suites = {
        {.name = kCommandLineSuite,
         .recipe = config.project.recipe,
         .workloads = {{.suite = kCommandLineSuite, .command = *given.run, .gpus = kGpuIfAny}}}};
  }
  if (given.suite) {
    require_one_of("--suite", *given.suite, names_in(config.suites));
    std::erase_if(config.suites,
                  [&](const SuiteConfig& suite) { return suite.name != *given.suite; });
  }
  for (SuiteConfig& suite : config.suites) override_suite(suite, given);
  std::ranges::copy(given.pass_env, std::back_inserter(config.project.pass_env));
  for (TestbedConfig& testbed : config.testbeds) {
    if (given.no_sandbox) testbed.machine.sandbox = false;
    for (const std::string& path : given.writable) {
      testbed.machine.writable.push_back(fs::weakly_canonical(fs::absolute(path)));
    }
  }
  register_secrets(config);
  return config;
}

Task make_task(const MeasureOptions& given, const Config& config) {
  if (given.testbed) require_one_of("--testbed", *given.testbed, names_in(config.testbeds));
  Task task{
      .priority = Priority::Person,
      .budget = given.budget ? parse_time_limit("--budget", *given.budget) : config.bisect.budget};
  for (const TestbedConfig& testbed : config.testbeds) {
    if (given.testbed && testbed.name != *given.testbed) continue;
    task.testbed = testbed.name;
    task.cells = tasks::all_cells_on(config, testbed.name);
    if (!task.cells.empty()) return task;
  }
  throw bad_input("no suite runs on the testbed '{}'. Name another with --testbed", task.testbed);
}

SeriesFilter make_series_filter(const MeasureOptions& given) {
  SeriesFilter filter{.tests = given.tests};
  if (given.threshold) {
    filter.threshold = parse_option("--threshold", *given.threshold, parse_threshold);
  }
  return filter;
}

}  // namespace perfsheriff::cli
