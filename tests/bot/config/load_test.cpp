#include "bot/config/config.h"
#include "bot/config/portable.h"
#include "bot/config/rules.h"
#include "bot/config/secrets.h"
#include "core/base/log.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"

namespace perfsheriff {
namespace {

using ::testing::Pair;

Config parse(std::string text) { return parse_config(std::move(text), "/srv/bot/config.yaml"); }

Config with_suite(const std::string& keys, const std::string& rest = "") {
  return parse("project: {repo: .}\nsuites:\n  - {name: ops, run: bench, " + keys + "}\n" + rest);
}

// "mode=eval", with " on 2" after it for a cell that has 2 cores.
std::vector<std::string> cells_of(const std::string& matrix) {
  std::vector<std::string> cells;
  for (const Config config = with_suite("matrix: " + matrix);
       const Workload& workload : config.suites[0].workloads) {
    cells.push_back(label_of(workload.cell) +
                    (workload.cores ? fmt::format(" on {}", *workload.cores) : ""));
  }
  return cells;
}

TEST(Config, NeedsOnlyARepositoryAndASuite) {
  const Config config = parse("project: {repo: ../app/}\nsuites: [{name: ops, run: bench}]");
  EXPECT_EQ(config.directory, "/srv/bot");
  EXPECT_EQ(config.state_dir, "/srv/bot/.perfsheriff");
  EXPECT_EQ(config.project.repo, "/srv/app");
  EXPECT_EQ(config.project.name, "app-main");
  EXPECT_EQ(config.threshold, 0.05);
  EXPECT_EQ(config.suites.at(0).workloads.at(0).command, "bench");
  EXPECT_EQ(config.testbeds.at(0).name, "local");
  EXPECT_FALSE(config.github);
}

TEST(Config, ReadsWhatIsWatched) {
  const Config config = parse(R"(
state_dir: /var/lib/bot
project:
  repo: git@example.org:group/app.git
  branch: release/2
  setup: ./models.sh
  build: |
    cmake -B build
    cmake --build build
  build_timeout: 1h30m
  venv: true
  incremental: yes
  cache_size: 2GB
  companions:
    - {name: vision, repo: vision, ref: by-date}
    - {name: audio, repo: "https://example.org/audio", ref: v2}
nightly: {source: git, poll: 1m, at: 02:30, stale_after: 2d}
suites: [{name: ops, run: bench}]
)");
  EXPECT_EQ(config.state_dir, "/var/lib/bot");
  EXPECT_EQ(config.project.repo, "git@example.org:group/app.git");
  EXPECT_EQ(config.project.name, "app-release/2");
  EXPECT_EQ(config.suites[0].recipe,
            (Recipe{"cmake -B build\ncmake --build build\n", "./models.sh", 90min, true, true}));
  EXPECT_EQ(config.project.cache_size, 2'000'000'000U);
  EXPECT_EQ(config.project.companions.at(0).repo, "/srv/bot/vision");
  EXPECT_FALSE(config.project.companions.at(0).ref);
  EXPECT_EQ(config.project.companions.at(1).ref, "v2");
  EXPECT_EQ(config.nightly.poll, 1min);
  EXPECT_EQ(config.nightly.at, 150min);
  EXPECT_EQ(config.nightly.stale_after, 48h);
}

TEST(Config, ReadsSuitesAndTestbeds) {
  const Config config = with_suite(
      "format: wall, build: make, sources: [bench/*], env: {A: 010, B: ''}, cores: 2, gpus: 1, "
      "memory: 1GiB, runs: 010, timeout: 90s, testbeds: big",
      R"(testbeds:
  - {name: local, executor: local, cores: auto, gpus: auto, ephemeral: false}
  - {name: big, cores: 4, gpus: 2, shield: true, canaries: false, strict: true, user: x, slots: 2}
  - {name: pinned, cores: [8, 2-4], gpus: [0, GPU-1f]}
variants: {jemalloc: {LD_PRELOAD: libjemalloc.so.2}}
)");
  const SuiteConfig& suite = config.suites[0];
  const Workload& workload = suite.workloads.at(0);
  EXPECT_EQ(suite.recipe.command, "make");
  EXPECT_EQ(suite.runs, 10);
  EXPECT_THAT(suite.sources, ElementsAre("bench/*"));
  EXPECT_THAT(suite.testbeds, ElementsAre("big"));
  EXPECT_EQ(workload.format, "wall");
  EXPECT_THAT(workload.env, ElementsAre(Pair("A", "010"), Pair("B", "")));
  EXPECT_EQ(workload.cores, 2);
  EXPECT_EQ(workload.gpus, 1);
  EXPECT_EQ(workload.memory, 1U << 30U);
  EXPECT_EQ(workload.timeout, 90s);
  EXPECT_FALSE(config.testbeds.at(0).machine.core_count);
  const Machine& big = config.testbeds.at(1).machine;
  EXPECT_EQ(big.core_count, 4);
  EXPECT_EQ(big.gpu_count, 2);
  EXPECT_TRUE(big.shield && big.strict && !big.canaries);
  EXPECT_EQ(big.user, "x");
  EXPECT_EQ(config.testbeds.at(1).slots, 2);
  EXPECT_THAT(config.testbeds.at(2).machine.core_list, ElementsAre(2, 3, 4, 8));
  EXPECT_THAT(config.testbeds.at(2).machine.gpu_list, ElementsAre("0", "GPU-1f"));
  EXPECT_EQ(config.variants.at("jemalloc").at("LD_PRELOAD"), "libjemalloc.so.2");
}

TEST(Config, ReadsWhatIsReported) {
  const Config config = with_suite("", R"(threshold: 2,5 %
bisect: {budget: 1h, confidence: 95%}
report: {cc: ["@org/team", login], labels: [slow], wait: 0, improvements: true}
github: {repo: org/issues, api_url: "https://git.example/api/v3/", app: {id: 12, private_key_file: a.pem}}
server: {listen: "[::1]:81", url: "https://perf.example/", public: true}
rules:
)");
  EXPECT_EQ(config.threshold, 0.025);
  EXPECT_EQ(config.bisect.budget, 1h);
  EXPECT_EQ(config.bisect.confidence, 0.95);
  EXPECT_THAT(config.report.cc, ElementsAre("@org/team", "@login"));
  EXPECT_THAT(config.report.labels, ElementsAre("slow"));
  EXPECT_EQ(config.report.wait, 0s);
  EXPECT_TRUE(config.report.improvements);
  EXPECT_EQ(config.github->api_url, "https://git.example/api/v3");
  EXPECT_EQ(config.github->app->id, "12");
  EXPECT_EQ(config.github->app->private_key_file, "/srv/bot/a.pem");
  EXPECT_EQ(config.server.host, "::1");
  EXPECT_EQ(config.server.port, 81);
  EXPECT_EQ(config.server.url, "https://perf.example");
  EXPECT_TRUE(config.server.is_public);
}

TEST(Config, TakesTheSourceRepositoryFromAProjectOnGitHubOnly) {
  const auto source_of = [](std::string_view repo) {
    return parse(fmt::format("project: {{repo: '{}'}}\nsuites: [{{name: a, run: b}}]\n"
                             "github: {{repo: org/issues, api_url: 'https://git.example/api/v3'}}",
                             repo))
        .github->source_repo;
  };
  EXPECT_EQ(source_of("https://github.com/org/app.git"), "org/app");
  EXPECT_EQ(source_of("git@github.com:org/app"), "org/app");
  EXPECT_EQ(source_of("ssh://git@git.example:22/org/app.git/"), "org/app");
  EXPECT_EQ(source_of("https://elsewhere.example/org/app.git"), "org/issues");
  EXPECT_EQ(source_of("/org/app"), "org/issues");
}

TEST(Config, MergesKeysWithAMapsOwnFirst) {
  const Config config = parse(R"(project: {repo: .}
suites:
  - &first {name: a, run: bench, runs: 5}
  - &second {name: b, run: other, runs: 7, timeout: 1m}
  - {<<: [*first, *second], name: c}
---
)");
  EXPECT_EQ(config.suites.at(2).name, "c");
  EXPECT_EQ(config.suites.at(2).runs, 5);
  EXPECT_EQ(config.suites.at(2).workloads[0].timeout, 1min);
}

TEST(Config, ReadsAFileAsWindowsSavesIt) {
  const std::string text =
      "project: {repo: .}\r\nsuites:\r\n- name: a\r\n  run: |\r\n    b\r\n    c\r\n";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : text) utf16 += {letter, '\0'};
  for (const std::string& saved : {"\xEF\xBB\xBF" + text, utf16}) {
    EXPECT_EQ(parse(saved).suites.at(0).workloads.at(0).command, "b\nc\n");
  }
}

TEST(ConfigMatrix, MultipliesAxesAndKeepsValuesAsTyped) {
  EXPECT_THAT(cells_of("{mode: [off, on], python: [3.10, 010]}"),
              ElementsAre("mode=off, python=3.10", "mode=off, python=010", "mode=on, python=3.10",
                          "mode=on, python=010"));
}

TEST(ConfigMatrix, ExcludesByAPartialMatchBeforeItIncludes) {
  EXPECT_THAT(cells_of("{a: [1, 2], b: [x, y], include: [{a: 2, b: y}], exclude: [{a: 2}]}"),
              ElementsAre("a=1, b=x", "a=1, b=y", "a=2, b=y"));
}

TEST(ConfigMatrix, IncludeExtendsOriginalCellsAndOtherwiseAddsOne) {
  EXPECT_THAT(cells_of("{a: [1, 2], include: [{c: x}, {a: 2, c: y}, {a: 3}, {a: 3, d: z}]}"),
              ElementsAre("a=1, c=x", "a=2, c=y", "a=3", "a=3, d=z"));
  EXPECT_THAT(cells_of("{include: [{a: 1}, {a: 2}]}"), ElementsAre("a=1", "a=2"));
}

TEST(ConfigMatrix, SetsCoresAndNamesACellByThemOnlyWhereItMust) {
  EXPECT_THAT(cells_of("{a: [1, 2], include: [{a: 2, cores: 4}]}"), ElementsAre("a=1", "a=2 on 4"));
  EXPECT_THAT(cells_of("{cores: [1, all]}"), ElementsAre("cores=1 on 1", "cores=all"));
  EXPECT_THAT(cells_of("{include: [{cores: 1}, {cores: 2}]}"),
              ElementsAre("cores=1 on 1", "cores=2 on 2"));
}

TEST(ConfigRules, LaterMatchesWinKeyByKey) {
  const Config config = with_suite("matrix: {mode: [eval, train]}", R"(rules:
  - {tests: "*conv*", threshold: 10%, cc: ["@a"], labels: [conv], ignore: true}
  - {mode: "tr*", threshold: 20%, ignore: false}
  - {suite: ops, metric: rate, better: higher, renamed_from: old, cc: []}
)");
  const SeriesPolicy eval =
      policy_for(config, {"local", "ops", {{"mode", "eval"}}, "a/conv/1", "time"});
  EXPECT_EQ(eval.threshold, 0.1);
  EXPECT_TRUE(eval.ignore);
  EXPECT_THAT(eval.cc, ElementsAre("@a"));
  const SeriesPolicy train =
      policy_for(config, {"local", "ops", {{"mode", "train"}}, "conv", "rate"});
  EXPECT_EQ(train.threshold, 0.2);
  EXPECT_FALSE(train.ignore);
  EXPECT_EQ(train.better, Better::Higher);
  EXPECT_EQ(train.renamed_from, "old");
  EXPECT_THAT(train.cc, IsEmpty());
  EXPECT_THAT(train.labels, ElementsAre("conv"));
  EXPECT_EQ(policy_for(config, {"local", "other", {}, "sort", "rate"}).threshold, 0.05);
}

TEST(ConfigSecrets, ComeFromAVariableOrAFileAndAreThenHidden) {
  const Scratch scratch;
  EXPECT_FALSE(read_secret("EXAMPLE_SECRET"));
  setenv("EXAMPLE_SECRET", "", 1);
  setenv("EXAMPLE_SECRET_FILE", scratch.write("secret", "from-the-file\r\n").c_str(), 1);
  EXPECT_EQ(read_secret("EXAMPLE_SECRET"), "from-the-file");
  EXPECT_EQ(redact("sent from-the-file"), "sent ***");

  setenv("EXAMPLE_SECRET_FILE", "pasted-by-mistake", 1);
  const std::string error = error_of([] { read_secret("EXAMPLE_SECRET"); });
  EXPECT_THAT(error, HasSubstr("EXAMPLE_SECRET_FILE names no file"));
  EXPECT_THAT(error, Not(HasSubstr("pasted-by-mistake")));

  setenv("EXAMPLE_SECRET", "from-the-variable", 1);
  EXPECT_EQ(read_secret("EXAMPLE_SECRET"), "from-the-variable");
  setenv("EXAMPLE_SECRET", "one\nX-Header: two", 1);
  EXPECT_THAT(error_of([] { read_secret("EXAMPLE_SECRET"); }), HasSubstr("line break"));
  unsetenv("EXAMPLE_SECRET");
  unsetenv("EXAMPLE_SECRET_FILE");
}

TEST(PortableConfig, MasksSecretsInHeadersDefaultsJsonLoginsAndUrls) {
  for (const auto& [command, masked] : std::vector<std::pair<std::string, std::string>>{
           {R"(-H "Authorization: abc" x)", R"(-H "Authorization: ***" x)"},
           {"-H 'Authorization: ApiKey abc'", "-H 'Authorization: ApiKey ***'"},
           {"${HF_TOKEN:-hf_abc} x", "${HF_TOKEN:-***} x"},
           {R"(-d '{"password":"x1"}')", R"(-d '{"password":"***"}')"},
           {R"(TOKEN = "abc")", R"(TOKEN = "***")"},
           {"docker login -u me -p x; sshpass -p y scp",
            "docker login -u me -p ***; sshpass -p *** scp"},
           {"wandb login 0f9e8d7c6b5a1a2b3c4d5e6f0f9e8d7c6b5a1a2b", "wandb login ***"},
           {"https://h/x?sv=1&sig=abc%3D", "https://h/x?sv=1&sig=***"},
           {"https://h/aZ3kQ9xTb7LmP2vR/simple/", "https://h/***/simple/"},
           {"--id 123e4567-e89b-12d3-a456-426614174000", "--id ***"}}) {
    EXPECT_EQ(mask_command(command), masked);
  }
}

TEST(PortableConfig, MasksTheLiteralSecretsOfACommandAndNothingElse) {
  EXPECT_EQ(mask_command(R"(HF_TOKEN=abc DB_PASSWORD="a b" run --api-key 'c d' --token=e)"),
            R"(HF_TOKEN=*** DB_PASSWORD="***" run --api-key '***' --token=***)");
  EXPECT_EQ(
      mask_command(R"(curl -u me:pw -H "Authorization: token t" -H 'X-Api-Key: k' https://a:b@h/)"),
      R"(curl -u me:*** -H "Authorization: token ***" -H 'X-Api-Key: ***' https://***@h/)");
  for (const char* harmless :
       {R"(HF_TOKEN="$MINE" run --token $(cat file) --max-tokens 128 MAX_TOKENS=5 TOKEN_FILE=/a)",
        "sort -u names --no-auth --fast; echo ${MODE:-none} the token is here",
        "mkdir -p out; bench TestHpackEncodingIntegersBenchmarks BenchmarkNewV6WithTime",
        "bench 1024x1024x1024 10000000000000000 resnet50v2batchsize128",
        "pip install git+https://h/a@0f9e8d7c6b5a1a2b3c4d5e6f0f9e8d7c6b5a1a2b",
        "bench --tokenizer gpt2 --sort-key name --token-count=512 SORT_KEY=name"}) {
    EXPECT_EQ(mask_command(harmless), harmless);
  }
}

}  // namespace
}  // namespace perfsheriff
