#include <thread>

#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"

namespace perfsheriff {
namespace {

TEST(Quantity, ReadsDurationsAsPeopleWriteThem) {
  EXPECT_EQ(parse_duration("500ms"), 500ms);
  EXPECT_EQ(parse_duration("1.5h"), 90min);
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_duration(" 1 h 43 min "), 103min);
  for (const char* wrong : {"", "10", "m", "-5m", "5 parsecs", "1e9d", "1,5h", "1h30"}) {
    EXPECT_THAT(error_of([&] { parse_duration(wrong); }), HasSubstr("is not a duration"));
  }
  EXPECT_THAT(error_of([] { parse_duration("99999999d"); }), HasSubstr("too long"));
}

TEST(Quantity, WritesDurationsInAtMostTwoUnits) {
  EXPECT_EQ(format_duration(420ms), "0.4 s");
  EXPECT_EQ(format_duration(59.7min), "1 h");
  EXPECT_EQ(format_duration(103min), "1 h 43 min");
  EXPECT_EQ(format_duration(75h), "3 d 3 h");
}

TEST(Quantity, SizesAreDecimalOrBinary) {
  EXPECT_EQ(parse_size("100GB"), 100'000'000'000U);
  EXPECT_EQ(parse_size("2 KiB"), 2048U);
  EXPECT_THAT(error_of([] { parse_size("100"); }), HasSubstr("is not a size"));
}

TEST(Quantity, AThresholdNeedsItsPercentSign) {
  EXPECT_DOUBLE_EQ(parse_threshold("2.5%"), 0.025);
  for (const char* wrong : {"5", "0.05", "0%", "-5%", "nan%", "%"}) {
    EXPECT_THAT(error_of([&] { parse_threshold(wrong); }), HasSubstr("% sign"));
  }
}

TEST(Text, OnlyStarAndQuestionMarkAreSpecialInAGlob) {
  EXPECT_TRUE(glob_match("*conv*", "ops/conv/3"));
  EXPECT_TRUE(glob_match("test[a]?", "test[a]µ"));
  EXPECT_FALSE(glob_match("test[a]", "testa"));
  EXPECT_FALSE(glob_match("*a*a*a*a*a*a*a*a*b", std::string(5000, 'a')));
}

TEST(Text, CutsBetweenCharacters) {
  EXPECT_EQ(first_bytes("aµb", 2), "a");
  EXPECT_EQ(last_bytes("aµb", 2), "b");
}

TEST(Text, SuggestsOnlyANearWord) {
  const auto valid = names("threshold", "suites");
  EXPECT_EQ(suggest("treshold", valid), "Did you mean 'threshold'? Valid: threshold, suites");
  EXPECT_EQ(suggest("colour", valid), "Valid: threshold, suites");
}

TEST(Log, SecretsAndControlCharactersAreTakenOut) {
  register_secret("hunter2-token");
  EXPECT_EQ(redact("Bearer hunter2-token at https://me:p@ss@example.test/a@b"),
            "Bearer *** at https://***@example.test/a@b");
  EXPECT_EQ(printable("a\n\x1b[31m"), "a\\n\\x1b[31m");
}

TEST(Log, NoPartShowsOfASecretThatHoldsOrOverlapsAnother) {
  for (const char* secret : {"apple-pie", "apple-pie-crust", "crust-and-cream"}) {
    register_secret(secret);
  }
  EXPECT_EQ(redact("apple-pie-crust, apple-pie-crust-and-cream"), "***, ***");
}

TEST(JsonText, ErrorsGiveTheLine) {
  EXPECT_THAT(error_of([] { parse_json("{\n\"a\": 1,\n}", "x.json"); }), HasSubstr("x.json:3: "));
  EXPECT_THAT(error_of([] { parse_json(std::string(100'000, '['), "x"); }), HasSubstr("nested"));
  EXPECT_EQ(parse_json("\"\\\"" + std::string(500, '[') + "\"", "x").get<std::string>().size(),
            501U);
}

TEST(Presence, IsClaimedOnceHoweverLongAGlanceTakes) {
  const Scratch scratch;
  const fs::path lock = scratch / "lock";
  EXPECT_FALSE(is_process_lock_held(lock));

  const std::jthread glance([held = FileLock::acquire(lock, FileLock::Mode::Shared)]() mutable {
    const FileLock until_the_end = std::move(held);
    std::this_thread::sleep_for(500ms);
  });
  EXPECT_FALSE(is_process_lock_held(lock));
  const auto first = try_claim_process_lock(lock);
  EXPECT_TRUE(first);
  EXPECT_TRUE(is_process_lock_held(lock));
  EXPECT_FALSE(try_claim_process_lock(lock));
}

TEST(Files, ALockKeepsOthersOutUntilItIsDropped) {
  const Scratch scratch;
  auto first = FileLock::try_acquire(scratch / "lock");
  ASSERT_TRUE(first);
  EXPECT_FALSE(FileLock::try_acquire(scratch / "lock", FileLock::Mode::Shared));
  first.reset();
  EXPECT_TRUE(FileLock::try_acquire(scratch / "lock"));
}

}  // namespace
}  // namespace perfsheriff
