#include "client/connect.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "client/settings.h"
#include "client/system_x86_64.h"

int connect_create_ring(uint64_t size)
{
    // Growing a file past this limit raises SIGXFSZ, which would kill the program.
    struct rlimit limit = {0};
    if (SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit) == 0 && limit.rlim_cur < size)
        return -1;
    int fd = (int)SYSTEM_CALL(SYS_memfd_create, "trueprof", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -1;
    if (SYSTEM_CALL(SYS_ftruncate, fd, size) == 0 &&
        SYSTEM_CALL(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0)
        return fd;
    SYSTEM_CALL(SYS_close, fd);
    return -1;
}

static int open_socket(void)
{
    int fd = (int)SYSTEM_CALL(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    // Connecting waits only if a stopped collector has let thousands of processes queue up.
    struct timeval timeout = {.tv_usec = 200000};
    SYSTEM_CALL(SYS_setsockopt, fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    ring_socket_name(client_settings.socket_id, address.sun_path);
    size_t address_size = offsetof(struct sockaddr_un, sun_path) + RING_SOCKET_NAME_SIZE;
    long result = SYSTEM_CALL(SYS_connect, fd, &address, address_size);
    if (result == 0)
        return fd;
    SYSTEM_CALL(SYS_close, fd);
    return (int)result;
}

bool connect_is_refused(void)
{
    int fd = open_socket();
    if (fd >= 0)
        SYSTEM_CALL(SYS_close, fd);
    return fd == -ECONNREFUSED;
}

static bool send_hello(int socket_fd, struct ring_hello *hello, int ring_fd)
{
    union {
        struct cmsghdr header;
        int words[CMSG_SPACE(sizeof(int)) / sizeof(int)];
    } control = {.words = {0}};
    control.header.cmsg_len = CMSG_LEN(sizeof(int));
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    control.words[CMSG_LEN(0) / sizeof(int)] = ring_fd;

    struct iovec part = {hello, sizeof *hello};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    if (ring_fd >= 0) {
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    return SYSTEM_CALL(SYS_sendmsg, socket_fd, &message, MSG_NOSIGNAL) == sizeof *hello;
}

void *connect_to_collector(uint64_t size, uint32_t hello_flags, int owner_pid)
{
    int socket_fd = open_socket();
    if (socket_fd < 0)
        return NULL;
    int ring_fd = connect_create_ring(size);
    void *ring = ring_fd < 0 ? NULL : system_map(size, ring_fd);

    struct ring_hello hello = {
        .token = client_settings.token,
        .protocol = RING_PROTOCOL,
        .flags = hello_flags | (ring ? 0 : RING_HELLO_RING_UNAVAILABLE),
        .owner_pid = owner_pid,
        .sender_pid = (int)SYSTEM_CALL(SYS_getpid),
    };
    SYSTEM_CALL(SYS_prctl, PR_GET_NAME, hello.name);
    if (!send_hello(socket_fd, &hello, ring ? ring_fd : -1) && ring) {
        SYSTEM_CALL(SYS_munmap, ring, size);
        ring = NULL;
    }
    if (ring_fd >= 0)
        SYSTEM_CALL(SYS_close, ring_fd);
    SYSTEM_CALL(SYS_close, socket_fd);
    return ring;
}
