#include "tests/e2e/action_job.h"

#include <algorithm>

#include <fmt/core.h>
#include <sys/utsname.h>

#include "bot/config/yaml.h"
#include "bot/net/crypto.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "core/process/process.h"
#include "tests/support/fake_github_actions.h"
#include "tests/support/paths.h"

namespace perfsheriff {
namespace {

constexpr const char* kActionRepo = "acme/perfsheriff";
constexpr const char* kOldUpload = "actions/upload-artifact@v3";

const YamlNode& child(const YamlNode& map, std::string_view key) {
  static const YamlNode absent;
  const auto found = std::ranges::find(map.children, key, &YamlNode::key);
  return found == map.children.end() ? absent : *found;
}

void must_run(std::vector<std::string> arguments, const fs::path& directory) {
  const process::CommandResult done =
      process::capture({.arguments = std::move(arguments), .directory = directory});
  if (done.status != 0) throw give_up("{}", done.err);
}

class Player {
 public:
  Player(const ActionJob& job, FakeGitHub& github, const TestRepo& origin, const fs::path& parent)
      : github_(github), directory_(source_path(".github/actions/perfsheriff")) {
    played_.run = fake_github::add_run(*github.edit().state,
                                       {.workflow = kPlayedWorkflow, .event = job.event});
    root_ = parent / std::to_string(played_.run);
    for (const char* name : {"temp", "home"}) fs::create_directories(root_ / name);
    write_file(root_ / "event.json", job.payload);
    must_run({"git", "clone", "--quiet", "--depth=1", origin.url(), "work"}, root_);

    for (const auto& [name, value] : process::current_environment()) {
      if (name != "PATH") environment_[name] = std::nullopt;
    }
    const Texts variables{
        {"PATH", process::current_environment().at("PATH")},
        {"HOME", root_ / "home"},
        {"PERFSHERIFF_LOCK_DIR", root_ / "locks"},
        {"RUNNER_ENVIRONMENT", "github-hosted"},
        {"RUNNER_TEMP", root_ / "temp"},
        {"GITHUB_ACTION_PATH", directory_},
        {"GITHUB_API_URL", github.api_url()},
        {"GITHUB_SERVER_URL", github.api_url()},
        {"GITHUB_REPOSITORY", FakeGitHub::kRepo},
        {"GITHUB_RUN_ID", std::to_string(played_.run)},
        {"GITHUB_WORKFLOW_REF", fmt::format("{}/.github/workflows/{}@refs/heads/main",
                                            FakeGitHub::kRepo, kPlayedWorkflow)},
        {"GITHUB_WORKSPACE", root_ / "work"},
        {"GITHUB_EVENT_NAME", job.event},
        {"GITHUB_EVENT_PATH", root_ / "event.json"},
        {"GITHUB_OUTPUT", root_ / "output"},
        {"GITHUB_PATH", root_ / "path"},
        {"GITHUB_STEP_SUMMARY", root_ / "summary"}};
    for (const auto& [name, value] : variables) environment_[name] = value;
    for (const auto& [name, value] : job.environment) environment_[name] = value;

    action_ = parse_yaml(read_file(directory_ / "action.yml"), "action.yml");
    for (const YamlNode& input : child(action_, "inputs").children) {
      context_["inputs." + input.key] = expand(child(input, "default").text);
    }
    for (const auto& [name, value] : job.inputs) context_.at("inputs." + name) = value;
  }

  PlayedJob play() {
    write_file(root_ / "summary", "");
    // github.com resolves the actions of all steps before it looks at any condition.
    if (read_file(directory_ / "action.yml").find(kOldUpload) != std::string::npos) {
      throw give_up(
          "This request has been automatically failed because it uses a deprecated "
          "version of `actions/upload-artifact: v3`");
    }
    for (const YamlNode& step : child(child(action_, "runs"), "steps").children) {
      if (!is_due(child(step, "if").text)) continue;
      child(step, "uses").text.empty() ? run(step) : use(step);
    }
    for (const YamlNode& output : child(action_, "outputs").children) {
      played_.outputs[output.key] = expand(child(output, "value").text);
    }
    played_.summary = read_file(root_ / "summary");
    return played_;
  }

 private:
  std::string value_of(std::string_view expression) const {
    const std::string name(trim(expression));
    if (name.starts_with('\'')) return name.substr(1, name.size() - 2);
    if (name.starts_with("steps.") && !context_.contains(name)) return "";
    return context_.at(name);
  }

  std::string expand(std::string text) const {
    for (std::size_t at = 0; (at = text.find("${{", at)) != std::string::npos;) {
      const std::size_t end = text.find("}}", at);
      const std::string value = value_of(std::string_view(text).substr(at + 3, end - at - 3));
      text.replace(at, end + 2 - at, value);
      at += value.size();
    }
    return text;
  }

  // "[always() && ]A == B", or with "!=".
  bool is_due(std::string_view condition) const {
    constexpr std::string_view kAlways = "always() && ";
    if (condition.starts_with(kAlways)) {
      condition.remove_prefix(kAlways.size());
    } else if (played_.status != 0) {
      return false;
    }
    if (condition.empty()) return true;
    const std::vector<std::string_view> words = split(condition, ' ');
    if (words.size() != 3) throw give_up("cannot play the condition {}", condition);
    return (value_of(words[0]) == value_of(words[2])) == (words[1] == "==");
  }

  void run(const YamlNode& step) {
    for (const char* name : {"output", "path"}) write_file(root_ / name, "");
    write_file(root_ / "step.sh", expand(child(step, "run").text));
    process::Command command{
        .arguments = {"bash", "--noprofile", "--norc", "-eo", "pipefail", root_ / "step.sh"},
        .directory = root_ / "work",
        .environment = environment_,
        .timeout = 8min};
    for (const YamlNode& variable : child(step, "env").children) {
      command.environment[variable.key] = expand(variable.text);
    }
    const process::CommandResult done = process::capture(command);
    played_.log += done.err + done.out;
    if (played_.status == 0) played_.status = done.status;

    const std::string prefix = fmt::format("steps.{}.", child(step, "id").text);
    context_[prefix + "outcome"] = done.status == 0 ? "success" : "failure";
    for (const auto& [name, value] : outputs_in(root_ / "output")) {
      context_[fmt::format("{}outputs.{}", prefix, name)] = value;
    }
    if (const std::string added(trim(read_file(root_ / "path"))); !added.empty()) {
      environment_["PATH"] = added + ":" + environment_["PATH"].value();
    }
  }

  void use(const YamlNode& step) {
    std::string action = child(step, "uses").text;
    if (action.starts_with("./")) {  // It only hands its inputs on.
      const YamlNode local = parse_yaml(read_file(root_ / "work" / action / "action.yml"), action);
      action = child(child(child(local, "runs"), "steps").children.at(0), "uses").text;
    }
    if (!action.starts_with("actions/upload-artifact@")) {
      throw give_up("cannot play {}, after:\n{}", action, played_.log);
    }
    if (action.starts_with(kOldUpload) != github_.api_url().ends_with("/api/v3")) {
      throw give_up(
          "{}: @actions/artifact v2.0.0+, upload-artifact@v4+ and download-artifact@v4+ "
          "are not currently supported on GHES, and github.com has only those",
          action);
    }
    const YamlNode& with = child(step, "with");
    const fs::path file = expand(child(with, "path").text);
    played_.artifact = fake_github::add_artifact(
        *github_.edit().state,
        {.run = played_.run,
         .name = expand(child(with, "name").text),
         .content = fake_github::zip_of({{file.filename(), read_file(file)}})});
  }

  FakeGitHub& github_;
  fs::path directory_;
  fs::path root_;
  YamlNode action_;
  std::map<std::string, std::optional<std::string>> environment_;
  Texts context_{{"github.token", FakeGitHub::kToken},
                 {"github.action_repository", kActionRepo},
                 {"github.action_ref", fmt::format("v{}", version())}};
  PlayedJob played_;
};

}  // namespace

void publish_release(FakeGitHub& github, const fs::path& directory) {
  utsname system{};
  ::uname(&system);
  const std::string name = fmt::format("perfsheriff-{}-linux-{}.tar.gz", version(), system.machine);
  fs::create_directories(directory / "top/bin");
  fs::create_symlink(program_directory() / "perfsheriff", directory / "top/bin/perfsheriff");
  must_run({"tar", "czf", name, "top"}, directory);
  const Texts files{
      {name, read_file(directory / name)},
      {"SHA256SUMS", fmt::format("{}  {}\n", net::sha256_of_file(directory / name), name)}};
  github.edit()->routes.push_back(
      {.method = "GET",
       .path = fmt::format("/{}/releases/download/v{}/*", kActionRepo, version()),
       .handler =
           [files](FakeGitHub::State& state, const FakeGitHub::Request&, const std::string& file) {
             return state.redirect_to_storage(files.at(file));
           },
       .needs_token = false});
}

PlayedJob play(const ActionJob& job, FakeGitHub& github, const TestRepo& origin,
               const fs::path& directory) {
  return Player(job, github, origin, directory).play();
}

Texts outputs_in(const fs::path& file) {
  Texts outputs;
  const std::string text = read_file(file);
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t sign = line.find('=');
    if (!line.empty()) outputs[std::string(line.substr(0, sign))] = line.substr(sign + 1);
  }
  return outputs;
}

}  // namespace perfsheriff
