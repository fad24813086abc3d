#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>

#include <gtest/gtest.h>

#include "bot/config/yaml.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "tests/e2e/fleet.h"
#include "tests/support/fake_github_actions.h"

namespace perfsheriff {
namespace {

constexpr const char* kWorkflow = "perfsheriff-job.yml";

// An empty node if there is none.
const YamlNode& member(const YamlNode& map, std::string_view path) {
  static const YamlNode nothing;
  const YamlNode* node = &map;
  for (const std::string_view key : split(path, '.')) {
    const auto found = std::ranges::find(node->children, key, &YamlNode::key);
    node = found == node->children.end() ? &nothing : &*found;
  }
  return *node;
}

class ActionsRunner final : public Fleet {
 public:
  ActionsRunner(FakeGitHub& github, const Sandbox& box)
      : github_(github),
        directory_(box.scratch / "runner"),
        workflow_(parse_yaml(read_file(source_path(".github/workflows") / kWorkflow), kWorkflow)) {
    FakeGitHub::Workflow declared{.run_name = member(workflow_, "run-name").text};
    for (const YamlNode& input : member(workflow_, "on.workflow_dispatch.inputs").children) {
      declared.inputs.push_back(input.key);
    }
    github.edit()->workflows[kWorkflow] = declared;
    thread_ = std::thread([this] { serve(); });
  }

  ~ActionsRunner() override {
    stopping_ = true;
    thread_.join();
  }

  std::size_t submitted() override { return github_.edit()->runs.size(); }

  std::size_t alive() override { return playing_ != 0 || next_run().has_value() ? 1 : 0; }

  void lose_machine() override { complete(playing_, "failure"); }

 private:
  std::optional<std::int64_t> next_run() {
    const FakeGitHub::Editing state = github_.edit();
    for (const auto& [id, run] : state->runs) {
      if (run.status == "queued") return id;
    }
    return std::nullopt;
  }

  bool is_over(std::int64_t id) {
    return stopping_ || github_.edit()->runs.at(id).status == "completed";
  }

  void complete(std::int64_t id, const std::string& conclusion) {
    const FakeGitHub::Editing state = github_.edit();
    FakeGitHub::Run& run = state->runs.at(id);
    if (std::exchange(run.status, "completed") != "completed") run.conclusion = conclusion;
  }

  void serve() {
    for (; !stopping_; std::this_thread::sleep_for(10ms)) {
      const std::optional<std::int64_t> id = next_run();
      if (!id) continue;
      playing_ = *id;
      play(*id);
      playing_ = 0;
    }
  }

  void play(std::int64_t id) {
    fs::remove_all(directory_ / "temp");
    fs::create_directories(directory_ / "temp");
    {
      const FakeGitHub::Editing state = github_.edit();
      FakeGitHub::Run& run = state->runs.at(id);
      if (run.status == "queued") run.status = "in_progress";
      write_file(directory_ / "event.json", dump_json({{"inputs", run.inputs}}));
    }
    path_ = "/usr/local/bin:/usr/bin:/bin";
    bool well = true;
    for (const YamlNode& step : member(workflow_, "jobs.measure.steps").children) {
      const std::string& condition = member(step, "if").text;
      EXPECT_TRUE(condition.empty() || condition == "${{ !cancelled() }}") << condition;
      if (is_over(id) || (!well && condition.empty())) continue;
      const std::string& action = member(step, "uses").text;
      if (action.empty()) {
        well = run_script(id, step);
      } else if (action.starts_with("actions/upload-artifact@")) {
        upload(id, member(step, "with"));
      } else if (!action.starts_with("actions/checkout@")) {
        EXPECT_TRUE(fs::exists(source_path(action) / "action.yml")) << action;
        path_ = program_directory().string() + ":" + path_;
      }
    }
    complete(id, well ? "success" : "failure");
  }

  std::string evaluated(const std::string& text) const {
    if (text.starts_with("${{ secrets.")) return {};
    const std::string value =
        replace_all(replace_all(text, "${{ github.token }}", FakeGitHub::kToken),
                    "${{ runner.temp }}", (directory_ / "temp").string());
    EXPECT_EQ(value.find("${{"), std::string::npos) << value;
    return value;
  }

  bool run_script(std::int64_t id, const YamlNode& step) {
    process::Command command{.arguments = {"env", "-i", "PATH=" + path_}, .directory = directory_};
    std::map<std::string, std::string> variables{
        {"HOME", directory_},
        {"GITHUB_ACTIONS", "true"},
        {"GITHUB_API_URL", github_.api_url()},
        {"GITHUB_SERVER_URL", "file://" + (directory_.parent_path() / "server").string()},
        {"GITHUB_REPOSITORY", FakeGitHub::kRepo},
        {"GITHUB_EVENT_PATH", directory_ / "event.json"},
        {"RUNNER_TEMP", directory_ / "temp"},
        {"RUNNER_TOOL_CACHE", directory_ / "tools"},
        {"PERFSHERIFF_LOCK_DIR", directory_ / "locks"}};
    for (const YamlNode& one : member(step, "env").children)
      variables[one.key] = evaluated(one.text);
    for (const auto& [name, value] : variables) command.arguments.push_back(name + '=' + value);
    command.arguments.insert(command.arguments.end(),
                             {"bash", "-e", "-c", evaluated(member(step, "run").text)});
    process::BackgroundProcess process(command, directory_ / "steps.log");
    for (; !process.poll(); std::this_thread::sleep_for(10ms)) {
      if (is_over(id)) process.signal(SIGINT);
    }
    return process.poll() == 0;
  }

  void upload(std::int64_t id, const YamlNode& with) {
    std::map<std::string, std::string> files;
    const std::string paths = evaluated(member(with, "path").text);
    for (const fs::path path : split(trim(paths), '\n')) {
      if (fs::is_regular_file(path)) files[path.filename()] = read_file(path);
    }
    if (files.empty()) return;
    const FakeGitHub::Artifact artifact{id, member(with, "name").text, fake_github::zip_of(files)};
    fake_github::add_artifact(*github_.edit().state, artifact);
  }

  FakeGitHub& github_;
  const fs::path directory_;
  const YamlNode workflow_;
  std::string path_;
  std::atomic<std::int64_t> playing_ = 0;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Fleet> start_actions_runner(FakeGitHub& github, const Sandbox& box) {
  return std::make_unique<ActionsRunner>(github, box);
}

}  // namespace perfsheriff
