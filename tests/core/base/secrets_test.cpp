#include "core/base/environment.h"
#include "core/base/log.h"
#include "tests/support/expect.h"

namespace perfsheriff {
namespace {

TEST(Secrets, AreKnownByTheirNames) {
  for (const char* name :
       {"HF_TOKEN", "db_password", "DB_PASS", "GH_PAT", "OPENAI_API_KEY", "AWS_ACCESS_KEY_ID",
        "npm_config__authToken", "MYSQL_PWD", "SLURM_JWT"}) {
    EXPECT_TRUE(is_secret_name(name)) << name;
  }
  for (const char* name : {"PWD", "OLDPWD", "PATH", "MAX_TOKENS", "TOKENIZERS_PARALLELISM",
                           "HF_TOKEN_FILE", "PASS_COUNT", "KEYBOARD"}) {
    EXPECT_FALSE(is_secret_name(name)) << name;
  }
}

TEST(Secrets, AreMaskedInTheirUsualEncodings) {
  register_secret_variables({{"A_TOKEN", "dummy/it's\"1"},
                             {"A_PRIVATE_KEY", "dummy-line-1\ndummy-line-2"},
                             {"A_URL", "postgres://me:dummy-in-url@db.invalid/x"}});
  EXPECT_EQ(redact(R"(dummy/it's"1 'dummy/it'\''s"1' "dummy/it's\"1" ?dummy%2Fit%27s%221)"),
            R"(*** '***' "***" ?***)");
  EXPECT_EQ(redact("dummy-line-2, dummy-in-url"), "***, ***");
  // "me:dummy-in-url" and "m:dummy-in-url".
  EXPECT_EQ(redact("bWU6ZHVtbXktaW4tdXJs bTpkdW1teS1pbi11cmw="), "bWU6*** bTpk***cmw=");
}

TEST(Secrets, SettingsWithSuchNamesAreLeftAlone) {
  register_secret_variables({{"SORT_KEY", "latency"},
                             {"TOKEN_COUNT", "100000"},
                             {"USE_TOKEN", "true"},
                             {"DB_URL", "postgres://postgres:postgres@db.invalid/x"}});
  EXPECT_EQ(redact("postgres latency/100000 true"), "postgres latency/100000 true");
}

TEST(Secrets, AreMaskedWhereverAStreamIsCut) {
  register_secret_variables({{"A_TOKEN", "dummy-streamed"}});
  for (const std::string& start : {std::string("a\nb "), std::string((1 << 20) - 5, 'a')}) {
    const std::string end = "dummy-streamed\nc dummy-streamed";
    for (std::size_t cut = 0; cut <= end.size(); ++cut) {
      StreamRedactor redactor;
      std::string masked = redactor.add(start + end.substr(0, cut));
      masked += redactor.add(end.substr(cut));
      masked += redactor.finish();
      EXPECT_TRUE(masked == start + "***\nc ***") << cut;
    }
  }
}

}  // namespace
}  // namespace perfsheriff
