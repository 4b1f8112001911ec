set_source_files_properties(kernels/lanes.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(frg_ordered kernels/lanes.cc
  breaking.cc condensate.cc edge.cc free_energy.cc gap.cc line.cc mean_field.cc moment.cc
  ordered_state.cc pattern.cc pictures.cc search.cc series.cc supercell.cc topology.cc trials.cc zone_rule.cc)
target_link_libraries(frg_ordered PUBLIC frg_numerics frg_orders)
if(NOT FRG_SANITIZE)
  target_compile_options(frg_ordered PRIVATE -O2)  # as fast as -O3, and it builds much sooner
  set_source_files_properties(kernels/lanes.cc PROPERTIES COMPILE_OPTIONS -O3)
endif()
