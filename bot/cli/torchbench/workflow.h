// How TorchBench's tools talk to the GitHub Actions workflow that runs them.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/cli/command_line.h"

namespace perfsheriff::torchbench {

// Sets a variable for the later steps, if GITHUB_ENV is set.
void export_variable(std::string_view name, std::string_view value);

// Text from a result file for an issue: as it stands if Markdown leaves it alone, else as code.
std::string issue_text(std::string_view text);
// The link to the workflow's run, and the cc.
std::string issue_footer(const std::vector<std::string>& owners);

// Flags of TorchBench's that we cannot honour. They are parsed, so as to be refused by name.
class RefusedFlags {
 public:
  enum class Takes { Nothing, Value };

  Option add(std::string flag, Takes takes, std::string why);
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

}  // namespace perfsheriff::torchbench
