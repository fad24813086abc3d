#include "bot/cli/torchbench/workflow.h"

#include "bot/config/value.h"
#include "bot/report/markdown.h"
#include "core/base/environment.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"

namespace perfsheriff::cli::torchbench {

void export_variable(std::string_view name, std::string_view value) {
  const std::string file = read_variable("GITHUB_ENV");
  if (file.empty()) return;
  // The value comes from an untrusted result file, and workflows paste it into shell commands.
  const std::string_view safe = is_made_of(value, ".+-_") ? value : "unknown";
  append_file(file, fmt::format("{}='{}'\n", name, safe));
}

std::string issue_text(std::string_view text) {
  if (text.empty()) return "unknown";
  const bool plain = is_made_of(text, "_-+=.,[] ") && !text.starts_with('_') &&
                     !text.ends_with('_') && text.find("__") == std::string_view::npos;
  return plain ? std::string(text) : report::markdown::code(text);
}

std::string issue_footer(const std::vector<std::string>& owners) {
  std::string footer;
  if (const std::string run = read_variable("GITHUB_RUN_ID"); !run.empty()) {
    footer = fmt::format("Workflow run: {}/{}/actions/runs/{}",
                         read_variable("GITHUB_SERVER_URL", "https://github.com"),
                         read_variable("GITHUB_REPOSITORY", "pytorch/benchmark"), run);
  }
  return report::markdown::paragraphs(
      {footer, owners.empty() ? "" : "cc " + printable(join(owners, " "))});
}

Option UnsupportedFlags::add(std::string flag, Takes takes, std::string why) {
  Flag& added = flags_.emplace_back(Flag{std::move(flag), std::move(why)});
  Option option{added.flag, &added.given, "Not supported"};
  if (takes == Takes::Value) option.target = &added.value;
  return option;
}

void UnsupportedFlags::check() const {
  std::vector<std::string> unsupported;
  std::string why;
  for (const Flag& flag : flags_) {
    if (!flag.given && !flag.value) continue;
    if (unsupported.empty()) why = flag.why;
    unsupported.push_back(flag.flag);
  }
  if (!unsupported.empty()) throw bad_input("{}: not supported. {}", join(unsupported, ", "), why);
}

}  // namespace perfsheriff::cli::torchbench
