add_library(frg_solver regulator.cc)
target_link_libraries(frg_solver PUBLIC frg_numerics)

add_subdirectory(patch)
add_subdirectory(unity)
add_subdirectory(parquet)

add_library(frg_solvers solvers.cc ordered/ordered_problem.cc)
target_link_libraries(frg_solvers PUBLIC frg_ordered frg_parquet frg_patch frg_unity)
