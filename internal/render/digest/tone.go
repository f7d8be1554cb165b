package digest

import "corewalk/internal/report"

// Tone is how much a verdict should worry its reader.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Warning Tone = "warning"
	Alarm   Tone = "alarm"
)

// spinningPercent is the share of a CPU from which a thread may be in an endless loop. On a
// loaded machine such a thread gets far less than all of one.
const spinningPercent = 50

// ToneOf returns Good only for a process in which nothing looks stuck.
func ToneOf(answer *report.Triage) Tone {
	switch verdict := &answer.Verdict; {
	case verdict.Kind == report.VerdictUnknown, verdict.Kind == report.VerdictNone && verdict.Stopped:
		return Warning
	case verdict.Kind != report.VerdictNone:
		return Alarm
	}
	awaiting := 0
	for i := range answer.Threads {
		thread := &answer.Threads[i]
		if awaitsResult(thread) {
			awaiting++ // one is usual: the main thread, until the others are done
		}
		if awaiting > 1 || dutyOf(thread) != "" && ActivityOf(thread) != Running || thread.CPUPercent >= spinningPercent || ActivityOf(thread) == Blocked && !BelongsToRuntime(thread) {
			return Warning
		}
	}
	return Good
}
