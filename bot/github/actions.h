// The GitHub Actions API for one repository: workflow runs, dispatches and artifacts. Every method
// may block and throw Error, and is safe to call from any thread.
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
  std::int64_t number = 0;  // Its sequence number within its workflow.
  std::string title;        // Set by the workflow's `run-name`.
  std::string path;         // The workflow's file, such as ".github/workflows/ci.yml".
  std::string url;          // The run's web page.
  std::string event;
  std::string branch;  // A fork can have a "main" too, so also check `event` and `head_repo`.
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
  std::string sha256;  // In hex. Empty for old artifacts.
  Time created_at;
  // These describe the workflow run that uploaded the artifact.
  std::int64_t run = 0;
  std::string branch;
  std::string head;
  bool from_fork = false;
};

// Filters for a list of runs. An empty field matches every run.
struct RunQuery {
  std::string workflow;  // A file name, such as "ci.yml".
  std::string branch;
  std::string event;
  std::string status;  // A status or a conclusion.
  std::optional<Time> created_since;
  std::size_t pages = 1;  // A page has 100 runs. GitHub cuts a filtered list off after 10 pages.
};

class Actions {
 public:
  // `client` must outlive this object.
  Actions(Client& client, const std::string& repo)
      : client_(client), repo_(repo), root_("/repos/" + repo + "/actions") {}

  std::string default_branch();
  // Throws bad input unless the workflow exists and is enabled.
  void require_workflow(const std::string& workflow);
  // Starts a run, and returns its id if GitHub reports it. The run may have started even if this
  // throws "try again".
  std::optional<std::int64_t> dispatch(const std::string& workflow, const std::string& ref,
                                       const std::map<std::string, std::string>& inputs);
  // Returns nullopt if the run was deleted.
  std::optional<WorkflowRun> run(std::int64_t id);
  // Newest first. A run that was just dispatched may not be listed yet.
  std::vector<WorkflowRun> runs(const RunQuery& query);
  // Does nothing if the run has ended or was deleted.
  void cancel(std::int64_t run);

  std::vector<Artifact> run_artifacts(std::int64_t run);
  // Searches all runs, including those of forks. Newest first.
  std::vector<Artifact> artifacts_named(const std::string& name, std::size_t pages = 1);
  // Saves the artifact to `file` and verifies its digest. It is usually a zip, but a single file
  // may arrive unzipped. Returns false if the artifact has expired or was deleted.
  bool download(const Artifact& artifact, const std::filesystem::path& file, std::uint64_t limit);

 private:
  std::vector<Artifact> list_artifacts(const std::string& path, std::size_t pages);

  Client& client_;
  std::string repo_;
  std::string root_;
};

}  // namespace perfsheriff::github
