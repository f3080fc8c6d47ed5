// twinsgd._core: the public C++ API, for the Python package to wrap.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "document/value.hpp"
#include "experiment/keys.hpp"
#include "experiment/sweep.hpp"
#include "kernels/core/losses.hpp"
#include "models/models.hpp"
#include "store/csv.hpp"
#include "twinsgd/twinsgd.hpp"

namespace twinsgd {
namespace {

namespace nb = nanobind;
namespace fs = std::filesystem;

using Table = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

/// A file's name in a message need not be UTF-8.
nb::object text_of(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), Py_ssize_t(text.size()), "replace"));
}

/// Calls Python from a run that has released the GIL. An exception there, Ctrl-C included, stops the
/// run cleanly and is raised once its work is stored.
class Callbacks {
 public:
  Callbacks(const nb::object& listener, RunOptions& options) {
    options.should_stop = [this] {
      call([] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
      });
      return raised_ != nullptr;
    };
    options.on_message = [this, &listener](const std::string& message) {
      call([&] { listener.attr("message")(text_of(message)); });
    };
    options.on_progress = [this, &listener](const Progress& progress) {
      call([&] { listener.attr("progress")(progress.fraction, progress.seconds_left); });
    };
  }

  template <class Work>
  auto without_gil(Work work) {
    auto result = [&] {
      const nb::gil_scoped_release released;
      return work();
    }();
    if (raised_) std::rethrow_exception(raised_);
    return result;
  }

 private:
  template <class Action>
  void call(Action action) {
    const nb::gil_scoped_acquire held;
    try {
      if (!raised_) action();
    } catch (const nb::python_error&) {
      raised_ = std::current_exception();
    }
  }

  std::exception_ptr raised_;
};

RunOptions options_of(const fs::path& out, const std::string& backend, int threads,
                      const std::vector<int>& devices) {
  RunOptions options;
  options.out = out;
  options.backend = backend_named(backend);
  options.threads = threads;
  options.devices = devices;
  return options;
}

/// The three CSV files that a run would write, with only what needs no simulation.
nb::tuple inspection_tables(const Experiment& experiment) {
  CsvRows all;
  const auto add = [&](const std::vector<std::string>& swept_keys, const PointResult& point) {
    if (all.points.empty()) all = csv_headers(swept_keys);
    const CsvRows rows = csv_rows(point);
    all.results += rows.results;
    all.claims += rows.claims;
    all.points += rows.points;
  };
  RunOptions options;
  const nb::object nobody = nb::none();
  const Inspection inspection = *Callbacks(nobody, options).without_gil([&] {
    return inspect_each(experiment, add, options.should_stop);
  });
  return nb::make_tuple(text_of(all.results), text_of(all.claims), text_of(all.points), inspection.pair_steps,
                        inspection.warnings);
}

nb::object exact_best_table(const Experiment& experiment) {
  RunOptions options;
  const nb::object nobody = nb::none();
  const Comparison best =
      *Callbacks(nobody, options).without_gil([&] { return exact_best(experiment, options.should_stop); });
  return text_of(best_csv(Sweep(experiment).keys(), best));
}

/// Each as how many rows it has, and its numbers; empty where the point has none.
nb::list problem_arrays(const Experiment& experiment, std::size_t point) {
  nb::list arrays;
  const ProblemMatrices found = [&] {
    const nb::gil_scoped_release released;
    return problem_at(experiment, point);
  }();
  for (const Array* array : {&found.H, &found.Sigma, &found.P, &found.optimum})
    arrays.append(nb::make_tuple(array->rows, nb::bytes(reinterpret_cast<const char*>(array->values.data()),
                                                        array->values.size() * sizeof(double))));
  return arrays;
}

/// A bare key of [model], [schedule] or [optimizer], with its table.
std::string full_key(const std::string& key) {
  std::string name = canonical_key(key);
  for (const std::string table : {"model", "schedule", "optimizer"}) {
    if (std::count(keys_of(table).begin(), keys_of(table).end(), split(name, '.')[0]) > 0)
      return (table + '.').append(name);
  }
  return name;
}

/// Whether model.kind is swept, or is a model that takes data.
bool names_a_loss(const Experiment& experiment) {
  const Value* sweep = experiment.document().find("sweep");
  if (sweep != nullptr && sweep->find("model.kind") != nullptr) return true;
  const Value* model = experiment.document().find("model");
  const Value* kind = model == nullptr ? nullptr : model->find("kind");
  return kind != nullptr && kind->text() != nullptr &&
         std::ranges::any_of(model_table(), [&](const ModelEntry& entry) {
           return entry.has_pool() && same_name(*kind->text(), entry.name);
         });
}

void translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    PyErr_SetObject(PyExc_ValueError, text_of(error.what()).ptr());
  }
}

void define(nb::module_& module) {
  nb::register_exception_translator(translate);
  module.attr("version") = version();

  nb::class_<Experiment>(module, "Experiment")
      .def_static("from_file", &Experiment::from_file)
      .def_static("from_text", &Experiment::from_text)
      .def("names_a_loss", names_a_loss)
      .def("set", [](Experiment& experiment, const std::string& key,
                     const std::string& value) { experiment.set(key, value); })
      .def("attach", [](Experiment& experiment, const std::string& name, const Table& table,
                        std::vector<std::string> labels, std::vector<std::string> columns,
                        Categories categories) {
        experiment.attach(name, {table.shape(0), table.shape(1), {table.data(), table.data() + table.size()}},
                          std::move(labels), std::move(columns), std::move(categories));
      });

  module.def("full_key", full_key);
  module.def("keys_of", [](const std::string& table) {
    return std::vector<std::string>(keys_of(table).begin(), keys_of(table).end());
  });
  module.def("inspect", inspection_tables);
  module.def("exact_best", exact_best_table);
  module.def("problem", problem_arrays);
  module.def("longest_run", [](const Experiment& experiment) {
    const Sweep sweep(experiment);
    Inputs inputs;
    u64 steps = 0;
    for (std::size_t point = 0; point < sweep.size(); ++point)
      steps = std::max(steps, sweep.steps_at(point, inputs));
    return steps;
  });
  module.def("run", [](const Experiment& experiment, const fs::path& out, const std::string& backend,
                       int threads, const std::vector<int>& devices, const nb::object& listener) {
    RunOptions options = options_of(out, backend, threads, devices);
    Callbacks(listener, options).without_gil([&] { return run(experiment, options); });
  });
  module.def("search", [](const Experiment& experiment, const std::string& claim, const std::string& form,
                          const fs::path& out, const std::string& backend, int threads,
                          const std::vector<int>& devices, const nb::object& listener) {
    RunOptions options = options_of(out, backend, threads, devices);
    const SearchResult found =
        Callbacks(listener, options).without_gil([&] { return search(experiment, claim, form, options); });
    return nb::make_tuple(found.ratio, found.t, found.metric,
                          name_of(found.verdict.value_or(Judgement()).verdict), found.settings, found.edges);
  });
  module.def("validate", [](const std::vector<std::string>& claims, bool thorough, const fs::path& out,
                            const std::string& backend, int threads, const std::vector<int>& devices,
                            const nb::object& listener) {
    RunOptions options = options_of(out, backend, threads, devices);
    Callbacks(listener, options).without_gil([&] { return validate(claims, thorough, options); });
  });
}

}  // namespace
}  // namespace twinsgd

NB_MODULE(_core, module) { twinsgd::define(module); }
