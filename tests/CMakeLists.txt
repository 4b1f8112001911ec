find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)
add_compile_definitions(
  FRG_SOURCE_DIR="${PROJECT_SOURCE_DIR}" FRG_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

function(add_tests name)
  cmake_parse_arguments(arg "" LABEL "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock_main)
  target_compile_options(${name} PRIVATE -O0 -Wno-sign-compare)
  # The limits only end a test that hangs. They are far beyond what a busy machine takes.
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 600
    PROPERTIES TIMEOUT 1800 LABELS ${arg_LABEL})
endfunction()

add_tests(queue_tests LABEL queue
  SOURCES jobs/queue_test.cc jobs/store_test.cc
  LIBRARIES frg_jobs SQLiteCpp)

add_tests(input_tests LABEL input
  SOURCES client/input_test.cc properties/points_test.cc properties/streams_test.cc
  LIBRARIES frg_client frg_jobs SQLiteCpp rapidcheck)

add_library(frg_programs support/cluster.cc support/programs.cc)
target_link_libraries(frg_programs PUBLIC frg_client)
add_dependencies(frg_programs frg-worker)

add_tests(thread_tests LABEL threads
  SOURCES jobs/threads_test.cc
  LIBRARIES frg_analysis frg_programs frg_slurm SQLiteCpp)

add_tests(reader_tests LABEL input
  SOURCES system/file_test.cc system/wannier_test.cc
  LIBRARIES frg_system)

add_tests(table_tests LABEL threads
  SOURCES parquet/shared_descent_test.cc unity/tables_test.cc
  LIBRARIES frg_parquet)

# The tests above run the code in their own process. Sanitizers cannot follow Debian's gRPC, which
# the programs use.
if(FRG_SANITIZE)
  # These compile much faster so, which outweighs what they have to do in those tests.
  foreach(target frg_analysis frg_client frg_dmd frg_ordered frg_orders frg_parquet frg_programs frg_slurm
                 frg_stubs frg_surrogate frg_system frg_unity)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
  target_compile_options(frg_dmd PRIVATE -fno-sanitize=undefined)
  if(FRG_SANITIZE MATCHES address)
    # reader_tests build thousands of systems. CMake would drop a second plain -O1.
    target_compile_options(frg_system PRIVATE SHELL:-O1)
  endif()
  return()
endif()
add_dependencies(frg_programs frgd frgctl)

# The daemon and its worker once more, in bin/toy/, with a toy solver.
add_library(frg_toy OBJECT toy/free_electrons.cc)
target_link_libraries(frg_toy PUBLIC frg_solvers)
target_compile_options(frg_toy PRIVATE -O1)
function(add_toy_program name objects)
  add_executable(toy_${name})
  target_link_libraries(toy_${name} PRIVATE frg_toy ${objects})
  set_target_properties(toy_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/toy)
  add_dependencies(frg_programs toy_${name})
endfunction()
add_toy_program(frgd frg_daemon)
add_toy_program(frg-worker frg_worker)

add_tests(solver_tests LABEL solver
  SOURCES patch/equation_test.cc patch/flow_test.cc patch/orders_test.cc patch/reference_test.cc
          trajectory/course_test.cc trajectory/trajectory_test.cc
  LIBRARIES frg_trajectory)
target_compile_options(solver_tests PRIVATE -O1)  # they hold plain loops over the zone

add_tests(system_tests LABEL unity
  SOURCES system/bands_test.cc system/symmetry_test.cc
  LIBRARIES frg_system)
add_tests(unity_tests LABEL unity
  SOURCES unity/degenerate_test.cc unity/dense_test.cc unity/flow_test.cc unity/invariance_test.cc
          unity/order_test.cc unity/problem_test.cc unity/reference_test.cc
          unity/writing_test.cc unity/cases_test.cc unity/many_orbitals_test.cc
  LIBRARIES frg_trajectory frg_unity)
target_compile_options(unity_tests PRIVATE -O1)  # they hold a dense flow in plain loops

add_tests(ordered_tests LABEL unity
  SOURCES ordered/contenders_test.cc ordered/mean_field_test.cc ordered/ordered_test.cc
  LIBRARIES frg_ordered frg_unity)

add_tests(parquet_tests LABEL parquet
  SOURCES parquet/exact_test.cc parquet/invariance_test.cc parquet/problem_test.cc
          parquet/reference_test.cc
  LIBRARIES frg_solvers)

add_tests(end_to_end_tests LABEL end_to_end
  SOURCES end_to_end/access_test.cc end_to_end/answers_test.cc end_to_end/data_test.cc
          end_to_end/full_disk_test.cc end_to_end/interruptions_test.cc
          end_to_end/dmd_test.cc end_to_end/durability_test.cc end_to_end/flow_test.cc
          end_to_end/files_test.cc end_to_end/limits_test.cc
          end_to_end/model_test.cc end_to_end/plot_test.cc toy/toy_test.cc
  LIBRARIES frg_programs HDF5::HDF5)

add_tests(slurm_tests LABEL slurm
  SOURCES slurm/slurm_test.cc
  LIBRARIES frg_programs frg_slurm)

add_tests(model_tests LABEL models
  SOURCES dmd/dmd_test.cc outcomes/outcomes_test.cc surrogate/network_test.cc
  LIBRARIES frg_surrogate frg_torch frg_trajectory)

find_package(benchmark REQUIRED)
add_executable(benchmarks
  benchmarks/service_bench.cc benchmarks/solver_bench.cc benchmarks/surrogate_bench.cc
  benchmarks/unity_bench.cc)
target_link_libraries(benchmarks PRIVATE frg_programs frg_patch frg_trajectory frg_unity
  benchmark::benchmark_main)
