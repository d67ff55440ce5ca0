/* A policy together with a model of it, which tests each rule in turn and calls no product code. */
#pragma once

#include "live/edits.h"
#include "policy/lookup.h"

#include "assertions.h"
#include "random_keys.h"

#define LIST_COUNT 5
#define LINES_PER_LIST 1000000
#define ALLOWLIST_INDEX 2
#define MAX_MODEL_EXCLUSIONS 9

struct model_rule {
	enum rule_kind kind; /* never one of SPARED_KINDS */
	struct key key;
	origin_t origin;	  /* unused in a live entry */
	enum guard_reason reason; /* of a protected host */
	u64 expires_at;
	u32 exclusion_count;
	struct range exclusions[MAX_MODEL_EXCLUSIONS];
};

struct fixture {
	struct policy policy;
	struct live_rule_set live_sets[MAX_LIVE_RULE_SETS];
	VEC(struct model_rule) rules; /* in insertion order */
	u64 now_ms;
	bool has_image; /* the allowlist and its two neighbours are one untrusted image */
};

struct model_result {
	enum lookup_verdict verdict;
	bool is_listed;		      /* a list rule or a ban covers the key */
	enum rule_kind deciding_kind; /* unless the verdict is LOOKUP_UNLISTED */
	const struct model_rule *first_rules[RULE_KINDS]; /* the first match of each kind */
};

static const struct model_local_block {
	enum family family;
	struct range range;
} model_local_blocks[] = {
	{ IPV4, { 0x00000000, 0x00ffffff } },
	{ IPV4, { 0x0a000000, 0x0affffff } },
	{ IPV4, { 0x64400000, 0x647fffff } },
	{ IPV4, { 0x7f000000, 0x7fffffff } },
	{ IPV4, { 0xa9fe0000, 0xa9feffff } },
	{ IPV4, { 0xac100000, 0xac1fffff } },
	{ IPV4, { 0xc0a80000, 0xc0a8ffff } },
	{ IPV4, { 0xe0000000, 0xefffffff } },
	{ IPV4, { 0xffffffff, 0xffffffff } },
	{ IPV6, { 0, 1 } },
	{ IPV6, { IPV6_ADDRESS(0xfc00), IPV6_ADDRESS(0xfe00) - 1 } },
	{ IPV6, { IPV6_ADDRESS(0xfe80), IPV6_ADDRESS(0xfec0) - 1 } },
	{ IPV6, { IPV6_ADDRESS(0xff00), ~(u128)0 } },
};

static inline bool contains_address(struct range range, u128 address)
{
	return range.first <= address && address <= range.last;
}

static inline bool are_ranges_identical(struct range a, struct range b)
{
	return a.first == b.first && a.last == b.last;
}

static inline bool are_keys_identical(const struct key *a, const struct key *b)
{
	if (a->kind != b->kind)
		return false;
	return a->kind == KEY_NAME ? a->scope == b->scope && streq(a->name, b->name) :
				     are_ranges_identical(a->range, b->range);
}

static inline bool is_live_kind(enum rule_kind kind)
{
	return kind == RULE_LIVE_ALLOW || kind == RULE_LIVE_BAN || kind == RULE_LIVE_SPARED;
}

static inline void model_exclude_local_blocks(struct model_rule *rule)
{
	for (size_t i = 0; i < ARRAY_SIZE(model_local_blocks); i++) {
		const struct model_local_block *block = &model_local_blocks[i];

		if (rule->key.kind == (enum key_kind)block->family &&
		    contains_address(rule->key.range, block->range.first) &&
		    contains_address(rule->key.range, block->range.last))
			rule->exclusions[rule->exclusion_count++] = block->range;
	}
}

/*
 * Adds a rule of RULE_LIST_BLOCK or RULE_LIST_ALLOW, which outside the allowlist is an exception.
 * Origins must ascend.
 */
static inline void fixture_add_rule(struct fixture *fixture, enum rule_kind kind, struct key key,
				    origin_t origin)
{
	struct model_rule rule = { kind, key, origin, .expires_at = NO_EXPIRY };
	struct rules *rules = &fixture->policy.rules;

	assert_success(rule_set_add(kind == RULE_LIST_ALLOW ? &rules->allow : &rules->block, &key,
				    origin));
	if (kind == RULE_LIST_ALLOW &&
	    (origin / LINES_PER_LIST != ALLOWLIST_INDEX || fixture->has_image))
		rule.kind = RULE_LIST_EXCEPTION;
	if (kind == RULE_LIST_BLOCK && !fixture->policy.block_local)
		model_exclude_local_blocks(&rule);
	assert_success(vec_push(&fixture->rules, rule));
}

static inline void fixture_add_protected_host(struct fixture *fixture, enum family family,
					      u128 address, enum guard_reason reason)
{
	protected_host_vec *hosts = &fixture->policy.protected_hosts;
	struct model_rule rule = { RULE_PROTECTED_HOST, make_address_key(family, address),
				   hosts->count, reason, .expires_at = NO_EXPIRY };

	if (reason == GUARD_SSH_SESSION || reason == GUARD_FEED_SERVER)
		rule.kind = RULE_EXEMPT_HOST;
	assert_success(protected_hosts_add(hosts, family, address, reason));
	if (hosts->count > rule.origin && reason != GUARD_SSH_CLIENT)
		assert_success(vec_push(&fixture->rules, rule));
}

static inline void fixture_add_lists(struct fixture *fixture)
{
	for (int i = 0; i < LIST_COUNT; i++) {
		char label[] = { 'a' + i, '\0' };
		struct list_info *list;

		assert_success(
			rules_add_list(&fixture->policy.rules, label, i == ALLOWLIST_INDEX, &list));
		list->lines = LINES_PER_LIST;
		list->entries = 100 + i;
		list->skipped = 200 + i;
		list->unreadable = 300 + i;
		if (fixture->has_image && abs(i - ALLOWLIST_INDEX) <= 1)
			list->image_position = i - ALLOWLIST_INDEX + 2;
	}
}

static inline void fixture_finalize(struct fixture *fixture)
{
	fixture_add_lists(fixture);
	assert_success(policy_finalize(&fixture->policy));
}

/* Returns the origin of rule `index`, if `rule_count` rules are spread evenly over the lists. */
static inline origin_t get_distributed_origin(u32 index, u32 rule_count)
{
	return (u64)index * LIST_COUNT * LINES_PER_LIST / rule_count;
}

/* Adds rules from generate_range(), of which one in eight allows, and finalizes the policy. */
static inline void fixture_generate_ranges(struct fixture *fixture, enum family family,
					   u32 rule_count, u128 base, u32 low_bit_count)
{
	for (u32 i = 0; i < rule_count; i++)
		fixture_add_rule(
			fixture, random() % 8 ? RULE_LIST_BLOCK : RULE_LIST_ALLOW,
			make_range_key(family, generate_range(family, base, low_bit_count)),
			get_distributed_origin(i, rule_count));
	fixture_finalize(fixture);
}

/* Adds rules from generate_key(). */
static inline void fixture_generate_rules(struct fixture *fixture, u32 rule_count)
{
	for (u32 i = 0; i < rule_count; i++) {
		origin_t origin = get_distributed_origin(i, rule_count);
		bool is_allow = origin / LINES_PER_LIST == ALLOWLIST_INDEX || random() % 8 == 0;

		fixture_add_rule(fixture, is_allow ? RULE_LIST_ALLOW : RULE_LIST_BLOCK,
				 generate_key(), origin);
	}
}

/* Adds rules from generate_key() and protected hosts, and finalizes the policy. */
static inline void fixture_generate_policy(struct fixture *fixture, u32 rule_count)
{
	static const enum guard_reason reasons[] = { GUARD_GATEWAY, GUARD_RESOLVER,
						     GUARD_SSH_CLIENT, GUARD_SSH_SESSION,
						     GUARD_FEED_SERVER };

	fixture->policy.block_local = random() % 4 == 0;
	fixture->has_image = random() % 3 == 0;
	fixture_generate_rules(fixture, rule_count);
	for (long host_count = random() % 8; host_count; host_count--) {
		enum family family = random() % FAMILIES;
		u128 address = generate_clustered_address(family, random() % CLUSTER_COUNT);

		fixture_add_protected_host(fixture, family, address,
					   reasons[random() % ARRAY_SIZE(reasons)]);
	}
	fixture_finalize(fixture);
}

/* Applies an edit to the model, and appends its record to `records`. */
static inline void fixture_add_edit(struct fixture *fixture, byte_vec *records,
				    enum live_action action, struct model_rule entry, u64 ttl_ms)
{
	struct exclusions exclusions = { .count = entry.exclusion_count };
	size_t kept_count = 0;

	memcpy(exclusions.ranges, entry.exclusions, sizeof(entry.exclusions));
	assert_success(record_append(records, action, &entry.key, ttl_ms, &exclusions));
	entry.kind = action == LIVE_ALLOW ? RULE_LIVE_ALLOW : RULE_LIVE_BAN;
	entry.expires_at = ttl_ms ? fixture->now_ms + ttl_ms : NO_EXPIRY;
	vec_for_each(rule, &fixture->rules) {
		bool is_affected =
			action == LIVE_DELETE ? is_live_kind(rule->kind) : rule->kind == entry.kind;

		if (!is_affected || !are_keys_identical(&rule->key, &entry.key))
			fixture->rules.items[kept_count++] = *rule;
	}
	fixture->rules.count = kept_count;
	if (action == LIVE_BAN || action == LIVE_ALLOW)
		assert_success(vec_push(&fixture->rules, entry));
}

/* Returns the key of an existing rule or a new key, equally often. */
static inline struct key fixture_generate_key(const struct fixture *fixture)
{
	if (!fixture->rules.count || random() % 2)
		return generate_key();
	return fixture->rules.items[random() % fixture->rules.count].key;
}

static inline void fixture_generate_edit(struct fixture *fixture, byte_vec *records, u64 ttl_ms)
{
	static const enum live_action actions[] = { LIVE_BAN,	LIVE_BAN,   LIVE_BAN,
						    LIVE_ALLOW, LIVE_UNBAN, LIVE_DELETE };
	enum live_action action = actions[random() % ARRAY_SIZE(actions)];
	struct model_rule entry = { .key = fixture_generate_key(fixture) };
	struct range range = entry.key.range;

	if (action == LIVE_BAN && random() % 2) {
		model_exclude_local_blocks(&entry);
	} else if (action == LIVE_BAN && entry.key.kind != KEY_NAME && random() % 2) {
		u128 offset = random() % 4,
		     host = range.first + min(offset, range.last - range.first);

		entry.exclusions[entry.exclusion_count++] = (struct range){ host, host };
	}
	fixture_add_edit(fixture, records, action, entry, ttl_ms);
}

/* Pushes a live rule set with `records`, written at fixture->now_ms, onto the policy's stack. */
static inline void fixture_add_live_set(struct fixture *fixture, const byte_vec *records)
{
	size_t set_index = fixture->policy.live.set_count;
	autovec live_edit_vec edits = {};

	assert_success(
		live_edits_parse(&edits, records->items, records->count, fixture->now_ms, 0));
	assert_success(live_edits_build_rule_set(&edits, fixture->now_ms, set_index > 0,
						 &fixture->live_sets[set_index]));
	fixture->policy.live =
		(struct live_rules){ fixture->live_sets, set_index + 1, fixture->now_ms };
}

static inline void fixture_free(struct fixture *fixture)
{
	policy_free(&fixture->policy);
	for (size_t i = 0; i < MAX_LIVE_RULE_SETS; i++)
		live_rule_set_free(&fixture->live_sets[i]);
	vec_free(&fixture->rules);
}

static inline bool model_matches_name(const struct key *rule, const struct key *query)
{
	int prefix_length = query->name_length - rule->name_length;

	if (prefix_length < 0 || !streq(query->name + prefix_length, rule->name))
		return false;
	if (prefix_length == 0)
		return rule->scope & SCOPE_SELF;
	return rule->scope & SCOPE_SUBDOMAINS && query->name[prefix_length - 1] == '.';
}

static inline const struct range *model_find_exclusion(const struct model_rule *rule, u128 address)
{
	for (u32 i = 0; i < rule->exclusion_count; i++)
		if (contains_address(rule->exclusions[i], address))
			return &rule->exclusions[i];
	return nullptr;
}

static inline enum rule_kind model_match_rule_alone(const struct fixture *fixture,
						    const struct model_rule *rule,
						    const struct key *query)
{
	if (rule->key.kind != query->kind || rule->expires_at <= fixture->now_ms)
		return RULE_KINDS;
	if (query->kind == KEY_NAME)
		return model_matches_name(&rule->key, query) ? rule->kind : RULE_KINDS;
	if (!contains_address(rule->key.range, query->range.first))
		return RULE_KINDS;
	if (!model_find_exclusion(rule, query->range.first))
		return rule->kind;
	return rule->kind == RULE_LIST_BLOCK ? RULE_LIST_SPARED : RULE_LIVE_SPARED;
}

/* Returns the kind as which `rule` matches one address or name, or RULE_KINDS if it does not. */
static inline enum rule_kind model_match_rule(const struct fixture *fixture,
					      const struct model_rule *rule,
					      const struct key *query)
{
	enum rule_kind kind = model_match_rule_alone(fixture, rule, query);

	if (kind != RULE_LIST_BLOCK)
		return kind;
	vec_for_each(other, &fixture->rules) {
		int list_index = other->origin / LINES_PER_LIST;
		bool is_in_scope = abs(list_index - (int)(rule->origin / LINES_PER_LIST)) <=
				   (list_index == ALLOWLIST_INDEX);

		if ((other->kind == RULE_EXEMPT_HOST ||
		     (other->kind == RULE_LIST_EXCEPTION && is_in_scope)) &&
		    model_match_rule_alone(fixture, other, query) != RULE_KINDS)
			return RULE_LIST_CANCELLED;
	}
	return kind;
}

/* Looks up one address or name. */
static inline struct model_result model_lookup(const struct fixture *fixture,
					       const struct key *query)
{
	static const enum rule_kind listed_kinds[] = { RULE_LIST_BLOCK, RULE_LIVE_BAN,
						       RULE_LIST_CANCELLED, RULE_LIST_SPARED,
						       RULE_LIVE_SPARED };
	struct model_result result = {};
	const struct model_rule **first_rules = result.first_rules;

	vec_for_each(rule, &fixture->rules) {
		enum rule_kind kind = model_match_rule(fixture, rule, query);

		if (kind != RULE_KINDS && !first_rules[kind])
			first_rules[kind] = rule;
	}
	for (size_t i = 0; i < ARRAY_SIZE(listed_kinds) && !result.is_listed; i++) {
		result.deciding_kind = listed_kinds[i];
		result.is_listed = first_rules[listed_kinds[i]];
	}
	if (first_rules[RULE_LIVE_ALLOW] || first_rules[RULE_LIST_ALLOW]) {
		result.verdict = LOOKUP_ALLOWED;
		result.deciding_kind =
			first_rules[RULE_LIVE_ALLOW] ? RULE_LIVE_ALLOW : RULE_LIST_ALLOW;
	} else if (!first_rules[RULE_PROTECTED_HOST] &&
		   (first_rules[RULE_LIST_BLOCK] || first_rules[RULE_LIVE_BAN])) {
		result.verdict = LOOKUP_BLOCKED;
	} else if (!first_rules[RULE_PROTECTED_HOST] && first_rules[RULE_LIST_EXCEPTION]) {
		result.verdict = LOOKUP_ALLOWED;
		result.deciding_kind = RULE_LIST_EXCEPTION;
	} else if (result.is_listed) {
		result.verdict = LOOKUP_SPARED;
	}
	return result;
}

/* Calls `visit` for both ends of each range rule, and for the addresses just outside them. */
static inline void fixture_visit_boundaries(const struct fixture *fixture,
					    void (*visit)(const struct fixture *fixture,
							  struct key query, const void *context),
					    const void *context)
{
	vec_for_each(rule, &fixture->rules) {
		enum family family = (enum family)rule->key.kind;
		struct range range = rule->key.range;
		const u128 addresses[] = { range.first - 1, range.first, range.last,
					   range.last + 1 };

		for (size_t i = 0; rule->key.kind != KEY_NAME && i < ARRAY_SIZE(addresses); i++)
			visit(fixture,
			      make_address_key(family,
					       addresses[i] & get_family_max_address(family)),
			      context);
	}
}
