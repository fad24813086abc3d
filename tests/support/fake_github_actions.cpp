#include "tests/support/fake_github_actions.h"

#include <algorithm>
#include <array>
#include <memory>
#include <ranges>

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>
#include <openssl/sha.h>

#include "core/base/json.h"
#include "core/base/text.h"
#include "tests/support/fake_github_routes.h"

namespace perfsheriff::fake_github {
namespace {

using State = FakeGitHub::State;
using Request = FakeGitHub::Request;

constexpr std::size_t kMostInputs = 10;  // Enterprise Server's limit is the lower one.
constexpr std::size_t kLongestInputs = 65'535;
constexpr std::int64_t kFirstRun = 20'000'000'001;  // Real ids need more than 32 bits.
constexpr std::int64_t kFirstArtifact = 6'000'000'001;

Reply refusal(int status, const std::string& message) {
  return {status, dump_json({{"message", message}})};
}

// Whether the query leaves `name` out, or gives it this value.
bool selects(const Request& request, const std::string& name, const std::string& value) {
  return !request.query.contains(name) || request.query.at(name) == value;
}

Reply page_in(const std::string& member, const State& state, const Request& request,
              const std::vector<Json>& items) {
  const auto asked = [&](const std::string& name, std::size_t otherwise) {
    return request.query.contains(name) ? std::stoul(request.query.at(name)) : otherwise;
  };
  const std::size_t size = std::min(state.page_size, asked("per_page", 30));
  const std::size_t start = size * (asked("page", 1) - 1);
  Json page = Json::array();
  for (std::size_t at = start; at < std::min(start + size, items.size()); ++at) page += items[at];
  return {.body = dump_json({{"total_count", items.size()}, {member, page}}),
          .has_next_page = start + size < items.size()};
}

Json run_json(std::int64_t id, const FakeGitHub::Run& run) {
  return {
      {"id", id},
      {"run_number", id - kFirstRun + 1},
      {"display_title", run.title},
      {"path", ".github/workflows/" + run.workflow},
      {"html_url", fmt::format("https://github.test/{}/actions/runs/{}", FakeGitHub::kRepo, id)},
      {"event", run.event},
      {"head_branch", run.branch},
      {"head_sha", run.head},
      {"head_repository", {{"full_name", run.head_repo}}},
      {"repository", {{"full_name", FakeGitHub::kRepo}}},
      {"status", run.status},
      {"conclusion", run.status == "completed" ? Json(run.conclusion) : Json()},
      {"created_at", iso_time(run.created_at)}};
}

std::string digest_of(const std::string& content) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(content.data()), content.size(), digest.data());
  std::string text = "sha256:";
  for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

Json artifact_json(const State& state, std::int64_t id) {
  const FakeGitHub::Artifact& artifact = state.artifacts.at(id);
  const FakeGitHub::Run& run = state.runs.at(artifact.run);
  return {{"id", id},
          {"name", artifact.name},
          {"size_in_bytes", artifact.content.size()},
          {"expired", artifact.expired},
          {"digest", artifact.digest.empty() ? digest_of(artifact.content) : artifact.digest},
          {"created_at", iso_time(artifact.created_at)},
          {"workflow_run",
           {{"id", artifact.run},
            {"repository_id", 1},
            {"head_repository_id", run.head_repo == FakeGitHub::kRepo ? 1 : 2},
            {"head_branch", run.branch},
            {"head_sha", run.head}}}};
}

Reply dispatch(State& state, const Request& request, const std::string& file) {
  const FakeGitHub::Workflow& workflow = state.workflows.at(file);
  const Json body = parse_json(request.body, "the request");
  FakeGitHub::Run run{.workflow = file,
                      .title = workflow.run_name,
                      .event = "workflow_dispatch",
                      .branch = body.at("ref"),
                      .status = "queued",
                      .created_at = request.time};
  const Json inputs = body.value("inputs", Json::object());
  if (inputs.size() > kMostInputs || dump_json(inputs).size() > kLongestInputs) {
    return refusal(422, "inputs are too large.");
  }
  for (const auto& input : inputs.items()) {
    if (std::ranges::count(workflow.inputs, input.key()) == 0) {
      return refusal(422, fmt::format("Unexpected inputs provided: [\"{}\"]", input.key()));
    }
    const std::string& value = run.inputs[input.key()] = input.value();
    run.title = replace_all(run.title, "${{ inputs." + input.key() + " }}", value);
  }
  const std::int64_t id = add_run(state, std::move(run));
  if (!state.returns_run_details || !body.value("return_run_details", false)) return {204};
  return {.body = dump_json({{"workflow_run_id", id}})};
}

// Of one workflow, or else of all.
Reply list_runs(State& state, const Request& request, const std::string& file) {
  const std::string since =
      request.query.contains("created") ? request.query.at("created").substr(2) : "";
  std::vector<Json> items;
  for (const auto& [id, run] : state.runs | std::views::reverse) {
    const bool in_state = selects(request, "status", run.status) ||
                          (run.status == "completed" && selects(request, "status", run.conclusion));
    if ((file.empty() || run.workflow == file) && in_state && !run.unlisted &&
        selects(request, "branch", run.branch) && selects(request, "event", run.event) &&
        iso_time(run.created_at) >= since) {
      items.push_back(run_json(id, run));
    }
  }
  return page_in("workflow_runs", state, request, items);
}

Reply get_workflow(State& state, const Request&, const std::string& file) {
  if (!state.workflows.contains(file)) return refusal(404, "Not Found");
  return {.body = dump_json({{"path", ".github/workflows/" + file}, {"state", "active"}})};
}

Reply get_run(State& state, const Request&, const std::string& id) {
  return {.body = dump_json(run_json(std::stoll(id), state.runs.at(std::stoll(id))))};
}

Reply cancel_run(State& state, const Request&, const std::string& id) {
  FakeGitHub::Run& run = state.runs.at(std::stoll(id));
  if (run.status == "completed") {
    return refusal(409, "Cannot cancel a workflow run that is completed.");
  }
  run.status = "completed";
  run.conclusion = "cancelled";
  return {202, "{}"};
}

// Of one run, or else of all.
Reply list_artifacts(State& state, const Request& request, const std::string& run) {
  std::vector<Json> items;
  for (const auto& [id, artifact] : state.artifacts | std::views::reverse) {
    if ((run.empty() || artifact.run == std::stoll(run)) &&
        selects(request, "name", artifact.name)) {
      items.push_back(artifact_json(state, id));
    }
  }
  return page_in("artifacts", state, request, items);
}

Reply download_artifact(State& state, const Request&, const std::string& id) {
  const FakeGitHub::Artifact& artifact = state.artifacts.at(std::stoll(id));
  if (artifact.expired) return refusal(410, "Artifact has expired");
  return state.redirect_to_storage(artifact.content);
}

}  // namespace

std::int64_t add_run(State& state, FakeGitHub::Run run) {
  const std::int64_t id = state.runs.empty() ? kFirstRun : state.runs.rbegin()->first + 1;
  state.runs[id] = std::move(run);
  return id;
}

std::int64_t add_artifact(State& state, FakeGitHub::Artifact artifact) {
  const std::int64_t id =
      state.artifacts.empty() ? kFirstArtifact : state.artifacts.rbegin()->first + 1;
  state.artifacts[id] = std::move(artifact);
  return id;
}

std::string zip_of(const std::map<std::string, std::string>& files) {
  std::string zip;
  const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_new(), archive_write_free);
  archive_write_set_format_zip(writer.get());
  archive_write_set_bytes_in_last_block(writer.get(), 1);
  const auto append = [](archive*, void* to, const void* bytes, std::size_t size) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(bytes), size);
    return static_cast<la_ssize_t>(size);
  };
  archive_write_open(writer.get(), &zip, nullptr, append, nullptr);
  for (const auto& [path, content] : files) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), path.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_write_header(writer.get(), entry.get());
    archive_write_data(writer.get(), content.data(), content.size());
  }
  archive_write_close(writer.get());
  return zip;
}

std::vector<FakeGitHub::Route> actions_routes() {
  return {{"POST", "~/actions/workflows/*/dispatches", "actions", dispatch},
          {"GET", "~/actions/workflows/*/runs", "actions", list_runs},
          {"GET", "~/actions/workflows/*", "actions", get_workflow},
          {"GET", "~/actions/runs", "actions", list_runs},
          {"GET", "~/actions/runs/*/artifacts", "actions", list_artifacts},
          {"POST", "~/actions/runs/*/cancel", "actions", cancel_run},
          {"GET", "~/actions/runs/*", "actions", get_run},
          {"GET", "~/actions/artifacts", "actions", list_artifacts},
          {"GET", "~/actions/artifacts/*/zip", "actions", download_artifact}};
}

}  // namespace perfsheriff::fake_github
