// plot vertex: slices of computed, predicted and reconstructed vertices, side by side.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/grid_options.h"
#include "client/plot/sources.h"

namespace frg::plot {

class VertexPlot {
 public:
  void Declare(CLI::App& command);
  void Draw(Context& context, const std::vector<std::string>& ids, pb::DecomposeRequest dmd,
            Figure& figure) const;

 private:
  // The point that was typed, or else that of `flow`.
  pb::PredictRequest PointToPredict(const std::optional<pb::Flow>& flow) const;

  Cut cut_;
  std::optional<double> limit_;
  GridOptions point_;
  bool dmd_beside_ = false;
  bool dmd_only_ = false;
  std::vector<std::string> basis_;
};

}  // namespace frg::plot
