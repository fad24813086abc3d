// What a step tells the Actions runner: annotations, outputs and its summary.
//
// The runner takes a line of either output for a command if it starts with "::" or holds "##[".
// `stop-commands` is no cure, since it reads the two outputs in no fixed order. So foreign text is
// never printed in either shape.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "bot/actions/job.h"
#include "core/base/names.h"

namespace perfsheriff::actions {

enum class Severity { Notice, Warning, Error };
constexpr auto names_of(Severity) { return names("notice", "warning", "error"); }

struct Annotation {
  Severity severity = Severity::Notice;
  std::string title;
  std::string text;
  bool is_regression = false;  // An error, if the job checks for those.
};

// As one line, without secrets.
std::string command_of(const Annotation& annotation);
// Any text as a part of a line that the runner only shows.
std::string harmless(std::string_view text);

class Console {
 public:
  // Annotations go to `stream`. Outputs and summaries are dropped if the job has no file for them.
  Console(const Job& job, std::FILE* stream) : job_(job), stream_(stream) {}

  void annotate(const Annotation& annotation) const;
  void set_output(std::string_view name, std::string_view value) const;
  void add_summary(std::string_view markdown) const;

 private:
  const Job& job_;
  std::FILE* stream_;
};

}  // namespace perfsheriff::actions
