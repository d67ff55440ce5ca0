#include "kernel/netlink.h"

#include <sys/socket.h>

#include "util/vec.h"

#define DUMP_BUFFER_SIZE 32768
/* The kernel reports EINTR if the objects change during a dump. */
#define MAX_DUMP_ATTEMPTS 20

DEFINE_CLEANUP(struct mnl_socket *, mnl_socket_close)

static int append_message(const struct nlmsghdr *message, void *messages)
{
	return vec_append((byte_vec *)messages, message, MNL_ALIGN(message->nlmsg_len)) ?
		       MNL_CB_ERROR :
		       MNL_CB_OK;
}

static int dump_once(u16 type, const void *header, size_t header_size, size_t max_bytes,
		     byte_vec *messages)
{
	__cleanup(mnl_socket_close_pointer) struct mnl_socket *socket =
		mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	alignas(8) char buffer[DUMP_BUFFER_SIZE];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	int state = MNL_CB_OK;

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	memcpy(mnl_nlmsg_put_extra_header(request, header_size), header, header_size);
	if (!socket || mnl_socket_sendto(socket, request, request->nlmsg_len) < 0)
		return -errno;
	messages->count = 0;
	while (state == MNL_CB_OK && messages->count < max_bytes) {
		ssize_t size = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));

		if (size < 0)
			return -errno;
		state = mnl_cb_run(buffer, size, 0, 0, append_message, messages);
	}
	return state == MNL_CB_ERROR ? -errno : 0;
}

int netlink_dump_partial(u16 type, const void *header, size_t header_size, size_t max_bytes,
			 netlink_visitor *visit, void *context)
{
	autovec byte_vec messages = {};
	int err = -EINTR;

	for (int attempt = 0; err == -EINTR && attempt < MAX_DUMP_ATTEMPTS; attempt++)
		err = dump_once(type, header, header_size, max_bytes, &messages);
	if (err)
		return fail(err, "netlink dump of type %u failed: %m", type);
	for (size_t offset = 0; offset < messages.count;) {
		const struct nlmsghdr *message = (const void *)(messages.items + offset);

		TRY(visit(context, message));
		offset += MNL_ALIGN(message->nlmsg_len);
	}
	return 0;
}

int netlink_dump(u16 type, const void *header, size_t header_size, netlink_visitor *visit,
		 void *context)
{
	return netlink_dump_partial(type, header, header_size, SIZE_MAX, visit, context);
}

const struct nlattr *netlink_find_in(const void *attributes, size_t size, u16 type)
{
	const struct nlattr *attr;

	mnl_attr_for_each_payload(attributes,
				  size) if (mnl_attr_get_type(attr) == type) return attr;
	return nullptr;
}

const struct nlattr *netlink_find_attribute(const struct nlmsghdr *message, size_t header_size,
					    u16 type)
{
	return netlink_find_in(mnl_nlmsg_get_payload_offset(message, header_size),
			       mnl_nlmsg_get_payload_len(message) - MNL_ALIGN(header_size), type);
}

const struct nlattr *netlink_find_nested(const struct nlattr *nest, u16 type)
{
	return nest ? netlink_find_in(mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest),
				      type) :
		      nullptr;
}

int get_netns_cookie(u64 *cookie)
{
	autoclose int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(*cookie);

	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, cookie, &size))
		return fail(-errno, "cannot read the network namespace cookie: %m");
	return 0;
}
