/* Compares load options and manifests member by member, for the unit tests and the fuzzer. */
#pragma once

#include "instance/manifest.h"

static inline bool are_sources_identical(const string_vec *a, const string_vec *b)
{
	bool is_identical = a->count == b->count;

	for (size_t i = 0; is_identical && i < a->count; i++)
		is_identical = streq(a->items[i], b->items[i]);
	return is_identical;
}

static inline bool are_options_identical(const struct load_options *a, const struct load_options *b)
{
	return are_sources_identical(&a->lists, &b->lists) &&
	       are_sources_identical(&a->allow_lists, &b->allow_lists) && a->fpr == b->fpr &&
	       a->filter == b->filter && a->has_filter == b->has_filter &&
	       a->dns_reply == b->dns_reply && a->has_dns_reply == b->has_dns_reply &&
	       a->subdomains == b->subdomains && a->block_local == b->block_local &&
	       a->strict == b->strict && a->force == b->force && a->trusted == b->trusted &&
	       a->has_fpr == b->has_fpr;
}

static inline bool are_stats_identical(const struct filter_stats *a, const struct filter_stats *b)
{
	return a->keys == b->keys && a->bits == b->bits && a->hashes == b->hashes &&
	       a->fill == b->fill && a->rate == b->rate && a->probes == b->probes;
}

static inline bool are_failures_identical(const struct list_failure *a,
					  const struct list_failure *b)
{
	return streq(a->label, b->label) && streq(a->message, b->message) && a->error == b->error &&
	       a->effect == b->effect;
}

static inline bool are_manifests_identical(const struct manifest *a, const struct manifest *b)
{
	bool is_identical =
		are_options_identical(&a->options, &b->options) &&
		a->requested_at_ns == b->requested_at_ns && a->read_at_ns == b->read_at_ns &&
		a->loaded_at == b->loaded_at && a->filter == b->filter &&
		a->is_exact == b->is_exact && a->initial_passed == b->initial_passed &&
		a->initial_false_positives == b->initial_false_positives &&
		a->list_slots.count == b->list_slots.count &&
		a->is_service_load == b->is_service_load && a->failures.count == b->failures.count;

	for (size_t i = 0; is_identical && i < a->failures.count; i++)
		is_identical = are_failures_identical(&a->failures.items[i], &b->failures.items[i]);
	for (size_t i = 0; is_identical && i < a->list_slots.count; i++)
		is_identical =
			a->list_slots.items[i].slot == b->list_slots.items[i].slot &&
			a->list_slots.items[i].label_hash == b->list_slots.items[i].label_hash;
	for (size_t i = 0; is_identical && i < FILTER_ROLES; i++)
		is_identical = are_stats_identical(&a->filter_stats[i], &b->filter_stats[i]);
	return is_identical;
}
