package live

import (
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"corewalk/internal/process"
)

func TestKindsOfSleep(t *testing.T) {
	call := func(number int, fourth string) string {
		return fmt.Sprintf("%d 0x10 0x89 0x0 %s 0x0 0xffffffff 0x7ffd10 0x7f20\n", number, fourth)
	}
	for text, want := range map[string]process.Sleep{
		call(unix.SYS_FUTEX, "0x0"):           process.SleepOther,
		call(unix.SYS_FUTEX, "0x7ffd80"):      process.SleepTimed,
		call(unix.SYS_RESTART_SYSCALL, "0x0"): process.SleepTimed,
		call(unix.SYS_CLOCK_NANOSLEEP, "0x0"): process.SleepForTime,
		call(unix.SYS_READ, "0x7ffd80"):       process.SleepOther,
		"-1 0x7ffd10 0x7f20\n":                process.SleepOther,
	} {
		got, err := parseBlockedCall(text)
		if err != nil || got.sleep() != want || got.sp != 0x7ffd10 || got.pc != 0x7f20 {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
	if got, err := parseBlockedCall("running\n"); got != nil || err != nil {
		t.Errorf("running: %+v, %v", got, err)
	}
}

func FuzzBlockedCall(f *testing.F) {
	f.Add("202 0x10 0x89 0x0 0x0 0x0 0xffffffff 0x7ffd10 0x7f20\n")
	f.Add("202 0x1 0x2")
	f.Fuzz(func(t *testing.T, text string) {
		if call, err := parseBlockedCall(text); err == nil && call != nil && call.sleep() == "" {
			t.Errorf("%q is no kind of sleep", text)
		}
	})
}
