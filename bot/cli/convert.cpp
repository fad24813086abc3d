#include <algorithm>
#include <memory>

#include "bot/cli/subcommand.h"
#include "core/base/log.h"
#include "core/formats/formats.h"
#include "core/formats/metric.h"
#include "core/formats/writer.h"

namespace perfsheriff {

Subcommand convert_subcommand() {
  struct Arguments {
    std::string file;
    std::string format = "auto";
  };
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "convert",
      .summary = "Print any benchmark's result file as perfsheriff's JSON",
      .example = "perfsheriff convert results.json",
      .options = {{"FILE", &arguments->file, "The result file, or - for standard input", true},
                  {"--format", &arguments->format, "Its format (default: found by content)"}},
      .run =
          [arguments](const CommonOptions&) {
            const std::string file = arguments->file == "-" ? "/dev/stdin" : arguments->file;
            const Results results = read_results_file(file, arguments->format);
            const auto unknown =
                std::ranges::find(results.measurements, Better::Unknown, &Measurement::better);
            if (unknown != results.measurements.end()) {
              log::warning("{}", unknown_direction_warning(unknown->name, unknown->unit));
            }
            write_results(stdout, results);
            return ExitStatus::Done;
          },
  };
}

}  // namespace perfsheriff
