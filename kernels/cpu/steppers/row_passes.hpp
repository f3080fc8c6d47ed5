// The inner loops of rows.cpp. Each passes over every run of an ensemble, for a stretch of draws within one
// batch.
#pragma once

#include "kernels/cpu/ensemble.hpp"
#include "kernels/cpu/simd/pack_pair.hpp"
#include "kernels/cpu/steppers/strip.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// A run is a base, or a twin less its base. The bases come first.
template <class Real>
struct RowRun {
  const Real* table;
  const u32* offsets;
  int replicate;
  bool summed;  ///< Whether its gradient is in `sums`. If not, it is its one residual times its row.
};

/// An item is one draw of one run. Passes take this by value, so that they need not reload it after each
/// store.
template <class Real>
struct RowPasses {
  using V = Pack<Real>;
  static constexpr int kLanes = V::kLanes, kRowsTogether = 4, kBaseTerms = 4;

  const RowRun<Real>* runs;
  int bases, count;
  size_t stride, parts;
  V* states;    ///< [run][vector][part]: the iterate, any carry, the rule's state, and then any average.
  Real* sums;   ///< [run][coordinate]: of the batch's rows so far, each times its residual.
  V* products;  ///< By item: its row times its run's iterate, with the lanes not yet added.
  Real *margins, *residuals, *base_margins, *targets;  ///< By item. A twin's first two are changes.
  V* base_terms;                                       ///< [replicate][vector], for an adaptive rule.
  const Real *curvature, *maps[kRuleMaps];
  int step = 0, draws = 0;  ///< The stretch, within its block.

  V* state(int run) const { return states + run * (stride / kLanes) * parts; }

  HWY_NOINLINE static void multiply(const RowPasses at) {
    for (int run = 0; run < at.count; ++run) {
      const RowRun<Real> own = at.runs[run];
      for (int i = 0; i < at.draws; i += kRowsTogether) {
        const Real* rows[kRowsTogether];
        V sums[kRowsTogether];
        const V* x = at.state(run);
        // Rows past the stretch give products that the next run overwrites.
        TWINSGD_UNROLL
        for (int k = 0; k < kRowsTogether; ++k) {
          rows[k] = own.table + own.offsets[at.step + i + k];
          sums[k] = *x * V::load(rows[k]);
        }
        for (size_t j = kLanes; j < at.stride; j += kLanes) {
          const V part = in_register(*(x += at.parts));
          TWINSGD_UNROLL
          for (int k = 0; k < kRowsTogether; ++k) sums[k] = mul_add(part, V::load(rows[k] + j), sums[k]);
        }
        TWINSGD_UNROLL
        for (int k = 0; k < kRowsTogether; ++k) at.products[run * at.draws + i + k] = sums[k];
      }
    }
  }

  /// From the products to the residuals.
  template <class Loss>
  HWY_NOINLINE HWY_FLATTEN static void link(const RowPasses at) {
    using W = PackPair<V>;
    const int of_bases = at.bases * at.draws, items = at.count * at.draws;
    for (int i = 0; i < items; i += kLanes) totals(at.products + i).store(at.margins + i);
    if (at.draws == 1) {
      for (int run = at.bases; run < at.count; ++run)
        at.base_margins[run] = at.margins[at.runs[run].replicate];
    } else {
      for (int run = at.bases; run < at.count; ++run) {
        for (int i = 0; i < at.draws; i += kLanes)
          V::load(at.margins + at.runs[run].replicate * at.draws + i)
              .store(at.base_margins + run * at.draws + i);
      }
    }
    for (int i = 0; i < of_bases; i += W::kLanes)
      Loss::link(W::load(at.margins + i), Loss::kClasses ? W(Real(1)) : W::load(at.targets + i))
          .residual.store(at.residuals + i);
    for (int i = of_bases; i < items; i += W::kLanes) {
      const auto of_base =
          Loss::link(W::load(at.base_margins + i), Loss::kClasses ? W(Real(1)) : W::load(at.targets + i));
      Loss::residual_change(of_base, W::load(at.margins + i)).store(at.residuals + i);
    }
  }

  /// For runs [first, end). Unless it `adds`, this begins their sums.
  HWY_NOINLINE static void sum_rows(const RowPasses at, int first, int end, bool adds) {
    constexpr int kVectors = RowStrip<Real>::kVectors;
    for (size_t column = 0; column < at.stride; column += RowStrip<Real>::kWidth) {
      const RowStrip<Real> strip(column, at.stride);
      for (int run = first; run < end; ++run) {
        const RowRun<Real> own = at.runs[run];
        Real* out = at.sums + run * at.stride;
        V sums[kVectors];
        TWINSGD_UNROLL
        for (int v = 0; v < kVectors; ++v) sums[v] = adds ? V::load(out + strip.at[v]) : V(Real(0));
        for (int i = 0; i < at.draws; ++i) {
          const Real* row = own.table + own.offsets[at.step + i];
          const V residual(at.residuals[run * at.draws + i]);
          TWINSGD_UNROLL
          for (int v = 0; v < kVectors; ++v) sums[v] = mul_add(residual, V::load(row + strip.at[v]), sums[v]);
        }
        TWINSGD_UNROLL
        for (int v = 0; v < kVectors; ++v) sums[v].store(out + strip.at[v]);
      }
    }
  }

  /// Ends update k. It also forms each run's product with its next row, which serves batches of one.
  template <class Sum, class Step>
  HWY_NOINLINE HWY_FLATTEN static void move(const RowPasses at, const ProblemView& view, u64 k) {
    const Method& method = view.method;
    const Update<Step> update{Step(method.rule_parameters, k), V(-view.step_sizes.at<Real>(k)),
                              V(method.average_weight<Real>(k)), Real(1) / Real(method.batch),
                              method.averages()};
    if constexpr (!Step::kRotationInvariant) {
      for (int run = 0; run < at.bases; ++run) at.template take_gradient<Sum, false>(run, update);
      for (int run = at.bases; run < at.count; ++run) at.template take_gradient<Sum, true>(run, update);
    }
    for (int run = 0; run < at.bases; ++run) at.template move_run<Sum, false>(run, update);
    for (int run = at.bases; run < at.count; ++run) at.template move_run<Sum, true>(run, update);
  }

 private:
  template <class Step>
  struct Update {
    Step rule;
    V minus_eta, average_weight;
    Real per_draw;
    bool averages;
  };

  /// One vector of a run's state, as fused_step.hpp indexes it.
  template <int Average>
  struct Parts {
    V* first;
    V* operator[](int part) const { return first + (part < kAverage ? part : Average + part - kAverage); }
  };

  /// A run's gradient is curvature * x - factor * push.
  struct Gradient {
    const Real *curvature, *push;
    V factor;

    V at(size_t j, const V& x) const {
      return neg_mul_add(factor, V::load(push + j), V::load(curvature + j) * x);
    }
  };

  HWY_INLINE Gradient gradient_of(int run, Real per_draw) const {
    const RowRun<Real> own = runs[run];
    if (own.summed) return {curvature, sums + run * stride, V(per_draw)};
    return {curvature, own.table + own.offsets[step], V(residuals[run])};
  }
  HWY_INLINE V* terms_of(int run) const {
    return base_terms + runs[run].replicate * (stride / kLanes) * kBaseTerms;
  }

  /// The first half of an adaptive rule. A twin leaves its root in `sums`, which it has then used.
  template <class Sum, bool OfTwin, class Step>
  HWY_INLINE void take_gradient(int run, const Update<Step>& update) const {
    constexpr int kRule = Sum::kCarry ? 2 : 1;
    const Gradient gradient = gradient_of(run, update.per_draw);
    Step rule = update.rule;
    V *x = state(run), *terms = terms_of(run);
    for (size_t j = 0; j < stride; j += kLanes, x += parts, terms += kBaseTerms) {
      const V seen = gradient.at(j, *x) * V::load(maps[kToRule] + j);
      if constexpr (OfTwin) {
        rule.base.gradient = terms[0];
        rule.take_change(x + kRule, seen).store(sums + run * stride + j);
      } else {
        rule.take_gradient(x + kRule, seen);
        terms[0] = seen;
        terms[1] = rule.base.m;
        terms[2] = rule.base.root;
      }
    }
  }

  template <class Sum, bool OfTwin, class Step>
  HWY_INLINE void move_run(int run, const Update<Step>& update) const {
    constexpr int kRule = Sum::kCarry ? 2 : 1;
    const Gradient gradient = gradient_of(run, update.per_draw);
    const Real* next = runs[run].table + runs[run].offsets[step + draws];
    Step rule = update.rule;
    Parts<kRule + Step::kTwinSlots> x{state(run)};
    V* terms = terms_of(run);
    V product(Real(0));
    for (size_t j = 0; j < stride; j += kLanes, x.first += parts, terms += kBaseTerms) {
      if constexpr (Step::kRotationInvariant) {
        const V direction = rule.direction(x.first + kRule, gradient.at(j, *x.first));
        fused_step::add_to<Sum>(x, kIterate, 0, update.minus_eta, direction);
      } else {
        rule.base = {terms[0], terms[1], terms[2], terms[3]};
        const V ratio = OfTwin ? rule.ratio_change(x.first + kRule, V::load(sums + run * stride + j))
                               : terms[3] = rule.find_ratio();
        fused_step::add_to<Sum>(x, kIterate, 0,
                                update.minus_eta * rule.scales.gain * V::load(maps[kFromRule] + j), ratio);
      }
      product = mul_add(*x.first, V::load(next + j), product);
      if (update.averages) fused_step::move_average<Sum>(x, 0, update.average_weight);
    }
    products[run] = product;
  }
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
