add_library(frg_batch batch_folder.cc)
target_link_libraries(frg_batch PUBLIC frg_trajectory)

add_library(frg_worker OBJECT main.cc)
target_link_libraries(frg_worker PUBLIC frg_batch)

add_executable(frg-worker)
target_link_libraries(frg-worker PRIVATE frg_worker)
install(TARGETS frg-worker)
