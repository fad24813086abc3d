#include "tests/e2e/bisect_fixture.h"

#include <algorithm>

#include "core/base/files.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// `figures [NAME [SUFFIX]]` prints one benchmark.
constexpr std::string_view kFunctions = R"(
figures() {
  local sum=0 file
  for file in $(find . $PERFSHERIFF_COMPANION_VISION -name "*.${2:-cost}"); do
    sum=$((sum + $(<"$file")))
  done
  echo '{"schema": 1, "measurements": [{"name": "'"${1:-work}"'", "value": '$sum'}]}'
}
)";

}  // namespace

std::string Bisect::pad(TestRepo& in, int count) {
  std::string sha;
  for (int made = 0; made < count; ++made) sha = in.commit({.subject = "Tidy up"});
  return sha;
}

std::string Bisect::cost(TestRepo& in, const std::string& file, int value,
                         const std::string& author) {
  return in.commit(
      {.subject = "Change " + file, .files = {{file, std::to_string(value)}}, .author = author});
}

std::vector<std::string> Bisect::command(const std::vector<std::string>& options) const {
  for (const auto& [name, text] : {std::pair("build", build), std::pair("run", run)}) {
    scratch.write(name, fmt::format("echo {} >> {}\n{}{}\n", name, (scratch / "started").string(),
                                    kFunctions, text));
  }
  box.configure(
      fmt::format("project: {{repo: repo, build: '. $PERFSHERIFF_CONFIG_DIR/build'{}}}\n"
                  "suites: [{{name: main, run: '. $PERFSHERIFF_CONFIG_DIR/run'{}}}{}]\n",
                  project, suite, more_suites));
  // With fixed costs, the plan does not depend on how busy this machine is.
  std::vector<std::string> arguments{"bisect", "--good",           good,           "--bad",
                                     bad,      "--build-cost=600", "--run-cost=10"};
  arguments.insert(arguments.end(), options.begin(), options.end());
  return arguments;
}

Json Bisect::bisect(const std::vector<std::string>& options) const {
  std::vector<std::string> arguments = command(options);
  arguments.emplace_back("--json");
  return parse_json(box.ok(arguments), "the output");
}

std::string Bisect::refusal(const std::vector<std::string>& options) const {
  const process::CommandResult result = box.run(command(options));
  EXPECT_EQ(result.status, 2) << result.out << result.err;
  return result.err;
}

Json Bisect::expect_culprit(const Json& result, const std::vector<std::string>& commits) {
  if (result.at("verdict") != "found" || result.at("culprits").size() != 1) {
    throw give_up("not one culprit: {}", dump_json(result));
  }
  const Json& culprit = result["culprits"][0];
  EXPECT_EQ(culprit.at("commits"), Json(commits)) << dump_json(result);
  return culprit;
}

void Bisect::expect_nobody_blamed(const Json& result, const std::string& verdict) {
  EXPECT_EQ(result.at("verdict"), verdict) << dump_json(result);
  EXPECT_TRUE(result.at("culprits").empty()) << dump_json(result);
}

int Bisect::started(const std::string& what) const {
  if (!fs::exists(scratch / "started")) return 0;
  const std::string log = read_file(scratch / "started");
  return static_cast<int>(std::ranges::count(split(log, '\n'), what));
}

}  // namespace perfsheriff
