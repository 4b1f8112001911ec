#include <list>
#include <random>

#include "tests/end_to_end/fixture.h"

namespace frg {
namespace {

using Durability = EndToEnd;

TEST_F(Durability, FiftyKillsChangeNoResult) {
  // How many flows end between two kills depends on the load, so sweeps are added as needed.
  const auto sweep = [](int number) {
    return absl::StrCat("sweep --name s", number, " --tprime -0.45:0:60 --nk 32 --u ",
                        2.5 + 0.02 * number);
  };
  Start({"--threads", "1"});
  std::mt19937 random(50);
  int sweeps = 0;
  for (int kills = 0; kills < 50;) {
    Daemon daemon = Connect();
    const auto pending = [&] { return daemon.Ask(&Daemon::Stub::GetStatus, {}).flows().pending(); };
    const uint32_t before = pending();
    if (before < 2) {
      Succeed(sweep(sweeps++) + " --detach");
      continue;
    }
    // A random way into the flows that follow the next one to finish.
    ASSERT_TRUE(Eventually([&] { return pending() < before; }));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 3000));
    Stop(SIGKILL);
    ++kills;
    Start({"--threads", "1"});
  }

  Lab unbroken;
  unbroken.Start();
  ASSERT_TRUE(Eventually([&] { return Status().flows().pending() == 0; }));
  const uint32_t computed = Status().computed();
  for (int number = 0; number < sweeps; ++number) {
    const auto truth = unbroken.Json<pb::Sweep>(sweep(number));
    const pb::Sweep result = Sweep("show " + truth.name());
    ASSERT_EQ(result.flows_size(), 60);
    for (int i = 0; i < result.flows_size(); ++i) {
      EXPECT_EQ(result.flows(i).final_scale(), truth.flows(i).final_scale());
      EXPECT_EQ(result.flows(i).growth().at("sc_d"), truth.flows(i).growth().at("sc_d"));
    }
    const std::string exporting = "export " + truth.name() + " --snapshots 3 -o ";
    EXPECT_EQ(unbroken.Run(exporting + files / "truth.npy").status, 0);
    Succeed(exporting + "result.npy");
    EXPECT_TRUE(Contents(files / "result.npy") == Contents(files / "truth.npy"));
  }
  EXPECT_EQ(Status().computed(), computed);  // nothing needed repair
}

TEST_F(Durability, WatchOutlivesRestartsAndSeesTheCancel) {
  Start();
  SubmitEndless();
  std::atomic<int> absences = 0;
  std::atomic<bool> progress = false;
  pb::Job last;
  std::jthread watcher([&] {
    last = Connect().Watch("1", [&](const pb::Job* job) {
      absences += static_cast<int>(job == nullptr);
      progress = job != nullptr && job->flow().progress().scale() < 8 && job->flow().has_progress();
    });
  });
  Process frgctl = Launch("frgctl", Words(kEndless));
  ASSERT_TRUE(Eventually([&] { return Status().flows().total() == 2; }));
  Succeed("show 2");
  for (int signal : {SIGTERM, SIGKILL, SIGKILL, SIGKILL}) {
    EXPECT_TRUE(Eventually([&] { return progress.load(); }));
    const int before = absences;
    EXPECT_EQ(Stop(signal).status, signal == SIGTERM ? 0 : 128 + SIGKILL);
    EXPECT_TRUE(Eventually([&] { return absences > before; }));
    Start();
  }
  EXPECT_EQ(Flow("cancel 1").state(), pb::CANCELLED);
  Succeed("cancel 2");
  watcher.join();
  EXPECT_EQ(last.flow().state(), pb::CANCELLED);
  ExpectError(frgctl.Wait(), 1, "flow 2 was cancelled");
  EXPECT_TRUE(Eventually([&] { return Status().running() == 0; }));
}

TEST_F(Durability, ThreeCrashesFailTheJob) {
  Start();
  SubmitEndless();
  for (int signal : {SIGSEGV, SIGABRT, SIGBUS}) {
    ASSERT_TRUE(Eventually([&] { return Connect().Get("1").flow().progress().max_vertex() > 0; }));
    Stop(signal);
    Start();
  }
  ExpectError(Run("watch 1"), 1, "crashed the daemon three times");
}

TEST_F(Durability, CtrlCStopsOnlyTheWaiting) {
  Start();
  Process frgctl = Launch("frgctl", Words(kEndless));
  ASSERT_TRUE(Eventually([&] { return Status().running() == 1; }));
  ASSERT_TRUE(Eventually([&] { return Connect().Get("1").flow().progress().max_vertex() > 0; }));
  frgctl.Signal(SIGINT);
  ExpectError(frgctl.Wait(), 130, "`frgctl watch 1` returns to it, `frgctl cancel 1`");
  EXPECT_EQ(Flow("show 1").state(), pb::RUNNING);
}

TEST_F(Durability, ThirtyTwoClientsAtOnce) {
  Start();
  std::list<Process> clients;
  for (int i = 0; i < 32; ++i) {
    clients.emplace_back(
        Words(absl::StrCat(FRG_BIN_DIR "/frgctl submit --json --nk 48 --tprime ", -0.05 * (i % 8))),
        Arguments{"FRG_HOME=" + home()});
  }
  std::set<double> scales;
  std::set<uint32_t> ids;
  for (Process& client : clients) {
    pb::Flow flow;
    ParseJson(client.Wait(), flow);
    scales.insert(flow.final_scale());
    ids.insert(flow.id());
  }
  EXPECT_EQ(ids.size(), 32);
  EXPECT_EQ(scales.size(), 8);
  EXPECT_EQ(Status().computed(), 8);
}

TEST_F(Durability, ASecondDaemonRefusesToStart) {
  Start();
  const std::string connection = Contents(ConnectionFile(home()));
  ExpectError(Launch("frgd", {"--port", "0"}).Wait(), 2, "another frgd is using FRG_HOME");
  const std::string port = std::to_string(ReadConnection(ConnectionFile(home()))->port());
  ExpectError(Lab().Launch("frgd", {"--port", port}).Wait(), 2, "--port " + port + " is in use");
  EXPECT_EQ(Contents(ConnectionFile(home())), connection);
}

TEST_F(Durability, ASizeNeedsItsUnit) {
  for (const char* size : {"50", "-1GB", "nanGB", "5 apples"}) {
    ExpectError(Launch("frgd", {"--port", "0", absl::StrCat("--cache-size=", size)}).Wait(), 2,
                "--cache-size");
  }
  ExpectError(Launch("frgd", Words("--port 0 --memory 8MB")).Wait(), 2, "from 10MB");
  Start({"--cache-size", "1.5GB", "--memory", "700m"});
  EXPECT_EQ(Status().cache_limit_bytes(), 1.5 * (1 << 30));
  EXPECT_EQ(Status().memory_budget_bytes(), (700 << 20) / 8 * 7);  // the rest keeps loop tables
}

TEST_F(Durability, ADamagedDatabaseReplacesNoBackup) {
  Start();
  Succeed("sweep --name s --tprime 0,-0.1 --nk 32");
  Succeed("export s -o s.h5 --layout neuralfrg");
  Succeed("rm s");
  Succeed("import s.h5 --name theirs");
  Succeed("backup -o copy.db");
  const std::string sound = Contents(files / "copy.db");
  // In the middle of the imported vertices: one byte, which only a checksum finds, or whole pages.
  constexpr size_t kPage = 16384;
  const size_t middle = sound.size() / kPage / 2 * kPage;
  for (const size_t length : {size_t{1}, 3 * kPage}) {
    Stop();
    std::string damaged = sound;
    for (size_t i = 0; i < length; ++i) damaged.at(middle + kPage - 100 + i) ^= 0x55;
    files.Write("home/frg.db", damaged);
    Start();
    const Exit exit = Run("backup -o copy.db");
    ExpectError(exit, 1, "no backup was made");
    EXPECT_THAT(exit.err,
                HasSubstr(length == 1 ? "stored data is damaged" : "database is damaged"));
    EXPECT_TRUE(Contents(files / "copy.db") == sound);
  }
}

TEST_F(Durability, ABackupTakenUnderLoadRestores) {
  Start();
  Succeed("submit --tprime -0.1");
  const Npy vertex = Array("export 1 --scale 1");
  Succeed("sweep --name s --tprime -0.1 --u 3:4:100 --nk 24 --detach");
  Lab restored;
  std::filesystem::create_directory(restored.home());
  ExpectError(Run("backup -o home/frg.db"), 2, "belongs elsewhere");
  Succeed("backup -o " + restored.home() + "/frg.db");
  restored.Start();
  EXPECT_EQ(restored.Json<pb::Sweep>("watch s").counts().succeeded(), 100);
  EXPECT_EQ(restored.Json<pb::Flow>("show 1").stored(), pb::TRAJECTORY);
  EXPECT_EQ(restored.Run("export 1 --scale 1 -o " + files / "copy.npy").status, 0);
  EXPECT_TRUE(Contents(files / "copy.npy") == Contents(files / "array.npy"));
}

}  // namespace
}  // namespace frg
