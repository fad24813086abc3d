// The runner compares the machine code of two real builds, with the real tools.

#include <algorithm>

#include "core/base/text.h"
#include "tests/runner/rig.h"
#include "tests/support/expect.h"

namespace perfsheriff {
namespace {

// It has a jump table, variables, strings, a cold part, a clone and a template.
constexpr const char* kProgram = R"cpp(
#include <cstdio>
#include <stdexcept>
  int table[100];
  static int hidden[50];
  thread_local int calls;
  __attribute__((noinline)) static int scaled(int* p, int k) { return *p * k + hidden[*p]; }
  template <class T>
  __attribute__((noinline)) T half(T x) {
    return x * 0.37;
  }
  int pick(int x) {
    if (x < 0) throw std::runtime_error("negative");
    ++calls;
    switch (x) {
      case 0:
        return std::puts("zero");
      case 1:
        return scaled(&x, 3) + hidden[table[x]]++;
      case 2:
        return std::printf("%d", x);
      case 3:
        return table[3];
      case 4:
        return half<float>(table[5]);
      case 5:
        return 99;
    }
    return scaled(&x, 3);
  }
  int main(int count, char**) { return pick(count); }
)cpp";
constexpr const char* kUnused = R"cpp(
  int more[2000] = {1};
  thread_local long more_calls[8] = {1};
  const char* unused(int x) { return more[x] + more_calls[x] ? "some more text" : "and more"; }
)cpp";

class MachineCode : public ::testing::Test {
 protected:
  // Builds each text, as the file `source`.
  CodeComparison compare(const std::string& build, const std::string& before,
                         const std::string& after, const std::string& glob = "out") {
    rig.job.builds.clear();
    rig.job.workloads.clear();
    for (const std::string& text : {before, after}) rig.build(build, {.files = {{source, text}}});
    Workload& workload = rig.workload("./out");
    workload.profile = profile;
    if (!glob.empty()) workload.binaries = {glob};
    rig.job.profile = !profile.empty();
    rig.job.rounds = profile.empty() ? 0 : 2;
    rig.job.compares_code = true;
    const JobResult result = rig.run();
    for (const BuildOutcome& outcome : result.builds) EXPECT_EQ(outcome.reason, "");
    return result.code.value();
  }

  static std::vector<std::string> changed(const CodeComparison& code) {
    std::vector<std::string> names;
    for (const CodeDifference& one : code.functions) {
      if (one.change == CodeChange::Instructions) names.push_back(one.name);
    }
    return names;
  }

  Rig rig;
  std::string source = "a.cpp";
  std::string profile;
};

class MachineCodeOfEachKind : public MachineCode,
                              public ::testing::WithParamInterface<const char*> {};

TEST_P(MachineCodeOfEachKind, HasOnlyMovedAfterAnUnusedFunctionIsAdded) {
  const CodeComparison code = compare(GetParam(), kProgram, std::string(kUnused) + kProgram);
  EXPECT_THAT(changed(code), IsEmpty());
  EXPECT_THAT(code.remarks, IsEmpty());
  EXPECT_EQ(code.overall, CodeChange::Moved);
  EXPECT_EQ(std::ranges::count(code.functions, "pick", &CodeDifference::name), 1);
}

INSTANTIATE_TEST_SUITE_P(Files, MachineCodeOfEachKind,
                         ::testing::Values("c++ -O2 -fpie -pie a.cpp -o out",
                                           "c++ -O2 -fno-pie -no-pie a.cpp -o out",
                                           "c++ -O2 -fPIC -shared a.cpp -o out",
                                           "c++ -O2 -c a.cpp -o out",
                                           "c++ -O2 -c a.cpp && ar rc out a.o"));

TEST_F(MachineCode, LaysAChangeInACloneToItsFunctionAlone) {
  const CodeComparison code =
      compare("c++ -O2 a.cpp -o out", kProgram, replace_all(kProgram, "k + hidden", "k / hidden"));
  EXPECT_THAT(changed(code), ::testing::Contains("scaled"));
  EXPECT_THAT(changed(code), Not(::testing::Contains("half<float>")));
  const CodeDifference& scaled = code.functions.at(0);
  EXPECT_EQ(scaled.before->divisions, 0);
  EXPECT_EQ(scaled.after->divisions, 1);
  EXPECT_THAT(scaled.excerpt, ::testing::ContainsRegex("\\+ [isu]div"));
}

TEST_F(MachineCode, SeesLostVectorsAndACallThatIsNoLongerInlined) {
  const std::string text =
      "static float one(float x) { return x * 3 + 1; }\n"
      "void all(float* v, int n) { for (int i = 0; i < n; ++i) v[i] = one(v[i]); }\n";
  const CodeComparison code =
      compare("c++ -O3 -c a.cpp -o out", text, "__attribute__((noinline)) " + text);
  ASSERT_THAT(changed(code), ElementsAre("all"));
  const CodeDifference& all = code.functions[0];
  EXPECT_EQ(all.before->vector_bits, 128);
  EXPECT_EQ(all.after->vector_bits, 0);
  EXPECT_THAT(all.new_calls, ElementsAre("one"));
}

TEST_F(MachineCode, IsTheSameAfterAChangeInData) {
  const CodeComparison code =
      compare("c++ -O2 a.cpp -o out", kProgram, replace_all(kProgram, "zero", "none"));
  EXPECT_EQ(code.overall, CodeChange::None);
  EXPECT_THAT(code.functions, IsEmpty());
}

TEST_F(MachineCode, RemarksOnAStrippedFileAndOnAGlobThatMatchesNoBinary) {
  const std::string moved = std::string(kUnused) + kProgram;
  CodeComparison code = compare("c++ -O2 -s -fPIC -shared a.cpp -o out", kProgram, moved);
  EXPECT_THAT(code.remarks, ElementsAre(HasSubstr("out is stripped")));
  EXPECT_GT(code.moved, 0);
  EXPECT_EQ(code.overall, std::nullopt);

  code = compare("ln -s /bin/sh out", "", "", "*");
  EXPECT_THAT(code.remarks, ElementsAre("no binary matches *"));
}

TEST_F(MachineCode, RemarksOnADamagedFileAndOnAMissingTool) {
  const std::string build = "c++ -c a.cpp; head -c 100 a.o > out";
  EXPECT_THAT(compare(build, "", "int x;").remarks,
              ElementsAre(HasSubstr("out was not compared: objdump exited")));

  // The builds are in the cache by now, so the runner needs no compiler.
  fs::create_directory(rig.scratch / "bin");
  for (const char* tool : {"bash", "git"}) {
    fs::create_symlink(process::find_program(tool).value(), rig.scratch / "bin" / tool);
  }
  rig.environment["PATH"] = rig.scratch / "bin";
  EXPECT_THAT(rig.run().code.value().remarks, ElementsAre(HasSubstr("objdump is not installed")));
}

TEST_F(MachineCode, TakesTheHotFunctionsAndTheirBinariesFromTheProfile) {
  if (!process::find_program("perf")) GTEST_SKIP() << "perf is not installed";
  profile = "perf";
  const std::string text = R"cpp(
    int cold(int x) { return x + 1; }
    namespace app {
    template <class T>
    __attribute__((noinline)) T spin(T x) {
      for (long turn = 0; turn < 30000000; ++turn) {
        x = x * 5 + 1;
        asm volatile("" : "+r"(x));
      }
      return x;
    }
    }  // namespace app
    int main() { app::spin(1U); }
  )cpp";
  const std::string changed_cold =
      R"(asm(".text; .skip 32");)" + replace_all(text, "return x + 1;", "return 7 / x;");
  // The second padding makes more code than is ever disassembled whole.
  for (const char* padding : {"16", "9000000"}) {
    const std::string pad = fmt::format("asm(\".text; .skip {}\");\n", padding);
    const CodeComparison code = compare("c++ -O2 a.cpp -o out", pad + text, pad + changed_cold, "");
    EXPECT_EQ(code.overall, CodeChange::Moved) << padding;
    ASSERT_EQ(code.functions.size(), 1);
    EXPECT_EQ(code.functions[0].name, "app::spin<unsigned int>");
    EXPECT_EQ(code.functions[0].binary, "out");
  }
}

TEST_F(MachineCode, ReadsRust) {
  if (!process::find_program("rustc")) GTEST_SKIP() << "rustc is not installed";
  rig.environment.erase("HOME");  // rustup finds its toolchain there.
  source = "app.rs";
  const std::string text =
      "#[inline(never)] pub fn mix(a: u64, b: u64) -> u64 { a * (b | 1) }\n"
      "#[inline(never)] pub fn other(a: u64) -> u64 { mix(a, a + 7) + 1 }\n";
  const CodeComparison code = compare("rustc -O --crate-type=lib --emit=obj app.rs -o out", text,
                                      replace_all(text, "a * (", "a / ("));
  EXPECT_THAT(changed(code), ElementsAre("app::mix"));
}

TEST_F(MachineCode, NamesOnlyTheKernelsThatChanged) {
  if (!process::find_program("nvcc") || !process::find_program("cuobjdump") ||
      !process::find_program("nvdisasm")) {
    GTEST_SKIP() << "nvcc, cuobjdump or nvdisasm is not installed";
  }
  source = "a.cu";
  const std::string text = R"cuda(
    __global__ void fill(float* x) { x[threadIdx.x] = 2; }
    __global__ void damp(float* x) { x[threadIdx.x] = x[threadIdx.x] * 0.9f + 0.1f; }
    namespace { template <class T> __global__ void copy(T* x) { x[threadIdx.x] = x[blockIdx.x]; } }
    void launch(float4* x) { copy<<<1, 1>>>(x); }
  )cuda";
  const CodeComparison code =
      compare("nvcc -arch=sm_80 -c a.cu -o out", text, replace_all(text, "0.9f", "0.9"));
  EXPECT_THAT(code.remarks, IsEmpty());
  ASSERT_EQ(code.functions.size(), 1);
  const CodeDifference& damp = code.functions[0];
  EXPECT_EQ(damp.name, "damp");
  EXPECT_EQ(damp.architecture, "sm_80");
  EXPECT_EQ(damp.before->double_instructions, 0);
  EXPECT_GT(damp.after->double_instructions, 0);

  const CodeComparison cubin =
      compare("nvcc -arch=sm_80 -cubin a.cu -o out", text, replace_all(text, "0.9f", "0.9"));
  EXPECT_THAT(cubin.remarks, IsEmpty());
  EXPECT_THAT(changed(cubin), ElementsAre("damp"));
}

TEST_F(MachineCode, OnlyTheExtraBuildsGetALayoutSeedAndTheyAreNotKept) {
  const Build shared = rig.build(R"(echo "${PERFSHERIFF_LAYOUT_SEED-unset}" > seed)");
  rig.job.builds.push_back(shared);
  rig.job.builds.back().revision.layout_seed = "123";
  rig.environment["PERFSHERIFF_LAYOUT_SEED"] = "7";
  rig.job.pass_env.emplace_back("PERFSHERIFF_LAYOUT_SEED");
  rig.workload("cat seed");
  const JobResult result = rig.run();
  ASSERT_EQ(result.runs.size(), 2);
  for (const perfsheriff::Run& run : result.runs) {
    EXPECT_THAT(read_file(run.log), HasSubstr(run.build == 0 ? "unset" : "123"));
  }
  EXPECT_THAT(result.kept_builds, ElementsAre(key_of(shared)));
}

}  // namespace
}  // namespace perfsheriff
