// The stand-in's API, apart from HTTP.
#pragma once

#include <cstdint>
#include <string>

#include "tests/support/fake_github.h"

namespace perfsheriff::fake_github {

using Reply = FakeGitHub::Reply;

Reply answer(FakeGitHub::State& state, const FakeGitHub::Request& request,
             const FakeGitHub::Options& options);

std::int64_t add_issue(FakeGitHub::State& state, FakeGitHub::Issue issue, Time now);
std::int64_t add_comment(FakeGitHub::State& state, FakeGitHub::Comment comment, Time now);

// With a `comment` of 0 it is an `issues` event.
std::string event(const FakeGitHub::State& state, std::int64_t number, std::int64_t comment,
                  const std::string& action, const std::string& sender);

}  // namespace perfsheriff::fake_github
