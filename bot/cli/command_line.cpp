#include "bot/cli/command_line.h"

#include <algorithm>
#include <map>
#include <string_view>

#include <CLI/CLI.hpp>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/version.h"

namespace perfsheriff::cli {
namespace {

// Registers an option with CLI11, according to the type of its target.
struct OptionBinder {
  CLI::App& app;
  const Option& option;

  CLI::Option* operator()(bool* target) const {
    return app.add_flag(option.flag, *target, option.help);
  }
  CLI::Option* operator()(std::vector<std::string>* target) const {
    // A repeated flag takes one value each time, and leaves the positional arguments alone.
    return app.add_option(option.flag, *target, option.help)
        ->allow_extra_args(!option.flag.starts_with('-'));
  }
  template <class T>
  CLI::Option* operator()(T* target) const {
    return app.add_option(option.flag, *target, option.help);
  }
};

CLI::App* add_subcommand(CLI::App& root, const Subcommand& subcommand, CommonOptions& common) {
  CLI::App* app = &root;
  for (const std::string_view word : split(subcommand.name, ' ')) {
    const auto known =
        app->get_subcommands([&](CLI::App* child) { return child->get_name() == word; });
    app->require_subcommand(1);
    app = known.empty() ? app->add_subcommand(std::string(word), subcommand.summary) : known[0];
  }
  app->require_subcommand(0);
  app->footer("Example:\n  " + subcommand.example);

  std::vector<Option> options = subcommand.options;
  std::ranges::copy(common_options(common), std::back_inserter(options));
  for (const Option& option : options) {
    // A subcommand's own option takes precedence over a common option with the same flag.
    if (app->get_option_no_throw(option.flag) != nullptr) continue;
    std::visit(OptionBinder{*app, option}, option.target)->required(option.required);
  }
  return app;
}

// Throws, with a suggestion, if `word` is neither a flag nor the first word of a subcommand.
void check_first_word(const std::vector<Subcommand>& subcommands, std::string_view word) {
  std::vector<std::string_view> valid;
  for (const Subcommand& subcommand : subcommands) {
    const std::string_view name = split(subcommand.name, ' ').front();
    if (name == word || word.starts_with('-')) return;
    if (valid.empty() || valid.back() != name) valid.push_back(name);
  }
  throw bad_input("'{}' is not a subcommand. {}", word, suggest(word, valid));
}

}  // namespace

std::vector<Option> common_options(CommonOptions& common) {
  return {{"--config", &common.config,
           "The configuration (default: ./perfsheriff.yaml, else ./config.yaml)"},
          {"--state-dir", &common.state_dir, "The directory of the store and the builds"},
          {"--json", &common.json, "Print one JSON value and nothing else"}};
}

ExitStatus run_command_line(const std::vector<Subcommand>& subcommands, int argc, char** argv) {
  CLI::App root("Finds, proves, bisects and reports performance regressions.", "perfsheriff");
  root.set_version_flag("--version", fmt::format("perfsheriff {}", version()));
  CommonOptions common;
  std::map<const CLI::App*, const Subcommand*> by_app;
  for (const Subcommand& subcommand : subcommands) {
    by_app[add_subcommand(root, subcommand, common)] = &subcommand;
  }
  if (argc < 2) {
    fmt::print(stderr, "{}", root.help());
    return ExitStatus::BadInput;
  }
  check_first_word(subcommands, argv[1]);
  try {
    root.parse(argc, argv);
  } catch (const CLI::Success& request) {
    root.exit(request);
    return ExitStatus::Done;
  } catch (const CLI::ParseError& error) {
    throw bad_input("{}. --help lists the arguments", error.what());
  }
  const CLI::App* chosen = &root;
  while (!by_app.contains(chosen)) chosen = chosen->get_subcommands().at(0);
  return by_app.at(chosen)->run(common);
}

std::vector<Subcommand> all_subcommands() {
  // clang-format off
  return {
      init_subcommand(),
      check_subcommand(),
      doctor_subcommand(),
      serve_subcommand(),
      event_subcommand(),
      status_subcommand(),
      cases_subcommand(),
      show_subcommand(),
      comment_subcommand(),
      report_subcommand(),
      bisect_subcommand(),
      backfill_subcommand(),
      detect_subcommand(),
      compare_subcommand(),
      convert_subcommand(),
      import_subcommand(),
      export_subcommand(),
      backup_subcommand(),
      restore_subcommand(),
      torchbench_detect_subcommand(),
      torchbench_bisect_subcommand(),
      fetch_job_subcommand(),
      manual_subcommand(),
      completion_subcommand(),
  };
  // clang-format on
}

}  // namespace perfsheriff::cli
