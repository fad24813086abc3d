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
  std::string_view probe;  // A read that needs it, below a repository's path.
  bool of_source = true;   // Else of the issues' repository.
  bool vital = false;
};

constexpr auto kPermissions = std::to_array<Permission>({
    {"issues", "write", "to file issues", "/issues?per_page=1", false, true},
    {"contents", "read", "to find a commit's author and code owners", "/commits?per_page=1"},
    {"pull_requests", "write", "to find approvers and answer on pull requests",
     "/pulls?per_page=1"},
    {"statuses", "write", "to mark compared pull requests", "/commits/HEAD/status"},
});

Access verdict_on(const Permission& permission, const std::string& repo, bool granted) {
  const Access::Kind lacking = permission.vital ? Access::Kind::Missing : Access::Kind::Doubtful;
  return {granted ? Access::Kind::Granted : lacking,
          fmt::format("{}: {} on {} is {} {}", permission.name, permission.level, repo,
                      granted ? "granted," : "missing. Grant it", permission.purpose)};
}

bool app_has(const Installation& app, const Permission& permission) {
  const auto found = app.permissions.find(std::string(permission.name));
  return found != app.permissions.end() && (found->second != "read" || permission.level == "read");
}

// Only a classic token tells its scopes.
std::optional<bool> scopes_allow_writing(const HttpResponse& repository) {
  if (!repository.headers.contains("x-oauth-scopes")) return std::nullopt;
  const bool is_public = at(read_answer(repository.body), "/private") == false;
  const std::string scopes = repository.header("x-oauth-scopes");
  return std::ranges::any_of(split(scopes, ','), [&](std::string_view scope) {
    return trim(scope) == "repo" || (is_public && trim(scope) == "public_repo");
  });
}

Access try_token(Client& client, const Permission& permission, const std::string& repo,
                 const HttpResponse& repository) {
  const std::string path = fmt::format("/repos/{}{}", repo, permission.probe);
  const HttpResponse probe = client.attempt("GET", path);
  if (probe.status >= 500) throw refusal_of("GET " + path, probe);
  if (probe.status == 403) return verdict_on(permission, repo, false);
  if (permission.level == "read") return verdict_on(permission, repo, true);
  // Any account may open issues and comment in public, but we do neither in a stranger's source.
  if (permission.of_source && at(read_answer(repository.body), "/permissions/push") == false) {
    return {Access::Kind::Doubtful,
            fmt::format("{}: write on {} is missing, since the token's account has no push access "
                        "there. It is needed {}",
                        permission.name, repo, permission.purpose)};
  }
  if (const std::optional<bool> allowed = scopes_allow_writing(repository)) {
    Access access = verdict_on(permission, repo, *allowed);
    if (!*allowed) access.text += ": give the token the scope 'repo'";
    return access;
  }
  return {
      Access::Kind::Doubtful,
      fmt::format("{} on {} can be read. GitHub does not tell whether this token may also write, "
                  "which it needs {}",
                  permission.name, repo, permission.purpose)};
}

void check_settings(const Json& repository, const std::string& repo, bool as_app,
                    std::vector<Access>& found) {
  if (at(repository, "/has_issues") == false) {
    found.push_back(
        {Access::Kind::Missing, "issues are switched off in " + repo + ". Switch them on"});
  }
  if (at(repository, "/archived") == true) {
    found.push_back({Access::Kind::Missing, repo + " is archived, and takes no issues"});
  }
  if (!as_app && at(repository, "/permissions/push") == false) {
    found.push_back({Access::Kind::Doubtful,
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

// A team's name notifies its members only if the author may see the organisation's teams.
// Otherwise it stays plain text, and GitHub reports no error.
Access verdict_on_teams(Client& client, const std::string& teams) {
  const auto verdict = [&](bool notified, std::string_view remedy) {
    if (notified) return Access{Access::Kind::Granted, fmt::format("{} can be mentioned", teams)};
    return Access{Access::Kind::Doubtful,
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
  return {Access::Kind::Doubtful,
          fmt::format("GitHub does not tell whether this token has the organisation's permission "
                      "Members: read, which it needs to notify {}",
                      teams)};
}

}  // namespace

std::vector<Access> check_team_mentions(const Config& config, Clock& clock) {
  const std::vector<std::string> teams = teams_on_cc(config);
  if (teams.empty()) return {};
  Client client(*config.github, clock);
  return {verdict_on_teams(client, join(teams, ", "))};
}

std::vector<Access> check_access(const Config& config, Clock& clock) {
  const GitHubConfig& github = *config.github;
  Client client(github, clock);
  const std::optional<Installation> app = client.installation();
  std::vector<Access> found;
  std::map<std::string, HttpResponse> repositories;
  for (const std::string& repo : {github.repo, github.source_repo}) {
    if (repositories.contains(repo)) continue;
    const HttpResponse& response = repositories[repo] = client.attempt("GET", "/repos/" + repo);
    if (response.status == 403 || response.status == 404) {
      found.push_back(
          {Access::Kind::Missing,
           fmt::format("metadata: read on {} is missing, or there is no such repository. "
                       "Check its name, and give the {} access to it",
                       repo, app ? "App" : "token")});
    } else if (response.status != 200) {
      throw refusal_of("GET /repos/" + repo, response);
    } else if (repo == github.repo) {
      check_settings(read_answer(response.body), repo, app.has_value(), found);
    }
  }
  for (const Permission& permission : kPermissions) {
    const std::string& repo = permission.of_source ? github.source_repo : github.repo;
    if (repositories[repo].status != 200) continue;
    if (!app) {
      found.push_back(try_token(client, permission, repo, repositories[repo]));
    } else if (const std::optional<Installation> there = client.installation_on(repo)) {
      found.push_back(verdict_on(permission, repo, app_has(*there, permission)));
    } else if (permission.level == "read") {
      found.push_back(verdict_on(permission, repo, true));  // It was read, so it is public.
    } else {
      found.push_back({Access::Kind::Doubtful,
                       fmt::format("{}: write on {} is missing, since the App is not installed "
                                   "there. It is needed {}",
                                   permission.name, repo, permission.purpose)});
    }
  }
  std::ranges::copy(check_team_mentions(config, clock), std::back_inserter(found));
  return found;
}

}  // namespace perfsheriff::github
