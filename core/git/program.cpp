#include "core/git/program.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// The first fetch of a large project takes an hour on a slow line.
constexpr Duration kFetchTimeout = 2h;
constexpr Duration kTimeout = 2min;
constexpr std::size_t kMaxErrorLength = 600;

constexpr std::array kSettings{
    "core.hooksPath=/dev/null",
    "protocol.version=2",  // Lets a commit be fetched by its SHA.
    "protocol.ext.allow=never", "safe.bareRepository=all",
    "http.lowSpeedLimit=1",  // Aborts a transfer that stalls for two minutes.
    "http.lowSpeedTime=120",
    "fetch.unpackLimit=1",  // Packs arrive atomically, so a fetched commit has all its files.
    "gc.pruneExpire=never",  // A measured commit stays, even if it is force-pushed away.
    "gc.autoDetach=false",      "maintenance.autoDetach=false",
};

// git sets these when it starts us from a hook or an alias.
constexpr std::array kRepositoryVariables{"GIT_DIR",
                                          "GIT_WORK_TREE",
                                          "GIT_COMMON_DIR",
                                          "GIT_INDEX_FILE",
                                          "GIT_NAMESPACE",
                                          "GIT_OBJECT_DIRECTORY",
                                          "GIT_SHALLOW_FILE",
                                          "GIT_ALTERNATE_OBJECT_DIRECTORIES",
                                          "GIT_QUARANTINE_PATH"};

// Passes the token through a credential helper rather than an HTTP header, because git matches a
// helper against the requesting server, even after a redirect. The empty helper before it disables
// the user's helpers, which would otherwise store the token.
void add_credential_helper(const GitCredential& credential, Command& command) {
  const std::string key = "credential." + credential.server + ".helper=";
  const std::string helper =
      R"(!f() { printf 'username=x-access-token\npassword=%s\n' "$PERFSHERIFF_GIT_TOKEN"; }; f)";
  command.arguments.insert(command.arguments.end(), {"-c", key, "-c", key + helper});
  command.environment["PERFSHERIFF_GIT_TOKEN"] = credential.token;
}

}  // namespace

CommandResult run_git(const std::filesystem::path& folder, const std::vector<std::string>& arguments,
                 const std::optional<GitCredential>& credential, std::string input) {
  const bool moves_history = std::ranges::any_of(
      arguments, [](const std::string& word) { return word == "fetch" || word == "pack-objects"; });
  Command command{.arguments = {"git"},
                  .folder = folder,
                  .environment = {{"LC_ALL", "C"},
                                  {"GIT_TERMINAL_PROMPT", "0"},
                                  {"GIT_ASKPASS", ""},
                                  {"SSH_ASKPASS_REQUIRE", "never"},
                                  {"GCM_INTERACTIVE", "never"}},
                  .input = std::move(input),
                  .timeout = moves_history ? kFetchTimeout : kTimeout};
  for (const char* name : kRepositoryVariables) command.environment[name] = std::nullopt;
  // Without this, git would take a damaged mirror for a subdirectory of the user's checkout, and
  // fetch into that checkout.
  if (folder.extension() == ".git") {
    command.environment["GIT_CEILING_DIRECTORIES"] =
        std::filesystem::absolute(folder).parent_path();
  }
  for (const char* setting : kSettings) {
    command.arguments.insert(command.arguments.end(), {"-c", setting});
  }
  if (credential) add_credential_helper(*credential, command);
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());

  CommandResult result = capture(command);
  if (result.timed_out) {
    throw try_again("git {} did not end within {}", redact(join(arguments, " ")),
                    format_duration(*command.timeout));
  }
  return result;
}

std::optional<std::string> git_output(const std::filesystem::path& folder,
                                   const std::vector<std::string>& arguments) {
  const CommandResult result = run_git(folder, arguments);
  if (result.status != 0) return std::nullopt;
  return std::string(trim(result.out));
}

std::string git_error_message(const CommandResult& result) {
  const std::string message = redact(result.err);
  std::vector<std::string> lines;
  for (std::string_view line : split(message, '\n')) {
    if (line.starts_with("fatal:")) line.remove_prefix(line.find(':') + 1);
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  }
  if (lines.empty()) return fmt::format("git ended with status {}", result.status);
  const bool wants_login = message.find("terminal prompts disabled") != std::string::npos;
  return printable(first_bytes(join(lines, " "), kMaxErrorLength)) +
         (wants_login ? ". Check the address; if it is private, set GITHUB_TOKEN or give git a "
                        "credential helper"
                      : "");
}

}  // namespace perfsheriff
