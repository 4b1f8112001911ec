add_library(frg_store
  database.cc job_store_reads.cc job_store_writes.cc model_store.cc result_store.cc schema.cc
  job_store_removal.cc system_store.cc upgrade.cc)
target_link_libraries(frg_store PUBLIC frg_trajectory PRIVATE SQLiteCpp SQLite::SQLite3)
