// How often the daemon confirms a slowdown of 2% in each of 50 benchmarks within two nights, on
// real noise. Usage: benchmark-small-slowdown DIRECTORY [TRIES [FIRST_SEED]]
//
// DIRECTORY holds injected.csv (series,commit,value) and injected.truth.json, which lists the steps
// and spikes that were added to those real series. They are taken out again. Each try draws 50 of
// the series, and plays each from a random point on. A real point is a whole night's result, so the
// runs of a nightly share one, and gain nothing from their median. Any other run takes the next.

#include <algorithm>
#include <cstdio>
#include <map>
#include <random>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <unistd.h>

#include "bot/model/derived_series.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "tests/support/lab.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kBenchmarks = 50;
constexpr int kQuietNights = 20;
constexpr double kSlowdown = 1.02;
constexpr double kLeastConfirmed = 0.95;

using Noise = std::vector<double>;  // Points of a series without any change.

std::vector<Noise> read_noise(const fs::path& directory) {
  const std::string csv = read_file(directory / "injected.csv");
  std::map<std::string, Noise> series;
  for (const std::string_view line : split(trim(csv), '\n')) {
    const std::vector<std::string_view> cells = split(trim(line), ',');
    if (const auto value = parse_number(cells.at(2)))
      series[std::string(cells[0])].push_back(*value);
  }
  const Json truth =
      parse_json(read_file(directory / "injected.truth.json"), "injected.truth.json");
  std::vector<Noise> all;
  for (auto& [name, points] : series) {
    for (const Json& change : truth.at(name).at("changes")) {
      for (auto at = change.at("index").get<std::size_t>(); at < points.size(); ++at) {
        points[at] /= 1 + change.at("change_pct").get<double>() / 100;
      }
    }
    const auto spikes = truth.at(name).at("spikes").get<std::vector<std::size_t>>();
    Noise& noise = all.emplace_back();
    for (std::size_t at = 0; at < points.size(); ++at) {
      if (std::ranges::count(spikes, at) == 0) noise.push_back(points[at]);
    }
  }
  return all;
}

struct Tally {
  int by_first_night = 0;
  int by_second_night = 0;
  int false_issues = 0;  // Filed before the slowdown.
};

bool has_confirmed_the_mean(Lab& lab) {
  return std::ranges::any_of(lab.cases(), [](const Case& c) {
    return c.filed && std::ranges::any_of(c.signals, [](const Signal& signal) {
             return signal.series.key.name == kGeomeanName && signal.rerun &&
                    signal.rerun->verdict == Verdict::Regressed;
           });
  });
}

void try_once(std::vector<Noise> noise, std::uint64_t seed, const fs::path& directory,
              Tally& tally) {
  std::mt19937_64 random(seed);
  std::ranges::shuffle(noise, random);
  Lab lab(directory);
  lab.config.report.budget = 1s;  // The explanation is not under test.
  std::vector<std::size_t> next(kBenchmarks);
  std::vector<int> runs_tonight(kBenchmarks);
  for (std::size_t index = 0; index < kBenchmarks; ++index) {
    lab.benchmarks.push_back(std::to_string(index));
    next[index] = random() % noise.at(index).size();
  }
  lab.measure = [&](const std::string& name, int commit) {
    const std::size_t index = std::stoul(name);
    const int run = runs_tonight[index]++;
    if (run == 0 || run >= lab.config.suites[0].runs) ++next[index];
    const double point = noise[index][next[index] % noise[index].size()];
    return timed(name, point * (commit > kQuietNights ? kSlowdown : 1));
  };
  const auto night = [&] {
    std::ranges::fill(runs_tonight, 0);
    lab.night();
  };
  for (int quiet = 0; quiet < kQuietNights; ++quiet) night();
  tally.false_issues += static_cast<int>(std::ranges::count(lab.cases(), true, &Case::filed));
  night();
  tally.by_first_night += has_confirmed_the_mean(lab) ? 1 : 0;
  night();
  if (has_confirmed_the_mean(lab)) {
    ++tally.by_second_night;
    return;
  }
  fmt::print("try {} is missed\n", seed);
  for (const Case& c : lab.cases()) {
    if (Lab::number_of(c.affected.revision.commit) > kQuietNights) fmt::print("  {}\n", c.reason);
  }
}

bool meets_target(const fs::path& data, int tries, int first_seed) {
  const std::vector<Noise> noise = read_noise(data);
  const fs::path directory =
      fs::temp_directory_path() / fmt::format("perfsheriff-slowdown-{}", ::getpid());
  Tally tally;
  for (int seed = first_seed; seed < first_seed + tries; ++seed) {
    try_once(noise, static_cast<std::uint64_t>(seed), directory, tally);
    fs::remove_all(directory);
  }
  fmt::print(
      "{} of {} slowdowns confirmed and filed within two nights, {} on the first; {} issues in the "
      "{} quiet nights before them\n",
      tally.by_second_night, tries, tally.by_first_night, tally.false_issues, tries * kQuietNights);
  return tally.by_second_night >= kLeastConfirmed * tries && tally.false_issues == 0;
}

}  // namespace
}  // namespace perfsheriff

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.empty()) {
    fmt::print(stderr, "Usage: benchmark-small-slowdown DIRECTORY [TRIES [FIRST_SEED]]\n");
    return 2;
  }
  const int tries = arguments.size() > 1 ? std::stoi(arguments[1]) : 100;
  const int first_seed = arguments.size() > 2 ? std::stoi(arguments[2]) : 1;
  const bool met = perfsheriff::meets_target(arguments[0], tries, first_seed);
  fmt::print("{}\n", met ? "The target is met." : "The target is missed.");
  return met ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 2;
}
