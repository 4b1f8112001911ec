set(kernels kernels/lanes.cc kernels/products.cc)
set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(frg_unity ${kernels}
  band_grid.cc blocks.cc bonds.cc cost.cc equation.cc fermi_level.cc flow.cc followers.cc
  grid_loops.cc grid_propagator.cc layout.cc line_batch.cc
  line_propagator.cc line_rule.cc loop_sums.cc loop_table.cc orders.cc parameters.cc
  request.cc responses.cc shapes.cc shared_map.cc small_algebra.cc spectrum.cc
  tables.cc truncation.cc unity_problem.cc unity_space.cc)
target_link_libraries(frg_unity PUBLIC frg_orders frg_solver)
