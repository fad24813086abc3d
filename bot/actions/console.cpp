#include "bot/actions/console.h"

#include <fmt/core.h>

#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff::actions {
namespace {

// The runner cuts a message at 4,096 characters.
constexpr std::size_t kLongestMessage = 4'000;
constexpr std::size_t kLongestTitle = 250;

std::string escaped(std::string_view text, std::size_t longest) {
  const std::string safe = redact(text);
  std::vector<std::string> lines;
  for (const std::string_view line : split(trim(head_of(safe, longest)), '\n')) {
    lines.push_back(replace_all(harmless(line), "%", "%25"));
  }
  return join(lines, "%0A");
}

}  // namespace

std::string harmless(std::string_view text) {
  return replace_all(printable(redact(text)), "##[", "## [");
}

std::string command_of(const Annotation& annotation) {
  const std::string title =
      replace_all(replace_all(escaped(annotation.title, kLongestTitle), ":", "%3A"), ",", "%2C");
  return fmt::format("::{} title={}::{}", name_of(annotation.severity), title,
                     escaped(annotation.text, kLongestMessage));
}

void Console::annotate(const Annotation& annotation) const {
  fmt::print(stream_, "{}\n", command_of(annotation));
  std::fflush(stream_);
}

void Console::set_output(std::string_view name, std::string_view value) const {
  if (job_.output_file.empty()) return;
  append_file(job_.output_file, fmt::format("{}={}\n", name, harmless(value)));
}

void Console::add_summary(std::string_view markdown) const {
  if (!job_.summary_file.empty()) append_file(job_.summary_file, redact(markdown) + '\n');
}

}  // namespace perfsheriff::actions
