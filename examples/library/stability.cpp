// Measures the stability of SGD on a quadratic whose Hessian is built in code.
#include <cstdio>
#include <twinsgd/twinsgd.hpp>

int main() {
  try {
    auto experiment =
        twinsgd::Experiment::from_text("n = 1024\nsteps = 4096\nschedule.eta = 0.05", "from-cpp");
    experiment.attach("H", {2, 2, {1, 0.3, 0.3, 0.5}}).set("model.H.array", "H");
    experiment.set("metrics", "stability_H").set("checkpoints", "4");

    twinsgd::RunOptions options;
    options.on_point = [](const twinsgd::PointResult& point) {
      for (const twinsgd::Estimate& row : point.estimates) {
        std::printf("t = %4lu: %.4e +- %.1e, exactly %.4e\n", row.t, row.mean, row.standard_error, row.exact);
      }
    };
    std::printf("results are in %s\n", twinsgd::run(experiment, options).folder.c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
