// What all formats share: files as people save them, logs around them, and damage.
#include "core/base/files.h"

#include "core/base/text.h"
#include "core/formats/formats.h"
#include "core/model/units.h"
#include "core/process/process.h"
#include "tests/core/formats/results.h"
#include "tests/support/paths.h"

namespace perfsheriff::formats {
namespace {

constexpr const char* kJson = R"({
  "context": {"executable": "C:\Users\me\bench.exe"},
  "benchmarks": [
    {"name": "café", "real_time": 1234.5, "time_unit": "ms"},
    {"name": "b", "real_time": 0.125, "time_unit": "ms"}
  ]
})";
constexpr const char* kCsv = "name,value,unit\ncafé,1234.5,ms\nb,0.125,ms\n";

auto is_the_clean_result() { return ElementsAre("café: time 1.2345 s", "b: time 0.000125 s"); }

std::string latin1(const std::string& text) { return replace_all(text, "é", "\xE9"); }

std::string utf16(const std::string& text, bool big_endian) {
  std::string bytes;
  for (const char letter : latin1(text))
    bytes += big_endian ? std::string{0, letter} : std::string{letter, 0};
  return bytes;
}

std::string gzip(const std::string& text) {
  return process::capture({.arguments = {"gzip"}, .input = text}).out;
}

TEST(SavedFiles, EncodingsLineEndsColoursAndLogsChangeNothing) {
  for (const std::string text : {kJson, kCsv}) {
    const std::string stamp = "2024-05-01T09:30:00.1234567Z ";
    for (const std::string& saved :
         {text, "\xEF\xBB\xBF" + text, replace_all(text, "\n", "\r\n"),
          replace_all(text, "\n", "\r"), "\xFF\xFE" + utf16(text, false),
          "\xFE\xFF" + utf16(text, true), utf16(text, false), latin1(text),
          replace_all(text, "name", "\x1B[1;32mname\x1B[0m"), gzip(text),
          stamp + replace_all(text, "\n", "\n" + stamp),
          "[INFO] using {\"n\": 1} and {\"broken\n{\"level\": \"info\"}\n" + text + "\ndone\n"}) {
      EXPECT_THAT(rows_in(saved), is_the_clean_result()) << saved;
    }
  }
}

TEST(SavedFiles, EachRowOfALogMayHaveItsOwnEncoding) {
  EXPECT_THAT(rows_in("caf\xE9 \x80,1,µs\né,2,\xB5s\n"),
              ElementsAre("café €: time 1e-06 s", "é: time 2e-06 s"));
}

TEST(SavedFiles, SpreadsheetsChangeNothing) {
  for (const char* saved : {
           "name;value;unit\ncafé;1234,5;ms\nb;0,125;ms\n",
           "name\tvalue\tunit\ncafé\t1.234,5\tms\nb\t0,125\tms\n",
           "name,value,unit\n\"café\",\"1,234.5\",ms\nb,1.25E-01,ms",
           "Values by name, May\n,,\n Name , VALUE , Unit,\n\ncafé, 1234.5 ,ms,\n,,\nb,0.125,ms,\n",
           "sep=;\nBenchmark;Value (ms)\ncafé;1 234,5\nBenchmark;Value (ms)\nb;0,125\n",
       }) {
    EXPECT_THAT(rows_in(saved), is_the_clean_result()) << saved;
  }
}

TEST(SavedFiles, OtherCellsSettleWhatAMarkMeans) {
  EXPECT_THAT(rows_in("name;value\na;1,234\nb;2,5\n"),
              ElementsAre("a: time 1.234 s", "b: time 2.5 s"));
  EXPECT_THAT(rows_in("name;value\na;1,234\nb;2.5\n"),
              ElementsAre("a: time 1234 s", "b: time 2.5 s"));
  EXPECT_THAT(rows_in("name;value\na;1.234\nb;2,5\n"),
              ElementsAre("a: time 1234 s", "b: time 2.5 s"));
}

TEST(SavedFiles, WhatIsAmbiguousIsRefusedWithItsLine) {
  EXPECT_THAT(refusal_of("name;value\na;2\nb;1,234\n"), HasSubstr("out:3: '1,234' is ambiguous"));
  EXPECT_THAT(refusal_of("name,value\na,1,5\n"), HasSubstr("out:2: this row has 3 cells"));
  EXPECT_THAT(refusal_of("name,value,unit\na,1,5\n"), HasSubstr("out:2: the unit '5' is a number"));
  EXPECT_THAT(refusal_of("name,value\na,1\nb 2\nc,3\n"), HasSubstr("out:3: 'b 2' is not a row"));
  EXPECT_THAT(refusal_of("name,value\na,1..2\n"), HasSubstr("out:2: '1..2' is not a number"));
  EXPECT_THAT(refusal_of("name,value\n"), HasSubstr("out:1: there are no rows"));
}

TEST(SavedFiles, ALocalesCommaInJsonIsNeverReadAsOne) {
  const std::string message =
      refusal_of(replace_all(kJson, "\"b\",", "\"b\", \"iterations\": 1,000,"));
  EXPECT_THAT(message, HasSubstr("out:5: a number holds a comma"));
  EXPECT_THAT(message, HasSubstr("LC_ALL=C"));
  EXPECT_THAT(refusal_of(replace_all(kJson, "}\n  ]", "},\n  ]")),
              HasSubstr("out:5: nothing follows this comma"));
}

TEST(SavedFiles, NumbersThatAreNotFiniteAreDroppedWithAReason) {
  for (const char* token : {"NaN", "-nan", "inf", "Infinity", "-Infinity", "1e999", "null"}) {
    const Results results =
        read_results(fmt::format(R"({{"measurements": [{{"name": "a", "samples": [1, {0}, 3]}},
                                          {{"name": "NaN", "value": {0}}}]}})",
                                 token),
                     "out");
    EXPECT_THAT(rows_of(results), ElementsAre("a: time 2 s x2", "NaN: time failed")) << token;
    EXPECT_THAT(results.measurements[0].reason, HasSubstr("not a finite number"));
  }
}

TEST(SavedFiles, JsonThatIsCutAnywhereIsRefused) {
  const std::string whole = kJson;
  const std::string earlier = R"({"measurements": [{"name": "z", "value": 1}]})"
                              "\n";
  for (std::size_t size = 1; size < whole.size(); ++size) {
    EXPECT_THAT(refusal_of(whole.substr(0, size)), HasSubstr("cut off")) << size;
    EXPECT_THAT(refusal_of(earlier + whole.substr(0, size)), HasSubstr("cut off")) << size;
  }
}

TEST(SavedFiles, OtherFormatsThatAreCutAreRefused) {
  const std::string packed = gzip(kJson);
  for (const std::string& cut : std::vector<std::string>{
           packed.substr(0, packed.size() / 2), packed.substr(0, packed.size() - 4),
           "\xFF\xFE" + utf16(kCsv, false) + "x", "name,value,unit\na,1,ms\nb",
           "name,value,unit\na,1,ms\nb,12", "name,value\na,1\n\"b,2",
           "dev,name,batch_size,speedup,abs_latency\ncuda,a,1,1.",
           "BenchmarkA-8 1 5 ns/op\nBenchmarkB-8 1 12", "BenchmarkA-8 1 5 ns/o",
           "Benchmark Time CPU Iterations\na 1 ns 1 ns 5\nb 12", "9 loops, best of 5: 41.3 us",
           "5,,faults,10,100.00,,\n71,,cyc",
           "test a ... bench: 5 ns/iter (+/- 1)\ntest b ... bench: 1,2", "a time: [1 ns 2 ns 3",
           "<Catch2TestRun><BenchmarkResults name='a'><mean value='1'/></BenchmarkResults>\n"}) {
    EXPECT_THAT(refusal_of(cut), HasSubstr("cut off")) << cut;
  }
}

TEST(SavedFiles, WhatACrashedRunCompletedIsSalvaged) {
  const std::string whole = kJson;
  const std::size_t first_row_end = whole.find("},\n    {") + 1;
  const std::size_t second_row_end = whole.find("}\n  ]") + 1;
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    const std::size_t complete = size >= second_row_end ? 2 : size >= first_row_end ? 1 : 0;
    EXPECT_EQ(read_partial_results(whole.substr(0, size)).measurements.size(), complete) << size;
  }
  EXPECT_THAT(
      rows_of(read_partial_results(whole.substr(0, first_row_end) + "Segmentation fault\n")),
      ElementsAre("café: time 1.2345 s"));
  EXPECT_THAT(rows_of(read_partial_results("name,value\na,1\nb,12")), ElementsAre("a: time 1 s"));
}

TEST(SavedFiles, SeveralDocumentsAreAllReadButMayNotShareAName) {
  const std::string ours = R"({"measurements": [{"name": "z", "value": 1}]})";
  EXPECT_THAT(rows_in(ours + kJson + "\nBenchmarkA 1 5 ns/op\n"),
              ElementsAre("z: time 1 s", "café: time 1.2345 s", "b: time 0.000125 s",
                          "BenchmarkA: time 5e-09 s"));
  EXPECT_THAT(refusal_of(ours + "\n" + ours),
              HasSubstr("out:2: 'z' is in this document and in an earlier one"));
}

TEST(SavedFiles, WhatHoldsNoResultsSaysSo) {
  EXPECT_THAT(refusal_of(" \n"), HasSubstr("it is empty"));
  EXPECT_THAT(refusal_of("hello\n{\"a\": 1}"),
              HasSubstr("out:2: there are no results in a known format"));
  EXPECT_THAT(refusal_of("{\"measurements\": " + std::string(200'000, '[')), HasSubstr("out:1:"));
  EXPECT_THAT(error_of([] { read_results(kCsv, "out", "jmh"); }), HasSubstr("in the format 'jmh'"));
  EXPECT_THAT(error_of([] { read_results(kCsv, "out", "hyperfin"); }),
              HasSubstr("Did you mean 'hyperfine'"));
}

TEST(SavedFiles, ARefusalNamesTheToolAndWhatWouldHelp) {
  EXPECT_THAT(refusal_of("Benchmark 1: ls\n  Time (mean ± σ):  1.0 ms ± 0.1 ms\n"),
              HasSubstr("out:2: there are no results to read in this output of hyperfine. Add "
                        "--export-json"));
  EXPECT_THAT(refusal_of("name,iterations,real_time,cpu_time,time_unit\na,1,5,5,ns\n"),
              HasSubstr("--benchmark_format=json"));
  EXPECT_THAT(refusal_of("name,eager,compiled\na,1,2\n"), HasSubstr("one 'value'"));
}

TEST(SavedFiles, ALogLineIsNoResult) {
  EXPECT_THAT(rows_in(std::string(R"({"config": {"rate": {"value": 0.1}}})") + "\n" + kCsv),
              is_the_clean_result());
  EXPECT_THAT(refusal_of("Step 1, failed\nbye\n"), HasSubstr("no results"));
}

TEST(SavedFiles, AConsoleTableBesideOtherResultsIsOnlyALog) {
  const std::string console = "Benchmark Time CPU Iterations\nb 125 us 124 us 56\n";
  EXPECT_THAT(rows_in(console + kJson), is_the_clean_result());
  EXPECT_THAT(read_partial_results(console, "auto", TextRole::Log).measurements, IsEmpty());
}

TEST(SavedFiles, OurOwnOutputReadsBackTheSame) {
  const std::string name = std::string(300, 'x') + "/|<T>`@a #1\\";
  const Results results = read_results(
      fmt::format("name,value,unit\n{0}1,1,ops/s\n{0}2,2,MB\n{0}2,4,MB\nc,pass,\nd,nan,\n", name),
      "out");
  ASSERT_EQ(results.measurements.size(), 4);
  const Scratch scratch;
  {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
        std::fopen((scratch / "a").c_str(), "w"), std::fclose);
    write_results(file.get(), results);
  }
  EXPECT_EQ(rows_of(read_results_file(scratch / "a")), rows_of(results));
  EXPECT_THAT(read_file(scratch / "a"), Not(HasSubstr("nan")));
}

TEST(SavedFiles, AFormulaStaysTextInACsv) {
  EXPECT_EQ(csv_cell("=cmd()"), "'=cmd()");
  EXPECT_EQ(csv_cell(" @a,\"b\""), "\"' @a,\"\"b\"\"\"");
  EXPECT_EQ(csv_cell("a-b"), "a-b");
}

TEST(Units, SpellingsBecomeBaseUnits) {
  const auto base = [](std::string_view text) {
    const Unit unit = parse_unit(text);
    return fmt::format("{:g} {}", unit.to_base(1), unit.base);
  };
  for (const auto& [text, expected] :
       std::map<std::string, std::string>{{"µs/op", "1e-06 s"},
                                          {"Milliseconds", "0.001 s"},
                                          {"s/it", "1 s"},
                                          {"min", "60 s"},
                                          {"KiB", "1024 B"},
                                          {"B/op", "1 B"},
                                          {"MB/sec", "1e+06 B/s"},
                                          {"Gbps", "1.25e+08 B/s"},
                                          {"ops/us", "1e+06 1/s"},
                                          {"Melem/s", "1e+06 1/s"},
                                          {"tokens/s", "1 1/s"},
                                          {"GFLOPS", "1e+09 1/s"},
                                          {"requests per minute", "0.0166667 1/s"},
                                          {"allocs/op", "1 allocs/op"},
                                          {"Mb/s", "125000 B/s"},
                                          {"mb/s", "1e+06 B/s"},
                                          {"MBps", "1e+06 B/s"},
                                          {"Kibit", "128 B"},
                                          {"krows/s", "1000 1/s"},
                                          {"M widgets/s", "1e+06 1/s"},
                                          {"Messages/s", "1 1/s"},
                                          {"Mwidgets/s", "1 Mwidgets/s"},
                                          {"TOPS", "1e+12 1/s"},
                                          {"us/day", "1000 ns/day"},
                                          {"ms/frame", "0.001 s"}}) {
    EXPECT_EQ(base(text), expected) << text;
  }
}

TEST(Units, OnlyAUnitThatIsNotRecognisedLeavesTheDirectionUnknown) {
  EXPECT_THAT(
      rows_in("md,50,ns/day\nserver,3,errors/s\nhandle_errors,3,req/s\nrun,4,J\n"
              "pack,5,B/row\nfrob,6,widgets\nthroughput,7,widgets\nbusy,8,%\n"),
      ElementsAre("md: throughput 50 ns/day ^", "server: value 3 errors/s",
                  "handle_errors: throughput 3 1/s ^", "run: value 4 J", "pack: value 5 B/row",
                  "frob: value 6 widgets ?", "throughput: value 7 widgets ^", "busy: value 8 %"));
}

TEST(Units, ARateForEachDeviceIsStillARate) {
  EXPECT_THAT(rows_in("a,4,tokens/sec/gpu\ntokens_per_sec_per_gpu,4\nb,4,TFLOPS/gpu\n"
                      "c,4,dropped frames/s\n"),
              ElementsAre("a: throughput 4 tokens/sec/gpu ^",
                          "tokens_per_sec_per_gpu: throughput 4 tokens/sec/gpu ^",
                          "b: throughput 4 TFLOPS/gpu ^", "c: value 4 dropped frames/s"));
}

TEST(Units, ABareValueIsSecondsUnlessItsNameEndsWithAUnit) {
  EXPECT_THAT(rows_in("tokens_per_second,4\nlatency_ms_p99,4\npeakMemoryMiB,4\nload (us),4\n"
                      "errors_per_sec,4\nhit_rate,4\nheapMb,4\n"),
              ElementsAre("tokens_per_second: throughput 4 1/s ^", "latency_ms_p99: time 0.004 s",
                          "peakMemoryMiB: memory 4.1943e+06 B", "load (us): time 4e-06 s",
                          "errors_per_sec: value 4 errors/s", "hit_rate: value 4 ^",
                          "heapMb: memory 4e+06 B"));
  for (const std::string name : {"parse_bytes", "sleep_10_ms", "find_min", "lookup[us]",
                                 "cache_hit", "orders_per_day", "copy/mb", "word_count"}) {
    EXPECT_THAT(rows_in(name + ",4\n"), ElementsAre(name + ": time 4 s"));
  }
  EXPECT_THAT(rows_in(R"({"measurements": [{"name": "a", "metric": "latency_ms", "value": 4},
    {"name": "score_all", "value": 4}, {"name": "b", "metric": "throughput", "value": 4}]})"),
              ElementsAre("a: latency_ms 0.004 s", "score_all: time 4 s", "b: throughput 4 ^"));
}

TEST(Units, ValuesAndChangesReadAsPeopleSayThem) {
  EXPECT_EQ(format_value(0.04512, "s"), "45.1 ms");
  EXPECT_EQ(format_value(0.0009999, "s"), "1.00 ms");
  EXPECT_EQ(format_value(1.3e9, "B"), "1.21 GiB");
  EXPECT_EQ(format_value(12, ""), "12");
  EXPECT_EQ(describe_change(0.0009, 0.0011, "s"), "22.2% slower");
  EXPECT_EQ(describe_change(100, 50, "1/s"), "50.0% slower");
  EXPECT_EQ(describe_change(100, 124, "B"), "24.0% more");
  EXPECT_EQ(describe_change(0, 3, ""), "+3");
  EXPECT_EQ(describe_change(0, 0, ""), "no change");
}

}  // namespace
}  // namespace perfsheriff::formats
