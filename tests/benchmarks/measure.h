#pragma once

#include <benchmark/benchmark.h>

#include <chrono>

#include "common/status.h"
#include "tests/support/programs.h"

namespace frg {

template <typename Work>
double Seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline void RunOrThrow(const Lab& lab, const std::string& words) {
  const Exit exit = lab.Run(words);
  if (exit.status != 0) throw std::runtime_error(words + ": " + exit.err);
}

inline void InMilliseconds(benchmark::internal::Benchmark* benchmark) {
  benchmark->UseRealTime()->Unit(benchmark::kMillisecond);
}

inline void Once(benchmark::internal::Benchmark* benchmark) {
  InMilliseconds(benchmark->Iterations(1));
}

}  // namespace frg
