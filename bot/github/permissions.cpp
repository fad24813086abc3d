#include "bot/github/permissions.h"

#include <algorithm>
#include <array>
#include <set>

#include "bot/github/client.h"
#include "bot/github/objects.h"
#include "core/base/json.h"
#include "core/base/text.h"

namespace perfsheriff::github {
namespace {

struct Permission {
  std::string_view name;
  std::string_view level;
  std::string_view purpose;
  // A GET that needs this permission, relative to the repository's API path.
  std::string_view probe;
  bool on_source_repo = true;  // If false, it is needed on the issue repository.
  bool required = false;
};

constexpr auto kPermissions = std::to_array<Permission>({
    {"issues", "write", "to file issues", "/issues?per_page=1", false, true},
    {"contents", "read", "to find a commit's author and code owners", "/commits?per_page=1"},
    {"pull_requests", "write", "to find approvers and answer on pull requests",
     "/pulls?per_page=1"},
    {"statuses", "write", "to mark compared pull requests", "/commits/HEAD/status"},
});

PermissionReport report_permission(const Permission& permission, const std::string& repo,
                                   bool granted) {
  const PermissionReport::Kind if_missing =
      permission.required ? PermissionReport::Kind::Missing : PermissionReport::Kind::Warning;
  return {granted ? PermissionReport::Kind::Granted : if_missing,
          fmt::format("{}: {} on {} is {} {}", permission.name, permission.level, repo,
                      granted ? "granted," : "missing. Grant it", permission.purpose)};
}

bool app_has(const Installation& app, const Permission& permission) {
  const auto found = app.permissions.find(std::string(permission.name));
  return found != app.permissions.end() && (found->second != "read" || permission.level == "read");
}

// Returns nullopt unless the token is a classic one, since only those report their scopes.
std::optional<bool> scopes_allow_writing(const HttpResponse& repository) {
  if (!repository.headers.contains("x-oauth-scopes")) return std::nullopt;
  const bool is_public = at(parse_response(repository.body), "/private") == false;
  const std::string scopes = repository.header("x-oauth-scopes");
  return std::ranges::any_of(split(scopes, ','), [&](std::string_view scope) {
    return trim(scope) == "repo" || (is_public && trim(scope) == "public_repo");
  });
}

PermissionReport probe_token(Client& client, const Permission& permission, const std::string& repo,
                             const HttpResponse& repository) {
  const std::string path = fmt::format("/repos/{}{}", repo, permission.probe);
  const HttpResponse probe = client.attempt("GET", path);
  if (probe.status >= 500) throw response_error("GET " + path, probe);
  if (probe.status == 403) return report_permission(permission, repo, false);
  if (permission.level == "read") return report_permission(permission, repo, true);
  // Any account can comment on a public repository, but the bot writes to the source repository
  // only if it has push access there.
  if (permission.on_source_repo &&
      at(parse_response(repository.body), "/permissions/push") == false) {
    return {PermissionReport::Kind::Warning,
            fmt::format("{}: write on {} is missing, since the token's account has no push access "
                        "there. It is needed {}",
                        permission.name, repo, permission.purpose)};
  }
  if (const std::optional<bool> allowed = scopes_allow_writing(repository)) {
    PermissionReport report = report_permission(permission, repo, *allowed);
    if (!*allowed) report.text += ": give the token the scope 'repo'";
    return report;
  }
  return {
      PermissionReport::Kind::Warning,
      fmt::format("{} on {} can be read. GitHub does not tell whether this token may also write, "
                  "which it needs {}",
                  permission.name, repo, permission.purpose)};
}

void check_settings(const Json& repository, const std::string& repo, bool as_app,
                    std::vector<PermissionReport>& reports) {
  if (at(repository, "/has_issues") == false) {
    reports.push_back({PermissionReport::Kind::Missing,
                       "issues are switched off in " + repo + ". Switch them on"});
  }
  if (at(repository, "/archived") == true) {
    reports.push_back(
        {PermissionReport::Kind::Missing, repo + " is archived, and takes no issues"});
  }
  if (!as_app && at(repository, "/permissions/push") == false) {
    reports.push_back({PermissionReport::Kind::Warning,
                       "push access to " + repo +
                           " is missing. Give the token's account the write "
                           "role to label and assign issues and to tell who may give commands"});
  }
}

std::vector<std::string> teams_on_cc(const Config& config) {
  std::set<std::string> people(config.report.cc.begin(), config.report.cc.end());
  for (const Rule& rule : config.rules) {
    if (rule.cc) people.insert(rule.cc->begin(), rule.cc->end());
  }
  std::erase_if(people, [](const std::string& one) { return one.find('/') == std::string::npos; });
  return {people.begin(), people.end()};
}

// Mentioning a team notifies its members only if the author can see the organisation's teams.
// Otherwise the mention stays plain text, and GitHub reports no error.
PermissionReport report_team_mentions(Client& client, const std::string& teams) {
  const auto verdict = [&](bool notified, std::string_view remedy) {
    if (notified)
      return PermissionReport{PermissionReport::Kind::Granted,
                              fmt::format("{} can be mentioned", teams)};
    return PermissionReport{PermissionReport::Kind::Warning,
                            fmt::format("{} will not be notified. {}", teams, remedy)};
  };
  if (const std::optional<Installation> app = client.installation()) {
    return verdict(app->permissions.contains("members"),
                   "Grant the App the organisation's permission Members: read");
  }
  const HttpResponse user = client.attempt("GET", "/user");
  if (user.status == 403) {
    return verdict(false,
                   "A job's GITHUB_TOKEN cannot mention a team. Name people, or use the token of "
                   "an App that has the organisation's permission Members: read");
  }
  if (user.headers.contains("x-oauth-scopes")) {
    const std::string scopes = user.header("x-oauth-scopes");
    const auto is_of_org = [](std::string_view scope) {
      return trim(scope) == "read:org" || trim(scope) == "write:org" || trim(scope) == "admin:org";
    };
    return verdict(std::ranges::any_of(split(scopes, ','), is_of_org),
                   "Give the token the scope 'read:org'");
  }
  return {PermissionReport::Kind::Warning,
          fmt::format("GitHub does not tell whether this token has the organisation's permission "
                      "Members: read, which it needs to notify {}",
                      teams)};
}

}  // namespace

std::vector<PermissionReport> check_team_mentions(const Config& config, Clock& clock) {
  const std::vector<std::string> teams = teams_on_cc(config);
  if (teams.empty()) return {};
  Client client(*config.github, clock);
  return {report_team_mentions(client, join(teams, ", "))};
}

std::vector<PermissionReport> check_permissions(const Config& config, Clock& clock) {
  const GitHubConfig& github = *config.github;
  Client client(github, clock);
  const std::optional<Installation> app = client.installation();
  std::vector<PermissionReport> reports;
  std::map<std::string, HttpResponse> repositories;
  for (const std::string& repo : {github.repo, github.source_repo}) {
    if (repositories.contains(repo)) continue;
    const HttpResponse& response = repositories[repo] = client.attempt("GET", "/repos/" + repo);
    if (response.status == 403 || response.status == 404) {
      reports.push_back(
          {PermissionReport::Kind::Missing,
           fmt::format("metadata: read on {} is missing, or there is no such repository. "
                       "Check its name, and give the {} access to it",
                       repo, app ? "App" : "token")});
    } else if (response.status != 200) {
      throw response_error("GET /repos/" + repo, response);
    } else if (repo == github.repo) {
      check_settings(parse_response(response.body), repo, app.has_value(), reports);
    }
  }
  for (const Permission& permission : kPermissions) {
    const std::string& repo = permission.on_source_repo ? github.source_repo : github.repo;
    if (repositories[repo].status != 200) continue;
    if (!app) {
      reports.push_back(probe_token(client, permission, repo, repositories[repo]));
    } else if (const std::optional<Installation> there = client.installation_on(repo)) {
      reports.push_back(report_permission(permission, repo, app_has(*there, permission)));
    } else if (permission.level == "read") {
      reports.push_back(
          // The repository was readable without an installation, so it is public.
          report_permission(permission, repo, true));
    } else {
      reports.push_back({PermissionReport::Kind::Warning,
                         fmt::format("{}: write on {} is missing, since the App is not installed "
                                     "there. It is needed {}",
                                     permission.name, repo, permission.purpose)});
    }
  }
  std::ranges::copy(check_team_mentions(config, clock), std::back_inserter(reports));
  return reports;
}

}  // namespace perfsheriff::github
