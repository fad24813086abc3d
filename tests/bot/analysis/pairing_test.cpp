#include "bot/analysis/pairing.h"

#include <random>

#include "core/formats/formats.h"
#include "tests/support/expect.h"

namespace perfsheriff::analysis {
namespace {

using Timings = std::vector<std::pair<std::string, double>>;

std::vector<std::string> renames_between(const Timings& before, const Timings& after) {
  const auto measured = [](const Timings& timings) {
    std::vector<Measurement> all;
    for (const auto& [name, seconds] : timings) all.push_back({.name = name, .value = seconds});
    return all;
  };
  std::vector<std::string> found;
  for (const auto& [from, to] : likely_renames(measured(before), measured(after))) {
    found.push_back(from + " > " + to);
  }
  return found;
}

TEST(Pairing, SimilarNamesAreLikelyRenames) {
  for (const auto& [from, to] :
       std::map<std::string, std::string>{{"BM_parse_json/64", "BenchmarkJsonParse/64"},
                                          {"parse", "parse_file"},
                                          {"parse_csv", "parsing_csv"},
                                          {"recieve", "receive"},
                                          {"v1/emit", "v2/emit"},
                                          {"json::load", "codec::load"},
                                          {"/tmp/build-1/tool -x", "/tmp/build-2/tool -x"},
                                          {"sort(n=10)", "sort(n=10,workers=1)"}}) {
    EXPECT_THAT(renames_between({{from, 1}}, {{to, 1.3}}), ElementsAre(from + " > " + to));
  }
}

TEST(Pairing, OtherWorkIsNoRename) {
  for (const auto& [from, to] : std::map<std::string, std::string>{
           {"sort/1024", "sort/2048"},
           {"resnet18", "resnet50"},
           {"encode", "decode"},
           {"BenchmarkLoad (x.org/a/b)", "BenchmarkSave (x.org/a/b)"},
           {"BM_sort/64", "BM_find/64"},
           {"suite.io.time_load", "suite.io.time_save"}}) {
    EXPECT_THAT(renames_between({{from, 1}}, {{to, 1.3}}), IsEmpty()) << from;
  }
  EXPECT_THAT(renames_between({{"parse", 1}}, {{"parse_huge", 50}}), IsEmpty());
  EXPECT_THAT(renames_between({{"parse", 1}, {"parse_all", 1}}, {{"parse_all", 1}}), IsEmpty());
}

TEST(Pairing, OnlyANearValueSettlesATie) {
  EXPECT_THAT(renames_between({{"a", 1}}, {{"a_hot", 1}, {"a_cold", 3}}), ElementsAre("a > a_hot"));
  EXPECT_THAT(renames_between({{"a", 1}}, {{"a_hot", 1}, {"a_cold", 1.1}}), IsEmpty());
}

// One benchmark, whose value is its number.
struct Sketch {
  int name = 0;
  int place = 0;
  int value = 0;
};

struct SketchFormat {
  std::string_view head;
  std::string_view row;  // Takes the name, the place and the value.
  std::string_view separator;
  std::string_view tail;
};

constexpr auto kSketchFormats = std::to_array<SketchFormat>({
    {"", "pkg: p{1}\nBenchmarkN{0}-4 \t1\t{2} ns/op\nok  \tp{1}\t1s\n"},
    {"", "BenchmarkN{0}/size-{1} \t1\t{2} ns/op\n"},
    {"", "Running target/deps/t{1}-0a\ntest n{0} ... bench: {2} ns/iter (+/- 1)\n"},
    {"", "Running target/deps/t{1}-0a\nn{0} time: [1 ns {2} ns 99 ns]\n"},
    {"name,threads,value\n", "n{0},{1},{2}\n"},
    {"name,threads,time_ms\n", "n{0},{1},{2}\n"},
    {"dev,name,batch_size,speedup\n", "cuda,n{0},1{1},{2}\n"},
    {"Provider,Operation,Disposition,Status,beta,Runtime\n",
     "CUTLASS,n{0},passed,success,{1},{2}\n"},
    {"<Catch2TestRun>",
     R"(<TestCase name="c{1}"><BenchmarkResults name="n{0}">)"
     R"(<mean value="{2}"/></BenchmarkResults>)",
     "", "</Catch2TestRun>"},
    {R"({"benchmarks": [)",
     R"({{"name": "n{0}", "fullname": "f{1}.py::n{0}", "stats": {{"mean": {2}}}}})", ",", "]}"},
    {R"({"results": [)", R"({{"command": "n{0}", "parameters": {{"p": {1}}}, "times": [{2}]}})",
     ",", "]}"},
    {"[",
     R"({{"benchmark": "n{0}", "threads": {1}, )"
     R"("primaryMetric": {{"score": {2}, "scoreUnit": "s"}}}})",
     ",", "]"},
    {"", R"({{"model_type": "n{0}", "n_ubatch": {1}, "n_gen": 8, "avg_ts": {2}}})", "\n"},
    {"", R"({{"model_id": "n{0}", "request_rate": {1}, "request_throughput": {2}}})", "\n"},
    {"", R"({{"model": {{"name": "n{0}", "backend": "b{1}"}}, "metric": ["speedup", [{2}]]}})",
     "\n"},
});

std::vector<Measurement> read_sketches(const SketchFormat& format, std::span<const Sketch> rows) {
  std::string text(format.head);
  for (const Sketch& row : rows) {
    if (&row != rows.data()) text += format.separator;
    text += fmt::format(fmt::runtime(format.row), row.name, row.place, row.value);
  }
  return formats::read_results(text.append(format.tail), "out").measurements;
}

std::string identity_and_value(const Measurement& one) {
  return fmt::format("{} {}", one.identity.empty() ? one.name : one.identity, *one.value);
}

TEST(Pairing, OtherRowsNeverChangeAnIdentityOrAValue) {
  std::mt19937 random(20260101);
  std::vector<Sketch> all;
  all.reserve(9);
  for (int i = 0; i < 9; ++i) all.push_back({i / 3, i % 3 + 1, i + 2});
  for (const SketchFormat& format : kSketchFormats) {
    SCOPED_TRACE(format.row);
    KnownNames known;
    std::vector<Measurement> first = read_sketches(format, all);
    known.apply(first);
    std::map<double, std::string> names;
    for (const Measurement& one : first) names[*one.value] = one.name;

    for (int round = 0; round < 40; ++round) {
      std::ranges::shuffle(all, random);
      const auto rows = std::span(all).first(1 + random() % all.size());
      std::vector<Measurement> together = read_sketches(format, rows);
      ASSERT_EQ(together.size(), rows.size());
      for (std::size_t i = 0; i < rows.size(); ++i) {
        EXPECT_EQ(identity_and_value(together[i]),
                  identity_and_value(read_sketches(format, rows.subspan(i, 1)).at(0)));
      }
      known.apply(together);
      for (const Measurement& one : together) EXPECT_EQ(one.name, names.at(*one.value));
    }
  }
}

}  // namespace
}  // namespace perfsheriff::analysis
