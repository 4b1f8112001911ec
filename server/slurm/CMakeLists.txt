add_library(frg_slurm commands.cc packing.cc slurm_executor.cc)
target_link_libraries(frg_slurm PUBLIC frg_batch frg_jobs)
target_compile_options(frg_slurm PRIVATE -O1)
