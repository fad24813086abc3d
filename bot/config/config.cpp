#include "bot/config/config.h"

#include <utility>

#include "bot/config/secrets.h"
#include "bot/config/sections.h"
#include "bot/config/yaml.h"
#include "core/base/files.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::uintmax_t kLargestFile = 1'000'000;

Error too_large(const fs::path& file) {
  return bad_input_at({file.string()}, "the file is larger than 1 MB",
                      "Is it really the configuration?");
}

BisectConfig read_bisect(const ConfigValue& section) {
  section.allow_keys({"budget", "confidence"});
  BisectConfig bisect;
  if (const auto budget = section.find("budget")) bisect.budget = budget->duration();
  if (const auto confidence = section.find("confidence")) {
    bisect.confidence = confidence->fraction();
    if (bisect.confidence <= 0.5 || bisect.confidence >= 1) {
      throw confidence->error("it must lie above 0.5 and below 1", "Write it as 0.99 or 99%");
    }
  }
  return bisect;
}

KeepConfig read_keep(const ConfigValue& section) {
  section.allow_keys({"logs", "builds", "samples"});
  KeepConfig keep;
  if (const auto logs = section.find("logs")) keep.logs = logs->duration();
  if (const auto builds = section.find("builds")) keep.builds = builds->duration();
  if (const auto samples = section.find("samples")) keep.samples = samples->duration();
  return keep;
}

PullRequestsConfig read_pull_requests(const ConfigValue& section) {
  section.allow_keys({"check", "label", "notes"});
  PullRequestsConfig pull_requests;
  if (const auto check = section.find("check")) pull_requests.check = check->named<CheckMode>();
  if (const auto label = section.find("label")) pull_requests.label = label->text();
  if (const auto notes = section.find("notes")) pull_requests.notes = notes->flag();
  return pull_requests;
}

Config read_config(const ConfigFile& file) {
  const ConfigValue root(file);
  root.allow_keys({"state_dir", "project", "nightly", "suites", "threshold", "rules", "variants",
                   "bisect", "testbeds", "report", "github", "server", "keep", "pull_requests"});
  Config config{.file = file.directory / fs::path(file.name).filename(),
                .directory = file.directory,
                .state_dir = file.directory / ".perfsheriff"};
  if (const auto directory = root.find("state_dir")) config.state_dir = directory->path();
  if (const auto nightly = root.find("nightly")) config.nightly = read_nightly(*nightly);
  config.project = read_project(root, config.nightly);
  if (const auto testbeds = root.find("testbeds")) config.testbeds = read_testbeds(*testbeds);
  config.suites = read_suites(root.require("suites", "[{name: NAME, run: COMMAND}]"), config);
  if (const auto threshold = root.find("threshold")) config.threshold = threshold->threshold();
  if (const auto rules = root.find("rules")) config.rules = read_rules(*rules, config.suites);
  if (const auto variants = root.find("variants")) {
    for (const ConfigValue& variant : variants->entries()) {
      config.variants[variant.key()] = read_environment(variant);
    }
  }
  if (const auto bisect = root.find("bisect")) config.bisect = read_bisect(*bisect);
  if (const auto report = root.find("report")) config.report = read_report(*report);
  if (const auto pulls = root.find("pull_requests")) {
    config.pull_requests = read_pull_requests(*pulls);
  }
  if (const auto github = root.find("github")) config.github = read_github(*github, config.project);
  if (const auto server = root.find("server")) config.server = read_server(*server);
  if (const auto keep = root.find("keep")) config.keep = read_keep(*keep);
  return config;
}

}  // namespace

std::optional<fs::path> find_config() {
  for (const char* name : {"perfsheriff.yaml", "config.yaml"}) {
    if (fs::exists(name)) return name;
  }
  return std::nullopt;
}

Config load_config(const fs::path& file, const ConfigEdit& edit) {
  std::error_code unknown;
  if (fs::file_size(file, unknown) > kLargestFile && !unknown) throw too_large(file);
  Config config = parse_config(read_file(file), file, edit);
  config.file = config.directory / file.filename();
  register_secrets(config);
  return config;
}

Config parse_config(std::string text, const fs::path& file, const ConfigEdit& edit) {
  if (text.size() > kLargestFile) throw too_large(file);
  YamlNode root = parse_yaml(normalize_text(std::move(text), file.string()), file.string());
  if (edit) edit(root);
  return read_config({.name = file.string(),
                      .directory = fs::weakly_canonical(fs::absolute(file).parent_path()),
                      .root = std::move(root)});
}

}  // namespace perfsheriff
