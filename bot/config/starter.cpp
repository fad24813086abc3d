#include "bot/config/starter.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/config/harnesses.h"
#include "bot/config/value.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/git/program.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kThreshold = R"(
# The smallest change worth an issue. `rules` can set others for some benchmarks.
threshold: 5%
)";

constexpr std::string_view kForDaemon = R"(
# Issues stay on this machine (`perfsheriff cases`, `perfsheriff show 1`) until you set
# GITHUB_TOKEN and fill this in:
# github: {repo: OWNER/NAME}
# report: {cc: ["@LOGIN"], labels: [performance]}
)";

constexpr std::string_view kForActions = R"(
# In Actions, issues go to the workflow's repository.
# report: {cc: ["@LOGIN"], labels: [performance]}
)";

std::string yaml_text(const std::string& text) {
  if (is_made_of(text, "._/-") && to_lower(text) != "null" && text[0] != '-') return text;
  return "'" + replace_all(text, "'", "''") + "'";
}

std::string yaml_list(std::vector<std::string> items) {
  std::ranges::transform(items, items.begin(), yaml_text);
  return '[' + join(items, ", ") + ']';
}

std::string yaml_command(std::string_view indent, std::string_view key,
                         const std::vector<std::string>& lines) {
  std::string block = fmt::format("{}{}: |\n", indent, key);
  const std::string script = join(lines, "\n");
  for (const std::string_view line : split(script, '\n'))
    block += line.empty() ? "\n" : fmt::format("{}  {}\n", indent, line);
  return block;
}

std::optional<fs::path> enclosing_repository(fs::path directory) {
  while (!fs::is_directory(directory)) directory = directory.parent_path();
  return git::git_output(directory, {"rev-parse", "--show-toplevel"});
}

// A state directory inside .git, relative to `directory`. Unset if `directory` is not in a
// checkout.
std::optional<fs::path> state_dir_in_git(const fs::path& directory) {
  const std::optional<fs::path> root = enclosing_repository(directory);
  const auto git_dir =
      root ? git::git_output(*root, {"rev-parse", "--git-common-dir"}) : std::nullopt;
  if (!git_dir) return std::nullopt;
  return fs::weakly_canonical(*root / *git_dir / "perfsheriff").lexically_relative(directory);
}

// Prefers the default branch, since the one that is checked out may be short-lived.
std::string branch_to_watch(const fs::path& root) {
  const auto exists = [&](const std::string& branch) {
    return git::git_output(root, {"rev-parse", "--verify", "--quiet", "refs/heads/" + branch})
        .has_value();
  };
  if (const auto head =
          git::git_output(root, {"symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"})) {
    std::string branch = replace_all(*head, "refs/remotes/origin/", "");
    if (exists(branch)) return branch;
  }
  if (const auto current = git::git_output(root, {"branch", "--show-current"});
      current && !current->empty()) {
    return *current;
  }
  return !exists("main") && exists("master") ? "master" : "main";
}

std::string suites_yaml(const std::vector<Harness>& harnesses) {
  std::string text = "\nsuites:\n";
  for (const Harness& harness : harnesses) {
    text += fmt::format("  - name: {}  # {}\n", harness.name, harness.description);
    if (harnesses.size() > 1) text += yaml_command("    ", "build", harness.build);
    text += yaml_command("    ", "run", harness.run);
    if (harness.times_tests) text += "    format: wall  # Times the command itself.\n";
    text += "    # A change to these files changes the benchmark, and is no regression.\n";
    text += fmt::format("    sources: {}\n", yaml_list(harness.sources));
    if (harness.binaries.empty()) continue;
    text +=
        "    # An issue says what changed in their machine code. Add `profile: perf` to find the "
        "hot part.\n";
    text += fmt::format("    binaries: {}\n", yaml_list(harness.binaries));
  }
  return text;
}

std::string harness_note(const Harness& harness) {
  if (!harness.times_tests) return fmt::format("Found {}.", harness.description);
  return fmt::format("Found no benchmarks, so the {} are timed as a whole.", harness.description);
}

}  // namespace

StarterConfig make_starter_config(const fs::path& directory,
                                  const std::optional<fs::path>& state_dir, Deployment deployment) {
  auto repository = enclosing_repository(directory);
  if (!repository) repository = enclosing_repository(fs::current_path());
  const fs::path root = repository.value_or(fs::current_path());
  const bool committed =
      repository && git::git_output(root, {"rev-parse", "--verify", "--quiet", "HEAD"});
  const std::vector<Harness> harnesses = find_harnesses(root, committed);

  StarterConfig starter;
  std::string& text = starter.text;
  text = "# Every key is described in perfsheriff's docs/configuration.md.\n";
  if (state_dir) {
    text += fmt::format("state_dir: {}\n", yaml_text(state_dir->string()));
  } else if (const auto safe = state_dir_in_git(directory);
             safe && deployment == Deployment::Daemon) {
    text +=
        fmt::format("# The history and the builds. `git clean` spares them here.\nstate_dir: {}\n",
                    yaml_text(safe->string()));
  }
  text += fmt::format(R"(project:
  repo: {}  # Only commits are measured. Give a URL to follow what others push.
  branch: {}
)",
                      yaml_text(root.lexically_relative(directory).string()),
                      yaml_text(branch_to_watch(root)));
  if (std::ranges::any_of(harnesses, &Harness::venv)) {
    text += "  venv: true  # Each build gets a Python environment of its own.\n";
  }
  if (harnesses.size() == 1) text += yaml_command("  ", "build", harnesses[0].build);
  if (harnesses.empty()) {
    text += fmt::format(R"(  # build: make

suites:
  - name: benchmarks
    run: {}  # Replace this with a command that prints benchmark results,
    # format: wall               # or with any command, to have it timed.
    # sources: [benchmark.sh]  # A change to these files changes the benchmark, and is no regression.
)",
                        kPlaceholderCommand);
    starter.notes.emplace_back(
        "Found no CMake, Cargo, Go, pytest or asv benchmarks. Fill in `build` and `run` yourself.");
  } else {
    text += suites_yaml(harnesses);
  }
  text += kThreshold;
  text += deployment == Deployment::Actions ? kForActions : kForDaemon;

  for (const Harness& harness : harnesses) starter.notes.push_back(harness_note(harness));
  if (!committed) {
    starter.notes.emplace_back(
        "Only commits are measured, and there is none here: commit to git first.");
  }
  return starter;
}

}  // namespace perfsheriff
