add_library(frg_common
  arrays.cc atomic_file.cc connection.cc descriptions.cc memo.cc messages.cc parameters.cc
  result_rows.cc subprocess.cc)
target_link_libraries(frg_common PUBLIC frg_messages absl::statusor absl::str_format)
target_compile_definitions(frg_common PUBLIC FRG_VERSION="${PROJECT_VERSION}")
