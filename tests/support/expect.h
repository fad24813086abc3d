#pragma once

#include <cstdlib>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/error.h"

namespace perfsheriff {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// The message of the Error of that kind which `action` must throw.
template <class Action>
std::string error_of(Action action, Error::Kind kind = Error::Kind::BadInput) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

}  // namespace perfsheriff

// Skips a test that needs what this machine lacks. Under `scripts/test --all` that is a failure.
#define SKIP_UNLESS(condition, needed)                                               \
  if (!(condition)) {                                                                \
    ASSERT_EQ(std::getenv("PERFSHERIFF_TEST_ALL"), nullptr) << "needs " << (needed); \
    GTEST_SKIP() << "needs " << (needed);                                            \
  }
