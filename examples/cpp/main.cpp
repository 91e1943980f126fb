#include <detquant/detquant.hpp>
#include <filesystem>
#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: quantize_example MODEL IMAGES\n";
    return 2;
  }
  try {
    const auto result = detquant::quantize({.model = {.path = argv[1]}, .images = {std::filesystem::path(argv[2])}});
    std::cout << detquant::to_text(result);
    if (!result.passed) return 1;

    const detquant::Detector detector(result.output);
    if (const auto found = detector.stream({std::filesystem::path(argv[2])}).next()) {
      for (const auto& object : found->detections) std::cout << object.class_name << ' ' << object.score << '\n';
    }
    return 0;
  } catch (const detquant::Error& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
