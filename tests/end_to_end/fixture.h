#pragma once

#include <cstring>

#include "tests/support/helpers.h"
#include "tests/support/programs.h"

namespace frg {

struct Npy {
  std::string shape;  // as in the header
  std::vector<float> values;
};

class EndToEnd : public testing::Test, public Lab {
 protected:
  using Lab::Run;

  pb::Flow Flow(const std::string& words) const { return Json<pb::Flow>(words); }
  pb::Sweep Sweep(const std::string& words) const { return Json<pb::Sweep>(words); }
  pb::DaemonStatus Status() const { return Connect().Ask(&Daemon::Stub::GetStatus, {}); }

  void Succeed(const std::string& words) const {
    const Exit exit = Run(words);
    ASSERT_EQ(exit.status, 0) << words << ": " << exit.err;
  }

  static void ExpectError(const Exit& exit, int status, const std::string& text) {
    EXPECT_EQ(exit.status, status) << exit.err;
    EXPECT_THAT(exit.err, HasSubstr(text));
    EXPECT_EQ(std::count(exit.err.begin(), exit.err.end(), '\n'), 1) << exit.err;
  }

  // Runs a command with "-o FILE.npy" added.
  Npy Array(const std::string& words) const {
    Succeed(words + " -o array.npy");
    const std::string bytes = Contents(files / "array.npy");
    EXPECT_EQ(bytes.substr(0, 8), std::string("\x93NUMPY\x01\x00", 8));
    const size_t start = 10 + static_cast<unsigned char>(bytes.at(8));
    Npy array{bytes.substr(bytes.find('('), bytes.find(')') - bytes.find('(') + 1),
              std::vector<float>((bytes.size() - start) / sizeof(float))};
    std::memcpy(array.values.data(), &bytes[start], bytes.size() - start);
    return array;
  }

  // A flow that runs for much longer than any test.
  static constexpr const char* kEndless = "submit --tprime -0.33 --nk 128 --accuracy 1e-4 --u 1";

  pb::Flow SubmitEndless() const {
    pb::Flow flow = Flow(std::string(kEndless) + " --detach");
    const std::string id = std::to_string(flow.id());
    EXPECT_TRUE(Eventually([&] { return Connect().Get(id).flow().progress().max_vertex() > 0; }));
    return flow;
  }
};

}  // namespace frg
