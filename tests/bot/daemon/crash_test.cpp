// The daemon dies, or its disk fills, at every point of a whole case.

#include <cerrno>
#include <random>

#include <sqlite3.h>
#include <unistd.h>

#include "bot/store/queues.h"
#include "tests/bot/daemon/story.h"
#include "tests/support/paths.h"

namespace perfsheriff::daemon {
namespace {

// Kills the daemon after so many effects: commits to the store, requests to GitHub, and calls to
// the source and the machine. From then on all are refused, until a new daemon is started. Nothing
// else that it does lasts, so to die after one effect is also to die before the next.
class Killer {
 public:
  Killer() { sqlite3_auto_extension(reinterpret_cast<void (*)()>(hook_connection)); }
  Killer(const Killer&) = delete;
  Killer& operator=(const Killer&) = delete;
  ~Killer() { sqlite3_cancel_auto_extension(reinterpret_cast<void (*)()>(hook_connection)); }

  // Each chapter starts from rest, so its daemon dies after `life` effects whatever came before.
  // The next may die too, while it picks up the pieces.
  void haunt(Story& story, std::size_t life) {
    story_ = &story;
    random_.seed(life);
    story.lab.before_call = [](std::string_view) {
      if (!allows_effect()) throw give_up("dead");
    };
    story.on_new_chapter = [this, life] {
      give_life(life);
      next_life_ = random_() % 30;
    };
    story.work = [this, &story] {
      for (bool is_new = false; !lives_through(story, is_new); is_new = true) {
        ++deaths;
        give_life(std::exchange(next_life_, kAlways));
      }
    };
  }

  static void leave() { story_ = nullptr; }

  int deaths = 0;

 private:
  static bool lives_through(Story& story, bool is_new) {
    try {
      if (is_new) story.lab.restart();
      story.lab.work();
      return true;
    } catch (const Error& error) {
      if (allows_effect()) throw;
      return false;
    }
  }

  // GitHub counts its own requests, and cuts off all from the number at which the life ends.
  static void give_life(std::size_t effects) {
    const auto github = story_->github.edit();
    github->faults = {{.status = 0, .times = kAlways, .skip = github->requests.size() + effects}};
  }

  static bool allows_effect() {
    if (story_ == nullptr) return true;
    const auto github = story_->github.edit();
    if (github->requests.size() >= github->faults[0].skip) return false;
    --github->faults[0].skip;
    return true;
  }

  static int hook_connection(sqlite3* connection, char** /*error*/, const void* /*api*/) {
    sqlite3_commit_hook(connection, [](void*) { return allows_effect() ? 0 : 1; }, nullptr);
    return SQLITE_OK;
  }

  static inline Story* story_ = nullptr;
  std::mt19937 random_;
  std::size_t next_life_ = 0;
};

// The seed orders the workers' turns. --gtest_shuffle --gtest_random_seed=N tries others.
TEST(Crash, AfterAnyEffectOfAWholeCaseLosesAndRepeatsNothing) {
  const bool shuffled = GTEST_FLAG_GET(shuffle);
  const auto seed = shuffled ? testing::UnitTest::GetInstance()->random_seed() : 1;
  std::size_t life = 0;
  int deaths = 0;
  for (bool died = true; died && !HasFailure(); ++life) {
    SCOPED_TRACE(fmt::format("seed {}, dying after {} effects", seed, life));
    Killer killer;
    const Scratch scratch;
    Story story(scratch.path());
    story.lab.scheduler.emplace(seed);
    killer.haunt(story, life);
    EXPECT_NO_THROW(story.tell());
    Killer::leave();
    EXPECT_EQ(story.ending(), Story::kRightEnding);
    died = killer.deaths > 0;
    deaths += killer.deaths;
  }
  RecordProperty("deaths", deaths);
  EXPECT_GT(deaths, 300);
}

// SQLite's own writes fail with ENOSPC once there is no room left, also in the middle of a commit.
class SmallDisk {
 public:
  SmallDisk() { set(reinterpret_cast<sqlite3_syscall_ptr>(write)); }
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;
  ~SmallDisk() { set(nullptr); }

  static inline int writes_left = kAlways;

 private:
  static void set(sqlite3_syscall_ptr call) {
    sqlite3_vfs* files = sqlite3_vfs_find(nullptr);
    for (const char* name : {"pwrite", "pwrite64"}) files->xSetSystemCall(files, name, call);
    writes_left = kAlways;
  }

  static ssize_t write(int file, const void* data, std::size_t size, off_t offset) {
    if (writes_left-- > 0) return ::pwrite(file, data, size, offset);
    errno = ENOSPC;
    return -1;
  }
};

TEST(FullDisk, AtAnyWriteLosesAndRepeatsNothing) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 12 && !HasFailure(); ++trial) {
    const SmallDisk disk;
    const Scratch scratch;
    Story story(scratch.path());
    int refusals = 0;
    SmallDisk::writes_left = static_cast<int>(random() % 300);
    story.work = [&] {
      for (bool done = false; !done;) {
        try {
          story.lab.work();
          done = true;
        } catch (const Error& error) {
          EXPECT_THAT(error.what(), HasSubstr("disk is full"));
          if (++refusals % 3 == 0) SmallDisk::writes_left = static_cast<int>(random() % 300);
        }
      }
    };
    story.tell();
    EXPECT_GT(refusals, 3);
    EXPECT_EQ(story.ending(), Story::kRightEnding) << "trial " << trial;
  }
}

TEST(FullDisk, EndsATransactionWhoeverCatchesIt) {
  const Scratch scratch;
  store::Store store(scratch.path());
  store.run_script("PRAGMA max_page_count = 100");
  {
    store::Transaction transaction(store);
    store::inbox::add(store, {});
    EXPECT_THROW(
        store::inbox::add(store, store::event::NightStored{1, std::string(1'000'000, 'x')}), Error);
    EXPECT_THROW(store::inbox::add(store, {}), Error);
    EXPECT_THROW(transaction.commit(), Error);
  }
  EXPECT_FALSE(store::inbox::next(store, Time()));
}

}  // namespace
}  // namespace perfsheriff::daemon
