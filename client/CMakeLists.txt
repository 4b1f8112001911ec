# The connection and the reading of typed input, which the tests use too.
add_library(frg_client daemon.cc points_file.cc table.cc values.cc)
target_link_libraries(frg_client PUBLIC frg_common frg_stubs Boost::headers)

add_executable(frgctl
  context.cc data_commands.cc dmd_command.cc grid_options.cc interrupt.cc job_commands.cc main.cc
  model_commands.cc model_report.cc output_options.cc progress.cc report.cc
  files/array_file.cc files/csv_file.cc files/hdf5.cc files/hdf5_file.cc files/neuralfrg_file.cc
  files/model_reader.cc files/neuralfrg_reader.cc files/npy_file.cc)
target_link_libraries(frgctl PRIVATE frg_client CLI11::CLI11 HDF5::HDF5)
target_compile_options(frgctl PRIVATE -O1)  # it waits for the daemon, and this builds much faster
install(TARGETS frgctl)

add_subdirectory(plot)
target_link_libraries(frgctl PRIVATE frg_plot)
