add_library(frg_outcomes kriging.cc observable_map.cc outcome_map.cc outcomes.cc picker.cc scores.cc)
target_link_libraries(frg_outcomes PUBLIC frg_solvers)
if(NOT FRG_SANITIZE)
  target_compile_options(frg_outcomes PRIVATE -O2)  # as fast as -O3, and it builds much sooner
endif()
