#include "client/plot/sections.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_join.h"
#include "client/plot/flow_figures.h"
#include "client/plot/phase_figures.h"
#include "client/plot/style.h"

namespace frg::plot {
namespace {

std::string Percent(double share) { return Pretty(100 * share, share < 0.995 ? 2 : 4) + "%"; }

// Such as "FM from −0.49 to −0.34, d-wave SC from ...".
std::string Regimes(const std::vector<Phase>& points) {
  std::vector<std::string> regimes;
  for (size_t first = 0, last = 0; last < points.size(); ++last) {
    if (last + 1 < points.size() && points[last + 1].order == points[first].order) continue;
    const std::string where = first == last ? " at " : " from " + Pretty(points[first].x) + " to ";
    regimes.push_back(OrderLabel(points[first].order) + where + Pretty(points[last].x));
    first = last + 1;
  }
  return absl::StrJoin(regimes, ", ");
}

double SliceError(const Slice& slice, const Slice& truth) {
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < truth.cells.size(); ++i) {
    error = std::hypot(error, slice.cells[i][2] - truth.cells[i][2]);
    norm = std::hypot(norm, truth.cells[i][2]);
  }
  return error / norm;
}

// One colour scale for the computed and the predicted vertices.
double SharedLimit(const Study& study) {
  return std::max(LargestValue(study.computed), LargestValue(study.predicted));
}

Section PhaseSection(const Study& study) {
  Section section{
      "phase-diagram", "Phase diagram",
      [&](Figure& figure) { DrawPhaseCurves(figure, study.phases, study.published); },
      "Where each flow stops, and towards which order. Open symbols are Honerkamp and Salmhofer's "
      "temperature flow at van Hove filling, read off Fig. 11 of Metzner et al., Rev. Mod. Phys. "
      "84, 299 (2012)."};
  section.table = {
      {"t′ / t", "published Tc / t", "our Tc / t", "ratio", "published order", "our order"}};
  int same = 0;
  double worst = 0;
  double worst_at = 0;
  for (size_t i = 0; i < study.published.size(); ++i) {
    const Phase& theirs = study.published[i];
    const pb::Flow& ours = study.at_published[i];
    const double ratio = ours.final_scale() / theirs.scale;
    section.table.push_back({Pretty(theirs.x), Pretty(theirs.scale),
                             (ours.diverged() ? "" : "< ") + Pretty(ours.final_scale()),
                             Pretty(ratio), OrderLabel(theirs.order), OrderLabel(ours.leading())});
    same += ours.leading() == theirs.order ? 1 : 0;
    if (const double factor = std::max(ratio, 1 / ratio); factor > worst) {
      worst = factor;
      worst_at = theirs.x;
    }
  }
  section.comparison = absl::StrCat(
      "The paper has AF above t′ = −0.2, FM below about −0.33 and d-wave SC between. We find ",
      Regimes(study.phases.points), ". Our order is the published one at ", same, " of ",
      study.published.size(), " points. Tc differs most at t′ = ", Pretty(worst_at),
      ", by a factor of ", Pretty(worst), ".");
  return section;
}

Section PredictionSection(const Study& study) {
  Section section{"fig2c", "Fig. 2c: the surrogate's vertices",
                  [&](Figure& figure) { DrawSlices(figure, study.predicted, SharedLimit(study)); },
                  "The same slices and colours, from the neural ODE at the stop that it predicts."};
  section.table = {{"t′ / t", "in the training sweep", "error of the slice", "computed Tc / t",
                    "predicted Tc / t", "computed order", "predicted order"}};
  for (size_t i = 0; i < study.examples.size(); ++i) {
    const pb::Flow& flow = study.examples[i];
    const pb::Prediction& prediction = study.predicted[i].reply.predictions.predictions(0);
    const double tprime = flow.parameters().tprime();
    const bool trained =
        std::any_of(study.phases.points.begin(), study.phases.points.end(),
                    [&](const Phase& point) { return std::abs(point.x - tprime) < 1e-9; });
    section.table.push_back({Pretty(tprime), trained ? "yes" : "no",
                             Percent(SliceError(study.predicted[i], study.computed[i])),
                             Pretty(flow.final_scale()), Pretty(prediction.final_scale()),
                             OrderLabel(flow.leading()), OrderLabel(prediction.leading())});
  }
  std::vector<std::string> scores;
  for (const pb::Model::Score& score : study.model.report().scores()) {
    scores.push_back(absl::StrCat(score.predictor(), " ", Percent(score.trajectory().median()),
                                  " (worst ", Percent(score.trajectory().worst()), ")"));
  }
  section.comparison = absl::StrCat(
      "The paper reports qualitative agreement. Our median errors over whole trajectories, on ",
      study.model.report().flows(), " unseen flows, are: ", absl::StrJoin(scores, ", "),
      ". Of these, linear and radial_basis are plain interpolation, with no network.");
  return section;
}

Section LatentSection(const Study& study) {
  std::map<std::pair<std::string, std::string>, std::pair<double, int>> sums;
  const std::vector<Phase>& points = study.phases.points;
  for (int i = 0; i < std::ssize(points); ++i) {
    for (int k = 0; k < std::ssize(points); ++k) {
      if (points[i].order > points[k].order) continue;
      auto& [sum, count] = sums[{points[i].order, points[k].order}];
      sum += study.analysis.stop_correlation(i).values(k);
      ++count;
    }
  }
  std::vector<std::string> means;
  means.reserve(sums.size());
  for (const auto& [orders, sum] : sums) {
    const std::string pair =
        orders.first == orders.second
            ? "within " + OrderLabel(orders.first)
            : "between " + OrderLabel(orders.first) + " and " + OrderLabel(orders.second);
    means.push_back(Pretty(sum.first / sum.second, 2) + " " + pair);
  }
  const auto related = sums.find({"af", "sc_d"});
  const bool less_parallel =
      related != sums.end() && related->second.first < 0.9 * related->second.second;
  return {
      "fig3", "Fig. 3: correlations in the latent space",
      [&](Figure& figure) { DrawLatentCorrelation(figure, study.analysis, study.phases.words); },
      "Scalar products of the normalised latent vectors of two values of t′.",
      "The paper sees three blocks at the stop, with AF and d-wave SC nearly parallel and FM "
      "apart. Our mean correlation there is " +
          absl::StrJoin(means, ", ") +
          (less_parallel ? ". So AF and d-wave SC are further apart than in the paper." : ".")};
}

Section NeuronSection(const Study& study) {
  std::map<std::string, int> counts;
  for (const Phase& point : study.phases.points) counts[OrderLabel(point.order)] = 0;
  const std::vector<int> peaks = NeuronPeaks(study.analysis);
  for (const int peak : peaks) ++counts[OrderLabel(study.phases.points[peak].order)];
  return {"fig4a", "Fig. 4a: active neurons",
          [&](Figure& figure) { DrawNeurons(figure, study.analysis, study.phases.words); },
          "The neurons are sorted by the t′ at which they are most active, which by itself draws a "
          "diagonal.",
          absl::StrCat("The paper finds a group of neurons for each order. Our ", peaks.size(),
                       " neurons peak in these regimes: ",
                       absl::StrJoin(counts, ", ", absl::PairFormatter(" ")), ".")};
}

Section ChannelSection(const Study& study) {
  std::vector<Phase> lowest;
  int differing = 0;
  for (const std::vector<double>& row : study.eigenvalues) {
    const Channel& channel =
        study.phases.channels[std::min_element(row.begin() + 1, row.end()) - row.begin() - 1];
    differing += channel.order != study.phases.points[lowest.size()].order ? 1 : 0;
    lowest.push_back({.x = row[0], .order = channel.order});
  }
  return {"fig4b", "Fig. 4b: eigenvalues of the channels",
          [&](Figure& figure) { DrawChannels(figure, study.phases, study.eigenvalues); },
          "The most negative eigenvalue of each channel's coupling, divided by the number of "
          "patches, at the stop.",
          absl::StrCat(
              "The paper matches these eigenvalues with the regimes. Taking the lowest gives us ",
              Regimes(lowest), ". That differs from the leading order at ", differing, " of ",
              lowest.size(), " points.")};
}

Section DmdErrorSection(const Study& study) {
  std::vector<std::string> ranks;
  for (const ErrorCurve& curve : study.dmd_errors) {
    const auto& entries = curve.dmd.curve();
    const auto found = std::find_if(entries.begin(), entries.end(), [](const auto& entry) {
      return entry.relative_error() < 0.01;
    });
    ranks.push_back(absl::StrCat(found == entries.end() ? "none" : absl::StrCat(found->rank()),
                                 " (", OrderLabel(curve.order), ")"));
  }
  return {"fig5a", "Fig. 5a: DMD error against rank",
          [&](Figure& figure) { DrawDmdErrors(figure, study.dmd_errors); },
          "Exact DMD of each flow by itself. Dashed lines give the least error that any basis of "
          "that size can have.",
          "In the paper a few modes suffice. Our first rank with an error below 1% is " +
              absl::StrJoin(ranks, ", ") + "."};
}

Section TransferSection(const Study& study) {
  const pb::Dmd& dmd = study.transfer.back().reply.dmd;
  return {"fig5b", "Fig. 5b: DMD of an unseen flow",
          [&](Figure& figure) { DrawSlices(figure, study.transfer); },
          "A computed vertex, and its projection on the modes of the three flows above.",
          absl::StrCat("The paper compares the two by eye. At rank ", dmd.rank(), " our error is ",
                       Percent(dmd.projection_error()), " over the trajectory and ",
                       Percent(dmd.last_snapshot_error()),
                       " at the stop. With one amplitude per mode "
                       "in place of a projection it is ",
                       Percent(dmd.amplitudes_error()), " over the trajectory.")};
}

}  // namespace

std::vector<Section> Sections(const Study& study) {
  return {PhaseSection(study),
          {"fig1b", "Fig. 1b: Fermi surface and patches",
           [&](Figure& figure) {
             DrawFermiSurface(figure, Subject{study.examples[1], study.phases.words});
           },
           "The momenta at which the vertex is kept. The numbers are those on the axes of the "
           "vertex pictures."},
          {"fig2b", "Fig. 2b: computed vertices",
           [&](Figure& figure) { DrawSlices(figure, study.computed, SharedLimit(study)); },
           "The vertex at the stop, with the first outgoing momentum next to a saddle point."},
          PredictionSection(study),
          LatentSection(study),
          NeuronSection(study),
          ChannelSection(study),
          DmdErrorSection(study),
          TransferSection(study)};
}

std::vector<std::string> MethodDifferences(const Study& study) {
  const std::string patches =
      "The flows come from frgd's solver, not from the authors' code. Patches are numbered from 0, "
      "anticlockwise from the positive kx axis, so a vertex picture may be shifted or mirrored "
      "against the paper's.";
  const std::string network = absl::StrCat(
      "The surrogate has ", study.model.latent_size(), " latent variables",
      study.model.architecture() == "paper"
          ? " and the paper's layers, with their convolutional decoder. How it is trained is "
            "frgd's own choice"
          : ". Its decoder gives coefficients of principal components, where the paper's is "
            "convolutional",
      ", and it also predicts where a flow stops.");
  const std::string latent =
      "A latent space is not unique. Figs. 3 and 4a change with the architecture and the seed, so "
      "only their pattern can be compared.";
  return {patches,
          "The leading order is the one that drives the largest entry of the vertex at the stop.",
          network, latent,
          "Errors are relative, in the L2 norm. The paper gives mean squared errors."};
}

}  // namespace frg::plot
