#include "tests/support/fake_github_routes.h"

#include <algorithm>

#include <fmt/core.h>
#include <openssl/evp.h>

#include "core/base/json.h"
#include "core/base/text.h"
#include "tests/support/fake_github_actions.h"
#include "tests/support/keys.h"

namespace perfsheriff::fake_github {
namespace {

using State = FakeGitHub::State;

constexpr std::size_t kLongestBody = 65'536;
constexpr std::size_t kLongestTitle = 256;
constexpr std::size_t kLongestLabel = 50;
constexpr std::size_t kLongestDescription = 140;

struct Call {
  State& state;
  const FakeGitHub::Request& request;
  std::string login;
  std::string argument;  // What stands for the route's "*".
  Json body;

  std::int64_t number() const { return std::stoll(argument); }
  std::string query(const std::string& name, const std::string& otherwise = "") const {
    return request.query.contains(name) ? request.query.at(name) : otherwise;
  }
  FakeGitHub::Issue& issue() const { return state.issues.at(number()); }
};

Reply reply(const Json& body, int status = 200) { return {status, dump_json(body)}; }
Reply refusal(int status, const std::string& message) {
  return reply({{"message", message}}, status);
}

Reply page_of(const Call& call, const std::vector<Json>& items) {
  const std::size_t size = std::min(call.state.page_size, std::stoul(call.query("per_page", "30")));
  const std::size_t start = size * (std::stoul(call.query("page", "1")) - 1);
  Json page = Json::array();
  for (std::size_t at = start; at < std::min(start + size, items.size()); ++at) page += items[at];
  return {.body = dump_json(page), .has_next_page = start + size < items.size()};
}

Json user(const std::string& login) {
  if (login.empty()) return nullptr;
  return {{"login", login}, {"type", login.ends_with("[bot]") ? "Bot" : "User"}};
}

Json issue_json(const State& state, std::int64_t number) {
  const FakeGitHub::Issue& issue = state.issues.at(number);
  Json json{{"number", number},
            {"html_url", fmt::format("https://github.test/{}/{}/{}", FakeGitHub::kRepo,
                                     issue.pull ? "pull" : "issues", number)},
            {"title", issue.title},
            {"body", issue.body.empty() ? Json() : Json(issue.body)},
            {"user", user(issue.author)},
            {"state", issue.open ? "open" : "closed"},
            {"state_reason", issue.state_reason.empty() ? Json() : Json(issue.state_reason)},
            {"updated_at", iso_time(issue.updated_at)},
            {"closed_at", issue.open ? Json() : Json(iso_time(issue.closed_at))},
            {"closed_by", user(issue.closed_by)},
            {"labels", Json::array()},
            {"assignees", Json::array()}};
  for (const std::string& label : issue.labels) json["labels"].push_back({{"name", label}});
  for (const std::string& login : issue.assignees) json["assignees"].push_back(user(login));
  if (issue.pull) json["pull_request"] = Json::object();
  return json;
}

Json pull_json(const State& state, std::int64_t number) {
  const FakeGitHub::Pull& pull = state.issues.at(number).pull.value();
  Json json = issue_json(state, number);
  json["merged_at"] = pull.merged ? json["updated_at"] : Json();
  json["head"] = {
      {"sha", pull.head},
      {"repo", {{"full_name", pull.head_repo}, {"pushed_at", iso_time(pull.pushed_at)}}}};
  json["draft"] = pull.draft;
  json["merge_commit_sha"] = pull.merge_commit;
  json["base"] = {{"ref", pull.base_branch}, {"repo", {{"full_name", FakeGitHub::kRepo}}}};
  return json;
}

Json comment_json(const State& state, std::int64_t id) {
  const FakeGitHub::Comment& comment = state.comments.at(id);
  return {{"id", id},
          {"issue_url", fmt::format("https://api.github.test/issues/{}", comment.thread)},
          {"body", comment.body},
          {"user", user(comment.author)},
          {"created_at", iso_time(comment.created_at)},
          {"updated_at", iso_time(comment.updated_at)}};
}

bool within_limits(const Json& body) {
  if (!body.is_object()) return true;
  const auto fits = [](const Json& text, std::size_t most) {
    return text.get<std::string>().size() <= most;
  };
  return fits(body.value("body", ""), kLongestBody) &&
         fits(body.value("title", ""), kLongestTitle) &&
         fits(body.value("description", ""), kLongestDescription) &&
         std::ranges::all_of(body.value("labels", Json::array()),
                             [&](const Json& label) { return fits(label, kLongestLabel); });
}

void add_once(std::vector<std::string>& list, const std::string& entry) {
  if (std::ranges::count(list, entry) == 0) list.push_back(entry);
}

Reply get_repository(Call& call) {
  Reply answer = reply({{"full_name", FakeGitHub::kRepo},
                        {"private", true},
                        {"has_issues", true},
                        {"default_branch", "main"}});
  if (call.state.scopes) answer.headers["X-OAuth-Scopes"] = *call.state.scopes;
  return answer;
}

Reply list_issues(Call& call) {
  std::vector<Json> items;
  for (const auto& [number, issue] : call.state.issues) {
    const std::string wanted = call.query("state", "open");
    if ((wanted == "all" || issue.open == (wanted == "open")) &&
        call.query("creator", issue.author) == issue.author &&
        iso_time(issue.updated_at) >= call.query("since")) {
      items.insert(items.begin(), issue_json(call.state, number));
    }
  }
  return page_of(call, items);
}

Reply create_issue(Call& call) {
  const FakeGitHub::Issue issue{.title = call.body.at("title"),
                                .body = call.body.value("body", ""),
                                .author = call.login,
                                .labels = call.body.value("labels", std::vector<std::string>())};
  return reply(issue_json(call.state, add_issue(call.state, issue, call.request.time)), 201);
}

Reply get_issue(Call& call) { return reply(issue_json(call.state, call.number())); }

Reply change_issue(Call& call) {
  FakeGitHub::Issue& issue = call.issue();
  issue.title = call.body.value("title", issue.title);
  issue.body = call.body.value("body", issue.body);
  issue.labels = call.body.value("labels", issue.labels);
  if (call.body.contains("state") && issue.open != (call.body["state"] == "open")) {
    issue.open = !issue.open;
    issue.state_reason = call.body.value("state_reason", "");
    issue.closed_at = call.request.time;
  }
  issue.updated_at = call.request.time;
  return get_issue(call);
}

Reply add_labels(Call& call) {
  for (const Json& label : call.body.at("labels")) add_once(call.issue().labels, label);
  return reply(issue_json(call.state, call.number())["labels"]);
}

Reply add_assignees(Call& call) {
  for (const Json& login : call.body.at("assignees")) {
    if (call.state.roles.contains(login)) add_once(call.issue().assignees, login);
  }
  return reply(issue_json(call.state, call.number()), 201);
}

// Of one thread, or else of all.
Reply list_comments(Call& call) {
  std::vector<Json> items;
  for (const auto& [id, comment] : call.state.comments) {
    if ((call.argument.empty() || comment.thread == call.number()) &&
        iso_time(comment.updated_at) >= call.query("since")) {
      items.push_back(comment_json(call.state, id));
    }
  }

  if (!call.query("sort").empty() && call.query("direction") == "desc") std::ranges::reverse(items);
  return page_of(call, items);
}

Reply create_comment(Call& call) {
  call.issue().updated_at = call.request.time;
  const FakeGitHub::Comment comment{call.number(), call.login, call.body.at("body")};
  return reply(comment_json(call.state, add_comment(call.state, comment, call.request.time)), 201);
}

Reply change_comment(Call& call) {
  FakeGitHub::Comment& comment = call.state.comments.at(call.number());
  comment.body = call.body.at("body");
  comment.updated_at = call.request.time;
  return reply(comment_json(call.state, call.number()));
}

Reply delete_comment(Call& call) {
  return {.status = call.state.comments.erase(call.number()) == 1 ? 204 : 404};
}

Reply react(Call& call) {
  add_once(call.state.comments.at(call.number()).reactions, call.body.at("content"));
  return reply(call.body, 201);
}

Reply get_commit(Call& call) {
  const FakeGitHub::Commit& commit = call.state.commits.at(call.argument);
  Json json{{"sha", call.argument}, {"author", user(commit.author)}, {"files", Json::array()}};
  json["commit"] = {{"message", commit.message}};
  for (const std::string& file : commit.files) json["files"].push_back({{"filename", file}});
  return reply(json);
}

Reply list_pulls_with(Call& call) {
  std::vector<Json> items;
  for (const std::int64_t number : call.state.commits.at(call.argument).pulls) {
    items.push_back(pull_json(call.state, number));
  }
  return page_of(call, items);
}

Reply get_pull(Call& call) { return reply(pull_json(call.state, call.number())); }

Reply list_open_pulls(Call& call) {
  std::vector<Json> items;
  for (const auto& [number, issue] : call.state.issues) {
    if (issue.pull && issue.open &&
        call.query("base", issue.pull->base_branch) == issue.pull->base_branch) {
      items.insert(items.begin(), pull_json(call.state, number));
    }
  }
  return page_of(call, items);
}

Reply list_reviews(Call& call) {
  std::vector<Json> items;
  for (const auto& [login, verdict] : call.issue().pull.value().reviews) {
    items.push_back({{"user", user(login)}, {"state", verdict}});
  }
  return page_of(call, items);
}

Reply get_file(Call& call) {
  const std::string& text = call.state.files.at(call.argument);
  std::vector<unsigned char> content(text.size() * 2 + 5);
  const int size =
      EVP_EncodeBlock(content.data(), reinterpret_cast<const unsigned char*>(text.data()),
                      static_cast<int>(text.size()));
  return reply({{"content", std::string(content.begin(), content.begin() + size) + '\n'}});
}

Reply get_permission(Call& call) {
  const auto role = call.state.roles.find(call.argument);
  return reply({{"permission", role == call.state.roles.end() ? "read" : role->second}});
}

Reply create_status(Call& call) {
  call.state.statuses.push_back({call.argument, call.body.at("state"), call.body.at("description"),
                                 call.body.at("context"), call.body.value("target_url", "")});
  return reply(call.body, 201);
}

Reply list_check_runs(Call& call) {
  Json runs = Json::array();
  for (int id = 0; const FakeGitHub::CheckRun& run : call.state.check_runs) {
    ++id;
    if (run.sha != call.argument || run.name != call.query("check_name", run.name)) continue;
    runs.push_back({{"id", id}, {"external_id", run.external_id}, {"status", run.status}});
  }
  return reply({{"check_runs", runs}});
}

// Creates one, or changes the one that the path names.
Reply save_check_run(Call& call) {
  if (!call.login.ends_with("[bot]"))
    return refusal(403, "You must authenticate via a GitHub App.");
  std::vector<FakeGitHub::CheckRun>& runs = call.state.check_runs;
  if (call.argument.empty()) runs.push_back({.sha = call.body.at("head_sha")});
  FakeGitHub::CheckRun& run =
      call.argument.empty() ? runs.back() : runs.at(std::stoul(call.argument) - 1);
  run = {run.sha,
         call.body.at("name"),
         call.body.value("external_id", ""),
         call.body.at("status"),
         call.body.value("conclusion", ""),
         call.body.at("output").at("summary"),
         call.body.value("details_url", "")};
  return reply(call.body, call.argument.empty() ? 201 : 200);
}

Reply list_nothing(Call& call) { return page_of(call, {}); }

Reply get_user(Call& call) {
  if (call.login.ends_with("[bot]")) return refusal(403, "Resource not accessible by integration");
  return reply(user(call.login));
}

Reply get_account(Call& call) { return reply({{"id", call.state.accounts.at(call.argument)}}); }

struct Route {
  std::string_view method;
  std::string_view path;  // "~" stands for the repository's. The first that matches is taken.
  std::string_view permission;
  Reply (*handler)(Call&);
};

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/user", "", get_user},
    {"GET", "/users/*", "", get_account},
    {"GET", "~", "", get_repository},
    {"GET", "~/collaborators/*/permission", "", get_permission},
    {"GET", "~/issues", "issues", list_issues},
    {"POST", "~/issues", "issues", create_issue},
    {"GET", "~/issues/comments", "issues", list_comments},
    {"PATCH", "~/issues/comments/*", "issues", change_comment},
    {"DELETE", "~/issues/comments/*", "issues", delete_comment},
    {"POST", "~/issues/comments/*/reactions", "issues", react},
    {"GET", "~/issues/*/comments", "issues", list_comments},
    {"POST", "~/issues/*/comments", "issues", create_comment},
    {"POST", "~/issues/*/labels", "issues", add_labels},
    {"POST", "~/issues/*/assignees", "issues", add_assignees},
    {"GET", "~/issues/*", "issues", get_issue},
    {"PATCH", "~/issues/*", "issues", change_issue},
    {"GET", "~/commits", "contents", list_nothing},
    {"GET", "~/commits/*/status", "statuses", list_nothing},
    {"GET", "~/commits/*/check-runs", "checks", list_check_runs},
    {"POST", "~/check-runs", "checks", save_check_run},
    {"PATCH", "~/check-runs/*", "checks", save_check_run},
    {"GET", "~/commits/*/pulls", "pull_requests", list_pulls_with},
    {"GET", "~/commits/*", "contents", get_commit},
    {"GET", "~/contents/*", "contents", get_file},
    {"GET", "~/pulls", "pull_requests", list_open_pulls},
    {"GET", "~/pulls/*/reviews", "pull_requests", list_reviews},
    {"GET", "~/pulls/*", "pull_requests", get_pull},
    {"POST", "~/statuses/*", "statuses", create_status},
});

// What stands for the pattern's "*", if the request matches it.
std::optional<std::string> match(std::string_view method, std::string_view pattern,
                                 const FakeGitHub::Request& request) {
  const std::string path = replace_all(pattern, "~", std::string("/repos/") + FakeGitHub::kRepo);
  if (method != request.method || !glob_match(path, request.path)) return std::nullopt;
  const std::size_t star = path.find('*');
  if (star == std::string::npos) return "";
  return request.path.substr(star, request.path.size() + 1 - path.size());
}

std::optional<Reply> denial(const Call& call, std::string_view permission) {
  const std::string needed = call.request.method == "GET" ? "read" : "write";
  const auto held = call.state.permissions.find(std::string(permission));
  if (permission.empty() || (held != call.state.permissions.end() && held->second >= needed)) {
    return std::nullopt;
  }
  Reply refused = refusal(403, "Resource not accessible by personal access token");
  refused.headers["X-Accepted-GitHub-Permissions"] = fmt::format("{}={}", permission, needed);
  return refused;
}

Reply route(Call& call) {
  for (const std::vector<FakeGitHub::Route>& added : {call.state.routes, actions_routes()}) {
    for (const FakeGitHub::Route& one : added) {
      const auto argument = match(one.method, one.path, call.request);
      if (!argument) continue;
      if (const auto refused = denial(call, one.permission)) return *refused;
      return one.handler(call.state, call.request, *argument);
    }
  }
  for (const Route& one : kRoutes) {
    const auto argument = match(one.method, one.path, call.request);
    if (!argument) continue;
    if (const auto refused = denial(call, one.permission)) return *refused;
    call.argument = *argument;
    return within_limits(call.body) ? one.handler(call) : refusal(422, "Validation Failed");
  }
  return refusal(404, "Not Found");
}

Reply answer_app(State& state, const FakeGitHub::Request& request, const Json& claims) {
  const double now = request.time.time_since_epoch().count();
  if (claims.at("iss") != FakeGitHub::kAppId || claims.at("iat") > now || claims.at("exp") < now ||
      claims.at("exp") > now + 600) {
    return refusal(401, "A JSON web token could not be decoded");
  }
  if (request.path == "/app") return reply({{"slug", "sheriff-app"}});
  if (request.path == fmt::format("/repos/{}/installation", FakeGitHub::kRepo)) {
    return reply({{"id", 77}});
  }
  std::int64_t id = 100;
  for (const auto& [repo, permissions] : state.other_installations) {
    if (request.path == fmt::format("/repos/{}/installation", repo)) return reply({{"id", id}});
    if (request.path == fmt::format("/app/installations/{}/access_tokens", id++)) {
      const std::string token = "token-for-" + repo;
      state.installation_tokens[token] = request.time + 1h;
      return reply({{"token", token}, {"permissions", permissions}}, 201);
    }
  }
  if (request.path != "/app/installations/77/access_tokens") return refusal(404, "Not Found");
  const std::string token = fmt::format("installation-token-{}", state.requests.size());
  state.installation_tokens[token] = request.time + 1h;
  return reply({{"token", token}, {"permissions", state.permissions}}, 201);
}

Reply answer_or_throw(State& state, const FakeGitHub::Request& request,
                      const FakeGitHub::Options& options) {
  for (const FakeGitHub::Route& one : state.routes) {
    const auto argument = match(one.method, one.path, request);
    if (argument && !one.needs_token) return one.handler(state, request, *argument);
  }
  std::map<std::string, std::string> headers = request.headers;
  if (headers["x-github-api-version"] != "2022-11-28") return refusal(400, "Unknown version");
  const std::string token = replace_all(headers["authorization"], "Bearer ", "");
  if (!options.app_key_file.empty()) {
    const std::optional<std::string> claims = verified_claims(token, options.app_key_file);
    if (claims) return answer_app(state, request, parse_json(*claims, "the claims"));
  }
  const auto granted = state.installation_tokens.find(token);
  const bool as_app = granted != state.installation_tokens.end() && request.time < granted->second;
  if (!as_app && token != FakeGitHub::kToken) return refusal(401, "Bad credentials");

  Call call{state, request, as_app ? "sheriff-app[bot]" : state.login};
  if (!request.body.empty()) call.body = parse_json(request.body, "the request");
  return route(call);
}

}  // namespace

Reply answer(State& state, const FakeGitHub::Request& request, const FakeGitHub::Options& options) {
  try {
    return answer_or_throw(state, request, options);
  } catch (const std::out_of_range&) {
    return refusal(404, "Not Found");
  } catch (const std::bad_optional_access&) {
    return refusal(404, "Not Found");
  }
}

std::int64_t add_issue(State& state, FakeGitHub::Issue issue, Time now) {
  const std::int64_t number = state.issues.empty() ? 1 : state.issues.rbegin()->first + 1;
  issue.updated_at = now;
  state.issues[number] = std::move(issue);
  return number;
}

std::int64_t add_comment(State& state, FakeGitHub::Comment comment, Time now) {
  // Real ids need more than 32 bits, and a deleted comment's is never used again.
  const auto fresh = 5'000'000'000 + static_cast<std::int64_t>(state.requests.size());
  const std::int64_t id =
      state.comments.empty() ? fresh : std::max(fresh, state.comments.rbegin()->first + 1);
  comment.created_at = comment.updated_at = now;
  state.comments[id] = std::move(comment);
  return id;
}

std::string event(const State& state, std::int64_t number, std::int64_t comment,
                  const std::string& action, const std::string& sender) {
  Json json{{"action", action},
            {"issue", issue_json(state, number)},
            {"repository", {{"full_name", FakeGitHub::kRepo}, {"default_branch", "main"}}},
            {"sender", user(sender)}};
  if (comment == 0 && state.issues.at(number).pull) json["pull_request"] = pull_json(state, number);
  if (comment != 0) json["comment"] = comment_json(state, comment);
  return dump_json(json);
}

}  // namespace perfsheriff::fake_github
