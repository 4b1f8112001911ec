add_library(frg_jobs
  crash_log.cc engine.cc export.cc flow_reader.cc grid.cc importer.cc local_executor.cc names.cc
  preparation.cc queue.cc scheduler.cc sweeps.cc)
target_link_libraries(frg_jobs PUBLIC frg_store spdlog::spdlog absl::failure_signal_handler)
