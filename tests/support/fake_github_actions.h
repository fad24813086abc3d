// The stand-in's Actions: runs and artifacts, as a test makes them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/support/fake_github.h"

namespace perfsheriff::fake_github {

// They return the id.
std::int64_t add_run(FakeGitHub::State& state, FakeGitHub::Run run);
std::int64_t add_artifact(FakeGitHub::State& state, FakeGitHub::Artifact artifact);

// Files by their paths, zipped as upload-artifact does it: streamed, with no sizes up front.
std::string zip_of(const std::map<std::string, std::string>& files);

std::vector<FakeGitHub::Route> actions_routes();

}  // namespace perfsheriff::fake_github
