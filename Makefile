WITH := scripts/with-tools
WASM := --target wasm32-unknown-unknown -p intab-web -p worker

.PHONY: run build web dev local test lint unit journeys
.NOTPARALLEL:

run: build
	target/release/intab serve $(ARGS)

build: web
	$(WITH) cargo build --locked --release -p intab

web:
	$(WITH) trunk build --locked --release

dev:
	$(WITH) scripts/dev

local: build
	local-model/with-model target/release/intab serve --config local-model/intab.toml $(ARGS)

test: lint unit journeys

lint:
	$(WITH) cargo fmt --all --check
	$(WITH) cargo clippy --locked --workspace --exclude intab-web --all-targets -- -D warnings
	$(WITH) cargo clippy --locked $(WASM) -- -D warnings
	$(WITH) oxlint --deny-warnings
	$(WITH) tsc

unit:
	$(WITH) scripts/install-test-tools
	$(WITH) cargo test --locked --workspace --exclude intab-web

journeys: web
	$(WITH) scripts/install-test-tools
	$(WITH) cargo build --locked -p intab
	$(WITH) node --test --test-reporter=spec --test-concurrency=2 tests/*.test.mjs
