#include "core/formats/samples.h"

#include <fmt/core.h>

#include "tests/support/expect.h"

namespace perfsheriff::formats {
namespace {

// A line for each node, indented by its depth, with its milliseconds.
std::string outline(const CallTreeBuilder& calls, std::size_t limit = 100) {
  std::string text;
  for (const CallNode& node : calls.tree(limit)) {
    text += fmt::format("{:{}}{} {:g}\n", "", node.depth, node.name, node.seconds * 1e3);
  }
  return text;
}

TEST(PerfReport, LeavesOutTheStackEventAndPySpy) {
  std::vector<std::string> names;
  for (const ProfileEntry& entry :
       read_perf_report("# Samples: 9  of event 'cpu-clock/freq=2999,call-graph=no/'\n"
                        " 2000000 \tbench  \tbench    \t[.] sum.isra.0 \t-  -\n"
                        " 1000000 \tbench  \tlibm.so.6\t[.] 0x0000000000001234\n"
                        " 1000000 \tbench  \t[kernel.kallsyms]\t[k] read\n"
                        " 1000000 \tpy-spy \tlibc.so.6\t[.] malloc\n\n"
                        "# Samples: 2  of event 'stacks'\n"
                        " 2000000 \tbench  \tbench    \t[.] sum\n")
           .entries) {
    names.push_back(fmt::format("{} {:g}", entry.name, entry.self_seconds * 1e3));
  }
  EXPECT_THAT(names, ElementsAre("sum 2", "libm.so.6 (no symbols) 1", "read [kernel] 1"));
}

TEST(PerfReport, SumsTheTimeOfProgramsThatRunPython) {
  const PerfReport report = read_perf_report(
      "1000000\tpytest\tpython3\t[.] _PyEval_EvalFrameDefault\n"
      "2000000\tpytest\tlibc.so.6\t[.] malloc\n"
      "4000000\tbash\tlibc.so.6\t[.] malloc\n");
  EXPECT_DOUBLE_EQ(report.interpreter_seconds, 1e-3);
  EXPECT_DOUBLE_EQ(report.python_seconds, 3e-3);
}

TEST(PerfScript, SumsStacksAndKeepsTheLargestNodes) {
  const PerfStacks stacks = read_perf_script(
      "my bench    2000000     stacks:u: \n"
      "\t  124c f<void (int)>::operator() (/a (b)/bench)\n"
      "\t  11bb walk.part.0 (/a (b)/bench)\n"
      "\t  11cc walk (/a (b)/bench)\n"
      "\t  1077 main (/a (b)/bench)\n"
      "\tffffffffffffffff [unknown] ([unknown])\n\n"
      "   my bench 333444 cpu-clock/freq=2999,call-graph=no/:  55ebe772d24c main (/a (b)/bench)\n"
      "my bench    1000000     stacks:u: \n"
      "\tffffffff823e9675 read ([kernel.kallsyms])\n"
      "\t  9000 [unknown] (/lib/libc.so.6)\n"
      "\t  1078 main (/a (b)/bench)\n\n"
      "py-spy      1000000     stacks:u: \n"
      "\t  1000 main (/bin/py-spy)\n");
  EXPECT_EQ(outline(stacks.calls),
            "main 3\n libc.so.6 (no symbols) 1\n  read [kernel] 1\n walk 2\n"
            "  f<void (int)>::operator() 2\n");
  EXPECT_EQ(outline(stacks.calls, 2), "main 3\n walk 2\n");
  EXPECT_EQ(stacks.places.at("walk").binary, "/a (b)/bench");
  EXPECT_EQ(stacks.places.at("walk").offset, 0x11bbU);
}

TEST(PerfScript, StartsAStackAtMainHoweverFarItWasUnwound) {
  const std::string sample = "bench 1000000 stacks:\n";
  const std::string up_to_libc =
      "\t118c work (/bench)\n\t105d main (/bench)\n\t27249 [unknown] (/lib/libc.so.6)\n";
  const PerfStacks stacks = read_perf_script(
      sample + up_to_libc + sample + up_to_libc +
      "\t27304 __libc_start_main (/lib/libc.so.6)\n\t10a0 _start (/bench)\n" + sample +
      "\tffffffff823e9675 fault ([kernel.kallsyms])\n\t9000 malloc (/lib/libc.so.6)\n");
  EXPECT_EQ(outline(stacks.calls), "main 2\n work 2\nmalloc 1\n fault [kernel] 1\n");
}

TEST(PySpy, NamesFunctionsByTheirFileInTheCheckout) {
  const PythonStacks stacks = read_py_spy(
      "process 1:\"bash -c a; b (c)\";process 2:\"python\";<module> (/w/app/run.py);"
      "Net.step (/w/app/run.py:7);dumps (/usr/lib/json.py) 3\n"
      "process 1:\"bash -c a; b (c)\";process 2:\"python\" 5\n"
      "process 1:\"python\";call (/usr/lib/subprocess.py) 9\n"
      "process 1:\"python\";process 2:\"python\";<module> (/w/app/run.py) 1\n",
      1e-3, [](std::string_view file) {
        return std::string(file.starts_with("/w/") ? file.substr(3) : "");
      });
  EXPECT_EQ(outline(stacks.calls),
            "app/run.py: <module> 4\n app/run.py: Net.step 3\n  json.py: dumps 3\n");
  ASSERT_EQ(stacks.entries.size(), 3U);
  EXPECT_EQ(stacks.entries[1].source, "app/run.py");
  EXPECT_EQ(stacks.entries[1].self_seconds, 0);
  EXPECT_DOUBLE_EQ(stacks.entries[2].self_seconds, 3e-3);
}

}  // namespace
}  // namespace perfsheriff::formats
