#include "validate/algebra.hpp"

namespace twinsgd {

WorstCase::WorstCase(const char* form, Side side, std::string instances) {
  worst_.form = form;
  worst_.side = side;
  worst_.metric = std::move(instances);
}

void WorstCase::add(double left, double right) {
  const double sign = worst_.side == Side::kUpper ? 1 : -1;
  if (std::isnan(worst_.bound) || std::isnan(left) ||
      sign * left / right > sign * worst_.mean / worst_.bound) {
    worst_.mean = left;
    worst_.bound = right;
  }
}

Judgement WorstCase::judged() const {
  Judgement judgement = worst_;
  const double excess =
      (worst_.side == Side::kUpper ? 1 : -1) * (worst_.mean - worst_.bound) / std::abs(worst_.bound);
  judgement.verdict = std::isnan(excess) ? Verdict::kInconclusive
                      : excess > 1e-9    ? Verdict::kViolated
                                         : Verdict::kHolds;
  return judgement;
}

Judgement on_witness(const char* form, Side side, double left, double right, const char* label) {
  WorstCase only(form, side, label);
  only.add(left, right);
  return only.judged();
}

Matrix Instances::normals(int rows, int columns) {
  Matrix matrix(rows, columns);
  fill_normals(stream_, next_++, matrix.data(), matrix.size());
  return matrix;
}

Matrix Instances::symmetric(int d, double low, double high) {
  Vector values(d);
  for (int j = 0; j < d; ++j) values[j] = j == 0 ? low : j == 1 ? high : log_uniform(low, high);
  return Spectrum{values, random_rotation(d, stream_(next_++, 0).word[0])}.matrix().matrix();
}

Matrix symmetric_power(const Matrix& matrix, double exponent) {
  Spectrum spectrum = decompose(DiagonalOrDense::dense(matrix));
  spectrum.values = spectrum.values.array().pow(exponent);
  return spectrum.matrix().matrix();
}

Vector rayleigh_quotients(const Matrix& A, const Matrix& B) {
  const Matrix whiten = symmetric_power(B, -0.5);
  return eigenvalues(
      DiagonalOrDense::dense(product(product(whiten, Matrix((A + A.transpose()) / 2)), whiten)));
}

}  // namespace twinsgd
