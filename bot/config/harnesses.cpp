#include "bot/config/harnesses.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "bot/config/value.h"
#include "core/base/files.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/git/program.h"

namespace perfsheriff {
namespace {

SourceTree::Strings at_any_depth(SourceTree::Strings names) {
  for (std::string& name : names) name.insert(0, ":(glob)**/");
  return names;
}

}  // namespace

SourceTree::SourceTree(fs::path root, bool tracked_only)
    : root_(std::move(root)), tracked_only_(tracked_only) {}

SourceTree::Strings SourceTree::files(const Strings& names, const Strings& patterns) const {
  Strings found =
      grep({"--files-with-matches", "--null", "--all-match"}, at_any_depth(names), patterns, '\0');
  std::ranges::stable_sort(found, {},
                           [](const auto& file) { return std::ranges::count(file, '/'); });
  return found;
}

bool SourceTree::contains(const std::string& name, const std::string& pattern) const {
  return !files({name}, {pattern}).empty();
}

SourceTree::Strings SourceTree::matches(const Strings& names, const std::string& pattern) const {
  return grep({"--only-matching", "-h"}, at_any_depth(names), {pattern}, '\n');
}

SourceTree::Strings SourceTree::matches_in(const std::string& file,
                                           const std::string& pattern) const {
  return grep({"--only-matching", "-h"}, {":(literal)" + file}, {pattern}, '\n');
}

bool SourceTree::has(const fs::path& file) const { return fs::exists(root_ / directory_ / file); }

std::vector<SourceTree> SourceTree::projects_with(const Strings& files,
                                                  const Strings& manifests) const {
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

Harness SourceTree::run_here(Harness harness) const {
  if (directory_.empty()) return harness;
  for (Strings* lines : {&harness.build, &harness.run}) {
    lines->insert(lines->begin(), "cd ./" + quote_if_needed(directory_.string()));
  }
  for (Strings* globs : {&harness.sources, &harness.binaries}) {
    for (std::string& glob : *globs) glob = (directory_ / glob).string();
  }
  return harness;
}

SourceTree::Strings SourceTree::grep(Strings arguments, const Strings& pathspecs,
                                     const Strings& patterns, char separator) const {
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
  const process::CommandResult result = git::run_git(root_ / directory_, arguments);
  if (result.status > 1)
    throw give_up("cannot search the repository: {}", git::git_error_message(result));
  Strings found;
  for (const std::string_view entry : split(result.out, separator)) {
    if (!entry.empty() && entry.find_first_of("\r\n") == std::string::npos) {
      found.emplace_back(entry);
    }
  }
  return found;
}

// A directory whose name starts with "bench" is taken whole, since it also holds the benchmarks'
// data and helpers. Elsewhere only the files themselves are taken.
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

std::string quote_if_needed(const std::string& text) {
  return is_made_of(text, "_-./=") ? text : shell_quote(text);
}

namespace {

using Strings = SourceTree::Strings;

// How clearly a CMake option's name says that it turns the benchmarks on. The best comes first.
enum class OptionFit {
  Plain,      // APP_BUILD_BENCHMARKS, APP_BENCH
  Qualified,  // BUILD_ALT_BENCH
  Derived,    // WITH_BENCHMARK_APPS
  Loose,      // APP_BUILD_GBENCH, USE_BENCHMARKS
};

std::optional<OptionFit> rate_option(const std::string& name) {
  constexpr auto kNouns = names("bench", "benches", "benchmark", "benchmarking", "benchmarks",
                                "microbench", "microbenchmarks");
  constexpr auto kVerbs = names("build", "enable", "with");
  constexpr auto kOtherUses = names("disable", "download", "install", "no", "skip", "system");
  const std::string lower = to_lower(name);
  const std::vector<std::string_view> words = split(lower, '_');
  const auto noun = std::ranges::find_first_of(words, kNouns);
  // Options that start with "benchmark_" are Google Benchmark's own.
  if (lower.find("bench") == std::string::npos || lower.starts_with("benchmark_") ||
      std::ranges::find_first_of(words, kOtherUses) != words.end()) {
    return std::nullopt;
  }
  if (noun == words.end() || std::ranges::count(words, "use") > 0) return OptionFit::Loose;
  const auto verb = std::ranges::find_first_of(words, kVerbs);
  const auto words_after = words.end() - noun - 1;
  if (words_after > (verb != words.end() && verb - noun == 1 ? 1 : 0)) return OptionFit::Derived;
  return noun - verb > 1 ? OptionFit::Qualified : OptionFit::Plain;
}

// The options with which a CMake project turns its benchmarks on. Only the best-fitting ones are
// used: the others tend to select variants, which may need more libraries or measure another
// project's code.
std::string benchmark_options(const SourceTree& project) {
  const auto last_word = [](const std::string& match) {
    return match.substr(match.find_last_of(" \t(") + 1);
  };
  const Strings files{"CMakeLists.txt", "*.cmake"};
  const Strings declared =
      project.matches_in("CMakeLists.txt", R"(^ *(project|PROJECT) *\( *[A-Za-z0-9_-]+)");
  std::map<OptionFit, std::set<std::string>> by_fit;
  // The second pattern finds a name on the line after `option(`.
  for (const char* pattern : {R"((option|OPTION) *\([[:space:]]*(\$\{PROJECT_NAME\})?\w+)",
                              R"(^[[:space:]]+\w*(BUILD|ENABLE|WITH)_\w*BENCH\w*)"}) {
    if (!by_fit.empty()) break;
    for (const std::string& match : project.matches(files, pattern)) {
      const std::string name = replace_all(last_word(match), "${PROJECT_NAME}",
                                           declared.empty() ? "" : last_word(declared[0]));
      if (const auto fit = rate_option(name)) by_fit[*fit].insert(name);
    }
  }
  std::string options;
  if (by_fit.empty()) return options;
  for (const std::string& name : by_fit.begin()->second) options += " -D" + name + "=ON";
  return options;
}

// GNU ld cannot shuffle, so without lld the seed is ignored.
constexpr const char* kShuffleCmake =
    R"sh(# A layout test gives a seed, by which lld shuffles the functions.
if [ -n "${PERFSHERIFF_LAYOUT_SEED-}" ] && command -v ld.lld >/dev/null; then
  export CFLAGS="${CFLAGS-} -ffunction-sections" CXXFLAGS="${CXXFLAGS-} -ffunction-sections"
  export LDFLAGS="${LDFLAGS-} -fuse-ld=lld -Wl,--shuffle-sections=.text*=$PERFSHERIFF_LAYOUT_SEED"
fi)sh";

// RUSTFLAGS would replace the project's own flags, but this variable adds to them. The run needs it
// too, or Cargo would build again.
constexpr const char* kShuffleCargo =
    R"sh(# A layout test gives a seed, by which lld shuffles the functions.
if [ -n "${PERFSHERIFF_LAYOUT_SEED-}" ] && command -v ld.lld >/dev/null; then
  shuffle=-Clink-arg=-Wl,--shuffle-sections=.text*=$PERFSHERIFF_LAYOUT_SEED
  export CARGO_BUILD_RUSTFLAGS="${CARGO_BUILD_RUSTFLAGS-} -Clink-arg=-fuse-ld=lld $shuffle"
fi)sh";

// The source files do not tell which targets are benchmarks, so the build script inspects the
// programs that were built.
constexpr const char* kListPrograms =
    R"sh(# List the programs that are linked with Google Benchmark.
find build-release -name _deps -prune -o -type f -executable ! -name '*.so*' \
  -exec grep -qE 'libbenchmark(_main)?\.so|--benchmark_list_tests' {} \; -print |
  sort >build-release/programs
grep . build-release/programs || { echo "No benchmark was built. Is an option off?"; exit 1; })sh";

// A program's output is shown only if it fails, so that an error message is about that program.
constexpr const char* kRunPrograms = R"sh(mapfile -t programs <build-release/programs
status=0
for program in "${programs[@]}"; do
  name=${program#build-release/}
  out=$PERFSHERIFF_OUTPUT_DIR/${name//\//-}.json
  said=$("$program" --benchmark_filter="$PERFSHERIFF_FILTER" --benchmark_out="$out" 2>&1) || {
    status=$?
    printf '%s\n%s failed with status %s\n' "$said" "$name" $status >&2
  }
  [ -s "$out" ] || rm -f "$out"  # The filter matched nothing in it.
done
exit $status)sh";

std::optional<Harness> cmake_harness(const SourceTree& tree) {
  const Strings names{"*.cc", "*.cpp", "*.cxx", "*.cu", "*.h", "*.hpp"};
  const Strings includes{R"(^ *# *include *[<"]benchmark/benchmark\.h)"};
  const Strings sources = tree.files(names, includes);
  const std::vector<SourceTree> projects = tree.projects_with(sources, {"CMakeLists.txt"});
  const std::string configure = "cmake -B build-release -DCMAKE_BUILD_TYPE=Release";
  const std::string compile = R"sh(cmake --build build-release --parallel "$(nproc)")sh";
  if (projects.empty()) {
    if (!tree.has("CMakeLists.txt") ||
        !tree.contains("CMakeLists.txt", "add_test|_discover_tests")) {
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
  const SourceTree& project = projects.front();
  const std::string options = " -DBENCHMARK_ENABLE_TESTING=OFF" + benchmark_options(project);
  return project.run_here({.name = "cmake",
                           .description = "Google Benchmark programs",
                           .build = {kShuffleCmake, configure + options, compile, kListPrograms},
                           .run = {kRunPrograms},
                           .sources = source_globs(project.files(names, includes)),
                           .binaries = {"build-release/*"}});
}

std::optional<Harness> cargo_harness(const SourceTree& tree) {
  const Strings benches = tree.files({"*.rs"}, {R"(criterion_main!|^ *#\[bench\])"});
  std::vector<SourceTree> projects = tree.projects_with(benches, {"Cargo.toml"});
  if (projects.empty() && !tree.has("Cargo.toml")) return std::nullopt;
  const SourceTree& project = projects.empty() ? tree : projects.front();
  const std::string scope = project.contains("Cargo.toml", R"(^\[workspace)") ? " --workspace" : "";
  const bool has_benches = !projects.empty() || !tree.files({"benches/*.rs"}, {"."}).empty() ||
                           tree.contains("Cargo.toml", R"(^\[\[bench\]\])");
  if (!has_benches) {
    const std::string test = "cargo test --release" + scope;
    return Harness{"cargo", "Cargo tests", {test + " --no-run"},    {test},
                   true,    false,         {"tests/*", "*/tests/*"}};
  }
  // `#[bench]` needs an unstable feature, and its filter takes names, not a regular expression.
  const bool unstable = project.contains("*.rs", R"(^ *#\[bench\])");
  const bool criterion = project.contains("*.rs", "criterion_main!");
  const std::string bench = (unstable ? "RUSTC_BOOTSTRAP=1 cargo bench" : "cargo bench") + scope;
  Strings run{bench + " --no-fail-fast"};
  if (criterion && !unstable) run[0] += R"( -- "$PERFSHERIFF_FILTER")";
  if (unstable && !criterion) {
    run = {R"(mapfile -t tests <"$PERFSHERIFF_TESTS")", run[0] + R"( -- --exact "${tests[@]}")"};
  }
  run.insert(run.begin(), kShuffleCargo);
  return project.run_here({.name = "cargo",
                           .description = "Cargo benchmarks",
                           .build = {kShuffleCargo, bench + " --no-run"},
                           .run = std::move(run),
                           .sources = {"benches/*", "*/benches/*"},
                           .binaries = {"target/release/deps/*"}});
}

std::optional<Harness> go_harness(const SourceTree& tree) {
  const Strings benchmarks = tree.files({"*_test.go"}, {R"(^func Benchmark\w*\()"});
  const std::vector<SourceTree> modules = tree.projects_with(benchmarks, {"go.mod"});
  const std::string compile = "go test -vet=off -run '^$' ./...";
  const Strings sources{"*_test.go", "*testdata/*"};
  if (modules.empty()) {
    if (!tree.has("go.mod")) return std::nullopt;
    return Harness{"go", "Go tests", {compile}, {"go test -vet=off -count=1 ./..."},
                   true, false,      sources};
  }
  return modules.back().run_here(
      {.name = "go",
       .description = "Go benchmarks",
       .build = {compile},
       // Verdicts come from many runs, so each may be shorter than Go's default of a second.
       .run = {R"(go test -vet=off -p 1 -run '^$' -bench "$PERFSHERIFF_FILTER" \)",
               "  -benchtime 200ms -benchmem ./..."},
       .sources = sources});
}

}  // namespace

std::vector<Harness> find_harnesses(const fs::path& root, bool tracked_only) {
  const SourceTree tree(root, tracked_only);
  std::vector<Harness> found;
  for (const auto recognise :
       {cmake_harness, cargo_harness, go_harness, pytest_harness, asv_harness}) {
    if (auto harness = recognise(tree)) found.push_back(*std::move(harness));
  }
  if (!std::ranges::all_of(found, &Harness::times_tests)) {
    std::erase_if(found, [](const Harness& harness) { return harness.times_tests; });
  }
  return found;
}

}  // namespace perfsheriff
