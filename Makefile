PYTHON ?= python3
# The versions that `requires-python` in pyproject.toml allows.
PYTHON_VERSIONS := 3.11 3.12 3.13
BIN := .venv/bin
# uv does not read pip's variable for a folder of wheels.
LINKS := $(if $(PIP_FIND_LINKS),--find-links $(PIP_FIND_LINKS))
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/bin:$(PATH)

.PHONY: install demo test test-full lint bench cluster-demo tools lock

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@found=$$($(PYTHON) -c 'import sys; print("%d.%d" % sys.version_info[:2])') && \
	case " $(PYTHON_VERSIONS) " in *" $$found "*) ;; *) \
		echo "wordsight needs one of Python $(PYTHON_VERSIONS), but $(PYTHON) is $$found." \
			"Name another, as in: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; exit 1;; \
	esac
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python $(LINKS) -c constraints.txt -e '.[dev]'
	touch $@

demo: install
	$(BIN)/wordsight demo

test: install
	$(BIN)/pytest

test-full: install tools
	$(BIN)/pytest -m 'slow or not slow'

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

# Needs WORDSIGHT_TEST_DATA. ONLY="solver ingest" runs some of them.
bench: install tools
	$(BIN)/python -m benchmarks $(ONLY)

cluster-demo: install tools
	$(BIN)/python -m infra.cluster_demo

# MinIO and kustomize, from conda-forge.
tools: .tools/bin/minio

.tools/bin/minio:
	micromamba create --quiet --yes --prefix $(CURDIR)/.tools --channel conda-forge minio-server kustomize

lock:
	$(BIN)/uv pip compile --quiet --no-header --no-annotate --universal --python-version 3.11 --all-extras \
		pyproject.toml -o constraints.txt
