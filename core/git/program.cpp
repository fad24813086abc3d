#include "core/git/program.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::git {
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
    "fetch.unpackLimit=1",   // Packs arrive atomically, so a fetched commit has all its files.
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
void add_credential_helper(const GitCredential& credential, process::Command& command) {
  const std::string key = "credential." + credential.server + ".helper=";
  const std::string helper =
      R"(!f() { printf 'username=x-access-token\npassword=%s\n' "$PERFSHERIFF_GIT_TOKEN"; }; f)";
  command.arguments.insert(command.arguments.end(), {"-c", key, "-c", key + helper});
  command.environment["PERFSHERIFF_GIT_TOKEN"] = credential.token;
}

}  // namespace

process::CommandResult run_git(const std::filesystem::path& directory,
                               const std::vector<std::string>& arguments,
                               const std::optional<GitCredential>& credential, std::string input) {
  const bool moves_history = std::ranges::any_of(
      arguments, [](const std::string& word) { return word == "fetch" || word == "pack-objects"; });
  process::Command command{.arguments = {"git"},
                           .directory = directory,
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
  if (directory.extension() == ".git") {
    command.environment["GIT_CEILING_DIRECTORIES"] =
        std::filesystem::absolute(directory).parent_path();
  }
  for (const char* setting : kSettings) {
    command.arguments.insert(command.arguments.end(), {"-c", setting});
  }
  if (credential) add_credential_helper(*credential, command);
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());

  process::CommandResult result = process::capture(command);
  if (result.timed_out) {
    throw try_again("git {} did not end within {}", redact(join(arguments, " ")),
                    format_duration(*command.timeout));
  }
  return result;
}

std::optional<std::string> git_output(const std::filesystem::path& directory,
                                      const std::vector<std::string>& arguments) {
  const process::CommandResult result = run_git(directory, arguments);
  if (result.status != 0) return std::nullopt;
  return std::string(trim(result.out));
}

std::string git_error_message(const process::CommandResult& result) {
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

namespace {

constexpr std::string_view kHeads = "refs/heads/";
// An error message lists the valid branches only if there are at most this many.
constexpr std::size_t kBranchesListed = 12;

process::CommandResult query_remote(const Remote& remote,
                                    const std::vector<std::string>& arguments) {
  process::CommandResult listed = run_git({}, arguments, remote.credential);
  if (listed.status != 0) {
    throw try_again("cannot reach {}: {}", public_url(remote.url), git_error_message(listed));
  }
  return listed;
}

process::CommandResult list_branches(const Remote& remote, const std::string& pattern) {
  return query_remote(remote, {"ls-remote", "--heads", "--", remote.url, pattern});
}

Error no_such_branch(const Remote& remote, const std::string& branch) {
  const process::CommandResult listed = list_branches(remote, "*");
  std::vector<std::string_view> branches;
  for (const std::string_view line : split(listed.out, '\n')) {
    const std::size_t at = line.find(kHeads);
    if (at != std::string_view::npos) branches.push_back(line.substr(at + kHeads.size()));
  }
  std::string remedy = "Set project.branch to one that it has";
  if (branches.empty()) remedy = "It has no branches yet";
  if (!branches.empty() && branches.size() <= kBranchesListed) {
    remedy += ". " + suggest(branch, branches);
  }
  return bad_input("{} has no branch '{}'. {}", public_url(remote.url), branch, remedy);
}

}  // namespace

fs::path find_git_dir(const Remote& local) {
  if (!fs::is_directory(local.url)) {
    throw bad_input("{}: no such directory. Give the path or the URL of a git repository",
                    local.url);
  }
  const process::CommandResult found =
      run_git(local.url, {"rev-parse", "--show-object-format", "--absolute-git-dir"});
  if (found.status != 0) {
    throw bad_input("{} cannot be read as a git repository: {}", local.url,
                    git_error_message(found));
  }
  if (!found.out.starts_with("sha1\n")) {
    throw bad_input("{} names its commits by SHA-256, which libgit2 cannot read", local.url);
  }
  return trim(std::string_view(found.out).substr(found.out.find('\n')));
}

std::optional<std::string> find_origin_url(const Remote& local) {
  std::optional<std::string> url = git_output(local.url, {"config", "--get", "remote.origin.url"});
  if (url && url->starts_with('.')) url = submodule_url(local.url, *url);
  return url;
}

std::optional<std::string> rev_parse_commit(const fs::path& repository, const std::string& name) {
  // git would read "^main" as an exclusion, and "-x" as an option.
  if (name.empty() || name.starts_with('-') || name.starts_with('^')) return std::nullopt;
  return git_output(repository, {"rev-parse", "--verify", "--quiet", name + "^{commit}"});
}

void probe(const Remote& remote) {
  list_branches(remote.is_local() ? Remote{find_git_dir(remote)} : remote, "HEAD");
}

std::string read_branch_tip(const Remote& remote, const std::string& branch) {
  const std::string ref = std::string(kHeads) + branch;
  if (remote.is_local()) {
    const fs::path directory = find_git_dir(remote);
    // A CI checkout often has only remote-tracking branches.
    for (const std::string& name : {ref, "refs/remotes/origin/" + branch}) {
      if (auto tip = rev_parse_commit(directory, name)) return *tip;
    }
    throw no_such_branch({directory}, branch);
  }
  const process::CommandResult listed = list_branches(remote, ref);
  for (const std::string_view line : split(listed.out, '\n')) {
    if (line.ends_with("\t" + ref)) return std::string(line.substr(0, line.find('\t')));
  }
  throw no_such_branch(remote, branch);
}

std::vector<RemoteRef> list_refs(const Remote& remote) {
  const process::CommandResult listed =
      query_remote(remote, {"ls-remote", "--heads", "--tags", "--", remote.url});
  std::vector<RemoteRef> refs;
  for (const std::string_view line : split(listed.out, '\n')) {
    const std::vector<std::string_view> words = split(line, '\t');
    if (words.size() != 2) continue;
    // An annotated tag is followed by a line for what it points to.
    if (!refs.empty() && words[1] == refs.back().name + "^{}") {
      refs.back().commit = words[0];
    } else {
      refs.push_back({std::string(words[1]), std::string(words[0])});
    }
  }
  return refs;
}

std::string submodule_url(std::string_view parent, std::string_view url) {
  if (!url.starts_with("./") && !url.starts_with("../")) return std::string(url);
  while (parent.ends_with('/')) parent.remove_suffix(1);
  // ".." must never remove the host, since the parent's credentials belong to that host.
  const std::size_t scheme = parent.find("://");
  const std::size_t root = scheme == std::string_view::npos ? 0 : parent.find('/', scheme + 3);
  char separator = '/';
  for (; url.starts_with("./") || url.starts_with("../"); url.remove_prefix(url.find('/') + 1)) {
    const std::size_t last = parent.find_last_of("/:");
    if (url.starts_with("./") || last == std::string_view::npos || last < root) continue;
    separator = parent[last];
    parent = parent.substr(0, last);
  }
  return fmt::format("{}{}{}", parent, separator, url);
}

std::string public_url(std::string_view url) {
  std::string shown(url);
  if (!url.starts_with("http://") && !url.starts_with("https://")) return shown;
  const std::size_t start = url.find("://") + 3;
  const std::size_t at = url.substr(0, url.find('/', start)).rfind('@');
  return at == std::string_view::npos ? shown : shown.erase(start, at + 1 - start);
}

}  // namespace perfsheriff::git
