// The GitHub Actions job that perfsheriff runs in, as its environment variables and its event
// describe it. The job also supplies defaults for what the configuration leaves out.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "bot/config/config.h"
#include "bot/github/objects.h"

namespace perfsheriff::actions {

// How perfsheriff responds to a workflow's event.
enum class EventType {
  Ignored,
  Nightly,      // Polls for a new build, and resumes all unfinished work.
  Comment,      // Resumes unfinished work and runs commands, but measures no nightly.
  PullRequest,  // Checks a pull request or a merge group. The saved state is not used.
};

EventType classify_event(std::string_view event);

// The parts of the event's JSON that perfsheriff uses.
struct EventPayload {
  github::WebhookPayload delivery;
  std::string default_branch;
  bool is_private = true;
};

// Throws bad input if `text` is not a JSON object. `file` names it in errors.
EventPayload read_payload(std::string_view text, const std::string& file);

// A member is empty if the environment does not give it.
struct WorkflowJob {
  std::string event;
  EventPayload payload;
  std::string repository;  // OWNER/NAME
  std::string api_url;
  std::string server_url;
  std::string run_url;
  std::string workflow;  // The workflow's file name.
  std::filesystem::path workspace;
  bool hosted = false;  // Whether the runner is GitHub-hosted, and so new for each job.
  std::filesystem::path output_file;
  std::filesystem::path summary_file;

  std::string repository_url() const { return server_url + "/" + repository; }
};

// Reads the job from the environment, without its payload. Does not throw.
WorkflowJob current_job();
// Reads the event's payload into `job`. Throws bad input outside GitHub Actions.
void add_payload(WorkflowJob& job);

// Loads the configuration for any subcommand. If the file is in an Actions job's workspace, the job
// supplies defaults for the project and the testbeds.
Config load_config_with_job_defaults(const std::filesystem::path& file);
// Loads the configuration for `perfsheriff event`. This also fills in the tracker and the run's
// URL. If the checkout's origin has more history and can be reached, it replaces the checkout as
// the project's repository.
Config load_event_config(const std::filesystem::path& file, const WorkflowJob& job);

// Throws bad input if the project is a shallow clone, in which ancestry cannot be determined.
void require_full_history(const Config& config);

}  // namespace perfsheriff::actions
