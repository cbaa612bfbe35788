PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
FAST_SEARCH := $(PIP) --only-binary rgapi -e '.[fast]' || echo "rgapi has no wheel for this system, so searches are slower."
SMALL_MODEL := build/small.gguf
SERVERS := build/ollama build/llama.cpp

.PHONY: run run-small test test-live everyday lint bench

run: .venv/run
	@$(BIN)/ethos $(if $(MODEL),--model "$(MODEL)")

run-small: .venv/run $(SMALL_MODEL)
	@$(BIN)/ethos --model local/$(SMALL_MODEL)

test: .venv/dev
	$(BIN)/pytest -q -n auto

test-live: .venv/dev .venv/run $(SMALL_MODEL) build/smollm2-360M.gguf $(SERVERS)
	$(BIN)/pytest -q -m live

everyday: .venv/run build/smollm2-1.7B.gguf
	$(BIN)/python -m bench.everyday local/$(CURDIR)/build/smollm2-1.7B.gguf $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev .venv/run
	$(BIN)/python -m bench $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Ethos needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/run: pyproject.toml | $(BIN)/python
	@echo "Installing Ethos into .venv. This happens once."
	@$(PIP) -e .
	@$(FAST_SEARCH)
	@$(PIP) --only-binary xllamacpp -e '.[local]' || echo "llama.cpp has no wheel for this system, so local/ models are off."
	@$(BIN)/python -m compileall -q ethos
	@touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(PIP) -e '.[dev]'
	@$(FAST_SEARCH)
	@$(BIN)/python -m compileall -q ethos
	@touch $@

$(SMALL_MODEL): scripts/small_model.py | .venv/run
	$(PIP) -e '.[live]'
	@mkdir -p build
	$(BIN)/python scripts/small_model.py $@

build/smollm2-%.gguf: scripts/small_model.py | .venv/run
	$(PIP) -e '.[live]'
	$(BIN)/python scripts/small_model.py $@ $*

# Each in a folder of its own, as Ollama crashes on the other's libraries.
$(SERVERS):
	@command -v micromamba >/dev/null || { echo "Install micromamba, which fetches Ollama and llama.cpp from conda-forge."; exit 1; }
	micromamba create -q -y -p $(CURDIR)/$@ -c conda-forge '$(@F)=*=cpu*'
