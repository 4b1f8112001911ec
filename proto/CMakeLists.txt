# Generated code is tied to the library's version, so it is made at build time.
function(add_proto_library target)
  cmake_parse_arguments(arg GRPC "" FILES ${ARGN})
  list(TRANSFORM arg_FILES REPLACE "proto$" "pb.cc" OUTPUT_VARIABLE sources)
  if(arg_GRPC)
    list(TRANSFORM arg_FILES REPLACE "proto$" "grpc.pb.cc" OUTPUT_VARIABLE sources)
    set(output --grpc_out=${CMAKE_CURRENT_BINARY_DIR}
               --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  else()
    set(output --cpp_out=${CMAKE_CURRENT_BINARY_DIR})
  endif()
  list(TRANSFORM sources REPLACE "cc$" "h" OUTPUT_VARIABLE headers)
  add_custom_command(OUTPUT ${sources} ${headers}
    COMMAND protobuf::protoc -I. ${output} ${arg_FILES}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${arg_FILES})
  add_library(${target} ${sources})
  target_include_directories(${target} SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(${target} PRIVATE -w -O1 -g0)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
endfunction()

file(GLOB_RECURSE messages CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.proto)
add_proto_library(frg_messages FILES ${messages})
target_link_libraries(frg_messages PUBLIC protobuf::libprotobuf)

add_proto_library(frg_stubs GRPC FILES frg/v1/service.proto)
target_link_libraries(frg_stubs PUBLIC frg_messages gRPC::grpc++)
