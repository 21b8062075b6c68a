export CGO_ENABLED = 0
# As in a release, so that all builds share one cache.
export GOFLAGS += -trimpath
# Its cache holds paths, and those of another checkout would escape the exclusions.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/.lint-cache

SCALE ?= 1
DIST ?= dist

.PHONY: build demo test lint cross bench generate dist

build:
	go build -o bin/ ./cmd/...

demo: build
	go run ./hack/demo $(INCIDENT)

# Packages take turns with their clusters. In this order, one that mostly waits runs beside one that
# needs no cluster yet. -count is there as Go's cache cannot tell that the built plugins changed.
test:
	go test -p 2 -count 1 -timeout 45m ./hack/demo ./hack/install ./hack/e2e ./pkg/... ./hack/...
	go -C hack/release test ./...
	@go run ./hack/kubeadmcheck

lint:
	go vet ./...
	go -C hack/release vet ./...
	golangci-lint run
	cd hack/release && golangci-lint run
	shellcheck $$(git ls-files '*.sh') .ci/run
	actionlint .github/workflows/*.yaml

cross:
	go -C hack/release run . compile

bench: build
	go run ./hack/bench -scale $(SCALE)

generate:
	go run ./hack/generate
	go -C hack/release run . templates

dist:
	go -C hack/release run . -version '$(VERSION)' -base-url '$(BASE_URL)' -platforms '$(PLATFORMS)' -out '$(DIST)' dist
