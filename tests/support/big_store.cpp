#include "tests/support/big_store.h"

#include <cstdint>
#include <vector>

#include <fmt/core.h>

#include "bot/store/nightlies.h"
#include "bot/store/series.h"

namespace perfsheriff {
namespace {

constexpr double kSpread = 0.01;
constexpr std::int64_t kPrime = 1'000'003;
constexpr double kWidth = 0.035;  // Of an even distribution whose deviation is kSpread.

// In arithmetic that SQLite has too, so that it can make the millions of points by itself.
double value_of(std::int64_t id, std::int64_t night) {
  const std::int64_t seed = (id * 7'919 + night * 104'729) % kPrime;
  const double draw = static_cast<double>(seed * seed % kPrime * seed % kPrime) / kPrime;
  return 1e-4 * static_cast<double>(1 + id % 997) * (1 + kWidth * (draw - 0.5));
}

constexpr const char* kAddPoints = R"sql(
INSERT INTO points (series, position, nightly, status, value, spread)
SELECT id, position, nightly, 'ok',
       1e-4 * (1 + id % 997) * (1 + ?1 * (seed * seed % ?2 * seed % ?2 * 1.0 / ?2 - 0.5)), ?3
FROM (SELECT series.id, position, nightlies.id AS nightly,
             (series.id * 7919 + position * 104729) % ?2 AS seed
      FROM series NOT INDEXED CROSS JOIN nightlies WHERE position BETWEEN 2 AND ?4)
)sql";

}  // namespace

Revision BigHistory::revision(int night) const {
  if (!commits.empty()) return {.commit = commits.at(static_cast<std::size_t>(night) - 1)};
  return {.commit = fmt::format("{:07x}{:033x}", night, nights)};
}

Reading BigHistory::reading(int number, int night) const {
  const std::string name = fmt::format("model_{}/operator_{}", number / 20, number % 20);
  return {.series = {.key = {testbed, suite, {}, name, "time"}},
          .value = value_of(number + 1, night),
          .spread = kSpread};
}

void BigHistory::write_to(store::Store& store, Time now) const {
  store::Transaction transaction(store);
  std::vector<Nightly> made;
  for (int night = 1; night <= nights; ++night) {
    const Time then = now - 24h * (nights - night + 1);
    made.push_back(store::nightlies::ensure(store, {revision(night), night}, then));
    store::nightlies::save_night(store, {.nightly = made.back().id,
                                         .testbed = testbed,
                                         .state = store::Night::State::Measured,
                                         .updated_at = then});
  }
  const auto record = [&](int night) {
    std::vector<Reading> readings;
    readings.reserve(static_cast<std::size_t>(series));
    for (int number = 0; number < series; ++number) readings.push_back(reading(number, night));
    store::series::record(store, made.at(static_cast<std::size_t>(night) - 1), readings);
  };
  record(1);
  store.write(kAddPoints, {kWidth, kPrime, kSpread, nights - 1});
  record(nights);
  transaction.commit();
  store.run_script("PRAGMA wal_checkpoint(TRUNCATE)");
}

}  // namespace perfsheriff
