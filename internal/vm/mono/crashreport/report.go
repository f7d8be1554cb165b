// Package crashreport reads what Mono writes as it crashes: the file mono_crash.*.json, and the text on its console.
package crashreport

import (
	"strconv"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/cil/resolve"
	"corewalk/internal/mem"
)

// Report is a mono_crash.*.json file.
type Report struct {
	// Configuration says how Mono was built, and Memory what it had counted, each by the report's own keys.
	Configuration, Memory map[string]string
	Threads               []Thread
	// Cut says that the text ends before the report does.
	Cut bool
}

// Thread is a thread that was attached to the runtime.
type Thread struct {
	Name    string
	Crashed bool
	// Handle is the C library's name for it, and Record the address of the runtime's. The report has no other id.
	Handle string
	Record mem.Addr
	// PC is where the thread was interrupted. It is nil if the report does not say.
	PC *mem.Addr
	// Managed is the runtime's own walk from there, and Unmanaged the C library's from within the handler.
	Managed, Unmanaged []Frame
	// Exceptions lists the one that was reported, and then those inside it.
	Exceptions []Exception
	// Trouble is Mono's reason for ending the walk early.
	Trouble string
	// Cut says that the text ends before all of Managed.
	Cut bool
}

// Exception is one that a host has had Mono report.
type Exception struct {
	Type   string
	Frames []Frame
}

// Frame is a managed frame, or else a native one.
type Frame struct {
	Method
	Module string
	// Address and Symbol are a native frame's. Both are mostly empty.
	Address mem.Addr
	Symbol  string
}

// Method is the identity of a managed frame, as the report spells it.
type Method struct{ GUID, Token, ILOffset string }

// IsManaged reports whether the frame runs a method, which may be a wrapper.
func (f Frame) IsManaged() bool { return f.GUID != "" }

// Query reports whether the frame is in a method of an assembly. Caller says that it is not the youngest.
func (m Method) Query(caller bool) (f resolve.Frame, ok bool) {
	mvid, guidErr := cil.ParseGUID(m.GUID)
	token, tokenErr := strconv.ParseUint(m.Token, 0, 32)
	f = resolve.Frame{MVID: mvid, Token: cil.Token(token), Offset: -1, Caller: caller}
	if offset, err := strconv.ParseUint(m.ILOffset, 0, 31); err == nil { // 0xffffffff stands for none
		f.Offset = int(offset)
	}
	return f, guidErr == nil && tokenErr == nil && f.Token.Table() == cil.TableMethodDef
}

// Queries returns the query for each frame of a stack, or nil for one that is in no method of an assembly.
func Queries(frames []Frame) []*resolve.Frame {
	queries, caller := make([]*resolve.Frame, len(frames)), false
	for i, frame := range frames {
		if query, ok := frame.Query(caller); ok {
			queries[i] = &query
		}
		caller = caller || frame.IsManaged()
	}
	return queries
}

// Parse reads as much of a report as there is. It takes one that is no valid JSON: Mono does not escape the names of
// threads, and a pasted report may be cut, or have a prefix on each line.
func Parse(text []byte) *Report {
	root := scan(text)
	report := &Report{Configuration: root.first("configuration").values, Memory: root.first("memory").values, Cut: !root.closed}
	for _, t := range root.children["threads"] {
		thread := Thread{
			Name: t.values["thread_name"], Crashed: t.values["crashed"] == "true", Handle: t.values["native_thread_id"], Trouble: t.values["dumping_error"],
			Managed: framesOf(t, "managed_frames"), Unmanaged: framesOf(t, "unmanaged_frames"), Cut: !t.closed && t.list != "unmanaged_frames",
		}
		thread.Record, _ = parseAddress(t.values["thread_info_addr"])
		if pc, ok := parseAddress(t.first("ctx").values["IP"]); ok {
			thread.PC = &pc
		}
		for _, e := range t.children["exceptions"] {
			thread.Exceptions = append(thread.Exceptions, Exception{e.values["type"], framesOf(e, "managed_frames")})
		}
		report.Threads = append(report.Threads, thread)
	}
	return report
}

func framesOf(owner *object, list string) (frames []Frame) {
	for _, f := range owner.children[list] {
		if !f.closed {
			break
		}
		v := f.values
		frame := Frame{Method: Method{v["guid"], v["token"], v["il_offset"]}, Module: v["filename"] + v["native_module"], Symbol: v["unmanaged_name"]}
		frame.Address, _ = parseAddress(v["native_address"])
		frames = append(frames, frame)
	}
	return frames
}

// parseAddress reads what printf makes of %p.
func parseAddress(text string) (mem.Addr, bool) {
	value, err := strconv.ParseUint(strings.TrimPrefix(text, "0x"), 16, 64)
	return mem.Addr(value), err == nil || text == "(nil)"
}
