package hserr

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/state"
)

// Program implements vm.Log.
func (l *Log) Program() model.Program {
	program := model.Program{UptimeSeconds: l.uptime(), Collector: string(cmp.Or(l.header.collector, l.collectorOfHeap())), Heap: l.heapUsage()}
	if ended := l.Time(); !ended.IsZero() && program.UptimeSeconds > 0 {
		program.Started = ended.Add(-time.Duration(program.UptimeSeconds * float64(time.Second))).UTC()
	}
	program.Collections = l.collectionTotals(gc.Kind(program.Collector))
	// The summary's command line does not show where the options end and the program's arguments begin.
	options := l.options()
	for option := range l.sureOptions(options) {
		program.Flags = state.AppendPublic(program.Flags, option)
	}
	if command, classPath := l.command(); command != "" {
		hasSourceOption := func() bool { return strings.Contains(options, state.SourceOption) }
		program.Main, _ = state.MainOf(command, classPath, hasSourceOption)
	}
	return program
}

// Time implements vm.Log. The log has the local time and the name of its zone, which tells an offset only if it is UTC.
func (l *Log) Time() time.Time {
	text := l.lines.value("Time:")
	if text == "" { // JDK 8
		text = l.lines.value("time:") + " " + l.lines.value("timezone:")
	}
	text, _, _ = strings.Cut(squeezed(text), " elapsed")
	for _, layout := range []string{"Mon Jan 2 15:04:05 2006 UTC", "Mon Jan 2 15:04:05 2006 Coordinated Universal Time", "Mon Jan 2 15:04:05 2006 -07", "Mon Jan 2 15:04:05 2006 -0700"} {
		if date, err := time.Parse(layout, text); err == nil {
			return date
		}
	}
	return time.Time{}
}

func (l *Log) uptime() float64 {
	text, found := afterWords(l.lines.value("Time:"), "elapsed time:")
	if !found {
		text = l.lines.value("elapsed time:")
	}
	number, _ := cutField(text)
	const longest = 1e9
	if seconds, err := strconv.ParseFloat(number, 64); err == nil && seconds > 0 && seconds < longest {
		return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond).Seconds()
	}
	return 0
}

// collectorNamed takes the words of the header, such as "g1 gc".
func collectorNamed(words string) gc.Kind {
	word, _ := cutField(strings.TrimSpace(words))
	return map[string]gc.Kind{
		"serial": gc.Serial, "parallel": gc.Parallel, "concurrent": gc.CMS, "g1": gc.G1, "z": gc.Z, "shenandoah": gc.Shenandoah, "epsilon": gc.Epsilon,
	}[word]
}
