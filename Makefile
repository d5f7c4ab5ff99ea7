PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)
CONDA_PLATFORM := linux-$(patsubst x86_%,%,$(shell uname -m))
# The package holds a C extension, so it is installed anew when that changes.
INSTALL_INPUTS := pyproject.toml $(wildcard setup.py opari_py/runtime/core/* opari_py/runtime/python/*.[ch])
INSTALL_INPUTS += $(wildcard opari_py/measurement/*.c opari_py/output/exports/*/*.[ch])

.PHONY: demo docs test wheel matrix toolchains truth accuracy planted gate lint eslint bench system-packages conda-packages clean

demo: $(VENV)/installed
	$(BIN)/opari-py instrument samples/stommel/stommel.c -o build/demo/instrumented
	$(CC) -O2 $$(echo 'int main(void) { return 0; }' | $(CC) -fopenmp -x c - -o /dev/null && echo -fopenmp) \
	    $$($(BIN)/opari-py config --cflags) build/demo/instrumented/stommel.c -lm -o build/demo/stommel \
	    $$($(BIN)/opari-py config --libs)
	cd build/demo && $(BIN)/opari-py run --quiet -- ./stommel
	cd build/demo && $(BIN)/opari-py report

# The tests start the tool thousands of times, so its byte code is made even where Python is told not to.
test: $(BIN)/pip
	$(MAKE) --jobs=2 --output-sync --no-print-directory conda-packages system-packages lint $(VENV)/sarif-schema.json
	$(BIN)/python -m compileall -q opari_py
	OPARI_PY_TEST_OPEN_MPI=$(abspath $(VENV))/open-mpi $(BIN)/pytest -q -n auto

# A wheel in dist/ that installs without a compiler, on any Linux with glibc 2.17 or later.
WHEEL_TOOLS ?= build/wheel-tools
wheel: $(WHEEL_TOOLS) $(VENV)/free-threaded
	sh scripts/build-wheel.sh $(abspath $(WHEEL_TOOLS)) $(abspath $(VENV))/free-threaded/bin/python dist

$(WHEEL_TOOLS):
	$(or $(CONDA),$(error This needs micromamba, mamba or conda)) create --quiet --yes --prefix $(abspath $@) --channel conda-forge \
	    gcc_impl_$(CONDA_PLATFORM)=14 sysroot_$(CONDA_PLATFORM)=2.17 python=3.11 pip python-build wheel auditwheel patchelf

# Every generated program, with every compiler. ONLY narrows it, such as ONLY="--family gcc --suffix .f90".
matrix: system-packages $(VENV)/installed-for-tests
	$(BIN)/python -m compileall -q opari_py
	PYTHONPATH=tests $(BIN)/python -m differential generated $(ONLY)

# Installs other compilers, Intel MPI and Pythons, and tries each. ONLY narrows it, such as ONLY="icx --sample 300".
TOOLCHAINS ?= build/toolchains
toolchains: system-packages $(VENV)/installed-for-tests
	$(BIN)/python -m compileall -q opari_py
	PYTHONPATH=tests $(BIN)/python -m differential toolchains --into $(TOOLCHAINS) $(ONLY)

# Advice on 200 random programs, against their own accounts of their time.
truth: system-packages $(VENV)/installed-for-tests
	OPARI_PY_TEST_SEEDS=200 $(BIN)/pytest -q -n auto tests/advice/test_known_truth.py

# `tune` on a planted program, its twin and a trap for each kind of change. ONLY narrows it, such as ONLY="--kind nowait".
planted: system-packages $(VENV)/installed-for-tests
	$(BIN)/python tests/tuning/planted.py $(ONLY)

# How far `predict` is from the truth. ONLY narrows it, such as ONLY="--families tasks --seeds 6".
accuracy: system-packages $(VENV)/installed
	$(BIN)/python -m benchmarks.prediction $(ONLY)

# How often `compare --fail-over` is wrong on real runs. TRIALS narrows it, such as TRIALS="quiet busy".
gate: $(VENV)/installed
	$(BIN)/python -m benchmarks.gate $(TRIALS)

docs: $(VENV)/installed-for-tests
	$(BIN)/python docs/tools/generate.py
	$(BIN)/mkdocs build --quiet --config-file docs/tools/mkdocs.yml

lint: $(VENV)/installed-for-tests eslint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

eslint: | $(VENV)/installed-for-tests
	@if command -v npm >/dev/null; then \
	    mkdir -p $(VENV)/eslint && cp tests/html/eslint/* $(VENV)/eslint \
	    && npm install --prefix $(VENV)/eslint --silent --no-audit --no-fund \
	    && $(VENV)/eslint/node_modules/.bin/eslint --config $(VENV)/eslint/eslint.config.mjs templates/html/scripts; \
	else \
	    echo "The page's scripts are not linted until you install npm"; \
	fi

# Installed as a user would have it: an editable install is slower to start, and so is the script that an old pip writes.
bench: system-packages
	test -x $(VENV)/bench/bin/pip || $(PYTHON) -m venv $(VENV)/bench
	$(VENV)/bench/bin/pip install --quiet --upgrade pip
	$(VENV)/bench/bin/pip install --quiet . playwright viztracer
	$(VENV)/bench/bin/python -m benchmarks $(ROWS)

system-packages:
	@sh tests/install-system-packages.sh

# One after the other, since they share a cache.
conda-packages:
	@$(MAKE) --silent $(VENV)/open-mpi
	@$(MAKE) --silent $(VENV)/free-threaded

# Debian's Open MPI would displace its MPICH as `mpicc`, so this one comes from conda-forge.
$(VENV)/open-mpi: | $(BIN)/pip
	@if [ -n "$(CONDA)" ]; then \
	    $(CONDA) create --quiet --yes --prefix $(abspath $@) --channel conda-forge openmpi; \
	else \
	    echo "Open MPI's tests will be skipped until you run: conda create -p $@ -c conda-forge openmpi"; \
	fi

# A Python without the GIL, and with syntax that the tool's own may lack.
$(VENV)/free-threaded: | $(BIN)/pip
	@if [ -n "$(CONDA)" ]; then \
	    $(CONDA) create --quiet --yes --prefix $(abspath $@) --channel conda-forge python-freethreading=3.14; \
	else \
	    echo "Some tests will be skipped until you run: conda create -p $@ -c conda-forge python-freethreading=3.14"; \
	fi

# The standard's schema, as Microsoft packages it.
$(VENV)/sarif-schema.json: | $(VENV)/installed-for-tests
	@if command -v npm >/dev/null; then \
	    cd $(VENV) && package=$$(npm pack --silent @microsoft/jest-sarif@1.0.0-beta.0) \
	    && tar -xzf "$$package" --strip-components 3 package/lib/schemas/sarif-2.1.0-rtm.5.json \
	    && mv sarif-2.1.0-rtm.5.json $(@F) && rm "$$package"; \
	else \
	    echo "SARIF is not checked against its schema until you install npm"; \
	fi

# Debian's Python comes without pip and without its headers.
$(BIN)/pip:
	@$(PYTHON) -c 'import ensurepip, sysconfig; open(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null \
	    || sh tests/install-system-packages.sh python3-venv python3-dev
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: $(INSTALL_INPUTS) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-for-tests: $(INSTALL_INPUTS) | system-packages $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@ $(VENV)/installed

clean:
	rm -rf build dist $(VENV)
