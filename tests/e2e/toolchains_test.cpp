// Bisections of real projects. The built code prints the size of a table, so nothing is timed.
#include <cstdlib>

#include "core/base/json.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

using Files = std::map<std::string, std::optional<std::string>>;

// Makes the project, and then three commits of which the second grows the table in `source`.
void expect_to_find_the_culprit(Sandbox& box, Files files, const std::string& source,
                                const std::function<std::string(int)>& source_for) {
  files[source] = source_for(100);
  const std::string good = box.repo.commit({.files = files});
  box.repo.commit({.files = {{"NEWS", "one"}}});
  const std::string culprit = box.repo.commit({.files = {{source, source_for(150)}}});
  box.repo.commit({.files = {{"NEWS", "two"}}});

  const Json found = parse_json(box.ok({"bisect", "--good", good, "--bad", "main", "--json"}), "");
  ASSERT_EQ(found["verdict"], "found") << found;
  ASSERT_EQ(found["culprits"].size(), 1U) << found;
  EXPECT_EQ(found["culprits"][0]["commits"], Json::array({culprit}));
  EXPECT_NEAR(found["culprits"][0]["change_pct"].get<double>(), 50, 1);
}

void bisect_cmake_project(Sandbox& box, const std::string& more_settings) {
  box.configure(R"(
project:
  repo: repo
  build: |
    cmake -B build -DCMAKE_INSTALL_PREFIX="$PERFSHERIFF_PREFIX"
    cmake --build build --target install
  )" + more_settings +
                "\nsuites: [{name: table, run: table}]");
  const Files files{{"CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.16)
project(table CXX)
add_executable(table table.cpp)
install(TARGETS table)
)"},
                    {"table.cpp", R"(#include <cstdio>
#include "size.h"
int main() { std::printf("name,value,unit\ntable,%zu,B\n", sizeof(char[kSize])); }
)"}};
  expect_to_find_the_culprit(box, files, "size.h", [](int size) {
    return fmt::format("constexpr int kSize = {};\n", size);
  });
}

TEST(Toolchains, BisectsACMakeProject) {
  Sandbox box;
  bisect_cmake_project(box, "");
}

TEST(Toolchains, BisectsACMakeProjectIncrementally) {
  Sandbox box;
  bisect_cmake_project(box, "incremental: true");
}

// The project brings its own build backend, so pip needs no index.
TEST(Toolchains, BisectsAPipProject) {
  SKIP_UNLESS(
      process::find_program("python3") &&
          process::capture({.arguments = {"python3", "-c", "import ensurepip"}}).status == 0,
      "python3-venv");
  Sandbox box;
  box.configure(R"(
project: {repo: repo, venv: true, build: pip install --no-index --disable-pip-version-check .}
suites: [{name: table, run: python -I -m table}])");
  const Files files{{"pyproject.toml", R"([build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
)"},
                    {"backend.py", R"(import zipfile

def build_wheel(directory, config_settings=None, metadata_directory=None):
    name, info = "table-1-py3-none-any.whl", "table-1.dist-info/"
    with zipfile.ZipFile(f"{directory}/{name}", "w") as wheel:
        wheel.write("src/table.py", "table.py")
        wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\nName: table\nVersion: 1\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(info + "RECORD", "")
    return name
)"}};
  expect_to_find_the_culprit(box, files, "src/table.py", [](int size) {
    return fmt::format(R"(print("name,value,unit\ntable,%d,B" % len(bytes({}))))", size);
  });
}

TEST(Toolchains, BisectsACargoProjectDespiteASharedTargetDirectory) {
  SKIP_UNLESS(process::find_program("cargo"), "cargo");
  Sandbox box;
  box.environment["CARGO_TARGET_DIR"] = box.scratch / "target";
  if (const char* home = std::getenv("HOME"); home && !std::getenv("RUSTUP_HOME")) {
    box.environment["RUSTUP_HOME"] =
        std::string(home) + "/.rustup";  // The sandbox has its own home.
  }
  box.configure(R"(
project: {repo: repo, build: cargo build --offline}
suites: [{name: table, run: "${CARGO_TARGET_DIR:-target}/debug/table"}])");
  const Files files{{"Cargo.toml", "[package]\nname = \"table\"\nversion = \"1.0.0\"\n"}};
  expect_to_find_the_culprit(box, files, "src/main.rs", [](int size) {
    return R"(fn main() { println!("name,value,unit\ntable,{},B", vec![0u8; )" +
           std::to_string(size) + "].len()); }";
  });
}

TEST(Doctor, EndsWithTheNoiseAndGivesEachFaultItsRemedy) {
  Sandbox box;
  box.environment["CUDA_LAUNCH_BLOCKING"] = "1";
  EXPECT_THAT(box.ok({"doctor"}), testing::ContainsRegex("Noise: [0-9.]+% typically.*\n$"));
  box.configure("testbeds: [{name: plain}, {name: lab, shield: true}]");
  const Json report = parse_json(box.ok({"doctor", "--testbed", "lab", "--json"}), "");
  EXPECT_EQ(report["fit"], false);
  for (const Json& check : report["checks"]) {
    EXPECT_TRUE(check["status"] != "fault" || check["remedy"] != "") << check;
    EXPECT_TRUE(check["check"] != "isolation" || check["status"] == "ok") << check;
  }
  EXPECT_EQ(box.run({"doctor", "--testbed", "lba"}).status, 2);
}

}  // namespace
}  // namespace perfsheriff
