#include "runner/code/inspector.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <set>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/code/compare.h"
#include "core/code/disassembly.h"
#include "core/process/process.h"

namespace perfsheriff::runner {
namespace {

// docs/limits.md lists these.
constexpr Duration kInspectionTime = 10min;  // For all binaries together.
constexpr std::size_t kMostBinaries = 50;
constexpr std::uint64_t kToolMemory = std::uint64_t{4} << 30U;
constexpr std::size_t kLongestListing = std::size_t{512} << 20U;
// Beyond these sizes, only a binary's hot functions and kernels are disassembled.
constexpr std::uint64_t kMostCodeBytes = std::uint64_t{8} << 20U;
constexpr std::size_t kMostKernels = 1'000;
constexpr std::size_t kMostHotRoutines = 200;

enum class FileKind { Other, Object, Linked };

FileKind kind_of_file(const fs::path& file) {
  constexpr std::size_t kTypeOffset = 16;  // Of the ELF header's e_type.
  constexpr char kRelocatable = 1;
  std::string start(kTypeOffset + 1, '\0');
  if (!std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start))) {
    return FileKind::Other;
  }
  if (start.starts_with("!<arch>\n")) return FileKind::Object;
  if (!start.starts_with("\177ELF")) return FileKind::Other;
  return start[kTypeOffset] == kRelocatable ? FileKind::Object : FileKind::Linked;
}

bool have_same_bytes(const fs::path& one, const fs::path& other) {
  std::ifstream first(one, std::ios::binary);
  std::ifstream second(other, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return first && second && fs::file_size(one) == fs::file_size(other) &&
         std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

// The build's regular files, by their path from the checkout. A file in the prefix is named
// "../prefix/…". Symbolic links are left out, since they could lead out of the build.
std::vector<std::string> list_build_files(const BuildDirectory& build) {
  std::vector<std::string> files;
  walk_build(build, [&](fs::recursive_directory_iterator& entry) {
    std::error_code unreadable;
    const fs::path name = entry->path().filename();
    // CMake keeps the programs with which it tests the compiler in CMakeFiles/VERSION.
    if (name == ".git" || glob_match("*/CMakeFiles/?.*.?", entry->path().native())) {
      entry.disable_recursion_pending();
    } else if (fs::is_regular_file(entry->symlink_status(unreadable))) {
      files.push_back(entry->path().lexically_relative(build.source()));
    }
  });
  std::ranges::sort(files);
  return files;
}

fs::path path_in(const BuildDirectory& build, const std::string& file) {
  return (build.source() / file).lexically_normal();
}

// The binaries that match a glob, from the checkout or from the prefix. If it matches programs or
// libraries, the object files from which they were linked are left out.
std::vector<std::string> match_binaries(const BuildDirectory& build,
                                        const std::vector<std::string>& files,
                                        const std::string& glob) {
  const std::string normal = fs::path(glob).lexically_normal();
  std::map<FileKind, std::vector<std::string>> matches;
  for (const std::string& file : files) {
    if (glob_match(normal, file) || glob_match("../prefix/" + normal, file)) {
      matches[kind_of_file(path_in(build, file))].push_back(file);
    }
  }
  return matches[matches.contains(FileKind::Linked) ? FileKind::Linked : FileKind::Object];
}

// The tools are ours, not the build's, so they are looked up on the runner's own PATH.
std::string find_tool(std::string_view name, std::string_view package) {
  std::optional<fs::path> tool = process::find_program(name);
  if (!tool) tool = process::find_program(name, "/usr/local/cuda/bin");
  if (!tool) throw give_up("{} is not installed. It is in {}", name, package);
  return *tool;
}

// Disassembles the files of one build.
class Disassembler {
 public:
  Disassembler(const Build& build, const BuildDirectory& build_dir, const JobDirectory& directory,
               const CommandEnvironment& command_env, const std::vector<code::HotFunction>& hot,
               code::Comparer& comparer)
      : build_(build),
        build_dir_(build_dir),
        logs_(directory, "code"),
        command_env_(command_env),
        comparer_(comparer) {
    for (const code::HotFunction& one : hot) {
      (one.is_kernel ? hot_kernels_ : hot_functions_).insert(code::profile_key(one.name));
    }
  }

  const BuildDirectory& directory() const { return build_dir_; }
  bool is_out_of_time() const { return stopwatch_.elapsed() >= kInspectionTime; }

  // Throws if the file cannot be read at all.
  std::vector<code::Routine> read(const std::string& file, bool only_kernels) {
    const std::string path = shell_quote(path_in(build_dir_, file).native());
    code::SymbolTable symbols = code::read_symbol_table(objdump("--section-headers --syms", path));
    std::vector<code::Routine> routines;
    if (symbols.has_kernels) routines = read_kernels(file, path);
    if (only_kernels || symbols.instruction_set == code::InstructionSet::Cubin) return routines;
    if (symbols.instruction_set == code::InstructionSet::Other) {
      throw give_up("it is neither for x86-64 nor for AArch64");
    }
    if (symbols.functions.empty() && symbols.code_size > 0) {
      comparer_.add_remark(file + " is stripped, so only what it exports was compared");
      symbols = code::read_symbol_table(objdump("--section-headers --dynamic-syms", path));
    }
    if (!symbols.functions.empty()) {
      std::ranges::move(read_functions(file, path, symbols), std::back_inserter(routines));
    }
    return routines;
  }

 private:
  std::string run(std::string_view tool, const std::string& command) {
    process::LaunchOptions launch = command_env_.prepare(command, build_, build_dir_, {}, 1);
    launch.environment["LC_ALL"] = "C";
    launch.environment["DEBUGINFOD_URLS"] = "";
    for (const char* name : {"LD_AUDIT", "LD_PRELOAD"}) launch.environment.erase(name);
    process::SupervisedResult ending = process::supervise(
        launch, {.timeout = std::max<Duration>(kInspectionTime - stopwatch_.elapsed(), 1s),
                 .memory_limit = kToolMemory,
                 .output_limit = kLongestListing,
                 .log = logs_.next()});
    if (ending.failure.empty()) return std::move(ending.out);
    std::string_view how = std::string_view(ending.failure).substr(0, ending.failure.find('\n'));
    if (how.ends_with(':')) how.remove_suffix(1);
    throw give_up("{} {}", tool, how);
  }

  std::string objdump(std::string_view options, const std::string& path) {
    return run("objdump",
               fmt::format("{} --wide --demangle {} {}",
                           shell_quote(find_tool("objdump", "binutils")), options, path));
  }

  std::vector<code::Routine> read_functions(const std::string& file, const std::string& path,
                                            const code::SymbolTable& symbols) {
    const std::string options = "--disassemble --reloc --no-show-raw-insn";
    if (symbols.code_size <= kMostCodeBytes) {
      return code::read_objdump(objdump(options, path), symbols);
    }
    std::vector<code::Routine> routines;
    std::size_t picked = 0;
    for (const auto& [location, symbol] : symbols.functions) {
      const auto is_hot = [&](const std::string& name) {
        return hot_functions_.contains(code::profile_key(name));
      };
      if (!std::ranges::any_of(symbol.names, is_hot)) continue;
      if (++picked > kMostHotRoutines) {
        throw give_up("more than {} of its functions have the names of hot ones", kMostHotRoutines);
      }
      const std::string range = fmt::format(
          " --section={} --start-address={} --stop-address={}", shell_quote(location.section),
          location.address, location.address + std::max<std::uint64_t>(symbol.size, 1));
      std::ranges::move(code::read_objdump(objdump(options + range, path), symbols),
                        std::back_inserter(routines));
    }
    if (hot_functions_.empty() && hot_kernels_.empty()) {
      comparer_.add_remark(file + " has too much code to compare without a `profile`");
    }
    return routines;
  }

  // A failure here is only a remark, so that the file's CPU functions are still compared.
  std::vector<code::Routine> read_kernels(const std::string& file, const std::string& path) {
    try {
      const std::string cuobjdump = fmt::format(
          "NVDISASM_PATH={} {} --dump-resource-usage",
          shell_quote(fs::path(find_tool("nvdisasm", "the CUDA toolkit")).parent_path().native()),
          shell_quote(find_tool("cuobjdump", "the CUDA toolkit")));
      const std::string demangle = " | " + shell_quote(find_tool("c++filt", "binutils"));
      const auto list = [&](const std::string& filter) {
        return code::read_kernel_names(run("cuobjdump", cuobjdump + " " + path + filter));
      };
      const std::vector<std::string> symbols = list("");
      if (symbols.empty()) return {};
      const std::string selection =
          symbols.size() <= kMostKernels ? "" : select_hot_kernels(symbols, list(demangle));
      return code::read_sass(run("cuobjdump", fmt::format("{} --dump-sass {} {}{}", cuobjdump,
                                                          selection, path, demangle)));
    } catch (const Error& error) {
      comparer_.add_remark(fmt::format("the kernels in {} were not read: {}", file, error.what()));
      return {};
    }
  }

  // cuobjdump's option that selects the hot kernels. `demangled` has a name for each symbol.
  std::string select_hot_kernels(const std::vector<std::string>& symbols,
                                 const std::vector<std::string>& demangled) const {
    std::set<std::string> picked;
    for (std::size_t index = 0; index < std::min(symbols.size(), demangled.size()); ++index) {
      if (hot_kernels_.contains(code::profile_key(demangled[index]))) picked.insert(symbols[index]);
    }
    if (picked.empty() || picked.size() > kMostHotRoutines) {
      throw give_up("there are more than {}, and no profile singles out a few", kMostKernels);
    }
    return "--function " + shell_quote(join(std::vector(picked.begin(), picked.end()), ","));
  }

  const Build& build_;
  const BuildDirectory& build_dir_;
  CommandLogs logs_;
  const CommandEnvironment& command_env_;
  code::Comparer& comparer_;
  // By profile_key().
  std::set<std::string> hot_functions_;
  std::set<std::string> hot_kernels_;
  Stopwatch stopwatch_;
};

struct ChosenBinary {
  std::string file;
  bool only_kernels = false;
};

// The new build's binaries that are to be compared.
std::vector<ChosenBinary> choose_binaries(const BuildDirectory& build,
                                          const std::vector<std::string>& globs,
                                          const std::vector<code::HotFunction>& hot,
                                          code::Comparer& comparer) {
  const std::vector<std::string> files = list_build_files(build);
  std::vector<ChosenBinary> chosen;
  std::set<std::string> seen;
  const auto choose = [&](const std::string& file, bool only_kernels) {
    if (seen.insert(file).second) chosen.push_back({file, only_kernels});
  };
  for (const std::string& glob : globs) {
    const std::vector<std::string> matches = match_binaries(build, files, glob);
    if (matches.empty()) comparer.add_remark(fmt::format("no binary matches {}", glob));
    for (const std::string& file : matches) choose(file, false);
  }
  if (!globs.empty()) {
    // Those that the profile names come first, in case a limit is reached.
    const auto is_cold = [&](const ChosenBinary& one) {
      return std::ranges::none_of(hot, [&](const code::HotFunction& function) {
        return function.is_kernel || function.binary == one.file;
      });
    };
    std::ranges::stable_partition(chosen, std::not_fn(is_cold));
    return chosen;
  }
  for (const code::HotFunction& one : hot) {
    if (std::ranges::binary_search(files, one.binary)) choose(one.binary, false);
  }
  // A trace does not say which file a kernel came from.
  if (std::ranges::any_of(hot, &code::HotFunction::is_kernel)) {
    for (const std::string& file : match_binaries(build, files, "*")) choose(file, true);
  }
  return chosen;
}

// The old build's file that corresponds to one of the new build.
std::optional<std::string> find_counterpart(const std::vector<std::string>& old_files,
                                            const std::string& file) {
  if (std::ranges::binary_search(old_files, file)) return file;
  const auto renamed =
      std::ranges::find(old_files, code::stable_file_name(file), code::stable_file_name);
  return renamed == old_files.end() ? std::nullopt : std::optional(*renamed);
}

}  // namespace

CodeComparison compare_machine_code(const Job& job, const JobDirectory& directory,
                                    const Builder& builder, const CommandEnvironment& command_env,
                                    std::span<const Run> runs) {
  std::vector<Profile> profiles;
  for (const Run& run : runs) profiles.push_back({.entries = run.profile.entries});
  const std::vector<code::HotFunction> hot = code::hot_functions(profiles);
  std::vector<std::string> globs;
  for (const Workload& workload : job.workloads) {
    for (const std::string& glob : workload.binaries) {
      if (std::ranges::count(globs, glob) == 0) globs.push_back(glob);
    }
  }
  code::Comparer comparer(hot, globs.empty());
  const auto disassembler_for = [&](const Build& build) {
    return Disassembler(build, builder.directory_for(build), directory, command_env, hot, comparer);
  };
  Disassembler before = disassembler_for(job.builds.at(0));
  Disassembler after = disassembler_for(job.builds.at(1));
  const std::vector<std::string> old_files = list_build_files(before.directory());
  std::size_t count = 0;
  for (const auto& [file, only_kernels] :
       choose_binaries(after.directory(), globs, hot, comparer)) {
    if (++count > kMostBinaries || after.is_out_of_time()) {
      comparer.add_remark(fmt::format("only the first {} could be compared. Narrow `binaries`",
                                      count == 2 ? "file" : pluralize(count - 1, "file")));
      break;
    }
    try {
      const std::optional<std::string> old_file = find_counterpart(old_files, file);
      if (!old_file) throw give_up("the old build has no such file");
      std::vector<code::Routine> now = after.read(file, only_kernels);
      if (now.empty()) continue;
      const bool same =
          have_same_bytes(path_in(before.directory(), *old_file), path_in(after.directory(), file));
      std::vector<code::Routine> old = same ? now : before.read(*old_file, only_kernels);
      // If one side's kernels could not be read, those of the other must not look new or removed.
      const auto is_kernel = [](const code::Routine& one) { return !one.architecture.empty(); };
      if (std::ranges::none_of(old, is_kernel) || std::ranges::none_of(now, is_kernel)) {
        std::erase_if(old, is_kernel);
        std::erase_if(now, is_kernel);
      }
      if (!old.empty()) comparer.add(file, std::move(old), std::move(now));
    } catch (const std::exception& failure) {
      comparer.add_remark(redact(fmt::format("{} was not compared: {}", file, failure.what())));
    }
  }
  return std::move(comparer).finish();
}

}  // namespace perfsheriff::runner
