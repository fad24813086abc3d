// `torchbench bisect`: replaces TorchBench's bisection.py. It reads and writes that script's files,
// but searches with perfsheriff's bisection engine.

#include <cstdlib>
#include <memory>

#include "bot/cli/command_line.h"
#include "bot/cli/options.h"
#include "bot/cli/run_task.h"
#include "bot/cli/torchbench/bisect_files.h"
#include "bot/cli/torchbench/project.h"
#include "bot/cli/torchbench/workflow.h"
#include "bot/report/bisection.h"
#include "bot/report/comparison.h"
#include "bot/sources/git/git_source.h"
#include "bot/sources/git/mirrors.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/process/process.h"

namespace perfsheriff::cli {
namespace torchbench {
namespace {

struct BisectFlags {
  std::string config;
  std::string work_dir;
  std::string output;
  std::optional<std::string> repos;
  std::optional<std::string> pytorch;
  std::optional<std::string> torchbench;
  std::optional<std::string> issue_path;
  std::optional<std::string> build;
  std::string skip_update;
  bool skip_install = false;
  bool debug = false;
  MeasureOptions limits;
  UnsupportedFlags unsupported;
};

fs::path existing_directory(std::string_view flag, const std::string& path) {
  if (!fs::is_directory(path)) throw bad_input("{} {}: there is no such directory", flag, path);
  return fs::canonical(path);
}

Checkouts resolve_checkouts(const BisectFlags& arguments, const BisectInput& input) {
  Checkouts checkouts;
  if (arguments.repos) {
    checkouts = find_checkouts(existing_directory("--torch-repos-path", *arguments.repos));
  } else if (const char* home = std::getenv("HOME"); home != nullptr && arguments.pytorch) {
    // V2 looks for the companions in the home directory.
    checkouts = find_checkouts(home);
    checkouts.erase("torchdata");
  }
  if (arguments.pytorch) {
    checkouts["pytorch"] = existing_directory("--pytorch-src", *arguments.pytorch);
  }
  if (arguments.torchbench) {
    checkouts["torchbench"] = existing_directory("TorchBench at", *arguments.torchbench);
  }
  for (const std::string& name : {input.target, std::string("torchbench")}) {
    if (checkouts.contains(name)) continue;
    throw bad_input(
        "there is no checkout of {}. Name the directory of the checkouts with --torch-repos-path, "
        "or "
        "each with --pytorch-src and --torchbench-src",
        name);
  }
  return checkouts;
}

// A nightly wheel is built from a commit on the branch `nightly`, whose subject names the matching
// commit on `main`. This returns the commit on `main`.
Revision revision_on_main(const Config& config, const std::string& name) {
  constexpr std::string_view kReleasePrefix = "nightly release (";
  const git::Mirror mirror = sources::project_mirror(config);
  std::string commit = mirror.resolve(name);
  const std::string subject = mirror.history().commit(commit).subject;
  if (const std::size_t prefix = subject.find(kReleasePrefix); prefix != std::string::npos) {
    const std::size_t start = prefix + kReleasePrefix.size();
    commit = subject.substr(start, subject.find(')', start) - start);
  }
  return sources::resolve_revision(config, commit).revision;
}

std::string current_branch(const fs::path& checkout) {
  const process::CommandResult git =
      process::capture({{"git", "rev-parse", "--abbrev-ref", "HEAD"}, checkout});
  return std::string(git.status == 0 ? trim(git.out) : "");
}

Config make_torchbench_config(const BisectFlags& arguments, const BisectInput& input,
                              const Checkouts& checkouts, CommonOptions common) {
  if (!common.state_dir) common.state_dir = (fs::path(arguments.work_dir) / "perfsheriff").string();
  Config config = config_for_repository(common, checkouts.at(input.target).string());
  configure_project(config, input, checkouts,
                    input.version == Version::V3 && !arguments.skip_install, arguments.build);
  config.bisect.budget = 48h;  // The time limit of TorchBench's own job.
  return config;
}

void compare_ends(const Config& config, Task task, const CompareRequest& request,
                  const BisectFlags& arguments, const CommonOptions& common) {
  task.request = request;
  auto answer = std::get<CompareAnswer>(run_task(config, task));
  if (answer.rows.empty()) {
    throw give_up("nothing could be compared: {}",
                  answer.failures.empty() ? "no test ran" : answer.failures.front().reason);
  }
  const report::ComparisonReport report{label_of(request.before), label_of(request.after),
                                        std::move(answer.rows)};
  const std::string table = report::comparison_markdown(report);
  write_file(arguments.output, table);
  fmt::print("{}", common.json ? report::comparison_json(report) : table);
}

ExitStatus bisect(const BisectFlags& arguments, const CommonOptions& common) {
  arguments.unsupported.check();
  for (const auto& [flag, value] :
       {std::pair("--config", &arguments.config), std::pair("--work-dir", &arguments.work_dir),
        std::pair("--output", &arguments.output)}) {
    if (value->empty()) throw bad_input("{} is required", flag);
  }
  for (const std::string_view name : split(arguments.skip_update, ',')) {
    if (!trim(name).empty()) index_of_name(trim(name), repository_names());
  }
  BisectInput input = read_bisect_input(arguments.config);
  const Checkouts checkouts = resolve_checkouts(arguments, input);
  const Config config = make_torchbench_config(arguments, input, checkouts, common);
  Task task = make_task(arguments.limits, config);
  const Revision good = revision_on_main(config, input.start);
  const Revision bad = revision_on_main(config, input.end);
  if (input.is_ab_test()) {
    compare_ends(config, task, {good, bad}, arguments, common);
    return ExitStatus::Done;
  }
  if (!good.commit.starts_with(input.start)) input.start = good.commit;
  if (!bad.commit.starts_with(input.end)) input.end = bad.commit;

  Bisection bisection{BisectVerdict::NoChange, "start and end are the same commit"};
  if (good.commit != bad.commit) {
    task.request = BisectRequest{.good = good, .bad = bad};
    bisection = std::get<Bisection>(run_task(config, task));
  } else if (input.version == Version::V2) {
    throw bad_input_at({arguments.config}, bisection.reason, "Give a range of two or more");
  }
  const BisectResult result =
      format_bisect_result(bisection, input, current_branch(checkouts.at("torchbench")));
  write_file(arguments.output, result.json);
  if (!result.issue.empty()) {
    if (arguments.issue_path) write_file(*arguments.issue_path, result.issue);
    export_variable("TORCHBENCH_BISECTION_COMMIT_FOUND_OR_FAILED",
                    input.end_version.empty() ? input.end : input.end_version);
  }
  fmt::print("{}", common.json ? result.json : report::bisection_text(bisection));
  return ExitStatus::Done;
}

}  // namespace
}  // namespace torchbench

Subcommand torchbench_bisect_subcommand() {
  using Takes = torchbench::UnsupportedFlags::Takes;
  const auto arguments = std::make_shared<torchbench::BisectFlags>();
  return {
      .name = "torchbench bisect",
      .summary = "Find the commits behind a regression file, in place of bisection.py",
      .example =
          "perfsheriff torchbench bisect --work-dir work --torch-repos-path ~/src --config "
          "regression.yaml --output result.json",
      .options =
          {{"--config", &arguments->config, "V3's regression YAML, or V2's bisection YAML"},
           {"--work-dir", &arguments->work_dir, "The directory for builds, logs and state"},
           {"--output", &arguments->output, "The result JSON"},
           {"--torch-repos-path", &arguments->repos,
            "The directory that holds pytorch, vision, ..."},
           {"--pytorch-src", &arguments->pytorch, "PyTorch's checkout"},
           {"--torchbench-repo-path,--torchbench-src", &arguments->torchbench, "TorchBench's"},
           {"--skip-install-torchbench", &arguments->skip_install, "Do not run its install.py"},
           {"--skip-update", &arguments->skip_update, "Implied: no checkout is ever updated"},
           {"--debug", &arguments->debug, "Implied: an interrupted bisection always resumes"},
           {"--gh-issue-path", &arguments->issue_path, "An issue's body, if a commit is found"},
           {"--build", &arguments->build, "The command that installs a commit, in place of ours"},
           {"--budget", &arguments->limits.budget, "The machine time to spend at most (48h)"},
           arguments->unsupported.add(
               "--interactive", Takes::Nothing,
               "Verdicts come from measurements; use `git bisect` to give your own"),
           arguments->unsupported.add("--analyze-result", Takes::Value,
                                      "Compare two result files with `perfsheriff compare`")},
      .run = [arguments](
                 const CommonOptions& common) { return torchbench::bisect(*arguments, common); },
  };
}

}  // namespace perfsheriff::cli
