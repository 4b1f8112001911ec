set_source_files_properties(algebra/kernels.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(frg_parquet cost.cc descent.cc fixed_point.cc parameters.cc parquet_problem.cc
  algebra/anderson.cc algebra/fourier.cc algebra/kernels.cc algebra/spectrum.cc
  frequencies/grids.cc frequencies/segment.cc
  equation/equations.cc equation/ladder.cc equation/loops.cc equation/projection.cc
  equation/propagator.cc equation/shared_entries.cc equation/torus.cc
  results/arrays.cc results/observables.cc results/pairing.cc results/pictures.cc
  results/susceptibility.cc results/trust.cc)
target_link_libraries(frg_parquet PUBLIC frg_unity)
