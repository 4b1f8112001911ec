// Sends flows as the named arrays of data.proto.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "frg/v1/service.pb.h"
#include "server/jobs/flow_reader.h"
#include "server/jobs/sampling.h"

namespace frg {

// The sending side of a stream of DataPart.
class ArraySender {
 public:
  using Send = std::function<absl::Status(const pb::DataPart&)>;
  using VertexSource = std::function<absl::Status(int index, absl::Span<float> vertex)>;

  explicit ArraySender(Send send) : send_(std::move(send)) {}

  absl::Status Part(const pb::DataPart& part) const { return send_(part); }
  absl::Status Small(const std::string& name, const SmallArray& array) const;
  absl::Status Vector(const std::string& name, const std::vector<double>& values) const;
  // "times", and the "scales" that they stand for.
  absl::Status Times(const std::vector<double>& times, const TimeRange& range) const;
  // The whole vertices of `count` frames, of which one at a time is in memory.
  absl::Status Vertices(const std::string& name, const StateSpace& space, int count,
                        const VertexSource& source) const;

 private:
  Send send_;
};

// A flow that is open for reading at the times that a sampling picks.
struct SampledFlow {
  // Waits for the flow. `reserves` is as for FlowReader.
  static absl::StatusOr<SampledFlow> Open(Engine& engine, const pb::Flow& flow,
                                          const pb::Sampling& sampling, bool reserves,
                                          const KeepGoing& keep_going);

  absl::Status SendTimes(const ArraySender& sender) const;
  absl::Status SendVertices(const ArraySender& sender);

  FlowReader reader;
  std::vector<double> times;
};

absl::Status ExportFlow(Engine& engine, const pb::ReadFlowRequest& request,
                        const KeepGoing& keep_going, const ArraySender& sender);

}  // namespace frg
