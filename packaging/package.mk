# `make install` writes only under $(DESTDIR)$(PREFIX). The package adds the files in /etc.
PREFIX  ?= /usr/local
BINDIR  ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system

# $(call install_unit,FILE,INSTANCE_NAME)
install_unit = sed 's|@BINDIR@|$(BINDIR)|; s|@NAME@|$(2)|' packaging/bloomwall.service.in | \
	       install -Dm644 /dev/stdin "$(DESTDIR)$(UNITDIR)/$(1)"

.PHONY: install deb

$(BUILD)/bloomwall.8: docs/bloomwall.8.scd
	@mkdir -p $(@D)
	scdoc < $< > $@

install: $(BUILD)/bloomwall $(BUILD)/bloomwall.8
	install -Dm755 -t "$(DESTDIR)$(BINDIR)" $(BUILD)/bloomwall
	install -Dm644 -t "$(DESTDIR)$(DATADIR)/man/man8" $(BUILD)/bloomwall.8
	install -Dm644 -t "$(DESTDIR)$(DATADIR)/doc/bloomwall" docs/lists.md
	install -Dm644 -t "$(DESTDIR)$(DATADIR)/bloomwall" examples/default.conf \
		packaging/monitoring/alerts.yml packaging/monitoring/dashboard.json
	install -Dm644 -t "$(DESTDIR)$(DATADIR)/bloomwall/fail2ban" packaging/fail2ban/bloomwall.conf
	install -Dm644 packaging/completion.bash \
		"$(DESTDIR)$(DATADIR)/bash-completion/completions/bloomwall"
	$(call install_unit,bloomwall.service,default)
	$(call install_unit,bloomwall@.service,%i)

deb: $(BUILD)/bloomwall $(BUILD)/bloomwall.8
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/debian/bloomwall PREFIX=/usr
	packaging/deb/build $(VERSION) $(BUILD)/deb $(BUILD)
