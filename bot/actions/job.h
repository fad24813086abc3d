#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "bot/actions/job.h"
#include "bot/config/config.h"
#include "bot/github/types.h"
#include "bot/github/webhook.h"

namespace perfsheriff::actions {

// What an event calls for.
enum class Occasion {
  Nothing,
  Nightly,      // Poll for a new build, and go on with all that is unfinished.
  Comment,      // The same, but no nightly is measured.
  PullRequest,  // Compare its head with the merge base. The state is not involved.
};

Occasion occasion_of(std::string_view event);

struct Payload {
  github::Delivery delivery;
  std::optional<github::PullRequest> pull_request;
  std::string default_branch;
  bool is_private = true;
};

// Throws bad input if it is not a JSON object.
Payload read_payload(std::string_view text, const std::string& file);

// What the job does not say is empty.
struct Job {
  std::string event;
  Payload payload;
  std::string repository;  // OWNER/NAME
  std::string api_url;
  std::string server_url;
  std::string run_url;
  std::string workflow;  // Its file's name.
  std::filesystem::path workspace;
  bool hosted = false;
  std::filesystem::path output_file;
  std::filesystem::path summary_file;

  std::string repository_url() const { return server_url + "/" + repository; }
};

// From the environment, without the payload. Throws nothing.
Job current_job();
// Throws bad input outside a job.
void add_payload(Job& job);

// For any subcommand. If a job has checked the file out, the project and the testbeds are filled
// in.
Config load_in_any_job(const std::filesystem::path& file);
// Also with the tracker and the run's address, and with the checkout replaced by its origin where
// that knows more. It asks the origin whether it is there.
Config load_event_config(const std::filesystem::path& file, const Job& job);

// Throws bad input if the project is a shallow clone, in which ancestry cannot be told.
void require_whole_history(const Config& config);

}  // namespace perfsheriff::actions
