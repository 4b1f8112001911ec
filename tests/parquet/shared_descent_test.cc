// Whole parquet solutions that are small enough for sanitizers.
#include <tbb/task_arena.h>

#include <future>
#include <latch>

#include "server/solver/parquet/results/arrays.h"
#include "server/solver/parquet/results/observables.h"
#include "server/solver/parquet/results/pairing.h"
#include "tests/support/helpers.h"
#include "tests/system/systems.h"

namespace frg::parquet {
namespace {

Torus SmallTorus(const Model& model, int points, double range) {
  return {model, FindSymmetry(model), Mesh::Even(1, points),
          OrThrow(model.lattice.BondsWithin(range + kRangeMargin))};
}

Model HubbardChain(double u) {
  const System::Pointer system = Parsed(R"(
    lattice = [[1]]
    orbitals = { a = [0] }
    parameters = { u = 1 }
    hopping = [{ neighbour = 1, value = -1 }]
    interaction = [{ kind = "hubbard", value = "u" }])");
  return OrThrow(system->Evaluate({{"u", u}}));
}

TEST(SharedDescent, ChangesNoResult) {
  const Setting setting(SmallTorus(HubbardChain(1.6), 4, 0), 1, false);
  const auto solve = [](const Descent& descent, double temperature) {
    return Measure(OrThrow(descent.Solve(temperature, 0.05)));
  };
  const Descent shared(setting);
  // ThreadSanitizer cannot see into TBB. So arenas are made here, and the threads end together.
  std::array<tbb::task_arena, 2> arenas;
  std::latch ends(arenas.size());
  const auto start = [&](tbb::task_arena& arena, double temperature) {
    arena.initialize(1);
    return std::async(std::launch::async, [&, temperature] {
      auto values = arena.execute([&] { return solve(shared, temperature); });
      ends.arrive_and_wait();
      return values;
    });
  };
  auto warm = start(arenas[0], 0.4);
  const auto cold = start(arenas[1], 0.35).get();
  EXPECT_LT(warm.get().at("chi_spin"), cold.at("chi_spin"));
  EXPECT_GT(shared.bytes(), 0);
  EXPECT_EQ(arenas[0].execute([&] { return solve(Descent(setting), 0.35); }), cold);
}

TEST(SharedDescent, GivesArraysAndModesWithBonds) {
  tbb::task_arena(1).execute([] {
    const Model model = HubbardChain(-0.3);
    const Descent descent(Setting(SmallTorus(model, 5, 1), 0.8, false));
    const Solved solved = OrThrow(descent.Solve(3, 0.05));
    EXPECT_EQ(ArraysOf(solved).size(), 17);
    EXPECT_EQ(PairingModes(solved, SmallTorus(model, 5, 2)).at(0).degeneracy(), 1);
  });
}

}  // namespace
}  // namespace frg::parquet
