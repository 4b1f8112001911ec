// What the figures read from the daemon.
#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/context.h"
#include "client/plot/figure.h"
#include "client/plot/words.h"
#include "common/arrays.h"

namespace frg::plot {

// These wait for the job, and throw if it is of another kind or did not succeed.
pb::Flow AwaitFlow(Context& context, const std::string& id);
pb::Model AwaitModel(Context& context, const std::string& id);

// A flow that a solver has computed, with the words for it.
struct Subject {
  std::string Title(const std::string& heading = "") const;
  // The flow's parameters without those that only its solver knows.
  pb::Parameters OfSystem() const;
  // Throws unless the flow `has` what the picture needs.
  void Require(bool has, const std::string& what) const;

  pb::Flow flow;
  Words words;
  std::optional<double> scale;  // of the snapshot that is shown; default: the stop
  std::string mode;             // the contender that is shown, in words; empty for the usual one
};
Subject AwaitSubject(Context& context, const std::string& id);

// The whole of a stream.
struct Reply {
  void operator()(const pb::DataPart& part);

  // A small array as rows of `width` numbers.
  Rows RowsOf(const std::string& name, size_t width) const;

  pb::Dmd dmd;
  pb::Predictions predictions;
  std::map<std::string, std::vector<double>> small;
  std::map<std::string, std::string> legend;
  ArrayCollector large{std::numeric_limits<size_t>::max()};
};

template <typename Method, typename Request>
Reply Receive(Context& context, Method method, const Request& request) {
  Reply reply;
  context.daemon().Stream(method, request, std::ref(reply));
  return reply;
}

// One of the groups of arrays that the flow's solver derives.
Reply Derived(Context& context, const Subject& subject, const std::string& group);

// Which part of a vertex to take.
struct Cut {
  int k3 = 0;
  std::optional<double> scale;  // default: the stop
};

// V(k1, k2) at one k3.
struct Slice {
  std::string heading;
  pb::Flow flow;  // of a prediction, only the parameters and the inputs
  Words words;
  int nk;
  int k3;
  Rows cells;   // k1, k2, V
  Reply reply;  // without its vertices
};

Slice ComputedSlice(Context& context, const pb::Flow& flow, const Cut& cut);
// Always from the surrogate, never from the solver.
Slice PredictedSlice(Context& context, pb::PredictRequest request, const Cut& cut);
// From the modes of the request's flows, or else from the flow's own.
Slice ReconstructedSlice(Context& context, const pb::Flow& flow, pb::DecomposeRequest request,
                         const Cut& cut);

}  // namespace frg::plot
