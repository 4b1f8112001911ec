# Each folder depends only on those before it.
foreach(folder packing numerics system orders ordered solver trajectory dmd outcomes surrogate store jobs worker slurm analysis rpc)
  add_subdirectory(${folder})
endforeach()
