package code

import (
	"errors"
	"slices"
	"sort"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type interpreterLayout struct {
	Queue       mem.Addr   `vm:"AbstractInterpreter::_code"`
	Buffer      mem.Offset `vm:"StubQueue::_stub_buffer"`
	Used        mem.Offset `vm:"StubQueue::_queue_end"`
	HeaderSize  mem.Offset `vm:"sizeof InterpreterCodelet"`
	Size        mem.Offset `vm:"InterpreterCodelet::_size"`
	Description mem.Offset `vm:"InterpreterCodelet::_description"`
}

// Interpreter is the template interpreter: machine code that the VM generates as it starts.
type Interpreter struct {
	mem.Range
	codelets []Codelet
}

// Codelet is a piece of the interpreter, such as one bytecode or one kind of method entry.
type Codelet struct {
	mem.Range
	Name string
}

// IsMethodEntry reports whether the codelet starts a call, and so builds the frame if there is one.
func (c *Codelet) IsMethodEntry() bool { return strings.Contains(c.Name, "method entry point") }

// IsReturnEntry reports whether calls return to this codelet, or deoptimized frames resume in it.
func (c *Codelet) IsReturnEntry() bool {
	return strings.HasSuffix(c.Name, "return entry points") || c.Name == "deoptimization entry points"
}

func readInterpreter(tables *vmstructs.Tables) (Interpreter, error) {
	r := tables.Memory.Metadata().Reader()
	l := vmstructs.LayoutOf[interpreterLayout](r, tables)
	alignment, err := tables.Flags.Number("CodeEntryAlignment")
	r.Fail(err)
	queue := r.Ptr(l.Queue)
	if queue == 0 { // the VM died while it started
		return Interpreter{}, r.Err()
	}
	interpreter := Interpreter{Range: mem.Span(r.Ptr(queue.Add(l.Buffer)), mem.Offset(r.I32(queue.Add(l.Used))))}
	for header := interpreter.Start; header < interpreter.End && r.Err() == nil; {
		size := mem.Offset(r.I32(header.Add(l.Size)))
		if size < l.HeaderSize || interpreter.Size() > maxBlobSize {
			r.Fail(errors.New("its list of codelets is damaged"))
		}
		interpreter.codelets = append(interpreter.codelets, Codelet{
			Range: mem.Range{Start: header.Add(l.HeaderSize).AlignUp(mem.Offset(max(alignment, 1))), End: header.Add(size)},
			Name:  r.CString(r.Ptr(header.Add(l.Description)), maxBlobName),
		})
		header = header.Add(size)
	}
	return interpreter, r.Err()
}

// OwnBytecodes names the opcodes that follow those of the specification, since the codelets are in that order.
func (in *Interpreter) OwnBytecodes() []string {
	var names []string
	if last := slices.IndexFunc(in.codelets, func(c Codelet) bool { return c.Name == "breakpoint" }); last >= 0 {
		for _, codelet := range in.codelets[last+1:] {
			names = append(names, codelet.Name)
		}
	}
	return names
}

// CodeletAt returns the codelet that holds pc, or nil.
func (in *Interpreter) CodeletAt(pc mem.Addr) *Codelet {
	i := sort.Search(len(in.codelets), func(i int) bool { return in.codelets[i].End > pc })
	if i < len(in.codelets) && in.codelets[i].Contains(pc) {
		return &in.codelets[i]
	}
	return nil
}
