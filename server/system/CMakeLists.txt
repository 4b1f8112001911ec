# The built-in systems are compiled in.
file(GLOB builtin CONFIGURE_DEPENDS builtin/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${builtin})
foreach(path ${builtin})
  cmake_path(GET path STEM name)
  file(READ ${path} text)
  string(APPEND FRG_BUILTIN_SYSTEMS "{\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
configure_file(builtin_systems.h.in generated/server/system/builtin_systems.h @ONLY)

add_library(frg_system
  bands.cc canonical.cc check.cc expression.cc fermi_bands.cc filling.cc lattice.cc orbital_mixing.cc
  parameter_values.cc point_group.cc skeleton.cc slater.cc symmetry.cc system.cc terms.cc toml_reader.cc
  zone.cc
  wannier/crpa.cc wannier/cutoff.cc wannier/files.cc wannier/functions.cc wannier/import.cc
  wannier/interactions.cc wannier/orbitals.cc wannier/phases.cc wannier/placing.cc wannier/run.cc wannier/shifts.cc
  wannier/spinors.cc wannier/symmetrise.cc)
target_include_directories(frg_system PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(frg_system
  PUBLIC frg_common Eigen3::Eigen absl::statusor
  PRIVATE frg_numerics OpenSSL::Crypto muparser::muparser tomlplusplus::tomlplusplus)
target_compile_options(frg_system PRIVATE -O2)  # it has no hot loops, and this builds faster
