// RapidCheck properties. The seed is fixed, so that a failure is the change's and not the day's;
// RC_PARAMS="seed=N max_success=100000" searches further.

#include <cmath>
#include <cstdlib>
#include <regex>

#include <rapidcheck.h>

#include "bot/analysis/change_points.h"
#include "bot/analysis/compare.h"
#include "bot/report/markdown.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/formats/formats.h"
#include "tests/fuzz/checks.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"

namespace perfsheriff {
namespace {

template <class Property>
bool holds(Property property) {
  ::setenv("RC_PARAMS", "seed=20260101 max_success=500", 0);
  return rc::check(property);
}

std::size_t up_to(std::size_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, most + 1));
}

std::string text_from(std::string_view letters) {
  std::string text(up_to(12), ' ');
  for (char& letter : text) letter = letters[up_to(letters.size() - 1)];
  return text;
}

std::vector<std::string> seeds_of(const std::string& target) {
  std::vector<std::string> seeds;
  for (const auto& entry : fs::directory_iterator(source_path("tests/fuzz/seeds/" + target))) {
    seeds.push_back(read_file(entry.path()));
  }
  std::ranges::sort(seeds);
  return seeds;
}

class Parser : public ::testing::TestWithParam<std::string> {};

TEST_P(Parser, KeepsItsPromisesOnSeedsAndTheirMutations) {
  const std::vector<std::string> seeds = seeds_of(GetParam());
  const auto accepted = [&](const std::string& input) { return check_parser(GetParam(), input); };
  ASSERT_GT(std::ranges::count_if(seeds, accepted), 0);
  EXPECT_TRUE(holds([&] {
    std::string input = seeds[up_to(seeds.size() - 1)];
    for (std::size_t edits = 1 + up_to(2); edits > 0; --edits) {
      const std::size_t at = up_to(input.size());
      const std::string copied = input.substr(up_to(input.size()), up_to(20));
      input.replace(at, up_to(8), up_to(1) == 0 ? copied : text_from("09e-.,\"\\{[]}\n \xFF"));
    }
    RC_LOG() << printable(input);
    accepted(input);
  }));
}

INSTANTIATE_TEST_SUITE_P(Each, Parser, ::testing::ValuesIn(fuzz_targets()),
                         [](const auto& named) { return named.param; });

TEST(Property, AGlobMatchesAsItsRegularExpression) {
  EXPECT_TRUE(holds([] {
    const std::string glob = text_from("a/**?").substr(0, 6);
    const std::string text = text_from("aa/");
    const std::regex same(replace_all(replace_all(glob, "?", "."), "*", ".*"));
    RC_ASSERT(glob_match(glob, text) == std::regex_match(text, same));
  }));
}

TEST(Property, ANameSurvivesACsvCell) {
  EXPECT_TRUE(holds([] {
    const std::string name = "a" + text_from("b,;\"' \t|") + "z";
    const Results read =
        formats::read_results("name,value,unit\n" + formats::csv_cell(name) + ",1,s\n", "table");
    RC_ASSERT(read.measurements.size() == 1U);
    RC_ASSERT(read.measurements[0].name == name);
  }));
}

TEST(Property, ForeignTextStaysOnOneLineAndMentionsNobody) {
  EXPECT_TRUE(holds([] {
    const std::string shown = report::markdown::text(text_from("a1@#<>\\`\n\r"));
    RC_ASSERT(
        !std::regex_search(replace_all(shown, "&#8203;", " "), std::regex("[@#][a1]|[\n\r]")));
  }));
}

TEST(Property, TheDetectorDoesNotDependOnTheUnit) {
  EXPECT_TRUE(holds([] {
    std::vector<double> values(20 + up_to(40));
    const std::size_t step = up_to(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<double>((i < step ? 1000 : 1300) + up_to(20));
    }
    const auto places = [&] {
      std::vector<std::size_t> found;
      for (const analysis::DetectedChange& change : analysis::find_changes(values, 0.05))
        found.push_back(change.index);
      return found;
    };
    const std::vector<std::size_t> in_one_unit = places();
    for (double& value : values) value = std::ldexp(value, -30);
    RC_ASSERT(places() == in_one_unit);
  }));
}

TEST(Property, AProvenChangePointsTheTrueWay) {
  EXPECT_TRUE(holds([] {
    const std::size_t count = 6 + up_to(10);
    const std::size_t level = 700 + up_to(600);
    std::vector<Measurement> runs(2 * count);
    std::vector<analysis::MeasurementPair> forth;
    std::vector<analysis::MeasurementPair> back;
    for (std::size_t i = 0; i < count; ++i) {
      runs[2 * i].value = static_cast<double>(1000 + up_to(50));
      runs[2 * i + 1].value = static_cast<double>(level + up_to(50));
      forth.push_back({&runs[2 * i], &runs[2 * i + 1]});
      back.push_back({&runs[2 * i + 1], &runs[2 * i]});
    }
    const SeriesThreshold target{.threshold = 0.05};
    const Verdict verdict = analysis::compare_rounds(target, forth, 1).verdict;
    if (verdict == Verdict::Regressed) RC_ASSERT(level > 1000U);
    if (verdict == Verdict::Improved) RC_ASSERT(level < 1000U);
    if (verdict == Verdict::Regressed || verdict == Verdict::Improved) {
      RC_ASSERT_FALSE(analysis::compare_rounds(target, back, 1).verdict == verdict);
    }
  }));
}

}  // namespace
}  // namespace perfsheriff
