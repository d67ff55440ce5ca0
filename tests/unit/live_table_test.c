/* Tests edits of the live table and its prefilter, with the lookup code of the BPF programs. */
#include "list/key.h"
#include "live/batch.h"
#include "live/prefilter.h"

#include "live_table_lookup.h"

#include "assertions.h"

#define MAX_EDITS 40000
#define SECOND_MS 1000ULL

/* A table that is updated as live/store.c does: in place, or else by a rebuild from all edits. */
struct fixture {
	struct live_table table;
	struct live_prefilter prefilter;
	live_edit_vec edits;
	byte_vec records; /* never grows, since the edits point into it */
	u64 now_ms;
	u32 rebuild_count;
	bool has_shared_slots;
};

static void rebuild_table(struct fixture *fixture)
{
	struct live_header header;
	u32 chunk_count;

	assert_success(live_edits_replay(&fixture->edits, fixture->now_ms));
	do {
		vec_free(&fixture->table.staged);
		bulk_free(fixture->table.chunks);
		assert_success(live_table_plan(&fixture->edits, &header, &chunk_count));
		fixture->table.chunks = bulk_alloc(chunk_count * sizeof(union live_chunk));
	} while (live_table_fill(&fixture->table, &header, &fixture->edits) == -ESTALE);
	live_prefilter_rebuild(&fixture->prefilter, &fixture->edits);
	fixture->rebuild_count++;
}

static int create_fixture(void **state)
{
	struct fixture *fixture = *state = calloc(1, sizeof(*fixture));

	fixture->now_ms = SECOND_MS;
	rebuild_table(fixture);
	return vec_reserve(&fixture->records, MAX_EDITS * 128UL);
}

static int destroy_fixture(void **state)
{
	autofree struct fixture *fixture = *state;

	bulk_free(fixture->table.chunks);
	vec_free(&fixture->edits);
	vec_free(&fixture->records);
	return 0;
}

static int stage_edit(struct fixture *fixture, enum live_action action, const struct key *key,
		      u64 ttl_ms, const struct range *exclusion)
{
	size_t start = fixture->records.count;
	struct exclusions exclusions = { .count = !!exclusion };
	live_edit_vec last = { .count = 1 };

	if (exclusion)
		exclusions.ranges[0] = *exclusion;
	assert_success(record_append(&fixture->records, action, key, ttl_ms, &exclusions));
	assert_success(live_edits_parse(&fixture->edits, fixture->records.items + start,
					fixture->records.count - start, fixture->now_ms, 0));
	last.items = &fixture->edits.items[fixture->edits.count - 1];
	live_prefilter_add(&fixture->prefilter, &last);
	return live_table_stage(&fixture->table, &last);
}

/* Stages what the last edit replaces, as a batch for the entries before that edit has it. */
static int stage_replaced_entries(struct fixture *fixture)
{
	__cleanup(live_index_close) struct live_index index = { .now.boot_ms = fixture->now_ms,
								.set_count = 1 };
	__cleanup(live_batch_free) struct live_batch batch = {};
	struct live_edit request = fixture->edits.items[--fixture->edits.count];
	autovec live_edit_vec replaced = {};

	assert_success(live_edits_replay(&fixture->edits, fixture->now_ms));
	assert_success(live_edits_build_detailed_rule_set(&fixture->edits, fixture->now_ms, false,
							  index.sets, index.details));
	assert_success(vec_push(&fixture->edits, request));
	assert_success(live_batch_build(&batch, &(live_edit_vec){ &request, 1, 0 }, &index));
	assert_success(live_edits_parse(&replaced, batch.replaced_records.items,
					batch.replaced_records.count, fixture->now_ms, 0));
	return live_table_stage_replaced(&fixture->table, &replaced, &batch.rules);
}

static void apply_edit(struct fixture *fixture, enum live_action action, const struct key *key,
		       u64 ttl_ms, const struct range *exclusion)
{
	fixture->has_shared_slots |= uses_shared_slots(key, !!exclusion);
	if (stage_edit(fixture, action, key, ttl_ms, exclusion) == -ESTALE ||
	    (fixture->has_shared_slots && stage_replaced_entries(fixture) == -ESTALE))
		rebuild_table(fixture);
	else
		live_table_commit(&fixture->table);
}

static const struct key *parse_key(struct key *key, const char *text)
{
	assert_success(key_parse(text, strlen(text), key));
	return key;
}

#define KEY(text) parse_key(&(struct key){}, text)
#define HOST(number) (&(struct key){ .kind = KEY_IPV4, .range = { number, number } })

static u32 find_roles(const struct fixture *fixture, const struct key *key)
{
	enum family family = (enum family)key->kind;

	if (key->kind != KEY_NAME &&
	    live_prefilter_excludes(&fixture->prefilter, family,
				    address_from_number(family, key->range.first)))
		return 0;
	return find_live_roles(&fixture->table, key, fixture->now_ms);
}

static u64 count_filter_bits(const struct fixture *fixture)
{
	const u64 *words = (const u64 *)fixture->table.chunks + LIVE_FIRST_FILTER_WORD;
	u64 count = 0;

	for (u32 i = 0; i < fixture->table.chunks->header.filter_words; i++)
		count += __builtin_popcountll(words[i]);
	return count;
}

static void expired_entry_does_not_mask_a_shorter_prefix(void **state)
{
	struct fixture *fixture = *state;

	apply_edit(fixture, LIVE_BAN, KEY("203.0.113.0/24"), 0, nullptr);
	apply_edit(fixture, LIVE_ALLOW, KEY("203.0.113.7"), SECOND_MS, nullptr);
	fixture->now_ms += SECOND_MS - 1;
	assert_int_equal(find_roles(fixture, KEY("203.0.113.7")), LIVE_ROLE_BAN | LIVE_ROLE_ALLOW);
	fixture->now_ms += SECOND_MS / 4;
	assert_int_equal(find_roles(fixture, KEY("203.0.113.7")), LIVE_ROLE_BAN);
}

static void staged_edits_are_invisible_until_commit(void **state)
{
	struct fixture *fixture = *state;

	assert_success(stage_edit(fixture, LIVE_BAN, HOST(1), 0, nullptr));
	assert_int_equal(find_roles(fixture, HOST(1)), 0);
	live_table_commit(&fixture->table);
	assert_success(stage_edit(fixture, LIVE_DELETE, HOST(1), 0, nullptr));
	assert_int_equal(find_roles(fixture, HOST(1)), LIVE_ROLE_BAN);
	live_table_commit(&fixture->table);
	assert_int_equal(find_roles(fixture, HOST(1)), 0);
}

static void deleting_clears_the_filter(void **state)
{
	struct fixture *fixture = *state;

	for (u32 i = 0; i < 1000; i++)
		apply_edit(fixture, LIVE_BAN, HOST(i % 500), 0, nullptr);
	assert_true(count_filter_bits(fixture) > 1000);
	for (u32 i = 0; i < 500; i++)
		apply_edit(fixture, LIVE_DELETE, HOST(i), 0, nullptr);
	assert_int_equal(count_filter_bits(fixture), 0);
	assert_int_equal(live_table_get_key_types(&fixture->table), 0);
	assert_int_equal(fixture->rebuild_count, 1);
}

/* All of these networks increment the counters of the same /64. */
static void saturated_counter_causes_no_false_negative(void **state)
{
	struct fixture *fixture = *state;
	struct key networks[300];

	for (u32 i = 0; i < ARRAY_SIZE(networks); i++) {
		networks[i] =
			(struct key){ KEY_IPV6, .range = range_from_prefix(IPV6, i << 8, 120) };
		apply_edit(fixture, LIVE_BAN, &networks[i], 0, nullptr);
	}
	for (u32 i = 0; i < ARRAY_SIZE(networks); i++) {
		assert_int_equal(find_roles(fixture, &networks[i]), LIVE_ROLE_BAN);
		apply_edit(fixture, LIVE_DELETE, &networks[i], 0, nullptr);
		assert_int_equal(find_roles(fixture, &networks[i]), 0);
	}
	assert_in_range(count_filter_bits(fixture), 1, 4);
}

static void prefilter_admits_every_subnet_of_an_entry_and_few_others(void **state)
{
	struct fixture *fixture = *state;
	u32 admitted_count = 0;

	apply_edit(fixture, LIVE_BAN, KEY("11.0.0.128-11.3.232.0"), 0, nullptr);
	for (u32 subnet = 0; subnet < 100000; subnet++) {
		u32 address = (11 << 24) + (subnet << 8);

		admitted_count += !live_prefilter_excludes(&fixture->prefilter, IPV4,
							   address_from_number(IPV4, address));
		assert_int_equal(find_roles(fixture, HOST(address + (subnet ? 0 : 128))),
				 subnet <= 1000);
	}
	assert_in_range(admitted_count, 1001, 2000);
}

static void table_grows_and_evicts_nothing(void **state)
{
	struct fixture *fixture = *state;

	for (u32 i = 0; i < MAX_EDITS; i++)
		apply_edit(fixture, LIVE_BAN, HOST(2 * i), 0, nullptr);
	for (u32 i = 0; i < 2 * MAX_EDITS; i++)
		assert_int_equal(find_roles(fixture, HOST(i)), i % 2 ? 0 : LIVE_ROLE_BAN);
	assert_in_range(fixture->rebuild_count, 2, 16);
}

static void slots_of_expired_entries_are_reclaimed(void **state)
{
	struct fixture *fixture = *state;

	for (u32 i = 0; i < 10000; i++, fixture->now_ms += SECOND_MS)
		apply_edit(fixture, LIVE_BAN, HOST(i), 10 * SECOND_MS, nullptr);
	assert_in_range(fixture->table.chunks->header.slots, 1, 1100);
}

/* The model is a vector of entries, which is searched linearly. */
struct model_entry {
	struct key key;
	enum live_action action;
	u64 expires_at;
	bool has_exclusion;
	struct range exclusion;
};

typedef VEC(struct model_entry) model_vec;

static void model_apply_edit(model_vec *model, const struct model_entry *change)
{
	struct key_text_buffer text;
	size_t kept_count = 0;

	key_format(&text, &change->key);
	vec_for_each(entry, model)
		if (!streq(key_to_text(&entry->key), text.text) ||
		    !(change->action == LIVE_DELETE || change->action == entry->action ||
		      (change->action == LIVE_UNBAN && entry->action == LIVE_BAN)))
			model->items[kept_count++] = *entry;
	model->count = kept_count;
	if (change->action == LIVE_BAN || change->action == LIVE_ALLOW)
		assert_success(vec_push(model, *change));
}

static bool model_matches_key(const struct model_entry *entry, const struct key *probe)
{
	const struct key *key = &entry->key;
	int prefix_length = probe->name_length - key->name_length;

	if (key->kind != probe->kind)
		return false;
	if (key->kind != KEY_NAME)
		return range_contains(key->range, probe->range) &&
		       !(entry->has_exclusion && range_contains(entry->exclusion, probe->range));
	return prefix_length >= 0 && streq(probe->name + prefix_length, key->name) &&
	       (!prefix_length ||
		(key->scope == SCOPE_SUBTREE && probe->name[prefix_length - 1] == '.'));
}

static u32 model_find_roles(const model_vec *model, const struct key *probe, u64 now_ms)
{
	u32 roles = 0;

	vec_for_each(entry, model)
		if (entry->expires_at > now_ms && model_matches_key(entry, probe))
			roles |= entry->action == LIVE_BAN ? LIVE_ROLE_BAN : LIVE_ROLE_ALLOW;
	return roles;
}

static u32 generate_below(u32 limit)
{
	return lrand48() % limit;
}

/* Keys come from small spaces, including both bases of each family, so that they often overlap. */
static struct key generate_key(bool is_probe)
{
	static const char *const labels[] = { "a", "aa", "a-label-of-several-words" };
	enum family family = generate_below(FAMILIES);
	u128 bases[] = { 0, get_family_max_address(family) / 3 & ~(u128)63,
			 get_family_max_address(family) - 63 };
	u128 base = bases[generate_below(3)];
	struct key key = { (enum key_kind)family, .range.first = base + generate_below(16) * 4 };
	char name[200], *end = name;

	key.range.last = key.range.first += is_probe ? generate_below(4) : 0;
	if (generate_below(4) == 0) {
		end = stpcpy(end, is_probe || generate_below(2) ? "" : "*.");
		for (u32 count = 1 + generate_below(4); count; count--)
			end = stpcpy(stpcpy(end, labels[generate_below(3)]), ".");
		stpcpy(end, "example");
		parse_key(&key, name);
	} else if (!is_probe && generate_below(2)) {
		u32 host_bits =
			generate_below(generate_below(20) ? 6 : get_family_bits(family) + 1);

		key.range = range_from_prefix(family, key.range.first,
					      get_family_bits(family) - host_bits);
	} else if (!is_probe && generate_below(2)) {
		u32 size = 3 + 4 * generate_below(3);

		key.range.last += min(size - 1, base + 63 - key.range.first);
	}
	return key;
}

static void random_edits_agree_with_model(void **state)
{
	struct fixture *fixture = *state;
	autovec model_vec model = {};
	u32 result_counts[(LIVE_ROLE_BAN | LIVE_ROLE_ALLOW) + 1] = {};

	srand48(1);
	for (u32 step = 0; step < 6000; step++) {
		u64 ttl_ms = generate_below(8) ? (1 + generate_below(400)) * SECOND_MS : 0;
		struct model_entry change = { generate_key(false), generate_below(LIVE_ACTIONS),
					      .expires_at = ttl_ms ? fixture->now_ms + ttl_ms :
								     NO_EXPIRY };

		change.has_exclusion = change.action == LIVE_BAN && change.key.kind != KEY_NAME &&
				       !generate_below(8);
		change.exclusion.first = change.exclusion.last =
			generate_below(2) ? change.key.range.first : change.key.range.last;
		apply_edit(fixture, change.action, &change.key, ttl_ms,
			   change.has_exclusion ? &change.exclusion : nullptr);
		model_apply_edit(&model, &change);

		/* Between whole seconds, no entry is within a tick of its expiry. */
		fixture->now_ms += SECOND_MS / 2;
		for (u32 i = 0; i < 20; i++) {
			struct key probe = generate_key(true);
			u32 expected = model_find_roles(&model, &probe, fixture->now_ms);

			if (find_roles(fixture, &probe) != expected)
				fail_msg("step %u: %s: expected roles %u", step,
					 key_to_text(&probe), expected);
			result_counts[expected]++;
		}
		fixture->now_ms += SECOND_MS / 2;
	}
	for (u32 i = 0; i < ARRAY_SIZE(result_counts); i++)
		assert_true(result_counts[i] > 5000);
	assert_in_range(fixture->rebuild_count, 1, 30);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, create_fixture, destroy_fixture)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(expired_entry_does_not_mask_a_shorter_prefix),
		TEST(staged_edits_are_invisible_until_commit),
		TEST(deleting_clears_the_filter),
		TEST(saturated_counter_causes_no_false_negative),
		TEST(prefilter_admits_every_subnet_of_an_entry_and_few_others),
		TEST(table_grows_and_evicts_nothing),
		TEST(slots_of_expired_entries_are_reclaimed),
		TEST(random_edits_agree_with_model),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
