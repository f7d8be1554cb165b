// Package jstack prints stacks as the JDK's jstack does, for the tools that read its thread dumps.
package jstack

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

// Write prints the managed frames of every thread. Like jstack, it leaves out native frames.
func Write(out io.Writer, answer *report.Stacks) error {
	w := bufio.NewWriterSize(out, 64<<10)
	if !answer.Time.IsZero() {
		fmt.Fprintln(w, answer.Time.Format(time.DateTime))
	}
	product, build := answer.Target.Title(), "unknown"
	if runtime := answer.Target.Runtime; runtime != nil {
		product, build = cmp.Or(runtime.Product, product), cmp.Or(runtime.Build, runtime.Version)
	}
	if answer.TimeFromFile { // analysers want a date alone on its line, and take any text in these brackets
		build += ", the date above is only the file's"
	}
	fmt.Fprintf(w, "Full thread dump %s (%s):\n\n", text.Escape(product), text.Escape(build))
	var last stackText
	// Analysers take the first thread that has no Java state for the end of the Java threads.
	for _, managed := range []bool{true, false} {
		for i := range answer.Threads {
			if thread := &answer.Threads[i]; isManaged(thread, answer.Target.Kind) == managed {
				writeThread(w, thread, managed, &last)
			}
		}
	}
	writeDeadlocks(w, answer)
	return w.Flush()
}

// isManaged goes by the runtime's id for a thread, which a log does not have.
func isManaged(thread *report.Thread, target model.TargetKind) bool {
	if target != model.TargetLog {
		return thread.ID != 0 || target == model.TargetHPROF
	}
	return thread.Daemon || thread.Address != 0 && !thread.Internal || slices.ContainsFunc(thread.Frames, func(f report.Frame) bool { return f.Managed() })
}

// writeThread uses the heading of JDK 8 to 18, with the tid in hex, which every analyser reads.
func writeThread(w *bufio.Writer, thread *report.Thread, managed bool, last *stackText) {
	name := nameOf(thread)
	address := cmp.Or(uint64(thread.Address), uint64(thread.TID), uint64(thread.ID)) // analysers tell threads apart by it
	if !managed {
		fmt.Fprintf(w, "\"%s\" os_prio=0 tid=0x%016x nid=%#x runnable \n\n",
			name, address, thread.TID)
		return
	}
	daemon, state := "", JavaState(thread)
	if thread.Daemon {
		daemon = " daemon"
	}
	facts, doing := fmt.Sprintf(" #%d%s prio=%d", thread.ID, daemon, thread.Priority), condition(state)
	if thread.ID == 0 { // a log has no priority either, and one word for every kind of wait
		if facts = daemon; thread.State == model.StateWaiting {
			state = "UNKNOWN"
		}
	}
	fmt.Fprintf(w, "\"%s\"%s os_prio=0 tid=0x%016x nid=%#x %s [0x0000000000000000]\n   java.lang.Thread.State: %s\n",
		name, facts, address, thread.TID, doing, state)
	if thread.ID == 0 && len(thread.Frames) == 0 {
		fmt.Fprintln(w, "\t- the log does not have its stack")
	}
	_, _ = w.Write(last.of(thread.Frames)) // bufio keeps the error for Flush
	fmt.Fprintln(w)
}

// nameOf makes up a name for a thread that has none, since a dump refers to threads by name alone.
func nameOf(thread *report.Thread) string {
	switch {
	case thread.Name != "":
		return text.Escape(thread.Name)
	case thread.Main:
		return "main"
	case thread.Virtual: // as its toString begins
		return fmt.Sprintf("VirtualThread[#%d]", thread.ID)
	case thread.ID != 0:
		return fmt.Sprintf("Thread[#%d]", thread.ID)
	case thread.TID == 0 && thread.State == model.StateUnknown: // a damaged heap dump has lost its object
		return "Unknown"
	default:
		return "Native-" + strconv.Itoa(thread.TID)
	}
}

// stackText holds the lines of one stack, since the threads of a pool follow each other and share their frames.
type stackText struct {
	frames digest.StackID
	lines  bytes.Buffer
}

func (s *stackText) of(frames []report.Frame) []byte {
	if identity := digest.StackIDOf(frames); identity != s.frames {
		s.frames = identity
		s.lines.Reset()
		for i := range frames {
			if frame := &frames[i]; frame.Managed() {
				writeFrame(&s.lines, frame)
				for n := range frame.Locks {
					writeLock(&s.lines, &frame.Locks[n])
				}
				if frame.LocksUnknown {
					s.lines.WriteString("\t- may hold monitors that are not on record\n")
				}
			}
		}
	}
	return s.lines.Bytes()
}

func writeFrame(w *bytes.Buffer, frame *report.Frame) {
	line := append(w.AvailableBuffer(), "\tat "...)
	line = append(append(line, text.Escape(frame.Name())...), '(')
	if frame.Module != "" {
		line = append(append(line, text.Escape(frame.Module)...), '/')
	}
	place := cmp.Or(frame.Source(), "Unknown Source")
	if frame.NativeMethod {
		place = "Native Method"
	}
	line = append(append(line, text.Escape(place)...), ")\n"...)
	w.Write(line)
}

// JavaState returns the name of a java.lang.Thread.State, with the runtime's detail if it uses those names.
func JavaState(thread *report.Thread) string {
	state := "RUNNABLE"
	switch thread.State { // Java counts the others as runnable
	case model.StateUnknown:
		state = "UNKNOWN"
	case model.StateNew, model.StateBlocked, model.StateWaiting, model.StateTimedWaiting, model.StateTerminated:
		state = strings.ToUpper(string(thread.State))
	}
	for _, name := range []string{"NEW", "RUNNABLE", "BLOCKED", "WAITING", "TIMED_WAITING", "TERMINATED"} {
		if strings.HasPrefix(thread.RuntimeState, name) {
			return text.Escape(thread.RuntimeState)
		}
	}
	return state
}

// condition returns the words with which jstack ends the heading of a thread in this state.
func condition(state string) string {
	switch {
	case strings.HasPrefix(state, "BLOCKED"):
		return "waiting for monitor entry"
	case strings.HasSuffix(state, "(on object monitor)"):
		return "in Object.wait()"
	case strings.Contains(state, "WAITING"):
		return "waiting on condition"
	default:
		return "runnable"
	}
}
