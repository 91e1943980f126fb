# Every target sets up what it needs: Python tools in .venv, and one incremental C++ build in build/.

PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
FUZZ_CXX ?= clang++
FUZZ_SECONDS ?= 600
READERS ?= darknet dumps images labels numpy plans tflite

export PATH := $(CURDIR)/.venv/bin:$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)

CPP_FILES = $(shell find $(wildcard include src options cli python tests bench examples) -name '*.[ch]pp')
# What the compiler is given: mostly one unit for each folder.
COMPILED_FILES = $(shell sed -n 's/^ *"file": "\(.*\)",*$$/\1/p' build/compile_commands.json | grep -v /nanobind/)
SCRIPTS = $(shell find $(wildcard examples bench cmake src) -name '*.py')

.PHONY: demo test build lint format fuzz
.NOTPARALLEL:

demo: build
	.venv/bin/python examples/shapes/demo.py

test: lint
	.venv/bin/cmake --build build --target unit_tests sanitized_tests
	build/unit_tests --gtest_brief=1
	build/sanitized_tests --gtest_brief=1
	.venv/bin/pytest --numprocesses $(JOBS) --dist loadfile

# The tests run the package as a user gets it, so the build goes through pip. The links let the programs in build/ find
# the runtimes, which they look for in the folders around the library.
build: .venv/has-build .venv/has-demo
	.venv/bin/pip install --verbose --no-build-isolation --no-deps . -C build-dir=build \
	  -C cmake.define.DETQUANT_WERROR=ON
	for runtime in onnxruntime openvino ai_edge_litert onnxruntime_qnn; do \
	  ln -sfn ../$$(echo .venv/lib/python*/site-packages)/$$runtime build/$$runtime; done

lint: build .venv/has-lint .venv/has-test
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	@# The build writes one of the package's modules, so a copy with that one is checked.
	@rm -rf build/typed && mkdir build/typed && cp -r python/detquant build/typed && cp build/_verbs.py build/typed/detquant
	@echo mypy; .venv/bin/mypy build/typed/detquant $(SCRIPTS)
	@echo clang-format; .venv/bin/clang-format --dry-run --Werror $(CPP_FILES)
	@echo clang-tidy; echo $(COMPILED_FILES) | xargs -n 1 -P $(JOBS) .venv/bin/clang-tidy --quiet --config-file .clang-tidy -p build

format: .venv/has-lint
	.venv/bin/ruff check --fix-only
	.venv/bin/ruff format
	@echo clang-format; .venv/bin/clang-format -i $(CPP_FILES)

# What it learns stays in build/fuzz/corpus. An input that breaks a reader is saved in build/fuzz.
fuzz: build
	.venv/bin/cmake -B build/fuzz -G Ninja -DCMAKE_CXX_COMPILER=$(FUZZ_CXX) -DDETQUANT_FUZZ=ON \
	  -DDETQUANT_DEPS=$(CURDIR)/build/deps
	.venv/bin/cmake --build build/fuzz --target fuzzer
	cd build/fuzz && for reader in $(READERS); do mkdir -p corpus/$$reader && \
	  ./fuzzer --reader=$$reader -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -timeout=10 corpus/$$reader || exit; done

.venv/bin/pip:
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet 'pip>=25.1'

# One stamp for each dependency group of pyproject.toml.
.venv/has-%: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --group $*
	touch $@
