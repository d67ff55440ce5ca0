# `make release` builds the last release from the git history as build/release/bloomwall. The
# upgrade tests and the `release` benchmark section run it.
RELEASE_COMMIT := d58741539ffa378c9d9390677f6cab0d73186b35
RELEASE_SOURCE := $(BUILD)/release/$(RELEASE_COMMIT)

$(RELEASE_SOURCE)/Makefile:
	@git cat-file -e $(RELEASE_COMMIT) || { \
		echo "release commit $(RELEASE_COMMIT) not found: use a git clone with full history" >&2; \
		exit 1; }
	@mkdir -p $(@D)
	git archive $(RELEASE_COMMIT) Makefile bpf user | tar -xm -C $(@D)

$(BUILD)/release/bloomwall: $(RELEASE_SOURCE)/Makefile
	$(MAKE) -C $(RELEASE_SOURCE) BUILD=build CLANG="$(CHECKED_CLANG)"
	cp $(RELEASE_SOURCE)/build/bloomwall $@

.PHONY: release
release: $(BUILD)/release/bloomwall
