#include "cli/capture.h"

#include <linux/if_ether.h>
/* Its own struct bpf_insn would clash with the kernel's, so this file includes no BPF header. */
#include <pcap/pcap.h>
#include <pcap/sll.h>

#include "util/error.h"
#include "util/library.h"

#define PCAP_FUNCTIONS(X)    \
	X(pcap_open_offline) \
	X(pcap_datalink)     \
	X(pcap_next_ex)      \
	X(pcap_geterr)       \
	X(pcap_close)
DEFINE_LIBRARY(libpcap, "libpcap.so.0.8", PCAP_FUNCTIONS)

/* The longest IP packet, plus link headers. A longer frame is truncated to this. */
#define MAX_FRAME_SIZE (65535 + 64)
#define BY_IP_VERSION (-1)

static const struct link_type {
	int number;
	u32 header_size;
	int ethertype_offset;
} link_types[] = {
	{ DLT_EN10MB, ETH_HLEN, offsetof(struct ethhdr, h_proto) },
	{ DLT_LINUX_SLL, SLL_HDR_LEN, offsetof(struct sll_header, sll_protocol) },
	{ DLT_LINUX_SLL2, SLL2_HDR_LEN, offsetof(struct sll2_header, sll2_protocol) },
	{ DLT_RAW, 0, BY_IP_VERSION },
	{ DLT_IPV4, 0, BY_IP_VERSION },
	{ DLT_IPV6, 0, BY_IP_VERSION },
	{ DLT_NULL, sizeof(u32), BY_IP_VERSION },
	{ DLT_LOOP, sizeof(u32), BY_IP_VERSION },
};

static const struct link_type *find_link_type(const struct capture *capture)
{
	for (size_t i = 0; i < ARRAY_SIZE(link_types); i++)
		if (link_types[i].number == libpcap.pcap_datalink(capture->reader))
			return &link_types[i];
	return nullptr;
}

int capture_open(struct capture *capture, const char *path)
{
	char error_buffer[PCAP_ERRBUF_SIZE];

	TRY(libpcap_open());
	*capture = (struct capture){ path, libpcap.pcap_open_offline(path, error_buffer),
				     malloc(MAX_FRAME_SIZE) };
	if (!capture->reader)
		return fail(-EINVAL, "cannot read the capture %s: %s; give a pcap or pcapng file",
			    path, error_buffer);
	if (!find_link_type(capture))
		return fail(-EINVAL, "%s has link type %d; capture Ethernet or IP instead", path,
			    libpcap.pcap_datalink(capture->reader));
	return capture->frame ? 0 : fail_out_of_memory();
}

int capture_read_frame(struct capture *capture)
{
	const struct link_type *link = find_link_type(capture);
	struct ethhdr *ethernet = (struct ethhdr *)capture->frame;
	struct pcap_pkthdr *header;
	const u8 *data;
	int result = libpcap.pcap_next_ex(capture->reader, &header, &data);
	size_t size, captured;

	if (result == PCAP_ERROR_BREAK)
		return 0;
	if (result != 1)
		return fail(-EIO,
			    "cannot read all of %s: %s; `editcap` repairs a truncated capture",
			    capture->path, libpcap.pcap_geterr(capture->reader));

	/* Bytes beyond the snapshot length become zeroes, so that the length fields stay valid. */
	size = min(max(header->len, link->header_size) - link->header_size,
		   MAX_FRAME_SIZE - ETH_HLEN);
	captured = min(max(header->caplen, link->header_size) - link->header_size, size);
	memset(capture->frame, 0, ETH_HLEN + size);
	if (!captured)
		return (int)(ETH_HLEN + size);
	memcpy(ethernet + 1, data + link->header_size, captured);
	if (link->number == DLT_EN10MB)
		memcpy(ethernet, data, ETH_HLEN);
	else if (link->ethertype_offset != BY_IP_VERSION)
		memcpy(&ethernet->h_proto, data + link->ethertype_offset,
		       sizeof(ethernet->h_proto));
	else
		ethernet->h_proto =
			htons(data[link->header_size] >> 4 == 6 ? ETH_P_IPV6 : ETH_P_IP);
	return (int)(ETH_HLEN + size);
}

void capture_close(struct capture *capture)
{
	if (capture->reader)
		libpcap.pcap_close(take_pointer(capture->reader));
	free(take_pointer(capture->frame));
}
