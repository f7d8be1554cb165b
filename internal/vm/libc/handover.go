package libc

import (
	"slices"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/process"
)

// A busy program is always caught with some lock that names no owner. What follows tells that from a lock that stays taken.

// wasReleased reports whether a futex word shows that the lock was let go of since a thread went to sleep on a value.
// Greater values prove nothing: some locks count their waiters or readers there.
func wasReleased(sleptOn, word uint32) bool { return word != sleptOn && word <= contended }

// release is a word that will show when the holders of a lock have let go of it.
type release struct {
	word  mem.Addr
	shows func(value uint32) bool
}

// awaitReleases looks again at the locks of a running process whose owners are not known. One that is
// let go of was in no deadlock. The process runs meanwhile.
func (w *Waits) awaitReleases(waits []wait) {
	const patience, interval = 250 * time.Millisecond, 100 * time.Microsecond
	live, isLive := w.process.Backend.(process.Live)
	if !isLive || w.process.Stopped {
		return
	}
	byWord := map[mem.Addr][]*wait{}
	for i := range waits {
		if found := &waits[i]; found.owner == nil && found.reader == nil && !found.free && !found.timed && found.release.word != 0 {
			byWord[found.release.word] = append(byWord[found.release.word], found)
		}
	}
	buffer := make([]byte, 4)
	for deadline := time.Now().Add(patience); len(byWord) > 0 && time.Now().Before(deadline); time.Sleep(interval) {
		for word, open := range byWord {
			if _, err := live.ReadAt(buffer, word); err != nil {
				delete(byWord, word)
				continue
			}
			value := w.process.Memory.Order.Uint32(buffer)
			byWord[word] = slices.DeleteFunc(open, func(found *wait) bool {
				found.free = found.release.shows(value)
				return found.free
			})
			if len(byWord[word]) == 0 {
				delete(byWord, word)
			}
		}
	}
}
