#include "server/solver/parquet/equation/torus.h"

#include "common/stop.h"
#include "server/solver/unity/equation/equation.h"

namespace frg::parquet {
namespace {

Matrix Transferred(const std::vector<Transfer>& terms, const Matrix& source, int columns) {
  Matrix result = Matrix::Zero(source.rows(), columns);
  for (const Transfer& term : terms) result.col(term.to) += term.factor * source.col(term.from);
  return result;
}

}  // namespace

Torus::Torus(Model model, const std::vector<Operation>& symmetry, Mesh mesh,
             std::vector<Bond> bonds)
    : model_(std::move(model)), layout_(model_, symmetry, mesh, std::move(bonds)), fourier_(mesh) {
  for (const Bond& row : layout_.bonds().all()) {
    for (const Bond& column : layout_.bonds().all()) {
      std::vector<int>& shifted = shifted_[column.cell - row.cell];
      for (auto i = static_cast<int>(shifted.size()); i < points(); ++i) {
        shifted.push_back(mesh.Index(mesh.Point(i) + column.cell - row.cell));
      }
    }
  }

  const Floats couplings = unity::BareState(model_, layout_);
  for (const unity::Star& star : layout_.stars()) {
    PollStop();
    hamiltonians_.push_back(model_.Hamiltonian(star.q));
    for (int channel = 0; channel < kChannels; ++channel) {
      bare_[channel].emplace_back(layout_.Coupling(couplings, channel, star.point).cast<Number>());
    }
  }

  for (int k = 0; k < points(); ++k) {
    const Cell point = mesh.Point(k);
    const int star = layout_.StarOf(point);
    opposite_.push_back(mesh.Index(-point));
    AddImage(layout_.OperationTo(point).operation, point, k, star, 1, to_mesh_);
    for (const int mover : layout_.movers()) {
      const unity::BondOperation& operation = layout_.operations()[mover];
      const Cell image = layout_.Moved(operation, point);
      if (image != layout_.stars()[star].point) continue;
      AddImage(operation.operation, image, star, k,
               1.0 / static_cast<double>(layout_.movers().size()), to_stars_);
    }
  }
}

void Torus::AddImage(const Operation& operation, Cell point, int to, int from, double weight,
                     std::vector<Transfer>& terms) const {
  const Eigen::Vector3d k = layout_.mesh().Fraction(point);
  std::vector<Transfer> moves;
  for (int a = 0; a < orbitals(); ++a) {
    const Complex phase = PhaseFactor(-k.dot(operation.shifts[a].vector()));
    for (int image = 0; image < orbitals(); ++image) {
      const Complex entry = operation.unitary(image, a);
      if (entry != 0.0) moves.push_back({image, a, Number(entry * phase)});
    }
  }
  for (const Transfer& a : moves) {
    for (const Transfer& b : moves) {
      terms.push_back(
          {Column(a.to, b.to, to),
           operation.antiunitary ? Column(b.from, a.from, from) : Column(a.from, b.from, from),
           static_cast<float>(weight) * a.factor * std::conj(b.factor)});
    }
  }
}

Matrix Torus::ToMesh(const Matrix& at_stars) const {
  return Transferred(to_mesh_, at_stars, Column(0, 0, points()));
}

Matrix Torus::ToStars(const Matrix& on_mesh) const {
  return Transferred(to_stars_, on_mesh, Column(0, 0, stars()));
}

}  // namespace frg::parquet
