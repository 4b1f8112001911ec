# Highway compiles these once per instruction set, so they stay out of unity builds.
set(kernels
  kernels/arrays.cc kernels/pole_sums.cc kernels/row_sums.cc square_lattice/shifted_energies.cc)
set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(frg_physics ${kernels}
  band_tables.cc channel_modes.cc coupling.cc dormand_prince.cc flow.cc loop_table.cc parameters.cc
  quadrature.cc regulator.cc response_equation.cc symmetry.cc verdict.cc vertex_equation.cc
  square_lattice/band.cc square_lattice/orders.cc square_lattice/patches.cc
  square_lattice/patch_rule.cc square_lattice/transfers.cc)
target_link_libraries(frg_physics
  PUBLIC Boost::headers Eigen3::Eigen TBB::tbb PkgConfig::highway
         absl::flat_hash_map absl::statusor absl::str_format)
# The kernels keep arrays of vectors, which Arm's sizeless SVE types forbid; NEON serves there.
target_compile_definitions(frg_physics PUBLIC
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_SSSE3)")
