// The readers of the configuration's sections. Each lists its valid keys in `allow_keys`, and turns
// them into a struct from config.h. Four sources implement this header, as marked below. The
// top-level keys and the small sections `bisect`, `keep` and `pull_requests` are read in
// config.cpp.
#pragma once

#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/config/value.h"

namespace perfsheriff {

// project.cpp: `project` and `nightly`.

// Takes the whole file, since `project` is optional when builds are published.
ProjectConfig read_project(const ConfigValue& root, const NightlyConfig& nightly);
NightlyConfig read_nightly(const ConfigValue& section);
// Reads an `install` or `commit` command. They are an error with the git source.
std::string read_published_command(const ConfigValue& command, const NightlyConfig& nightly);

// testbeds.cpp: `testbeds`.

std::vector<TestbedConfig> read_testbeds(const ConfigValue& section);

// suites.cpp: `suites`, with their matrices.

// `config` must already hold the project, the nightly source and the testbeds.
std::vector<SuiteConfig> read_suites(const ConfigValue& section, const Config& config);
// Reads an `env` map, in any section.
Environment read_environment(const ConfigValue& variables);

// reporting.cpp: `rules`, `report`, `github` and `server`.

std::vector<Rule> read_rules(const ConfigValue& section, const std::vector<SuiteConfig>& suites);
ReportConfig read_report(const ConfigValue& section);
GitHubConfig read_github(const ConfigValue& section, const ProjectConfig& project);
ServerConfig read_server(const ConfigValue& section);
// Reads OWNER/NAME.
std::string read_repository_name(const ConfigValue& repo);
// The project's OWNER/NAME on GitHub, even without a `github` section. Empty if it has none.
std::string github_source_repo(const Config& config);

}  // namespace perfsheriff
