#include <algorithm>
#include <memory>

#include "bot/cases/history.h"
#include "bot/cli/bench_options.h"
#include "bot/cli/context.h"
#include "bot/cli/history_csv.h"
#include "bot/report/changes.h"
#include "core/base/log.h"
#include "core/formats/metric.h"

namespace perfsheriff {
namespace {

struct DetectOptions {
  std::optional<std::string> file;
  bool replay = false;
  std::optional<std::string> threshold;
};

std::vector<SeriesHistory> stored_histories(const CommonOptions& common) {
  const Config config = require_config(common);
  Store store = Store::existing(config.state_dir);
  std::vector<SeriesHistory> histories;
  for (const WatchedSeries& watched : watched_series(config, series::all(store))) {
    histories.push_back(history_of(store, watched));
  }
  if (histories.empty()) {
    log::warning("there is no history yet. `perfsheriff backfill --last 30` measures some");
  }
  return histories;
}

ExitStatus detect(const DetectOptions& options, const CommonOptions& common) {
  const std::optional<double> threshold = focus_of({.threshold = options.threshold}).threshold;
  std::vector<SeriesHistory> histories =
      options.file ? read_history_csv(*options.file == "-" ? "/dev/stdin" : *options.file,
                                      Config().threshold)
                   : stored_histories(common);
  const auto unknown = std::ranges::find(histories, Better::Unknown, &SeriesHistory::better);
  if (unknown != histories.end()) {
    log::warning("{}", unknown_direction_warning(unknown->name, unknown->unit));
  }
  std::vector<Review> reviews;
  for (SeriesHistory& history : histories) {
    if (threshold) history.threshold = *threshold;
    reviews.push_back(
        review(std::move(history), options.replay ? Hindsight::Replay : Hindsight::Whole));
  }
  fmt::print("{}", common.json ? changes_json(reviews) : changes_text(reviews));
  return ExitStatus::Done;
}

}  // namespace

Subcommand detect_subcommand() {
  const auto options = std::make_shared<DetectOptions>();
  return {
      .name = "detect",
      .summary = "Find the changes in the stored history, or in a CSV file",
      .example = "perfsheriff detect history.csv --threshold 2%",
      .options =
          {{"FILE", &options->file,
            "Rows of series,commit,value, dated or in time order (default: the stored history)"},
           {"--replay", &options->replay,
            "Take the points one at a time, and say when each alert would have come"},
           {"--threshold", &options->threshold,
            "The smallest change that matters (default: the configuration's, or 5%)"}},
      .run = [options](const CommonOptions& common) { return detect(*options, common); }};
}

}  // namespace perfsheriff
