// The operations of GitHub Actions on one repository: runs, dispatch, artifacts. Each may block and
// throw Error, and is safe to call from any thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bot/github/client.h"

namespace perfsheriff::github {

struct WorkflowRun {
  std::int64_t id = 0;
  std::int64_t number = 0;  // Counts the runs of its workflow.
  std::string title;        // From `run-name`.
  std::string path;         // Of the workflow: ".github/workflows/ci.yml".
  std::string url;          // Of its page.
  std::string event;
  std::string branch;  // A fork can have a "main" too: look at `event` and `head_repo`.
  std::string head;
  std::string head_repo;
  bool completed = false;
  std::string conclusion;  // Such as "success", "failure" or "cancelled".
  Time created_at;
};

struct Artifact {
  std::int64_t id = 0;
  std::string name;
  std::uint64_t size = 0;
  bool expired = false;
  std::string sha256;  // In hex. Old artifacts have none.
  Time created_at;
  // Of the run that made it.
  std::int64_t run = 0;
  std::string branch;
  std::string head;
  bool from_fork = false;
};

// What is empty selects all.
struct RunQuery {
  std::string workflow;  // A file's name, such as "ci.yml".
  std::string branch;
  std::string event;
  std::string status;  // A status or a conclusion.
  std::optional<Time> created_since;
  std::size_t pages = 1;  // Of a hundred. GitHub ends a filtered list after ten.
};

class Actions {
 public:
  // The client must outlive it.
  Actions(Client& client, const std::string& repo)
      : client_(client), repo_(repo), root_("/repos/" + repo + "/actions") {}

  std::string default_branch();
  // Throws bad input unless it is there and switched on.
  void require_workflow(const std::string& workflow);
  // The run's id, if GitHub tells it. After "try again" the run may exist all the same.
  std::optional<std::int64_t> dispatch(const std::string& workflow, const std::string& ref,
                                       const std::map<std::string, std::string>& inputs);
  // Unset if it was deleted.
  std::optional<WorkflowRun> run(std::int64_t id);
  // Newest first. The list lags behind a dispatch.
  std::vector<WorkflowRun> runs(const RunQuery& query);
  // A run that has ended, or is gone, is left alone.
  void cancel(std::int64_t run);

  std::vector<Artifact> run_artifacts(std::int64_t run);
  // Those of all runs, forks' too. Newest first.
  std::vector<Artifact> artifacts_named(const std::string& name, std::size_t pages = 1);
  // Mostly a zip, but a single file may come as it is. Its digest is checked. False if it is gone.
  bool download(const Artifact& artifact, const std::filesystem::path& file, std::uint64_t limit);

 private:
  std::vector<Artifact> list_artifacts(const std::string& path, std::size_t pages);

  Client& client_;
  std::string repo_;
  std::string root_;
};

}  // namespace perfsheriff::github
