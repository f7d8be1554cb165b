package cxx

import (
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/fatal/scene"
)

// The classes of exceptions. The last byte is 1 in one that std::rethrow_exception has thrown, which only points to the object.
const (
	classGNU  = 0x474e5543432b2b00 // GNUCC++
	classLLVM = 0x434c4e47432b2b00 // CLNGC++
)

// exception is one that was thrown.
type exception struct {
	object   mem.Addr
	typeInfo typeInfo
	// handlers counts the catch clauses that have it.
	handlers         int32
	terminateHandler mem.Addr
	// stopsAt is the stack pointer of the frame at which the unwinder found that it would be caught or stopped.
	stopsAt mem.Addr
}

// header is the layout of __cxa_exception. Its fields begin with the type, and it ends with an
// _Unwind_Exception, which the object follows.
type header struct{ word, unwind, size mem.Offset }

func headerOf(word mem.Offset) header {
	unwind := mem.Addr(9*word + 8).AlignUp(2 * word)
	return header{word, unwind.Sub(0), (unwind + 8).Add(3 * word).AlignUp(2 * word).Sub(0)}
}

// readException returns nil unless the fields of a __cxa_exception begin at addr.
func readException(memory *mem.Memory, addr mem.Addr) *exception {
	r, h := memory.Reader(), headerOf(memory.WordSize)
	class := r.U64(addr.Add(h.unwind))
	if class&^1 != classGNU && class&^1 != classLLVM {
		return nil
	}
	e := &exception{
		object: addr.Add(h.size), terminateHandler: r.Ptr(addr.Add(3 * h.word)), handlers: r.I32(addr.Add(5 * h.word)),
		stopsAt: r.Ptr(addr.Add(h.unwind + 8 + 2*h.word)),
	}
	switch class {
	case classGNU + 1:
		e.object = r.Ptr(addr)
	case classLLVM + 1:
		e.object = r.Ptr(addr.Add(-h.word))
	}
	e.typeInfo = typeInfo{memory, r.Ptr(e.object.Add(-h.size))}
	if r.Err() != nil || e.typeInfo.mangled() == "" {
		return nil
	}
	return e
}

// caughtException returns the thread's current exception, or nil. std::terminate catches the one that it is called for.
// The runtime of a given frame notes it in a variable of the thread, which nothing else there looks like.
func caughtException(s *scene.Scene, frame int) (*exception, error) {
	const mostSearched = 1 << 16
	module, thread, word := s.Module(frame), s.Crash.Stack.Thread, s.CPU.WordSize
	if module == nil {
		return nil, &mem.Fault{Addr: s.Frames[frame].Regs.PC}
	}
	variables, err := s.ThreadLocals(thread, module)
	if err != nil {
		return nil, err
	}
	// libc++abi is mostly built to keep its variables in a block, under a key.
	places, err := s.ThreadKeys(thread)
	if variables.Size() > 0 {
		start := variables.Start.AlignUp(word)
		count := min(variables.End.Sub(start)/word, mostSearched)
		_, err = s.Memory.Slots(start, int(count))
		for i := range count {
			places = append(places, start.Add(i*word))
		}
	}
	for _, slot := range slices.Backward(places) {
		value, _ := s.Memory.Search().Ptr(slot)
		for _, addr := range []mem.Addr{value, value.Add(2 * word)} { // libc++abi begins with two more words
			if e := readException(s.Memory.Search(), addr); e != nil && e.handlers != 0 && s.KeepPointer(slot) {
				return readException(s.Memory.Metadata(), addr), nil
			}
		}
	}
	return nil, err
}

// exceptionInFlight returns the exception for which a frame was being unwound, or nil. Up to GCC 13, a noexcept
// function may call std::terminate without catching it. Only what the unwinder left on the stack leads to it.
func exceptionInFlight(s *scene.Scene, frame int) *exception {
	unwind := headerOf(s.CPU.WordSize).unwind
	for slot, value := range s.Leftovers(frame) {
		addr := value.Add(-unwind)
		// libstdc++ leaves the count of an exception that it frees at 1.
		if e := readException(s.Memory.Search(), addr); e != nil && e.handlers == 0 && s.FrameAt(e.stopsAt) >= frame &&
			s.Memory.Search().Reader().U64(value)&^1 == classGNU && s.KeepPointer(slot) {
			return readException(s.Memory.Metadata(), addr)
		}
	}
	return nil
}

func (e *exception) describe(s *scene.Scene) *model.Failure {
	failure := &model.Failure{Kind: model.FailureException, Type: e.typeInfo.name()}
	r := s.Memory.Metadata().Reader()
	sizes := map[string]mem.Offset{"short": 2, "int": 4, "long": s.CPU.WordSize, "long long": 8}
	switch name, unsigned := strings.CutPrefix(failure.Type, "unsigned "); {
	case sizes[name] != 0 && unsigned:
		failure.Value = strconv.FormatUint(r.Uint(e.object, sizes[name]), 10)
	case sizes[name] != 0:
		failure.Value = strconv.FormatInt(r.Int(e.object, sizes[name]), 10)
	case name == "char const*", name == "char*":
		failure.Text = s.CString(r.Ptr(e.object))
	case name == "std::string":
		failure.Text = s.CString(charactersOf(s, e))
	default:
		if base, found := e.typeInfo.findBase("St9exception", e.object); found {
			failure.Text = s.CString(whatOf(s, base))
		}
	}
	if r.Err() != nil {
		failure.Text, failure.Value = "", ""
	}
	return failure
}

// charactersOf returns where those of a thrown string lie.
func charactersOf(s *scene.Scene, e *exception) mem.Addr {
	if !e.typeInfo.isOfLLVM() {
		return s.Memory.Metadata().Reader().Ptr(e.object)
	}
	// A short string follows its first byte, whose lowest bit marks a long one.
	r := s.Memory.Metadata().Reader()
	if r.U8(e.object)&1 == 0 {
		return e.object + 1
	}
	return r.Ptr(e.object.Add(2 * s.CPU.WordSize))
}

// whatOf returns the result of a std::exception's what(), or zero if that can't be proved.
func whatOf(s *scene.Scene, object mem.Addr) mem.Addr {
	r, word := s.Memory.Metadata().Reader(), s.CPU.WordSize
	what := r.Ptr(r.Ptr(object).Add(2 * word)) // after the two destructors
	if _, ok := s.CPU.Result(s.Memory.Search(), what, object); ok {
		text, _ := s.CPU.Result(s.Memory.Metadata(), what, object)
		return text
	}
	if module := s.ModuleAt(what); module != nil {
		if symbol, _ := module.SymbolAt(what); symbol.Name == "_ZNKSt13runtime_error4whatEv" || symbol.Name == "_ZNKSt11logic_error4whatEv" {
			return r.Ptr(object.Add(word))
		}
	}
	return 0
}
