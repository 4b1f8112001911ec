#include "absl/strings/match.h"
#include "server/slurm/packing.h"
#include "server/trajectory/request.h"
#include "tests/end_to_end/fixture.h"
#include "tests/support/cluster.h"

namespace frg {
namespace {

class Slurm : public EndToEnd {
 protected:
  void SetUp() override {
    if (!cluster_.problem().empty()) GTEST_SKIP() << cluster_.problem();
  }

  // Each task runs `script` and then the real worker, whose output is also kept in one file.
  void StartOnCluster(const std::string& options, const std::string& script = "") {
    const std::string worker = files.Write(
        "worker", absl::StrCat("#!/bin/sh\nDIR=", files.path().string(), "\n", script,
                               "\nexec " FRG_BIN_DIR "/frg-worker \"$@\" >> $DIR/computed\n"));
    std::filesystem::permissions(worker, std::filesystem::perms::owner_all);
    Start(Words("--executor slurm --poll-seconds 0.2 --worker " + worker + " " + options),
          {cluster_.variable()});
  }

  static int Count(const std::string& text) {
    return static_cast<int>(std::count(text.begin(), text.end(), '\n'));
  }
  int FlowsStarted() const { return Count(Contents(files / "computed")); }
  int Tasks(const std::string& states) const {
    return Count(cluster_.Run("squeue --array --noheader --states=" + states).out);
  }

  static constexpr const char* kWaitForGo = "until [ -e $DIR/go ]; do sleep 0.1; done";
  Cluster cluster_{/*max_array_size=*/3};
};

TEST_F(Slurm, ASweepLargerThanMaxArraySizeEqualsALocalRun) {
  const std::string sweep = "sweep --name $(x);y --tprime -0.3:0:7 --u 3,4 --nk 16,24";
  Lab local;
  local.Start();
  const auto truth = local.Json<pb::Sweep>(sweep);
  EXPECT_EQ(local.Run("export 4 --snapshots 9 -o " + files / "local.npy").status, 0);

  StartOnCluster(
      "--partition main --local-seconds 0.015 --task-seconds 0.04 --sbatch=--comment=ours");
  const pb::Sweep result = Sweep(sweep);
  for (int i = 0; i < 28; ++i) {
    EXPECT_EQ(result.flows(i).final_scale(), truth.flows(i).final_scale());
  }
  Array("export 4 --snapshots 9");
  EXPECT_TRUE(Contents(files / "array.npy") == Contents(files / "local.npy"));
  EXPECT_EQ(FlowsStarted(), 14);  // those at nk 16 ran in the daemon
  EXPECT_EQ(Tasks("all"), 7);     // one for each band
  EXPECT_THAT(cluster_.Run("squeue --states=all --format=%k").out, HasSubstr("ours"));
  EXPECT_TRUE(Eventually([&] { return std::filesystem::is_empty(home() + "/slurm"); }));
}

TEST_F(Slurm, AKilledTaskIsRetriedWithoutItsFinishedFlows) {
  StartOnCluster("--local-seconds 0");
  Succeed("sweep --name s --tprime -0.3 --u 3:4:6 --nk 96 --detach");
  ASSERT_TRUE(Eventually([&] { return FlowsStarted() >= 3; }));
  EXPECT_EQ(cluster_.Run("scancel --me --full --signal=KILL").status, 0);
  EXPECT_EQ(Sweep("watch s").counts().succeeded(), 6);
  EXPECT_EQ(Tasks("all"), 2);
  EXPECT_LE(FlowsStarted(), 7);
}

TEST_F(Slurm, ADamagedResultIsNotTakenAndATaskThatKeepsFailingGivesItsLog) {
  StartOnCluster("--local-seconds 0",
                 "[ -e $DIR/once ] || { touch $DIR/once; echo rubbish > results/0; exit; }\n"
                 "[ -e $DIR/broken ] && echo the node is on fire && exit 1");
  EXPECT_EQ(Flow("submit --tprime 0 --nk 16").leading(), "af");
  EXPECT_EQ(Tasks("all"), 2);
  files.Write("broken", "");
  ExpectError(Run("submit --tprime -0.1 --nk 16"), 1,
              "ended as FAILED; its log ends: the node is on fire");
  EXPECT_EQ(Tasks("all"), 2 + 4);
}

TEST_F(Slurm, CancelReachesScancelAndTheThrottleHolds) {
  StartOnCluster("--local-seconds 0 --task-seconds 0.01 --throttle 2", kWaitForGo);
  Succeed("sweep --name s --tprime -0.3:0:5 --nk 16 --detach");
  ASSERT_TRUE(Eventually([&] { return Connect().Get("2").flow().state() == pb::RUNNING; }));
  EXPECT_EQ(Tasks("running"), 2);
  EXPECT_EQ(Flow("show 3").state(), pb::QUEUED);
  Succeed("cancel s");
  EXPECT_TRUE(Eventually([&] { return Tasks("pending,running") == 0; }));
  EXPECT_EQ(FlowsStarted(), 0);
}

TEST_F(Slurm, ARestartedDaemonSubmitsNothingTwice) {
  const std::string options = "--local-seconds 0 --task-seconds 0.01";
  StartOnCluster(options, kWaitForGo);
  Succeed("sweep --name s --tprime -0.3:0:5 --nk 16 --detach");
  ASSERT_TRUE(Eventually([&] { return Tasks("running") == 5; }));
  Stop(SIGKILL);
  // As if it had died before hearing from sbatch.
  for (const auto& folder : std::filesystem::directory_iterator(home() + "/slurm")) {
    std::filesystem::remove(folder.path() / "submitted");
  }
  Start(Words("--executor slurm --poll-seconds 0.2 " + options), {cluster_.variable()});
  ASSERT_TRUE(Eventually([&] { return Connect().Get("5").flow().state() == pb::RUNNING; }));
  files.Write("go", "");
  EXPECT_EQ(Sweep("watch s").counts().succeeded(), 5);
  EXPECT_EQ(Tasks("all"), 5);
  EXPECT_EQ(FlowsStarted(), 5);
}

TEST_F(Slurm, AMissingRefusingOrAbsentSlurmIsReportedAndLosesNothing) {
  const auto notices = [&](const std::string& text) {
    return Eventually([&] { return absl::StrContains(Status().notice(), text); });
  };
  Start(Words("--executor slurm --local-seconds 0"), {"PATH=" + files.path().string()});
  Process frgctl = Launch("frgctl", Words("submit --tprime 0 --nk 16"));
  EXPECT_TRUE(Eventually([&] { return absl::StrContains(frgctl.err(), "cannot run scontrol"); }));
  Stop();
  StartOnCluster("--local-seconds 0 --partition nowhere");
  EXPECT_TRUE(notices("invalid partition"));
  Stop();
  cluster_.StopController();
  StartOnCluster("--local-seconds 0");
  EXPECT_TRUE(notices("Unable to contact slurm controller"));
  cluster_.StartController();
  EXPECT_EQ(frgctl.Wait().status, 0);
  EXPECT_EQ(FlowsStarted(), 1);
}

TEST_F(Slurm, ATaskThatCannotStartIsReported) {
  StartOnCluster("--local-seconds 0 --sbatch=--hold --sbatch=--comment=held");
  Succeed("submit --tprime 0 --nk 16 --detach");
  EXPECT_TRUE(
      Eventually([&] { return absl::StrContains(Status().notice(), "cannot start: JobHeld"); }));
}

TEST(Packing, TasksRunForMinutesAndKeepBandsTogether) {
  std::vector<stored::Batch::Flow> flows(10'000);
  for (int i = 0; i < 10'000; ++i) {
    *flows[i].mutable_parameters() =
        ToMessage({.mu = 1e-3 * (i % 1000), .u = 2 + 1e-4 * i, .nk = 192});
    flows[i].set_keep(pb::TRAJECTORY);
  }
  std::map<double, std::set<std::pair<const void*, int>>> tasks_of_band;
  std::map<std::pair<const void*, int>, double> seconds;
  const std::vector<stored::Batch> batches = PackFlows(flows, 300, 100);
  for (const stored::Batch& batch : batches) {
    for (const stored::Batch::Flow& flow : batch.flows()) {
      ASSERT_LT(flow.task(), 100);
      tasks_of_band[flow.parameters().mu()].emplace(&batch, flow.task());
      const double total = seconds[{&batch, flow.task()}] += EstimatedSeconds({.nk = 192});
      ASSERT_GT(batch.minutes() * 60, 2 * total);
    }
    EXPECT_GT(batch.megabytes(), 600);
  }
  EXPECT_EQ(tasks_of_band.size(), 1000);
  for (const auto& [band, tasks] : tasks_of_band) EXPECT_EQ(tasks.size(), 1);
  for (const auto& [task, total] : seconds) EXPECT_NEAR(total, 400, 200);
}

}  // namespace
}  // namespace frg
