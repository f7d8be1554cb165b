package hserr

import (
	"slices"
	"strings"

	"corewalk/internal/model"
	vmcrash "corewalk/internal/vm/hotspot/crash"
)

// explainGivingUp goes by the message, or by the signal with which the VM ends a thread that is late for a safepoint.
func (l *Log) explainGivingUp(crash *model.Crash, thread *loggedThread) {
	crash.GaveUp = vmcrash.GivenUpFor(crash.Message)
	if !thread.isJava || !vmcrash.IsSignalForLateThread(crash, thread.State == model.StateNative) {
		return
	}
	options := strings.Fields(l.lines.value("jvm_args:") + " " + l.lines.value("Command Line:"))
	if slices.ContainsFunc(options, func(option string) bool {
		limit, limited := strings.CutPrefix(option, "-XX:"+vmcrash.HandshakeLimitFlag+"=")
		return option == "-XX:+"+vmcrash.SafepointAbortFlag || limited && limit != "0"
	}) {
		crash.GaveUp = model.GiveUpStopTimeout
	}
}
