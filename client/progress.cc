#include "client/progress.h"

#include <unistd.h>

#include <iostream>
#include <utility>

#include "absl/strings/str_format.h"
#include "client/report.h"

namespace frg {

void ProgressLine::Clear() {
  if (printed_) Print("");
}

void ProgressLine::Print(const std::string& text) {
  if (isatty(STDERR_FILENO) == 0) return;
  std::cerr << "\r\033[K" + text.substr(0, 79);
  printed_ = !text.empty();
}

void ProgressLine::Show(const pb::Job* job) {
  if (job != nullptr && std::exchange(notice_, job->notice()) != job->notice() &&
      !notice_.empty()) {
    Clear();
    std::cerr << "frgctl: " << notice_ << "\n";
  }
  if (job == nullptr) {
    Print("The daemon is away; waiting for it to come back");
  } else if (job->has_sweep()) {
    const pb::Counts& counts = job->sweep().counts();
    ShowBar(counts.total() - counts.pending(), counts.total(), Describe(counts));
  } else if (const pb::Model& model = job->model();
             model.phase() == "training" && !model.losses().empty()) {
    ShowBar(model.step(), model.steps(),
            absl::StrFormat("step %d, loss %.3g", model.step(), model.losses().rbegin()->loss()));
  } else if (job->has_model()) {
    Print("Model " + IdOf(model) + ": " +
          (model.phase().empty() ? StateName(model.state()) : model.phase()));
  } else if (job->flow().progress().scale() > 0 && !job->flow().parameters().has_vstop()) {
    Print(
        absl::StrFormat("Flow %d: down to %.3g", job->flow().id(), job->flow().progress().scale()));
  } else if (job->flow().progress().scale() > 0) {
    Print(absl::StrFormat("Flow %d: scale %.3g, coupling %.3g of %g", job->flow().id(),
                          job->flow().progress().scale(), job->flow().progress().max_vertex(),
                          job->flow().parameters().vstop()));
  } else {
    Print(absl::StrFormat("Flow %d: %s", job->flow().id(), StateName(job->flow().state())));
  }
}

void ProgressLine::ShowBar(double done, double total, const std::string& text) {
  constexpr int kWidth = 16;
  if (!done_at_start_ || done < *done_at_start_) {
    done_at_start_ = done;
    start_ = std::chrono::steady_clock::now();
  }
  std::string left;
  if (done > *done_at_start_) {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start_;
    const auto seconds =
        static_cast<int64_t>(spent.count() * (total - done) / (done - *done_at_start_));
    left = absl::StrFormat(" %d:%02d left,", seconds / 60, seconds % 60);
  }
  const std::string bar(static_cast<size_t>(kWidth * done / std::max(total, 1.0)), '#');
  Print(absl::StrFormat("[%-*s]%s %s", kWidth, bar, left, text));
}

}  // namespace frg
