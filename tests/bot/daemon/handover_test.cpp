// What a case that names nobody does with the culprit that `/perf bisect` finds.

#include "bot/store/cases.h"
#include "tests/bot/daemon/story.h"
#include "tests/support/paths.h"

namespace perfsheriff::daemon {
namespace {

class Handover : public testing::Test {
 protected:
  Handover() {
    story.begin();
    story.regress();
    // As a search leaves it that ran out of budget.
    Case c = the_case();
    c.culprit.reset();
    c.signals.at(0).cause = SignalCause::Unexplained;
    store::cases::save(lab.store(), c);
  }

  Case the_case() { return store::cases::get(lab.store(), 1); }

  std::string reply_to_bisect() {
    story.github.add_comment(Story::kIssue, "mona", "/perf bisect");
    story.settle();
    return story.github.state().comments_on(Story::kIssue).back().body;
  }

  Scratch scratch;
  Story story{scratch.path()};
  Lab& lab = story.lab;
  std::string culprit = Lab::sha_of(4).substr(0, 7);
};

TEST_F(Handover, TakesIt) {
  ASSERT_FALSE(blames_a_commit(the_case()));
  EXPECT_THAT(reply_to_bisect(), HasSubstr(culprit));
  EXPECT_EQ(the_case().culprit.value().commits.at(0).sha, Lab::sha_of(4));
}

TEST_F(Handover, TakesItThoughAFixIsBeingChecked) {
  Case c = the_case();
  c.check = FixCheck{.task = 999, .testbed = "local", .nightly = c.affected};
  store::cases::save(lab.store(), c);
  EXPECT_THAT(reply_to_bisect(), HasSubstr(culprit));
  story.fix();
  EXPECT_EQ(the_case().state, CaseState::Fixed);
  EXPECT_TRUE(blames_a_commit(the_case()));
}

}  // namespace
}  // namespace perfsheriff::daemon
