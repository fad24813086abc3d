#include "bot/config/source_tree.h"

#include <algorithm>
#include <utility>

#include "bot/config/setting.h"
#include "core/base/files.h"
#include "core/base/shell_word.h"
#include "core/base/text.h"
#include "core/git/program.h"

namespace perfsheriff {
namespace {

SourceTree::Words at_any_depth(SourceTree::Words names) {
  for (std::string& name : names) name.insert(0, ":(glob)**/");
  return names;
}

}  // namespace

SourceTree::SourceTree(fs::path root, bool tracked_only)
    : root_(std::move(root)), tracked_only_(tracked_only) {}

SourceTree::Words SourceTree::files(const Words& names, const Words& patterns) const {
  Words found =
      grep({"--files-with-matches", "--null", "--all-match"}, at_any_depth(names), patterns, '\0');
  std::ranges::stable_sort(found, {},
                           [](const auto& file) { return std::ranges::count(file, '/'); });
  return found;
}

bool SourceTree::holds(const std::string& name, const std::string& pattern) const {
  return !files({name}, {pattern}).empty();
}

SourceTree::Words SourceTree::matches(const Words& names, const std::string& pattern) const {
  return grep({"--only-matching", "-h"}, at_any_depth(names), {pattern}, '\n');
}

SourceTree::Words SourceTree::matches_in(const std::string& file,
                                         const std::string& pattern) const {
  return grep({"--only-matching", "-h"}, {":(literal)" + file}, {pattern}, '\n');
}

bool SourceTree::has(const fs::path& file) const { return fs::exists(root_ / directory_ / file); }

std::vector<SourceTree> SourceTree::projects_with(const Words& files,
                                                  const Words& manifests) const {
  std::vector<SourceTree> projects;
  for (const fs::path file : files) {
    SourceTree each = *this;
    for (const fs::path& part : file) {
      if (std::ranges::any_of(manifests, [&](const auto& name) { return each.has(name); })) {
        projects.push_back(each);
      }
      each.directory_ /= part;
    }
    if (!projects.empty()) break;
  }
  return projects;
}

Harness SourceTree::place(Harness harness) const {
  if (directory_.empty()) return harness;
  for (Words* lines : {&harness.build, &harness.run}) {
    lines->insert(lines->begin(), "cd ./" + plain_word(directory_.string()));
  }
  for (std::string& glob : harness.sources) glob = (directory_ / glob).string();
  return harness;
}

SourceTree::Words SourceTree::grep(Words arguments, const Words& pathspecs, const Words& patterns,
                                   char separator) const {
  arguments.insert(arguments.begin(), {"grep", "-I", "--extended-regexp", "--no-color",
                                       "--no-line-number", "--no-column", "--no-full-name"});
  if (!tracked_only_) arguments.insert(arguments.end(), {"--no-index", "--exclude-standard"});
  for (const std::string& pattern : patterns) arguments.insert(arguments.end(), {"-e", pattern});
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), pathspecs.begin(), pathspecs.end());
  for (const char* vendored : {".?*", "_deps", "3rdparty", "extern", "external", "node_modules",
                               "site-packages", "testdata", "third[-_]party", "vendor"}) {
    arguments.push_back(fmt::format(":(exclude,glob)**/{}/**", vendored));
  }
  const Captured result = run_git(root_ / directory_, arguments);
  if (result.status > 1) throw give_up("cannot search the repository: {}", complaint_of(result));
  Words found;
  for (const std::string_view entry : split(result.out, separator)) {
    if (!entry.empty() && entry.find_first_of("\r\n") == std::string::npos) {
      found.emplace_back(entry);
    }
  }
  return found;
}

// A directory that is named for benchmarks holds their data and helpers too. Elsewhere only the
// files themselves are surely the benchmarks' own.
std::vector<std::string> source_globs(const std::vector<std::string>& files) {
  std::set<std::string> globs;
  for (const fs::path file : files) {
    fs::path glob;
    for (const fs::path& part : file) {
      glob /= part;
      if (glob == file || !to_lower(part.string()).starts_with("bench")) continue;
      glob /= "*";
      break;
    }
    globs.insert(glob.string());
  }
  return {globs.begin(), globs.end()};
}

std::string plain_word(const std::string& text) {
  return is_made_of(text, "_-./=") ? text : shell_word(text);
}

}  // namespace perfsheriff
