// Operations that are cut off halfway, and clients that stand still.
#include <list>

#include "absl/strings/match.h"
#include "absl/strings/substitute.h"
#include "tests/end_to_end/fixture.h"

namespace frg {
namespace {

class Interruptions : public EndToEnd {
 protected:
  std::vector<std::string> SweepNames() const {
    std::vector<std::string> names;
    const auto page = Json<pb::ListSweepsResponse>("list --sweeps");
    for (const pb::Sweep& sweep : page.sweeps()) names.push_back(sweep.name());
    return names;
  }

  // Stops a command once it is writing its file.
  void Suspend(Process& command) const {
    ASSERT_TRUE(Eventually([&] {
      return std::ranges::any_of(std::filesystem::directory_iterator(files.path()), [](auto& file) {
        return absl::StrContains(file.path().string(), ".partial-") && file.file_size() > 1 << 20;
      });
    }));
    command.Signal(SIGSTOP);
  }

  double PeakMegabytes() {
    const std::string status = Contents(absl::StrCat("/proc/", frgd().pid(), "/status"));
    return std::stod(status.substr(status.find("VmHWM:") + 6)) / 1024;
  }
};

TEST_F(Interruptions, AKillDuringRmLeavesAllOrNothing) {
  Start();
  Succeed("sweep --name s --tprime 0 --u 3:4:1500 --nk 16");
  Succeed("train --name m --tprime 0 --u 3:4 --nk 16 --steps 1 --budget 300 --checks 150");
  for (const auto& [job, flows_left] : {std::pair{"m", 1500}, {"s", 0}}) {
    const uint32_t before = Status().flows().total();
    Daemon daemon = Connect();
    const Process rm = Launch("frgctl", {"rm", job});
    while (daemon.Ask(&Daemon::Stub::GetStatus, {}).flows().total() == before) {
    }
    Stop(SIGKILL);
    Start();
    ExpectError(Run(absl::StrCat("show ", job)), 2, "there is no sweep or model");
    EXPECT_EQ(Status().flows().total(), flows_left);
  }
  EXPECT_TRUE(Eventually([&] { return Status().cache_bytes() == 0; }));
}

TEST_F(Interruptions, ASweepSaysThatItHasLostFlows) {
  Start();
  Succeed("sweep --name s --tprime -0.2:0:6 --nk 16");
  Succeed("train s --name m --steps 1000000 --checks 4 --detach");
  ExpectError(Run("rm 2"), 2, "the training of m@1 needs it");
  Succeed("cancel m");
  Succeed("rm 2");
  EXPECT_THAT(Run("show s").out, HasSubstr("5 of 6 flows done, 1 removed"));
  for (const char* words : {"show s --csv", "export s -o s.npy", "train s --name m --detach"}) {
    EXPECT_THAT(Run(words).err, HasSubstr("has lost 1 of its 6 flows")) << words;
  }
  EXPECT_THAT(Run("dmd s").out, HasSubstr("has lost 1 of its flows"));
}

TEST_F(Interruptions, ARefinementThatGivesUpHasFailed) {
  Start();
  const std::string words = "sweep --name s --tprime -0.3,0 --u 3:3:50000 --nk 16 --keep summary";
  Succeed(words + " --refine tprime=0.01 --detach");
  ASSERT_TRUE(Eventually([&] { return HasEnded(Connect().Get("s").sweep().state()); }));
  EXPECT_EQ(Connect().Get("s").sweep().state(), pb::FAILED);
  ExpectError(Run("export s -o s.npy"), 1, "its refinement is unfinished");
}

TEST_F(Interruptions, AKillDuringRecomputationLeavesNothingBehind) {
  Start();
  Succeed("sweep --name s --tprime -0.3:-0.25:4 --nk 96 --keep summary");
  for (const char* words : {"dmd s", "export 1 -o v.npy"}) {
    const Process reader = Launch("frgctl", Words(words));
    ASSERT_TRUE(Eventually([&] { return Status().running() > 0; }));
    Stop(SIGKILL);
    Start();
    EXPECT_EQ(Status().flows().total(), 4);
    EXPECT_EQ(Status().running(), 0);
    EXPECT_THAT(SweepNames(), ElementsAre("s"));
  }
}

TEST_F(Interruptions, APredictionTakesItsFlowsWithIt) {
  Start();
  Succeed("sweep --name s --tprime -0.2:0:6 --nk 16");
  Succeed("train s --name m --steps 1 --checks 4");
  const Arguments predict = Words("predict m --tprime -0.4:-0.3:5000 --nk 96");
  Process interrupted = Launch("frgctl", predict);
  ASSERT_TRUE(Eventually([&] { return Status().flows().pending() > 0; }));
  interrupted.Signal(SIGINT);
  ExpectError(interrupted.Wait(), 130, "flows that it started are cancelled");
  EXPECT_TRUE(Eventually([&] { return Status().flows().pending() == 0; }));
  EXPECT_GT(Status().flows().cancelled(), 4000);

  const Process orphaned = Launch("frgctl", predict);
  ASSERT_TRUE(Eventually([&] { return Status().flows().pending() > 0; }));
  Stop(SIGKILL);
  Start();
  EXPECT_EQ(Status().flows().pending(), 0);
}

TEST_F(Interruptions, ASuspendedClientHoldsUpNoFlow) {
  Start({"--memory", "220MB"});
  Succeed("submit --tprime -0.1 --nk 96");
  Process dmd = Launch("frgctl", Words("dmd 1 --snapshots 100 --method exact -o modes.h5"));
  Suspend(dmd);
  const pb::Flow large = Flow("submit --tprime -0.1 --nk 136 --detach");
  ASSERT_TRUE(Eventually([&] { return !Status().waiting().empty(); }));
  EXPECT_THAT(Run("status").out, testing::ContainsRegex("flow 2 waits for .* while a DMD holds"));
  Succeed("submit --tprime -0.2 --nk 16");
  EXPECT_EQ(Flow(absl::StrCat("watch ", large.id())).leading(), "af");
  dmd.Signal(SIGCONT);
  ExpectError(dmd.Wait(), 3, "stood still while other jobs needed its memory");
  EXPECT_FALSE(std::filesystem::exists(files / "modes.h5"));
}

TEST_F(Interruptions, ASuspendedBackupHoldsUpNoOther) {
  Start();
  Succeed("sweep --name s --tprime -0.3 --u 3:4:24 --nk 96");
  Process first = Launch("frgctl", Words("backup -o first.db"));
  Suspend(first);
  Succeed("backup -o second.db");
  first.Signal(SIGCONT);
  EXPECT_EQ(first.Wait().status, 0);
  EXPECT_TRUE(Contents(files / "first.db") == Contents(files / "second.db"));
}

TEST_F(Interruptions, ExportsAndImportsKeepToTheMemoryBudget) {
  Start();
  Succeed("submit --tprime 0 --nk 256 --scale-min 4 --accuracy 0.1");
  Succeed("export 1 -o large.h5 --layout neuralfrg --snapshots 2");
  Stop();
  Start({"--memory", "300MB"});
  const double idle = PeakMegabytes();
  for (const char* pattern :
       {"import large.h5 --name copy$0", "export copy$0 --scale 6 -o $0.npy"}) {
    std::list<Process> clients;
    for (int i = 0; i < 4; ++i) {
      clients.emplace_back(Words(FRG_BIN_DIR "/frgctl " + absl::Substitute(pattern, i)),
                           Arguments{"-C", files.path(), "FRG_HOME=" + home()});
    }
    for (Process& client : clients) EXPECT_EQ(client.Wait().status, 0) << client.err();
  }
  EXPECT_LT(PeakMegabytes() - idle, 300);
  Stop();
  Start({"--memory", "100MB"});
  ExpectError(Run("export copy0 -o 0.npy"), 2, "--memory");
}

TEST_F(Interruptions, ManySystemsKeepToTheMemoryBudget) {
  Start({"--memory", "100MB", "--threads", "2"});
  const double idle = PeakMegabytes();
  for (int i = 1; i <= 6; ++i) {
    files.Write("own.toml", absl::Substitute(R"(
      lattice = [[1, 0], [0, 1]]
      orbitals = { s = [0, 0] }
      parameters = { t = 1 }
      hopping = [{ neighbour = 1, value = "-t" }]
      interaction = [{ kind = "hubbard", value = 0.$0 }])",
                                             i));
    Succeed(
        "sweep --system own.toml --set t=1:2:30 --filling 0.5 --mesh 6 --range 0 --scale-min 1");
  }
  EXPECT_LT(PeakMegabytes() - idle, 100);
}

TEST_F(Interruptions, TheMemoryThatARefusalNamesIsEnough) {
  for (const char* words :
       {"submit --system square --mu -1", "submit --system cubic --filling 0.9 --mesh 6 --range 1",
        "sweep --system kagome --mu 0 --mesh 6,12 --range 1 --set zoom=4"}) {
    Start({"--memory", "10MB"});
    const std::string refusal = Run(words).err;
    ASSERT_THAT(refusal, HasSubstr("--memory "));
    const int named = std::stoi(refusal.substr(refusal.find("--memory ") + 9));
    Stop();
    Start({"--memory", absl::StrCat(named, "MB")});
    const double idle = PeakMegabytes();
    Succeed(words);
    EXPECT_LT(PeakMegabytes() - idle, named) << words;
    Stop();
  }
}

TEST_F(Interruptions, APreparationIsShownAndEndsWithItsCaller) {
  Start();
  Process sweep =
      Launch("frgctl", Words("sweep --name s --system cubic --set t=1:2:100000 --filling 0.9"));
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(Status().waiting(), "of 100000 flows"); }));
  sweep.Signal(SIGINT);
  EXPECT_EQ(sweep.Wait().status, 130);
  EXPECT_TRUE(Eventually([&] { return Status().waiting().empty(); }));
  EXPECT_EQ(Status().flows().total(), 0);
}

}  // namespace
}  // namespace frg
