// What "/perf" lines say. Pure: nothing here asks who wrote them, or whether they can be done.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/names.h"

namespace perfsheriff {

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
  Cc,
  Cancel
};
constexpr auto names_of(Verb) {
  return names("help", "status", "rerun", "bisect", "compare", "profile", "revert", "verify",
               "accept", "noise", "cc", "cancel");
}

// What a command that measures may be narrowed to.
struct CommandOptions {
  std::optional<std::string> tests;
  std::optional<std::string> suite;
  std::optional<std::string> testbed;
  std::optional<std::string> variant;

  bool any() const { return tests || suite || testbed || variant; }
};

struct ParsedCommand {
  Verb verb = Verb::Help;
  // A range's two ends, a ref, "#PR", a reason, or mentions. All of it is other people's text.
  std::vector<std::string> arguments;
  CommandOptions options;
};

constexpr std::size_t kMaxCommandsPerComment = 5;

// The lines of a comment that start with "/perf" where GitHub shows them as the writer's own words:
// not in a quote, in code or in an HTML comment. It stops at the first one too many.
std::vector<std::string> command_lines(std::string_view comment);

// The NAME of its `project=NAME`. It is read apart, so that only that instance complains of a slip.
std::optional<std::string> project_option(std::string_view line);

// Throws bad input, with the nearest right command.
ParsedCommand parse_command(std::string_view line);

// Markdown.
std::string help_text();

}  // namespace perfsheriff
