# Each folder depends only on those before it.
foreach(folder physics trajectory dmd surrogate store jobs analysis rpc)
  add_subdirectory(${folder})
endforeach()
