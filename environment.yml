# The C++ libraries. The build installs exactly these, without their dependencies: those would bring a second libstdc++.
# A pin ends in a build number, not a whole build string, so that it holds on every platform. Later builds of some need
# a newer libstdc++ than Debian 12 has.
channels:
  - conda-forge
dependencies:
  - cli11=2.7.2
  - flatbuffers=25.12.19=*_0  # For its headers and flatc only.
  - fmt=12.2.0=*_1
  - font-ttf-opensans=3.003
  - freetype=2.14.3=*_2  # The library itself is in libfreetype6.
  - gtest=1.17.0=*_1
  - lerc=4.2.0=*_0  # For libtiff, as are libdeflate, liblzma and zstd.
  - libabseil=20260526.0=*_3
  - libdeflate=1.25=*_0
  - libfreetype=2.14.3=*_2
  - libfreetype6=2.14.3=*_2
  - libhwy=1.4.0=*_2
  - libjpeg-turbo=3.2.0=*_1
  - liblzma=5.8.3=*_1
  - libonnx=1.22.0=*_2
  - libpng=1.6.59=*_0
  - libprotobuf=7.35.1=*_3
  - libtiff=4.7.2=*_1
  - libwebp-base=1.6.0=*_1
  - libzlib=1.3.2=*_3
  - nlohmann_json=3.12.0
  - onnxruntime-cpp=1.24.2=*_0_cpu  # For its headers only: the library comes from the onnxruntime wheel.
  - pugixml=1.15=*_0
  - yaml-cpp=0.8.0=*_1
  - zlib=1.3.2=*_3
  - zstd=1.5.7=*_7
