package perfdata

import (
	"encoding/binary"
	"testing"
	"time"

	"corewalk/internal/mem"
)

func countersOf(numbers map[string]int64) *Counters {
	image := mem.Image{}
	counters := &Counters{memory: &mem.Memory{Source: image, Order: binary.LittleEndian, WordSize: 8}, values: map[string]mem.Addr{}}
	for name, number := range numbers {
		addr := mem.Addr(0x1000 + 8*len(image))
		image[addr], counters.values[name] = binary.LittleEndian.AppendUint64(nil, uint64(number)), addr
	}
	return counters
}

// The JVM took 1 s to start. Since then it has run for 60 s, spent 7 s in safepoints, and waited 2 s
// in all for threads to reach them. The present safepoint began 10 ms ago.
func TestEarlierSafepointsDoNotCountForThePendingOne(t *testing.T) {
	const begun, age = 1_700_000_000_000, 70_010
	for name, c := range map[string]struct {
		release                      int
		frequency, safepoints, ticks int64
		now                          time.Time
		known                        bool
	}{
		"JDK 11 counts the waits with the safepoints": {11, 1000, 9000, age, time.Time{}, true},
		"JDK 17 counts them apart":                    {17, 1000, 7000, age, time.Time{}, true},
		"JDK 25 needs a clock":                        {25, 1000, 7000, 0, time.UnixMilli(begun + age), true},
		"JDK 25 without one":                          {25, 1000, 7000, 0, time.Time{}, false},
		"a damaged frequency":                         {25, 0, 7000, 0, time.UnixMilli(begun + age), false},
	} {
		counters := countersOf(map[string]int64{
			"sun.os.hrt.frequency": c.frequency, "sun.os.hrt.ticks": c.ticks,
			"sun.rt.createVmBeginTime": begun, "sun.rt.vmInitDoneTime": begun + 1000,
			"sun.rt.applicationTime": 60_000, "sun.rt.safepointTime": c.safepoints, "sun.rt.safepointSyncTime": 2000,
		})
		waited, known := counters.SafepointWait(c.release, c.now)
		if known != c.known || known && waited.Round(time.Millisecond) != 10*time.Millisecond {
			t.Errorf("%s: waited %v (known: %v)", name, waited, known)
		}
	}
}
