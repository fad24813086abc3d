#include "bot/commands/syntax.h"

#include "bot/github/objects.h"
#include "bot/net/crypto.h"
#include "bot/net/url.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/golden.h"

namespace perfsheriff::commands {
namespace {

std::string complaint_about(const char* line) {
  return error_of([&] { parse_command(line); });
}

TEST(CommandLines, AreThoseInTheWritersOwnWords) {
  for (const char* comment :
       {"/perf rerun", "Thanks!\r\n/perf rerun\r\nBye", "  /perf rerun  ",
        "vector<precision_t> is slow\n/perf rerun", "> quoted\n\n/perf rerun",
        "```\ncode\n```\n/perf rerun", "~~~\n```\n~~~\n/perf rerun", "a stray ` tick\n/perf rerun",
        "`<!--` and ```x``` are code\n/perf rerun", "<!-- a\nb -->\n/perf rerun",
        "one `\n\n/perf rerun\n\nother `", "1. ```\n   x\n   ```\n/perf rerun"}) {
    EXPECT_THAT(command_lines(comment), ElementsAre("/perf rerun")) << comment;
  }
  EXPECT_THAT(command_lines("/Perf cc @A\n/perf"), ElementsAre("/Perf cc @A", "/perf"));
}

TEST(CommandLines, AreNeverQuotedNorCode) {
  for (const char* comment : {"",
                              "> /perf rerun",
                              "> They wrote\n/perf rerun",
                              "- > a\n  /perf rerun",
                              "`/perf rerun`",
                              "`a\n/perf rerun\nb`",
                              "    /perf rerun",
                              "\t/perf rerun",
                              "```sh\n/perf rerun\n```",
                              "```\n/perf rerun",
                              "````\n```\n/perf rerun\n````",
                              "```\n``` x\n/perf rerun",
                              "```\n    ```\n/perf rerun",
                              "~~~\n\n/perf rerun\n~~~",
                              "- ```\n  /perf rerun\n  ```",
                              "1. Log:\n   ~~~\n/perf rerun\n   ~~~",
                              "<details><summary>log</summary>\n~~~\n/perf rerun\n~~~\n</details>",
                              "<img src=\"u\">\n> They wrote\n/perf rerun",
                              "<!--\n/perf rerun\n-->",
                              "<PRE>\n\n/perf rerun\n</pre>",
                              "<blockquote>\n\n/perf rerun",
                              "Try /perf rerun",
                              "/perfect",
                              "/perf/data"}) {
    EXPECT_THAT(command_lines(comment), IsEmpty()) << comment;
  }
}

TEST(CommandLines, AreBounded) {
  std::string many;
  for (int i = 0; i < 100; ++i) many += "/perf accept " + std::string(5'000, 'x') + '\n';
  const std::vector<std::string> lines = command_lines(many);
  EXPECT_EQ(lines.size(), kMaxCommandsPerComment + 1);
  EXPECT_EQ(lines[0].size(), 1'000U);
}

TEST(Instructions, TakeRangesAndOptions) {
  const ParsedCommand bisect = parse_command(
      "/perf Bisect tests=\"a b=*\" `v1.0..HEAD~2` suite=ops testbed='gpu' variant=x project=p");
  EXPECT_EQ(bisect.verb, Verb::Bisect);
  EXPECT_THAT(bisect.arguments, ElementsAre("v1.0", "HEAD~2"));
  EXPECT_EQ(bisect.options.tests, "a b=*");
  EXPECT_EQ(bisect.options.suite, "ops");
  EXPECT_EQ(bisect.options.testbed, "gpu");
  EXPECT_EQ(bisect.options.variant, "x");
  EXPECT_EQ(project_option("/perf nonsense project=p"), "p");
  EXPECT_EQ(parse_command("/perf").verb, Verb::Help);
  EXPECT_THAT(parse_command("/perf verify #12").arguments, ElementsAre("#12"));
  EXPECT_THAT(parse_command("/perf blame `1A2B3C4`").arguments, ElementsAre("1a2b3c4"));
  EXPECT_THAT(parse_command("/perf cc @a, @o/t").arguments, ElementsAre("@a", "@o/t"));
  const ParsedCommand part = parse_command("/perf accept tests=\"a b*\" testbed=arm as tests=c do");
  EXPECT_EQ(part.options.tests, "a b*");
  EXPECT_EQ(part.options.testbed, "arm");
  EXPECT_THAT(part.arguments, ElementsAre("as tests=c do"));
  EXPECT_THAT(parse_command("/perf accept it's \"x=1\" project=p now").arguments,
              ElementsAre("it's \"x=1\" now"));
}

TEST(Instructions, WithASlipGetTheRightForm) {
  EXPECT_THAT(complaint_about("/perf bisct"),
              HasSubstr("Did you mean `/perf bisect [GOOD..BAD]`?"));
  EXPECT_THAT(complaint_about("/perf make-it-quick"), HasSubstr("`/perf help` lists them"));
  EXPECT_THAT(complaint_about("/perf rerun test=a"), HasSubstr("Did you mean 'tests'?"));
  EXPECT_THAT(complaint_about("/perf rerun suite=a suite=b"), HasSubstr("given once"));
  EXPECT_THAT(complaint_about("/perf accept"), HasSubstr("/perf accept REASON"));
  EXPECT_THAT(complaint_about("/perf compare a b"), HasSubstr("/perf compare [A..B]"));
  EXPECT_THAT(complaint_about("/perf compare a...b"), HasSubstr("two dots: `a..b`"));
  for (const char* line : {"/perf blame", "/perf blame main", "/perf blame abc1234 abc1235"}) {
    EXPECT_THAT(complaint_about(line), HasSubstr("/perf blame SHA")) << line;
  }
  for (const char* line : {"/perf duplicate", "/perf duplicate 1x", "/perf duplicate a/b#1"}) {
    EXPECT_THAT(complaint_about(line), HasSubstr("/perf duplicate #N")) << line;
  }
  EXPECT_THAT(complaint_about("/perf cc ann"), HasSubstr("/perf cc @LOGIN"));
  EXPECT_THAT(complaint_about("/perf verify a..b"), HasSubstr("/perf verify"));
  for (const char* line : {"/perf compare a..", "/perf verify --all", "/perf verify $(x)",
                           "/perf verify a:b", "/perf verify #1x"}) {
    EXPECT_THAT(complaint_about(line), HasSubstr("is no branch, tag or commit")) << line;
  }
}

TEST(Help, ListsEveryCommandAndGivesNone) {
  expect_golden("tests/bot/commands/help.md", help_text() + '\n');
  EXPECT_THAT(command_lines(help_text()), IsEmpty());
  const std::string manual = read_file(source_path("docs/commands.md"));
  for (const std::string_view verb : names_of(Verb{})) {
    EXPECT_THAT(manual, HasSubstr("| `/perf " + std::string(verb)));
  }
  const std::vector<std::string> examples = command_lines(replace_all(manual, "```", ""));
  EXPECT_THAT(examples, Not(IsEmpty()));
  for (const std::string& line : examples) EXPECT_NO_THROW(parse_command(line)) << line;
}

// The example in GitHub's "Validating webhook deliveries".
TEST(Webhooks, AreSignedAsGitHubDocuments) {
  const std::string secret = "It's a Secret to Everybody";
  const std::string signature =
      "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
  EXPECT_TRUE(net::verify_signature(secret, "Hello, World!", signature));
  EXPECT_FALSE(net::verify_signature(secret, "Hello, World?", signature));
  EXPECT_FALSE(net::verify_signature(secret, "Hello, World!", signature.substr(0, 40)));
  EXPECT_FALSE(net::verify_signature("", "x", net::hmac_signature("", "x")));
}

TEST(Webhooks, AreReadFromJsonOrAFormWhateverTheyLack) {
  const std::string json = R"({"action": "created", "issue": {"number": 7, "body": null},
      "comment": {"id": 5000000001, "body": "a+b & c%", "user": null,
                  "created_at": "2023-11-15T00:00:00Z"}})";
  const std::string form = "payload=" + replace_all(net::percent_encode(json), "%20", "+");
  for (const std::string& body : {json, form}) {
    const github::Comment comment = github::parse_webhook(body).comment.value();
    EXPECT_EQ(comment.id, 5'000'000'001);
    EXPECT_EQ(comment.thread, 7);
    EXPECT_EQ(comment.body, "a+b & c%");
    EXPECT_EQ(iso_time(comment.created_at), "2023-11-15T00:00:00Z");
  }
  EXPECT_FALSE(github::parse_webhook(R"({"comment": 1, "issue": [], "ref": {}})").comment);
  EXPECT_THAT(error_of([] { github::parse_webhook("payload=%7B"); }), HasSubstr("the payload"));
}

}  // namespace
}  // namespace perfsheriff::commands
