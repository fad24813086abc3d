#include "tests/core/formats/results.h"

namespace perfsheriff::formats {
namespace {

std::string google(std::string_view rows) {
  return fmt::format(R"({{"context": {{"num_cpus": 2}}, "benchmarks": [{}]}})", rows);
}

TEST(Readers, OurJsonNeedsOnlyNamesAndValues) {
  EXPECT_THAT(rows_in(R"({"schema": 1, "measurements": [
    {"name": "a", "value": 2}, {"name": "b", "samples": [10, 5]},
    {"name": "c", "metric": "size", "unit": "KiB", "value": 2},
    {"name": "d", "metric": "score", "unit": "", "better": "higher", "value": 7},
    {"name": "e", "status": "timeout", "value": 0}, {"name": "f", "value": -1}]})"),
              ElementsAre("a: time 2 s", "b: time 7.5 s x2", "c: size 2048 B", "d: score 7 ^",
                          "e: time timeout", "f: time failed"));
  EXPECT_THAT(refusal_of(R"({"schema": 2, "measurements": []})"), HasSubstr("schema '2'"));
  EXPECT_THAT(refusal_of("{\"measurements\": [\n{\"name\": \"a\", \"value\": \"1,5\"}]}"),
              HasSubstr("out:2: '1,5' is not a number"));
}

TEST(Readers, GoogleBenchmarkRepetitionsAreOneSeriesWhateverItsAggregates) {
  EXPECT_THAT(rows_in(google(R"(
    {"name": "a", "real_time": 1, "time_unit": "ms"}, {"name": "a", "real_time": 2000, "time_unit": "us"},
    {"name": "a", "real_time": 9, "time_unit": "ms"}, {"name": "a_mean", "real_time": 4, "time_unit": "ms"},
    {"name": "a_stddev", "real_time": 3, "time_unit": "ms"}, {"name": "a_BigO", "real_coefficient": 2},
    {"name": "BM_mean", "real_time": 5})")),
              ElementsAre("a: time 0.002 s x3", "BM_mean: time 5e-09 s"));
}

TEST(Readers, GoogleBenchmarkAggregatesAloneGiveTheMedian) {
  EXPECT_THAT(rows_in(google(R"(
    {"name": "a_mean", "run_name": "a", "run_type": "aggregate", "aggregate_name": "mean", "real_time": 4},
    {"name": "a_median", "run_name": "a", "run_type": "aggregate", "aggregate_name": "median", "real_time": 3},
    {"name": "a_cv", "run_name": "a", "run_type": "aggregate", "aggregate_name": "cv", "real_time": NaN})")),
              ElementsAre("a: time 3e-09 s"));
}

TEST(Readers, GoogleBenchmarkErrorsAreNeverASpeedUp) {
  const Results results = read_results(google(R"(
    {"name": "a", "error_occurred": true, "error_message": "no memory", "real_time": 0},
    {"name": "a", "real_time": 10, "time_unit": "s"}, {"name": "a", "real_time": 10, "time_unit": "s"},
    {"name": "b", "error_occurred": true, "real_time": 0}, {"name": "c", "skipped": true, "real_time": 0},
    {"name": "d", "error_occurred": true, "error_message": "skipped: no GPU", "real_time": 0})"),
                                       "out");
  EXPECT_THAT(rows_of(results), ElementsAre("a: time 10 s x2", "b: time failed", "c: time skipped",
                                            "d: time skipped"));
  EXPECT_EQ(results.measurements[0].reason, "1 of 3 samples dropped (failed): no memory");
}

TEST(Readers, GoogleBenchmarkKeepsCountersThatDoNotRestateTheTime) {
  EXPECT_THAT(rows_in(google(R"({"name": "a", "iterations": 9, "real_time": 1, "cpu_time": 1,
    "bytes_per_second": 5, "GFLOPS": 5, "n": 3, "max_bytes_used": 64, "cache_misses": 7})")),
              ElementsAre("a: time 1e-09 s", "a: max_bytes_used 64 B", "a: cache_misses 7"));
}

TEST(Readers, GoogleBenchmarkLeavesOutTotalsAndKeepsLatencies) {
  EXPECT_THAT(rows_in(google(R"({"name": "a", "iterations": 1000, "real_time": 1,
    "bytes_processed": 4096001, "allocs": 3000, "allocs_per_iter": 3000, "peak_bytes": 64000,
    "time_per_item": 2, "p99_latency_us": 300, "error_rate": 0.5})")),
              ElementsAre("a: time 1e-09 s", "a: allocs_per_iter 3000", "a: peak_bytes 64000 B",
                          "a: p99_latency_us 0.0003 s", "a: error_rate 0.5"));
}

TEST(Readers, GoogleBenchmarkNumbersNamesakesInTheOrderOfTheirRegistration) {
  const Results results = read_results(google(R"(
    {"name": "a", "run_name": "a", "family_index": 7, "real_time": 80},
    {"name": "a", "run_name": "a", "family_index": 2, "real_time": 1},
    {"name": "a", "run_name": "a", "family_index": 2, "real_time": 3})"),
                                       "out");
  EXPECT_THAT(rows_of(results), ElementsAre("a #2: time 8e-08 s", "a #1: time 2e-09 s x2"));
  EXPECT_EQ(results.measurements[0].selector, "a");
}

TEST(Readers, GoogleBenchmarkConsoleTellsRepetitionsFromNamesakes) {
  EXPECT_THAT(rows_in(R"(Run on (2 X 2800 MHz CPU s)
-----------------------------------------------------
Benchmark           Time             CPU   Iterations UserCounters...
-----------------------------------------------------
BM_a<int, long>/8   125 ns       124 ns      5600000 items_per_second=8M/s a label
loading 3 files
BM_a_BigO          0.93 N       0.93 N
BM_twice           1.00 us      1.00 us          100
BM_twice           9.00 us      9.00 us          100
BM_again           1.00 ms      1.00 ms           10
BM_again           2.00 ms      2.00 ms           10
BM_again           9.00 ms      9.00 ms           10
BM_again_mean      4.00 ms      4.00 ms            3
BM_again_median    2.00 ms      2.00 ms            3
BM_again_stddev    4.36 ms      4.36 ms            3
BM_again_cv      108.97 %     108.97 %             3
BM_only_mean       4.00 s       4.00 s             3
BM_only_median     3.00 s       3.00 s             3
BM_only_stddev     1.00 s       1.00 s             3
BM_broken      ERROR OCCURRED: 'no file'
BM_gpu         SKIPPED: 'no GPU'
)"),
              ElementsAre("BM_a<int, long>/8: time 1.25e-07 s", "BM_twice #1: time 1e-06 s",
                          "BM_twice #2: time 9e-06 s", "BM_again: time 0.002 s x3",
                          "BM_only: time 3 s", "BM_broken: time failed", "BM_gpu: time skipped"));
}

TEST(Readers, TorchBenchKeysAreNamesAndWordsAreVerdicts) {
  const Results results = read_results(R"({"name": "test_bench",
    "environ": {"pytorch_git_version": "0123abc"}, "metrics": {
    "a_latency": 20, "t[m]_gmem": 0.5, "m=a, metric=latencies": "Exceeded timeout: 3600",
    "m=b, metric=latencies": "not_implemented", "m=c, metric=latencies": "err",
    "m=a, metric=accuracy": "pass", "m=b, metric=accuracy": "fail_accuracy",
    "m=a, metric=memleak": "False", "m=b, metric=memleak": "True", "v3_score": 990}})",
                                       "out");
  EXPECT_EQ(results.commit, "0123abc");
  EXPECT_THAT(
      rows_of(results),
      ElementsAre("a_latency: time 0.02 s", "t[m]_gmem: gpu_memory 5.36871e+08 B",
                  "m=a, metric=latencies: time timeout", "m=b, metric=latencies: time skipped",
                  "m=c, metric=latencies: time failed", "m=a, metric=accuracy: accuracy 1 pass ^",
                  "m=b, metric=accuracy: accuracy failed", "m=a, metric=memleak: memleak 1 pass ^",
                  "m=b, metric=memleak: memleak failed", "v3_score: value 990 ^"));
}

TEST(Readers, PytestUsesSamplesOnlyIfAllAreThereAndTellsNamesakesApart) {
  const Results results = read_results(R"({"machine_info": {}, "benchmarks": [
    {"name": "t", "fullname": "a.py::t", "stats": {"median": 9, "rounds": 3, "data": [1, 2, 6]}},
    {"name": "t", "fullname": "b.py::t", "stats": {"median": 9, "rounds": 3, "data": [1, "..."]}},
    {"name": "u", "fullname": "b.py::u", "stats": {"median": 4, "rounds": 3}}]})",
                                       "out");
  EXPECT_THAT(rows_of(results),
              ElementsAre("a.py::t: time 2 s x3", "b.py::t: time 9 s", "u: time 4 s"));
  EXPECT_EQ(results.measurements[2].selector, "b.py::u");
}

TEST(Readers, NvbenchGivesTheColdGpuMeanInBothSchemas) {
  EXPECT_THAT(rows_in(R"json({"devices": [], "benchmarks": [{"name": "copy", "states": [
    {"name": "Device=0", "summaries": [
      {"tag": "nv/batch/time/gpu/mean", "data": [{"name": "value", "value": "0.1"}]},
      {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": "0.2"}]}]},
    {"name": "Device=1", "summaries": null, "is_skipped": true, "skip_reason": "too large"},
    {"name": "Device=2", "is_skipped": true, "skip_reason": "Unexpected error: illegal address"}]},
    {"name": "old", "states": {"Device=0": {"summaries": {
      "Average GPU Time (Cold)": {"value": {"type": "float64", "value": "0.3"}}}}}}]})json"),
              ElementsAre("copy Device=0: time 0.2 s", "copy Device=1: time skipped",
                          "copy Device=2: time failed", "old Device=0: time 0.3 s"));
}

TEST(Readers, NvbenchPrefersTheMedian) {
  EXPECT_THAT(rows_in(R"({"benchmarks": [{"name": "copy", "states": [{"name": "N=1", "summaries": [
      {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": "0.2"}]},
      {"tag": "nv/cold/time/gpu/median", "data": [{"name": "value", "value": "0.1"}]}]}]}]})"),
              ElementsAre("copy N=1: time 0.1 s"));
}

TEST(Readers, HyperfineRunsThatFailedAreNoSamples) {
  EXPECT_THAT(
      rows_in(R"({"results": [
    {"command": "a", "median": 2, "times": [0.1, 3, 5], "exit_codes": [1, 0, 0]},
    {"command": "b", "median": 1, "times": [1], "exit_codes": [null]},
    {"command": "c", "times": [1], "parameters": {"n": "1"}},
    {"command": "c", "times": [2], "parameters": {"n": "2"}}]})"),
      ElementsAre("a: time 4 s x2", "b: time failed", "c (n=1): time 1 s", "c (n=2): time 2 s"));
}

TEST(Readers, JmhUnitsGiveScaleAndDirection) {
  EXPECT_THAT(rows_in(R"([
    {"benchmark": "a", "mode": "thrpt", "params": {"n": "1", "k": "2"}, "primaryMetric":
      {"score": 9, "scoreError": "NaN", "scoreUnit": "ops/ms", "rawData": [[1, 2], [6]]},
      "secondaryMetrics": {"gc.alloc.rate": {"score": 1, "scoreUnit": "MB/sec"},
                           "·gc.alloc.rate.norm": {"score": 24, "scoreUnit": "B/op"}}},
    {"benchmark": "b", "mode": "sample", "primaryMetric":
      {"score": 9, "scoreUnit": "us/op", "scorePercentiles": {"50.0": 5}}}])"),
              ElementsAre("a(k=2, n=1): throughput 2000 1/s ^ x3",
                          "a(k=2, n=1): gc.alloc.rate.norm 24 B", "b: sample_time 5e-06 s"));
}

TEST(Readers, AsvFollowsTheProductOfItsParameters) {
  EXPECT_THAT(
      rows_in(R"({"commit_hash": "0123abc", "result_columns": ["result", "params", "samples"],
    "results": {"s.time_a": [[1, 2, null, NaN], [["x", "y"], ["1", "2"]], [[1, 1, 7]]],
                "s.peakmem_b": [[64]], "s.time_c": [null, [["x", "y"]]]}})"),
      ElementsAre("s.time_a(x, 1): time 1 s x3", "s.time_a(x, 2): time 2 s",
                  "s.time_a(y, 1): time failed", "s.time_a(y, 2): time skipped",
                  "s.peakmem_b: memory 64 B", "s.time_c(x): time failed",
                  "s.time_c(y): time failed"));
  EXPECT_THAT(rows_in(R"({"commit_hash": "0123abc", "results":
    {"time_a": 2, "time_b": {"params": [["1"]], "result": [3]}}})"),
              ElementsAre("time_a: time 2 s", "time_b(1): time 3 s"));
}

TEST(Readers, PyperfLeavesOutWarmUps) {
  EXPECT_THAT(rows_in(R"({"metadata": {"name": "a"}, "benchmarks": [
    {"runs": [{"warmups": [[1, 50]]}, {"values": [1, 2]}, {"values": [6]}]},
    {"metadata": {"name": "b", "unit": "byte"}, "runs": [{"values": [64]}]}]})"),
              ElementsAre("a: time 2 s x3", "b: memory 64 B x1"));
}

TEST(Readers, FreeTextUnitsGiveTheDirection) {
  EXPECT_THAT(
      rows_in(R"([{"name": "a", "unit": "req/s", "value": 70},
    {"name": "b", "unit": "Megabytes", "value": 1}, {"name": "test coverage", "unit": "Percent", "value": 80}])"),
      ElementsAre("a: throughput 70 1/s ^", "b: memory 1e+06 B", "test coverage: value 80 % ^"));
  EXPECT_THAT(
      rows_in(
          R"({"a": {"latency": {"value": 5}, "throughput": {"value": 2}, "Max Bytes": {"value": 0}}})"),
      ElementsAre("a: latency 5e-09 s", "a: throughput 2 1/s ^", "a: Max Bytes 0 B"));
}

TEST(Readers, KinetoTotalsEachNameOnEachSide) {
  constexpr std::string_view kEvents = R"([{"ph": "M", "name": "process_name"},
    {"ph": "X", "cat": "Trace", "name": "PyTorch Profiler", "dur": 99},
    {"ph": "X", "cat": "cpu_op", "name": "mm", "dur": 1.5}, {"ph": "X", "name": "mm", "dur": 2.5},
    {"ph": "X", "cat": "kernel", "name": "mm", "dur": 7}])";
  const auto expected =
      ElementsAre("mm: time 4e-06 s", "mm: calls 2", "mm: gpu_time 7e-06 s", "mm: gpu_calls 1");
  EXPECT_THAT(rows_in(std::string(kEvents)), expected);
  EXPECT_THAT(rows_in(fmt::format(R"({{"displayTimeUnit": "ms", "traceEvents": {}}})", kEvents)),
              expected);
}

TEST(Readers, LlamaBenchNamesRowsByTheSettingsThatVary) {
  const auto row = [](int threads, int prompt, int generated) {
    return fmt::format(R"({{"build_commit": "0123abc", "model_type": "llama 7B", "n_threads": {}, )"
                       R"("n_prompt": {}, "n_gen": {}, "avg_ts": {}, "samples_ts": [1, 2, 6]}})",
                       threads, prompt, generated, threads);
  };
  const auto expected = ElementsAre("llama 7B pp512 n_threads=4: throughput 2 1/s ^ x3",
                                    "llama 7B pp512 n_threads=8: throughput 2 1/s ^ x3",
                                    "llama 7B tg128: throughput 2 1/s ^ x3");
  EXPECT_THAT(rows_in(fmt::format("[{},{},{}]", row(4, 512, 0), row(8, 512, 0), row(8, 0, 128))),
              expected);
  EXPECT_THAT(rows_in(fmt::format("{}\n{}\n{}\n", row(4, 512, 0), row(8, 512, 0), row(8, 0, 128))),
              expected);
}

TEST(Readers, GoReadsEveryPairAndKeepsFailures) {
  EXPECT_THAT(
      rows_in("pkg: x/y\nBenchmarking takes 5 minutes now\nUnit hits/op better=higher\n"
              "BenchmarkA/n-10-8 \t 100\t 5 ns/op\t 2 MB/s\t 0 allocs/op\t 3 hits/op\n"
              "BenchmarkB-8 \tconnecting\nconnected\n 100\t 7 ns/op\n"
              "--- FAIL: BenchmarkC-8\nFAIL\n"),
      ElementsAre("BenchmarkA/n-10: time 5e-09 s", "BenchmarkA/n-10: MB/s 2e+06 B/s ^",
                  "BenchmarkA/n-10: allocs/op 0 allocs/op", "BenchmarkA/n-10: hits/op 3 hits/op ^",
                  "BenchmarkB: time 7e-09 s", "BenchmarkC: time failed"));
}

TEST(Readers, GoTellsPackagesAndProcessorCountsApart) {
  const Results results = read_results(
      "pkg: a\nBenchmarkX 1 1 ns/op\nBenchmarkX-2 1 2 ns/op\npkg: b\nBenchmarkX-2 1 3 ns/op\n",
      "out");
  EXPECT_THAT(rows_of(results),
              ElementsAre("BenchmarkX (a): time 1e-09 s", "BenchmarkX-2 (a): time 2e-09 s",
                          "BenchmarkX-2 (b): time 3e-09 s"));
  EXPECT_EQ(results.measurements[2].selector, "BenchmarkX");
}

TEST(Readers, GoLogLinesTakeNoNameAndDropNoRow) {
  EXPECT_THAT(rows_in("BenchmarkA-4 \tBenchmark data ready\nBenchmarkA starting\n10 20 items\n"
                      "BenchmarkSetup\tdone\nwait...   1000\t  200 ns/op\t 12 p99-ns\n"
                      "BenchmarkB\nwait...BenchmarkB-4 \t 100\t 9000 ns/op\t 2 widgets/op\n"),
              ElementsAre("BenchmarkA: time 2e-07 s", "BenchmarkA: p99-ns 1.2e-08 s",
                          "BenchmarkB: time 9e-06 s", "BenchmarkB: widgets/op 2 widgets/op ?"));
}

TEST(Readers, GoGivesAFailureToItsOwnPackage) {
  EXPECT_THAT(rows_in("pkg: a\nBenchmarkX-2 \t1\t1 ns/op\nok  \ta\t1s\nok  \tb\t1s\n"
                      "--- FAIL: BenchmarkX\nFAIL\tc\t1s\n"),
              ElementsAre("BenchmarkX (a): time 1e-09 s", "BenchmarkX (c): time failed"));
}

TEST(Readers, GoJsonJoinsTheOutputOfEachPackage) {
  EXPECT_THAT(rows_in(R"({"Action":"start","Package":"a"}
{"Action":"output","Package":"a","Output":"BenchmarkX-4 \t"}
{"Action":"output","Package":"b","Output":"BenchmarkX-4 \t 10\t 7 ns/op\n"}
{"Action":"output","Package":"a","Output":" 10\t 5 ns/op\n"}
)"),
              ElementsAre("BenchmarkX (a): time 5e-09 s", "BenchmarkX (b): time 7e-09 s"));
}

TEST(Readers, CargoTellsTargetsApartEvenWithoutTheirNames) {
  const std::string output =
      "running 1 test\ntest insert ... test data loaded\nok\nbench: 10 ns/iter (+/- 1)\n"
      "running 1 test\ntest insert ... waitbench: 9,000 ns/iter (+/- 1)\n";
  EXPECT_THAT(rows_in(output), ElementsAre("insert #1: time 1e-08 s", "insert #2: time 9e-06 s"));
  EXPECT_THAT(
      rows_in(with_cargo_targets(output,
                                 "test insert ...   Running benches/tree.rs (target/deps/tree-01)\n"
                                 "  Running benches/list.rs (target/deps/list-02)\n")),
      ElementsAre("insert (tree): time 1e-08 s", "insert (list): time 9e-06 s"));
  EXPECT_EQ(with_cargo_targets(output, "Running target/deps/tree-01\n"), output);
}

TEST(Readers, OneCargoBenchCanPrintBothKinds) {
  EXPECT_THAT(rows_in(R"(test unit ... ignored
test a ... bench:       1,296.50 ns/iter (+/- 52.10) = 88 MB/s
test b c ... Warning: unable to complete
bench:        1,000 ns/iter (+/- 4)
test cpu ... bench:       2,835 cycles/iter (+/- 0)
test d ... FAILED
test result: FAILED. 0 passed

e: time: f              time:   [1.0 µs 2.0 µs 3.0 µs]
                        thrpt:  [1.0 MiB/s 2.0 MiB/s 3.0 MiB/s]
                 change:
                        time:   [-2.0% -0.2% +1.6%] (p = 0.79 > 0.05)
a name that is too long
                        time:   [900 ps 1.1 ns 1.2 ns]
)"),
              ElementsAre("a: time 1.2965e-06 s", "b c: time 1e-06 s",
                          "cpu: value 2835 cycles/iter", "d: time failed",
                          "e: time: f: time 2e-06 s", "a name that is too long: time 1.1e-09 s"));
}

TEST(Readers, Catch2XmlTellsTestCasesApart) {
  EXPECT_THAT(
      rows_in(R"(<?xml version="1.0"?><Catch2TestRun>
    <TestCase name="one"><Section name="s">
      <BenchmarkResults name="a&lt;int>"><mean value="1e+03"/></BenchmarkResults></Section>
      <BenchmarkResults name="b"><failed message="threw"/></BenchmarkResults></TestCase>
    <TestCase name="t&amp;o"><BenchmarkResults name="a&lt;int>"><mean value="5"/></BenchmarkResults>
    </TestCase></Catch2TestRun>)"),
      ElementsAre("a<int> (one/s): time 1e-06 s", "b: time failed", "a<int> (t&o): time 5e-09 s"));
}

TEST(Readers, Catch2ConsoleGivesTheMeanAndJoinsWrappedNames) {
  const std::string rule(40, '-');
  EXPECT_THAT(
      rows_in(fmt::format(R"({0}
Sorting
{0}
sort.cpp:5
........................................

benchmark name     samples       iterations    est run time
                   mean          low mean      high mean
                   std dev       low std dev   high std dev
{0}
sort a rather
long list 10               100           208         1.5 m
                        344 ns        341 ns        349 ns
                         19 ns         11 ns         29 ns

wraps                      100             2     8.3712 ms
below                     2 us          1 us          3 us
                          1 us          1 us          1 us

throws                     100             1          2 ms
Benchmark failed (oops)

benchmark name     samples    iterations          mean
{0}
unanalysed             100             1          3 ms
)",
                          rule)),
      ElementsAre("sort a rather long list 10: time 3.44e-07 s", "wraps below: time 2e-06 s",
                  "throws: time failed", "unanalysed: time 0.003 s"));
}

TEST(Readers, DynamoRowsOfZerosAreFailuresAndRepeatsAreSamples) {
  EXPECT_THAT(
      rows_in("dev,name,batch_size,speedup,abs_latency,dynamo_peak_mem\n"
              "cuda,a,\"[1, 2]\",1.5,20,2\ncuda,a,\"[1, 2]\",2.5,40,2\ncuda,b,0,0.0000,0,0\n"),
      ElementsAre("a: speedup 2 ^ x2", "a: abs_latency 0.03 s x2", "a: dynamo_peak_mem 2e+09 B x2",
                  "b: speedup failed", "b: abs_latency failed", "b: dynamo_peak_mem failed"));
  EXPECT_THAT(rows_in("dev,name,batch_size,accuracy\ncuda,a,4,pass\ncpu,a,4,fail_accuracy\n"
                      "cuda,b,4,pass\ncuda,b,4,fail_to_run\ncuda,c,4,pass_due_to_skip\n"),
              ElementsAre("a (cuda): accuracy 1 pass ^", "a (cpu): accuracy failed",
                          "b: accuracy failed", "c: accuracy skipped"));
}

TEST(Readers, DynamoMemoryOnACpuIsAHundredTimesTooLarge) {
  EXPECT_THAT(rows_in("dev,name,batch_size,speedup,dynamo_peak_mem\ncpu,a,1,2,50\n"),
              ElementsAre("a: speedup 2 ^", "a: dynamo_peak_mem 5e+08 B"));
}

TEST(Readers, PyTorchRecordsMayBeLinesOrTuples) {
  const auto record = [](std::string_view dtype, std::string_view metric) {
    return fmt::format(R"({{"benchmark": {{"name": "b", "dtype": "{}", "extra_info": )"
                       R"({{"device": "cuda"}}}}, "model": {{"name": "net"}}, "metric": {}}})"
                       "\n",
                       dtype, metric);
  };
  EXPECT_THAT(
      rows_in(
          record("amp", R"({"name": "abs_latency", "benchmark_values": [10]})") +
          record("amp", R"({"name": "abs_latency", "benchmark_values": [30]})") +
          record("fp32", R"j({"name": "bandwidth(GB/s)", "benchmark_values": [2]})j") +
          record("fp32", R"({"name": "unique_graphs", "benchmark_values": [2]})") +
          record("fp32", R"({"name": "accuracy", "extra_info": {"benchmark_values": ["pass"]}})") +
          R"([{"benchmark": ["b"], "model": ["loop"], "metric": ["instruction_count", [7]]}])"),
      ElementsAre("net dtype=amp: abs_latency 0.02 s x2",
                  "net dtype=fp32: bandwidth(GB/s) 2e+09 B/s ^",
                  "net dtype=fp32: unique_graphs 2 ?", "net dtype=fp32: accuracy 1 pass ^",
                  "loop: instruction_count 7"));
}

TEST(Readers, VllmGivesEachLoadItsSeriesAndNeverCallsAnOutageFast) {
  EXPECT_THAT(
      rows_in(R"(
{"date": "1", "model_id": "m", "request_rate": 4, "num_prompts": 9, "completed": 8,
 "request_throughput": 2, "request_goodput": null, "p99_ttft_ms": 140, "std_ttft_ms": 3}
{"date": "2", "model_id": "m", "request_rate": "inf", "num_prompts": 9, "completed": 0,
 "request_throughput": 0, "p99_ttft_ms": 0})"),
      ElementsAre("m request_rate=4: request_throughput 2 1/s ^",
                  "m request_rate=4: p99_ttft 0.14 s", "m request_rate=4: failed_requests 1",
                  "m request_rate=inf: request_throughput failed",
                  "m request_rate=inf: p99_ttft failed", "m request_rate=inf: failed_requests 9"));
}

TEST(Readers, TritonHasADirectionOnlyWhereItsHeaderHasAUnit) {
  EXPECT_THAT(rows_in("tiles,stages,Triton (GB/s),Torch (jit) (GB/s)\n8.000000,2.000000,5.5,4.0\n"),
              ElementsAre("Triton tiles=8 stages=2: throughput 5.5e+09 B/s ^",
                          "Torch (jit) tiles=8 stages=2: throughput 4e+09 B/s ^"));
  EXPECT_THAT(rows_in("M,N,cuBLAS,Triton\n64.0,32.0,12.0,11.5\n"),
              ElementsAre("cuBLAS m=64 n=32: value 12 ?", "Triton m=64 n=32: value 11.5 ?"));
  EXPECT_THAT(refusal_of("M,tiles,Triton\n64.0,1.0,12.0\n64.0,2.0,13.0\n"),
              HasSubstr("out:3: an earlier row is for m=64 too"));
}

TEST(Readers, TritonBenchKeepsFailuresAndLeavesOutTheAverage) {
  EXPECT_THAT(
      rows_in("(M, N);hw_roofline;a-latency;b-gbps;b-accuracy\n"
              "(8, 8);900;0.5;3;0.0\n(9, 9);900;not supported;CUDA OOM;\naverage;900;1;2;0\n"),
      ElementsAre("a (8, 8): latency 0.0005 s", "b (8, 8): gbps 3e+09 B/s ^",
                  "b (8, 8): accuracy failed", "a (9, 9): latency skipped", "b (9, 9): gbps failed",
                  "b (9, 9): accuracy failed"));
}

TEST(Readers, TritonBenchTakesTheMedianOfATuple) {
  EXPECT_THAT(rows_in("x_val;add-latency;add-gbps\n4096;0.5;(40.0, 38.5, 44.25)\naverage;;\n"),
              ElementsAre("add 4096: latency 0.0005 s", "add 4096: gbps 4e+10 B/s ^"));
}

TEST(Readers, CutlassNeverTimesAWrongResult) {
  EXPECT_THAT(
      rows_in("CSV Results:\n\nProblem,Provider,OperationKind,Operation,Disposition,Status,m,n,C,"
              "beta,Bytes,Flops,Runtime,GB/s,GFLOPs\n"
              "1,CUTLASS,gemm,a,passed,success,8,4,f32:row,0,1,1,2.5,1,1\n"
              "2,CUTLASS,gemm,a,not_verified,success,8,4,f32:row,1,1,1,3,1,1\n"
              "1,cuBLAS,gemm,a,passed,success,8,4,f32:row,0,1,1,2,1,1\n"
              "1,CUTLASS,gemm,b,incorrect,success,8,4,f32:row,0,1,1,0.1,1,1\n"
              "1,CUTLASS,gemm,c,not_run,error_not_supported,8,4,f32:row,0,1,1,0,,\n"),
      ElementsAre("a m=8 n=4 beta=0: time 0.0025 s", "a m=8 n=4 beta=1: time 0.003 s",
                  "a m=8 n=4 (cuBLAS): time 0.002 s", "b m=8 n=4: time failed",
                  "c m=8 n=4: time skipped"));
}

TEST(Readers, PerfStatGivesASeriesForEachEvent) {
  EXPECT_THAT(
      rows_in("# started on Monday\n\n1.50,msec,task-clock,1500000,100.00,0.5,CPUs utilized\n"
              "75,,cpu/event=0x3c,umask=0/,0.44%,1500000,50.00,,\n,,,,,0.3,stalls\n"
              "<not supported>,,cycles,0,100.00,,\n"),
      ElementsAre("task-clock: time 0.0015 s", "cpu/event=0x3c,umask=0/: count 75",
                  "cycles: count skipped"));
  EXPECT_THAT(rows_in("1,50;msec;task-clock;1500000;100,00;;\n"),
              ElementsAre("task-clock: time 0.0015 s"));
}

TEST(Readers, TimeitAndABareNumberAreOneFigureEach) {
  const std::string timeit = "5000 loops, best of 5: 41.5 usec per loop\n";
  EXPECT_THAT(rows_in(timeit), ElementsAre("timeit: time 4.15e-05 s"));
  EXPECT_THAT(refusal_of(timeit + timeit), HasSubstr("out:2: this is a second result"));
  EXPECT_THAT(rows_in("0.53\n"), ElementsAre("result: time 0.53 s"));
  EXPECT_THAT(rows_in("1.5e3 req/s"), ElementsAre("result: throughput 1500 1/s ^"));
  EXPECT_THAT(refusal_of("1\n2\n"), HasSubstr("must be the whole output"));
  EXPECT_THAT(refusal_of("1,234"), HasSubstr("ambiguous"));
  EXPECT_THAT(read_partial_results("139\n").measurements, IsEmpty());
}

TEST(Readers, OtherColumnsOfATableAreParametersUnlessTheyDescribeTheRun) {
  EXPECT_THAT(
      rows_in("name,threads,run,value,stddev,date\nsort,1,1,8,0.1,Mon\nsort,1,2,6,0.2,Tue\n"
              "sort,16,1,2,0.3,Mon\nscan,1,1,5,0.1,Mon\n"),
      ElementsAre("sort threads=1: time 7 s x2", "sort threads=16: time 2 s", "scan: time 5 s"));
  EXPECT_THAT(refusal_of("sort,1024,0.53\n"), HasSubstr("out:1: this row has two numbers"));
  EXPECT_THAT(rows_in("resize,skipped,\nsort,12.5,us\n"),
              ElementsAre("resize: time skipped", "sort: time 1.25e-05 s"));
}

TEST(Readers, AWideTableHasAColumnForEachMetric) {
  EXPECT_THAT(rows_in("loading model, time elapsed\nname,size,latency_ms,accuracy,Speed (tok/s)\n"
                      "a,1,12.5,0.9,40\na,2,failed,,\n"),
              ElementsAre("a size=1: latency 0.0125 s", "a size=1: accuracy 0.9 ^",
                          "a size=1: speed 40 1/s ^", "a size=2: latency failed"));
  EXPECT_THAT(rows_in("| threads | time |\n| --- | ---: |\n| 4 | 2.5 |\n"),
              ElementsAre("threads=4: time 2.5 s"));
  EXPECT_THAT(rows_in("library,ns/op,B/op\nzlib,5,64\n"),
              ElementsAre("zlib: ns_op 5e-09 s", "zlib: b_op 64 B"));
  EXPECT_THAT(rows_in("Benchmark,Score,Score Error (99.9%),Unit\na,5,0.1,us/op\n"),
              ElementsAre("a: score 5e-06 s"));
}

TEST(Readers, APlainTableNeedsNoHeaderAndNoUnit) {
  EXPECT_THAT(
      rows_in("a,1.5\nb,900,us\nb,1.1,ms\nb,5,MB\nc,timeout\n"),
      ElementsAre("a: time 1.5 s", "b: time 0.001 s x2", "b: memory 5e+06 B", "c: time timeout"));
}

}  // namespace
}  // namespace perfsheriff::formats
