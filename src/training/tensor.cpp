#include "training/tensor.hpp"

namespace twinsgd::training {
namespace {

/// With this many entries, a matrix that all runs share may be left to BLAS.
constexpr std::size_t kLeastForBlas = 1024;

Shape broadcast(Shape a, const Shape& b) {
  for (int axis = 0; axis < batched::kAxes; ++axis) {
    TWINSGD_EXPECT(a[axis] == b[axis] || a[axis] == 1 || b[axis] == 1);
    a.at[axis] = std::max(a[axis], b[axis]);
  }
  return a;
}

batched::View contiguous(double* data, const Shape& shape) {
  return {
      data,
      {shape[kRuns] * shape[kRows] * shape[kColumns], shape[kRows] * shape[kColumns], shape[kColumns], 1}};
}

}  // namespace

Tensor::Tensor(Operations& operations, Shape shape) : operations_(&operations), shape_(shape) {
  const std::shared_ptr<void> memory = operations.allocate(shape.count() * sizeof(double));
  memory_ = memory;
  view_ = contiguous(static_cast<double*>(memory.get()), shape);
}

Tensor::Tensor(const Expression& formula) : Tensor(formula.inputs_.at(0).operations(), formula.shape_) {
  assign(formula);
}

Tensor Tensor::shared(Operations& operations, std::shared_ptr<const double> numbers, std::size_t rows,
                      std::size_t columns) {
  Tensor matrix;
  matrix.operations_ = &operations;
  matrix.memory_ = operations.share(std::move(numbers), rows * columns * sizeof(double));
  matrix.shape_ = {{1, 1, u32(rows), u32(columns)}};
  matrix.view_ = contiguous(static_cast<double*>(const_cast<void*>(matrix.memory_.get())), matrix.shape_);
  matrix.shared_ = true;
  return matrix;
}

Tensor Tensor::shared(Operations& operations, std::vector<double> numbers, std::size_t rows) {
  const auto held = std::make_shared<std::vector<double>>(std::move(numbers));
  return held->empty() ? Tensor() : shared(operations, {held, held->data()}, rows, held->size() / rows);
}

Tensor Tensor::shared(Operations& operations, const LinearMap& map) {
  const std::vector<double>& numbers = map.dense.empty() ? map.diagonal : map.dense;
  const std::size_t rows = map.dense.empty() ? 1 : std::size_t(std::sqrt(numbers.size()));
  return numbers.empty()
             ? Tensor()
             : shared(operations, {std::shared_ptr<void>(), numbers.data()}, rows, numbers.size() / rows);
}

Tensor Tensor::counting(Operations& operations, Axis axis, u32 count, u64 first) {
  Tensor numbers(operations, Shape{{1, 1, 1, 1}}.with(axis, count));
  operations.run(batched::Count{numbers.shape(), numbers.view(), double(first)});
  return numbers;
}

batched::View Tensor::view() const {
  batched::View view = view_;
  for (int axis = 0; axis < batched::kAxes; ++axis) view.steps[axis] *= shape_[axis] > 1 ? 1 : 0;
  return view;
}

Tensor Tensor::slice(Axis axis, std::size_t first, std::size_t count) const {
  TWINSGD_EXPECT(first + count <= shape_[axis]);
  Tensor part = *this;
  part.view_.data += first * view_.steps[axis];
  part.shape_.at[axis] = u32(count);
  return part;
}

Tensor Tensor::swapped(Axis a, Axis b) const {
  Tensor other = *this;
  std::swap(other.shape_.at[a], other.shape_.at[b]);
  std::swap(other.view_.steps[a], other.view_.steps[b]);
  return other;
}

Tensor Tensor::with_rows(u32 rows) const {
  TWINSGD_EXPECT(shape_[kRows] == 1 && shape_[kColumns] % rows == 0);
  Tensor matrix = *this;
  matrix.shape_ = shape_.with(kRows, rows).with(kColumns, shape_[kColumns] / rows);
  matrix.view_.steps[kRows] = matrix.shape_[kColumns] * view_.steps[kColumns];
  return matrix;
}

Tensor Tensor::diagonal() const {
  Tensor row = slice(kRows, 0);
  row.view_.steps[kColumns] += view_.steps[kRows];
  return row;
}

Tensor Tensor::rows_numbered(const Tensor& numbers) const {
  Tensor out(*operations_, broadcast(shape_.with(kRows, 1), numbers.shape()));
  operations_->run(batched::Gather{out.shape(), view(), numbers.view(), out.view()});
  return out;
}

void Tensor::assign(const Expression& formula) const {
  TWINSGD_EXPECT(!shared_ && broadcast(shape_, formula.shape_).count() == shape_.count());
  operations_->run(batched::Map{shape_, formula.program(), view()});
}

std::vector<double> Tensor::download() const {
  const Tensor copy = Expression(*this);
  std::vector<double> numbers(shape_.count());
  operations_->download(numbers.data(), copy.view_.data, numbers.size() * sizeof(double));
  return numbers;
}

Tensor multiply(const Tensor& left, const Tensor& right, bool symmetric) {
  Operations& operations = left.operations();
  const u32 depth = left.shape_[kColumns];
  const u32 columns = right.shape_[kColumns];
  TWINSGD_EXPECT(depth == right.shape_[kRows]);
  const Shape shape = broadcast(left.shape_.with(kColumns, 1), right.shape_.with(kRows, 1));
  const u32 rows = shape[kRuns] * shape[kRows];
  const bool large = right.shared_ && !left.shared_ && right.shape_.count() >= kLeastForBlas;
  const u32 tile = large ? operations.product_tile(rows, right.shape_.count()) : 0;
  if (tile == 0) {
    Tensor out(operations, shape);
    operations.run(
        batched::Product{shape, left.view(), right.view(), out.view(), depth, right.shared_, symmetric});
    return out;
  }
  // BLAS gives equal bits only for equal shapes. So each call takes one tile of replicates, whose place
  // depends only on their numbers, with zeros for those that the job lacks.
  const auto lead = u32(operations.first_replicate % tile);
  const u32 padded = round_up(lead + shape[kReplicates], tile);
  const Tensor in(operations, left.shape_.with(kReplicates, padded));
  const Tensor out(operations, shape.with(kReplicates, padded));
  if (padded > shape[kReplicates]) in.assign(0);
  in.slice(kReplicates, lead, shape[kReplicates]).assign(left);
  const bool transposed = right.view_.steps[kColumns] > right.view_.steps[kRows];
  for (u32 first = 0; first < padded; first += tile) {
    operations.run(MatrixProduct<double>{
        in.slice(kReplicates, first).view_.data, right.view_.data, out.slice(kReplicates, first).view_.data,
        tile * rows, depth, columns, depth,
        std::max(right.view_.steps[transposed ? kColumns : kRows], transposed ? depth : columns), columns,
        transposed});
  }
  return out.slice(kReplicates, lead, shape[kReplicates]);
}

Expression::Expression(const Tensor& tensor) : shape_(tensor.shape()) {
  code_.reserve(batched::Program::kLongest / 2);
  code_.push_back({tensor ? batched::Op::kInput : batched::Op::kConstant, 0, tensor.view()});
  if (tensor) inputs_.push_back(tensor);
}

Expression::Expression(batched::Op op, Expression a)
    : Expression(a.code_.size() < batched::Program::kLongest ? std::move(a) : Expression(Tensor(a))) {
  code_.push_back({op, 0, {}});
}

Expression::Expression(batched::Op op, Expression a, Expression b) {
  while (a.code_.size() + b.code_.size() >= batched::Program::kLongest) {
    Expression& longer = a.code_.size() > b.code_.size() ? a : b;
    longer = Tensor(longer);
  }
  *this = std::move(a);
  code_.insert(code_.end(), b.code_.begin(), b.code_.end());
  code_.push_back({op, 0, {}});
  std::ranges::move(b.inputs_, std::back_inserter(inputs_));
  shape_ = broadcast(shape_, b.shape_);
}

batched::Program Expression::program() const {
  batched::Program program{{}, int(code_.size())};
  std::ranges::copy(code_, program.code);
  return program;
}

Tensor Expression::reduced(Axis axis, bool largest) const {
  Tensor out(inputs_.at(0).operations(), shape_.with(axis, 1));
  out.operations().run(batched::Reduce{out.shape(), program(), out.view(), axis, shape_[axis], largest});
  return out;
}

void invert(const Tensor& matrix) {
  const Tensor least = kSingular * matrix.shape()[kRows] * matrix.diagonal();
  matrix.operations().run(batched::Invert{matrix.shape(), matrix.view(), least.view()});
}

Eigensystem diagonalise(const Tensor& matrix) {
  Operations& operations = matrix.operations();
  Eigensystem found{{operations, matrix.shape()}, {operations, matrix.shape().with(kRows, 1)}};
  operations.run(
      batched::Diagonalise{matrix.shape(), matrix.view(), found.vectors.view(), found.values.view()});
  return found;
}

}  // namespace twinsgd::training
