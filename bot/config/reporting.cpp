// Reads the sections `rules`, `report`, `github` and `server`. See sections.h.
#include <algorithm>
#include <set>

#include "bot/config/sections.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// Reads a control into the form of `Rule::control`. A map becomes "key=value, key=value".
std::string read_control(const ConfigValue& control, const std::set<std::string>& axes) {
  if (!control.is_map()) return control.line();
  std::vector<std::string_view> keys{"tests", "metric", "suite"};
  keys.insert(keys.end(), axes.begin(), axes.end());
  control.allow_keys(keys);
  std::vector<std::string> pairs;
  for (const ConfigValue& entry : control.entries())
    pairs.push_back(entry.key() + '=' + entry.line());
  if (pairs.empty()) {
    throw control.error("it names no control", "Give a metric, a benchmark, or `AXIS=VALUE`");
  }
  return join(pairs, ", ");
}

// The "@" is optional, since YAML requires quotes around a value that starts with it.
std::vector<std::string> read_people(const ConfigValue& list) {
  std::vector<std::string> people;
  for (const ConfigValue& item : list.items()) {
    const std::string login = item.line().substr(item.line().starts_with('@') ? 1 : 0);
    if (!is_made_of(login, "-_./") || std::ranges::count(login, '/') > 1) {
      throw item.error(fmt::format("'{}' is not a GitHub login or team", item.line()),
                       R"(Write a list such as ["@LOGIN", "@ORG/TEAM"])");
    }
    people.push_back("@" + login);
  }
  return people;
}

Rule read_rule(const ConfigValue& item, const std::set<std::string>& axes) {
  std::vector<std::string_view> keys{"tests",  "suite",        "metric", "threshold", "ignore",
                                     "better", "renamed_from", "cc",     "labels"};
  Rule rule;
  for (const std::string& axis : axes) {
    if (std::ranges::count(keys, axis) > 0) continue;
    keys.emplace_back(axis);
    if (const auto value = item.find(axis)) rule.axes[axis] = value->text_or_empty();
  }
  if (!axes.contains("control")) keys.emplace_back("control");
  if (!axes.contains("testbed")) keys.emplace_back("testbed");
  item.allow_keys(keys);
  if (const auto tests = item.find("tests")) rule.tests = tests->line();
  if (const auto suite = item.find("suite")) rule.suite = suite->line();
  if (const auto metric = item.find("metric")) rule.metric = metric->line();
  if (const auto threshold = item.find("threshold")) rule.threshold = threshold->threshold();
  if (const auto ignore = item.find("ignore")) rule.ignore = ignore->flag();
  if (const auto better = item.find("better")) rule.better = better->named<Better>();
  if (const auto old_name = item.find("renamed_from")) rule.renamed_from = old_name->line();
  // If a matrix has an axis named `control` or `testbed`, that key selects on the axis instead.
  if (const auto control = item.find("control"); control && !axes.contains("control")) {
    rule.control = read_control(*control, axes);
  }
  if (const auto testbed = item.find("testbed"); testbed && !axes.contains("testbed")) {
    rule.testbed = testbed->line();
  }
  if (const auto cc = item.find("cc")) rule.cc = read_people(*cc);
  if (const auto labels = item.find("labels")) rule.labels = labels->lines();
  return rule;
}

bool is_repository_name(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  return parts.size() == 2 && std::ranges::all_of(parts, [](std::string_view part) {
           return is_made_of(part, "-_.") && part != "." && part != "..";
         });
}

std::string read_http_url(const ConfigValue& value) {
  std::string url = value.line();
  while (url.ends_with('/')) url.pop_back();
  if ((!url.starts_with("https://") && !url.starts_with("http://")) ||
      url.find(' ') != std::string::npos) {
    throw value.error(fmt::format("'{}' is not a URL", value.line()), "Write https://HOST/PATH");
  }
  return url;
}

struct Address {
  std::string host;
  std::string_view path;
};

// Splits "scheme://user@host:port/path" or "user@host:path".
Address split_address(std::string_view url) {
  const std::size_t scheme = url.find("://");
  if (scheme != std::string_view::npos) url.remove_prefix(scheme + 3);
  const std::size_t end = url.find_first_of(scheme == std::string_view::npos ? ":/" : "/");
  std::string_view host = url.substr(0, end);
  host.remove_prefix(host.rfind('@') + 1);
  return {to_lower(host.substr(0, host.find(':'))),
          end == std::string_view::npos ? "" : url.substr(end + 1)};
}

// OWNER/NAME, if `repo` is on github.com or on the server of `api_url`.
std::optional<std::string> github_repository_name(std::string_view repo, std::string_view api_url) {
  auto [host, path] = split_address(repo);
  const std::string api_host = split_address(api_url).host;
  const bool hosted = host == "github.com" || host.ends_with(".github.com") || host == api_host ||
                      "api." + host == api_host;
  for (const std::string_view ending : {"/", ".git"}) {
    if (path.ends_with(ending)) path.remove_suffix(ending.size());
  }
  if (!hosted || !is_repository_name(path)) return std::nullopt;
  return std::string(path);
}

void read_listen(const ConfigValue& listen, ServerConfig& server) {
  const std::string_view text = listen.line();
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon == std::string_view::npos ? 0 : colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const auto port = parse_integer<std::uint16_t>(text.substr(colon + 1));
  if (!is_made_of(host, bracketed ? ":.%" : ".-") || !port) {
    throw listen.error(fmt::format("'{}' is not an address and a port", text),
                       R"(Write "127.0.0.1:8080", "0.0.0.0:8080" or "[::1]:8080")");
  }
  server.host = host;
  server.port = *port;
}

}  // namespace

std::vector<Rule> read_rules(const ConfigValue& section, const std::vector<SuiteConfig>& suites) {
  std::set<std::string> axes;
  for (const SuiteConfig& suite : suites) {
    for (const Workload& workload : suite.workloads) {
      for (const auto& axis : workload.cell) axes.insert(axis.first);
    }
  }
  std::vector<Rule> rules;
  for (const ConfigValue& item : section.items()) rules.push_back(read_rule(item, axes));
  return rules;
}

ReportConfig read_report(const ConfigValue& section) {
  section.allow_keys(
      {"cc", "labels", "wait", "budget", "improvements", "quote_config", "remind_after"});
  ReportConfig report;
  if (const auto cc = section.find("cc")) report.cc = read_people(*cc);
  if (const auto labels = section.find("labels")) report.labels = labels->lines();
  if (const auto wait = section.find("wait")) report.wait = wait->duration_or_zero();
  if (const auto budget = section.find("budget")) report.budget = budget->duration();
  if (const auto wanted = section.find("improvements")) report.improvements = wanted->flag();
  if (const auto quote = section.find("quote_config")) report.quote_config = quote->flag();
  if (const auto after = section.find("remind_after")) {
    const std::string word = to_lower(after->line());
    // YAML 1.1 turns `off` into `false`.
    const bool off = word == "off" || word == "false";
    report.remind_after = off ? std::nullopt : std::optional(after->duration());
  }
  return report;
}

std::string read_repository_name(const ConfigValue& repo) {
  if (!is_repository_name(repo.line())) {
    throw repo.error(fmt::format("'{}' is not a repository's name", repo.line()),
                     "Write OWNER/NAME");
  }
  return repo.line();
}

GitHubConfig read_github(const ConfigValue& section, const ProjectConfig& project) {
  if (const auto token = section.find("token")) {
    throw token->error("secrets do not belong in this file",
                       "Set GITHUB_TOKEN or GITHUB_TOKEN_FILE in the environment");
  }
  section.allow_keys({"repo", "source_repo", "api_url", "app"});
  GitHubConfig github;
  github.repo = read_repository_name(section.require("repo", "OWNER/NAME"));
  if (const auto url = section.find("api_url")) github.api_url = read_http_url(*url);
  const auto source = section.find("source_repo");
  github.source_repo =
      source ? read_repository_name(*source)
             : github_repository_name(project.repo, github.api_url).value_or(github.repo);
  if (const auto app = section.find("app")) {
    app->allow_keys({"id", "private_key_file"});
    github.app = {app->require("id", "1234").word(),
                  app->require("private_key_file", "app.pem").path()};
  }
  return github;
}

std::string github_source_repo(const Config& config) {
  if (config.github) return config.github->source_repo;
  return github_repository_name(config.project.repo, GitHubConfig().api_url).value_or("");
}

ServerConfig read_server(const ConfigValue& section) {
  section.allow_keys({"listen", "url", "public"});
  ServerConfig server;
  if (const auto listen = section.find("listen")) read_listen(*listen, server);
  if (const auto url = section.find("url")) server.url = read_http_url(*url);
  if (const auto is_public = section.find("public")) server.is_public = is_public->flag();
  return server;
}

}  // namespace perfsheriff
