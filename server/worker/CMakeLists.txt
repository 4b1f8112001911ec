add_library(frg_batch batch_folder.cc)
target_link_libraries(frg_batch PUBLIC frg_trajectory)

add_executable(frg-worker main.cc)
target_link_libraries(frg-worker PRIVATE frg_batch)
install(TARGETS frg-worker)
