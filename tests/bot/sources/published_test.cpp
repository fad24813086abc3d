#include "bot/config/config.h"
#include "bot/model/command.h"
#include "bot/sources/catalog.h"
#include "bot/sources/git/mirrors.h"
#include "bot/sources/pip/package_sets.h"
#include "bot/sources/source.h"
#include "bot/store/nightlies.h"
#include "core/base/text.h"
#include "core/model/build.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/keys.h"
#include "tests/support/paths.h"
#include "tests/support/repo.h"
#include "tests/support/variables.h"

namespace perfsheriff::sources {
namespace {

using Words = std::vector<std::string>;

PythonVersion version(std::string_view text) { return PythonVersion::parse(text).value(); }

TEST(PythonVersions, AreOrderedAsThePepSays) {
  const Words order{"0.9",   "1.0.dev9",       "1.0.dev10", "1.0a1.dev1",
                    "1.0a1", "1.0a1.post1",    "1.0b2",     "1.0rc1",
                    "1.0",   "1.0+abc",        "1.0+abc.9", "1.0+abc.10",
                    "1.0+5", "1.0.post1.dev1", "1.0.post1", "1.0.1",
                    "1.9",   "1.10",           "2024.4",    "1!0.1"};
  for (std::size_t i = 0; i < order.size(); ++i) {
    EXPECT_EQ(version(order[i]).text(), order[i]);
    for (std::size_t j = 0; j < i; ++j)
      EXPECT_TRUE(version(order[j]) < version(order[i])) << order[i];
  }
  EXPECT_TRUE(version("1.0") == version("1.0.0"));
  EXPECT_EQ(version(" V01.2-Alpha.3-4_DEV+Cu-007").text(), "1.2a3.post4.dev0+cu.7");
  for (const char* bad :
       {"", "x", "1.", "1..2", "1.0+", "1.0+a..b", "1 2", "99999999999999999999"}) {
    EXPECT_FALSE(PythonVersion::parse(bad)) << bad;
  }
}

Words versions_on(std::string_view page, const std::optional<Interpreter>& python) {
  Words found;
  for (const IndexedVersion& one : read_index_page(page, "My.Pkg", python, "page")) {
    found.push_back(one.version.text() + (one.yanked ? " yanked" : ""));
  }
  return found;
}

TEST(IndexPages, GiveTheVersionsThatThisPythonCanInstall) {
  const std::string html = R"(
    <a href="/w/my_pkg-1.10%2Bcu121-cp311-cp311-linux_x86_64.whl#sha256=0">other text</a>
    <A data-requires-python=">=3.8" HREF='my_pkg-1.9-1-py2.py3-none-any.whl?x=a/b' data-yanked>
    <a href=my_pkg-1.8-cp38-abi3-manylinux2014_x86_64.manylinux_2_17_x86_64.whl data-yanked="why">
    <a href="my_pkg-1.8-py3-none-any.whl">  <!-- <a href="my_pkg-9-py3-none-any.whl"> -->
    <a href="my_pkg-2.0-cp312-cp312-linux_x86_64.whl"> <a href="my_pkg-2.1-cp311-cp311-linux_aarch64.whl">
    <a href="my_pkg-2.2-cp311-cp311-win_amd64.whl"> <a href="my-pkg-2.3.tar.gz">
    <a href="my_pkg_extra-3-py3-none-any.whl"> <a href="my_pkg-4-py3-none-a)";
  EXPECT_THAT(versions_on(html, Interpreter{11, "x86_64"}),
              ElementsAre("1.8", "1.9 yanked", "1.10+cu121"));
  EXPECT_THAT(versions_on(html, std::nullopt),
              ElementsAre("1.8", "1.9 yanked", "1.10+cu121", "2.0", "2.1"));
  EXPECT_THAT(versions_on(R"({"files": [{"filename": "my-pkg-1.tar.gz", "yanked": false}, null,
                                        {"filename": "my_pkg-2.zip", "yanked": "broken"}]})",
                          {}),
              ElementsAre("1", "2 yanked"));
  EXPECT_THAT(error_of([] { versions_on(R"({"meta": {"api-version": "2.0"}, "files": []})", {}); }),
              HasSubstr("page: this JSON is no list of files"));
}

TEST(IndexPages, LeaveOutFilesThatRequireAnotherPython) {
  const Interpreter python{11, "x86_64", 2};
  const auto is_offered = [&](const std::string& required) {
    const std::string link = R"(<a href="my_pkg-1-py3-none-any.whl" data-requires-python=")";
    return !versions_on(link + required + "\">", python).empty();
  };
  for (const char* met : {"", "&gt;=3.8, &lt;4", ">3.11", "~=3.9", "==3.11.*", "!=3.11", "soon"}) {
    EXPECT_TRUE(is_offered(met)) << met;
  }
  for (const char* unmet : {"&gt;=3.12", ">=3.8,&lt;3.11", ">=3.11.3", "~=3.9.0", "!=3.11.*"}) {
    EXPECT_FALSE(is_offered(unmet)) << unmet;
  }
  const char* json = R"({"files": [{"filename": "my_pkg-1.zip", "requires-python": null},
                                   {"filename": "my_pkg-2.zip", "requires-python": ">=3.12"}]})";
  EXPECT_THAT(versions_on(json, python), ElementsAre("1"));
  EXPECT_THAT(versions_on(json, std::nullopt), ElementsAre("1", "2"));
}

TEST(IndexPages, LeaveOutWheelsForAnotherCLibraryOrAbi) {
  std::string page;
  int number = 0;
  for (const char* tags : {"cp313-musllinux_1_2", "cp313-manylinux_2_39", "cp313-manylinux_2_28",
                           "cp313-manylinux2014", "cp313-manylinux_2_39_x86_64.manylinux_2_5",
                           "cp313t-manylinux1", "abi3-linux"}) {
    page += fmt::format("<a href='my_pkg-{}-cp313-{}_x86_64.whl'>", ++number, tags);
  }
  const auto with = [&](std::optional<int> glibc, bool free_threaded = false) {
    return join(versions_on(page, Interpreter{13, "x86_64", 0, glibc, free_threaded}), " ");
  };
  EXPECT_EQ(with(36), "3 4 5 7");
  EXPECT_EQ(with(39), "2 3 4 5 7");
  EXPECT_EQ(with(12), "5 7");
  EXPECT_EQ(with(std::nullopt), "1 7");
  EXPECT_EQ(with(36, true), "6");
  EXPECT_EQ(join(versions_on(page, std::nullopt), " "), "2 3 4 5 6 7");
}

TEST(IndexPages, LinkToAWheelsMetadataWhereTheIndexServesIt) {
  const auto link_on = [](std::string_view page) {
    return read_index_page(page, "a", {}, "page").at(0).metadata_link;
  };
  EXPECT_EQ(
      link_on(
          R"(<a href="/W/a-1%2Bcpu-py3-none-any.whl#sha256=0" data-dist-info-metadata="sha256=1">)"),
      "/W/a-1%2Bcpu-py3-none-any.whl.metadata");
  EXPECT_EQ(link_on(R"(<a href="a-1-py3-none-any.whl">)"), "");
  const std::string json =
      R"({"files": [{"filename": "a-1-py3-none-any.whl", "url": "U", "core-metadata": )";
  EXPECT_EQ(link_on(json + R"({"sha256": "1"}}]})"), "U.metadata");
  EXPECT_EQ(link_on(json + "false}]}"), "");
}

TEST(Requirements, AreThoseOfTheHeaderWithoutTheExtras) {
  Words found;
  const auto requirements = read_requirements(
      "Metadata-Version: 2.1\r\nRequires-Dist: numpy\r\n"
      "Requires-Dist: torch (==2.8.0.dev20250528)\r\n"
      "requires-dist: My_Pkg[a,b] >=5.3,\r\n !=8.3.* ; os_name == 'posix'\r\n"
      "Requires-Dist: scipy ; extra == 'scipy'\r\n\r\nRequires-Dist: prose\r\n");
  EXPECT_FALSE(read_requirements("<html>Sign in</html>"));
  for (const auto& [package, specifiers, conditional] : requirements.value()) {
    found.push_back(package + specifiers + (conditional ? "?" : ""));
  }
  EXPECT_THAT(found, ElementsAre("numpy", "torch==2.8.0.dev20250528", "my-pkg>=5.3,!=8.3.*?"));
  EXPECT_TRUE(satisfies(version("2.8.0+xpu"), "==2.8.0"));
  EXPECT_FALSE(satisfies(version("2.8.0+xpu"), "==2.8.0+cpu"));
  EXPECT_FALSE(satisfies(version("2.8.0.dev1"), "<2.8"));
  EXPECT_FALSE(satisfies(version("2.8.post1"), ">2.8"));
}

// A version that ends in "!" is yanked. `needs` has what a wheel requires, by "NAME VERSION". The
// index serves the metadata of all wheels if there is any, and else of none.
Words sets_of(const std::vector<std::pair<std::string, Words>>& index, const std::string& tag = {},
              std::map<std::string, std::string> needs = {}) {
  std::vector<IndexedPackage> packages;
  for (const auto& [name, versions] : index) {
    packages.push_back({name});
    for (const std::string& one : versions) {
      packages.back().versions.push_back({version(replace_all(one, "!", "")), one.ends_with('!')});
    }
  }
  Words sets;
  const RequirementsLookup ask = [&](const IndexedPackage& package, const IndexedVersion& one) {
    if (needs.empty()) return std::optional<std::vector<Requirement>>();
    const std::string wheel = package.name + " " + one.version.without_local().text();
    return read_requirements("Metadata-Version: 2.1\rRequires-Dist: " + needs[wheel]);
  };
  const PackageSets all(packages, tag);
  for (CatalogEntry& listing : all.entries()) {
    if (!all.complete(listing, ask)) continue;
    sets.push_back(join(pip_requirements(listing.revision), " ") + (listing.withdrawn ? "!" : ""));
  }
  return sets;
}

TEST(PackageSets, NeedEveryPackageOfADayInOneFlavour) {
  const std::vector<std::pair<std::string, Words>> index{
      {"torch",
       {"2.4.0.dev20240423+cu121", "2.4.0.dev20240424+cu121", "2.4.0.dev20240425+cpu",
        "2.4.0.dev20240425+cu121"}},
      {"vision",
       {"0.19.0.dev20240423+cu121!", "0.19.0.dev20240424+cpu", "0.19.0.dev20240425+cu121"}},
      {"text", {"0.18.0.dev20240423", "0.18.0.dev20240424", "0.18.0.dev2024042507"}}};
  EXPECT_THAT(sets_of(index, "cu121"),
              ElementsAre("torch==2.4.0.dev20240423+cu121 vision==0.19.0.dev20240423+cu121 "
                          "text===0.18.0.dev20240423!",
                          "torch==2.4.0.dev20240425+cu121 vision==0.19.0.dev20240425+cu121 "
                          "text===0.18.0.dev2024042507"));
  EXPECT_THAT(error_of([&] { sets_of(index); }), HasSubstr("local_tag to one of: cu121, cpu"));
  EXPECT_THAT(error_of([&] { sets_of(index, "rocm"); }), HasSubstr("no version of torch has"));
}

TEST(PackageSets, FindTheDayInAnyLastNumber) {
  EXPECT_THAT(sets_of({{"a", {"1.3.20240424", "1.3.20240425"}},
                       {"b", {"0.2.post20240424"}},
                       {"c", {"5a20240424", "5a20240425"}}}),
              ElementsAre("a===1.3.20240424 b===0.2.post20240424 c===5a20240424"));
}

TEST(PackageSets, MatchReleasesByNumberOrLeaveThemToPip) {
  EXPECT_THAT(
      sets_of({{"a", {"1.0", "1.1", "1.1+cpu", "1.2"}}, {"b", {"1.0", "1.1"}}, {"c", {"0.5"}}}),
      ElementsAre("a===1.0 b===1.0 c", "a===1.1 b===1.1 c"));
  EXPECT_THAT(sets_of({{"a", {"1.dev1+g1111111", "1.dev2+g2222222"}}}),
              ElementsAre("a==1.dev1+g1111111", "a==1.dev2+g2222222"));
}

TEST(PackageSets, GoOnAfterOnePackagesLastRelease) {
  const std::vector<std::pair<std::string, Words>> index{
      {"torch", {"2.10.0", "2.11.0", "2.12.0", "2.13.0"}},
      {"vision", {"0.1.6", "0.25.0", "0.26.0", "0.27.0"}},
      {"audio", {"2.10.0", "2.11.0"}}};
  // torch 2.13.0 has to wait for its torchvision.
  EXPECT_THAT(
      sets_of(index, "", {{"audio 2.10.0", "torch==2.10.0"}, {"vision 0.27.0", "torch==2.12.0"}}),
      ElementsAre("torch===2.10.0 vision audio===2.10.0", "torch===2.11.0 vision audio===2.11.0",
                  "torch===2.12.0 vision audio===2.11.0"));
  EXPECT_EQ(sets_of(index, "", {{"audio 2.11.0", "torch==2.11.0"}}).size(), 2U);
  EXPECT_EQ(sets_of(index).back(), "torch===2.13.0 vision audio")
      << "with no metadata, pip chooses";
}

TEST(PackageSets, FollowAWheelsPinToAnotherDayOrNumber) {
  const Words torch{"2.8.0.dev20250527+xpu", "2.8.0.dev20250528+xpu", "2.8.0.dev20250529+xpu"};
  const Words vision{"0.22.0.dev20250527+xpu", "0.22.0.dev20250529+xpu"};
  const std::map<std::string, std::string> needs{
      {"vision 0.22.0.dev20250527", "torch (==2.8.0.dev20250527+xpu)"},
      {"vision 0.22.0.dev20250529", "torch==2.8.0.dev20250528"},
      {"audio 2.0.1", "torch==2.0.0"},
      {"audio 2.0.2", "torch==2.0.1"}};
  EXPECT_THAT(sets_of({{"torch", torch}, {"vision", vision}}, "", needs),
              ElementsAre("torch==2.8.0.dev20250527+xpu vision==0.22.0.dev20250527+xpu",
                          "torch==2.8.0.dev20250528+xpu vision==0.22.0.dev20250529+xpu"));
  EXPECT_EQ(sets_of({{"vision", vision}, {"torch", torch}}, "", needs).back(),
            "vision==0.22.0.dev20250529+xpu torch==2.8.0.dev20250528+xpu");
  EXPECT_THAT(
      sets_of({{"torch", {"2.0.0", "2.0.1", "2.1.0"}}, {"audio", {"2.0.1", "2.0.2", "2.1.0"}}}, "",
              needs),
      ElementsAre("torch===2.0.0 audio===2.0.1", "torch===2.0.1 audio===2.0.2",
                  "torch===2.1.0 audio===2.1.0"));
}

TEST(PackageSets, WaitForALateNightlyButNotForOneThatHasStopped) {
  const auto newest_with = [](const std::string& torch) {
    return sets_of({{"torch", {"2.dev20260401", torch}}, {"audio", {"1.dev20260401"}}}, "",
                   {{"audio 1.dev20260401", "torch"}})
        .back();
  };
  EXPECT_EQ(newest_with("2.dev20260402"), "torch===2.dev20260401 audio===1.dev20260401");
  EXPECT_EQ(newest_with("2.dev20260409"), "torch===2.dev20260409 audio===1.dev20260401");
}

TEST(VersionPositions, StayAndKeepTheirOrderAsVersionsComeAndGo) {
  const Scratch scratch;
  store::Store store(scratch.path());
  VersionPositions before;
  for (const Words& listed : std::vector<Words>{{"c", "f", "k"},
                                                {"f", "k", "m"},
                                                {"d", "f", "g", "h", "k"},
                                                {"a", "l"},
                                                {"x"},
                                                {"b", "x"}}) {
    const VersionPositions now = place_versions(store, listed, std::less<>());
    EXPECT_THAT(now, ::testing::IsSupersetOf(before));
    std::int64_t last = 0;
    for (const auto& [name, position] : now)
      EXPECT_LT(std::exchange(last, position), position) << name;
    before = now;
  }
  EXPECT_EQ(before.size(), 11U);
  // Where names say nothing, what is listed no more is older than what is new.
  const VersionPositions now = place_versions(store, {"A"}, [](auto&, auto&) { return false; });
  EXPECT_GT(now.at("A"), now.at("x"));
}

class CommandSource : public ::testing::Test {
 protected:
  template <class Question>
  Question::Answer ask(const Question& question) const {
    Answerers answerers;
    const std::unique_ptr<Source> source = make_source(config);
    source->add_answerers(answerers);
    return decode<typename Question::Answer>(answerers.at(Question::kKind)(encode(question)));
  }

  Words range(const std::string& first, const std::string& last) const {
    Words found;
    for (const auto& one : ask(VersionsQuestion{first, last}))
      found.push_back(one.revision.version);
    return found;
  }

  std::string origin(const std::string& name, const std::string& commit = {}) const {
    return ask(OriginQuestion{{.commit = commit, .version = name}}).commit;
  }

  Scratch scratch;
  TestRepo repo{scratch / "repo"};
  std::string first = repo.commit();
  Config config = parse_config(
      "project: {repo: repo}\nnightly: {source: command, list: cat versions}\nsuites: [{name: a, "
      "run: b}]",
      scratch / "perfsheriff.yaml");
};

TEST_F(CommandSource, ListsVersionsInItsOwnOrder) {
  scratch.write("versions",
                "\xEF\xBB\xBF# oldest first\r\nz\r\n\r\nb+cpu\t" + first + "\r\nz\r\na\r\n");
  EXPECT_EQ(ask(PollQuestion{}).tip.revision.version, "a");
  EXPECT_THAT(range("z", "a"), ElementsAre("z", "b+cpu", "a"));
  EXPECT_THAT(range("a", "z"), IsEmpty());
  EXPECT_EQ(resolve_build(config, "b").revision, (Revision{.commit = first, .version = "b+cpu"}));
  EXPECT_EQ(resolve_build(config, "main").revision, Revision{.commit = first});
  EXPECT_THAT(error_of([&] { resolve_build(config, "c"); }),
              HasSubstr("no version 'c'. Its newest are a, b+cpu, z"));
  EXPECT_TRUE(ask(RevisionQuestion{.name = "a", .ancestor = "z"}).descends);
  EXPECT_FALSE(ask(RevisionQuestion{.name = "z", .ancestor = "a"}).descends);
  EXPECT_FALSE(ask(RevisionQuestion{.name = "b", .ancestor = repo.commit()}).descends);
}

TEST_F(CommandSource, CorrectsTheOrderOfAListThatIsAlphabeticalOrNewestFirst) {
  for (const auto& [listed, expected] : std::map<std::string, std::string>{
           {"1.10 1.8 1.9", "1.8 1.9 1.10"},
           {"v1.9 v1.8 v1.10", "v1.8 v1.9 v1.10"},
           {"1.10 1.10rc1 1.9", "1.9 1.10rc1 1.10"},
           {"day-2024-05-01 day-2024-04-30", "day-2024-04-30 day-2024-05-01"},
           {"1.9 2.0 1.9.1", "1.9 2.0 1.9.1"},
           {"f00ba12 3c40e6f", "f00ba12 3c40e6f"}}) {
    config.nightly.list = "printf '%s\\n' " + listed;
    Words found;
    for (const CatalogEntry& one : make_catalog(config)->list())
      found.push_back(one.revision.version);
    EXPECT_EQ(join(found, " "), expected);
  }
}

TEST_F(CommandSource, ANightlyOutlivesItsListingAndKeepsTheCommitThatItReported) {
  scratch.write("versions", "old\n");
  const PlacedRevision tip = ask(PollQuestion{}).tip;
  store::Store store(config.state_dir);
  const Id id = store::nightlies::ensure(store, tip, {}).id;
  store::nightlies::learn_commit(store, id, first);
  EXPECT_EQ(store::nightlies::ensure(store, tip, {}).id, id);

  scratch.write("versions", "mid\nnew\n");
  EXPECT_THAT(ask(PollQuestion{{"old"}}).orphaned, IsEmpty());
  EXPECT_THAT(range("old", "new"), ElementsAre("old", "mid", "new"));
  EXPECT_EQ(resolve_build(config, "old").revision.commit, first);
}

TEST_F(CommandSource, SaysWhatIsWrongWithTheScript) {
  const auto error_with = [&](const std::string& list, Error::Kind kind = Error::Kind::BadInput) {
    config.nightly.list = list;
    return error_of([&] { probe_catalog(config); }, kind);
  };
  EXPECT_THAT(error_with("echo 1; echo Loading channels"), HasSubstr("list:2: 'Loading channels'"));
  EXPECT_THAT(error_with("echo '$(id)'"), HasSubstr("is no version"));
  EXPECT_THAT(error_with("true"), HasSubstr("there is no version"));
  EXPECT_THAT(error_with("yes"), HasSubstr("longer than 4 MiB"));
  EXPECT_THAT(error_with("./absent"), HasSubstr("status 127"));
  EXPECT_THAT(error_with("echo 1; echo down >&2; false", Error::Kind::TryAgain), HasSubstr("down"));
}

TEST_F(CommandSource, AVersionLeadsToItsCommitOnTheBranch) {
  const std::string second = repo.commit({.subject = "Quote\n\nnightly release (" + first + ")"});
  repo.git({"tag", "v2.1.0", first});
  repo.git({"switch", "-qc", "nightly"});
  const std::string copy = repo.commit({.subject = "2024-04-25 nightly release (" + second + ")"});
  repo.git({"switch", "-q", "main"});

  EXPECT_EQ(origin("1", copy), second);
  EXPECT_EQ(origin("1", second.substr(0, 9)), second);
  EXPECT_EQ(origin("2.1.0+cpu"), first);
  EXPECT_EQ(origin("2.1.0+git" + second.substr(0, 7)), second);
  EXPECT_EQ(origin("2.1.0", std::string(40, 'a')), "");
  for (const std::string start : {"", "2.1.0+", "nightly-"}) {
    EXPECT_EQ(origin(start + second.substr(0, 10)), second) << start;
  }
  EXPECT_EQ(origin("2.1.0+20240425"), "");
  EXPECT_EQ(origin("main"), "");
  config.project.repo.clear();
  EXPECT_EQ(origin("1", first), "");
}

TEST(Mirrors, OfferTheAppsTokenToItsOwnServerOnly) {
  Variables variables;
  variables.unset_proxies();
  variables.set("GITHUB_TOKEN", std::nullopt);
  const Scratch scratch;
  write_rsa_key(scratch / "app.pem");
  const FakeGitHub github({.app_key_file = scratch / "app.pem"});
  const Config config{.github = GitHubConfig{.repo = FakeGitHub::kRepo,
                                             .api_url = github.api_url(),
                                             .app = {{FakeGitHub::kAppId, scratch / "app.pem"}}}};
  EXPECT_FALSE(remote_at(config, github.api_url() + ".example/a.git").credential);
  for (int call = 0; call < 2; ++call) {
    const git::GitCredential credential =
        remote_at(config, github.api_url() + "/a.git").credential.value();
    EXPECT_THAT(github.state().installation_tokens, ElementsAre(::testing::Key(credential.token)));
  }
}

TEST(PublishedConfig, NeedsNoProjectAndRefusesTheKeysOfAnotherSource) {
  const auto load = [](const std::string& nightly) {
    return parse_config("nightly: {" + nightly + "}\nsuites: [{name: a, run: b}]", "c.yaml");
  };
  const Config config =
      load("source: pip, packages: [a], local_tag: +CU121, index_url: 'https://me:pw@host/x'");
  EXPECT_EQ(config.project.name, "a-main");
  EXPECT_EQ(config.nightly.local_tag, "cu121");
  EXPECT_EQ(config.suites[0].recipe.index_url, "https://host/x");
  for (const auto& [nightly, message] : std::map<std::string, std::string>{
           {"source: pip, packages: [a]", "'index_url' is missing"},
           {"source: pip, packages: [-e], index_url: x", "'-e' cannot be a name"},
           {"source: pip, packages: [a], index_url: 'me:pw@host'",
            "this is not the URL of an index"},
           {"source: command, list: a, asset: b", "Remove it, or write `source: releases`"},
           {"source: release", "Did you mean 'releases'?"}}) {
    EXPECT_THAT(error_of([&] { load(nightly); }), HasSubstr(message));
  }
}

}  // namespace
}  // namespace perfsheriff::sources
