#include "runner/workspace/command_environment.h"

#include <algorithm>
#include <cctype>
#include <set>

#include <fmt/core.h>

#include "core/base/environment.h"
#include "core/base/log.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/model/state_directory.h"
#include "core/process/process.h"
#include "runner/workspace/build_directory.h"

namespace perfsheriff::runner {
namespace {

constexpr std::size_t kLongestFilter = 16'384;
constexpr const char* kJobMarkerVariable = "PERFSHERIFF_JOB";

std::vector<std::string> unique_selectors(const std::vector<WantedTest>& tests) {
  std::vector<std::string> selectors;
  std::set<std::string> seen;
  for (const WantedTest& test : tests) {
    const std::string& selector = test.selector.empty() ? test.name : test.selector;
    if (seen.insert(selector).second) selectors.push_back(selector);
  }
  return selectors;
}

// Splits a command into words. Returns nothing if the shell would do more than split words and
// remove quotes.
std::optional<std::vector<std::string>> plain_words(std::string_view command) {
  std::vector<std::string> words;
  bool in_word = false;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const char letter = command[at];
    if (letter != ' ' && !in_word) words.emplace_back();
    in_word = letter != ' ';
    if (letter == '\'' || letter == '"') {
      const std::size_t end = command.find_first_of(letter == '"' ? "\"$`\\" : "'", at + 1);
      if (end == std::string_view::npos || command[end] != letter) return std::nullopt;
      words.back() += command.substr(at + 1, end - at - 1);
      at = end;
    } else if (std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
               std::string_view("_-./:,+=@%").find(letter) != std::string_view::npos) {
      words.back() += letter;
    } else if (in_word) {
      return std::nullopt;
    }
  }
  return words;
}

bool mentions_variable(std::string_view text, const std::string& name) {
  const auto is_in_name = [&](std::size_t at) {
    return at < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  for (std::size_t at = 0; (at = text.find(name, at)) != std::string_view::npos; ++at) {
    if ((at == 0 || !is_in_name(at - 1)) && !is_in_name(at + name.size())) return true;
  }
  return false;
}

// Returns a hint for a failed command whose output suggests that the sandbox is the cause, or else
// an empty string.
std::string sandbox_hint(const sandbox::Policy& policy, std::string_view output) {
  constexpr auto kRefusals =
      names("read-only file system", "erofs", "not writable", "cross-device link", "resource busy");
  constexpr auto kPrivileges = names("no new privileges", "operation not permitted", "sudo:");
  const std::string lower = to_lower(output);
  const auto mentions = [&](std::string_view sign) {
    return lower.find(sign) != std::string::npos;
  };
  for (const auto& [path, access] : policy.paths) {
    // Skip a directory that holds the command's own paths, since any compiler error mentions it.
    const auto is_visible_below = [&](const auto& rule) {
      return rule.second != sandbox::Access::Hidden && sandbox::is_within(rule.first, path);
    };
    if (access == sandbox::Access::Hidden && output.find(path.native()) != std::string_view::npos &&
        std::ranges::none_of(policy.paths, is_visible_below)) {
      return fmt::format(
          "because the sandbox hides {}. The testbed's `readable` shows a path, unless it "
          "is perfsheriff's own",
          path.string());
    }
  }
  if (mentions("(publickey") || mentions("host key verification") || mentions("munge") ||
      mentions("docker daemon") || mentions("could not read username")) {
    return "because the sandbox hides the account's credentials and services. The testbed's "
           "`readable` shows a path";
  }
  const bool denied = policy.support.mechanism == sandbox::Mechanism::Landlock &&
                      (mentions("permission denied") || mentions("eacces"));
  if (denied) {
    return "because the sandbox refused a path. Install into $PERFSHERIFF_PREFIX, or add the path "
           "to the testbed's `writable` or `readable`";
  }
  if (std::ranges::any_of(kRefusals, mentions)) {
    return "because the sandbox refused a path. Install into $PERFSHERIFF_PREFIX, or add the path "
           "to the testbed's `writable`";
  }
  if (std::ranges::any_of(kPrivileges, mentions)) {
    return "because the sandbox allows no privileges. The testbed's `sandbox: false` turns it off";
  }
  return {};
}

// Returns a hint if the command and its error output both mention a file that the checkout lacks.
std::string missing_file_hint(std::string command, const fs::path& checkout,
                              const fs::path& config_dir, std::string_view output) {
  constexpr auto kScripts = names(".js", ".lua", ".pl", ".py", ".rb", ".sh");
  std::ranges::replace_if(
      command,
      [](char c) { return std::string_view("\n\t\"';&|<>()=").find(c) != std::string::npos; }, ' ');
  for (const std::string_view word : split(command, ' ')) {
    const fs::path file = fs::path(word).lexically_normal();
    std::error_code unreadable;
    if (!file.is_relative() || !file.has_filename() || word.find('$') != std::string::npos ||
        fs::exists(checkout / file, unreadable)) {
      continue;
    }
    if (std::ranges::count(kScripts, file.extension()) == 0 &&
        !fs::is_regular_file(config_dir / file, unreadable)) {
      continue;
    }
    for (const std::string_view line : split(output, '\n')) {
      const bool says_missing = glob_match("*No such file*", line) ||
                                glob_match("*not found*", line) ||
                                glob_match("*Cannot find*", line);
      if (!says_missing || line.find(file.string()) == std::string::npos) continue;
      return fmt::format(
          "because {0} is not in the commit. Commit it, or keep it beside the configuration and "
          "name it as \"$PERFSHERIFF_CONFIG_DIR/{0}\"",
          file.string());
    }
  }
  return {};
}

// Lets the account traverse the state directory and the job's directory. They are private, but hold
// files that its commands need.
void grant_traversal(const process::SystemAccount& account, const Job& job,
                     const JobDirectory& directory) {
  std::vector<fs::path> needed{job.workspace, scratch_directory(directory)};
  for (const Repository& repository : job.repositories) needed.push_back(repository.path);
  for (const Repository& repository : job.submodules) needed.push_back(repository.path);
  for (const Download& download : job.downloads) needed.push_back(download.directory);
  for (const fs::path& path : needed) {
    allow_traversal(account.user, job.assets.state_dir, path);
    allow_traversal(account.user, directory.root, path);
  }
}

}  // namespace

bool has_venv(const Build& build) { return build.recipe.venv || !build.revision.packages.empty(); }

std::string benchmark_filter(const std::vector<WantedTest>& tests) {
  std::string filter;
  for (const std::string& selector : unique_selectors(tests)) {
    filter += filter.empty() ? "^" : "|^";
    for (const char letter : selector) {
      // `]` and `}` are not escaped: they are literal by themselves, and POSIX rejects them
      // escaped.
      if (std::string_view(R"(\.^$|?*+()[{)").find(letter) != std::string::npos) filter += '\\';
      filter += letter;
    }
    filter += '$';
  }
  return filter.empty() || filter.size() > kLongestFilter ? ".*" : filter;
}

fs::path scratch_directory(const JobDirectory& directory) { return directory.root / "scratch"; }

std::string job_marker(const JobDirectory& directory) {
  return fmt::format("{}={}", kJobMarkerVariable, short_hash(directory.root.string()));
}

CommandEnvironment::CommandEnvironment(const Job& job, const JobDirectory& directory,
                                       std::optional<process::SystemAccount> account)
    : scratch_(scratch_directory(directory)),
      cache_(job.workspace / "cache"),
      account_(std::move(account)),
      sandbox_(JobSandbox::create(job, directory, account_)),
      inherited_(inherited_variables(process::current_environment(), job.pass_env)),
      shell_(process::find_program("bash").value_or("/bin/bash")) {
  for (const auto& [name, value] : process::current_environment()) {
    if (!inherited_.contains(name) && name != "_") withheld_.push_back(name);
  }
  register_secret_variables(inherited_);
  for (const Build& build : job.builds) register_secret_variables(build.recipe.env);
  for (const Workload& workload : job.workloads) register_secret_variables(workload.env);
  make_directory_for(cache_, account_);
  // Use another lock directory, or a command that runs perfsheriff would wait for our own locks.
  make_directory_for(scratch_ / "locks", account_);
  inherited_["PERFSHERIFF_LOCK_DIR"] = scratch_ / "locks";
  inherited_.try_emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
  inherited_["CCACHE_NOHASHDIR"] = "1";
  if (account_) {
    grant_traversal(*account_, job, directory);
    std::erase_if(inherited_, [](const auto& variable) {
      return variable.first.starts_with("XDG_") || variable.first == "CCACHE_DIR";
    });
    inherited_["HOME"] = account_->home;
    inherited_["USER"] = inherited_["LOGNAME"] = account_->name;
  }
  inherited_.try_emplace("CCACHE_DIR", cache_ / "ccache");
  job_variables_ = {{kJobMarkerVariable, std::string(split(job_marker(directory), '=').back())},
                    {"PERFSHERIFF_CONFIG_DIR", job.config_dir},
                    {"PERFSHERIFF_TESTBED", job.testbed},
                    {"PERFSHERIFF_CACHE", cache_},
                    {"PERFSHERIFF_OUTPUT", output_file()},
                    {"PERFSHERIFF_OUTPUT_DIR", output_directory()},
                    {"PERFSHERIFF_TESTS", scratch_ / "tests"}};
}

void CommandEnvironment::reset_scratch(const std::vector<WantedTest>& tests) const {
  for (const fs::path& directory : {output_file().parent_path(), output_directory()}) {
    std::error_code absent;
    if (fs::is_directory(fs::symlink_status(directory)) && fs::is_empty(directory, absent))
      continue;
    remove_tree(directory);
    make_directory_for(directory, account_);
  }
  std::string lines;
  for (const std::string& selector : unique_selectors(tests)) lines += selector + "\n";
  fs::remove(scratch_ / "tests");  // Remove it first, since ext4 flushes a replaced file at once.
  append_file(scratch_ / "tests", lines);
}

process::LaunchOptions CommandEnvironment::prepare(const std::string& command, const Build& build,
                                                   const BuildDirectory& build_dir,
                                                   const Workload& workload,
                                                   std::size_t cores) const {
  reset_scratch(workload.tests);
  const Revision& revision = build.revision;
  const fs::path directory = is_published(revision) ? build_dir.prefix() : build_dir.source();
  Environment variables = inherited_;
  variables["PWD"] = directory;
  variables["CCACHE_BASEDIR"] = build_dir.root;
  if (has_venv(build)) {
    variables["VIRTUAL_ENV"] = build_dir.prefix();
    variables.erase("PYTHONHOME");
  }
  if (!revision.packages.empty()) {
    // Drop the operator's pip and uv settings that hold credentials for the index.
    std::erase_if(variables, [](const auto& variable) {
      const auto& [name, value] = variable;
      return (name.starts_with("PIP_") || name.starts_with("UV_")) && redact(value) != value;
    });
  }
  for (const auto& [name, value] : build.recipe.env) variables[name] = value;
  for (const auto& [name, value] : workload.env) variables[name] = value;
  for (const auto& [name, value] : job_variables_) variables[name] = value;
  variables["PATH"] = (build_dir.prefix() / "bin").string() + ":" + variables["PATH"];
  variables["PERFSHERIFF_COMMIT"] = build_dir.commit.empty() ? revision.commit : build_dir.commit;
  variables["PERFSHERIFF_VERSION"] = revision.version;
  variables.erase("PERFSHERIFF_LAYOUT_SEED");
  if (!revision.layout_seed.empty()) variables["PERFSHERIFF_LAYOUT_SEED"] = revision.layout_seed;
  variables["PERFSHERIFF_PREFIX"] = build_dir.prefix();
  variables["PERFSHERIFF_FILTER"] = benchmark_filter(workload.tests);
  variables["PERFSHERIFF_CORES"] = std::to_string(cores);
  for (const Pin& pin : revision.companions) {
    variables["PERFSHERIFF_COMPANION_" + to_variable_name(pin.name)] =
        build_dir.companion(pin.name);
  }
  for (const auto& [axis, value] : workload.cell) {
    variables["PERFSHERIFF_AXIS_" + to_variable_name(axis)] = value;
  }
  process::LaunchOptions launch{
      .arguments = {shell_, "--noprofile", "--norc", "-eo", "pipefail", "-c", command},
      .directory = directory,
      .environment = std::move(variables),
      .confinement = {.account = account_}};
  confine(launch, build_dir);
  return launch;
}

// Adds the sandbox policy and the failure hints. The build's root stays read-only, since its record
// says which commit the build is of.
void CommandEnvironment::confine(process::LaunchOptions& launch,
                                 const BuildDirectory& build_dir) const {
  if (sandbox_) {
    launch.sandbox = sandbox_->policy_for(
        {.readable = {scratch_ / "tests"},
         .writable = {build_dir.source(), build_dir.prefix(), build_dir.companions(), cache_,
                      output_file().parent_path(), output_directory(), scratch_ / "locks"}},
        launch.environment);
  }
  std::vector<std::string> missing = withheld_;
  std::erase_if(missing,
                [&](const std::string& name) { return launch.environment.contains(name); });
  launch.explain_failure =
      [policy = launch.sandbox, missing, command = launch.arguments.back(),
       checkout = launch.directory,
       config_dir = job_variables_.at("PERFSHERIFF_CONFIG_DIR")](std::string_view output) {
        std::string hint = policy ? sandbox_hint(*policy, output) : "";
        if (hint.empty()) hint = missing_file_hint(command, checkout, config_dir, output);
        const auto named = std::ranges::find_if(
            missing, [&](const std::string& name) { return mentions_variable(output, name); });
        if (!hint.empty() || named == missing.end()) return hint;
        return fmt::format("because {} is withheld. `project.pass_env` passes it on", *named);
      };
}

std::optional<process::LaunchOptions> without_shell(process::LaunchOptions launch) {
  // Programs for which bash has a builtin that behaves differently.
  constexpr auto kBuiltIn = names("cd", "command", "echo", "kill", "printf", "pwd", "test", "time");
  auto words = plain_words(trim(launch.arguments.back()));
  if (!words || words->empty()) return std::nullopt;
  std::string& program = words->front();
  if (program.find('=') != std::string::npos || std::ranges::count(kBuiltIn, program) > 0 ||
      launch.environment.contains("BASH_ENV") ||
      launch.environment.contains("BASH_FUNC_" + program + "%%")) {
    return std::nullopt;
  }
  if (program.find('/') == std::string::npos) {
    std::vector<std::string> search;
    for (const std::string_view entry : split(launch.environment.at("PATH"), ':')) {
      search.push_back(launch.directory / entry);
    }
    const auto found = process::find_program(program, join(search, ":"));
    if (!found) return std::nullopt;
    program = *found;
  }
  launch.arguments = std::move(*words);
  return launch;
}

}  // namespace perfsheriff::runner
