add_library(frg_daemon OBJECT
  ../main.cc ../options.cc credentials.cc doorway.cc server.cc
  service.cc stalls.cc)
target_link_libraries(frg_daemon PUBLIC frg_analysis frg_slurm frg_stubs gRPC::grpc++_reflection OpenSSL::Crypto CLI11::CLI11)
target_compile_options(frg_daemon PRIVATE -O1)  # it only translates, and this builds much faster

add_executable(frgd)
target_link_libraries(frgd PRIVATE frg_daemon)
install(TARGETS frgd)
