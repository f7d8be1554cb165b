//go:build linux

package servertest

import (
	"fmt"
	"syscall"
	"testing"

	"corewalk/internal/memorytest"
	"corewalk/internal/testbed"
)

func TestTomcatsMemoryAddsUpUnderLoad(t *testing.T) {
	looks, p := 1, tomcat()
	if testbed.Thorough() {
		looks = 30
	}
	s := start(t, p)
	s.do(t, "load 8 "+p.traffic)
	for i := range looks {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			s.do(t, "answered 300")
			memorytest.CheckHealthy(t, memorytest.Ask(t, s.pid()), 2)
			memorytest.Freeze(t, s.Process)
			defer s.Signal(t, syscall.SIGCONT)
			for _, answer := range memorytest.LiveAndCaptured(t, s.Pid) {
				memorytest.CheckHealthy(t, answer, 2)
			}
		})
	}
}
