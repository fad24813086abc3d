// The readers of the configuration's top-level sections.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/config/setting.h"

namespace perfsheriff {

// project.cpp and nightly.cpp: what is watched. A published source needs no `project`.
ProjectConfig read_project(const Setting& root, const NightlyConfig& nightly);
NightlyConfig read_nightly(const Setting& section);
// Adds what the section `nightly` says of installing a version.
void read_installation(const Setting& section, const NightlyConfig& nightly, Recipe& recipe);
// An `install` or a `commit`, which the git source refuses.
std::string read_published_command(const Setting& command, const NightlyConfig& nightly);

// testbeds.cpp and suites.cpp: where and what to measure. Suites need the project and the testbeds.
std::vector<TestbedConfig> read_testbeds(const Setting& section);
std::vector<SuiteConfig> read_suites(const Setting& section, const Config& config);
Environment read_environment(const Setting& variables);

// reporting.cpp: what is said, and to whom.
std::vector<Rule> read_rules(const Setting& section, const std::vector<SuiteConfig>& suites);
ReportConfig read_report(const Setting& section);

// connections.cpp: where GitHub is, and where we listen.
GitHubConfig read_github(const Setting& section, const ProjectConfig& project);
ServerConfig read_server(const Setting& section);
// OWNER/NAME of the project on GitHub, also with no `github` section. Empty if it is not there.
std::string source_repo_of(const Config& config);
// OWNER/NAME.
std::string read_repository_name(const Setting& repo);

}  // namespace perfsheriff
