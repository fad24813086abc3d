#include "runner/measure/output.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <set>

#include <fcntl.h>
#include <sys/stat.h>

#include "core/base/error.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/formats.h"
#include "core/process/linux.h"
#include "runner/workspace/checkout.h"

namespace perfsheriff::runner {
namespace {

class OutputReader {
 public:
  OutputReader(const std::string& format, Completeness completeness)
      : format_(format), whole_(completeness == Completeness::Whole) {}

  void add_text(std::string text, const std::string& origin, bool required) {
    add(read(std::move(text), origin, required), origin, "");
  }

  void add_file(const OutputFile& file) {
    try {
      add(read(read_output_file(file, kOutputLimit), file.origin, true), file.origin, file.stem);
    } catch (const Error&) {
      if (whole_) throw;
    }
  }

  Results finish() && { return std::move(all_); }

 private:
  Results read(std::string text, const std::string& origin, bool required) const {
    if (whole_ && required) return formats::read_results(std::move(text), origin, format_);
    return formats::read_partial_results(
        std::move(text), format_, required ? formats::TextRole::Results : formats::TextRole::Log);
  }

  void add(Results results, const std::string& origin, const std::string& stem) {
    if (all_.format.empty()) all_.format = results.format;
    if (all_.commit.empty()) all_.commit = results.commit;
    all_.environment.merge(results.environment);
    for (Measurement& measurement : results.measurements) {
      if (!stem.empty()) {
        if (measurement.selector.empty()) measurement.selector = measurement.name;
        measurement.name = stem + ":" + measurement.name;
        if (!measurement.identity.empty()) measurement.identity = stem + ":" + measurement.identity;
      }
      if (!seen_.emplace(measurement.name, measurement.metric).second) {
        throw bad_input_at({origin}, fmt::format("'{}' is reported twice", measurement.name),
                           "Give each file a stem of its own");
      }
      all_.measurements.push_back(std::move(measurement));
    }
  }

  const std::string& format_;
  bool whole_;
  Results all_;
  std::set<std::pair<std::string, std::string>> seen_;
};

// Triton saves charts beside its result tables.
bool is_chart(const OutputFile& file) {
  return std::ranges::count(names(".png", ".svg", ".pdf", ".html"), file.path.extension()) > 0;
}

// Reads the first 4 MiB, which hold all that cargo prints around the results of a large workspace.
std::string start_of_log(const fs::path& log) {
  std::string text(std::size_t{4} << 20, '\0');
  std::ifstream file(log, std::ios::binary);
  file.read(text.data(), std::ssize(text));
  text.resize(static_cast<std::size_t>(file.gcount()));
  return text;
}

}  // namespace

std::vector<OutputFile> list_output_files(const CommandEnvironment& command_env) {
  std::vector<OutputFile> files;
  if (fs::exists(fs::symlink_status(command_env.output_file()))) {
    files.push_back({command_env.output_file(), "$PERFSHERIFF_OUTPUT", ""});
  }
  const fs::path directory = command_env.output_directory();
  for (const std::string& name : process::list_entry_names(directory)) {
    if (fs::is_directory(directory / name)) continue;
    fs::path bare = name;
    if (bare.extension() == ".gz") bare = bare.stem();
    files.push_back({directory / name, "$PERFSHERIFF_OUTPUT_DIR/" + name, bare.stem()});
  }
  for (OutputFile& file : files) {
    std::error_code dangling;
    file.target = fs::canonical(file.path, dangling);
    if (command_env.hides(file.target)) file.target.clear();
  }
  return files;
}

// Measured code controls the path. A FIFO there would block us forever, and a symlink could expose
// a file that only we may read. So a symlink is followed only to a regular file that has the same
// owner and that the sandbox does not hide. The file is held open during these checks, since
// another job's command could change the path meanwhile.
std::string read_output_file(const OutputFile& output, std::size_t limit) {
  const FileDescriptor held(::open(output.target.c_str(), O_PATH | O_CLOEXEC));
  const fs::path name = fmt::format("/proc/self/fd/{}", held.get());
  struct stat link{};
  struct stat file{};
  if (!held || fs::read_symlink(name) != output.target ||
      ::lstat(output.path.c_str(), &link) != 0 || ::fstat(held.get(), &file) != 0 ||
      !S_ISREG(file.st_mode) || file.st_uid != link.st_uid) {
    throw bad_input_at({output.origin}, "it is not a plain file");
  }
  if (static_cast<std::size_t>(file.st_size) > limit) {
    throw bad_input_at({output.origin}, fmt::format("it is larger than {} MiB", limit >> 20));
  }
  return read_file(name);
}

Results read_output(const CommandEnvironment& command_env, std::string standard_output,
                    const fs::path& log, const std::string& format, Completeness completeness) {
  std::vector<OutputFile> files = list_output_files(command_env);
  std::erase_if(files, is_chart);
  if (standard_output.find("\ntest result: ") != std::string::npos) {
    standard_output = formats::with_cargo_targets(std::move(standard_output), start_of_log(log));
  }
  OutputReader reader(format, completeness);
  if (files.empty() || files.front().path != command_env.output_file()) {
    reader.add_text(std::move(standard_output), "standard output", files.empty());
  }
  for (const OutputFile& file : files) reader.add_file(file);
  return std::move(reader).finish();
}

void normalize_paths(Results& results, const CommandEnvironment& command_env,
                     const BuildDirectory& build) {
  const std::array<std::pair<std::string, std::string_view>, 6> variables{{
      {build.prefix(), "$PERFSHERIFF_PREFIX"},
      {build.source(), "$PWD"},
      {build.root, "$PERFSHERIFF_PREFIX/.."},
      // The form in asv's environment names.
      {replace_all(build.root.string(), "/", "_"), "_BUILD"},
      {command_env.output_file(), "$PERFSHERIFF_OUTPUT"},
      {command_env.output_directory(), "$PERFSHERIFF_OUTPUT_DIR"},
  }};
  const auto hide = [&](std::string& text) {
    for (const auto& [path, variable] : variables) {
      if (text.find(path) != std::string::npos) text = replace_all(text, path, variable);
    }
  };
  for (Measurement& one : results.measurements) {
    for (std::string* text : {&one.name, &one.identity, &one.selector}) hide(*text);
  }
  for (auto& [name, value] : results.environment) hide(value);
}

void check_commit(const Results& results, const Job& job, const Revision& revision,
                  const Workload& workload) {
  const std::string reported = to_lower(results.commit);
  // A published build has no checkout, and may have been built from a branch other than its
  // commit's.
  if (!looks_like_sha(reported) || is_published(revision)) return;
  const auto is_reported = [&](const std::string& commit) { return commit.starts_with(reported); };
  // A harness reports the checkout that it runs in, which may be a companion or a submodule.
  if (is_reported(revision.commit) ||
      std::ranges::any_of(revision.companions, is_reported, &Pin::commit) ||
      std::ranges::any_of(submodule_commits(job, revision), is_reported)) {
    return;
  }
  throw give_up(
      "the results of suite {} are refused: they report commit {}, but the build is of {}. The "
      "suite runs other code than the build's, such as a copy that is installed on the machine. "
      "Build in the checkout or install into $PERFSHERIFF_PREFIX, and run that",
      workload.suite, reported, revision.commit);
}

}  // namespace perfsheriff::runner
