#include "data/video/live_reader.hpp"

#include "data/video/video.hpp"

namespace detquant {
namespace {

/// Short enough that Ctrl-C feels instant.
constexpr std::chrono::milliseconds between_polls{100};
/// How long a frame that may be a recording's waits for its turn. A quick model then misses none of a recording, and a
/// true stream of up to 60 frames a second is still not held up.
constexpr std::chrono::milliseconds longest_delay{15};

}  // namespace

LiveReader::LiveReader(LiveSource source)
    : source_(std::move(source)), ffmpeg_(source_.start()), thread_([this] { read_all(); }) {}

LiveReader::~LiveReader() {
  {
    const std::scoped_lock lock(mutex_);
    has_ended_ = true;
  }
  changed_.notify_all();
  ffmpeg_->abort();
  thread_.join();
}

void LiveReader::read_all() {
  std::exception_ptr failure;
  try {
    while (std::optional<Image> pixels = read_frame(*ffmpeg_, source_.label)) {
      std::unique_lock lock(mutex_);
      const auto has_room = [&] { return frames_.size() < room_ || has_ended_; };
      changed_.wait(lock, [&] { return has_room() || is_running_; });
      if (source_.may_be_recorded) changed_.wait_for(lock, longest_delay, has_room);
      if (has_ended_) return;
      if (!has_room()) {
        frames_.pop_front();
        ++dropped_;
      }
      frames_.push_back({std::move(*pixels), read_++, std::chrono::steady_clock::now()});
      changed_.notify_all();
    }
  } catch (...) {
    failure = std::current_exception();
  }
  const std::scoped_lock lock(mutex_);
  failure_ = failure;
  has_ended_ = true;
  changed_.notify_all();
}

bool LiveReader::wait_for(std::size_t count, std::unique_lock<std::mutex>& lock, const GoesOn& goes_on) {
  while (!changed_.wait_for(lock, between_polls, [&] { return frames_.size() >= count || has_ended_; })) {
    lock.unlock();
    const bool waits = goes_on();
    lock.lock();
    if (!waits) return false;
  }
  if (failure_ && frames_.empty()) std::rethrow_exception(failure_);
  if (read_ == 0) source_.refuse(*ffmpeg_);
  return !frames_.empty();
}

std::vector<Image> LiveReader::first_frames(std::size_t count, const GoesOn& goes_on) {
  std::unique_lock lock(mutex_);
  room_ = std::max(room_, count);
  changed_.notify_all();
  wait_for(count, lock, goes_on);
  std::vector<Image> images;
  for (const LiveFrame& frame : frames_) images.push_back(frame.pixels);
  return images;
}

std::optional<LiveFrame> LiveReader::next(const GoesOn& goes_on) {
  std::unique_lock lock(mutex_);
  is_running_ = true;
  if (!wait_for(1, lock, goes_on)) return std::nullopt;
  LiveFrame frame = std::move(frames_.front());
  frames_.pop_front();
  // The room that the first frames took closes as they go.
  room_ = std::max<std::size_t>(1, room_ - 1);
  changed_.notify_all();
  return frame;
}

std::size_t LiveReader::dropped() const {
  const std::scoped_lock lock(mutex_);
  return dropped_;
}

void LiveReader::warn_of_errors(Warnings& warnings) const {
  if (const std::string cause = source_.complaint(*ffmpeg_); !cause.empty())
    warnings.push_back(fmt::format("{}: frames may be missing or damaged: {}", source_.label, cause));
}

}  // namespace detquant
