add_library(frg_ordered fields.cc free_energy.cc levels.cc ordered_state.cc pattern.cc supercell.cc zone_cells.cc)
target_link_libraries(frg_ordered PUBLIC frg_numerics frg_orders)
if(NOT FRG_SANITIZE)
  target_compile_options(frg_ordered PRIVATE -O2)  # as fast as -O3, and it builds much sooner
endif()
