#include "bot/github/actions.h"
#include "bot/github/http.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github_actions.h"
#include "tests/support/manual_clock.h"
#include "tests/support/paths.h"
#include "tests/support/variables.h"

namespace perfsheriff::github {
namespace {

class Downloads : public ::testing::Test {
 protected:
  Downloads() {
    variables.unset_proxies();
    variables.set("GITHUB_TOKEN", FakeGitHub::kToken);
  }

  Artifact add(FakeGitHub::Artifact artifact) {
    artifact.run = fake_github::add_run(*github.edit().state, {});
    fake_github::add_artifact(*github.edit().state, artifact);
    return actions.run_artifacts(artifact.run).at(0);
  }
  bool credentials_reached_the_store() const {
    return github.state().storage_requests.at(0).headers.contains("authorization");
  }

  Variables variables;
  Scratch scratch;
  ManualClock clock;
  FakeGitHub github;
  Client client{{.repo = FakeGitHub::kRepo, .api_url = github.api_url()}, clock};
  Actions actions{client, FakeGitHub::kRepo};
};

TEST_F(Downloads, AnArtifactComesWholeOrNotAtAll) {
  const fs::path file = scratch / "file";
  EXPECT_FALSE(actions.download(add({.content = "12345", .expired = true}), file, 5));
  EXPECT_THAT(error_of([&] { actions.download(add({.content = "123456"}), file, 5); }),
              HasSubstr("larger than the limit of 5 bytes"));
  const Artifact damaged = add({.content = "12345", .digest = "sha256:00"});
  EXPECT_THAT(error_of([&] { actions.download(damaged, file, 5); }, Error::Kind::TryAgain),
              HasSubstr("damaged"));
  EXPECT_TRUE(fs::is_empty(scratch.path()));

  EXPECT_TRUE(actions.download(add({.content = "12345"}), file, 5));
  EXPECT_EQ(read_file(file), "12345");
  EXPECT_FALSE(credentials_reached_the_store());
}

TEST_F(Downloads, AUrlsCredentialsStayWithItsOrigin) {
  const auto index = [](FakeGitHub::State& state, const auto&, const std::string& rest) {
    if (rest == "moved/") return FakeGitHub::Reply{301, "", {{"Location", "../page"}}};
    if (rest == "loop") return FakeGitHub::Reply{302, "", {{"Location", "loop"}}};
    return rest == "page" ? state.redirect_to_storage("text") : FakeGitHub::Reply{404};
  };
  github.edit()->routes.push_back({"GET", "/simple/*", "", index, false});
  const std::string root = replace_all(github.api_url(), "//", "//me:p%40ss@") + "/simple/";
  EXPECT_EQ(get({root + "moved/", 10}).body, "text");
  EXPECT_EQ(github.state().requests.at(1).headers.at("authorization"), "Basic bWU6cEBzcw==");
  EXPECT_FALSE(credentials_reached_the_store());
  EXPECT_FALSE(get({root + "absent", 10}).found);
  EXPECT_THAT(error_of([&] { get({root + "loop", 10}); }, Error::Kind::TryAgain),
              ::testing::AllOf(HasSubstr("more than 10 times"), Not(HasSubstr("me:"))));
}

TEST_F(Downloads, ABodyThatComesCompressedIsDecodedWithinTheLimit) {
  const auto page = [](auto&, const auto&, const std::string&) {
    using namespace std::string_literals;
    const std::string gzipped =
        "\037\213\010\0\0\0\0\0\002\003\053\111\255\050\001\0\307\247\213\073\004\0\0\0"s;
    return FakeGitHub::Reply{200, gzipped, {{"Content-Encoding", "gzip"}}};
  };
  github.edit()->routes.push_back({"GET", "/simple/*", "", page, false});
  const std::string url = github.api_url() + "/simple/page";
  EXPECT_EQ(get({url, 4}).body, "text");
  EXPECT_THAT(error_of([&] { get({url, 3}); }), HasSubstr("larger than the limit of 3 bytes"));
}

TEST(Urls, ALinkIsResolvedAsABrowserDoes) {
  const net::Url base = net::parse_url("https://me:pw@host.invalid/a/b/?q").value();
  for (const auto& [link, whole] : std::map<std::string, std::string>{
           {"c#sha256=0", "https://host.invalid/a/b/c"},
           {"../../../c/./d/..", "https://host.invalid/c/"},
           {"/c?x=../:", "https://host.invalid/c?x=../:"},
           {"?r", "https://host.invalid/a/b/?r"},
           {"//other.invalid:8443/c", "https://other.invalid:8443/c"}}) {
    EXPECT_EQ(net::resolve_url(base, link).value().text(), whole);
  }
  EXPECT_FALSE(net::resolve_url(base, "file:///c"));
  const HttpResponse downgrade{302, {{"location", "http://host.invalid/"}}};
  EXPECT_THAT(error_of([&] { redirect_target(base, downgrade); }), HasSubstr("not encrypted"));
}

}  // namespace
}  // namespace perfsheriff::github
