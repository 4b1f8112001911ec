# The connection and the reading of typed input, which the tests use too.
add_library(frg_client daemon.cc points_file.cc system_file.cc table.cc text_lines.cc values.cc)
target_link_libraries(frg_client PUBLIC frg_common frg_stubs Boost::headers)

add_subdirectory(plot)

add_executable(frgctl
  context.cc grid_options.cc interrupt.cc main.cc model_report.cc ordered_flow.cc progress.cc
  report.cc tables.cc
  commands/daemon_commands.cc commands/data_commands.cc
  commands/dmd_command.cc commands/import_command.cc commands/job_commands.cc
  commands/list_commands.cc commands/model_commands.cc commands/order_command.cc
  commands/output_options.cc
  commands/system_commands.cc
  files/array_file.cc files/csv_file.cc files/export_reader.cc files/hdf5.cc files/hdf5_file.cc
  files/neuralfrg_file.cc files/neuralfrg_reader.cc files/npy_file.cc)
target_link_libraries(frgctl PRIVATE frg_plot frg_client CLI11::CLI11 HDF5::HDF5)
target_compile_options(frgctl PRIVATE -O1)  # it waits for the daemon, and this builds much faster
install(TARGETS frgctl)

# Loading these as 80 shared libraries takes longer than most commands. The archives come first, so
# the linker drops the shared ones as not needed. OpenSSL stays shared, and gets its updates.
if(FRG_STATIC_CLIENT)
  pkg_check_modules(rpc REQUIRED grpc++ protobuf absl_statusor absl_str_format)
  list(FILTER rpc_LIBRARIES INCLUDE REGEX "^(absl|address_sorting|gpr|grpc|protobuf|upb)")
  list(REMOVE_DUPLICATES rpc_LIBRARIES)
  list(TRANSFORM rpc_LIBRARIES REPLACE ".+" "-l:lib\\0.a")
  target_link_libraries(frgctl PRIVATE
    frg_common frg_stubs frg_messages -Wl,--start-group ${rpc_LIBRARIES} -Wl,--end-group)
endif()
