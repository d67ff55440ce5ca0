#include "feed/history.h"

#include <arpa/inet.h>
#include <stdio.h>

static json_t *encode_sample(const struct count_sample *sample)
{
	return json_pack("[I, I, I]", (json_int_t)sample->counts.addresses,
			 (json_int_t)sample->counts.names, (json_int_t)sample->taken_at);
}

/* The message may quote any bytes of a download, but a JSON string must be valid UTF-8. */
static json_t *encode_error(struct update_error error)
{
	if (!error.failed_at)
		return nullptr;
	for (char *byte = error.text; *byte; byte++)
		if ((u8)*byte >= 0x80)
			*byte = '?';
	return json_pack("[I, s]", (json_int_t)error.failed_at, error.text);
}

json_t *history_encode(const struct feed_history *history)
{
	const struct feed_servers *servers = &history->servers;
	json_t *names = json_object(), *addresses = json_object();

	for (size_t i = 0; i < servers->name_count; i++)
		json_object_set_new(names, servers->names[i],
				    json_integer(servers->name_used_at[i]));
	for (size_t i = 0; i < servers->address_count; i++) {
		const struct server_address *server = &servers->addresses[i];

		json_object_set_new(
			addresses,
			range_to_text(server->family, range_from_address(server->address)),
			json_integer(server->used_at));
	}
	return json_pack("{s:o*, s:o, s:o, s:o, s:[I, I], s:o, s:o, s:I}", "error",
			 encode_error(history->error), "baseline",
			 encode_sample(&history->shrink.baseline), "peak",
			 encode_sample(&history->shrink.peak), "pending",
			 encode_sample(&history->shrink.pending), "refusal",
			 (json_int_t)history->refusal.received_at,
			 (json_int_t)history->refusal.retry_after_seconds, "names", names,
			 "addresses", addresses, "revision", (json_int_t)servers->revision);
}

/* Returns item `index` of the array `member`, or 0 if it is missing or negative. */
static json_int_t get_array_integer(const json_t *object, const char *member, size_t index)
{
	return max(json_integer_value(json_array_get(json_object_get(object, member), index)), 0);
}

static struct count_sample decode_sample(const json_t *object, const char *member)
{
	return (struct count_sample){
		{ get_array_integer(object, member, 0), get_array_integer(object, member, 1) },
		get_array_integer(object, member, 2),
	};
}

static void decode_address(const char *text, time_t used_at, struct feed_servers *servers)
{
	enum family family = strchr(text, ':') ? IPV6 : IPV4;
	struct in6_addr bytes;

	if (inet_pton(family == IPV6 ? AF_INET6 : AF_INET, text, &bytes) == 1)
		servers_add_address(servers,
				    (struct server_address){ address_from_bytes(family, &bytes),
							     family, used_at });
}

void history_decode(json_t *object, struct feed_history *history)
{
	json_t *names = json_object_get(object, "names");
	json_t *addresses = json_object_get(object, "addresses");
	json_t *used_at;
	const char *text;

	text = json_string_value(json_array_get(json_object_get(object, "error"), 1));
	snprintf(history->error.text, sizeof(history->error.text), "%s", text ?: "");
	history->error.failed_at = get_array_integer(object, "error", 0);
	history->shrink.baseline = decode_sample(object, "baseline");
	history->shrink.peak = decode_sample(object, "peak");
	history->shrink.pending = decode_sample(object, "pending");
	history->refusal.received_at = get_array_integer(object, "refusal", 0);
	history->refusal.retry_after_seconds = get_array_integer(object, "refusal", 1);
	history->servers.revision = json_integer_value(json_object_get(object, "revision"));
	json_object_foreach(names, text, used_at) {
		servers_add_name(&history->servers, text, json_integer_value(used_at));
	}
	json_object_foreach(addresses, text, used_at) {
		decode_address(text, json_integer_value(used_at), &history->servers);
	}
}
