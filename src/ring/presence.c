#include "ring/presence.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

_Static_assert(RING_COLLECTOR_IS_GONE == FUTEX_OWNER_DIED, "the kernel sets it");

static struct robust_list_head head = {.futex_offset = PRESENCE_PAGE_SIZE +
                                                       offsetof(struct ring_header, collector)};
static uint32_t thread_id;

static struct robust_list *link_of(struct ring_header *header)
{
    return (struct robust_list *)((char *)header - PRESENCE_PAGE_SIZE);
}

void presence_announce(struct ring_header *header)
{
    if (!thread_id) {
        thread_id = (uint32_t)gettid();
        head.list.next = &head.list;
        syscall(SYS_set_robust_list, &head, sizeof head);
    }
    link_of(header)->next = head.list.next;
    atomic_signal_fence(memory_order_seq_cst);
    head.list.next = link_of(header);
    header->collector = thread_id;
}

bool presence_is_intact(const struct ring_header *header)
{
    return header->collector == thread_id;
}

void presence_withdraw(struct ring_header *header)
{
    header->collector = RING_COLLECTOR_IS_GONE;
    struct robust_list *before = &head.list;
    while (before->next != link_of(header))
        before = before->next;
    before->next = link_of(header)->next;
}
