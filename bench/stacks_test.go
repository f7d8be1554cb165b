//go:build bench

package bench

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"corewalk/internal/testbed"
)

// crowdFrame is in the stack of each of a crowd's threads.
const crowdFrame = "Crowd.descend"

func crowd(threads int) testbed.Scenario {
	return testbed.Scenario{Dir: "java/crowd", Args: []string{strconv.Itoa(threads)}, NoThreadDump: true}
}

func TestStacks(t *testing.T) {
	jdk := testbed.JDK(t, "17")
	for _, size := range []struct {
		threads        int
		stacks, triage string
	}{{25, "8×, in less memory", "10×"}, {2000, "25×, in less memory", "60×"}} {
		t.Run(strconv.Itoa(size.threads), func(t *testing.T) {
			core := jdk.Idle(t, crowd(size.threads)).Path
			jhsdb := command{
				name: "jhsdb jstack",
				argv: []string{jdk.Bin("jhsdb"), "jstack", "--exe", jdk.Bin("java"), "--core", core},
				want: crowdFrame,
			}
			work := fmt.Sprintf("JDK 17 core, %d parked threads", size.threads)
			compare(t, "`stacks`, "+work, corewalk(t, crowdFrame, "stacks", core), jhsdb, size.stacks)
			compare(t, "`triage`, "+work, corewalk(t, crowdFrame, "triage", core), jhsdb, size.triage)
		})
	}
}

// TestLivePause times the longest stop that a thread inside the JVM sees while a tool reads its stacks.
func TestLivePause(t *testing.T) {
	jdk := testbed.JDK(t, "17")
	jvm := jdk.Start(t, crowd(200))
	pid := strconv.Itoa(jvm.Pid)

	longestSinceLastAsked := func() time.Duration {
		jvm.Send(t, "")
		pause, err := time.ParseDuration(strings.TrimPrefix(jvm.WaitFor(t, "pause "), "pause "))
		must(t, err)
		return pause
	}
	pauseBy := func(c command) figure {
		return median(5, func() figure {
			longestSinceLastAsked()
			runOnce(t, c)
			return figure{wall: longestSinceLastAsked()}
		})
	}
	peer := pauseBy(command{argv: []string{jdk.Bin("jhsdb"), "jstack", "--pid", pid}, want: crowdFrame})
	for _, question := range []string{"stacks", "triage"} {
		record(row{
			work:     "pause of a live JDK 17 by `" + question + "`, 200 parked threads",
			ours:     pauseBy(corewalk(t, crowdFrame, question, "--pid", pid)),
			peerName: "jhsdb jstack --pid",
			peer:     peer,
			target:   "30×",
		})
	}
}
