// `manual` and `completion`: print the man page and the shell completion scripts. Both are
// generated from the subcommands' own descriptions, so they always agree with --help.

#include <array>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "bot/cli/command_line.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/base/version.h"

namespace perfsheriff::cli {
namespace {

using Definition = std::pair<std::string_view, std::string_view>;

constexpr std::string_view kDescription =
    "perfsheriff measures each nightly build on pinned cores, proves that a change is real, "
    "bisects it, explains it, and files one GitHub issue. Start with `perfsheriff init` in a "
    "repository. Every subcommand takes the common options after its name.";

constexpr auto kExitStatuses = std::to_array<Definition>({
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

// Escapes text as one line of roff. The leading \& keeps a full stop from starting a request.
std::string roff_line(std::string_view text) {
  std::string line = replace_all(text, "\\", "\\e");
  line = replace_all(replace_all(line, "-", "\\-"), "'", "\\(aq");
  return "\\&" + replace_all(replace_all(line, "`", "\\(ga"), "~", "\\(ti") + "\n";
}

std::string roff_definition(std::string_view term, std::string_view meaning) {
  return fmt::format(".TP\n.B\n{}{}", roff_line(term), roff_line(meaning));
}

std::string roff_definitions(std::span<const Definition> definitions) {
  std::string text;
  for (const auto& [term, meaning] : definitions) text += roff_definition(term, meaning);
  return text;
}

bool takes_value(const Option& option) {
  return option.flag.starts_with('-') && !std::holds_alternative<bool*>(option.target);
}

std::string describe(const std::vector<Option>& options) {
  std::string text;
  for (const Option& option : options) {
    text += roff_definition(option.flag + (takes_value(option) ? " VALUE" : ""),
                            option.help + (option.required ? " (required)" : ""));
  }
  return text;
}

std::string describe(const Subcommand& subcommand) {
  return fmt::format(".SS {}\n{}{}.PP\nExample:\n{}", subcommand.name,
                     roff_line(subcommand.summary + "."), describe(subcommand.options),
                     roff_line(subcommand.example));
}

std::string manual_page() {
  std::string page = fmt::format(
      ".TH PERFSHERIFF 1 \"\" \"perfsheriff {}\"\n.nh\n.ad l\n"
      ".SH NAME\nperfsheriff \\- find, prove, bisect and report performance regressions\n"
      ".SH SYNOPSIS\n.B perfsheriff\n.I SUBCOMMAND\n.RI [ OPTION ]...\n.SH DESCRIPTION\n{}",
      version(), roff_line(kDescription));
  CommonOptions unused;
  page += ".SH COMMON OPTIONS\n" + describe(common_options(unused)) + ".SH SUBCOMMANDS\n";
  for (const Subcommand& subcommand : all_subcommands()) page += describe(subcommand);
  return page + ".SH EXIT STATUS\n" + roff_definitions(kExitStatuses) + ".SH ENVIRONMENT\n" +
         roff_definitions(kVariables) + ".SH SEE ALSO\n" +
         roff_line("The pages in share/doc/perfsheriff, below the prefix where it is installed.");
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

namespace {

// The subcommands and flags that may follow each sequence of leading words, such as "",
// "torchbench" or "torchbench detect". Anything else is completed as a file name.
using Completions = std::map<std::string, std::set<std::string>>;

Completions all_completions() {
  CommonOptions unused;
  Completions completions{{"", {"--help", "--version"}}};
  for (const Subcommand& subcommand : all_subcommands()) {
    std::string leading;
    for (const std::string_view word : split(subcommand.name, ' ')) {
      completions[leading].emplace(word);
      leading += fmt::format("{}{}", leading.empty() ? "" : " ", word);
    }
    completions[leading].emplace("--help");
    for (const auto& options : {subcommand.options, common_options(unused)}) {
      for (const Option& option : options) {
        for (const std::string_view flag : split(option.flag, ',')) {
          if (flag.starts_with('-')) completions[leading].emplace(flag);
        }
      }
    }
  }
  return completions;
}

// Returns shell code for both bash and zsh that sets `offered` from `leading`. The longest match
// comes first.
std::string completion_case_statement() {
  std::string arms;
  for (const auto& [leading, words] : all_completions()) {
    const std::string pattern = leading.empty() ? "' '" : fmt::format("'{} '*", leading);
    const std::vector<std::string> listed(words.begin(), words.end());
    arms.insert(0, fmt::format("    {}) offered='{}' ;;\n", pattern, join(listed, " ")));
  }
  return fmt::format("  case \"$leading \" in\n{}  esac\n", arms);
}

std::string bash_completion() {
  return fmt::format(R"sh(_perfsheriff() {{
  local leading=${{COMP_WORDS[*]:1:COMP_CWORD-1}} word=${{COMP_WORDS[COMP_CWORD]}} offered=
{}  COMPREPLY=()
  if [[ $word == -* || " $offered" == *" "[a-z]* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$offered" -- "$word")
  fi
}}
complete -o default -F _perfsheriff perfsheriff
)sh",
                     completion_case_statement());
}

std::string zsh_completion() {
  return fmt::format(R"sh(#compdef perfsheriff
_perfsheriff() {{
  local leading=${{words[2,CURRENT-1]}} offered=
{}  if [[ $PREFIX == -* || " $offered" == *" "[a-z]* ]]; then
    compadd -- ${{=offered}}
  else
    _files
  fi
}}
if [[ $funcstack[1] == _perfsheriff ]]; then _perfsheriff; else compdef _perfsheriff perfsheriff; fi
)sh",
                     completion_case_statement());
}

std::string completion_script(std::string_view shell) {
  if (shell == "bash") return bash_completion();
  if (shell == "zsh") return zsh_completion();
  constexpr auto kShells = std::to_array<std::string_view>({"bash", "zsh"});
  throw bad_input("there is no completion for '{}'. {}", printable(shell), suggest(shell, kShells));
}

}  // namespace

Subcommand completion_subcommand() {
  const auto shell = std::make_shared<std::string>();
  return {.name = "completion",
          .summary = "Print a script that completes subcommands and flags in a shell",
          .example = "source <(perfsheriff completion bash)",
          .options = {{"SHELL", shell.get(), "bash or zsh", true}},
          .run = [shell](const CommonOptions& common) {
            const std::string script = completion_script(*shell);
            fmt::print("{}", common.json ? dump_json(script) + "\n" : script);
            return ExitStatus::Done;
          }};
}

}  // namespace perfsheriff::cli
