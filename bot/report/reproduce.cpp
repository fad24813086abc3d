#include "bot/report/reproduce.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/config/portable.h"
#include "bot/domain/ends.h"
#include "bot/report/markdown.h"
#include "core/base/shell_word.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// Enough to be unique in the largest repositories.
constexpr std::size_t kShaInCommand = 12;
constexpr std::size_t kLongestGlob = 200;
// A quarter of an issue. The table of signals matters more.
constexpr std::size_t kLongestCommand = 16'000;

// A glob that matches the name, and that survives a code span and a shell.
std::string glob_for(std::string_view name) {
  std::string glob(head_of(name, kLongestGlob));
  std::ranges::replace_if(
      glob, [](unsigned char byte) { return byte < 0x20 || byte == 0x7F; }, '?');
  return glob.size() < name.size() ? glob + '*' : glob;
}

std::string argument_for(const Revision& revision) {
  if (revision.version.empty()) return revision.commit.substr(0, kShaInCommand);
  return shell_word(revision.version);
}

// The commits of its companions and submodules, which the project's commit does not tell.
std::string pins_for(std::string_view flag, const Revision& revision) {
  std::string words;
  for (const auto* pins : {&revision.companions, &revision.submodules}) {
    for (const Pin& pin : *pins) {
      words += fmt::format(" {} {}", flag, shell_word(pin.name + "=" + pin.commit));
    }
  }
  return words;
}

// Where no two commits differ by the change, two builds of one commit do.
const BuildDifference* difference_of_builds(const Case& c) {
  if (!c.bisection) return nullptr;
  const bool unstable = has_verdict(c, BisectVerdict::UnstableBuild);
  if (!unstable && !has_verdict(c, BisectVerdict::Dependency)) return nullptr;
  const auto& difference = unstable ? c.bisection->unstable_build : c.bisection->dependency;
  return difference ? &*difference : nullptr;
}

std::string what_to_expect(const Case& c) {
  if (has_verdict(c, BisectVerdict::UnstableBuild)) {
    return "It builds one commit twice. Two builds agree at times, so run it more than once.";
  }
  if (has_verdict(c, BisectVerdict::Dependency)) {
    return "It builds one commit twice, with the dependencies of today, so both sides show the new "
           "figure. The old one takes the old dependencies.";
  }
  return {};
}

std::string what_to_supply(const PortableConfig& portable) {
  std::vector<std::string> sentences;
  if (!portable.secrets.empty()) {
    std::vector<std::string> names;
    names.reserve(portable.secrets.size());
    for (const std::string& name : portable.secrets) names.push_back(markdown::code(name));
    sentences.push_back(fmt::format("First set {} in your environment.", join(names, ", ")));
  }
  if (portable.is_masked) sentences.emplace_back("Put your own secret in place of `***`.");
  if (portable.folder && portable.folder->repo.empty()) {
    sentences.emplace_back(
        "It needs files from the configuration's folder that cannot be cloned. On another machine, "
        "give a copy as `--config-dir`.");
  }
  return join(sentences, " ");
}

}  // namespace

std::string how_to_reproduce(const Case& c, const Finding& finding, const Config& config) {
  const std::optional<PortableConfig> portable = portable_config(config, finding.key());
  if (!portable) return {};
  const BuildDifference* builds = difference_of_builds(c);
  const Ends ends = builds != nullptr ? Ends{builds->revision, builds->revision} : ends_of(c);
  std::string command =
      fmt::format("perfsheriff compare {} {} --tests {}{}{}", argument_for(ends.before),
                  argument_for(ends.after), shell_word(glob_for(finding.key().name)),
                  pins_for("--old-pin", ends.before), pins_for("--new-pin", ends.after));
  if (builds != nullptr) command += " --rebuild";
  if (!ends.before.overlay.commit.empty()) command += " --same-sources";

  std::string configured = command;
  if (const std::optional<ConfigFolder>& folder = portable->folder) {
    if (!folder->repo.empty()) {
      command += " --config-repo " + shell_word(folder->repo + "@" + folder->commit);
    }
    if (!folder->path.empty()) command += " --config-dir " + shell_word(folder->path);
  }
  command += " --config-text " + shell_word(portable->text);
  if (!config.report.quote_config || command.size() > kLongestCommand) {
    configured += fmt::format(" --suite {} --testbed {}", shell_word(finding.key().suite),
                              shell_word(finding.key().testbed));
    return fmt::format("Reproduce: {} It needs the configuration{}.", markdown::command(configured),
                       config.report.quote_config ? ", which is too long to quote" : "");
  }
  return markdown::paragraphs({"Reproduce: " + markdown::command(command),
                               what_to_expect(c) + ' ' + what_to_supply(*portable)});
}

}  // namespace perfsheriff
