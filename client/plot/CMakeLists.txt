# plot and reproduce. The published critical temperatures are compiled in.
set(published ${CMAKE_CURRENT_SOURCE_DIR}/published.csv)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${published})
file(READ ${published} FRG_PUBLISHED_CSV)
configure_file(published_csv.h.in generated/client/plot/published_csv.h @ONLY)

add_library(frg_plot
  contender_figure.cc figure.cc flow_figures.cc frames.cc gnuplot.cc ordered_figures.cc page.cc
  parquet_figures.cc pattern_figure.cc phase_curves.cc phase_maps.cc phase_parts.cc
  phases.cc plot_command.cc reduction_figures.cc reproduce.cc sections.cc sources.cc study.cc
  style.cc system_figures.cc vertex_plot.cc words.cc zone_figure.cc zone_map.cc)
target_include_directories(frg_plot PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(frg_plot PRIVATE frg_client CLI11::CLI11)
target_compile_options(frg_plot PRIVATE -O0)  # it waits for gnuplot, and this builds much faster
