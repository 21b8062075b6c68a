export CGO_ENABLED = 0

SCALE ?= 1

.PHONY: build demo test lint bench

build:
	go build -o bin/ ./cmd/...

demo: build
	go run ./hack/demo

# -p 1 runs one cluster at a time.
test:
	go test -p 1 -timeout 40m ./...
	@go run ./hack/kubeadmcheck

lint:
	go vet ./...
	golangci-lint run
	shellcheck .ci/run hack/internal/lab/kubeadm.sh

bench: build
	go run ./hack/bench -scale $(SCALE)
