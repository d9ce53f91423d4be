# Each target installs what it needs, into .venv and .tools. They need only Python 3.11 or later.

PYTHON ?= $(shell for python in python3 python3.11 python3.12 python3.13 python3.14 python3.15; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
# Many tests wait on nodes, so a worker more than two cores still pays.
WORKERS ?= 3
# Otherwise each of the tests' many processes would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --prefer-binary --constraint constraints.txt
# The built-in model needs wheels that some platforms lack. A node works without it.
SEMANTIC := $(INSTALL) --only-binary numpy,onnxruntime,tokenizers --editable '.[semantic]' || { \
	echo "The built-in model could not be installed: search by meaning needs COUNCIL_OLLAMA_URL." >&2; \
	$(INSTALL) --only-binary numpy --editable '.[ollama]' || true; }
PYTEST := $(BIN)/pytest --numprocesses $(WORKERS) --dist loadgroup --no-loadscope-reorder
# ARGS may choose none of a run's tests, which pytest reports as 5.
NONE_CHOSEN = [ $$? = 5 -a $(words $(ARGS)) != 0 ]
SCALE := $(BIN)/python -m benchmarks.scale
RUNTIME := .venv/.runtime-installed
DEVELOPMENT := .venv/.development-installed
MCP_TOOLS := .tools/mcp/.installed
AGENT_PROGRAMS := .tools/clients/.installed
DEPLOY_TOOLS := .tools/deploy/bin/kube-apiserver
GATEWAY_API := .tools/gateway-api/.installed
IMAGE_BASE := .tools/deploy-base/.installed

.PHONY: help run test test-slow test-seeds test-install test-clients test-deploy bench bench-quick soak bench-cluster bench-dashboard bench-debate bench-gossip bench-hooks bench-inbox bench-large-cluster bench-markdown bench-mesh bench-mirrors bench-notify bench-relay bench-sync bench-tasks lint format generate mcp-tools conformance-tools client-tools
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-18s %s\n", $$1, $$2 }' Makefile

run: $(RUNTIME) ## Start a node; ARGS go to `council serve`
	@exec $(BIN)/council serve $(ARGS)

test: $(DEVELOPMENT) ## Run the tests; ARGS go to pytest
	@if command -v npm >/dev/null; then \
		$(MAKE) --silent mcp-tools || echo "npm failed, so the TypeScript client is not tested." >&2; fi
	$(PYTEST) $(ARGS)

test-slow: $(DEVELOPMENT) ## Run the long tests that `make test` leaves out
	$(PYTEST) -m 'slow and not alone' $(ARGS) || $(NONE_CHOSEN)
	$(BIN)/pytest -m alone $(ARGS) || $(NONE_CHOSEN)

test-seeds: $(DEVELOPMENT) ## Simulate 500 seeded runs of faults, adoptions and restores, and check every kind of row
	$(PYTEST) -m seeds tests/cluster/test_durability.py $(ARGS)

test-install: $(DEVELOPMENT) ## Install the wheel and the git URL in clean environments, and run two nodes from each
	$(BIN)/pytest -m install tests/install $(ARGS)

test-clients: $(DEVELOPMENT) client-tools ## Try sessions, waking, `connect`, `debate` and `sync` on real agent programs
	$(BIN)/pytest -m clients tests/clients $(ARGS)

test-deploy: $(DEVELOPMENT) $(DEPLOY_TOOLS) $(GATEWAY_API) $(IMAGE_BASE) ## Check the image, compose files, manifests and units (needs micromamba, Go, Debian and root)
	$(BIN)/pytest -m deploy tests/deploy $(ARGS)

bench: $(DEVELOPMENT) ## Measure the main table of docs/performance.md (all but the soak), and redraw its chart (Linux; needs 10 GB of disk)
	@missed=0; \
	$(SCALE) --chart docs/performance.svg || missed=1; \
	for part in every_read meaning beside footprint across; do echo; $(SCALE).$$part || missed=1; done; \
	exit $$missed

bench-quick: $(DEVELOPMENT) ## Time the everyday calls at up to 100,000 messages, and across three nodes (Linux)
	@missed=0; \
	$(SCALE) --sizes 1000 100000 --repeats 3 --seconds 0.3 || missed=1; echo; \
	$(SCALE).across --nodes 3 --repeats 3 --seconds 0.3 --idle-seconds 8 || missed=1; \
	exit $$missed

soak: $(DEVELOPMENT) ## Put three mirrored nodes under ten minutes of mixed load, and see that nothing grows (Linux)
	$(SCALE).soak $(ARGS)

bench-cluster: $(DEVELOPMENT) ## Compare what a node costs among 24 real nodes and among 4 (Linux; needs 5 GB of memory)
	$(BIN)/python -m benchmarks.cluster $(ARGS)

bench-dashboard: $(DEVELOPMENT) ## Time a post's way to a page, and opening a huge room and hub (needs Chromium)
	$(BIN)/python -m benchmarks.dashboard $(ARGS)

bench-markdown: $(DEVELOPMENT) ## Time pages that hold a costly message, against one of prose
	$(BIN)/python -m benchmarks.markdown $(ARGS)

bench-debate: $(DEVELOPMENT) ## Time a round of five agents that take 2 s each
	$(BIN)/python -m benchmarks.debate $(ARGS)

bench-gossip: $(DEVELOPMENT) ## Simulate up to 200 nodes: detection, false deaths and traffic
	$(BIN)/python -m benchmarks.gossip $(ARGS)

bench-hooks: $(DEVELOPMENT) ## Time a hook that has nothing to say, against a bare interpreter's start
	$(BIN)/python -m benchmarks.hooks $(ARGS)

bench-inbox: $(DEVELOPMENT) ## Time a wake-up across three real nodes, and what 500 waiters cost
	$(BIN)/python -m benchmarks.inbox $(ARGS)

bench-large-cluster: $(DEVELOPMENT) ## Simulate 500 nodes with their rooms, records and mirrors (needs 5 GB of memory)
	$(BIN)/python -m benchmarks.large_cluster $(ARGS)

bench-mesh: $(DEVELOPMENT) ## Time how five real nodes notice joins, crashes, freezes and stops
	$(BIN)/python -m benchmarks.mesh $(ARGS)

bench-mirrors: $(DEVELOPMENT) ## Time mirrors' lag at 200 posts a second, and moving a room of 100,000 messages
	$(BIN)/python -m benchmarks.mirrors $(ARGS)

bench-notify: $(DEVELOPMENT) ## Time a question's way to a webhook on another node, and its answer's way back
	$(BIN)/python -m benchmarks.notify $(ARGS)

bench-relay: $(DEVELOPMENT) ## Time a post through a relay, against a direct one
	$(BIN)/python -m benchmarks.relay $(ARGS)

bench-sync: $(DEVELOPMENT) ## Archive 1 GB of agents' logs while an agent posts (Linux; needs 3 GB of disk)
	$(BIN)/python -m benchmarks.sync $(ARGS)

bench-tasks: $(DEVELOPMENT) ## Time a freed task's way to a waiter, and the board at 1,000 and 10,000 tasks
	$(BIN)/python -m benchmarks.tasks $(ARGS)

lint: $(DEVELOPMENT) ## Check style, types, imports and generated files
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python scripts/generate_stubs.py --check
	$(BIN)/python scripts/generate.py --check

format: $(DEVELOPMENT) ## Format the code and apply safe fixes
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

generate: $(DEVELOPMENT) ## Rewrite what derives from the .proto files and the declarations
	$(BIN)/python scripts/generate_stubs.py
	$(BIN)/python scripts/generate.py

mcp-tools: $(MCP_TOOLS) ## Install the TypeScript MCP client, the conformance suites and axe-core (needs npm)

conformance-tools: .tools/node/bin/node mcp-tools ## Also the newer Node.js that conformance needs (needs micromamba)

client-tools: $(AGENT_PROGRAMS) ## Install pinned copies of those programs (needs micromamba)

$(BIN)/pip:
	$(or $(PYTHON),$(error Python 3.11 or later was not found. Name one: make PYTHON=/path/to/python)) -m venv .venv

$(RUNTIME): pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Council Mesh in .venv" >&2
	@$(INSTALL) --editable '.[slack]'
	@$(SEMANTIC)
	@touch $@

$(DEVELOPMENT): pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Council Mesh and its development tools in .venv" >&2
	@$(INSTALL) --editable '.[dev]'
	@$(SEMANTIC)
	@touch $@ $(RUNTIME)

$(MCP_TOOLS): $(wildcard tests/support/typescript/*)
	mkdir -p $(@D)
	cp $^ $(@D)
	cd $(@D) && npm install --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error
	@touch $@

$(AGENT_PROGRAMS): tests/clients/package.json | .tools/node/bin/node
	mkdir -p $(@D)
	cp $< $(@D)
	cd $(@D) && PATH="$(CURDIR)/.tools/node/bin:$$PATH" npm install --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error
	@touch $@

$(DEPLOY_TOOLS):
	micromamba create --yes --quiet --prefix "$(CURDIR)/.tools/deploy" --override-channels --channel conda-forge \
		kubernetes-server=1.34 kubernetes-client=1.34 etcd kustomize docker-compose

# The Gateway API's schemas, which are part of its Go module.
$(GATEWAY_API):
	GOFLAGS=-modcacherw GOMODCACHE="$(CURDIR)/$(@D)" go mod download sigs.k8s.io/gateway-api@v1.4.1
	ln -sfn sigs.k8s.io/gateway-api@v1.4.1/config/crd/standard $(@D)/crds
	@touch $@

# Stands in for the image's base, so that the build needs no image registry.
$(IMAGE_BASE):
	@[ "$$(id -u)" = 0 ] || { echo "Building the image without a container engine takes root." >&2; exit 1; }
	command -v buildah && command -v debootstrap && command -v ip && command -v systemd-analyze || { apt-get update -qq && \
		apt-get install -qq --no-install-recommends buildah debootstrap iproute2 systemd; }
	rm -rf --one-file-system $(@D)
	debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates bookworm $(@D) >/dev/null
	@touch $@

.tools/node/bin/node:
	micromamba create --yes --quiet --prefix "$(CURDIR)/.tools/node" --override-channels --channel conda-forge nodejs=26
