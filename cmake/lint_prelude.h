// Included first by clang-tidy alone. With C++20's constexpr std::vector, Clang instantiates
// vector<IValue> in LibTorch 1.13's headers before IValue is complete, and fails. So here
// std::vector is declared without constexpr.
#pragma once
#pragma clang system_header

#include <algorithm>
#include <memory>
#include <string>

#pragma push_macro("_GLIBCXX20_CONSTEXPR")
#undef _GLIBCXX20_CONSTEXPR
#define _GLIBCXX20_CONSTEXPR
#define __fill_a1 __fill_a1_of_bits  // <algorithm> has declared it constexpr
#include <vector>
#undef __fill_a1
#pragma pop_macro("_GLIBCXX20_CONSTEXPR")
