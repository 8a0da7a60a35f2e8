# Each target sets up what it needs on a Debian machine that has Rust, Python and Docker.

PYTHON ?= python3
VENV := .venv/bin
APT := $(if $(filter 0,$(shell id -u)),,sudo )env DEBIAN_FRONTEND=noninteractive apt-get -qq
install = { $(APT) update && $(APT) install -y $(1); }
# $(call need,PROGRAM,PACKAGE)
need = command -v $(1) >/dev/null || $(call install,$(2))

.PHONY: demo test lint bench soak test-install compiler engine
.NOTPARALLEL:

demo: compiler engine
	cargo run --locked -- demo

# The images are built beside the quick checks, so that no test has to wait for one.
test: compiler engine .venv/installed
	@$(call need,git,git)
	@$(call need,curl,curl)
	@$(call need,chromedriver,chromium chromium-driver)
	cargo test --locked --no-run
	cargo test --locked --test it the_built_in_images_are_made & images=$$!; \
	  $(MAKE) lint && $(VENV)/pytest -q; checks=$$?; wait $$images && exit $$checks
	cargo test --locked --no-fail-fast

lint: compiler .venv/installed
	@cargo fmt --version >/dev/null && cargo clippy --version >/dev/null || rustup component add rustfmt clippy
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	$(VENV)/mypy

# `make bench ONLY=coverage` runs one part.
bench: compiler engine
	cargo bench --locked --bench bench -- $(ONLY)

# The fault test of `make test`, at full length.
soak: compiler engine
	PROCTOR_SOAK_TRIALS=$${PROCTOR_SOAK_TRIALS:-1000} cargo test --locked --test it faults_soak:: -- --nocapture

# Installs the last commit as a user would, from a package and from git, and runs the demo with each.
test-install: compiler engine
	@$(call need,git,git)
	tests/install.sh

compiler:
	@$(call need,cc,build-essential)

# Where no image registry answers, Proctor makes its base image from Debian's packages with mmdebstrap.
engine:
	@docker info >/dev/null
	@command -v mmdebstrap >/dev/null \
	  || docker image inspect proctor-base:bookworm >/dev/null 2>&1 \
	  || docker image inspect debian:bookworm-slim >/dev/null 2>&1 \
	  || timeout 120 docker pull --quiet debian:bookworm-slim 2>/dev/null \
	  || $(call install,mmdebstrap)

.venv/installed: tests/requirements.txt
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || $(call install,python3-venv)
	$(PYTHON) -m venv --clear .venv
	$(VENV)/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
