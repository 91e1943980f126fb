#pragma once

#include <string>

#include "detquant/bench.hpp"
#include "detquant/compare.hpp"
#include "detquant/convert.hpp"
#include "detquant/detect.hpp"
#include "detquant/eval.hpp"
#include "detquant/export.hpp"
#include "detquant/inspect.hpp"
#include "detquant/quantize.hpp"
#include "detquant/slice.hpp"

namespace detquant {

/// The summary that the command prints, warnings included.
std::string to_text(const QuantizeResult& result);
std::string to_text(const EvalResult& result);
std::string to_text(const DetectResult& result);
std::string to_text(const BenchResult& result);
std::string to_text(const InspectResult& result);
std::string to_text(const ExportResult& result);
std::string to_text(const ConvertResult& result);
std::string to_text(const CompareResult& result);
std::string to_text(const SliceResult& result);

/// The object that the command prints with --json.
std::string to_json(const QuantizeResult& result);
std::string to_json(const EvalResult& result);
std::string to_json(const DetectResult& result);
std::string to_json(const BenchResult& result);
std::string to_json(const InspectResult& result);
std::string to_json(const ExportResult& result);
std::string to_json(const ConvertResult& result);
std::string to_json(const CompareResult& result);
std::string to_json(const SliceResult& result);
std::string to_json(const ImageResult& result);

/// A piece of HTML with its tables and plots, for a notebook or a page of your own.
std::string to_html(const QuantizeResult& result);
std::string to_html(const EvalResult& result);
std::string to_html(const CompareResult& result);

}  // namespace detquant
