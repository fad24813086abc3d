// Shell completion is made from the subcommands' own descriptions. Whatever is neither a subcommand
// nor a flag completes as a file.

#include <array>
#include <map>
#include <memory>
#include <set>

#include <fmt/core.h>

#include "bot/cli/command_line.h"
#include "bot/cli/subcommands.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// The words that may follow each run of leading words: "", "torchbench", "torchbench detect".
using Followers = std::map<std::string, std::set<std::string>>;

Followers all_followers() {
  CommonOptions unused;
  Followers followers{{"", {"--help", "--version"}}};
  for (const Subcommand& subcommand : all_subcommands()) {
    std::string leading;
    for (const std::string_view word : split(subcommand.name, ' ')) {
      followers[leading].emplace(word);
      leading += fmt::format("{}{}", leading.empty() ? "" : " ", word);
    }
    followers[leading].emplace("--help");
    for (const auto& options : {subcommand.options, options_of(unused)}) {
      for (const Option& option : options) {
        for (const std::string_view flag : split(option.flag, ',')) {
          if (flag.starts_with('-')) followers[leading].emplace(flag);
        }
      }
    }
  }
  return followers;
}

// Sets `offered` from `leading`, in bash and zsh alike. The longest match comes first.
std::string choice_of_words() {
  std::string arms;
  for (const auto& [leading, words] : all_followers()) {
    const std::string pattern = leading.empty() ? "' '" : fmt::format("'{} '*", leading);
    const std::vector<std::string> listed(words.begin(), words.end());
    arms.insert(0, fmt::format("    {}) offered='{}' ;;\n", pattern, join(listed, " ")));
  }
  return fmt::format("  case \"$leading \" in\n{}  esac\n", arms);
}

std::string for_bash() {
  return fmt::format(R"sh(_perfsheriff() {{
  local leading=${{COMP_WORDS[*]:1:COMP_CWORD-1}} word=${{COMP_WORDS[COMP_CWORD]}} offered=
{}  COMPREPLY=()
  if [[ $word == -* || " $offered" == *" "[a-z]* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$offered" -- "$word")
  fi
}}
complete -o default -F _perfsheriff perfsheriff
)sh",
                     choice_of_words());
}

std::string for_zsh() {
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
                     choice_of_words());
}

std::string script_for(std::string_view shell) {
  if (shell == "bash") return for_bash();
  if (shell == "zsh") return for_zsh();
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
            const std::string script = script_for(*shell);
            fmt::print("{}", common.json ? dump_json(script) + "\n" : script);
            return ExitStatus::Done;
          }};
}

}  // namespace perfsheriff
