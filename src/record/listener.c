#include "record/listener.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

struct error *listener_open(struct listener *listener, int epoll_fd, struct ring_settings *settings)
{
    *listener = (struct listener){.socket_fd = -1, .epoll_fd = epoll_fd};
    uint64_t secrets[2];
    if (getrandom(secrets, sizeof secrets, 0) != sizeof secrets)
        return error_from_errno("cannot get random bytes");
    settings->socket_id = secrets[0];
    settings->token = listener->token = secrets[1];

    // Abstract, so that a child finds it after changing its user, directory or root.
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    ring_socket_name(settings->socket_id, address.sun_path);
    listener->socket_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener->socket_fd < 0 ||
        bind(listener->socket_fd, (struct sockaddr *)&address,
             offsetof(struct sockaddr_un, sun_path) + RING_SOCKET_NAME_SIZE) != 0 ||
        listen(listener->socket_fd, SOMAXCONN) != 0 ||
        epoll_ctl(epoll_fd, EPOLL_CTL_ADD, listener->socket_fd,
                  &(struct epoll_event){.events = EPOLLIN}) != 0)
        return error_from_errno("cannot open a socket for the profiled program");
    return NULL;
}

enum reception {
    NOT_YET,
    REFUSED,
    ARRIVED
};

static enum reception receive(const struct listener *listener, int fd, struct arrival *arrival)
{
    struct ring_hello hello;
    union {
        struct cmsghdr header;
        char bytes[CMSG_LEN(sizeof(int))]; // no room for a second descriptor
    } control;
    struct iovec part = {&hello, sizeof hello};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control.bytes};
    ssize_t size = recvmsg(fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0)
        return errno == EAGAIN ? NOT_YET : REFUSED;

    *arrival = (struct arrival){.ring_fd = -1};
    if (CMSG_FIRSTHDR(&message) && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&arrival->ring_fd, CMSG_DATA(&control.header), sizeof(int));
    struct ucred peer;
    if (size != sizeof hello || hello.token != listener->token ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0) {
        cleanup_close(&arrival->ring_fd);
        return REFUSED;
    }
    // The client's own numbers mean something only if it shares our namespace.
    arrival->pid = hello.sender_pid == peer.pid ? hello.owner_pid : peer.pid;
    arrival->flags = hello.flags;
    arrival->has_other_protocol = hello.protocol != RING_PROTOCOL;
    memcpy(arrival->name, hello.name, sizeof arrival->name - 1);
    return ARRIVED;
}

static bool accept_one(struct listener *listener)
{
    int fd = accept4(listener->socket_fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return false;
    epoll_ctl(listener->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
    VECTOR_PUSH(&listener->waiting, fd);
    return true;
}

bool listener_next(struct listener *listener, struct arrival *arrival)
{
    do {
        for (size_t i = 0; i < listener->waiting.count;) {
            int *fd = &listener->waiting.items[i];
            enum reception reception = receive(listener, *fd, arrival);
            if (reception == NOT_YET) {
                i++;
                continue;
            }
            // A dump's writer may hold a copy, which would keep it watched.
            epoll_ctl(listener->epoll_fd, EPOLL_CTL_DEL, *fd, NULL);
            close(*fd);
            memmove(fd, fd + 1, (--listener->waiting.count - i) * sizeof *fd);
            if (reception == ARRIVED)
                return true;
        }
    } while (accept_one(listener));
    return false;
}

void listener_close(struct listener *listener)
{
    VECTOR_EACH (fd, &listener->waiting)
        close(*fd);
    VECTOR_FREE(&listener->waiting);
    cleanup_close(&listener->socket_fd);
    listener->socket_fd = -1;
}
