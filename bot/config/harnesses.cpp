#include "bot/config/harnesses.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <utility>

#include "bot/config/setting.h"
#include "core/base/files.h"
#include "core/base/shell_word.h"
#include "core/base/text.h"
#include "core/git/program.h"

namespace perfsheriff {
namespace {

using Words = std::vector<std::string>;

std::string plain_word(const std::string& text) {
  return is_made_of(text, "_-./=") ? text : shell_word(text);
}

// The files below one folder of the repository, less other people's code. Paths start there.
class Tree {
 public:
  Tree(fs::path root, bool tracked_only) : root_(std::move(root)), tracked_only_(tracked_only) {}

  // The files, by globs of their names, in which each pattern is found. The shallowest come first.
  Words files(const Words& names, const Words& patterns) const {
    Words found = grep({"--files-with-matches", "--null", "--all-match"}, names, patterns, '\0');
    std::ranges::stable_sort(found, {},
                             [](const auto& file) { return std::ranges::count(file, '/'); });
    return found;
  }

  bool holds(const std::string& name, const std::string& pattern) const {
    return !files({name}, {pattern}).empty();
  }

  // The word that ends each match of `pattern`, once each.
  std::set<std::string> words(const Words& names, const std::string& pattern) const {
    std::set<std::string> found;
    for (const std::string& match : grep({"--only-matching", "-h"}, names, {pattern}, '\n')) {
      const std::string_view word = trim(std::string_view(match).substr(0, match.find('=')));
      found.emplace(word.substr(word.find_last_of(" \t(") + 1));
    }
    return found;
  }

  bool has(const fs::path& file) const { return fs::exists(root_ / folder_ / file); }

  // The folders above `file` that have one of the manifests, the outermost first.
  std::vector<Tree> projects_of(const fs::path& file, const Words& manifests) const {
    std::vector<Tree> projects;
    Tree each = *this;
    for (const fs::path& part : file) {
      if (std::ranges::any_of(manifests, [&](const auto& name) { return each.has(name); })) {
        projects.push_back(each);
      }
      each.folder_ /= part;
    }
    return projects;
  }

  // Makes the harness's commands run in this folder.
  Harness place(Harness harness) const {
    if (folder_.empty()) return harness;
    for (Words* lines : {&harness.build, &harness.run}) {
      lines->insert(lines->begin(), "cd ./" + plain_word(folder_.string()));
    }
    for (std::string& glob : harness.sources) glob = (folder_ / glob).string();
    return harness;
  }

 private:
  Words grep(Words arguments, const Words& names, const Words& patterns, char separator) const {
    arguments.insert(arguments.begin(), {"grep", "-I", "--extended-regexp", "--no-color",
                                         "--no-line-number", "--no-column", "--no-full-name"});
    if (!tracked_only_) arguments.insert(arguments.end(), {"--no-index", "--exclude-standard"});
    for (const std::string& pattern : patterns) arguments.insert(arguments.end(), {"-e", pattern});
    arguments.emplace_back("--");
    for (const std::string& name : names) arguments.push_back(":(glob)**/" + name);
    for (const char* foreign : {".?*", "_deps", "3rdparty", "extern", "external", "node_modules",
                                "site-packages", "testdata", "third[-_]party", "vendor"}) {
      arguments.push_back(fmt::format(":(exclude,glob)**/{}/**", foreign));
    }
    const Captured result = run_git(root_ / folder_, arguments);
    if (result.status > 1) throw give_up("cannot search the repository: {}", complaint_of(result));
    Words found;
    for (const std::string_view entry : split(result.out, separator)) {
      if (!entry.empty() && entry.find_first_of("\r\n") == std::string::npos)
        found.emplace_back(entry);
    }
    return found;
  }

  fs::path root_;
  fs::path folder_;
  bool tracked_only_;
};

// The projects that the first file of a kind belongs to, the outermost first.
std::vector<Tree> projects_with(const Tree& tree, const Words& files, const Words& manifests) {
  for (const std::string& file : files) {
    if (auto projects = tree.projects_of(file, manifests); !projects.empty()) return projects;
  }
  return {};
}

// A directory that is named for benchmarks holds their data and helpers too. Elsewhere only the
// files themselves are surely the benchmarks' own.
Words globs_of(const Words& files) {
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

// The options with which a CMake project turns its benchmarks on.
std::string benchmark_options(const Tree& project) {
  std::string options;
  for (const std::string& name :
       project.words({"CMakeLists.txt", "*.cmake"}, R"((option|OPTION) *\([[:space:]]*\w+)")) {
    const std::string words = "_" + to_lower(name) + "_";
    const auto says = [&](std::string_view word) { return words.find(word) != std::string::npos; };
    const bool switches = says("_bench_") || says("_benches_") || says("_benchmark_") ||
                          says("_benchmarks_") || says("_benchmarking_");
    const bool other = std::ranges::any_of(
        std::array{"_no_", "_disable_", "_skip_", "_system_", "_download_", "_install_", "_use_"},
        says);
    if (switches && !other && !words.starts_with("_benchmark_enable_"))
      options += " -D" + name + "=ON";
  }
  return options;
}

// Which targets are benchmarks is known only to CMake, so the built programs are looked at.
constexpr const char* kListPrograms =
    R"sh(# List the programs that are linked with Google Benchmark.
find build-release -name _deps -prune -o -type f -executable ! -name '*.so*' \
  -exec grep -qE 'libbenchmark(_main)?\.so|--benchmark_list_tests' {} \; -print |
  sort >build-release/programs
grep . build-release/programs || { echo "No benchmark was built. Is an option off?"; exit 1; })sh";

constexpr const char* kRunPrograms = R"sh(mapfile -t programs <build-release/programs
status=0
for program in "${programs[@]}"; do
  name=${program#build-release/}
  out=$PERFSHERIFF_OUTPUT_DIR/${name//\//-}.json
  "$program" --benchmark_filter="$PERFSHERIFF_FILTER" --benchmark_out="$out" >&2 || status=$?
  [ -s "$out" ] || rm -f "$out"  # The filter matched nothing in it.
done
exit $status)sh";

std::optional<Harness> cmake_harness(const Tree& tree) {
  const Words names{"*.cc", "*.cpp", "*.cxx", "*.cu", "*.h", "*.hpp"};
  const Words includes{R"(^ *# *include *[<"]benchmark/benchmark\.h)"};
  const Words sources = tree.files(names, includes);
  const std::vector<Tree> projects = projects_with(tree, sources, {"CMakeLists.txt"});
  const std::string configure = "cmake -B build-release -DCMAKE_BUILD_TYPE=Release";
  const std::string compile = R"sh(cmake --build build-release --parallel "$(nproc)")sh";
  if (projects.empty()) {
    if (!tree.has("CMakeLists.txt") || !tree.holds("CMakeLists.txt", "add_test|_discover_tests")) {
      return std::nullopt;
    }
    return Harness{"cmake",
                   "CTest tests",
                   {configure, compile},
                   {"ctest --test-dir build-release --no-tests=error"},
                   true,
                   false,
                   {"test/*", "tests/*"}};
  }
  const Tree& project = projects.front();
  const std::string options = " -DBENCHMARK_ENABLE_TESTING=OFF" + benchmark_options(project);
  return project.place({.name = "cmake",
                        .description = "Google Benchmark programs",
                        .build = {configure + options, compile, kListPrograms},
                        .run = {kRunPrograms},
                        .sources = globs_of(project.files(names, includes))});
}

std::optional<Harness> cargo_harness(const Tree& tree) {
  const Words benches = tree.files({"*.rs"}, {R"(criterion_main!|^ *#\[bench\])"});
  std::vector<Tree> projects = projects_with(tree, benches, {"Cargo.toml"});
  if (projects.empty() && !tree.has("Cargo.toml")) return std::nullopt;
  const Tree& project = projects.empty() ? tree : projects.front();
  const std::string scope = project.holds("Cargo.toml", R"(^\[workspace)") ? " --workspace" : "";
  const bool has_benches = !projects.empty() || !tree.files({"benches/*.rs"}, {"."}).empty() ||
                           tree.holds("Cargo.toml", R"(^\[\[bench\]\])");
  if (!has_benches) {
    const std::string test = "cargo test --release" + scope;
    return Harness{"cargo", "Cargo tests", {test + " --no-run"},    {test},
                   true,    false,         {"tests/*", "*/tests/*"}};
  }
  // `#[bench]` needs an unstable feature, and its filter is no regular expression.
  const bool unstable = project.holds("*.rs", R"(^ *#\[bench\])");
  const bool filters = !unstable && project.holds("*.rs", "criterion_main!");
  const std::string bench = (unstable ? "RUSTC_BOOTSTRAP=1 cargo bench" : "cargo bench") + scope;
  return project.place({.name = "cargo",
                        .description = "Cargo benchmarks",
                        .build = {bench + " --no-run"},
                        .run = {bench + (filters ? R"( -- "$PERFSHERIFF_FILTER")" : "")},
                        .sources = {"benches/*", "*/benches/*"}});
}

std::optional<Harness> go_harness(const Tree& tree) {
  const Words benchmarks = tree.files({"*_test.go"}, {R"(^func Benchmark\w*\()"});
  const std::vector<Tree> modules = projects_with(tree, benchmarks, {"go.mod"});
  const std::string compile = "go test -vet=off -run '^$' ./...";
  const Words sources{"*_test.go", "*testdata/*"};
  if (modules.empty()) {
    if (!tree.has("go.mod")) return std::nullopt;
    return Harness{"go", "Go tests", {compile}, {"go test -vet=off -count=1 ./..."},
                   true, false,      sources};
  }
  return modules.back().place(
      {.name = "go",
       .description = "Go benchmarks",
       .build = {compile},
       .run = {R"(go test -vet=off -p 1 -run '^$' -bench "$PERFSHERIFF_FILTER" -benchmem ./...)"},
       .sources = sources});
}

std::string pip_install(const Tree& project) {
  std::string command = "pip install --quiet pytest pytest-benchmark";
  for (const char* file : {"requirements.txt", "requirements-dev.txt", "requirements-test.txt"}) {
    if (project.has(file)) command += fmt::format(" -r {}", file);
  }
  const bool is_package = project.has("setup.py") ||
                          (project.has("pyproject.toml") &&
                           project.holds("pyproject.toml", R"(^\[(project|build-system)\])"));
  if (!is_package) return command;
  const std::set<std::string> extras =
      project.words({"pyproject.toml"}, R"(^(tests?|testing|bench|benchmarks?) *= *\[)");
  if (extras.empty()) return command + " -e .";
  return fmt::format("{} -e '.[{}]'", command, join(Words(extras.begin(), extras.end()), ","));
}

// Folders where pytest finds the files by itself, so that new ones are measured too.
std::string pytest_paths(const Words& files) {
  std::set<std::string> paths;
  for (const fs::path file : files) {
    const std::string name = file.filename();
    const bool collected = name.starts_with("test_") || name.ends_with("_test.py");
    paths.insert(plain_word((fs::path(".") / (collected ? file.parent_path() : file)).string()));
  }
  return join(Words(paths.begin(), paths.end()), " ");
}

std::optional<Harness> pytest_harness(const Tree& tree) {
  const Words uses{"^ *(async )?def (test|bench)",
                   R"((^ +|= *|return )benchmark(\.pedantic)?\(|@benchmark *$)"};
  const Words benchmarks = tree.files({"*.py"}, uses);
  if (benchmarks.empty()) {
    if (tree.files({"test_*.py", "*_test.py"}, {uses[0]}).empty()) return std::nullopt;
    return Harness{"pytest",
                   "pytest tests",
                   {pip_install(tree)},
                   {"python -m pytest --quiet"},
                   true,
                   true,
                   {"test_*.py", "*/test_*.py", "*_test.py"}};
  }
  const std::vector<Tree> projects =
      projects_with(tree, benchmarks, {"pyproject.toml", "setup.py"});
  const Tree& project = projects.empty() ? tree : projects.front();
  return project.place(
      {.name = "pytest",
       .description = "pytest-benchmark tests",
       .build = {pip_install(project)},
       .run =
           {R"(python -m pytest --benchmark-enable --benchmark-only --benchmark-json="$PERFSHERIFF_OUTPUT" \)",
            "  " + pytest_paths(project.files({"*.py"}, uses))},
       .venv = true,
       .sources = globs_of(project.files({"*.py"}, uses))});
}

}  // namespace

std::vector<Harness> find_harnesses(const fs::path& root, bool tracked_only) {
  const Tree tree(root, tracked_only);
  std::vector<Harness> found;
  for (const auto recognise : {cmake_harness, cargo_harness, go_harness, pytest_harness}) {
    if (auto harness = recognise(tree)) found.push_back(*std::move(harness));
  }
  if (!std::ranges::all_of(found, &Harness::times_tests)) {
    std::erase_if(found, [](const Harness& harness) { return harness.times_tests; });
  }
  return found;
}

}  // namespace perfsheriff
