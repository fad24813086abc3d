// The parser for "/perf" commands. It checks only their syntax, and not who wrote them or whether
// they can be carried out.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/names.h"

namespace perfsheriff::commands {

enum class Verb {
  Help,
  Status,
  Rerun,
  Bisect,
  Compare,
  Profile,
  Revert,
  Verify,
  Accept,
  Noise,
  Blame,
  Duplicate,
  Cc,
  Cancel
};
constexpr auto names_of(Verb) {
  return names("help", "status", "rerun", "bisect", "compare", "profile", "revert", "verify",
               "accept", "noise", "blame", "duplicate", "cc", "cancel");
}

// The NAME=VALUE options, which select what a command measures or accepts.
struct CommandOptions {
  std::optional<std::string> tests;
  std::optional<std::string> suite;
  std::optional<std::string> testbed;
  std::optional<std::string> variant;

  bool any() const { return tests || suite || testbed || variant; }
};

struct ParsedCommand {
  Verb verb = Verb::Help;
  // Depending on the verb: a range's two ends, a ref, a SHA, "#N", a reason or mentions. Untrusted
  // text.
  std::vector<std::string> arguments;
  CommandOptions options;
};

constexpr std::size_t kMaxCommandsPerComment = 5;

// Returns the lines of a comment that start with "/perf", except those in a quote, in code or in an
// HTML comment. It returns at most kMaxCommandsPerComment + 1, so the caller can detect too many.
std::vector<std::string> command_lines(std::string_view comment);

// Returns NAME if the line has `project=NAME`. This is parsed separately, so that when several
// instances share a repository, only the named one reports a syntax error.
std::optional<std::string> project_option(std::string_view line);

// Throws bad input with a message that suggests the closest valid command.
ParsedCommand parse_command(std::string_view line);

// The reply to `/perf help`, in Markdown.
std::string help_text();

}  // namespace perfsheriff::commands
