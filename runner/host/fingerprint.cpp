#include "runner/host/fingerprint.h"

#include <cstdlib>
#include <set>

#include <sys/stat.h>

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/process/kernel_files.h"
#include "core/process/process.h"
#include "runner/host/settings.h"

namespace perfsheriff {
namespace {

constexpr auto kVariables =
    names("CC", "CFLAGS", "CPPFLAGS", "CXX", "CXXFLAGS", "DEBUG", "GLIBC_TUNABLES", "GOFLAGS",
          "GOMAXPROCS", "GOMP_CPU_AFFINITY", "KMP_AFFINITY", "LDFLAGS", "LD_PRELOAD", "MALLOC_CONF",
          "MKLDNN_VERBOSE", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "OMP_PROC_BIND", "ONEDNN_VERBOSE",
          "OPENBLAS_NUM_THREADS", "PYTHONHASHSEED", "PYTORCH_JIT_LOG_LEVEL", "RUSTFLAGS");
constexpr auto kToolchainFacts = names("compiler", "$CC", "$CFLAGS", "$CPPFLAGS", "$CXX",
                                       "$CXXFLAGS", "$DEBUG", "$GOFLAGS", "$LDFLAGS", "$RUSTFLAGS");

std::string ask_version(const fs::path& program) {
  const Captured answer = capture({.arguments = {program, "--version"}, .timeout = 30s});
  const std::string line = answer.out.substr(0, answer.out.find('\n'));
  return answer.status == 0 && !trim(line).empty() ? line : "unknown";
}

// Remembered for as long as the program's file is the same.
std::string version_of(std::string_view name, const std::optional<fs::path>& memory) {
  const auto program = name.starts_with('/') ? fs::path(name) : find_program(name);
  struct stat facts{};
  if (!program || ::stat(program->c_str(), &facts) != 0) return {};
  if (!memory) return ask_version(*program);
  // And for a day at most: an upgrade does not change a wrapper such as ccache's.
  const auto day = std::chrono::floor<std::chrono::days>(system_clock().now().time_since_epoch());
  const std::string identity =
      fmt::format("{} {} {} {}\n", facts.st_ino, facts.st_size, facts.st_mtime, day.count());
  const fs::path file = *memory / short_hash(program->string());
  const std::string known = read_kernel_file(file).value_or("");
  if (known.starts_with(identity)) return known.substr(identity.size());
  std::string version = ask_version(*program);
  write_file(file, identity + version);
  return version;
}

void add_gpus(const Testbed& testbed, Facts& facts) {
  std::set<std::string> models;
  for (const Gpu& gpu : testbed.gpus) models.insert(gpu.name());
  facts["gpu"] = join(std::vector(models.begin(), models.end()), ", ");
  if (!testbed.gpus.empty()) facts["driver"] = testbed.gpus[0].driver();
}

}  // namespace

Facts fingerprint_of(const Testbed& testbed, const std::optional<fs::path>& memory) {
  const Host& host = testbed.host;
  const Processor processor = read_processor(host);
  const char* compiler = std::getenv("CXX");
  Facts facts{
      {"cpu", processor.model},
      {"microcode", processor.microcode},
      {"cores", std::to_string(testbed.cores.size())},
      {"kernel", host.read("proc/sys/kernel/osrelease").value_or("")},
      {"governor", host.read(governor_file(testbed.cores.best().at(0).cpu)).value_or("")},
      {"huge_pages", chosen_word(host.read(kHugePagesFile).value_or(""))},
      {"hypervisor", hypervisor_of(host, processor)},
      {"compiler", version_of(compiler != nullptr ? split(compiler, ' ').front() : "c++", memory)}};
  if (const auto turbo = find_turbo(host)) facts["turbo"] = turbo->on ? "on" : "off";
  if (const auto smt = host.read(kSmtActiveFile)) facts["smt"] = *smt == "1" ? "on" : "off";
  add_gpus(testbed, facts);
  for (const std::string_view name : kVariables) {
    if (const char* value = std::getenv(std::string(name).c_str())) {
      facts[fmt::format("${}", name)] = value;
    }
  }
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  return facts;
}

std::string toolchain_of(const Facts& fingerprint) {
  std::string text;
  for (const std::string_view name : kToolchainFacts) {
    const auto fact = fingerprint.find(std::string(name));
    if (fact != fingerprint.end()) text += fact->second;
    text += '\0';
  }
  return short_hash(text);
}

}  // namespace perfsheriff
