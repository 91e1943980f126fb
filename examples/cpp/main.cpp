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
    return result.passed ? 0 : 1;
  } catch (const detquant::Error& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
