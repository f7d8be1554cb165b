package sdb

import (
	"cmp"
	"encoding/binary"
	"fmt"
)

// The agent's names for things in the program. Zero is none. Those of assemblies, modules, types,
// methods and fields also name an AppDomain, so one method can have several.
type (
	// ObjectID names an object, which may be a thread.
	ObjectID int32
	// DomainID names an AppDomain.
	DomainID int32
	// AssemblyID names an assembly.
	AssemblyID int32
	// ModuleID names a module.
	ModuleID int32
	// TypeID names a type.
	TypeID int32
	// MethodID names a method.
	MethodID int32
	// FieldID names a field.
	FieldID int32
	// FrameID names a frame, until its thread resumes.
	FrameID int32
	// RequestID names a request for events.
	RequestID int32
)

// command is a command set in the high byte, and a command in the low one.
type command uint16

const (
	vmVersion            command = 1<<8 | 1
	vmAllThreads         command = 1<<8 | 2
	vmSuspend            command = 1<<8 | 3
	vmResume             command = 1<<8 | 4
	vmDispose            command = 1<<8 | 6
	vmSetProtocolVersion command = 1<<8 | 8
	objectType           command = 9<<8 | 1
	objectValues         command = 9<<8 | 2
	objectAddress        command = 9<<8 | 4
	stringLength         command = 10<<8 | 2
	stringChars          command = 10<<8 | 3
	threadFrames         command = 11<<8 | 1
	threadName           command = 11<<8 | 2
	threadState          command = 11<<8 | 3
	arrayLength          command = 13<<8 | 1
	arrayValues          command = 13<<8 | 2
	requestSet           command = 15<<8 | 1
	requestClear         command = 15<<8 | 2
	frameValues          command = 16<<8 | 1
	frameThis            command = 16<<8 | 2
	frameDomain          command = 16<<8 | 4
	domainAssemblies     command = 20<<8 | 3
	assemblyLocation     command = 21<<8 | 1
	assemblyModule       command = 21<<8 | 3
	assemblyType         command = 21<<8 | 5
	methodName           command = 22<<8 | 1
	methodType           command = 22<<8 | 2
	methodDebugInfo      command = 22<<8 | 3
	methodParams         command = 22<<8 | 4
	methodLocals         command = 22<<8 | 5
	methodInfo           command = 22<<8 | 6
	methodBody           command = 22<<8 | 7
	typeInfo             command = 23<<8 | 1
	typeMethods          command = 23<<8 | 2
	typeFields           command = 23<<8 | 3
	typeValues           command = 23<<8 | 4
	typeSourceFiles      command = 23<<8 | 13
	typeValuesOfThread   command = 23<<8 | 14
	typeIsInitialized    command = 23<<8 | 18
	moduleInfo           command = 24<<8 | 1
	eventComposite       command = 64<<8 | 100
)

// RefusalError is the agent's reason for not doing something. The connection is still good.
type RefusalError uint16

// The refusals that callers tell apart.
const (
	ErrInvalidFrame RefusalError = 30
	ErrNotSuspended RefusalError = 101
	ErrUnloaded     RefusalError = 103
)

// refusals words those that the commands of this package can meet. The numbers are the agent's ErrorCode.
var refusals = map[RefusalError]string{
	20:              "the object is out of reach: collected, or behind a proxy",
	25:              "Mono can't read this field",
	ErrInvalidFrame: "the frame is gone",
	100:             "this Mono can't do that",
	ErrNotSuspended: "the thread is still running",
	102:             "Mono refused the request",
	ErrUnloaded:     "its AppDomain has been unloaded",
	105:             "Mono keeps no variables for this frame",
	106:             "Mono can't stop at this place",
	200:             "Mono can't load the type",
}

func (r RefusalError) Error() string {
	return cmp.Or(refusals[r], fmt.Sprintf("the debugger agent gave error %d", uint16(r)))
}

// args is the body of a command.
type args []byte

func (a args) byte(v byte) args   { return append(a, v) }
func (a args) int(v int) args     { return binary.BigEndian.AppendUint32(a, uint32(v)) }
func (a args) long(v int) args    { return binary.BigEndian.AppendUint64(a, uint64(v)) }
func (a args) text(v string) args { return append(a.int(len(v)), v...) }

func (a args) flag(v bool) args {
	if v {
		return a.byte(1)
	}
	return a.byte(0)
}

// about starts the body of a command with its subject.
func about[ID ~int32](id ID) args { return args{}.int(int(id)) }

// reader decodes a body. After a failure it reads zeros, and end returns the error.
type reader struct {
	data       []byte
	err        error
	onNonsense func(error)
}

func (r *reader) failf(format string, args ...any) {
	if r.err != nil {
		return
	}
	r.data, r.err = nil, nonsense(format, args...)
	if r.onNonsense != nil {
		r.onNonsense(r.err)
	}
}

func (r *reader) end() error { return r.err }

func (r *reader) fixed(size int) []byte {
	if size > len(r.data) {
		r.failf("a packet that ends early")
		return make([]byte, size)
	}
	taken := r.data[:size]
	r.data = r.data[size:]
	return taken
}

func (r *reader) byte() byte    { return r.fixed(1)[0] }
func (r *reader) short() uint16 { return binary.BigEndian.Uint16(r.fixed(2)) }
func (r *reader) int() int      { return int(int32(binary.BigEndian.Uint32(r.fixed(4)))) }
func (r *reader) long() int64   { return int64(binary.BigEndian.Uint64(r.fixed(8))) }
func (r *reader) text() string  { return string(r.fixed(r.count(1))) }

// count reads the length of a list whose items take at least size bytes each.
func (r *reader) count(size int) int {
	n := r.int()
	if n < 0 || n > len(r.data)/size {
		r.failf("a list of %d items in %d bytes", n, len(r.data))
		return 0
	}
	return n
}

func readID[ID ~int32](r *reader) ID { return ID(r.int()) }

func readList[ID ~int32](r *reader) []ID {
	ids := make([]ID, r.count(4))
	for i := range ids {
		ids[i] = ID(r.int())
	}
	return ids
}

// ask sends a command, and decodes its reply.
func ask[T any](c *Conn, cmd command, body args, decode func(*reader) T) (T, error) {
	r := c.call(cmd, body)
	return decode(r), r.end()
}
