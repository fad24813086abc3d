#include "runner/host/fingerprint.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <cstring>
#include <set>

#include <sys/stat.h>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/process/linux.h"
#include "core/process/process.h"
#include "runner/host/host.h"

namespace perfsheriff::runner {
namespace {

constexpr auto kVariables =
    names("CC", "CFLAGS", "CPPFLAGS", "CXX", "CXXFLAGS", "DEBUG", "GLIBC_TUNABLES", "GOFLAGS",
          "GOMAXPROCS", "GOMP_CPU_AFFINITY", "KMP_AFFINITY", "LDFLAGS", "LD_PRELOAD", "MALLOC_CONF",
          "MKLDNN_VERBOSE", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "OMP_PROC_BIND", "ONEDNN_VERBOSE",
          "OPENBLAS_NUM_THREADS", "PYTHONHASHSEED", "PYTORCH_JIT_LOG_LEVEL", "RUSTFLAGS");
constexpr auto kToolchainFacts = names("compiler", "$CC", "$CFLAGS", "$CPPFLAGS", "$CXX",
                                       "$CXXFLAGS", "$DEBUG", "$GOFLAGS", "$LDFLAGS", "$RUSTFLAGS");

struct Tool {
  std::string_view program;
  std::string_view triggers;  // Command words and checkout files that imply this tool.
  std::string_view version_argument = "--version";
};
constexpr std::array<Tool, 11> kTools{{{"cc", "cc make cmake Makefile CMakeLists.txt"},
                                       {"gcc", "gcc"},
                                       {"g++", "g++"},
                                       {"clang", "clang"},
                                       {"clang++", "clang++"},
                                       {"nvcc", "nvcc"},
                                       {"python", "pip pip3 pytest asv pyproject.toml setup.py"},
                                       {"rustc", "rustc cargo Cargo.toml"},
                                       {"go", "go go.mod", "version"},
                                       {"node", "node npm package.json"},
                                       {"javac", "javac mvn gradle pom.xml build.gradle"}}};

// Returns the first line of output that contains a dot, because nvcc starts with its name and a
// copyright notice.
std::string query_version(const fs::path& program, std::string_view argument = "--version") {
  // Run in "/": this is outside the sandbox, and a checkout's rust-toolchain.toml could name any
  // program.
  const process::CommandResult answer =
      process::capture({.arguments = {fs::absolute(program), std::string(argument)},
                        .directory = "/",
                        .timeout = 30s});
  const std::vector<std::string_view> lines = split(answer.out, '\n');
  if (answer.status != 0 || lines.empty() || trim(lines[0]).empty()) return "unknown";
  const auto numbered =
      std::ranges::find_if(lines, [](auto line) { return glob_match("*?.?*", line); });
  return std::string(numbered == lines.end() ? lines[0] : *numbered);
}

// Caches the version in `version_cache`, if given, until the program's file changes.
std::string tool_version(std::string_view name, const std::optional<fs::path>& version_cache,
                         std::string_view argument = "--version") {
  const auto program = name.starts_with('/') ? fs::path(name) : process::find_program(name);
  struct stat facts{};
  if (!program || ::stat(program->c_str(), &facts) != 0) return {};
  if (!version_cache) return query_version(*program, argument);
  // An entry also expires daily, because an upgrade does not change a wrapper such as ccache's.
  const auto day = std::chrono::floor<std::chrono::days>(system_clock().now().time_since_epoch());
  const std::string identity =
      fmt::format("{} {} {} {}\n", facts.st_ino, facts.st_size, facts.st_mtime, day.count());
  const fs::path file = *version_cache / short_hash(program->string());
  const std::string known = process::read_kernel_file(file).value_or("");
  if (known.starts_with(identity)) return known.substr(identity.size());
  std::string version = query_version(*program, argument);
  write_file(file, identity + version);
  return version;
}

// CMake finds nvcc by itself, so the build command does not mention it.
bool cmake_enables_cuda(const fs::path& checkout) {
  constexpr std::uintmax_t kLargestRead = 1 << 20;
  const fs::path file = checkout / "CMakeLists.txt";
  std::error_code unreadable;
  return fs::is_regular_file(fs::symlink_status(file, unreadable)) &&
         fs::file_size(file, unreadable) < kLargestRead &&
         process::read_kernel_file(file).value_or("").find("CUDA") != std::string::npos;
}

// Finds the word that invokes the tool: its name, a versioned name such as "python3.10", or a path.
std::optional<std::string_view> find_invocation(const Tool& tool,
                                                std::span<const std::string_view> words) {
  for (const std::string_view word : words) {
    const std::string_view name = word.substr(word.rfind('/') + 1);
    // A path counts only if it ends in bin/NAME. Others are probably directories, as in "cd ./go".
    const bool is_program = name == word || word.ends_with(fmt::format("bin/{}", name));
    if (is_program && name.starts_with(tool.program) &&
        name.find_first_not_of("0123456789.-", tool.program.size()) == std::string_view::npos) {
      return word;
    }
  }
  return std::nullopt;
}

// Returns the programs that the commands invoke or that the checkout's files imply. Each maps to
// the argument that prints its version.
Facts tools_used(std::string commands, bool venv, const fs::path& checkout) {
  if (!checkout.empty() && cmake_enables_cuda(checkout)) commands += " nvcc";
  std::ranges::replace_if(
      commands,
      [](unsigned char c) { return std::isalnum(c) == 0 && std::strchr("+-./_", c) == nullptr; },
      ' ');
  const std::vector<std::string_view> words = split(commands, ' ');
  const auto is_used = [&](std::string_view trigger) {
    const bool is_file = trigger.find('.') != std::string_view::npos || trigger == "Makefile";
    std::error_code unreadable;
    return is_file ? !checkout.empty() && fs::exists(checkout / trigger, unreadable)
                   : std::ranges::count(words, trigger) > 0;
  };
  Facts used;
  for (const Tool& tool : kTools) {
    // A virtual environment's `python` is the machine's `python3`.
    const bool is_venv_python = venv && tool.program == "python";
    const std::optional<std::string_view> call =
        is_venv_python ? std::nullopt : find_invocation(tool, words);
    // Never run a tool that is invoked by path, since measured code may be able to replace it.
    if (call && call->find('/') != std::string_view::npos) continue;
    if (call || is_venv_python || std::ranges::any_of(split(tool.triggers, ' '), is_used)) {
      used[std::string(call.value_or(tool.program == "python" ? "python3" : tool.program))] =
          tool.version_argument;
    }
  }
  return used;
}

void add_gpus(const Testbed& testbed, Facts& facts) {
  std::set<std::string> models;
  for (const Gpu& gpu : testbed.gpus) models.insert(gpu.name());
  facts["gpu"] = join(std::vector(models.begin(), models.end()), ", ");
  if (!testbed.gpus.empty()) facts["driver"] = testbed.gpus[0].driver();
}

}  // namespace

Facts read_fingerprint(const Testbed& testbed, const std::optional<fs::path>& version_cache) {
  const Host& host = testbed.host;
  const Processor processor = read_processor(host);
  const char* compiler = std::getenv("CXX");
  Facts facts{{"cpu", processor.model},
              {"microcode", processor.microcode},
              {"cores", std::to_string(testbed.cores.size())},
              {"kernel", host.read("proc/sys/kernel/osrelease").value_or("")},
              {"governor", host.read(governor_file(testbed.cores.best().at(0).cpu)).value_or("")},
              {"huge_pages", selected_option(host.read(kHugePagesFile).value_or(""))},
              {"hypervisor", detect_hypervisor(host, processor)},
              {"compiler", tool_version(compiler != nullptr ? split(compiler, ' ').front() : "c++",
                                        version_cache)}};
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

Facts toolchain_facts(const Facts& fingerprint) {
  Facts toolchain = fingerprint;
  std::erase_if(toolchain, [](const auto& fact) {
    return std::ranges::count(kToolchainFacts, fact.first) == 0;
  });
  return toolchain;
}

Facts build_tool_versions(const Build& build, const fs::path& checkout) {
  if (!can_vary(build)) return {};
  Facts tools;
  for (const auto& [program, argument] :
       tools_used(build.recipe.command, build.recipe.venv, checkout)) {
    tools[program] = tool_version(program, {}, argument);
  }
  std::erase_if(tools, [](const auto& tool) { return tool.second.empty(); });
  return tools;
}

Facts job_tool_versions(const Job& job, const Build& build, const fs::path& checkout) {
  std::string commands = build.recipe.command + " " + build.recipe.install;
  for (const Workload& workload : job.workloads) commands += " " + workload.command;
  const bool venv = build.recipe.venv || !build.revision.packages.empty();
  // Nightlies (the jobs with canaries) bypass the cache, since pyenv and rustup switch versions
  // without changing the program's file.
  const auto version_cache =
      job.canaries ? std::nullopt : std::optional(job.workspace / "compilers");
  Facts tools;
  for (const auto& [program, argument] : tools_used(commands, venv, checkout)) {
    std::string version = tool_version(program, version_cache, argument);
    if (!version.empty()) tools[program] = std::move(version);
  }
  return tools;
}

}  // namespace perfsheriff::runner
