#include "bot/config/portable.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/config/rules.h"
#include "bot/config/secrets.h"
#include "bot/config/sections.h"
#include "bot/model/derived_series.h"
#include "core/base/environment.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/git/program.h"
#include "core/model/job.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kDirectoryVariable = "PERFSHERIFF_CONFIG_DIR";

// A YAML scalar on one line.
std::string flow_scalar(std::string_view text) {
  const std::string lower = to_lower(text);
  if (is_made_of(text, "_./-") && !text.starts_with('-') && lower != "null") {
    return std::string(text);
  }
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') {
      quoted += {'\\', letter};
    } else if (letter == '\n') {
      quoted += "\\n";
    } else if (byte < 0x20 || byte == 0x7F) {
      quoted += fmt::format("\\x{:02x}", byte);
    } else {
      quoted += letter;
    }
  }
  return quoted + '"';
}

template <class Texts>
std::string flow_list(const Texts& texts) {
  std::vector<std::string> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(flow_scalar(text));
  return "[" + join(items, ", ") + "]";
}

// A YAML map in flow style. An empty value is left out, so its key keeps the default.
class FlowMap {
 public:
  void add(std::string_view key, const std::string& yaml) {
    if (!yaml.empty()) entries_.push_back(fmt::format("{}: {}", flow_scalar(key), yaml));
  }
  void add_text(std::string_view key, std::string_view text) {
    if (!text.empty()) add(key, flow_scalar(text));
  }
  void add_list(std::string_view key, const std::vector<std::string>& texts) {
    if (!texts.empty()) add(key, flow_list(texts));
  }
  void add_duration(std::string_view key, Duration duration, Duration default_value) {
    if (duration != default_value) add(key, fmt::format("{:.10g}s", duration.count()));
  }

  std::string yaml() const { return entries_.empty() ? "" : "{" + join(entries_, ", ") + "}"; }
  std::string list_of_one() const { return entries_.empty() ? "" : "[" + yaml() + "]"; }

 private:
  std::vector<std::string> entries_;
};

// The URL from which a reader can clone `repo`. For a local clone, that is its origin.
std::string clone_url(const std::string& repo) {
  const git::Remote remote{repo};
  std::error_code absent;
  const bool is_clone = remote.is_local() && std::filesystem::is_directory(repo, absent);
  std::string url = git::public_url(is_clone ? git::find_origin_url(remote).value_or(repo) : repo);
  // Rewrite "ssh://git@HOST/PATH" as "git@HOST:/PATH", because `redact` would mistake the first
  // form for a URL with a password.
  constexpr std::string_view kSsh = "ssh://git@";
  const std::size_t slash = url.find('/', kSsh.size());
  if (!url.starts_with(kSsh) || slash == std::string::npos || url.find(':', kSsh.size()) < slash) {
    return url;
  }
  return fmt::format("git@{}:{}", url.substr(kSsh.size(), slash - kSsh.size()), url.substr(slash));
}

// The path after each use of $PERFSHERIFF_CONFIG_DIR, as a git pathspec. A path that only the shell
// can work out becomes ".".
std::vector<std::string> paths_named_in(std::string_view commands) {
  std::vector<std::string> paths;
  for (std::size_t at = 0;
       (at = commands.find(kDirectoryVariable, at)) != std::string_view::npos;) {
    at += kDirectoryVariable.size();
    const std::size_t slash = commands.find_first_not_of("}\"", at);
    std::string_view path;
    if (slash != std::string_view::npos && commands[slash] == '/') {
      path = commands.substr(slash + 1, commands.find_first_of(kShellWordEnds, slash) - slash - 1);
    }
    paths.emplace_back(is_made_of(path, "_./-+*") && !path.starts_with('/') ? path : ".");
  }
  return paths;
}

// The repository and commit from which a reader can get the configuration's directory as it is now.
// Unset if the directory has uncommitted changes, or its commit is not available to others.
std::optional<ConfigDirectory> directory_in_git(const Config& config,
                                                const std::vector<std::string>& paths) {
  const auto git = [&](std::vector<std::string> arguments,
                       const std::vector<std::string>& pathspecs = {}) {
    arguments.insert(arguments.end(), pathspecs.begin(), pathspecs.end());
    return git::git_output(config.directory, arguments);
  };
  std::error_code absent;
  if (!std::filesystem::is_directory(config.directory, absent)) return std::nullopt;
  const std::string commit = git({"log", "-1", "--format=%H", "--", "."}).value_or("");
  if (commit.empty()) return std::nullopt;
  // Commands read neither the configuration file nor the state directory, so those may differ.
  std::vector<std::string> excluded;
  for (const std::filesystem::path& path : {config.file, config.state_dir}) {
    const std::string inside = path.lexically_relative(config.directory);
    if (!inside.empty() && !inside.starts_with(".."))
      excluded.push_back(":(exclude,literal)" + inside);
  }
  if (git({"--no-optional-locks", "status", "--porcelain", "-uno", "--", "."}, excluded) != "") {
    return std::nullopt;
  }
  for (const std::string& path : paths) {
    if (git({"ls-files", "--", path}).value_or("").empty() ||
        git({"ls-files", "--others", "--exclude-standard", "--", path}, excluded) != "") {
      return std::nullopt;
    }
  }

  ConfigDirectory directory{".", commit, git({"rev-parse", "--show-prefix"}).value_or("")};
  const std::string root = git({"rev-parse", "--show-toplevel"}).value_or("");
  if (std::filesystem::equivalent(root, config.project.repo, absent)) return directory;
  if (git({"branch", "--remotes", "--list", "origin/*", "--contains", commit})
          .value_or("")
          .empty()) {
    return std::nullopt;  // It was never pushed.
  }
  if (const std::string origin = clone_url(root); origin != clone_url(config.project.repo)) {
    directory.repo = origin;
  }
  return directory;
}

class PortableWriter {
 public:
  PortableWriter(const Config& config, const SeriesKey& series, const SuiteConfig& suite,
                 const Workload& workload)
      : config_(config), series_(series), suite_(suite), workload_(workload) {
    const auto found = std::ranges::find(config.testbeds, series.testbed, &TestbedConfig::name);
    if (found != config.testbeds.end()) testbed_ = *found;
  }

  PortableConfig write() {
    // The project's section is made last, because its `pass_env` lists the secrets that the other
    // sections left out.
    const std::string nightly = nightly_section();
    const std::string suite = suite_section();
    const std::string testbed = testbed_section();
    FlowMap root;
    root.add("project", project_section());
    root.add("nightly", nightly);
    root.add("suites", suite);
    root.add("testbeds", testbed);
    add_policy(root);
    add_github(root);
    result_.text = root.yaml();
    result_.is_masked |= redact(result_.text) != result_.text;
    if (const std::vector<std::string> paths = paths_named_in(commands_); !paths.empty()) {
      result_.directory =
          directory_in_git(config_, paths).value_or(ConfigDirectory{.path = config_.directory});
    }
    return result_;
  }

 private:
  bool is_published() const { return config_.nightly.source != SourceKind::Git; }

  std::string mask(const std::string& text) {
    std::string masked = mask_command(text);
    result_.is_masked |= masked != text;
    return masked;
  }

  void add_command(FlowMap& map, std::string_view key, const std::string& command) {
    commands_ += command + '\n';
    map.add_text(key, mask(command));
  }

  std::string environment_yaml(const Environment& variables) {
    FlowMap map;
    for (const auto& [name, value] : variables) {
      if (is_secret(name, value) || has_url_credentials(value) || mask_command(value) != value) {
        result_.secrets.insert(name);
      } else {
        map.add(name, flow_scalar(value));
      }
    }
    return map.yaml();
  }

  // A suite's own `build` is written as the project's, since there is no other suite.
  std::string project_section() {
    const Recipe& recipe = suite_.recipe;
    FlowMap project;
    if (!config_.project.repo.empty()) project.add_text("repo", ".");
    if (is_published() && config_.project.branch != ProjectConfig().branch) {
      project.add_text("branch", config_.project.branch);
    }
    add_command(project, "build", recipe.command);
    add_command(project, "setup", recipe.setup);
    project.add_duration("build_timeout", recipe.timeout, Recipe().timeout);
    if (recipe.venv) project.add("venv", "true");
    if (recipe.submodules != Recipe().submodules) {
      project.add("submodules", flow_list(recipe.submodules));
    }
    project.add("env", environment_yaml(recipe.env));
    std::vector<std::string> companions;
    for (const CompanionConfig& companion : config_.project.companions) {
      FlowMap map;
      map.add_text("name", companion.name);
      map.add_text("repo", clone_url(companion.repo));
      map.add_text("ref", companion.ref.value_or(""));
      for (const PinFile& pin_file : config_.project.recipe.pin_files) {
        if (pin_file.companion != companion.name) continue;
        FlowMap pin;
        pin.add_text("file", pin_file.file);
        pin.add_text("pattern", pin_file.pattern);
        pin.add_text("in", pin_file.in);
        map.add("pin", pin.yaml());
      }
      companions.push_back(map.yaml());
    }
    if (!companions.empty()) project.add("companions", "[" + join(companions, ", ") + "]");
    project.add_list("pass_env", passed_variables());
    return project.yaml();
  }

  std::vector<std::string> passed_variables() {
    std::set<std::string> names(config_.project.pass_env.begin(), config_.project.pass_env.end());
    for (const std::string& name : config_.project.pass_env) {
      if (is_secret_name(name)) result_.secrets.insert(name);
    }
    for (const std::string& name : result_.secrets) {
      if (std::ranges::count(kSecretVariables, name) == 0) names.insert(name);
    }
    return {names.begin(), names.end()};
  }

  std::string nightly_section() {
    if (!is_published()) return {};
    const NightlyConfig& source = config_.nightly;
    FlowMap nightly;
    nightly.add_text("source", name_of(source.source));
    nightly.add_list("packages", source.packages);
    nightly.add_text("index_url", mask(git::public_url(source.index_url)));
    if (source.source == SourceKind::Pip &&
        (has_url_credentials(source.index_url) || read_secret("PERFSHERIFF_INDEX_TOKEN"))) {
      result_.secrets.emplace("PERFSHERIFF_INDEX_TOKEN");
    }
    if (source.source == SourceKind::Workflow) result_.secrets.emplace("GITHUB_TOKEN");
    nightly.add_text("local_tag", source.local_tag);
    nightly.add_text("asset", source.asset);
    nightly.add_text("workflow", source.workflow);
    nightly.add_text("artifact", source.artifact);
    add_command(nightly, "list", source.list);
    // Unlike other commands, `list` starts in the configuration's directory, and so depends on it.
    if (!source.list.empty()) commands_ += fmt::format("{}\n", kDirectoryVariable);
    add_command(nightly, "install", suite_.recipe.install);
    add_command(nightly, "commit", suite_.recipe.commit_command);
    return nightly.yaml();
  }

  std::string suite_section() {
    FlowMap suite;
    suite.add_text("name", suite_.name);
    add_command(suite, "run", workload_.command);
    if (workload_.format != Workload().format) suite.add_text("format", workload_.format);
    FlowMap matrix;
    for (const auto& [axis, value] : workload_.cell)
      matrix.add(axis, flow_list(std::vector{value}));
    suite.add("matrix", matrix.yaml());
    suite.add("env", environment_yaml(workload_.env));
    suite.add_list("sources", suite_.sources);
    if (workload_.cores) suite.add("cores", std::to_string(*workload_.cores));
    if (workload_.gpus != 0) {
      suite.add("gpus", workload_.gpus == kGpuIfAny ? "auto" : std::to_string(workload_.gpus));
    }
    if (workload_.memory) suite.add("memory", fmt::format("{}B", *workload_.memory));
    suite.add_duration("timeout", workload_.timeout, Workload().timeout);
    if (usage_of(series_) == Usage::BinarySize) suite.add_list("binaries", workload_.binaries);
    if (usage_of(series_)) suite.add("measure", flow_list(std::vector{series_.metric}));
    return suite.list_of_one();
  }

  // Leaves out the executor, cores and account, which do not apply to the reader's machine.
  std::string testbed_section() {
    FlowMap testbed;
    if (testbed_.name != TestbedConfig().name) testbed.add_text("name", testbed_.name);
    Environment variables = testbed_.env;
    for (const auto& own : suite_.build_env) variables.erase(own.first);
    testbed.add("env", environment_yaml(variables));
    if (!testbed_.machine.sandbox) testbed.add("sandbox", "false");
    testbed.add_list("writable", testbed_.machine.writable);
    testbed.add_list("readable", testbed_.machine.readable);
    return testbed.list_of_one();
  }

  void add_policy(FlowMap& root) const {
    const SeriesPolicy policy = policy_for(config_, series_);
    std::vector<std::string> rules;
    const auto add_rule = [&](std::string_view selector, const std::string& selected,
                              std::string_view key, std::string_view value) {
      rules.push_back(fmt::format("{{{}: {}, {}: {}}}", selector, flow_scalar(selected), key,
                                  flow_scalar(value)));
    };
    const std::string threshold = fmt::format("{:g}%", policy.threshold * 100);
    if (series_kind(series_) == SeriesKind::Geomean) {
      add_rule("tests", series_.name, "threshold", threshold);
    } else if (series_kind(series_) == SeriesKind::Tail) {
      add_rule("metric", series_.metric, "threshold", threshold);
    } else if (policy.threshold != Config().threshold) {
      root.add("threshold", threshold);
    }
    if (policy.better) add_rule("metric", series_.metric, "better", name_of(*policy.better));
    if (policy.renamed_from) add_rule("tests", series_.name, "renamed_from", *policy.renamed_from);
    if (!rules.empty()) root.add("rules", "[" + join(rules, ", ") + "]");
  }

  // The `github` section is needed only to download builds. `compare` posts nothing.
  void add_github(FlowMap& root) const {
    const SourceKind source = config_.nightly.source;
    if (source != SourceKind::Releases && source != SourceKind::Workflow) return;
    FlowMap github;
    github.add_text("repo", github_source_repo(config_));
    if (config_.github && config_.github->api_url != GitHubConfig().api_url) {
      github.add_text("api_url", git::public_url(config_.github->api_url));
    }
    root.add("github", github.yaml());
  }

  const Config& config_;
  const SeriesKey& series_;
  const SuiteConfig& suite_;
  const Workload& workload_;
  TestbedConfig testbed_;
  std::string commands_;  // Every command written so far, before masking.
  PortableConfig result_;
};

}  // namespace

std::optional<PortableConfig> portable_config(const Config& config, const SeriesKey& series) {
  const auto suite = std::ranges::find(config.suites, series.suite, &SuiteConfig::name);
  if (suite == config.suites.end() || suite->workloads.empty()) return std::nullopt;
  // The cell may have been removed from the matrix since. Any other will do, because all cells
  // share their command.
  const auto found = std::ranges::find(suite->workloads, series.cell, &Workload::cell);
  Workload workload = found != suite->workloads.end() ? *found : suite->workloads.front();
  workload.cell = series.cell;
  return PortableWriter(config, series, *suite, workload).write();
}

}  // namespace perfsheriff
