// Package sdb speaks the wire protocol of Mono's soft debugger agent. It knows the packets, and
// nothing of what a debugger does with them.
package sdb

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"corewalk/internal/guard"
)

const (
	handshake  = "DWP-Handshake"
	headerSize = 11
	replyFlag  = 0x80
	// maxPacket is far above the largest reply to anything asked here: the frames of an overflowing stack.
	maxPacket = 64 << 20
	// maxQueued bounds the events that wait. Attaching brings one for each class that has run.
	maxQueued = 1 << 21
)

// The agent answers in the version that its client names. Naming the oldest that is supported
// leaves one dialect to decode, whichever Mono it is.
const majorVersion, minorVersion = 2, 46

// ErrClosed means that the connection has ended, as it does when the program exits.
var ErrClosed = errors.New("the debugger agent closed the connection")

// Conn is a connection to an agent. It is safe for concurrent use. Once the agent has died, stalled
// or sent nonsense, every call returns the same error.
type Conn struct {
	// Runtime is the agent's name for its Mono, such as "mono 6.8.0.105 (Debian …)".
	Runtime string
	// Minor is that of the agent's own protocol version, which dates its Mono.
	Minor int

	peer     net.Conn
	patience time.Duration
	ready    chan struct{}
	done     chan struct{}

	mu      sync.Mutex
	lastID  uint32
	waiting map[uint32]chan packet
	events  []EventSet
	err     error
}

// packet is a reply, whose code is an error, or an event, whose code is its command.
type packet struct {
	id    uint32
	flags byte
	code  uint16
	body  []byte
}

// Open greets the agent at peer, which it then owns. The agent gets patience for each answer.
func Open(peer net.Conn, patience time.Duration) (*Conn, error) {
	if err := greet(peer, patience); err != nil {
		_ = peer.Close()
		return nil, err
	}
	c := &Conn{
		peer: peer, patience: patience, waiting: map[uint32]chan packet{},
		ready: make(chan struct{}, 1), done: make(chan struct{}),
	}
	guard.Go(c.receive)
	if err := c.agreeOnVersion(); err != nil {
		c.Close()
		return nil, err
	}
	guard.Go(c.watch)
	return c, nil
}

func greet(peer net.Conn, patience time.Duration) error {
	if err := peer.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	var n int
	var err error
	greeting := make([]byte, len(handshake))
	for err == nil && n < len(greeting) && string(greeting[:n]) == handshake[:n] {
		var more int
		more, err = peer.Read(greeting[n:])
		n += more
	}
	switch {
	case string(greeting[:n]) != handshake[:n]:
		return fmt.Errorf("this is no Mono debugger agent: it began with %q", greeting[:n])
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("no greeting within %v: this is no Mono debugger agent, or it serves another debugger", patience)
	case err != nil:
		return fmt.Errorf("%w before its greeting", ErrClosed)
	}
	if _, err := io.WriteString(peer, handshake); err != nil {
		return fmt.Errorf("%w during its greeting", ErrClosed)
	}
	return peer.SetDeadline(time.Time{})
}

func (c *Conn) agreeOnVersion() error {
	r := c.call(vmVersion, nil)
	name, major, minor := r.text(), r.int(), r.int()
	if err := r.end(); err != nil {
		return err
	}
	if major != majorVersion || minor < minorVersion {
		return fmt.Errorf("the agent speaks protocol %d.%d, and %d.%d (Mono 5.14) or a later %[3]d.x is needed",
			major, minor, majorVersion, minorVersion)
	}
	c.Runtime, c.Minor = name, minor
	return c.call(vmSetProtocolVersion, args{}.int(majorVersion).int(minorVersion)).end()
}

// watch notices an agent that stalls while nothing is being asked of it.
func (c *Conn) watch() {
	ticker := time.NewTicker(c.patience / 5)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			c.mu.Lock()
			idle := len(c.waiting) == 0
			c.mu.Unlock()
			if idle {
				c.call(vmVersion, nil)
			}
		case <-c.done:
			return
		}
	}
}

func (c *Conn) receive() {
	in := bufio.NewReader(c.peer)
	for {
		p, err := readPacket(in)
		if err == nil {
			err = c.deliver(p)
		}
		if err != nil {
			c.fail(err)
			return
		}
	}
}

func readPacket(in io.Reader) (packet, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return packet{}, ErrClosed
	}
	size := binary.BigEndian.Uint32(header[:])
	p := packet{id: binary.BigEndian.Uint32(header[4:]), flags: header[8], code: binary.BigEndian.Uint16(header[9:])}
	if size < headerSize || size > maxPacket {
		return packet{}, nonsense("a packet of %d bytes", size)
	}
	if p.flags != replyFlag && (p.flags != 0 || command(p.code) != eventComposite) {
		return packet{}, nonsense("a packet that is neither a reply nor an event")
	}
	var body bytes.Buffer // grows with what arrives, not with what was announced
	if _, err := io.CopyN(&body, in, int64(size-headerSize)); err != nil {
		return packet{}, ErrClosed
	}
	p.body = body.Bytes()
	return p, nil
}

func nonsense(format string, args ...any) error {
	return fmt.Errorf("the debugger agent sent nonsense: "+format, args...)
}

func (c *Conn) deliver(p packet) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.flags == replyFlag {
		waiter, asked := c.waiting[p.id]
		if p.id == 0 { // as it exits, Mono 5 answers a Dispose of its own
			return nil
		}
		if !asked {
			return nonsense("a reply to nothing that was asked")
		}
		delete(c.waiting, p.id)
		waiter <- p
		return nil
	}
	set, err := decodeEvents(p.body)
	if err != nil {
		return err
	}
	if len(c.events) == maxQueued {
		return nonsense("an endless stream of events")
	}
	c.events = append(c.events, set)
	c.Wake()
	return nil
}

// call sends a command and waits for its reply. A failure is the reader's error.
func (c *Conn) call(cmd command, body args) *reader {
	reply := make(chan packet, 1)
	c.mu.Lock()
	c.lastID++
	id, err := c.lastID, c.err
	if err == nil {
		c.waiting[id] = reply
	}
	c.mu.Unlock()
	if err != nil {
		return &reader{err: err}
	}

	patience := c.patience
	if cmd == threadFrames { // the agent's time grows with the square of a stack's depth
		patience *= 4
	}
	// Failing closes the socket, which also ends a write that is stuck.
	timeout := time.AfterFunc(patience, func() {
		c.fail(fmt.Errorf("the debugger agent has not answered for %v: its program is frozen, or the network is down", patience))
	})
	defer timeout.Stop()
	header := args{}.int(headerSize + len(body)).int(int(id)).byte(0).byte(byte(cmd >> 8)).byte(byte(cmd))
	_, _ = c.peer.Write(append(header, body...)) // receive reports a broken socket, after the events still in it
	select {
	case p := <-reply:
		return c.readerOf(p)
	case <-c.done:
	}
	select {
	case p := <-reply: // the agent's last word
		return c.readerOf(p)
	default:
		return &reader{err: c.Err()}
	}
}

func (c *Conn) readerOf(p packet) *reader {
	if p.code != 0 {
		return &reader{err: RefusalError(p.code)}
	}
	return &reader{data: p.body, onNonsense: c.fail}
}

func (c *Conn) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.err = err
		_ = c.peer.Close()
		close(c.done)
		c.Wake()
	}
}

// Err returns why the connection has ended, or nil.
func (c *Conn) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Close ends the connection.
func (c *Conn) Close() { c.fail(ErrClosed) }

// Ready receives a value when events have arrived, or the connection has ended.
func (c *Conn) Ready() <-chan struct{} { return c.ready }

// Wake makes Ready receive a value.
func (c *Conn) Wake() {
	select {
	case c.ready <- struct{}{}:
	default:
	}
}

// TakeEvents returns the events that have arrived, oldest first.
func (c *Conn) TakeEvents() []EventSet {
	c.mu.Lock()
	defer c.mu.Unlock()
	events := c.events
	c.events = nil
	return events
}
