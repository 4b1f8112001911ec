# Highway compiles a kernel once per instruction set, so it stays out of unity builds.
set_source_files_properties(arrays.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(frg_numerics arrays.cc dormand_prince.cc minimise.cc quadrature.cc)
target_link_libraries(frg_numerics
  PUBLIC frg_common Boost::headers Eigen3::Eigen TBB::tbb PkgConfig::highway
         absl::flat_hash_map absl::statusor absl::str_format)
# The kernels keep arrays of vectors, which Arm's sizeless SVE types forbid; NEON serves there.
target_compile_definitions(frg_numerics PUBLIC
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_SSSE3)")
