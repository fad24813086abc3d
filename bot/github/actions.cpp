#include "bot/github/actions.h"

#include <algorithm>

#include "bot/github/client.h"
#include "bot/github/objects.h"
#include "bot/net/crypto.h"
#include "core/base/json.h"
#include "core/base/text.h"

namespace perfsheriff::github {
namespace {

// Enough for one run, since a job uploads at most 500 artifacts.
constexpr std::size_t kMaxArtifactPages = 10;

WorkflowRun read_run(const Json& json) {
  return {.id = number_at(json, "/id"),
          .number = number_at(json, "/run_number"),
          .title = text_at(json, "/display_title"),
          .path = text_at(json, "/path"),
          .url = text_at(json, "/html_url"),
          .event = text_at(json, "/event"),
          .branch = text_at(json, "/head_branch"),
          .head = text_at(json, "/head_sha"),
          .head_repo = text_at(json, "/head_repository/full_name"),
          .completed = text_at(json, "/status") == "completed",
          .conclusion = text_at(json, "/conclusion"),
          .created_at = time_at(json, "/created_at")};
}

Artifact read_artifact(const Json& json) {
  constexpr std::string_view kDigest = "sha256:";
  const std::string digest = to_lower(text_at(json, "/digest"));
  const Json& run = at(json, "/workflow_run");
  return {.id = number_at(json, "/id"),
          .name = text_at(json, "/name"),
          .size = static_cast<std::uint64_t>(
              std::max<std::int64_t>(number_at(json, "/size_in_bytes"), 0)),
          .expired = at(json, "/expired") == true,
          .sha256 = digest.starts_with(kDigest) ? digest.substr(kDigest.size()) : "",
          .created_at = time_at(json, "/created_at"),
          .run = number_at(run, "/id"),
          .branch = text_at(run, "/head_branch"),
          .head = text_at(run, "/head_sha"),
          .from_fork = number_at(run, "/head_repository_id") != number_at(run, "/repository_id")};
}

// Parses and sorts a paginated list. Each page is an object that holds its items in `member`.
template <class Item>
std::vector<Item> newest_first(const std::vector<std::string>& pages, std::string_view member,
                               Item (*read)(const Json&)) {
  std::vector<Item> items;
  for (const std::string& page : pages) {
    const Json answer = parse_response(page);
    const Json& list = at(answer, member);
    if (!list.is_array()) throw try_again("GitHub answered with no list where one was due");
    for (const Json& item : list) items.push_back(read(item));
  }
  std::ranges::sort(items, [](const Item& one, const Item& other) {
    return std::pair(one.created_at, one.id) > std::pair(other.created_at, other.id);
  });
  // If an item is added between two page requests, another item appears on both pages.
  items.erase(std::ranges::unique(items, {}, &Item::id).begin(), items.end());
  return items;
}

Error no_workflow(const std::string& repo, const std::string& workflow) {
  return bad_input(
      "{} has no workflow {}, or the token may not see it. Put that file in .github/workflows/ on "
      "the default branch",
      repo, workflow);
}

}  // namespace

std::string Actions::default_branch() {
  return text_at(parse_response(client_.request("GET", "/repos/" + repo_)), "/default_branch");
}

void Actions::require_workflow(const std::string& workflow) {
  const std::string path = fmt::format("{}/workflows/{}", root_, net::percent_encode(workflow));
  const HttpResponse response = client_.attempt("GET", path);
  if (response.status == 404) throw no_workflow(repo_, workflow);
  if (response.status != 200) throw response_error("GET " + path, response);
  const std::string state = text_at(parse_response(response.body), "/state");
  if (state == "active") return;
  throw bad_input("the workflow {} is {}. Enable it on the Actions page of {}", workflow,
                  printable(state), repo_);
}

std::optional<std::int64_t> Actions::dispatch(const std::string& workflow, const std::string& ref,
                                              const std::map<std::string, std::string>& inputs) {
  const std::string path =
      fmt::format("{}/workflows/{}/dispatches", root_, net::percent_encode(workflow));
  Json body{{"ref", ref}, {"inputs", inputs}, {"return_run_details", true}};
  HttpResponse response = client_.attempt("POST", path, dump_json(body));
  if (response.status == 422 && response.body.find("return_run_details") != std::string::npos) {
    body.erase("return_run_details");
    response = client_.attempt("POST", path, dump_json(body));
  }
  if (response.status == 404) throw no_workflow(repo_, workflow);
  if (response.status / 100 != 2) throw response_error("POST " + path, response);
  if (response.body.empty()) return std::nullopt;
  const std::int64_t id = number_at(parse_response(response.body), "/workflow_run_id");
  return id > 0 ? std::optional(id) : std::nullopt;
}

std::optional<WorkflowRun> Actions::run(std::int64_t id) {
  const std::string path = fmt::format("{}/runs/{}", root_, id);
  const HttpResponse response = client_.attempt("GET", path);
  if (response.is_gone()) return std::nullopt;
  if (response.status != 200) throw response_error("GET " + path, response);
  WorkflowRun run = read_run(parse_response(response.body));
  if (run.id != id) throw try_again("GitHub answered with no run where one was due");
  return run;
}

std::vector<WorkflowRun> Actions::runs(const RunQuery& query) {
  std::string path = root_;
  if (!query.workflow.empty()) path += "/workflows/" + net::percent_encode(query.workflow);
  path += "/runs?per_page=100&exclude_pull_requests=true";
  const auto filter = [&path](std::string_view name, const std::string& value) {
    if (!value.empty()) path += fmt::format("&{}={}", name, net::percent_encode(value));
  };
  filter("branch", query.branch);
  filter("event", query.event);
  filter("status", query.status);
  if (query.created_since) filter("created", ">=" + iso_time(*query.created_since));
  return newest_first(client_.pages(path, query.pages), "/workflow_runs", read_run);
}

void Actions::cancel(std::int64_t run) {
  const std::string path = fmt::format("{}/runs/{}/cancel", root_, run);
  const HttpResponse response = client_.attempt("POST", path);
  if (response.status / 100 == 2 || response.is_gone()) return;
  // GitHub answers 409 for a run that has ended, but also for one that cannot be cancelled yet.
  if (response.status == 409) {
    if (const auto found = this->run(run); !found || found->completed) return;
  }
  throw response_error("POST " + path, response);
}

std::vector<Artifact> Actions::run_artifacts(std::int64_t run) {
  return list_artifacts(fmt::format("/runs/{}/artifacts?per_page=100", run), kMaxArtifactPages);
}

std::vector<Artifact> Actions::artifacts_named(const std::string& name, std::size_t pages) {
  return list_artifacts("/artifacts?per_page=100&name=" + net::percent_encode(name), pages);
}

std::vector<Artifact> Actions::list_artifacts(const std::string& path, std::size_t pages) {
  return newest_first(client_.pages(root_ + path, pages), "/artifacts", read_artifact);
}

bool Actions::download(const Artifact& artifact, const std::filesystem::path& file,
                       std::uint64_t limit) {
  const std::string path = fmt::format("{}/artifacts/{}/zip", root_, artifact.id);
  if (!client_.download(path, file, limit)) return false;
  if (artifact.sha256.empty() || net::sha256_of_file(file) == artifact.sha256) return true;
  std::filesystem::remove(file);
  throw try_again("the artifact {} came damaged: its SHA-256 is not the one that GitHub lists",
                  printable(artifact.name));
}

}  // namespace perfsheriff::github
