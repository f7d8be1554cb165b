// Package hserr reads the hs_err file that a JVM writes as it dies, from JDK 8 on and from any system.
// A file reads one section of it, when that is asked for. None relies on blank lines or on the width of white space.
package hserr

import (
	"errors"
	"sync"

	"corewalk/internal/model"
	"corewalk/internal/vm"
)

// Log implements vm.Log.
type Log struct {
	lines lines
	// others counts the logs of other crashes in the same file.
	others int
	header header
	// wrapped says that the file's long lines were broken, and have been joined again as far as that can be told.
	wrapped bool
	// headless says that the header was made from later lines.
	headless bool

	memoryMap func() *memoryMap
	context   func() vm.LoggedContext
	setFlags  func() map[string]bool
}

// Format is the vm.LogFormat of hs_err files.
func Format() vm.LogFormat {
	return vm.LogFormat{Is: func(head []byte) bool { return Is(head) || isHeadless(head) }, Parse: func(data []byte, _ vm.LogFiles) (vm.Log, error) {
		log, err := Parse(data)
		if err != nil {
			return nil, err
		}
		return log, nil
	}}
}

// Parse finds the log in a file, and reads its header. The error continues the file's name.
func Parse(data []byte) (*Log, error) {
	logs := findLogs(data)
	l := &Log{}
	if len(logs) > 0 {
		l.lines, l.header, l.others = chooseLog(logs)
	} else if l.lines, l.header, l.headless = findHeadless(data); !l.headless {
		return nil, errors.New("is no hs_err log")
	}
	if l.wrapped = isWrapped(l.lines); l.wrapped {
		if logs = findLogs(unwrapped(data)); len(logs) > 0 {
			l.lines, l.header, l.others = chooseLog(logs)
		}
	}
	l.lines = withoutCommandLine(l.lines)
	if !l.header.saysWhatFailed() {
		return nil, errors.New("is a JVM's hs_err log that ends before it says what failed: get the whole file")
	}
	l.memoryMap, l.context = sync.OnceValue(l.readMemoryMap), sync.OnceValue(l.readContext)
	l.setFlags = sync.OnceValue(l.readSetFlags)
	return l, nil
}

// chooseLog returns the first crash's log. The JVM prints its header on the console too, so a file may have that twice.
func chooseLog(logs []lines) (chosen lines, head header, others int) {
	chosen, head = logs[0], readHeader(logs[0])
	last := head
	for _, next := range logs[1:] {
		other := readHeader(next)
		switch {
		case others == 0 && (head.isSameCrash(&other) || !head.saysWhatFailed()):
			if len(next) > len(chosen) || !head.saysWhatFailed() {
				chosen, head = next, other
			}
		case !last.isSameCrash(&other):
			others++
		}
		last = other
	}
	return chosen, head, others
}

// Target implements vm.Log.
func (l *Log) Target() model.Target {
	target := model.Target{Kind: model.TargetLog, PID: l.header.pid, Runtime: new(l.header.version.Runtime()), Executable: l.memoryMap().executable}
	target.OS, target.Arch = l.platform()
	if l.others > 0 {
		target.Warnings = []string{"The file holds the logs of several crashes, and this is the first. Give each a file of its own to see the others."}
	}
	return target
}
