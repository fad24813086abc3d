// The manual page is made from the subcommands' own descriptions, so it cannot drift from --help.

#include <array>
#include <utility>

#include <fmt/core.h>

#include "bot/cli/command_line.h"
#include "bot/cli/subcommands.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/base/version.h"

namespace perfsheriff {
namespace {

using Definition = std::pair<std::string_view, std::string_view>;

constexpr std::string_view kDescription =
    "perfsheriff measures each nightly build on pinned cores, proves that a change is real, "
    "bisects it, explains it, and files one GitHub issue. Start with `perfsheriff init` in a "
    "repository. Every subcommand takes the common options after its name.";

constexpr auto kStatuses = std::to_array<Definition>({
    {"0", "Done, whatever the verdict"},
    {"1", "A regression, under --check"},
    {"2", "Bad input. The message gives the place, the cause and the remedy"},
    {"3", "Any other failure"},
});

constexpr auto kVariables = std::to_array<Definition>({
    {"GITHUB_TOKEN", "Files issues, and fetches from GitHub"},
    {"PERFSHERIFF_WEBHOOK_SECRET", "Checks the signatures of webhooks"},
    {"PERFSHERIFF_API_TOKEN", "Grants access to the dashboard and the API"},
    {"NAME_FILE", "For each of the above, a file that holds the secret"},
});

// One line of running text. The leading \& keeps a full stop from starting a request.
std::string roff(std::string_view text) {
  std::string line = replace_all(text, "\\", "\\e");
  line = replace_all(replace_all(line, "-", "\\-"), "'", "\\(aq");
  return "\\&" + replace_all(replace_all(line, "`", "\\(ga"), "~", "\\(ti") + "\n";
}

std::string define(std::string_view term, std::string_view meaning) {
  return fmt::format(".TP\n.B\n{}{}", roff(term), roff(meaning));
}

std::string define_all(std::span<const Definition> definitions) {
  std::string text;
  for (const auto& [term, meaning] : definitions) text += define(term, meaning);
  return text;
}

bool takes_value(const Option& option) {
  return option.flag.starts_with('-') && !std::holds_alternative<bool*>(option.target);
}

std::string describe(const std::vector<Option>& options) {
  std::string text;
  for (const Option& option : options) {
    text += define(option.flag + (takes_value(option) ? " VALUE" : ""),
                   option.help + (option.required ? " (required)" : ""));
  }
  return text;
}

std::string describe(const Subcommand& subcommand) {
  return fmt::format(".SS {}\n{}{}.PP\nExample:\n{}", subcommand.name,
                     roff(subcommand.summary + "."), describe(subcommand.options),
                     roff(subcommand.example));
}

std::string manual_page() {
  std::string page = fmt::format(
      ".TH PERFSHERIFF 1 \"\" \"perfsheriff {}\"\n.nh\n.ad l\n"
      ".SH NAME\nperfsheriff \\- find, prove, bisect and report performance regressions\n"
      ".SH SYNOPSIS\n.B perfsheriff\n.I SUBCOMMAND\n.RI [ OPTION ]...\n.SH DESCRIPTION\n{}",
      version(), roff(kDescription));
  CommonOptions unused;
  page += ".SH COMMON OPTIONS\n" + describe(options_of(unused)) + ".SH SUBCOMMANDS\n";
  for (const Subcommand& subcommand : all_subcommands()) page += describe(subcommand);
  return page + ".SH EXIT STATUS\n" + define_all(kStatuses) + ".SH ENVIRONMENT\n" +
         define_all(kVariables) + ".SH SEE ALSO\n" +
         roff("The pages in share/doc/perfsheriff, below the prefix where it is installed.");
}

}  // namespace

Subcommand manual_subcommand() {
  return {.name = "manual",
          .summary = "Print the manual page",
          .example = "perfsheriff manual | man -l -",
          .run = [](const CommonOptions& common) {
            fmt::print("{}", common.json ? dump_json(manual_page()) + "\n" : manual_page());
            return ExitStatus::Done;
          }};
}

}  // namespace perfsheriff
