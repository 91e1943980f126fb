#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>

#include "graph/graph.hpp"
#include "runtime/engine.hpp"

struct OrtMemoryInfo;

namespace detquant {

class Backend;

/// One pool of memory for the sessions of ONNX Runtime that are given it. It lasts as long as they do.
/// The runtime can offer only one at a time, so keep this just while they are made: a second one waits for it.
class SharedPool {
 public:
  SharedPool();
  ~SharedPool();
  SharedPool(const SharedPool&) = delete;
  SharedPool& operator=(const SharedPool&) = delete;

 private:
  std::unique_lock<std::mutex> lock_;
  std::shared_ptr<OrtMemoryInfo> memory_;
};

struct SessionOptions {
  Engine engine;
  /// One by default: work is spread over samples instead, so that no result depends on the number of threads.
  int threads = 1;
  bool optimise = true;
  bool pool_memory = true;                  ///< Faster when run often, but outputs that are kept pin the whole pool.
  const SharedPool* shared_pool = nullptr;  ///< In place of a pool of its own.
  bool fuses_qdq = true;                    ///< Else each Q and DQ runs as it is written.
  std::filesystem::path optimised_model;    ///< Where to save the graph as the runtime optimised it.
  std::filesystem::path profile_prefix;     ///< Record the time of each node, in a file with this prefix.
};

/// A graph loaded into a runtime. Several threads may run it at once.
class Session {
 public:
  explicit Session(const Graph& graph, const SessionOptions& options = {});

  /// Takes the graph's inputs from `values` and ignores the rest. Outputs that are no plain tensors are left out.
  Tensors run(const Tensors& values) const;

  /// Ends the recording and returns its file.
  std::filesystem::path finish_profile() const;

  /// On QNN: the operator of each node that falls back to the CPU.
  Names cpu_operators() const;

 private:
  std::shared_ptr<const Backend> backend_;
};

}  // namespace detquant
