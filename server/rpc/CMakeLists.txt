add_executable(frgd ../main.cc credentials.cc server.cc service.cc)
target_link_libraries(frgd PRIVATE frg_analysis frg_stubs gRPC::grpc++_reflection OpenSSL::Crypto CLI11::CLI11)
install(TARGETS frgd COMPONENT server)
