// LAPACK is column-major, so it sees each matrix here as its transpose.
#include "kernels/cpu/blas.hpp"
#include <algorithm>
#include <cstdlib>
#include <optional>
#include <semaphore>
#include <vector>
#include "kernels/core/interruption.hpp"
#include "kernels/cpu/cpu_device.hpp"
#include "kernels/cpu/parallel.hpp"

namespace twinsgd {

// Fortran takes every argument by reference, and then the length of each word. No header declares them all.
using Size = const int&;
using Word = const char*;
extern "C" {
void dgemm_(Word, Word, Size, Size, Size, const double&, const double*, Size, const double*, Size,
            const double&, double*, Size);
void dpotrf_(Word, Size, double*, Size, int&);
void dpotri_(Word, Size, double*, Size, int&, size_t = 1);
void dtrtri_(Word, Word, Size, double*, Size, int&);
void dgeqrf_(Size, Size, double*, Size, double*, double*, Size, int&);
void dlarft_(Word, Word, Size, Size, const double*, Size, const double*, double*, Size, size_t = 1,
             size_t = 1);
void dlarfb_(Word, Word, Word, Word, Size, Size, Size, const double*, Size, const double*, Size, double*,
             Size, double*, Size, size_t = 1, size_t = 1, size_t = 1, size_t = 1);
void dlatrd_(Word, Size, Size, double*, Size, double*, double*, double*, Size, size_t = 1);
void dstedc_(Word, Size, double*, double*, double*, Size, double*, Size, int*, Size, int&, size_t = 1);
char* openblas_get_corename();
void openblas_set_num_threads(int);
void gotoblas_init() __attribute__((weak));
}

namespace {

constexpr int kTile = 384;
constexpr int kReflections = 96, kReducedAtOnce = 32;

/// A linked copy of OpenBLAS reads its settings once, as the program loads, and this comes first. It would
/// start a thread for each core, and take SSE3 on any processor that is newer than itself.
__attribute__((constructor(101))) void start_openblas() {
  std::vector<std::pair<const char*, std::optional<std::string>>> before;
  const auto set = [&](const char* name, const char* value) {
    const char* own = std::getenv(name);
    before.emplace_back(name, own == nullptr ? std::nullopt : std::optional<std::string>(own));
    setenv(name, value, 1);
  };
  set("OPENBLAS_NUM_THREADS", "1");
  if (const char* kernel = blas_kernel_for_simd_target()) set("OPENBLAS_CORETYPE", kernel);
  if (gotoblas_init != nullptr) gotoblas_init();
  openblas_set_num_threads(1);
  for (const auto& [name, value] : before) value ? setenv(name, value->c_str(), 1) : unsetenv(name);
}

/// OpenBLAS has buffers for only so many callers at once.
class Turn {
 public:
  Turn() { free.acquire(); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { free.release(); }

 private:
  static inline std::counting_semaphore<> free{48};
};

/// out = alpha * product + beta * out, in whole or only in the tiles that meet the upper triangle.
void multiply_tiles(const MatrixProduct<double>& p, double alpha, double beta, bool only_upper) {
  const std::size_t across = ceil_div<u32>(p.columns, kTile);
  in_parallel(ceil_div<u32>(p.rows, kTile) * across, p.multiply_adds(), [&](std::size_t tile) {
    const std::size_t row = tile / across * kTile;
    const std::size_t column = tile % across * kTile;
    if (only_upper && column < row) return;
    const Turn turn;
    dgemm_(p.right_transposed ? "T" : "N", p.left_transposed ? "T" : "N",
           std::min(kTile, int(p.columns - column)), std::min(kTile, int(p.rows - row)), int(p.depth), alpha,
           p.right + column * (p.right_transposed ? p.right_stride : 1), int(p.right_stride),
           p.left + row * (p.left_transposed ? 1 : p.left_stride), int(p.left_stride), beta,
           p.out + row * p.out_stride + column, int(p.out_stride));
  });
}

/// Applies `count` Householder reflections of `length` numbers, or their inverse, to some vectors. Both lie
/// `stride` apart.
void reflect(const double* reflections, const double* scales, int count, int length, double* vectors,
             int vector_count, int stride, bool inverse) {
  std::vector<double> block(std::size_t(count) * count);
  (Turn(), dlarft_("F", "C", length, count, reflections, stride, scales, block.data(), count));
  constexpr int kVectors = kTile / 2;
  in_parallel(ceil_div(vector_count, kVectors), 2.0 * count * length * vector_count, [&](std::size_t tile) {
    std::vector<double> work(std::size_t(kVectors) * count);
    const Turn turn;
    dlarfb_("L", inverse ? "T" : "N", "F", "C", length,
            std::min(kVectors, vector_count - int(tile) * kVectors), count, reflections, stride, block.data(),
            count, vectors + tile * kVectors * stride, stride, work.data(), kVectors);
  });
}

/// The steps of dsytrd. `beside` is the diagonal next to the main one.
void tridiagonalise(double* matrix, int size, double* diagonal, double* beside, double* scales) {
  const auto n = u32(size);
  std::vector<double> updates(std::size_t(size) * kReducedAtOnce);
  for (int first = 0; first < size; first += kReducedAtOnce) {
    stop_if_asked();
    const int count = std::min(kReducedAtOnce, size - first);
    double* corner = matrix + std::size_t(first) * (size + 1);
    (Turn(),
     dlatrd_("L", size - first, count, corner, size, beside + first, scales + first, updates.data(), size));
    for (int j = 0; j < count; ++j) diagonal[first + j] = corner[std::size_t(j) * (size + 1)];
    const auto rest = u32(size - first - count);
    const double* both[] = {corner + count, updates.data() + count};
    for (const int i : {0, 1})
      multiply_tiles({both[i], both[1 - i], corner + std::size_t(count) * (size + 1), rest, u32(count), rest,
                      n, n, n, false, true},
                     -1, 1, true);
  }
}

}  // namespace

std::string blas_kernel() { return openblas_get_corename(); }

void add_to_upper(const MatrixProduct<double>& product) { multiply_tiles(product, 1, 1, true); }

void multiply(const MatrixProduct<double>& product, bool symmetric) {
  multiply_tiles(product, 1, 0, symmetric);
  if (symmetric) mirror_upper(product.out, product.rows, product.out_stride);
}

void mirror_upper(double* matrix, std::size_t size, std::size_t stride) {
  // A few columns at a time, so that whole cache lines are used.
  for (std::size_t first = 0; first < size; first += 8) {
    for (std::size_t i = first; i < size; ++i) {
      for (std::size_t j = first; j < std::min(i, first + 8); ++j)
        matrix[i * stride + j] = matrix[j * stride + i];
    }
  }
}

// The steps of dsyevd.
bool diagonalise(double* matrix, int size, double* values, bool with_vectors) {
  const std::size_t area = with_vectors ? std::size_t(size) * size : 1;
  std::vector<double> beside(size), scales(size), vectors(area), work(area + 4 * std::size_t(size) + 1);
  std::vector<int> indices(5 * size + 3);
  tridiagonalise(matrix, size, values, beside.data(), scales.data());
  int failure = 0;
  (Turn(), dstedc_(with_vectors ? "I" : "N", size, values, beside.data(), vectors.data(), size, work.data(),
                   int(work.size()), indices.data(), int(indices.size()), failure));
  if (!with_vectors) return failure == 0;
  for (int first = (size - 2) / kReflections * kReflections; first >= 0 && size > 1; first -= kReflections) {
    const int length = size - 1 - first;
    reflect(matrix + std::size_t(first) * (size + 1) + 1, &scales[first], std::min(kReflections, length),
            length, &vectors[first + 1], size, size, false);
  }
  std::ranges::copy(vectors, matrix);
  return failure == 0;
}

// The steps of dgeqrf and dorgqr.
void orthonormalise(double* matrix, int size) {
  const auto corner = [size](double* of, int i) { return of + std::size_t(i) * (size + 1); };
  std::vector<double> scales(size), work(std::size_t(kReflections) * kReflections),
      q(std::size_t(size) * size);
  for (int first = 0, unused = 0; first < size; first += kReflections) {
    const int count = std::min(kReflections, size - first);
    double* panel = corner(matrix, first);
    (Turn(),
     dgeqrf_(size - first, count, panel, size, &scales[first], work.data(), int(work.size()), unused));
    if (first + count < size)
      reflect(panel, &scales[first], count, size - first, panel + std::size_t(count) * size,
              size - first - count, size, true);
  }
  for (int i = 0; i < size; ++i) *corner(q.data(), i) = *corner(matrix, i) < 0 ? -1 : 1;
  for (int first = (size - 1) / kReflections * kReflections; first >= 0; first -= kReflections)
    reflect(corner(matrix, first), &scales[first], std::min(kReflections, size - first), size - first,
            corner(q.data(), first), size - first, size, false);
  std::ranges::copy(q, matrix);
}

bool invert_definite(double* matrix, const double* least_pivots, u32 size) {
  if (!cholesky(matrix, int(size), false)) return false;
  for (std::size_t k = 0; k < size; ++k) {
    if (!(std::pow(matrix[k * (size + 1)], 2) > least_pivots[k])) return false;
  }
  int failure = 0;
  (Turn(), dpotri_("U", int(size), matrix, int(size), failure));
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < i; ++j) matrix[j * size + i] = matrix[i * size + j];
  }
  return failure == 0;
}

bool cholesky(double* matrix, int size, bool invert) {
  int failure = 0;
  const Turn turn;
  dpotrf_("U", size, matrix, size, failure);
  stop_if_asked();
  if (invert && failure == 0) dtrtri_("U", "N", size, matrix, size, failure);
  return failure == 0;
}

}  // namespace twinsgd
