#pragma once

#include "detquant/bench.hpp"
#include "detquant/compare.hpp"
#include "detquant/convert.hpp"
#include "detquant/detect.hpp"
#include "detquant/detector.hpp"
#include "detquant/error.hpp"
#include "detquant/eval.hpp"
#include "detquant/export.hpp"
#include "detquant/inspect.hpp"
#include "detquant/quantize.hpp"
#include "detquant/report.hpp"
#include "detquant/slice.hpp"
