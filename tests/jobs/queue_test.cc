#include <random>

#include "absl/strings/match.h"
#include "common/memo.h"
#include "server/jobs/crash_log.h"
#include "server/jobs/grid.h"
#include "tests/jobs/engine_fixture.h"

namespace frg {
namespace {

using QueueTest = EngineTest;

TEST_F(QueueTest, IdenticalRequestsShareOneComputation) {
  hold_below_ = 9;
  Start();
  const int64_t first = Submit(3);
  ASSERT_TRUE(HasStarted(1));
  const int64_t second = Submit(1.1 + 1.9);
  Create(SweepOver("also", {3, 3}));
  EXPECT_EQ(Get(second).state(), pb::RUNNING);
  hold_below_ = 0;
  EXPECT_EQ(Await(first).final_scale(), Await(second).final_scale());
  EXPECT_EQ(Await("also").size(), 2);
  EXPECT_FALSE(Get(first).cached());
  EXPECT_TRUE(Get(Submit(3)).cached());
  EXPECT_THAT(Started(), ElementsAre(3));
}

TEST_F(QueueTest, ARetriedRequestIsOneJob) {
  Start();
  EXPECT_EQ(Submit(3, pb::TRAJECTORY, "once"), Submit(3, pb::TRAJECTORY, "once"));
  EXPECT_EQ(Status().flows().total(), 1);
}

TEST_F(QueueTest, CancelSparesWhatAnotherRequestWants) {
  hold_below_ = 9;
  Start();
  const int64_t dropped = Submit(3);
  const int64_t wanted = Submit(3);
  const int64_t alone = Submit(4);
  ASSERT_TRUE(HasStarted(2));
  OrThrow(engine_->queue().Cancel({dropped, alone}));
  EXPECT_TRUE(Eventually([&] { return Status().running() == 1; }));
  hold_below_ = 0;
  EXPECT_EQ(Await(wanted).leading(), "af");
  EXPECT_EQ(Get(dropped).state(), pb::CANCELLED);
  EXPECT_EQ(Started().size(), 2);
  EXPECT_FALSE(Await(Submit(4)).cached());
}

TEST_F(QueueTest, ALateRequestToKeepMoreGetsItsOwnComputation) {
  hold_below_ = 9;
  Start();
  const int64_t summary = Submit(3, pb::SUMMARY);
  ASSERT_TRUE(HasStarted(1));
  const int64_t trajectory = Submit(3);
  hold_below_ = 0;
  EXPECT_EQ(Await(trajectory).stored(), pb::TRAJECTORY);
  EXPECT_EQ(Get(summary).state(), pb::SUCCEEDED);
}

TEST_F(QueueTest, ASingleFlowOvertakesASweepThatFillsAllThreads) {
  hold_below_ = 5;
  Start();
  Create(SweepOver("long", EvenTimes(2, 4, 1000)));
  ASSERT_TRUE(HasStarted(2));
  EXPECT_EQ(Await(Submit(6)).state(), pb::SUCCEEDED);
  EXPECT_EQ(Status().flows().pending(), 1000);
}

TEST_F(QueueTest, ASweepPausesForASingleFlowAndSweepsTakeTurns) {
  options_.threads = 1;
  hold_below_ = 9;
  Start();
  Create(SweepOver("a", {2, 2.1, 2.2}));
  ASSERT_TRUE(HasStarted(1));
  Create(SweepOver("b", {4, 4.1}));
  Submit(6);
  EXPECT_TRUE(Eventually([&] {
    const Load load = engine_->scheduler().load();
    return load.running == 2 && load.active == 1;
  }));
  hold_below_ = 0;
  Await("a");
  EXPECT_THAT(Started(), ElementsAre(2, 6, 4, 2.1, 4.1, 2.2));
}

TEST_F(QueueTest, FlowsOfOneBandRunTogether) {
  options_.threads = 1;
  Start();
  pb::CreateSweepRequest request = SweepOver("bands", {2, 3, 4, 5});
  for (int i : {1, 3}) request.mutable_grid()->mutable_points(i)->set_tprime(-0.1);
  Create(request);
  EXPECT_EQ(Await("bands")[1].parameters().u(), 3);
  EXPECT_THAT(Started(), ElementsAre(2, 4, 3, 5));
}

TEST_F(QueueTest, JobsStartOnlyWhileTheirMemoryFits) {
  options_.memory_bytes = 16 << 20;  // for one of these flows
  after_solving_ = [&](const Task&, auto&) { EXPECT_EQ(Status().running(), 1); };
  Start();
  auto reserved = OrThrow(engine_->scheduler().Reserve({"a DMD", 10 << 20}, absl::OkStatus));
  Create(SweepOver("tight", {2, 3, 4, 5}));
  EXPECT_TRUE(Eventually([&] { return !Status().waiting().empty(); }));
  EXPECT_EQ(Status().waiting(),
            "flow 1 waits for 8 MiB of memory, while a DMD holds 10 MiB of the 14");
  EXPECT_EQ(Status().running(), 0);
  reserved.reset();
  EXPECT_EQ(Await("tight").back().state(), pb::SUCCEEDED);
  pb::Parameters large = SmallFlow(3);
  large.set_nk(192);
  EXPECT_THAT(MessageOf(engine_->queue().Prepare(large, pb::LAST).status()), HasSubstr("--memory"));
}

TEST_F(QueueTest, AFlowThatWaitsForAClientsMemoryHoldsUpNoOther) {
  options_.memory_bytes = 24 << 20;
  Start();
  auto reserved = OrThrow(engine_->scheduler().Reserve({"an export", 10 << 20}, absl::OkStatus));
  pb::CreateSweepRequest request = SweepOver("s", {5, 2});
  request.mutable_grid()->mutable_points(0)->set_nk(48);
  Create(request);
  EXPECT_EQ(Await(2).leading(), "af");
  EXPECT_EQ(Await(Submit(3)).leading(), "af");
  EXPECT_EQ(Get(1).state(), pb::QUEUED);
  reserved.reset();
  EXPECT_EQ(Await(1).leading(), "af");
}

TEST_F(QueueTest, ACheckSurvivesARestartAndSharesItsFlowWithTheCache) {
  options_.threads = 1;
  std::atomic<bool> first = true;
  after_solving_ = [&](const Task&, auto&) { hold_below_ = first.exchange(false) ? 9 : 0; };
  Start();
  pb::Parameters point = SmallFlow(3);
  point.clear_nk();
  Queue* queue = &engine_->queue();
  const int64_t id = OrThrow(queue->Submit(OrThrow(queue->Prepare(point, pb::LAST)))).id();
  ASSERT_TRUE(HasStarted(2));
  EXPECT_FALSE(Get(id).has_leading());
  engine_.reset();
  hold_below_ = 0;
  Start();
  EXPECT_EQ(Await(id).findings_size(), 2);
  EXPECT_EQ(Status().computed(), 1);

  queue = &engine_->queue();
  EXPECT_TRUE(OrThrow(queue->Submit(OrThrow(queue->Prepare(point, pb::LAST)))).cached());
  point.set_nk(48);
  const pb::Flow plain = OrThrow(queue->Submit(OrThrow(queue->Prepare(point, pb::LAST))));
  EXPECT_TRUE(plain.cached());
  EXPECT_TRUE(plain.findings().empty());
  for (const char* flow : {"1", "2", "3"}) OrThrow(engine_->Remove(flow, absl::OkStatus));
  EXPECT_EQ(Rows("results"), 0);
}

TEST_F(QueueTest, ARefinementThatIsCancelledHasNotSucceeded) {
  Start();
  pb::CreateSweepRequest request = SweepOver("s", {-3, 3});
  request.mutable_grid()->mutable_base()->set_v1(0.1);
  Create(request);
  Await("s");
  (*request.mutable_refine())["u"] = 1e-6;
  // With its first flows in the cache, it is often cancelled when none is pending.
  for (int i = 0; i < 20; ++i) {
    request.set_name(absl::StrCat("refined-", i));
    hold_below_ = 9;
    Create(request);
    OrThrow(engine_->Cancel(request.name()));
    EXPECT_EQ(OrThrow(engine_->Get(request.name())).sweep().state(), pb::CANCELLED);
  }
}

TEST_F(QueueTest, MemoryThatOneFlowFreesStartsSeveral) {
  options_.memory_bytes = 22 << 20;  // for the large flow alone, or for both small ones
  hold_below_ = 9;
  Start();
  pb::CreateSweepRequest request = SweepOver("s", {5, 2, 3});
  request.mutable_grid()->mutable_points(0)->set_nk(48);
  Create(request);
  ASSERT_TRUE(HasStarted(1));
  EXPECT_EQ(Status().running(), 1);
  hold_below_ = 4;
  EXPECT_TRUE(HasStarted(3));
}

// The --memory that a refusal names.
size_t NamedBytes(const absl::Status& refusal) {
  const std::string message = MessageOf(refusal);
  return std::stoul(message.substr(message.find("--memory ") + 9)) << 20;
}

TEST_F(QueueTest, ARefusalNamesTheMemoryForAllOfASweep) {
  pb::CreateSweepRequest request = SweepOver("s", EvenTimes(2, 3, 1000));
  request.mutable_grid()->mutable_points(1)->set_nk(48);
  request.mutable_grid()->mutable_points(999)->set_nk(96);
  const auto create = [&](size_t memory) {
    options_.memory_bytes = memory;
    Start();
    return engine_->sweeps().Create(request, absl::OkStatus).status();
  };
  hold_below_ = 9;
  const size_t named = NamedBytes(create(10 << 20));
  EXPECT_TRUE(absl::IsOutOfRange(create(named - (1 << 20))));
  EXPECT_TRUE(create(named).ok());
  // The first sweep's pending flows count.
  request.set_name("second");
  EXPECT_TRUE(absl::IsResourceExhausted(create(named)));
  OrThrow(engine_->Cancel("s"));
  EXPECT_TRUE(engine_->sweeps().Create(request, absl::OkStatus).ok());

  engine_.reset();
  options_.memory_bytes = 10 << 20;
  options_.memory_bytes = NamedBytes(Engine::Start(options_).status());
  Start();
  EXPECT_EQ(Status().flows().pending(), 1000);
}

TEST_F(QueueTest, PreparingHoldsUpNothingAndCanBeGivenUp) {
  hold_below_ = 3;
  Start();
  // While a sweep is being prepared, its caller does other things and then leaves.
  const auto create_and_leave = [&] {
    const auto meanwhile = [&] {
      if (!absl::StrContains(Status().waiting(), "sweep s is being prepared"))
        return absl::OkStatus();
      std::jthread([&] {
        EXPECT_EQ(Await(Submit(4)).state(), pb::SUCCEEDED);
        Create(SweepOver("other", {5}));
        Await("other");
      }).join();
      return absl::CancelledError("left");
    };
    return MessageOf(engine_->sweeps().Create(SweepOver("s", {2, 2.1}), meanwhile).status());
  };
  EXPECT_EQ(create_and_leave(), "left");
  EXPECT_TRUE(absl::IsNotFound(engine_->Get("s").status()));
  Create(SweepOver("s", {2, 2.1}));
  OrThrow(engine_->Cancel("s"));
  EXPECT_EQ(create_and_leave(), "left");
  EXPECT_EQ(OrThrow(engine_->Get("s")).sweep().counts().cancelled(), 2);
  EXPECT_EQ(Status().waiting(), "");
}

TEST_F(QueueTest, ASweepNamesItsFirstBadPointWhicheverThreadFindsOne) {
  Start();
  pb::CreateSweepRequest request = SweepOver("s", EvenTimes(2, 3, 200));
  for (int i = 6; i < 200; ++i) request.mutable_grid()->mutable_points(i)->set_accuracy(-1);
  EXPECT_THAT(MessageOf(engine_->sweeps().Create(request, absl::OkStatus).status()),
              HasSubstr("point 7:"));
}

TEST_F(QueueTest, AResultThatIsRemovedAfterARequestFoundItIsComputedAgain) {
  Start();
  const int64_t first = Await(Submit(3)).id();
  const FlowRecord found = OrThrow(engine_->queue().Prepare({SmallFlow(3)}, SweepOver("s", {})))[0];
  ASSERT_TRUE(found.course.done());
  OrThrow(engine_->Remove(std::to_string(first), absl::OkStatus));
  EXPECT_EQ(Await(OrThrow(engine_->queue().Submit(found)).id()).leading(), "af");
  EXPECT_THAT(Started(), ElementsAre(3, 3));
}

TEST(Memo, DropsWhatWasUsedLeastRecentlyAndHoldsNothingAboveItsLimit) {
  Memo memo;
  memo.SetLimit(25'000);
  const auto get = [&](const std::string& key, size_t bytes) {
    return memo.Get<int>(key, [&] { return Memo::Sized{std::make_shared<int>(), bytes}; });
  };
  for (const char* key : {"a", "b", "a", "c"}) get(key, 10'000);
  auto large = get("large", 30'000);
  EXPECT_EQ(get("large", 30'000), large);
  large.reset();
  for (const char* key : {"b", "large"}) EXPECT_EQ(memo.Find<int>(key), nullptr) << key;
  for (const char* key : {"a", "c"}) EXPECT_NE(memo.Find<int>(key), nullptr) << key;
}

TEST(Memo, ALoanAboveTheLimitWaitsUntilItIsTheOnlyOne) {
  Memo memo;
  memo.SetLimit(100);
  const auto borrow = [&](size_t bytes) {
    return Stoppable([] { return absl::CancelledError("waited"); },
                     [&] {
                       memo.Borrow("second", bytes);
                       return absl::OkStatus();
                     })
        .ok();
  };
  auto first = memo.Borrow("first", 60);
  EXPECT_TRUE(borrow(40));
  EXPECT_FALSE(borrow(200));
  EXPECT_THAT(memo.Purposes(), ElementsAre("first"));
  first.reset();
  EXPECT_TRUE(borrow(200));
}

TEST_F(QueueTest, AFullQueueRefusesWithoutStoring) {
  Start();
  FlowRecord flow;
  const absl::Status status = engine_->queue().Admit({&flow, kMaxPendingFlows + 1}, [] {
    ADD_FAILURE();
    return absl::OkStatus();
  });
  EXPECT_THAT(MessageOf(status), HasSubstr("the queue takes 250000 flows"));
}

TEST_F(QueueTest, TheSameSweepAgainRetriesWhatFailedOrWasCancelled) {
  std::atomic<bool> broken = true;
  after_solving_ = [&](const Task& task, auto& result) {
    if (broken && UOf(task) == 5) result = absl::InternalError("broken");
  };
  hold_below_ = 3;
  Start();
  Create(SweepOver("s", {2, 4, 5}));
  ASSERT_TRUE(Eventually([&] { return Status().flows().pending() == 1; }));
  OrThrow(engine_->Cancel("s"));
  EXPECT_EQ(OrThrow(engine_->Get("s")).sweep().state(), pb::CANCELLED);
  EXPECT_EQ(Await("s")[2].error(), "broken");
  EXPECT_TRUE(absl::IsAlreadyExists(
      engine_->sweeps().Create(SweepOver("s", {2}), absl::OkStatus).status()));
  broken = false;
  hold_below_ = 0;
  Create(SweepOver("s", {2, 4, 5}));
  Await("s");
  EXPECT_EQ(Status().flows().succeeded(), 3);
}

TEST_F(QueueTest, ARestartFinishesWhatWasPending) {
  hold_below_ = 9;
  Start();
  Create(SweepOver("s", {2, 3, 4}));
  ASSERT_TRUE(HasStarted(2));
  engine_.reset();
  EXPECT_THAT(MessageOf(Engine::Start({.home = options_.home, .memory_bytes = 8}).status()),
              HasSubstr("--memory"));
  hold_below_ = 0;
  Start();
  for (const pb::Flow& flow : Await("s")) EXPECT_EQ(flow.state(), pb::SUCCEEDED);
}

TEST_F(QueueTest, OnlyTheFlowThatCrashesAloneThreeTimesFails) {
  const auto crash_during = [&](const std::vector<int64_t>& flows) {
    engine_.reset();
    std::ofstream(Engine::CrashReport(options_.home))
        .write(reinterpret_cast<const char*>(flows.data()), std::ssize(flows) * 8);
    Start();
  };
  hold_below_ = 9;
  Start();
  const int64_t guilty = Submit(3);
  const int64_t innocent = Submit(4);
  crash_during({guilty, innocent});
  for (int crash = 0; crash < kMaxCrashes; ++crash) {
    ASSERT_TRUE(Eventually([&] { return Get(guilty).state() == pb::RUNNING; }));
    EXPECT_EQ(Get(innocent).state(), pb::QUEUED);
    crash_during({guilty});
  }
  EXPECT_THAT(Get(guilty).error(), HasSubstr("crashed the daemon three times"));
  hold_below_ = 0;
  EXPECT_EQ(Await(innocent).state(), pb::SUCCEEDED);
}

TEST_F(QueueTest, ListsArePaged) {
  Start();
  Create(SweepOver("s", {3, 3, 3, 3, 3}));
  Submit(3);
  for (const std::string sweep : {"", "s"}) {
    pb::ListFlowsRequest request;
    request.set_sweep(sweep);
    request.mutable_page()->set_page_size(2);
    std::vector<int> ids;
    do {
      const auto page = OrThrow(engine_->ListFlows(request));
      for (const pb::Flow& flow : page.flows()) ids.push_back(static_cast<int>(flow.id()));
      request.mutable_page()->set_page_token(page.next_page_token());
    } while (!request.page().page_token().empty());
    EXPECT_EQ(ids, (sweep.empty() ? std::vector{6, 5, 4, 3, 2, 1} : std::vector{1, 2, 3, 4, 5}));
  }
}

TEST_F(QueueTest, ManyClientsAtOnceUnderATinyCache) {
  options_.cache_bytes = 40'000;
  Start();
  const Floats truth = VertexAt(Submit(3), 1.5);
  std::vector<std::jthread> clients;
  clients.reserve(8);
  for (int seed = 0; seed < 8; ++seed) {
    clients.emplace_back([&, seed] {
      std::mt19937 random(seed);
      for (int i = 0; i < 10; ++i) {
        const double u = 3.0 + static_cast<int>(random() % 5);
        const int64_t id = Submit(u, static_cast<pb::Keep>(1 + random() % 3));
        if (random() % 3 == 0) {
          OrThrow(engine_->Cancel(std::to_string(id)));
        } else {
          EXPECT_EQ(VertexAt(id, 1.5) == truth, u == 3);
        }
        if (random() % 2 == 0) OrThrow(engine_->Remove(std::to_string(id), absl::OkStatus));
      }
    });
  }
  clients.clear();
  EXPECT_EQ(Status().flows().pending(), 0);
  EXPECT_EQ(Status().flows().failed(), 0);
  EXPECT_EQ(engine_->scheduler().pending(), 0);
}

TEST(Grid, ASampleFillsItsBoxEvenly) {
  pb::Grid grid;
  grid.mutable_sample()->set_count(200);
  for (const char* name : {"u", "v1"}) {
    pb::Sample::Side& side = *grid.mutable_sample()->add_box();
    side.set_parameter(name);
    side.set_last(5);
  }
  std::map<std::pair<int, int>, int> cells;
  for (const pb::Parameters& point : OrThrow(ExpandGrid(grid))) ++cells[{point.u(), point.v1()}];
  EXPECT_EQ(cells.size(), 25);
  for (const auto& [cell, count] : cells) EXPECT_NEAR(count, 8, 3);
}

}  // namespace
}  // namespace frg
