VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo "v0.0.0-g$$(git rev-parse --short HEAD 2>/dev/null || echo 0)")
BIN     ?= bin
PREFIX  ?= /usr/local
export VERSION PREFIX

ldflags      = -s -w -X main.version=$(VERSION)
build_static = CGO_ENABLED=0 go build -trimpath -ldflags '$(ldflags)'
# A call's peak memory follows the plugin's size. So the plugin is built without HTTP/2, which it
# never speaks, with little padding, and with inlining only in Go's runtime, where that saves time.
# Inlining in os and nl keeps netlink's 64 KiB buffer on the stack. Without it, each answer allocates a new one.
# For its size too, the plugin sorts structs with sort.Slice: slices.SortFunc adds about 25 KB for each type.
small        = -tags nethttpomithttp2 -ldflags '$(ldflags) -funcalign=8' \
               -gcflags=all=-l -gcflags=runtime= -gcflags=internal/...= -gcflags=sync/...= \
               -gcflags=os= -gcflags=github.com/vishvananda/netlink/nl=
# With the settings of build_static, client-go is compiled once for all the targets.
kubectl_env  = CGO_ENABLED=0 GOFLAGS="$$(go env GOFLAGS) -trimpath"
confined     = -exec '"$(CURDIR)/.cache/bin/confine"'

.PHONY: help build demo test lint install image dist e2e test-nested test-vrouter soak fuzz bench clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' Makefile

.PHONY: build-node build-kubectl
build: build-node build-kubectl ## Build every program into bin/

build-node: ## Build only a node's programs: the plugin, the installer, the monitor, loopback and portmap
	$(build_static) $(small) -o $(BIN)/opencontrail ./plugins/opencontrail
	$(build_static) -o $(BIN)/opencontrail-installer ./installer
	$(build_static) -o $(BIN)/opencontrail-monitor ./monitor
	$(build_static) -o $(BIN)/loopback github.com/containernetworking/plugins/plugins/main/loopback
	$(build_static) -o $(BIN)/portmap github.com/containernetworking/plugins/plugins/meta/portmap

build-kubectl: ## Build only kubectl-opencontrail, which also runs on macOS
	cd kubectl && $(build_static) -o '$(abspath $(BIN))/kubectl-opencontrail' .

demo: build-node ## Attach two containers to a simulated Contrail, in throwaway namespaces
	@scripts/demo.sh

test: ## Run the unit tests and the network namespace tests
	go test -count=1 -timeout 40m $(TESTFLAGS) ./...
	$(kubectl_env) go test -C kubectl -count=1 -vet=off $(TESTFLAGS) ./...
	go build -o .cache/bin/ ./test/confine/cmd/confine
	go test -C tools -count=1 $(confined) $(TESTFLAGS) ./...
	go test -C test/e2e/manifests -count=1 $(confined) $(TESTFLAGS) ./...

.PHONY: test-race
test-race: ## Run the in-process tests under the race detector (needs gcc)
	@scripts/race.sh $(TESTFLAGS)

lint: ## Run gofmt, go vet, golangci-lint and shellcheck
	@scripts/lint.sh

.PHONY: install-node install-kubectl
install: install-node install-kubectl ## Copy every program under PREFIX (DESTDIR is honoured)

install-node: build-node ## Copy only a node's five binaries, and the monitor's unit
	@scripts/install.sh

install-kubectl: build-kubectl ## Copy only kubectl-opencontrail
	umask 022 && mkdir -p "$$DESTDIR$$PREFIX/bin"
	install -m 0755 $(BIN)/kubectl-opencontrail "$$DESTDIR$$PREFIX/bin/"

image: ## Build the installer's OCI image into dist/, and make its tag the chart's default
	@scripts/image.sh

.PHONY: manifests
manifests: ## Generate the kustomize files from the chart (needs helm)
	PATH="$$PATH:$(CURDIR)/.cache/e2e/helm-4/bin" go test -C test/e2e/manifests -count=1 -tags e2e -run '^TestGeneratedFilesAreCurrent$$' . -update

dist: ## Build a node's tarballs, debs and rpms for amd64 and arm64 into dist/
	@scripts/dist.sh

.PHONY: release
release: ## Build the last commit's image index, chart, packages, kubectl plugins and checksums into dist/VERSION/
	@scripts/release.sh

e2e: ## Run real kubelets, Helm, podman and the packages in throwaway nodes (needs root)
	@test/e2e/run.sh

test-nested: ## Test nested mode on Debian's kernel in QEMU
	@test/vm/nested/run.sh

test-vrouter: ## Test against a real vRouter in QEMU; needs AGENT=path MODULE=path, and PEER=path adds the official plugin
	@AGENT='$(AGENT)' MODULE='$(MODULE)' PEER='$(PEER)' test/vm/vrouter/run.sh $(TESTFLAGS)

soak: ## Run the model test for 10,000 steps
	go test -count=1 -timeout 3h -v -run '^TestModel$$' ./test/integration -steps 10000

fuzz: ## Fuzz every parser for FUZZTIME (default 20s) each
	@scripts/fuzz.sh

bench: build-node ## Compare with upstream's ptp; PEER=path adds another plugin
	go run ./test/bench $(if $(PEER),-peer '$(PEER)') $(BENCHFLAGS)
	@$(MAKE) --silent bench-kubectl

.PHONY: bench-kubectl
bench-kubectl: build-kubectl ## Only time kubectl opencontrail, against a stand-in API with 500 nodes
	$(kubectl_env) go run -C kubectl ./bench '$(abspath $(BIN))/kubectl-opencontrail'

clean: ## Remove what the other targets made
	rm -rf bin dist .cache installer/deploy/helm/opencontrail-cni/image-tag
