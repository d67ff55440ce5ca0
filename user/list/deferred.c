#include "list/deferred.h"

static int compare_u64(const void *left, const void *right)
{
	u64 a = *(const u64 *)left, b = *(const u64 *)right;

	return (a > b) - (a < b);
}

static bool contains_value(const u64_vec *sorted, u64 value)
{
	return bsearch(&value, sorted->items, sorted->count, sizeof(value), compare_u64);
}

#define remove_if(vec, rule, condition)                               \
	do {                                                          \
		size_t kept_count = 0;                                \
                                                                      \
		vec_for_each(rule, vec)                               \
			if (!(condition))                             \
				(vec)->items[kept_count++] = *(rule); \
		(vec)->count = kept_count;                            \
	} while (0)

/* Adblock rules are single addresses and names, so `set->ranges` needs no pass. */
static void remove_rules(struct rule_set *set, const u64_vec *origins)
{
	remove_if(&set->ipv4, rule, contains_value(origins, ipv4_rule_get_origin(*rule)));
	remove_if(&set->ipv6, rule, contains_value(origins, rule->origin));
	remove_if(&set->names, rule, contains_value(origins, rule->origin));
}

static int cancel_rules(struct deferred_lines *deferred, struct rules *rules,
			struct list_info *list)
{
	u64_vec *cancelled = &deferred->cancelled_hashes;
	autovec u64_vec origins = {};

	if (!cancelled->count)
		return 0;
	qsort(cancelled->items, cancelled->count, sizeof(u64), compare_u64);
	vec_for_each(signature, &deferred->signatures)
		if (contains_value(cancelled, signature->hash))
			TRY(vec_push(&origins, signature->origin));
	if (!origins.count)
		return 0;
	remove_rules(&rules->block, &origins);
	remove_rules(&rules->allow, &origins);
	list->entries -= origins.count;
	list->skipped += origins.count;
	return 0;
}

int deferred_resolve(struct deferred_lines *deferred, struct rules *rules, struct list_info *list)
{
	size_t mapping_count = deferred->mappings.ipv4.count + deferred->mappings.ipv6.count;

	TRY(cancel_rules(deferred, rules, list));
	if (!deferred->has_hosts_lines)
		return rule_set_append(list->allows ? &rules->allow : &rules->block,
				       &deferred->mappings, 0);
	list->entries -= mapping_count;
	list->skipped += mapping_count;
	return 0;
}

int deferred_append(struct deferred_lines *deferred, const struct deferred_lines *source,
		    origin_t origin_shift)
{
	TRY(vec_reserve(&deferred->signatures, source->signatures.count));
	vec_for_each(signature, &source->signatures)
		deferred->signatures.items[deferred->signatures.count++] =
			(struct rule_signature){ signature->hash,
						 signature->origin + origin_shift };
	TRY(vec_append(&deferred->cancelled_hashes, source->cancelled_hashes.items,
		       source->cancelled_hashes.count));
	deferred->has_hosts_lines |= source->has_hosts_lines;
	return rule_set_append(&deferred->mappings, &source->mappings, origin_shift);
}

void deferred_free(struct deferred_lines *deferred)
{
	rule_set_free(&deferred->mappings);
	vec_free(&deferred->signatures);
	vec_free(&deferred->cancelled_hashes);
	deferred->has_hosts_lines = false;
}
