package hserr

import (
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Place implements vm.LogDetails.
func (l *Log) Place(addr mem.Addr) (model.Place, bool) {
	for _, find := range []func(mem.Addr) (model.Place, bool){l.threadPlace, l.explainedPlace, l.spacePlace} {
		if place, found := find(addr); found {
			return place, true
		}
	}
	return model.Place{}, false
}

func (l *Log) threadPlace(addr mem.Addr) (place model.Place, found bool) {
	threads := []*loggedThread{l.currentThread()}
	for _, line := range l.lines.after("Java Threads:") {
		if record, rest, ok := cutHex(strings.TrimLeft(line, "=> \t")); ok && strings.Contains(rest, "id=") {
			threads = append(threads, readThread(record, strings.TrimSpace(rest)))
		} else if hasWords(line, "VM state:") {
			break
		}
	}
	for _, thread := range threads {
		switch {
		case addr != 0 && addr == thread.Address:
			place = model.Place{Kind: model.PlaceThread, Summary: "the runtime's record of the thread " + thread.Label(), Start: addr}
		case thread.stack.Contains(addr):
			place = model.PlaceIn(model.PlaceStack, thread.stack, addr, "the stack of "+thread.Label())
		default:
			continue
		}
		place.Thread = new(thread.Ref())
		return place, true
	}
	return place, false
}

// explainedPlace takes what the JVM says of the values in registers and on the stack, such as "R11=0xffd1d5a0 is an oop: java.lang.Class".
// The lines after that have the object's contents, and are never read.
func (l *Log) explainedPlace(addr mem.Addr) (model.Place, bool) {
	section := l.lines.after("Register to memory mapping:")
	for i, line := range section {
		if hasWords(line, "--------------- P R O C E S S") {
			break
		}
		text, isSlot := afterWords(line, "slots:")
		if name, value, _ := strings.Cut(line, "="); len(name) <= len("R10 ") {
			text = strings.TrimSpace(value)
		} else if !isSlot || !hasWords(line, "stack at sp") {
			continue
		}
		text, isMethod := cutWords(text, "{method} {")
		value, text, ok := cutHex(text)
		if !ok || value != addr {
			continue
		}
		next, _ := cutField(section[min(i+1, len(section)-1)])
		if class, isObject := cutWords(text, " is an oop"); isObject {
			if class, _ = cutField(strings.TrimLeft(class, ": ")); class == "" {
				class = next // up to JDK 8
			}
			return model.Place{Kind: model.PlaceObject, Summary: "an instance of " + class, Start: addr}, true
		}
		if quoted := strings.Split(text, "'"); isMethod && len(quoted) > 5 { // 'name' 'descriptor' in 'class'
			return model.Place{Kind: model.PlaceMethod, Summary: "the method " + strings.ReplaceAll(quoted[5], "/", ".") + "." + quoted[1], Start: addr}, true
		}
		if indexWords(text, "Interpreter codelet") >= 0 {
			return model.Place{Kind: model.PlaceCode, Summary: "in the interpreter"}, true
		}
	}
	return model.Place{}, false
}

// spacePlace knows the ranges that the JVM has reserved.
func (l *Log) spacePlace(addr mem.Addr) (model.Place, bool) {
	header := l.lines.value("heap address:") + l.lines.value("Heap address:")
	start, _, hasStart := cutHex(header)
	if size, ok := sizeAfter(header, "size:"); ok && hasStart && mem.Span(start, mem.Offset(size)).Contains(addr) {
		return model.PlaceIn(model.PlaceUnknown, mem.Span(start, mem.Offset(size)), addr, "in the Java heap"), true
	}
	for _, line := range l.lines.after("VM state:") {
		if !hasWords(line, "bounds [") {
			continue
		}
		if used, _, ok := spaceBounds(strings.TrimSuffix(line, "]") + ")"); ok && used.Contains(addr) {
			return model.PlaceIn(model.PlaceCode, used, addr, "in the code cache"), true
		}
	}
	return model.Place{}, false
}
