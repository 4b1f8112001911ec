// Whole flows on shared tables. Between them they take each path of the solver, and they are small
// enough for sanitizers.
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <future>
#include <latch>

#include "tests/unity/round_systems.h"
#include "tests/unity/solve.h"

namespace frg::unity {
namespace {

class SharedTables : public testing::Test {
 protected:
  // Three threads start at once. Two need poles that the third does not, since it stops earlier.
  static void ExpectSharingToChangeNothing(Parameters parameters, double vstop, double scale_min) {
    parameters.vstop = vstop;
    parameters.scale_min = scale_min;
    Parameters earlier = parameters;
    earlier.vstop *= 0.8;
    const Tables tables;
    const FlowOptions options{.on_step = [&](double, double) { EXPECT_GT(tables.bytes(), 0); },
                              .on_frame = [](absl::Span<const float>) {}};
    // ThreadSanitizer cannot see into TBB, nor how its memory passes from a thread that has ended
    // to another. So arenas are made here, and the threads end together.
    std::array<tbb::task_arena, 3> arenas;
    std::latch ends(arenas.size());
    const auto start = [&](tbb::task_arena& arena, const Parameters& own) {
      arena.initialize(1);
      return std::async(std::launch::async, [&] {
        auto flow = arena.execute([&] { return SolveFlow(own, tables, options); });
        ends.arrive_and_wait();
        return OrThrow(std::move(flow));
      });
    };
    std::array flows = {start(arenas[0], parameters), start(arenas[1], parameters),
                        start(arenas[2], earlier)};
    const FlowResult first = flows[0].get();
    EXPECT_TRUE(first.diverged);
    EXPECT_EQ(flows[1].get().state, first.state);
    EXPECT_GT(flows[2].get().final_scale, first.final_scale);
    EXPECT_EQ(Solve(parameters).state, first.state);
  }

 private:
  tbb::global_control no_workers_{tbb::global_control::max_allowed_parallelism, 1};
};

TEST_F(SharedTables, ServeBondsAndFollowers) {
  Parameters parameters = At("square", {{"u", 4}}, -0.3, 6, 1);
  parameters.zoom = 2;
  ExpectSharingToChangeNothing(parameters, 12, 0.01);
}

TEST_F(SharedTables, ServeAGradedRule) {
  Parameters parameters = At("square", {{"u", -1.2}}, -1.3, 2, 0);
  parameters.accuracy = 0.1;
  ExpectSharingToChangeNothing(parameters, 12, 1e-3);
}

TEST_F(SharedTables, ServeThreeDimensions) {
  ExpectSharingToChangeNothing(At("cubic", {{"u", 8}}, 0, 2, 0), 14, 0.5);
}

TEST_F(SharedTables, ServeSpinOrbitCoupling) {
  ExpectSharingToChangeNothing(At("rashba", {{"u", -4}}, -1, 2, 0), 8, 0.1);
}

TEST_F(SharedTables, ServeASupercellWithLongHoppings) {
  Sketch chain{.dimension = 1, .positions = {Eigen::Vector3d::Zero()}};
  chain.hoppings = {{"", {0, 0, {{1}}}, -1}, {"", {0, 0, {{3}}}, 0.25}};
  chain.interactions = {{"hubbard", {0, 0, {}}, -3}};
  ExpectSharingToChangeNothing(At(Repeated(chain, 2, 0).Build(), {}, 0, 4, 0), 10, 0.01);
}

}  // namespace
}  // namespace frg::unity
