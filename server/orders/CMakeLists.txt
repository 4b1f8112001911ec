add_library(frg_orders
  drawing.cc gap.cc magnets.cc naming.cc primitive.cc representation.cc spin.cc vocabulary.cc wave.cc)
target_link_libraries(frg_orders PUBLIC frg_system absl::str_format)
target_compile_options(frg_orders PRIVATE -O1)  # it has no hot loops, and this builds faster
