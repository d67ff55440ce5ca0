bloomwall(8)

# NAME

bloomwall - enforce blocklists of addresses and hostnames in XDP

# SYNOPSIS

*bloomwall* _COMMAND_ [_OPTION_...] [_OPERAND_...]

# DESCRIPTION

A _filter_ is a set of lists enforced on any number of interfaces. It lives in
the kernel, so no process has to stay running. It drops packets from listed
addresses, and DNS, TLS and HTTP packets that name a listed host.

A _LIST_ is a file, *-*, a directory of lists, a compiled image or an http(s) URL.
An address, a CIDR or a range stands for itself, unless a file has that name.
/usr/share/doc/bloomwall/lists.md has the formats. A _KEY_ is an address, a
CIDR, a range or a hostname; *-* reads keys from standard input, one a line.

A change is atomic: a command that fails leaves the old rules, and one that is
killed leaves the old or the new rules on each interface until the next change
completes it. Counters and live entries survive a change. Other XDP and TC
programs are never evicted. *status*, *check*, *bans* and *replay* only read:
they never wait for a change, and never delay one. Of two concurrent loads, the
one that started last wins.

All commands need root, except *plan*, *compile*, *check --list* and
*run --check*.

# COMMANDS

*attach* _IFACE_ [_LIST_...]
	Load the lists and start filtering. Without lists, add _IFACE_ to the
	filter as it stands, or to an empty one. Lists other than the active ones
	are refused: use *load*, or another *--name*.

*load* _LIST_...
	Replace the lists and options, with no unfiltered moment. An option that is
	not given again, such as *--allow*, ends.

*reload*
	Read the same sources again, with the same options. After an upgrade, this
	also activates the new version's programs. With *--force*, accept what the
	sources hold now, for this run only; see *FEEDS*.

*detach* [_IFACE_]
	Stop on one interface, or on all. The last detach frees everything in the
	kernel.

*status*
	Show interfaces, lists, memory, false-positive rates, what the guard spared,
	the feeds whose last update failed or was rejected, and counters by reason
	and by list. The expected rate is for a random packet that takes the most
	probes. The observed one is the share of passed packets that were overruled
	since the load; senders next to a listed network raise it.

*check* _KEY_...
	Say whether each key would be dropped, and by which list and line. A range
	is blocked if any part of it is, and the rule shown is that of its first
	blocked address. \*.example.com asks about the rules for that name and for
	all below it, not about single names further down.

*replay* _CAPTURE_ [_LIST_...]
	Run a pcap or pcapng file through the real program, attached to nothing,
	and show what it would drop. Without lists, use the loaded filter's rules.

*add* _KEY_..., *allow* _KEY_..., *del* _KEY_...
	Ban keys, exempt them, or delete either, without a rebuild. See *LIVE
	ENTRIES*. A batch with a bad key changes nothing. A name stands for itself
	alone; write \*.example.com for all below it too. *del* takes a key as it
	was added; to let part of a network through, *allow* that part. Without
	*--force*, *add* refuses keys that are wider than a list may be.

*bans*
	List the live entries, each with its remaining time, owner and comment.

*plan* *--entries* _N_ *--fpr* _P_
	Show size, hash count and false-positive rate of each kind of filter.

*compile* *-o* _IMAGE_ _LIST_...
	Write the lists as one checksummed image, which loads without parsing and
	can be served as a feed. A local image that is the first _LIST_ of a load
	makes its *--fpr*, *--filter* and *--dns-reply* the defaults for all lists;
	a downloaded one never does. The loading host adds its own allowlists and
	guard.

*log*
	Stream drops: time, interface, direction, protocol, addresses, ports, name,
	reason and list, until the filter is detached. A filter has one listener at
	a time.

*run*
	Keep the filter as its configuration says, and serve metrics. See *SERVICE*.

# OPTIONS

Options may stand before or after operands, and cannot be abbreviated. A _TIME_
is like 90s, 10m, 1h30m or 7d.

*--name* _NAME_
	The filter to act on; by default, _default_.

*--json*
	Print JSON, for *status*, *check*, *replay*, *bans*, *plan* and *log*.

*--force*
	Accept what the *GUARD* refuses, and a feed that has shrunk. For *detach*,
	free a name whose filter is in another network namespace.

*-h*, *--help*, *-V*, *--version*
	Show the usage of a command, or the version.

## For attach, load, replay and compile

The first five, and *--force*, apply to *check --list* too.

*--allow* _LIST_
	What this list holds always passes, even inside a listed range or under a
	listed domain. An allowed address is exempt from name checks too.
	Repeatable.

*--subdomains*
	Let each plain name cover all names below it.

*--block-local*
	Enforce entries in full. See *GUARD*.

*--strict*
	Make an unreadable line an error. By default it is reported and counted.

*--trusted*
	The feeds are your own: they may shrink, be empty, and hold private addresses
	and public suffixes. The allowlists in their images apply to all lists.

*--fpr* _P_
	Drop on a probable match, in far less memory. An unlisted packet is then
	dropped with a chance of at most _P_; allowed and spared keys never are. By
	default, or with 0, each match is confirmed and nothing unlisted is dropped.

*--filter* blocked|classic|kernel|cuckoo|quotient
	The structure that gives probable matches. The default, _blocked_, reads
	one cache line for a key. *plan* compares their sizes.

*--dns-reply* drop|nxdomain
	With _nxdomain_, answer a UDP query for a listed name at once, and turn a
	response for one into NXDOMAIN, so that clients need not time out. An
	NXDOMAIN without records passes as it is.

## For one command

*attach* *--mode* auto|native|generic
	Run in the driver, or in the slower generic hook. The default, _auto_,
	tries the driver first.

*attach* *--egress*
	Also drop what the interface sends to listed addresses and names.

*status* *--watch*
	Print again every second.

*check* *--list* _LIST_
	Query this list instead of the loaded filter. Repeatable.

*add*, *allow* *--ttl* _TIME_
	Expire in the kernel after this time.

*add*, *allow*, *del* *--owner* _NAME_
	Act on this owner's entries only. Without it, *add* and *allow* act on the
	entry that has no owner, and *del* removes those of all owners.

*add*, *allow* *--comment* _TEXT_
	Store this text with each entry.

*del* *--keep-allow*
	Delete only the ban of a key.

*compile* *-o*, *--output* _IMAGE_
	The file to write.

*run* *--config* _FILE_, *run* *--check*
	Use another file than /etc/bloomwall/_NAME_.conf, or only check the file.

# GUARD

Public lists hold private ranges, and now and then your gateway. So by default:

- An entry that covers the whole of a local block is enforced everywhere except
  in that block. The blocks are 0/8, 10/8, 100.64/10, 127/8, 169.254/16,
  172.16/12, 192.168/16, 224/4, 255.255.255.255, ::/127, fc00::/7, fe80::/10 and
  ff00::/8.
- A narrower entry, such as 10.9.0.0/16, is enforced in a local file and spared
  in a feed. So is a public suffix such as \*.co.uk, unless the feed mostly
  lists such suffixes.
- The default gateways and DNS resolvers that the host has at the time of the
  load are spared. The service loads again when they change. A gateway is a next
  hop of a default route in any table, or of a route with which a VPN overrides
  one: /1, and up to /4 in IPv6. The resolvers include the upstream servers of
  dnsmasq and NetworkManager, and while systemd-resolved runs, its per-link
  servers and each one that *DNS=* or *FallbackDNS=* names in its configuration.
- The names and addresses that the feeds of any loaded filter are downloaded
  from are exempt from the lists, though not from live bans.
- So are the clients that are logged in to OpenSSH, up to 256 addresses, if the
  service has loaded the lists. The exemption ends about 5 s after the last
  logout; to be able to log in again, write *allow = 203.0.113.10*. *force*
  turns it off.

The command says what it spared, and *status* and *check* show it.
*--block-local* enforces all of these but the public suffixes; DHCP and neighbour
discovery still work. So does path MTU discovery: a listed or banned router's
ICMP "too big" message passes if the packet that it quotes went to an address
that is not blocked.

Without *--force*, these are refused:

- a blocklist, an *--allow* feed or a ban that covers too much of the routable
  address space, or all of com, net or org. Bogon lists and any one country
  load; lists.md has the limits.
- a change that would block the SSH client that runs the command, also under sudo.

# LIVE ENTRIES

A key stays banned, or allowed, while any owner's entry lasts. Adding a key again
replaces that owner's expiry and comment, with a notice if it shortens a ban. The
fail2ban action bans as the owner fail2ban/_JAIL_.

Entries return with their remaining time when the filter is attached again, also
after a *detach* or a reboot. A clock that is behind at boot counts from the last
time that a change or the service recorded, and the first change after it is set
corrects the remaining times. Once a quarter of the entries have expired, the
next change or the service frees their memory.

If the journal in /var/lib/bloomwall/live/ is damaged or truncated, a running
filter restores all of it. Otherwise flipped bits are corrected, every intact
record is enforced, and a message says how much was lost. The damaged file is
kept as _NAME_.damaged-_TIME_.

While the journal cannot be written, *add* fails. *del* and *allow* take effect
and say that they were not stored. They last until the reboot, unless a later
change or the service can store them.

# NAMES

Names are read from the question of DNS on port 53, over UDP and TCP, and on any
TCP port from the server name of a TLS ClientHello and from the Host and target
of HTTP/1. A message may span several segments. XDP sees only what arrives: the
host's own hellos and requests need *--egress*.

A name filter cannot see:

- encrypted DNS (DoH, DoT, DoQ), beyond the TLS server name of the resolver
- the inner name of Encrypted Client Hello; it judges the outer one
- QUIC, and so HTTP/3
- a hello whose segments arrive out of order, or that is cut within its first
  six bytes
- a request that follows another's body in the same segment, or a DNS question
  after a message's first
- a name in a later IP fragment, in a tunnel, or in HTTP/2 without TLS

So it stops ordinary clients, and not one that sets out to evade it.

The segment that completes a listed name is dropped, and so is any later one
that holds the same byte. A filter remembers up to 8192 connections that are in
the middle of a message, have split a DNS message or were blocked, each for 130
seconds after its last segment. A blocked one may take two slots. The slots are
in buckets of 8, and a full bucket evicts its oldest and counts *flows_full*.

An NXDOMAIN keeps the size of the frame that it replaces; the rest is padding.
In native mode, it leaves a veth only if the far end has GRO on, so *attach*
picks generic mode there. It lacks a VLAN tag that the NIC has stripped, so
attach to the VLAN's own interface, or turn *rxvlan* off with *ethtool*(8).

# FEEDS

URLs are fetched in parallel, with conditional requests. A stalled download
does not hold up the others. Certificates are verified, and https never
redirects to http. The last good copy of each feed is cached. It stays active,
with a message, after an outage, an error status or page, a truncated body, a
damaged image, or a feed that has turned empty. *attach* works offline from the
cache. Users other than root have no cache.

The copy also stays when a feed shrinks by more than nine tenths, or by more
than half and at least 100 entries, at once or in steps within a day. Only
addresses or only names are counted, whichever the copy has more of, and
duplicates count once. Such a shrink is accepted once it has lasted for 24 hours,
or if it only reverts a growth of the last day. *--force* and *--trusted* accept
it at once, and an empty feed too.

*--force* accepts a download only for the command that it is given to. A later
*reload* still reads the cached copy, and accepts too wide an update only while
that copy is too wide itself. *reload --force* accepts what the feeds serve now,
also for a filter of the service. In the service's configuration, *force = yes*
applies to every download. *check*, *compile* and *replay* do not cache a download
that they accept only because of *--force* or *--trusted*.

The names and addresses that a feed's downloads need, including redirects and a
proxy, are exempt from the lists: the latest 16 names and 64 addresses, each
until it has been unused for 30 days. A server that moves to a listed address is
exempt from the next load on, which the service starts when the connection fails.

Root downloads and validates a feed as user and group 65534 (nobody), with no
capabilities and no access to the cache. Where it cannot change its user, as in
some containers, it says so and drops only its capabilities.

A plain body whose length the server does not state counts as truncated if it ends
within a line and the cached copy does not. No other truncation is detectable there.

Output, metrics and images show a URL without its user, password and query, and
without what looks like a token in its path. Other users can read a command line
in *ps*(1), so such a URL belongs in the service's configuration.

# SERVICE

*bloomwall.service* runs the filter _default_, and *bloomwall@*_NAME_*.service*
any other. They enforce the cached lists before the network comes up. Filtering
goes on while the service is stopped; *detach* ends it.

The configuration has lines of _key_ = _value_, and comments that start with #.
Relative paths start at its directory. A mistake is reported with its line, and
changes nothing. *run --check*, which *systemctl reload* runs first, also reports
a local list that cannot be opened.

*interface* = _IFACE_...
	Required, and repeatable. One that is missing is attached when it appears.

*list* = _LIST_, *allow* = _LIST_
	Repeatable. A URL may be followed by *every* _TIME_.

*refresh* = _TIME_
	How often to fetch the other URLs. The default is 1h.

*download-timeout* = _TIME_, *download-limit* = _SIZE_
	For each download. The defaults are 10m and 2G.

*metrics* = _PORT_|_ADDRESS_:_PORT_|off
	The default is 127.0.0.1:9797. Put an IPv6 address in brackets. At 256
	connections the oldest is closed, so slow clients cannot block a scrape.

*mode*, *fpr*, *filter*, *dns-reply*
	As the options. An attached interface keeps its mode until it is detached.

*egress*, *subdomains*, *block-local*, *strict*, *trusted*, *force* = yes|no
	As the options.

The service replaces lists that were loaded by hand, even if its file names
none. It rebuilds when the content of a feed or a local list changes. It watches
local lists with inotify, and scans them every 10 s for changes that inotify
cannot see, as on NFS. Waits are up to a tenth longer at random.

If a feed has a copy, an error status or a rejected body is followed by the
feed's full interval. After an error status, SIGHUP and a restart do not shorten
that wait. Any other failed download is tried again after 5 s, then after twice
as long each time up to its interval or an hour. A new default route hastens
only a failed connection. No request precedes a Retry-After of up to a day.

A list that is missing, unreadable, invalid or refused, or a feed that has no
usable copy, keeps the rules that it has in the active filter. The other lists
are enforced and updated. Each file of a directory counts as a list. *status*
and the metrics show the failure. If the list has no active rules:

- A blocklist is left out. If no other is left, the active blocklists stay.
- A local allowlist has the rules that the service last read from it, also before
  a reboot. One that it has never read is left out.
- An allow feed defers all lists, since any of them could block its keys: the
  active ones stay as they are, and a new filter enforces only live entries.

Commands fail on such a list, and change nothing. Only *reload* passes over a
feed of the service that has no copy.

The service does not read a pipe, or a file that is open for writing. That file
counts as a failed list until it is closed. Where the file system has no leases,
as on NFS, a file is read once it has been unmodified for 10 s, or for 10
minutes if it is empty or ends within a line.

SIGHUP (*systemctl reload*) rereads the file, rebuilds, attaches to each
configured interface and leaves those that were taken out of the file. Other
commands work beside the service: a *load* lasts until its next rebuild, and a
*detach* until the next SIGHUP or start.

# COUNTERS

Each is a pair of _packets_ and _bytes_. Every packet counts under one of
*passed*, *dropped_ipv4*, *dropped_ipv6*, *dropped_dns*, *dropped_tls* and
*dropped_http*. A drop is also credited to the first list that holds the key. A
packet may count under these as well:

*malformed*
	It could not be parsed, and passed. One from a listed source is dropped.

*overruled*, *overruled_name*
	The exact table rejected a probable match.

*flows_full*
	A connection was evicted from the flow table.

*answered_dns*
	A *dropped_dns* became an NXDOMAIN.

*unlogged*
	A drop that *log* left out.

# JSON

*status*
	_name_, _loaded_at_ (Unix time), _entries_, _memory_bytes_, _filter_,
	_exact_, _expected_rate_, _observed_rate_ (if exact), _spared_, _counters_,
	_egress_counters_ (with egress), and:

	_interfaces_: _name_, _mode_, _egress_++
_lists_: _name_, _allow_, _entries_, _skipped_, _unreadable_, _dropped_, _egress_dropped_++
_failed_lists_: _name_, _error_, _effect_ (kept, omitted or deferred)++
_failed_updates_: _name_, _error_, _failed_at_ (Unix time), for feeds++
_live_, _probable_: the same two counts, for live entries (with _entries_) and for drops under *--fpr*++
_filters_: for each kind of key, _keys_, _bits_, _hashes_, _fill_, _rate_, _probes_

*check*
	A line for each key: _key_, _blocked_, _verdict_ (blocked, allowed, spared
	or unlisted), _partly_, _false_positive_, _live_, and where they apply
	_rule_, _list_, _line_ and _spared_as_.

*replay*
	_counters_, and the arrays _lists_ and _keys_ of _list_, _packets_ and
	_bytes_. Rows of _keys_ have _key_ and _reason_ too.

*bans*
	An array of _key_, _action_ (ban or allow), _seconds_left_ (null for no
	expiry) and, where an entry has them, _owner_ and _comment_. A key appears
	once for each owner; _live_ in *status* counts it once.

*plan*
	_entries_, _fpr_, _exact_ and _kinds_. Each kind has _bytes_, _bits_,
	_bits_per_key_, _hashes_ and _rate_, or is null if it would be too large.

*log*
	A line for each drop: _time_, _interface_, _direction_, _reason_, _list_,
	_bytes_, and where the packet has them _source_, _destination_, _protocol_,
	_source_port_, _destination_port_ and _name_. A line with _left_out_ counts
	drops that were not shown.

# METRICS

The service answers GET /metrics in Prometheus's text format, and nothing else.
It asks for no password. Each name starts with *bloomwall\_*.

*packets_total*, *bytes_total* {direction, reason}; *remarks_total* {direction, remark}
	The *COUNTERS*.

*list_dropped_packets_total*, *list_dropped_bytes_total* {direction, list}
	Drops by list, with "(live)" and "(probable)" as two more.

*list_entries*, *list_unreadable_lines* {list}; *entries*, *live_entries*
	What is active.

*memory_bytes*, *false_positive_ratio*, *load_timestamp_seconds*
	Kernel memory, the chance of a wrong drop, and the time of the last load.

*feed_cached*, *feed_age_seconds*, *feed_refresh_interval_seconds*, *feed_failures_total* {feed}
	The age counts from when the server last sent or confirmed the copy.

*interface_attached* {interface}; *filter_loaded*, *config_ok*, *enforce_ok*
	1 if all is well. The last two are about the last reading of the file, and
	the last attempt to load and attach.

*list_ok* {list}
	0 if the last load could not read the list. *enforce_ok* is then 0 too,
	except for a blocklist that is left out until its first download.

*loads_total*; *build_info* {version}
	Rebuilds since the service started, and its version.

# EXIT STATUS

0 on success, and 2 on an error, with one line on standard error. *check* exits
with 0 if any key is blocked, and 1 if none is. *del* exits with 1 if a key was
not a live entry and something else blocks any of it.

# ENVIRONMENT

*CURL_CA_BUNDLE*, *SSL_CERT_FILE*
	A file of certificate authorities for feeds.

*http_proxy*, *https_proxy*, *no_proxy*
	As for *curl*(1).

*BLOOMWALL_DEBUG*
	If set, show the messages of libbpf and libxdp.

# FILES

/etc/bloomwall/_NAME_.conf
	The service's configuration.

/var/lib/bloomwall/
	Live entries, a copy of the service's allowlists, and in _feeds/_ the cache.
	A load removes a feed that no
	loaded filter, no _/etc/bloomwall/\*.conf_ and no command has used for 30 days.

/run/bloomwall/
	Locks, and what *reload* and *check* know of the active rules.

/sys/fs/bpf/bloomwall/_NAME_/
	Pinned maps. *bpftool*(8) prints _counters_ and _egress_counters_ by name.

/usr/share/bloomwall/
	An example configuration, alert rules, a Grafana dashboard and a fail2ban
	action. The package installs the action, for *banaction = bloomwall*. After
	*make install*, these lie under its prefix.

# LIMITS

- Linux 6.1 or later, and interfaces that carry Ethernet or bare IP.
- A packet is read past 8 VLAN tags, PPPoE and 8 IPv6 extension headers.
- Up to 8192 connections in mid-message are followed, each for about two minutes.
- Live entries make up to 10 million prefixes and names, with a *--ttl* of up to
  3650d.
- A key has up to 64 owners. An owner has up to 128 bytes and a comment up to
  255, without control characters.
- *log* shows 1000 drops a second for each CPU, and counts the rest.
- A download has 15 s to connect, may stall for 30 s, and follows 5 redirects.
  Outside the service, its time and size are limited to the defaults above.
- A configuration has up to 1024 interfaces, and lines of up to 8 kB.
- _lists.md_ has the limits of lists.

# EXAMPLES

Try a list on a capture, enforce it, and ask about an address:

```
bloomwall replay traffic.pcap blocked.txt
bloomwall attach eth0 blocked.txt --allow office.txt
bloomwall check 203.0.113.7
bpftool map dump pinned /sys/fs/bpf/bloomwall/default/counters
```

Ban a network for ten minutes:

```
bloomwall add --ttl 10m 198.51.100.0/24
bloomwall bans
```

Build an image for small hosts, and load it:

```
bloomwall plan --entries 10M --fpr 0.0001
bloomwall compile --fpr 0.0001 -o fleet.image blocked.txt
bloomwall load fleet.image
bloomwall detach
```

# SEE ALSO

*bpftool*(8), *xdp-loader*(8), *fail2ban*(1)
