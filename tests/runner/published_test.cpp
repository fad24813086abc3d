#include "core/model/job.h"
#include "tests/runner/rig.h"
#include "tests/support/expect.h"

namespace perfsheriff {
namespace {

TEST(PublishedBuilds, ReportTheirCommitAndPackagesFromTheCacheToo) {
  Rig rig;
  rig.job.builds = {
      {{.command = "false",
        .install = "mkdir -p conda-meta lib/python3.11/site-packages/My_Pkg-1.0+cpu.dist-info;"
                   "touch conda-meta/pytorch-cpu-2.1.0-py311_0.json; echo -n x >> $RIG/installs",
        .commit_command = "echo A warning; echo ABCDEF1"},
       {.version = "2.1.0"}}};
  rig.workload("test $PERFSHERIFF_COMMIT = abcdef1");
  for (int job = 0; job < 2; ++job) {
    const JobResult result = rig.run();
    EXPECT_EQ(result.runs.at(0).reason, "");
    EXPECT_EQ(result.builds.at(0).commit, "abcdef1");
    EXPECT_EQ(result.builds.at(0).packages,
              (Facts{{"my-pkg", "1.0+cpu"}, {"pytorch-cpu", "2.1.0"}}));
  }
  EXPECT_EQ(rig.text("installs"), "x");
}

TEST(PublishedBuilds, OneThatWillNotSayItsCommitIsStillMeasured) {
  Rig rig;
  rig.job.builds = {{{.commit_command = "echo '<unknown>'"}, {.version = "1"}},
                    {{.commit_command = "echo abcdef1; false"}, {.version = "2"}}};
  rig.workload("true");
  const JobResult result = rig.run();
  EXPECT_EQ(result.runs.size(), 2U);
  EXPECT_EQ(result.builds.at(0).commit + result.builds.at(1).commit, "");
}

TEST(PublishedBuilds, OutliveTheirFilesButCannotBeMadeWithoutThem) {
  Rig rig;
  rig.job.builds = {{.revision = {.version = "1"}}};
  rig.job.downloads = {{"1", rig.scratch.write("files/bench", "#!/bin/sh\n").parent_path()}};
  rig.workload("./bench");
  EXPECT_EQ(rig.run().runs.at(0).reason, "");

  write_file(rig.scratch / "files" / kDownloadFailure, "gone");
  rig.job.builds.push_back({.revision = {.version = "2"}});
  rig.job.downloads.push_back({"2", rig.scratch / "files"});
  const JobResult result = rig.run();
  EXPECT_EQ(result.builds.at(0).status, Status::Ok);
  EXPECT_EQ(result.builds.at(1).reason, "gone");
}

TEST(PublishedBuilds, ANetworkThatIsDownIsNotTheVersionsFault) {
  Rig rig;
  rig.job.builds = {
      {{.install = "echo 'ERROR: HTTP error 503 while getting a.whl'; false"}, {.version = "1"}}};
  rig.workload("true");
  const JobResult result = rig.finish(rig.submit());
  EXPECT_THAT(result.fault.message, HasSubstr("HTTP error 503"));
  EXPECT_EQ(result.fault.kind, Error::Kind::TryAgain);

  rig.job.builds[0].recipe.install = "echo 'ERROR: ResolutionImpossible'; false";
  EXPECT_THAT(rig.run().builds.at(0).reason, HasSubstr("`install` exited with status 1"));
}

}  // namespace
}  // namespace perfsheriff
