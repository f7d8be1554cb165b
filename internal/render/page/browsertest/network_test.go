package browsertest

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"corewalk/internal/testbed"
)

// network is a network namespace that has only loopback, for a browser to run in. A socket stays in the namespace
// where it was made, so the tests reach in with sockets that a copy of this program makes there.
type network struct {
	// enter is the start of a command that runs in it.
	enter     []string
	maker     *net.UnixConn
	forwarded map[netip.AddrPort]bool
}

const socketMakerVariable = "COREWALK_SOCKET_MAKER"

func TestMain(m *testing.M) {
	if os.Getenv(socketMakerVariable) != "" {
		makeSockets()
		return
	}
	m.Run()
}

// makeSockets answers each byte on its standard input with a new socket, until the test closes that or dies.
func makeSockets() {
	for request := []byte{0}; ; {
		if _, err := os.Stdin.Read(request); err != nil {
			return
		}
		socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
		if err != nil || syscall.Sendmsg(syscall.Stdin, request, syscall.UnixRights(socket), nil, 0) != nil {
			return
		}
		_ = syscall.Close(socket)
	}
}

func newNetwork(t *testing.T) *network {
	t.Helper()
	unshare := []string{testbed.Tool(t, "util-linux", "unshare"), "--net"}
	enter := []string{testbed.Tool(t, "util-linux", "nsenter"), "--net"}
	if os.Getuid() != 0 {
		unshare = append(unshare, "--map-current-user", "--keep-caps")
		enter = append(enter, "--user", "--preserve-credentials")
	}
	if output, err := command(t, append(unshare, "true")).CombinedOutput(); err != nil {
		testbed.Skip(t, "network namespace", fmt.Sprintf("%v: %s", err, output))
	}
	self, err := os.Executable()
	must(t, err)
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	must(t, err)
	ours, theirs := os.NewFile(uintptr(ends[0]), "ours"), os.NewFile(uintptr(ends[1]), "theirs")
	maker := command(t, append(unshare, "/bin/sh", "-ec", `"$0" link set lo up; exec "$1"`, testbed.Tool(t, "iproute2", "/bin/ip"), self))
	maker.Env, maker.Stdin, maker.Stderr = append(os.Environ(), socketMakerVariable+"=1"), theirs, os.Stderr
	must(t, maker.Start())
	conn, err := net.FileConn(ours)
	must(t, errors.Join(err, ours.Close(), theirs.Close()))
	t.Cleanup(func() { _, _ = conn.Close(), maker.Wait() })

	n := &network{append(enter, "--target", strconv.Itoa(maker.Process.Pid)), conn.(*net.UnixConn), map[netip.AddrPort]bool{}}
	probe, err := n.socket() // before its first answer, the maker may still be in our namespace
	must(t, err)
	must(t, probe.Close())
	return n
}

func command(t *testing.T, words []string) *exec.Cmd {
	return exec.CommandContext(t.Context(), words[0], words[1:]...)
}

// confine has a command run in the namespace, and end with the tests.
func (n *network) confine(cmd *exec.Cmd) {
	cmd.Path, cmd.Args = n.enter[0], slices.Concat(n.enter, []string{cmd.Path}, cmd.Args[1:])
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

func (n *network) socket() (*os.File, error) {
	control := make([]byte, syscall.CmsgSpace(4))
	if _, err := n.maker.Write([]byte{0}); err != nil {
		return nil, err
	}
	_, size, _, _, err := n.maker.ReadMsgUnix([]byte{0}, control)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if len(messages) == 0 {
		return nil, errors.Join(errors.New("no socket came from the namespace"), err)
	}
	sockets, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(sockets[0]), "socket"), nil
}

func sockaddr(address netip.AddrPort) syscall.Sockaddr {
	return &syscall.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
}

// dial connects to an address in the namespace.
func (n *network) dial(address netip.AddrPort) (net.Conn, error) {
	socket, err := n.socket()
	if err != nil {
		return nil, err
	}
	defer func() { _ = socket.Close() }()
	if err := syscall.Connect(int(socket.Fd()), sockaddr(address)); err != nil {
		return nil, err
	}
	return net.FileConn(socket)
}

// forward makes a server on our loopback answer at the same address in the namespace, until the test ends.
func (n *network) forward(t *testing.T, server netip.AddrPort) {
	t.Helper()
	if n.forwarded[server] {
		return
	}
	socket, err := n.socket()
	must(t, err)
	fd := int(socket.Fd())
	must(t, errors.Join(syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1), syscall.Bind(fd, sockaddr(server)), syscall.Listen(fd, syscall.SOMAXCONN)))
	listener, err := net.FileListener(socket)
	must(t, errors.Join(err, socket.Close()))
	n.forwarded[server] = true
	t.Cleanup(func() {
		delete(n.forwarded, server)
		_ = listener.Close()
	})
	go func() {
		for inner, err := listener.Accept(); err == nil; inner, err = listener.Accept() {
			go relay(inner, server)
		}
	}()
}

func relay(inner net.Conn, server netip.AddrPort) {
	defer func() { _ = inner.Close() }()
	outer, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(server))
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(outer, inner)
		_ = outer.Close()
	}()
	_, _ = io.Copy(inner, outer)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
