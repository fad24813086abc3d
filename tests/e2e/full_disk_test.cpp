// The daemon on a small disk that really fills up.

#include <sched.h>
#include <sys/mount.h>

#include "core/base/files.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

// A tmpfs of 32 MiB and 1,024 inodes, which only this process and its children see.
class SmallDisk {
 public:
  explicit SmallDisk(fs::path directory) : directory_(std::move(directory)) {
    fs::create_directories(directory_);
    mounted_ = ::unshare(CLONE_NEWNS) == 0 &&
               ::mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
               ::mount("none", directory_.c_str(), "tmpfs", 0, "size=32m,nr_inodes=1k") == 0;
  }
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;
  ~SmallDisk() {
    if (mounted_) ::umount2(directory_.c_str(), MNT_DETACH);
  }

  bool is_mounted() const { return mounted_; }
  void enlarge() const {
    ASSERT_EQ(::mount("none", directory_.c_str(), nullptr, MS_REMOUNT, "size=128m,nr_inodes=8k"),
              0);
  }

 private:
  fs::path directory_;
  bool mounted_ = false;
};

class DiskFills : public ::testing::Test {
 protected:
  // In most containers not even root has it, so its lack is no failure under `--all`.
  static constexpr const char* kNeeded = "needs leave to mount a tmpfs";

  // The second commit's `work` needs more room than the workspace has.
  void expect_no_blame_for_work_in(std::string_view yaml,
                                   const std::string& work = "head -c 40M /dev/zero > data") {
    const SmallDisk disk(state / "workspace");
    if (!disk.is_mounted()) GTEST_SKIP() << kNeeded;
    box.configure(fmt::format("nightly: {{poll: 1s}}\n{}", yaml));
    box.repo.commit({.files = {{"figures.json", figures({{"sort", 10}})}, {"work", ""}}});
    box.ok({"serve", "--once"});
    const std::string greedy =
        box.repo.commit({.files = {{"work", R"(cd "$PERFSHERIFF_CACHE" && )" + work}}});
    const Running daemon = box.start({"serve"});
    ASSERT_TRUE(comes_to_say("status", "workspace is full")) << daemon.log();
    disk.enlarge();
    EXPECT_TRUE(comes_to_say("export", greedy + ",10.0,")) << daemon.log();
    EXPECT_THAT(box.ok({"export"}), Not(HasSubstr(",failed,")));
    EXPECT_EQ(box.ok({"cases"}), "No cases.\n");
  }

  bool comes_to_say(const std::string& subcommand, std::string_view text) const {
    return eventually([&] { return box.run({subcommand}).out.find(text) != std::string::npos; });
  }

  Sandbox box;
  fs::path state = box.scratch / ".perfsheriff";
};

TEST_F(DiskFills, InARunWhichIsNoFailureOfItsCommit) {
  expect_no_blame_for_work_in("suites: [{name: ops, run: sh work && cat figures.json}]");
}

TEST_F(DiskFills, InABuildWhichIsNoFailureOfItsCommit) {
  expect_no_blame_for_work_in("project: {repo: repo, build: sh work}");
}

TEST_F(DiskFills, WithEmptyFilesInABuild) {
  expect_no_blame_for_work_in("project: {repo: repo, build: sh work}", "seq 2000 | xargs touch");
}

TEST_F(DiskFills, UnderTheStoreWhichStatusShowsUntilThereIsRoom) {
  const SmallDisk disk(state);
  if (!disk.is_mounted()) GTEST_SKIP() << kNeeded;
  box.configure("nightly: {poll: 1s}");
  box.repo.commit({.files = {{"figures.json", figures({{"sort", 10}})}}});
  const Running daemon = box.start({"serve"});
  ASSERT_TRUE(comes_to_say("status", "on local: measured"));

  process::capture(
      {.arguments = {"sh", "-c", "head -c 40M /dev/zero > ballast"}, .directory = state});
  const std::string culprit =
      box.repo.commit({.files = {{"figures.json", figures({{"sort", 13}})}}});
  EXPECT_TRUE(comes_to_say("status", "is full. Work goes on once there is room"));
  EXPECT_TRUE(comes_to_say("status", "Trouble:\n  daemon"));

  fs::remove(state / "ballast");
  EXPECT_TRUE(comes_to_say("cases", "30.0% slower since " + culprit.substr(0, 7))) << daemon.log();
  EXPECT_TRUE(eventually([&] { return box.ok({"status"}).find("Trouble") == std::string::npos; }));
}

}  // namespace
}  // namespace perfsheriff
