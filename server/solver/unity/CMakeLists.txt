set(kernels kernels/lanes.cc kernels/products.cc)
set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(frg_unity ${kernels}
  bounds.cc cost.cc fermi_level.cc flow.cc followers.cc parameters.cc request.cc tables.cc
  truncation.cc unity_problem.cc unity_space.cc
  equation/blocks.cc equation/bonds.cc equation/equation.cc equation/layout.cc equation/responses.cc
  equation/shared_map.cc
  loops/band_grid.cc loops/grid_loops.cc loops/grid_propagator.cc loops/line_batch.cc loops/line_propagator.cc
  loops/line_rule.cc loops/loop_sums.cc loops/loop_table.cc loops/small_algebra.cc
  results/arrays.cc results/contenders.cc results/multiplets.cc results/orders.cc results/projection.cc
  results/shapes.cc results/spectrum.cc results/transition.cc)
target_link_libraries(frg_unity PUBLIC frg_orders frg_solver)
