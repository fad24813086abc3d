// The API, in a project whose nightlies are published versions.

#include "core/base/json.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"
#include "tests/support/web_client.h"

namespace perfsheriff {
namespace {

using ::testing::AllOf;
using ::testing::StartsWith;

TEST(ApiVersions, AnyListedOneIsMeasuredAndNoCommit) {
  Sandbox box;
  const std::string commit = box.repo.commit();
  box.scratch.write("versions", "1.0+cpu\n1.1+cpu\n");
  box.scratch.write("1.0+cpu.json", figures({{"sort", 100}}));
  box.scratch.write("1.1+cpu.json", figures({{"sort", 101}}));
  box.scratch.write("1.2+cpu.json", figures({{"sort", 102}}));
  box.configure(
      "nightly: {source: command, list: cat versions}\n"
      "suites: [{name: ops, run: cat $PERFSHERIFF_CONFIG_DIR/$PERFSHERIFF_VERSION.json}]");
  box.environment["PERFSHERIFF_API_TOKEN"] = "api-token";
  const Running daemon = box.start({"serve"});
  const WebClient client(daemon.port());
  const auto post = [&](const std::string& body) {
    const github::HttpResponse response =
        client.send("POST", "/api/v1/builds", body, {{"Authorization", "Bearer api-token"}});
    return fmt::format("{} {}", response.status, response.body);
  };
  const auto comes_into_history = [&](std::string_view value) {
    return eventually([&] { return box.run({"export"}).out.find(value) != std::string::npos; });
  };
  ASSERT_TRUE(comes_into_history(",101.0,"));

  EXPECT_THAT(post(R"({"version": "1.0"})"),
              AllOf(StartsWith("202 "), HasSubstr(R"("version":"1.0+cpu")")));
  EXPECT_TRUE(comes_into_history(",100.0,"));

  EXPECT_THAT(post("version=1.2+cpu"), AllOf(StartsWith("400 "), HasSubstr("1.1+cpu")));
  box.scratch.write("versions", "1.0+cpu\n1.1+cpu\n1.2+cpu\n");
  EXPECT_THAT(post("version=1.2+cpu"), StartsWith("202 "));
  EXPECT_TRUE(comes_into_history(",102.0,"));

  EXPECT_THAT(post(dump_json({{"commit", commit}})), HasSubstr("is no published version"));
  EXPECT_THAT(post(dump_json({{"commit", commit}, {"version", "1.0"}})),
              HasSubstr("name one build"));
}

}  // namespace
}  // namespace perfsheriff
