#include "instance/options.h"

#include "instance/sources.h"
#include "table/filter.h"

#define LOAD_MEMBER(member) offsetof(struct load_options, member)
#define CHOICES(names) .choices = (names), .choice_count = ARRAY_SIZE(names)

static const char *const switch_names[] = { "yes", "no" };
static const char *const dns_reply_names[] = { "drop", "nxdomain" };

const struct option_descriptor load_option_table[] = {
	{ "list", OPTION_SOURCES, LOAD_MEMBER(lists), "LIST",
	  .summary = "query this list instead of the loaded filter; repeatable" },
	{ "allow", OPTION_SOURCES, LOAD_MEMBER(allow_lists), "LIST",
	  .summary = "always pass the keys in this list; repeatable" },
	{ "subdomains", OPTION_SWITCH, LOAD_MEMBER(subdomains),
	  .summary = "let each plain name match its subdomains too" },
	{ "block-local", OPTION_SWITCH, LOAD_MEMBER(block_local),
	  .summary = "do not spare local blocks, gateways and resolvers" },
	{ "strict", OPTION_SWITCH, LOAD_MEMBER(strict),
	  .summary = "make an unreadable line an error", .is_check_only = true },
	{ "trusted", OPTION_SWITCH, LOAD_MEMBER(trusted),
	  .summary = "the feeds are your own: enforce them as written" },
	{ "fpr", OPTION_PROBABILITY, LOAD_MEMBER(fpr), "P",
	  .summary = "drop on a probable match, with a false-positive rate up to P",
	  .is_given_offset = LOAD_MEMBER(has_fpr) },
	{ "filter", OPTION_CHOICE, LOAD_MEMBER(filter), "KIND",
	  .summary = "blocked, classic, kernel, cuckoo or quotient", CHOICES(filter_kind_names),
	  .is_given_offset = LOAD_MEMBER(has_filter) },
	{ "dns-reply", OPTION_CHOICE, LOAD_MEMBER(dns_reply), "REPLY",
	  .summary = "drop or nxdomain", CHOICES(dns_reply_names),
	  .is_given_offset = LOAD_MEMBER(has_dns_reply) },
	{ "force", OPTION_SWITCH, LOAD_MEMBER(force), .summary = "override the safety checks",
	  .is_check_only = true },
	{},
};

const struct option_descriptor attach_option_table[] = {
	{ "mode", OPTION_CHOICE, offsetof(struct attach_options, mode), "MODE",
	  .summary = "auto, native or generic", CHOICES(attach_mode_names) },
	{ "egress", OPTION_SWITCH, offsetof(struct attach_options, egress),
	  .summary = "also filter what the interface sends" },
	{},
};

static_assert(sizeof(enum attach_mode) == sizeof(u32), "a choice is stored as a u32");

static void *get_member(const void *target, size_t offset)
{
	return (char *)target + offset;
}

const struct option_descriptor *option_find(const struct option_descriptor *table, const char *name)
{
	for (; table->name; table++)
		if (streq(table->name, name))
			return table;
	return nullptr;
}

static int fail_invalid_value(const char *label, const char *value, const char *expected)
{
	return fail(-EINVAL, "invalid value \"%s\" for %s: expected %s", value, label, expected);
}

/* Returns the index of `value` among `count` names, or -EINVAL. */
static int parse_choice(const char *label, const char *value, const char *const *names, int count)
{
	struct path expected = {};
	char *end = expected.text;

	for (int i = 0; i < count; i++) {
		if (!strcasecmp(value, names[i]))
			return i;
		end = stpcpy(stpcpy(end, i == 0 ? "" : i < count - 1 ? ", " : " or "), names[i]);
	}
	return fail_invalid_value(label, value, expected.text);
}

static int parse_probability(const char *label, const char *value, double *probability)
{
	char *end;

	*probability = strtod(value, &end);
	if (*end == '%') {
		*probability /= 100;
		end++;
	}
	if (end == value || *end || !(*probability >= 0 && *probability < 1))
		return fail_invalid_value(
			label, value,
			"a probability below 1, such as 0.001, or 0 for exact matching");
	return 0;
}

int option_set(const struct option_descriptor *option, void *target, const char *prefix,
	       const char *value)
{
	const char *label = pathf("%s%s", prefix, option->name);
	void *member = get_member(target, option->offset);

	if (option->is_given_offset)
		*(bool *)get_member(target, option->is_given_offset) = true;
	switch (option->type) {
	case OPTION_SWITCH:
		*(bool *)member = TRY(parse_choice(label, value ?: "yes", switch_names, 2)) == 0;
		return 0;
	case OPTION_CHOICE:
		*(u32 *)member =
			TRY(parse_choice(label, value, option->choices, option->choice_count));
		return 0;
	case OPTION_PROBABILITY:
		return parse_probability(label, value, member);
	case OPTION_SOURCES:
		return strings_add(member, value);
	default:
		*(const char **)member = value;
		return 0;
	}
}

/* Returns the text of an option with one value, or nullptr if it has none. */
static const char *format_value(struct path *buffer, const struct option_descriptor *option,
				const void *target)
{
	const void *member = get_member(target, option->offset);

	switch (option->type) {
	case OPTION_SWITCH:
		return switch_names[!*(const bool *)member];
	case OPTION_CHOICE:
		return option->choices[*(const u32 *)member];
	case OPTION_PROBABILITY:
		return path_format(buffer, "%.17g", *(const double *)member);
	default:
		return *(const char *const *)member;
	}
}

int option_visit_values(const struct option_descriptor *option, const void *target,
			int (*visit)(void *context, const char *name, const char *value),
			void *context)
{
	const string_vec *sources = get_member(target, option->offset);
	struct path buffer;
	const char *value;

	if (option->type == OPTION_SOURCES) {
		vec_for_each(source, sources)
			TRY(visit(context, option->name, *source));
		return 0;
	}
	if (option->is_given_offset && !*(bool *)get_member(target, option->is_given_offset))
		return 0;
	value = format_value(&buffer, option, target);
	return value ? visit(context, option->name, value) : 0;
}

struct match_options load_options_merge_preset(const struct load_options *options,
					       const struct match_options *preset)
{
	return (struct match_options){
		.fpr = options->has_fpr ? options->fpr : preset->fpr,
		.filter = options->has_filter ? options->filter : preset->filter,
		.answers_dns = options->has_dns_reply ? options->dns_reply == DNS_REPLY_NXDOMAIN :
							preset->answers_dns,
	};
}

static int append_absolute_paths(const string_vec *sources, string_vec *absolute_sources)
{
	autofree char *directory = get_current_dir_name();

	vec_for_each(source, sources) {
		const char *path = *source;

		if (!*path || *path == '/' || streq(path, "-") || is_feed_url(path) ||
		    is_address_literal(path)) {
			TRY(strings_add(absolute_sources, path));
			continue;
		}
		if (!directory)
			return fail(-ENOENT,
				    "cannot determine the working directory; give %s as an "
				    "absolute path",
				    path);
		while (!strncmp(path, "./", 2))
			path += 2;
		TRY(strings_add(absolute_sources,
				pathf("%s/%s", streq(directory, "/") ? "" : directory, path)));
	}
	return 0;
}

int load_options_make_paths_absolute(const struct load_options *options, struct load_options *copy)
{
	*copy = *options;
	copy->lists = copy->allow_lists = (string_vec){};
	TRY(append_absolute_paths(&options->lists, &copy->lists));
	return append_absolute_paths(&options->allow_lists, &copy->allow_lists);
}

static bool is_same_source(const char *a, const char *b)
{
	autofree char *real_a = realpath(a, nullptr), *real_b = realpath(b, nullptr);

	/* Standard input is never the same twice. */
	return (streq(a, b) && !streq(a, "-")) || (real_a && real_b && streq(real_a, real_b));
}

static bool sources_equal(const string_vec *a, const string_vec *b)
{
	bool is_equal = a->count == b->count;

	for (size_t i = 0; is_equal && i < a->count; i++)
		is_equal = is_same_source(a->items[i], b->items[i]);
	return is_equal;
}

static bool option_values_equal(const struct option_descriptor *option, const void *a,
				const void *b)
{
	struct path buffers[2];

	if (option->type == OPTION_SOURCES)
		return sources_equal(get_member(a, option->offset), get_member(b, option->offset));
	return streq(format_value(&buffers[0], option, a) ?: "",
		     format_value(&buffers[1], option, b) ?: "");
}

bool load_options_equal(const struct load_options *a, const struct load_options *b)
{
	for (const struct option_descriptor *option = load_option_table; option->name; option++)
		if (!option->is_check_only && !option_values_equal(option, a, b))
			return false;
	return true;
}

bool load_options_is_empty(const struct load_options *options)
{
	return load_options_equal(options, &(struct load_options){});
}

void load_options_free(struct load_options *options)
{
	strings_free(&options->lists);
	strings_free(&options->allow_lists);
}
