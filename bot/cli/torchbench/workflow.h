// How TorchBench's tools talk to the GitHub Actions workflow that runs them.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/cli/command_line.h"

namespace perfsheriff::cli::torchbench {

// Sets an environment variable for the workflow's later steps, if GITHUB_ENV is set.
void export_variable(std::string_view name, std::string_view value);

// Formats text from a result file for an issue. Text that Markdown might interpret becomes a code
// span.
std::string issue_text(std::string_view text);
// Returns the link to the workflow's run, and the line that mentions the owners.
std::string issue_footer(const std::vector<std::string>& owners);

// Flags of TorchBench's tools that perfsheriff does not support. They are still parsed, so that the
// error can name them and say why.
class UnsupportedFlags {
 public:
  enum class Takes { Nothing, Value };

  Option add(std::string flag, Takes takes, std::string why);
  // Throws bad input if any of the flags was given.
  void check() const;

 private:
  struct Flag {
    std::string flag;
    std::string why;
    bool given = false;
    std::optional<std::string> value;
  };
  std::deque<Flag> flags_;
};

}  // namespace perfsheriff::cli::torchbench
