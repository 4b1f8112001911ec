set(kernels kernels/pole_sums.cc kernels/row_sums.cc square_lattice/shifted_energies.cc)
set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(frg_patch ${kernels}
  band_tables.cc channel_modes.cc coupling.cc flow.cc instability.cc loop_table.cc parameters.cc
  patch_problem.cc solution.cc wedge_space.cc
  response_equation.cc shares.cc symmetry.cc verdict.cc vertex_equation.cc
  square_lattice/band.cc square_lattice/orders.cc square_lattice/patches.cc
  square_lattice/patch_rule.cc)
target_link_libraries(frg_patch PUBLIC frg_solver frg_system PRIVATE frg_orders)
