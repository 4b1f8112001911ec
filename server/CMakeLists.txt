# Each folder depends only on those before it.
foreach(folder physics trajectory store jobs rpc)
  add_subdirectory(${folder})
endforeach()
