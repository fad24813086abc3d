// The artifacts of one workflow's successful runs on the project's own branch.

#include <algorithm>
#include <array>
#include <fstream>

#include "bot/github/actions.h"
#include "bot/sources/hosted_catalog.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/git/history.h"

namespace perfsheriff {
namespace {

// Runs for other events may build a stranger's code, even under the branch's name.
constexpr std::array kTrustedEvents{"push", "schedule", "workflow_dispatch", "repository_dispatch"};
// A version is this prefix and the run's id. Run numbers would restart if the workflow's file were
// renamed.
constexpr std::string_view kRunPrefix = "run-";

bool is_zip(const fs::path& file) {
  std::array<char, 4> start{};
  std::ifstream(file, std::ios::binary).read(start.data(), start.size());
  return start == std::array{'P', 'K', '\3', '\4'};
}

// Lists the artifacts of one workflow's successful runs on the project's own branch.
class WorkflowCatalog final : public GitHubCatalog {
 public:
  using GitHubCatalog::GitHubCatalog;

  std::vector<CatalogEntry> list() override {
    const std::string& workflow = config().nightly.workflow;
    const std::string& branch = config().project.branch;
    std::vector<CatalogEntry> entries;
    for (const github::WorkflowRun& run : actions_.runs(
             {.workflow = workflow, .branch = branch, .status = "success", .pages = kPages})) {
      if (run.conclusion != "success" || run.branch != branch || !is_full_sha(run.head) ||
          to_lower(run.head_repo) != to_lower(repo()) ||
          std::ranges::count(kTrustedEvents, run.event) == 0) {
        continue;
      }
      entries.push_back(
          {.revision = {.commit = run.head, .version = fmt::format("{}{}", kRunPrefix, run.id)},
           .time = run.created_at});
    }
    if (entries.empty()) {
      throw bad_input(
          "{} has no successful run of {} on its own branch {}, by a push, a schedule or a "
          "dispatch. Check nightly.workflow and project.branch",
          repo(), workflow, branch);
    }
    std::ranges::reverse(entries);
    return entries;
  }

  bool complete(CatalogEntry& entry) override {
    const std::int64_t run = std::stoll(entry.revision.version.substr(kRunPrefix.size()));
    entry.files.clear();
    for (const github::Artifact& artifact : actions_.artifacts_of(run)) {
      if (!glob_match(config().nightly.artifact, artifact.name)) continue;
      // A rerun has an artifact from each attempt. Keep the newest, which is listed first.
      if (std::ranges::count(entry.files, artifact.name, &RemoteFile::name) > 0) continue;
      if (artifact.expired) return false;
      entry.files.push_back({artifact.name, std::to_string(artifact.id), artifact.sha256});
    }
    return !entry.files.empty();
  }

  bool download(const CatalogEntry& entry, const fs::path& folder) override {
    return std::ranges::all_of(entry.files, [&](const RemoteFile& remote) {
      const fs::path file = file_in(folder, remote.name);
      if (!actions_.download(
              {.id = std::stoll(remote.address), .name = remote.name, .sha256 = remote.sha256},
              file, kLargestFile)) {
        return false;
      }
      // Mark zips for unpacking. A single file may have been uploaded as it is, and a wheel must
      // stay packed.
      if (is_zip(file) && file.extension() != ".whl") fs::rename(file, file.string() + ".zip");
      return true;
    });
  }

 private:
  github::Actions actions_{client(), repo()};
};

}  // namespace

std::unique_ptr<Catalog> make_workflow_catalog(const Config& config) {
  return std::make_unique<WorkflowCatalog>(config);
}

}  // namespace perfsheriff
