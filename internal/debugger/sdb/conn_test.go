package sdb

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func reply(id uint32, code uint16, body args) []byte {
	return append(args{}.int(headerSize+len(body)).int(int(id)).byte(replyFlag).byte(byte(code>>8)).byte(byte(code)), body...)
}

func event(body args) []byte {
	return append(args{}.int(headerSize+len(body)).int(1).byte(0).byte(64).byte(100), body...)
}

// agent plays one that speaks the given version, and answers everything after that with misbehave.
func agent(minor int, misbehave func(peer net.Conn, id uint32)) func(net.Conn) {
	return func(peer net.Conn) {
		_, _ = io.WriteString(peer, handshake)
		_, _ = io.ReadFull(peer, make([]byte, len(handshake)))
		for header := make([]byte, headerSize); ; {
			if _, err := io.ReadFull(peer, header); err != nil {
				return
			}
			_, _ = io.CopyN(io.Discard, peer, int64(binary.BigEndian.Uint32(header))-headerSize)
			switch id := binary.BigEndian.Uint32(header[4:]); command(binary.BigEndian.Uint16(header[9:])) {
			case vmVersion:
				_, _ = peer.Write(reply(id, 0, args{}.text("mono 6").int(2).int(minor)))
			case vmSetProtocolVersion:
				_, _ = peer.Write(reply(id, 0, nil))
			default:
				misbehave(peer, id)
			}
		}
	}
}

func sending(data []byte) func(net.Conn) {
	return agent(57, func(peer net.Conn, _ uint32) { _, _ = peer.Write(data) })
}

func answering(code uint16, body args) func(net.Conn) {
	return agent(57, func(peer net.Conn, id uint32) { _, _ = peer.Write(reply(id, code, body)) })
}

func open(t *testing.T, play func(net.Conn)) (*Conn, error) {
	t.Helper()
	ours, theirs := net.Pipe()
	t.Cleanup(func() { _ = theirs.Close() })
	go play(theirs)
	return Open(ours, time.Minute)
}

func TestABadPeerGivesAClearError(t *testing.T) {
	for name, c := range map[string]struct {
		play func(net.Conn)
		want string
	}{
		"silent":            {func(net.Conn) {}, "no greeting"},
		"another service":   {func(peer net.Conn) { _, _ = io.WriteString(peer, "SSH-2.0\r\n") }, `no Mono debugger agent: it began with "S`},
		"hangs up":          {func(peer net.Conn) { _ = peer.Close() }, "closed the connection"},
		"too old":           {agent(45, nil), "protocol 2.45"},
		"stalls":            {agent(57, func(net.Conn, uint32) {}), "has not answered"},
		"stalls in a reply": {sending(reply(3, 0, make(args, 100))[:50]), "has not answered"},
		"dies":              {agent(57, func(peer net.Conn, _ uint32) { _ = peer.Close() }), "closed the connection"},
		"huge packet":       {sending(bytes.Repeat([]byte{0xff}, 32)), "nonsense: a packet of 4294967295 bytes"},
		"tiny packet":       {sending(make([]byte, 32)), "nonsense: a packet of 0 bytes"},
		"stray reply":       {sending(reply(999, 0, nil)), "nonsense: a reply to nothing"},
		"unknown event":     {sending(event(args{2}.int(1).byte(99).int(0).int(0))), "nonsense: an event of kind 99"},
		"empty event":       {sending(event(args{2}.int(0))), "nonsense: an empty set"},
		"short reply":       {answering(0, nil), "nonsense: a packet that ends early"},
		"endless list":      {answering(0, args{}.int(1<<30)), "nonsense: a list of"},
	} {
		t.Run(name, func(t *testing.T) {
			// Here the clock moves only when all is blocked, so a busy machine runs out of no patience.
			synctest.Test(t, func(t *testing.T) {
				conn, err := open(t, c.play)
				if err == nil {
					_, err = conn.Threads()
					if again := conn.Resume(); !errors.Is(again, err) {
						t.Errorf("the next call gives %v", again)
					}
				}
				if err == nil || !strings.Contains(err.Error(), c.want) {
					t.Errorf("got %v, want an error with %q", err, c.want)
				}
			})
		})
	}
}

func TestARefusalLeavesTheConnection(t *testing.T) {
	conn, err := open(t, answering(uint16(ErrUnloaded), nil))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := conn.Type(1); !errors.Is(err, ErrUnloaded) || conn.Err() != nil {
		t.Errorf("got %v, and the connection has %v", err, conn.Err())
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(args{2}.int(1).byte(byte(Breakpoint)).int(1).int(2).int(3).long(4)))
	f.Add([]byte(args{0x11, 0}.int(5).int(2).byte(8).int(1).byte(0xf0)))
	f.Add([]byte(append(args{}.int(9).int(1).text("a.cs"), make(args, 16)...).int(1).int(0).int(7).int(0).int(1).int(7).int(2)))
	f.Add(event(args{0}.int(1).byte(byte(VMDeath)).int(0).int(0).int(3)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if set, err := decodeEvents(data); err == nil && len(set.Events) == 0 {
			t.Error("an empty set was accepted")
		}
		if p, err := readPacket(bytes.NewReader(data)); err == nil && len(p.body) > len(data) {
			t.Error("a packet is longer than its input")
		}
		(&reader{data: data}).value(0)
		(&reader{data: data}).code()
		(&reader{data: data}).locals()
		(&reader{data: data}).typeInfo()
	})
}
