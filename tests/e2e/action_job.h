// Plays a job's use of our action as an Actions runner would, from the steps in its action.yml.
// Each job has fresh directories and a shallow checkout; the artifact goes to the stand-in for
// GitHub.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "tests/support/fake_github.h"
#include "tests/support/repo.h"

namespace perfsheriff {

using Texts = std::map<std::string, std::string>;

struct ActionJob {
  std::string event = "schedule";
  std::string payload = "{}";
  Texts inputs;
  Texts environment;
};

struct PlayedJob {
  std::int64_t run = 0;
  int status = 0;  // Of the first step that failed.
  std::string log;
  std::string summary;
  Texts outputs;
  std::int64_t artifact = 0;  // If it has uploaded one.
};

// The workflow whose runs these are.
inline constexpr const char* kPlayedWorkflow = "perfsheriff.yml";

// Has the stand-in serve the built programs as the release that the action installs.
void publish_release(FakeGitHub& github, const std::filesystem::path& directory);
// `directory` gets a new one for each job.
PlayedJob play(const ActionJob& job, FakeGitHub& github, const TestRepo& origin,
               const std::filesystem::path& directory);

// Of a file of NAME=VALUE lines.
Texts outputs_in(const std::filesystem::path& file);

}  // namespace perfsheriff
