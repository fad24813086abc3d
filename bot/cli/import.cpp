#include <memory>

#include <fmt/core.h>

#include "bot/cases/importer.h"
#include "bot/cli/context.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

struct ImportArguments {
  std::string path;
  ImportPlace place;
  std::string format = "auto";
};

ExitStatus run_import(const ImportArguments& arguments, const CommonOptions& common) {
  const auto [commits, points, skipped] =
      import_files(require_config(common), arguments.place, arguments.path, arguments.format);
  if (common.json) {
    fmt::print("{{\"commits\":{},\"points\":{},\"skipped\":{}}}\n", commits, points, skipped);
  } else {
    fmt::print("Imported {} at {} to the testbed '{}'.\n", count_of(points, "point"),
               count_of(commits, "commit"), printable(arguments.place.testbed));
  }
  return ExitStatus::Done;
}

}  // namespace

Subcommand import_subcommand() {
  const auto arguments = std::make_shared<ImportArguments>();
  return {
      .name = "import",
      .summary = "Add results that were measured elsewhere to the history",
      .example = "perfsheriff import results.json --commit 1a2b3c4 --suite ops",
      .options = {{"FILE", &arguments->path, "A result file, a folder of them, or a data.js", true},
                  {"--commit", &arguments->place.commit,
                   "What was measured (default: as each file or its name says)"},
                  {"--suite", &arguments->place.suite,
                   "The suite of the results (default: as a data.js says)"},
                  {"--testbed", &arguments->place.testbed,
                   "Where they were measured (default: imported)"},
                  {"--axis", &arguments->place.axes,
                   "NAME=VALUE, for each axis of the suite's matrix"},
                  {"--format", &arguments->format, "Their format (default: found by content)"}},
      .run = [arguments](const CommonOptions& common) { return run_import(*arguments, common); },
  };
}

}  // namespace perfsheriff
