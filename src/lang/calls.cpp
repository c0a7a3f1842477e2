#include "lang/calls.hpp"

#include <functional>
#include <map>

#include "base/fail.hpp"
#include "chunkwise/chunkwise.hpp"

namespace chunkwise::internal {

namespace {

using Args = CallArguments&;
using Functions = std::map<std::string, std::function<Array(Args)>, std::less<>>;

TextValue number(const Scalar& value) { return {value}; }

/// `(value.*convert)()`, or nothing for None.
template <class T>
std::optional<T> unless_none(const TextValue& value, T (TextValue::*convert)() const) {
  if (value.as<TextValue::None>() != nullptr) return {};
  return (value.*convert)();
}

bool flag(Args args, std::string_view name) {
  return args.keyword(name, number(false)).scalar().as<bool>();
}

Array reduction(Args args) {
  const Array a = args.required("a").array();
  return reduce(
      args.function(), a,
      {.axis = args.optional("axis").axes(),
       .keepdims = flag(args, "keepdims"),
       .dtype = unless_none(args.keyword("dtype"), &TextValue::dtype),
       .correction =
           args.keyword("ddof", args.keyword("correction", number(0))).scalar().as<double>(),
       .where = unless_none(args.keyword("where"), &TextValue::array),
       .initial = unless_none(args.keyword("initial"), &TextValue::scalar)});
}

Array quantiles(Args args) {
  const Array a = args.required("a").array();
  const Operand q = args.required("q").operand();
  const QuantileOptions options{.axis = args.optional("axis").axes(),
                                .keepdims = flag(args, "keepdims"),
                                .method = args.keyword("method", {"linear"}).text()};
  return args.function() == "quantile" ? quantile(a, q, options) : nanquantile(a, q, options);
}

Array scan(Args args) {
  Array a = args.required("a").array();
  const ScanOptions options{.axis = unless_none(args.optional("axis"), &TextValue::small_integer),
                            .dtype = unless_none(args.keyword("dtype"), &TextValue::dtype),
                            .include_initial = flag(args, "include_initial")};
  if (!options.axis && !args.function().starts_with("cumulative")) a = reshape(a, {-1});
  return args.function().ends_with("sum") ? cumulative_sum(a, options)
                                          : cumulative_prod(a, options);
}

/// One value, one pair, or a pair for each axis.
template <class T>
std::vector<std::pair<T, T>> pairs_of(const TextValue& value, T (TextValue::*convert)() const) {
  const auto pair_of = [&](const TextValue& item) {
    const auto* sequence = item.as<TextValue::Sequence>();
    if (sequence == nullptr) return std::pair((item.*convert)(), (item.*convert)());
    if (sequence->items.empty() || sequence->items.size() > 2) {
      throw ValueError("expected a pair: before and after");
    }
    return std::pair((sequence->items.front().*convert)(), (sequence->items.back().*convert)());
  };
  if (value.as<TextValue::None>() != nullptr) return {};
  const auto* all = value.as<TextValue::Sequence>();
  if (all == nullptr || all->items.empty() || all->items[0].as<Scalar>() != nullptr) {
    return {pair_of(value)};
  }
  std::vector<std::pair<T, T>> pairs;
  for (const TextValue& item : all->items) pairs.push_back(pair_of(item));
  return pairs;
}

/// Registers a function whose first parameter is an array, under each of `names`.
void add(Functions& functions, std::initializer_list<const char*> names,
         Array (*make)(const Array&, Args)) {
  for (const char* name : names) {
    functions[name] = [make](Args args) { return make(args.required("a").array(), args); };
  }
}

void add_elementwise(Functions& f) {
  for (const FunctionInfo& info : elementwise_functions()) {
    for (const std::string& name : {info.name, info.numpy_name}) {
      f[name] = [arity = info.arity](Args args) {
        std::vector<Operand> operands{args.required("x").operand()};
        if (arity == 2) operands.push_back(args.required("y").operand());
        return elementwise(args.function(), operands);
      };
    }
  }
  f.erase("");
  f["where"] = [](Args args) {
    const Operand condition = args.required("condition").operand();
    const Operand x = args.required("x").operand();
    return where(condition, x, args.required("y").operand());
  };
  add(f, {"clip"}, [](const Array& a, Args args) {
    const auto min = unless_none(args.optional("min", args.keyword("a_min")), &TextValue::operand);
    return clip(a, min,
                unless_none(args.optional("max", args.keyword("a_max")), &TextValue::operand));
  });
  add(f, {"astype"},
      [](const Array& a, Args args) { return a.astype(args.required("dtype").dtype()); });
  add(f, {"round"}, [](const Array& a, Args args) {
    return round(a, args.optional("decimals", number(0)).small_integer());
  });
}

void add_reductions(Functions& f) {
  for (const std::string& name : reduction_names()) f[name] = reduction;
  for (const char* name : {"quantile", "nanquantile"}) f[name] = quantiles;
  for (const char* name : {"cumulative_sum", "cumulative_prod", "cumsum", "cumprod"})
    f[name] = scan;
  add(f, {"group_reduce"}, [](const Array& a, Args args) {
    const Array labels = args.required("labels").array();
    const std::string name = args.required("reduction").text();
    return group_reduce(a, labels, name, args.optional("axis", number(0)).small_integer());
  });
  add(f, {"coarsen"}, [](const Array& a, Args args) {
    const Shape factors = args.required("factors").integers();
    const std::string name = args.optional("reduction", {"mean"}).text();
    return coarsen(a, factors, name, args.keyword("boundary", {"exact"}).text());
  });
}

void add_views(Functions& f) {
  add(f, {"permute_dims", "transpose"},
      [](const Array& a, Args args) { return permute_dims(a, args.rest("axes").axes()); });
  add(f, {"matrix_transpose"}, [](const Array& a, Args) { return matrix_transpose(a); });
  add(f, {"swapaxes"}, [](const Array& a, Args args) {
    const int first = args.required("axis1").small_integer();
    return swapaxes(a, first, args.required("axis2").small_integer());
  });
  add(f, {"moveaxis"}, [](const Array& a, Args args) {
    const std::vector<int> source = args.required("source").small_integers();
    return moveaxis(a, source, args.required("destination").small_integers());
  });
  add(f, {"flip"}, [](const Array& a, Args args) { return flip(a, args.optional("axis").axes()); });
  add(f, {"squeeze"},
      [](const Array& a, Args args) { return squeeze(a, args.optional("axis").axes()); });
  add(f, {"expand_dims"}, [](const Array& a, Args args) {
    return expand_dims(a, args.optional("axis", number(0)).axes());
  });
  add(f, {"reshape"},
      [](const Array& a, Args args) { return reshape(a, args.rest("shape").integers()); });
  add(f, {"ravel"}, [](const Array& a, Args) { return reshape(a, {-1}); });
  add(f, {"broadcast_to"},
      [](const Array& a, Args args) { return broadcast_to(a, args.required("shape").integers()); });
  add(f, {"sliding_window_view"}, [](const Array& a, Args args) {
    const Shape window = args.required("window_shape").integers();
    return sliding_window_view(a, window, args.optional("axis").axes());
  });
}

void add_rearrangements(Functions& f) {
  f["concat"] = f["concatenate"] = [](Args args) {
    const std::vector<Array> arrays = args.required("arrays").arrays();
    return concat(arrays, unless_none(args.optional("axis", number(0)), &TextValue::small_integer));
  };
  f["stack"] = [](Args args) {
    const std::vector<Array> arrays = args.required("arrays").arrays();
    return stack(arrays, args.optional("axis", number(0)).small_integer());
  };
  add(f, {"roll"}, [](const Array& a, Args args) {
    const Shape shift = args.required("shift").integers();
    return roll(a, shift, args.optional("axis").axes());
  });
  add(f, {"take"}, [](const Array& a, Args args) {
    const Array indices = args.required("indices").array();
    return take(a, indices, unless_none(args.optional("axis"), &TextValue::small_integer));
  });
  add(f, {"repeat"}, [](const Array& a, Args args) {
    const Array repeats = args.required("repeats").array();
    return repeat(a, repeats, unless_none(args.optional("axis"), &TextValue::small_integer));
  });
  add(f, {"tile"},
      [](const Array& a, Args args) { return tile(a, args.required("reps").integers()); });
  add(f, {"diff"}, [](const Array& a, Args args) {
    const int order = args.optional("n", number(1)).small_integer();
    return diff(a, order, args.optional("axis", number(-1)).small_integer(),
                unless_none(args.keyword("prepend"), &TextValue::operand),
                unless_none(args.keyword("append"), &TextValue::operand));
  });
  add(f, {"pad"}, [](const Array& a, Args args) {
    const auto widths = pairs_of(args.required("pad_width"), &TextValue::integer);
    return pad(a, widths, args.optional("mode", {"constant"}).text(),
               pairs_of(args.keyword("constant_values"), &TextValue::scalar));
  });
}

void add_sorting(Functions& f) {
  add(f, {"sort", "argsort"}, [](const Array& a, Args args) {
    const SortOptions options{
        .axis = unless_none(args.optional("axis", number(-1)), &TextValue::small_integer),
        .descending = flag(args, "descending")};
    flag(args, "stable");  // Every sort is.
    return args.function() == "sort" ? sort(a, options) : argsort(a, options);
  });
  add(f, {"searchsorted"}, [](const Array& a, Args args) {
    const Array values = args.required("v").array();
    return searchsorted(a, values,
                        {.side = args.optional("side", {"left"}).text(),
                         .sorter = unless_none(args.optional("sorter"), &TextValue::array)});
  });
  add(f, {"take_along_axis"}, [](const Array& a, Args args) {
    const Array indices = args.required("indices").array();
    return take_along_axis(
        a, indices, unless_none(args.optional("axis", number(-1)), &TextValue::small_integer));
  });
  add(f, {"isin"}, [](const Array& a, Args args) {
    return isin(a, args.required("test_elements").array(), flag(args, "invert"));
  });
  add(f, {"flatnonzero"}, [](const Array& a, Args) { return nonzero(reshape(a, {-1})).front(); });
  add(f, {"unique"}, [](const Array& a, Args) { return unique(a).values; });
  add(f, {"unique_values"}, [](const Array& a, Args) { return unique_values(a); });
}

void add_products(Functions& f) {
  add(f, {"matmul"},
      [](const Array& a, Args args) { return matmul(a, args.required("b").array()); });
  add(f, {"outer"}, [](const Array& a, Args args) { return outer(a, args.required("b").array()); });
  add(f, {"vecdot"}, [](const Array& a, Args args) {
    return vecdot(a, args.required("b").array(), args.keyword("axis", number(-1)).small_integer());
  });
  add(f, {"tensordot"}, [](const Array& a, Args args) {
    const Array b = args.required("b").array();
    const TextValue axes = args.optional("axes", number(2));
    const auto* lists = axes.as<TextValue::Sequence>();
    if (lists == nullptr || lists->items.size() != 2) return tensordot(a, b, axes.small_integer());
    return tensordot(a, b, lists->items[0].small_integers(), lists->items[1].small_integers());
  });
  f["einsum"] = [](Args args) {
    const std::string subscripts = args.required("subscripts").text();
    const TextValue operands = args.rest("operands");
    return einsum(subscripts, operands.as<Array>() != nullptr ? std::vector{operands.array()}
                                                              : operands.arrays());
  };
}

void add_generators(Functions& f) {
  f["zeros"] = f["ones"] = f["full"] = [](Args args) {
    const Shape shape = args.required("shape").integers();
    const Scalar value = args.function() == "full" ? args.required("fill_value").scalar()
                                                   : Scalar(args.function() == "ones" ? 1.0 : 0.0);
    return full(shape, value, unless_none(args.optional("dtype"), &TextValue::dtype));
  };
  f["arange"] = [](Args args) {
    const Scalar first = args.required("start").scalar();
    const auto stop = unless_none(args.optional("stop"), &TextValue::scalar);
    return arange(stop ? first : 0, stop.value_or(first), args.optional("step", number(1)).scalar(),
                  unless_none(args.keyword("dtype"), &TextValue::dtype));
  };
  f["linspace"] = [](Args args) {
    const auto start = args.required("start").scalar().as<double>();
    const auto stop = args.required("stop").scalar().as<double>();
    return linspace(start, stop, args.optional("num", number(50)).integer(),
                    args.keyword("endpoint", number(true)).scalar().as<bool>(),
                    args.keyword("dtype", {float64}).dtype());
  };
  add(f, {"tril", "triu"}, [](const Array& a, Args args) {
    const std::int64_t k = args.optional("k", number(0)).integer();
    return args.function() == "tril" ? tril(a, k) : triu(a, k);
  });
}

const Functions& functions() {
  static const Functions all = [] {
    Functions table;
    for (const auto add_some : {add_elementwise, add_reductions, add_views, add_rearrangements,
                                add_sorting, add_products, add_generators}) {
      add_some(table);
    }
    return table;
  }();
  return all;
}

}  // namespace

bool is_function(std::string_view name) { return functions().contains(name); }

Array call_function(CallArguments arguments) {
  try {
    Array result = functions().at(arguments.function())(arguments);
    arguments.finish();
    return result;
  } catch (const TypeError& error) {
    if (!std::string_view(error.what()).starts_with("expected")) throw;
    fail<TypeError>("{}: {}", arguments.function(), error.what());
  }
}

}  // namespace chunkwise::internal
