PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
# uv does not read pip's variable for a folder of wheels.
LINKS := $(if $(PIP_FIND_LINKS),--find-links $(PIP_FIND_LINKS))
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/bin:$(PATH)

.PHONY: install paper demo test test-full lint bench cluster-demo tools lock

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt .python-version
	@[ "$$($(PYTHON) -c 'import sys; print("%d.%d" % sys.version_info[:2])')" = $(PYTHON_VERSION) ] || { \
		echo "wordsight needs Python $(PYTHON_VERSION), which $(PYTHON) is not." \
			"Name another, as in: make $(MAKECMDGOALS) PYTHON=/path/to/python$(PYTHON_VERSION)" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python $(LINKS) -c constraints.txt -e '.[dev]'
	touch $@

# gensim, for `--preset paper`. It is compiled, so this needs g++.
paper: .venv/paper-installed

.venv/paper-installed: .venv/installed
	infra/build_gensim.sh .venv/wheels
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c constraints.txt .venv/wheels/gensim-*.whl
	touch $@

demo: install
	$(BIN)/wordsight demo

test: install
	$(BIN)/pytest

test-full: paper tools
	$(BIN)/pytest -m 'slow or not slow'

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

# Needs WORDSIGHT_TEST_DATA. ONLY="solver ingest" runs some of them.
bench: paper tools
	$(BIN)/python -m benchmarks $(ONLY)

cluster-demo: install tools
	$(BIN)/python -m infra.cluster_demo

# MinIO and kustomize, from conda-forge.
tools: .tools/bin/minio

.tools/bin/minio:
	micromamba create --quiet --yes --prefix $(CURDIR)/.tools --channel conda-forge minio-server kustomize

lock:
	$(BIN)/uv pip compile --quiet --no-header --no-annotate --universal --python-version $(PYTHON_VERSION) --all-extras \
		pyproject.toml -o constraints.txt
