# Each target sets up what it needs on a Debian machine that has Rust, Python and Docker.

PYTHON ?= python3
VENV := .venv/bin
CLIENT := .venv-client/bin
TOOLS := target/tools
export PATH := $(PATH):$(CURDIR)/$(TOOLS)/usr/bin:$(CURDIR)/$(TOOLS)/usr/sbin
APT := $(if $(filter 0,$(shell id -u)),,sudo )env DEBIAN_FRONTEND=noninteractive apt-get -qq
# apt fails while another apt runs, so the steps that run side by side take turns at it.
apt = flock --close $(CURDIR)/Makefile sh -c '$(APT) update && $(1)'
install = $(call apt,$(APT) install -y $(1))
# $(call need,PROGRAM,PACKAGE)
need = command -v $(1) >/dev/null || $(call install,$(2))
# $(call pip,BIN,ARGUMENTS) installs with uv, which is many times quicker, or with pip where only it is set up for the network.
pip = $(VENV)/uv pip install --quiet --python $(1)/python $(2) \
  || $(VENV)/pip --python $(1)/python install --quiet --disable-pip-version-check $(2)
# The tests are compiled by clippy, with every feature. A separate lint would go through all the code once more.
CARGO_TEST := RUSTC_WORKSPACE_WRAPPER="$(CURDIR)/tests/clippy.sh" cargo test --locked --all-features

.PHONY: demo test test-client test-api test-tricks test-install test-kubernetes test-engines lint bench soak compiler engine
.PHONY: test-build test-tools test-images test-runner test-rust lint-rust lint-python

demo: compiler engine
	cargo run --locked -- demo

# Most steps wait for the network or use one core, so the steps of each stage run side by side.
test:
	$(MAKE) --no-print-directory --jobs --output-sync lint-rust test-tools .venv-client/installed engine
	$(MAKE) --no-print-directory --jobs --output-sync test-images test-runner lint-python
	$(MAKE) --no-print-directory --jobs --keep-going test-rust test-client

test-build: compiler
	@cargo fmt --version >/dev/null && cargo clippy --version >/dev/null || rustup component add rustfmt clippy
	$(CARGO_TEST) --no-run --tests --benches

test-tools: $(TOOLS)/usr/sbin/pgbouncer
	@$(call need,git,git)
	@$(call need,curl,curl)
	@$(call need,openssl,openssl)
	@docker compose version >/dev/null 2>&1 || $(call need,docker-compose,--no-install-recommends docker-compose)
	@$(call need,chromedriver,--no-install-recommends chromium chromium-driver)

# Made first, so that no test has to wait for one.
test-images: test-build engine
	$(CARGO_TEST) --test it the_built_in_images_are_made

test-runner: compiler .venv/installed
	$(VENV)/pytest -q

# Tests spend much of their time waiting for containers, so more of them run at once than there are cores.
test-rust: test-build engine test-tools
	RUST_TEST_THREADS=$${RUST_TEST_THREADS:-$$(($$(nproc) + 3))} $(CARGO_TEST) --no-fail-fast

test-client: test-build engine .venv-client/installed
	$(CLIENT)/pytest -q tests/client

# Schemathesis against the OpenAPI document, once for each role. `make test-api SEED=2 EXAMPLES=100` tries other requests.
test-api: compiler engine .venv-api/installed
	cargo build --locked
	TEST_SEED=$(SEED) TEST_EXAMPLES=$(EXAMPLES) .venv-api/bin/pytest -q tests/api

# Each planted wrong answer must fool the plain tool. Run it after adding one.
test-tricks: test-build engine
	$(CARGO_TEST) --test it forgeries:: -- --ignored

lint: lint-rust lint-python

lint-rust: test-build
	cargo fmt --check

lint-python: .venv/installed .venv-client/installed
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	$(VENV)/mypy
	$(CLIENT)/mypy clients/python/src

# `make bench ONLY=coverage` runs one part.
bench: compiler engine
	cargo bench --locked --bench bench -- $(ONLY)

# The fault test of `make test`, at full length.
soak: test-build engine
	PROCTOR_SOAK_TRIALS=$${PROCTOR_SOAK_TRIALS:-1000} $(CARGO_TEST) --test it faults::soak:: -- --nocapture

# Installs the last commit as a user would, from a package and from git, and runs the demo with each.
test-install: compiler engine
	@$(call need,git,git)
	tests/install.sh

# Needs root, and micromamba for Kubernetes itself. docs/kubernetes.md describes the cluster.
test-kubernetes: compiler engine .venv-kubernetes/installed
	@$(call need,containerd,containerd)
	@$(call need,curl,curl)
	@$(call need,ip,iproute2)
	@$(call need,iptables,iptables)
	@$(call need,openssl,openssl)
	@$(call need,socat,socat)
	tests/kubernetes/run.sh

# Needs root. `make test-engines ONLY=podman` tries one, and ENGINES_ACCEL=kvm is much quicker where it works.
test-engines: compiler engine
	@$(call need,mmdebstrap,mmdebstrap debian-archive-keyring)
	@$(call need,qemu-system-x86_64,--no-install-recommends qemu-system-x86)
	@$(call need,ssh,openssh-client)
	tests/engines/run.sh $(ONLY)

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

# Unpacked and not installed, since the packages would start a registry and a pooler for the whole machine.
$(TOOLS)/usr/sbin/pgbouncer:
	mkdir -p $(TOOLS)
	cd $(TOOLS) && $(call apt,$(APT) install -y libevent-2.1-7 libc-ares2 && apt-get -qq download docker-registry pgbouncer)
	for package in $(TOOLS)/*.deb; do dpkg -x $$package $(TOOLS); done

.venv/installed: tests/requirements.txt
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || $(call install,python3-venv)
	$(PYTHON) -m venv --clear .venv
	$(VENV)/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

# The Python client is tested as users get it: installed from its wheel.
.venv-client/installed: .venv/installed tests/client/requirements.txt clients/python/pyproject.toml \
  $(wildcard clients/python/src/proctor_client/*.py)
	$(PYTHON) -m venv --clear --without-pip .venv-client
	$(VENV)/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir .venv-client clients/python/
	$(call pip,$(CLIENT),--requirement tests/client/requirements.txt "$$(echo .venv-client/*.whl)[inspect]")
	@touch $@

.venv-api/installed: .venv/installed tests/api/requirements.txt
	$(PYTHON) -m venv --clear --without-pip .venv-api
	$(call pip,.venv-api/bin,--requirement tests/api/requirements.txt)
	@touch $@

.venv-kubernetes/installed: .venv/installed tests/kubernetes/requirements.txt
	$(PYTHON) -m venv --clear --without-pip .venv-kubernetes
	$(call pip,.venv-kubernetes/bin,--requirement tests/kubernetes/requirements.txt)
	@touch $@
