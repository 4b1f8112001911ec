add_library(frg_analysis
  catalogue.cc system_summary.cc directory.cc dmd_request.cc fallback.cc flow_set.cc insight.cc
  model_description.cc model_domain.cc models.cc prediction.cc prediction_arrays.cc
  training_flows.cc training_job.cc training_plan.cc)
target_link_libraries(frg_analysis PUBLIC frg_jobs frg_surrogate)
target_compile_options(frg_analysis PRIVATE -O1)  # the work is done elsewhere
